"""Is a regression's posterior calibrated? The truth is drawn from the prior, as calibration requires."""

from dataclasses import replace

import numpy as np

import measurand as ms

exact = ms.LinearRegressionFitter(prior_sd=1, prior_shape=3, prior_scale=2, n_draws=199)


def generate(condition, rng):
    sigma = np.sqrt(2 / rng.gamma(3))
    intercept, slope = rng.normal(0, sigma, size=2)

    def sample(n):
        x = rng.normal(size=n)
        return {"x": x, "y": rng.normal(intercept + slope * x, sigma)}

    truth = {"Intercept": intercept, "x": slope, "sigma": sigma}
    return ms.DataBundle(sample(condition["n"]), sample(50), "y", truth)


class Overconfident:
    """The exact posterior, with its SD halved."""

    predictions = exact.predictions

    def fit(self, data_bundle, rng):
        fit = exact.fit(data_bundle, rng)
        return replace(fit, draws={name: (draws + draws.mean()) / 2 for name, draws in fit.draws.items()})


class LargestError(ms.Metric):
    name = "largest_error"
    needs = ("predictions",)
    schema = {"value": {"role": "estimate", "range": [0, None]}}  # noqa: RUF012

    def compute_metric(self, fit_result, data_bundle, context, task_ctx):
        actual = data_bundle.test[data_bundle.response]
        return {"value": np.abs(context.predictions.predicted_mean - actual).max()}


run = ms.run_simulation(
    generate,
    fitters={"exact": exact, "overconfident": Overconfident()},
    metrics=["rank", "coverage", "rmse", LargestError()],
    grid={"n": [20]},
    replicates=200,
    seed=1,
)
run.write(view="calibration")
