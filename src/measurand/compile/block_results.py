"""From a block's columns to one row for each target and metric, pooled over pairs, folds and units."""

from sqlglot import exp

from measurand.compile.block import METRIC, Block, Output, variance_of_sum
from measurand.compile.plan import key_column
from measurand.compile.population import Population
from measurand.compile.tree import Node, cte, ctes_in, named, number, own, sql, text, union_all, with_ctes


def _metric(block: Block, output: Output) -> Node:
    return METRIC if block.is_long else text(output.measure.name)


def _branch(block: Block, output: Output, population: Population) -> Node:
    """Tagged with its metric's name, so that a filter on the metric drops the other branches unrun."""
    described = [
        named(output.sd or number(None), own("sd")),
        named(output.median or number(None), own("median")),
    ]
    return sql(
        "SELECT :name AS metric, g, :estimate AS raw_estimate, :variance AS raw_variance, "
        ":n_used AS raw_used, :size AS size, :magnitude AS magnitude, :remark AS remark, :described FROM statistics",
        name=_metric(block, output),
        estimate=output.estimate,
        variance=output.variance or output.variance_column if population.has_plain_variance else number(None),
        n_used=output.n_used,
        size=output.size,
        magnitude=output.magnitude,
        remark=output.remark or text(None),
        described=described if population.plan.describes_columns else [],
    )


def _unit_spreads(block: Block, population: Population) -> list[exp.CTE]:
    """Sum the weighted influences within each unit; their spread is the variance."""
    weights, totals, others, spreads, branches = [], [], [], [], []
    for index, output in enumerate(block.outputs, 1):
        names = {n: own(f"{n}_{index}") for n in ("weight", "total", "rest", "units", "variance", "cross")}
        values = {**names, "name": _metric(block, output), "influence": output.influence}
        weights.append(sql("max(CASE WHEN metric = :name THEN weight END) AS :weight", **values))
        totals.append(sql("sum(:weight * :influence) AS :total", **values))
        spreads += [
            sql("count(:total) AS :units", **values),
            named(variance_of_sum(names["total"]), names["variance"]),
        ]
        if population.across_levels:
            cell = [
                *map(key_column, population.keys),
                *(c for c in population.levels if c == own("slice")),
                *block.tags,
            ]
            others.append(
                sql("sum(:total) OVER (PARTITION BY :cell, unit) - :total AS :rest", cell=cell, **values)
            )
            spreads.append(sql("count(:total) * covar_samp(:total, :rest) AS :cross", **values))
        branches.append(
            sql(
                "SELECT :name AS metric, target, :units AS n_units, :variance AS unit_variance, "
                ":cross AS unit_cross FROM unit_moments",
                **values | ({} if population.across_levels else {"cross": number(0)}),
            )
        )
    with_others = sql("SELECT *, :others FROM unit_totals JOIN targets USING (target)", others=others)
    return ctes_in(
        "stages/sum_by_unit",
        tags=block.tags,
        weights=weights,
        totals=totals,
        units=with_others if others else sql("SELECT * FROM unit_totals"),
        spreads=spreads,
        branches=union_all(branches),
    )


def block_results(block: Block, population: Population) -> Node:
    unit = population.unit
    needs_variances = block.reads_variances and population.has_plain_variance
    # With no keys there is a group even when there are no rows, and each metric has its result there.
    statistics = (
        "SELECT * FROM (SELECT g, :every FROM groups) AS every_group LEFT JOIN estimates USING (g, :tags)"
    )
    ctes = [
        *block.ctes,
        cte(
            "statistics",
            sql(
                statistics + (" LEFT JOIN variances USING (g, :tags)" if needs_variances else ""),
                tags=block.tags,
                every=[sql("unnest([:names]) AS metric", names=block.long_names)] if block.is_long else [],
            ),
        ),
        cte("parts", union_all([_branch(block, output, population) for output in block.outputs])),
    ]
    if not population.pools:
        return with_ctes(ctes, sql("SELECT *, g AS target FROM parts"))
    described = [own("remark"), *([own("sd"), own("median")] if population.plan.describes_columns else [])]
    ctes += ctes_in(
        "stages/pool",
        sides=2 if population.paired else 1,
        described=[sql("max(:name) AS :name", name=name) for name in described],
        fold_units=sql(
            "SELECT g, count(DISTINCT unit) AS fold_units FROM scored GROUP BY g"
            if unit and population.across_folds
            else "SELECT g, CAST(NULL AS BIGINT) AS fold_units FROM groups"
        ),
        emphasis=own("raw_used") if population.across_levels else 1,
    )
    if not unit:
        return with_ctes(ctes, sql("SELECT *, independent_variance AS raw_variance FROM pooled"))
    final = sql(
        "SELECT pooled.*, n_units, unit_variance * :correction / power(:emphasis, 2) AS raw_variance, "
        "unit_cross * :correction / :emphasis AS raw_cross "
        "FROM pooled LEFT JOIN unit_spreads USING (metric, target)",
        # Across folds each fold's weight already holds its own G / (G - 1).
        correction=sql("(n_units - 1) / nullif(n_units, 0)") if population.across_folds else 1,
        emphasis=sql("nullif(raw_used, 0)") if population.across_levels else 1,
    )
    return with_ctes([*ctes, *_unit_spreads(block, population)], final)
