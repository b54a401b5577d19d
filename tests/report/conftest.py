import numpy as np
import polars as pl
import pytest

import measurand as ms


@pytest.fixture(scope="session")
def scored():
    """Two models; the sharp one fails in the south."""
    rng = np.random.default_rng(1)
    y, south = rng.integers(0, 2, 600), np.arange(600) % 3 == 0
    samples = pl.DataFrame({"sample_id": range(600), "y": y, "site": np.where(south, "south", "north")})

    def model(name, signal):
        p = 1 / (1 + np.exp(-(signal * (y - 0.5) + rng.normal(size=600))))
        return samples.with_columns(model=pl.lit(name), p=p.round(2))

    return pl.concat([model("blunt", 0.5), model("sharp", np.where(south, 1, 3))])


@pytest.fixture(scope="session")
def binary(scored):
    return ms.evaluate(
        scored,
        task="binary_classification",
        truth="y",
        score="p",
        method="model",
        subgroup="site",
        metric="auroc",
    )


@pytest.fixture(scope="session")
def replicates():
    """The method `narrow` halves its SE where n is 10."""
    rng = np.random.default_rng(2)
    return pl.concat(
        pl.DataFrame({"rep": range(200), "b": 1 + rng.normal(size=200) / n**0.5}).with_columns(
            n=n,
            shape=pl.lit(shape),
            method=pl.lit(method),
            se=n**-0.5 / (2 if (method, n) == ("narrow", 10) else 1),
        )
        for n in (10, 100)
        for shape in ("flat", "steep")
        for method in ("exact", "narrow")
    )


@pytest.fixture(scope="session")
def study(replicates):
    return ms.performance(
        replicates,
        estimate="b",
        se="se",
        truth=1,
        by="n,shape",
        method="method",
        id="rep",
        metric="bias,coverage",
    )
