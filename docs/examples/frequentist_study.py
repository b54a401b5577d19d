"""Do robust standard errors repair the coverage of OLS when the noise grows with the predictor?"""

from functools import partial

import statsmodels.api as sm

import measurand as ms


def generate(condition, rng):
    x = rng.normal(size=condition["n"])
    noise = rng.normal(size=condition["n"]) * (abs(x) if condition["noise"] == "growing" else 1)
    return ms.DataBundle({"x": x, "y": 1 + 0.5 * x + noise}, response="y", true_params={"slope": 0.5})


def ols(data_bundle, rng, cov_type):
    train = data_bundle.train
    fit = sm.OLS(train["y"], sm.add_constant(train["x"])).fit(cov_type=cov_type)
    return ms.FitResult(estimates={"slope": fit.params[1]}, se={"slope": fit.bse[1]}, df=fit.df_resid)


run = ms.run_simulation(
    generate,
    fitters={"classical": partial(ols, cov_type="nonrobust"), "robust": partial(ols, cov_type="HC3")},
    grid={"n": [30, 100], "noise": ["constant", "growing"]},
    replicates=200,
    seed=1,
)
