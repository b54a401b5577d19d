"""The default performance measures and their delta-method MCSEs, by hand.

Each function returns a row for each cell, with columns such as `bias/estimate` and `bias/mcse`.
"""

from statistics import NormalDist

CELL = ["condition", "method"]
PAIR = ["condition", "replicate"]
REFERENCE = "method_00"
Z = NormalDist().inv_cdf(0.975)


def _measures(cell):
    """`cell(name)` gives a column of aggregates, in either library."""
    root_n, variance, coverage, power = cell("n") ** 0.5, cell("variance"), cell("coverage"), cell("power")
    empirical_se, model_se, rmse = variance**0.5, cell("model_variance") ** 0.5, cell("mse") ** 0.5
    se_ratio, precision_ratio = model_se / empirical_se, cell("reference_variance") / variance
    estimates_and_spreads = {
        "bias": (cell("bias"), empirical_se),
        "empirical_se": (empirical_se, empirical_se * cell("deviation_sd") / 2),
        "rmse": (rmse, cell("squared_error_sd") / (2 * rmse)),
        "model_se": (model_se, cell("squared_se_sd") / (2 * model_se)),
        "relative_error": (100 * (se_ratio - 1), 50 * se_ratio * cell("miscalibration_sd")),
        "relative_precision": (100 * (precision_ratio - 1), 100 * precision_ratio * cell("gain_sd")),
        "coverage": (coverage, (coverage * (1 - coverage)) ** 0.5),
        "power": (power, (power * (1 - power)) ** 0.5),
    }
    columns = {}
    for name, (estimate, spread) in estimates_and_spreads.items():
        columns[f"{name}/estimate"], columns[f"{name}/mcse"] = estimate, spread / root_n
    return columns


def with_polars(frame):
    import polars as pl

    col = pl.col
    error, squared_se = col("estimate") - col("truth"), col("se") ** 2
    is_reference = col("method") == REFERENCE
    cells = (
        frame.lazy()
        .group_by(CELL)
        .agg(
            n=pl.len(),
            bias=error.mean(),
            variance=error.var(),
            mse=(error**2).mean(),
            squared_error_sd=(error**2).std(),
            model_variance=squared_se.mean(),
            squared_se_sd=squared_se.std(),
            coverage=(error.abs() <= Z * col("se")).mean(),
            power=(col("estimate").abs() > Z * col("se")).mean(),
        )
        .with_columns(reference_variance=col("variance").filter(is_reference).first().over("condition"))
        .collect()
        .lazy()
    )
    deviation = (error - col("bias")) ** 2 * col("n") / ((col("n") - 1) * col("variance"))
    rows = (
        frame.lazy()
        .join(cells, on=CELL)
        .select(
            *CELL,
            "replicate",
            deviation=deviation,
            miscalibration=squared_se / col("model_variance") - deviation,
        )
    )
    spreads = rows.group_by(CELL).agg(col("deviation", "miscalibration").std().name.suffix("_sd"))
    gains = (
        rows.filter(~is_reference)
        .join(rows.filter(is_reference).select(*PAIR, reference="deviation"), on=PAIR)
        .group_by(CELL)
        .agg(gain_sd=(col("reference") - col("deviation")).std())
    )
    return (
        cells.join(spreads, on=CELL)
        .join(gains, on=CELL, how="left")
        .select(*CELL, **_measures(col))
        .collect()
    )


def with_pandas(frame):
    import pandas as pd

    error, margin = frame["estimate"] - frame["truth"], Z * frame["se"]
    rows = frame[[*CELL, "replicate"]].assign(
        error=error,
        squared_error=error**2,
        squared_se=frame["se"] ** 2,
        covered=error.abs() <= margin,
        rejected=frame["estimate"].abs() > margin,
    )
    groups = rows.groupby(CELL, observed=True)
    cells = groups.agg(
        n=("error", "size"),
        bias=("error", "mean"),
        variance=("error", "var"),
        mse=("squared_error", "mean"),
        squared_error_sd=("squared_error", "std"),
        model_variance=("squared_se", "mean"),
        squared_se_sd=("squared_se", "std"),
        coverage=("covered", "mean"),
        power=("rejected", "mean"),
    )
    cell_of_row = groups.ngroup().to_numpy()

    def for_each_row(values):
        return values.to_numpy()[cell_of_row]

    scale = cells["n"] / ((cells["n"] - 1) * cells["variance"])
    rows["deviation"] = (error - for_each_row(cells["bias"])) ** 2 * for_each_row(scale)
    rows["miscalibration"] = rows["squared_se"] / for_each_row(cells["model_variance"]) - rows["deviation"]
    cells["deviation_sd"] = groups["deviation"].std()
    cells["miscalibration_sd"] = groups["miscalibration"].std()

    is_reference = rows["method"] == REFERENCE
    pairs = rows.loc[~is_reference, [*CELL, "replicate", "deviation"]].merge(
        rows.loc[is_reference, [*PAIR, "deviation"]], on=PAIR, suffixes=("", "_reference")
    )
    pairs["gain"] = pairs["deviation_reference"] - pairs["deviation"]
    cells["gain_sd"] = pairs.groupby(CELL, observed=True)["gain"].std()
    cells = cells.join(cells["variance"].xs(REFERENCE, level="method").rename("reference_variance"))
    return pd.DataFrame(_measures(cells.get)).reset_index()
