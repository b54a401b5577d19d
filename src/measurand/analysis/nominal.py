"""Whether proportions agree with their nominal values."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from sqlglot import exp

from measurand.analysis.attendance import Attendance
from measurand.analysis.rules import metrics_under
from measurand.compile.plan import FAILED, Measure


def nominal_values(
    views: Sequence[Attendance], nominal: float | None, metric: str | None
) -> list[dict[str, float]]:
    """For each view, the proportions to check and the value that each should have."""
    chosen = []
    for view in views:
        proportions = {each.name: each for each in view.plan.measures if each.field.is_proportion}
        named = proportions if metric is None else metrics_under(metric, proportions)
        chosen.append(
            [proportions[name] for name in named if metric or FAILED not in proportions[name].reads]
        )
    declared = [{m.name: m.field.nominal for m in measures if m.field.nominal} for measures in chosen]
    if nominal is None:
        return declared
    if metric is None and any(declared):
        return [dict.fromkeys(names, nominal) for names in declared]
    return [{measure.name: nominal for measure in measures} for measures in chosen]


def allowed_range(share: float, trials: float, alpha: float) -> tuple[float, float]:
    """Clopper and Pearson's limits: the values that neither binomial tail rejects at `alpha` / 2."""
    from scipy.special import betaincinv

    hits, misses = share * trials, (1 - share) * trials
    low = float(betaincinv(hits, misses + 1, alpha / 2)) if share > 0 else 0.0
    high = 1 - float(betaincinv(misses, hits + 1, alpha / 2)) if share < 1 else 1.0
    return low, high


def _trials(row: Mapping[str, Any], measure: Measure, view: Attendance, alpha: float) -> float | None:
    """How many independent outcomes the proportion is worth."""
    from scipy.special import ndtri, stdtrit

    share, rows, error = row["estimate"], row["n_used"], row[view.plan.error_name]
    if share is None:
        return None
    if view.plan.grouping.cluster:
        clusters = row["n_clusters"]
        if clusters < 2 or error is None:
            return None
        # Korn and Graubard's effective size, which shrinks for the doubt about the design effect.
        effective = min(share * (1 - share) / error**2, rows) if error else clusters
        return float(effective * (ndtri(alpha / 2) / stdtrit(clusters - 1, alpha / 2)) ** 2)
    if not measure.formula.find(exp.Filter):
        return float(rows)
    # A share of some of the rows, such as sensitivity. Only its Wilson limits say of how many.
    limit = row["lower" if share > 0.5 else "upper"]
    z = float(ndtri((1 + view.plan.confidence) / 2))
    return None if limit is None else round(z**2 * limit * (1 - limit) / (share - limit) ** 2)


def off_nominal(
    view: Attendance, rows: pl.DataFrame, targets: Mapping[str, float], alpha: float
) -> list[str | None]:
    """For each of `rows`, why it fails. A correct one does so with probability at most `alpha`."""
    measures = {measure.name: measure for measure in view.plan.measures}

    def fault(row: Mapping[str, Any]) -> str | None:
        trials, target = _trials(row, measures[row["metric"]], view, alpha), targets[row["metric"]]
        if not trials:
            return f"cannot be checked ({row['note'] or 'no standard error'})"
        low, high = allowed_range(row["estimate"], trials, alpha)
        if low <= target <= high:
            return None
        size = row["n_used"] if view.plan.grouping.cluster else int(trials)
        return (
            f"{row['estimate']:.4g} in {size:,} rows, which allows {low:.4g} to {high:.4g} but not {target:g}"
        )

    return [fault(row) for row in rows.iter_rows(named=True)]
