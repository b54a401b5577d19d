"""How often do the default intervals cover, and the tests reject a true null? Prints Markdown tables.

Each replicate has three sites of 50 samples, scored by two equally good models. `evaluate` takes all the
replicates at once as cells, and `summarize` counts the hits.

    python calibration_study.py [REPLICATES]
"""

import sys
from statistics import NormalDist

import numpy as np
import polars as pl

import measurand as ms

ROWS, SITES, POPULATION = 50, 3, 2_000_000


def binary(auroc, prevalences=(0.3, 0.3, 0.3), shifts=(0, 0, 0)):
    apart = 2**0.5 * NormalDist().inv_cdf(auroc)

    def draw(rng, site, noises):
        y = rng.random(len(site)) < np.take(prevalences, site)
        odds = [np.exp(apart * (y - 0.5) + np.take(shifts, site) + noise) for noise in noises]
        return [{"y": y, "p": each / (1 + each)} for each in odds]

    return draw, {"task": "binary_classification", "score": "p"}


def multiclass(rng, site, noises):
    y = rng.choice(3, len(site), p=[0.4, 0.3, 0.3])
    others = [rng.normal(size=(2, len(y))) for _ in noises]
    logits = [
        np.vstack([noise, rest]) + 1.3 * (y == np.arange(3)[:, None])
        for noise, rest in zip(noises, others, strict=True)
    ]
    return [
        {"y": y, **{f"p_{k}": np.exp(each[k]) / np.exp(each).sum(axis=0) for k in range(3)}}
        for each in logits
    ]


def ordinal(rng, site, noises):
    grade = rng.normal(size=len(site))
    return [
        {"y": np.digitize(grade, [-0.5, 0.5]), "q": np.digitize(grade + 0.8 * noise, [-0.6, 0.6])}
        for noise in noises
    ]


def regression(rng, site, noises):
    signal, error = rng.normal(size=(2, len(site)))
    return [{"y": signal + 0.6 * error, "q": signal + 0.4 * noise} for noise in noises]


def survival(rng, site, noises):
    risk = rng.normal(size=len(site))
    event_at, censored_at = rng.exponential(np.exp(-risk)), rng.exponential(0.37, len(site))
    seen = {"y": np.minimum(event_at, censored_at), "event": event_at <= censored_at}
    return [{**seen, "r": risk + 0.7 * noise} for noise in noises]


SCENARIOS = {
    "binary, AUROC 0.6": binary(0.6),
    "binary, AUROC 0.75": binary(0.75),
    "binary, AUROC 0.9": binary(0.9),
    "binary, AUROC 0.75, prevalence 0.3 to 0.7": binary(0.75, prevalences=(0.3, 0.5, 0.7)),
    "binary, AUROC 0.9, prevalence 0.3 to 0.7": binary(0.9, prevalences=(0.3, 0.5, 0.7)),
    "binary, AUROC 0.9, shifted scores": binary(0.9, shifts=(-1, 0, 1)),
    "multiclass": (multiclass, {"task": "multiclass_classification", "score": "p_{class}"}),
    "ordinal": (ordinal, {"task": "ordinal_classification", "prediction": "q"}),
    "regression": (regression, {"task": "regression", "prediction": "q"}),
    "survival, 30% events": (survival, {"task": "survival", "score": "r", "event": "event"}),
}


def sample(draw, rng, replicates, rows):
    row = np.arange(replicates * SITES * rows)
    keys = {"replicate": row // (SITES * rows), "site": row // rows % SITES, "id": row}
    shared, *own = rng.normal(size=(3, len(row))) / 2**0.5
    models = draw(rng, keys["site"], [shared + each for each in own])
    return {name: pl.DataFrame(keys | columns) for name, columns in zip("ab", models, strict=True)}


def study(name, replicates, population=POPULATION):
    """One row for each metric and question, with the rate and its MCSE."""
    draw, flags = SCENARIOS[name]
    rng = np.random.default_rng(list(SCENARIOS).index(name))
    flags = {"truth": "y", "subgroup": "site", **flags}
    if "prevalence" in name or "shifted" in name:
        flags["metric"] = "auroc"  # The others truly differ between such sites.
    truth = ms.evaluate(sample(draw, rng, 1, population // SITES)["a"], **flags).view()
    run = ms.evaluate(sample(draw, rng, replicates, ROWS), by="replicate", method="model", id="id", **flags)
    levels = run.view("subgroups").join(
        truth.select("level", "metric", true="estimate"), on=["level", "metric"]
    )
    rejects = pl.col("p_value").fill_null(1) < 0.05
    outcomes = {
        "interval covers": levels.with_columns(
            hit=pl.col("true").is_between("lower", "upper").fill_null(False)
        ),
        "gap rejects": run.view("gaps").with_columns(hit=rejects),
        "disparity rejects": run.view("disparity").with_columns(hit=rejects),
        "comparison rejects": run.view("comparison").drop_nulls("level").with_columns(hit=rejects),
    }
    hits = pl.concat(
        frame.select("replicate", "hit", of="metric", question=pl.lit(question))
        for question, frame in outcomes.items()
    )
    rates = ms.summarize(hits, by="of,question", metric="hit", cluster="replicate").view()
    return rates.select(scenario=pl.lit(name), metric="of", question="question", rate="estimate", mcse="mcse")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    rates = pl.concat(study(name, count) for name in SCENARIOS)
    table = rates.with_columns(pl.col("rate") * 100).pivot(
        "question", index=["scenario", "metric"], values="rate"
    )
    order = ["interval covers", "gap rejects", "disparity rejects", "comparison rejects"]
    print(f"| scenario | metric | {' | '.join(order)} |\n|---|---|{'--:|' * len(order)}")
    for scenario, metric, *percents in table.select("scenario", "metric", *order).rows():
        print(f"| {scenario} | {metric} | {' | '.join(f'{percent:.1f}%' for percent in percents)} |")
    print(f"\nThe largest MCSE is {100 * rates['mcse'].max():.2f} points.")
