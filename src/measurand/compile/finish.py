"""From `results` to what a view shows: intervals, tests and notes."""

import math
from dataclasses import dataclass

from sqlglot import exp

from measurand.compile import distributions
from measurand.compile.declarations import declarations
from measurand.compile.plan import key_column
from measurand.compile.population import Population
from measurand.compile.tree import Node, cte, ctes_in, number, own, sql, sql_file, text


@dataclass(frozen=True)
class Finished:
    """The last CTE holds the rows, and `columns` says what to show of them."""

    ctes: list[exp.CTE]
    columns: dict[str, Node]


def _n_missing(population: Population) -> Node:
    missing = sql("coalesce(n_rows, 0) - n_used")
    if population.counts_failures:
        missing = sql(
            ":n - coalesce(n_skipped + CASE WHEN counts_failed THEN 0 ELSE n_failed END, 0)", n=missing
        )
    if replicates := population.plan.grouping.replicates:
        template = ":n + CASE WHEN slice = 0 THEN greatest(:replicates - n_rows, 0) ELSE 0 END"
        missing = sql(template, n=missing, replicates=replicates)
    return missing


def _settled(population: Population) -> list[exp.CTE]:
    folds = population.across_folds
    # A fold of one unit has no spread of its own, as in leave-one-out; then only the folds can tell.
    unknown = "coalesce(fewest_draws < 2 OR NOT raw_variance < :infinity, true) AND n_folds > 1"
    # A column of nothing but ones, or zeros, is most likely a perfect score that nobody declared.
    perfect_share = (
        "sd = 0 AND estimate IN (0, 1) AND declared_low = -:infinity AND declared_high = :infinity"
    )
    shows_columns = population.plan.describes_columns and not (population.paired or population.across_levels)
    settle = ctes_in(
        "stages/settle",
        is_difference=population.paired,
        is_perfect_share=sql(perfect_share, infinity=math.inf) if shows_columns else False,
        n_units=own("n_units") if population.unit else own("size"),
        from_folds=sql(unknown, infinity=math.inf) if folds else False,
        between_folds=sql("between_folds / n_folds") if folds else number(None),
        n_folds=own("n_folds") if folds else 1,
        n_missing=_n_missing(population),
        min_rows=population.plan.min_rows,
    )
    return [declarations(population), *settle]


def _limits(name: str, rows: str, confidence: float, prefix: str = "") -> exp.CTE:
    roles = ("estimate", "variance", "size", "support", "pull", "below", "above", "lower", "upper")
    names = {role: own(prefix + role) for role in roles}

    def limit(side: int) -> Node:
        reach = sql(":side * critical * sqrt(:variance)", side=number(side), **names)
        return sql_file("stages/limit", side=number(side), reach=reach, **names)

    query = sql_file(
        "stages/limits",
        rows=own(rows),
        limit_below=limit(-1),
        limit_above=limit(1),
        flat_critical=distributions.normal_critical(confidence),
        **names,
    )
    return cte(name, query)


def _with_intervals(population: Population) -> list[exp.CTE]:
    confidence, df = population.plan.confidence, own("df")
    critical = ctes_in(
        "stages/critical",
        large=distributions.series_from(confidence),
        newton=distributions.t_newton(confidence, df),
        series=distributions.t_series(confidence, df),
    )
    return [*_settled(population), *critical, _limits("limited", "with_critical", confidence)]


def _note(population: Population, special: Node | None = None) -> Node:
    fold_notes = [
        sql(
            "CASE WHEN n_folds BETWEEN 1 AND all_folds - 1 THEN 'undefined in ' "
            "|| CAST(all_folds - n_folds AS VARCHAR) || ' of ' || CAST(all_folds AS VARCHAR) || ' folds' END"
        ),
        sql(
            "CASE WHEN from_folds THEN 'the folds are tiny, so the standard error is their SD over root K' END"
        ),
    ]
    units = "clusters" if population.plan.grouping.cluster else "pairs" if population.paired else "rows"
    return sql_file(
        "stages/note",
        special=special or text(None),
        no_rows=text("no id is usable under both methods" if population.paired else "no usable rows"),
        too_few=text(f"too few {units} for a standard error"),
        small=text(f"few {units} or events, so the interval and any test are rough"),
        fold_notes=fold_notes if population.across_folds else [],
    )


