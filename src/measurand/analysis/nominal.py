"""Whether a run's proportions agree with their nominal values."""

import polars as pl

from measurand.analysis.run import Run
from measurand.errors import UsageError
from measurand.options import level

STRICTEST_LEVEL = 0.999999


def off_nominal(run: Run, *, nominal: float | None, metric: str | None, confidence: float) -> list[str]:
    """One line for each cell whose Wilson interval, widened for the number of cells, misses its nominal value."""
    fields = {
        measure.name: measure.field
        for measure in run.plan.measures
        if measure.field.is_proportion and metric in (None, measure.name, measure.name.partition("__")[0])
    }
    declared = {name: field.nominal for name, field in fields.items() if field.nominal is not None}
    targets = (
        declared
        if nominal is None
        else dict.fromkeys(declared if declared and not metric else fields, nominal)
    )
    if not targets:
        raise UsageError(
            f"The run {run.name!r} has no such proportion with a nominal value. Give `metric` and `nominal`."
        )
    is_checked = pl.col("metric").is_in(list(targets))
    cells = run.view("summary").filter(is_checked).height
    widened = run.regroup(confidence=min(1 - (1 - level(confidence)) / max(cells, 1), STRICTEST_LEVEL))
    faults = []
    for row in widened.view("summary").filter(is_checked).iter_rows(named=True):
        target = targets[row["metric"]]
        cell = "".join(f"{key} = {row[key]!r}, " for key in run.layout("summary").keys)
        if row["lower"] is None:
            faults.append(f"{cell}{row['metric']}: cannot be checked ({row['note']})")
        elif not row["lower"] <= target <= row["upper"]:
            faults.append(
                f"{cell}{row['metric']}: {row['estimate']:.4g} in {row['n_used']:,} rows, "
                f"which allows {row['lower']:.4g} to {row['upper']:.4g} but not {target:g}"
            )
    return faults