def _shown(population: Population, **columns: Node) -> dict[str, Node]:
    """The long shape that every view shares, with `columns` in place of the usual ones."""
    plan = population.plan
    shown = {
        "metric": own("metric"),
        "estimate": own("estimate"),
        plan.error_name: columns.pop("error", sql("sqrt(variance)")),
        **{name: own(name) for name in ("lower", "upper", "n_used", "n_missing", "units")},
        "note": _note(population),
        **columns,
    }
    if population.across_folds:
        shown["n_folds"] = own("n_folds")
    if population.counts_failures:
        shown |= {
            name: sql("CAST(coalesce(:n, 0) AS BIGINT)", n=own(name)) for name in ("n_failed", "n_skipped")
        }
    if plan.grouping.cluster and population.unit:
        shown["n_clusters"] = sql("coalesce(n_units, 0)")
    for name in () if population.paired else plan.beside:
        shown[name] = sql(":total / nullif(:rows, 0)", total=own(f"{name}_total"), rows=own(f"{name}_rows"))
    for name in () if population.paired else plan.totals:
        shown[name] = sql("CAST(coalesce(:total, 0) AS BIGINT)", total=own(name))
    return shown


def estimates(population: Population) -> Finished:
    plan = population.plan
    more: dict[str, Node] = {}
    if population.across_folds:
        more["sd"] = sql("sqrt(between_folds)")
    elif plan.describes_columns:
        more |= {"sd": own("sd"), "median": sql("nullif(median, :nan)", nan=math.nan)}
    if plan.describes_columns or any(measure.field.nominal for measure in plan.measures):
        more["nominal"] = own("nominal")
    return Finished(_with_intervals(population), _shown(population, **more))


def comparison(population: Population) -> Finished:
    test = ctes_in("stages/test_pairs", two_sided=distributions.t_two_sided(own("t"), own("df")))
    special = sql(
        "CASE WHEN is_identical THEN 'the methods do not differ, so there is nothing to test' "
        "WHEN variance = 0 THEN 'every pair differs alike, so the p-value is the sign test''s' END"
    )
    columns = _shown(
        population,
        lower=sql("CASE WHEN is_identical THEN 0 ELSE lower END"),
        upper=sql("CASE WHEN is_identical THEN 0 ELSE upper END"),
        note=_note(population, special),
        p_value=own("p_value"),
    )
    reference = {"reference": sql("(SELECT method FROM reference)")}
    return Finished([*_with_intervals(population), *test], reference | columns)


def _gap_tests(population: Population) -> list[exp.CTE]:
    df = own("gap_df")
    return _settled(population) + ctes_in(
        "stages/gaps",
        cell=[key_column(key) for key in population.keys],
        min_rows=population.plan.min_rows,
        cross=own("raw_cross") if population.unit else 0,
        critical=distributions.t_critical(population.plan.confidence, df),
        two_sided=distributions.t_two_sided(own("t"), df),
    )


def gaps(population: Population) -> Finished:
    confidence = population.plan.confidence
    ctes = [
        *_gap_tests(population),
        _limits("own_limits", "tested", confidence),
        _limits("both_limits", "own_limits", confidence, prefix="others_"),
    ]
    down = sql_file(
        "stages/gap_reach", own=sql("estimate - lower"), other=sql("others_upper - others_estimate")
    )
    up = sql_file(
        "stages/gap_reach", own=sql("upper - estimate"), other=sql("others_estimate - others_lower")
    )
    special = sql(
        "CASE WHEN gap IS NULL THEN 'no other level is defined' "
        "WHEN variance IS NOT NULL AND gap_variance IS NULL THEN 'the other levels are too small for a standard error' "
        "WHEN gap_variance = 0 AND p_value IS NULL THEN 'no variation, so there is nothing to test' END"
    )
    columns = _shown(
        population,
        estimate=own("gap"),
        error=sql("sqrt(gap_variance)"),
        lower=sql("gap - :reach", reach=down),
        upper=sql("gap + :reach", reach=up),
        note=_note(population, special),
        p_value=own("p_value"),
    )
    return Finished(ctes, columns)


def disparity(population: Population) -> Finished:
    ranges = ctes_in("stages/disparity", cell=[key_column(key) for key in population.keys])
    names = "metric difference ratio worst_level best_level p_value n_levels n_used n_missing units note"
    return Finished(_gap_tests(population) + ranges, {name: own(name) for name in names.split()})
