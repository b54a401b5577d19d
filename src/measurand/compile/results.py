"""From blocks to `results`: one long row for each target and metric, with its estimate and variance."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from measurand.compile.block import Block, Output, variance_of_sum
from measurand.compile.formula_block import can_weight, formula_block
from measurand.compile.plan import Measure, Slice, key_column
from measurand.compile.population import Population
from measurand.compile.step_block import step_block, step_name
from measurand.compile.tree import Node, cte, ctes_in, named, number, own, sql, text, union_all, with_ctes

# Binding a union costs its branches times its columns, so wide tables go in several blocks.
FORMULAS_PER_BLOCK = 32
# Up to this many rows times slices, planning takes longer than running; past ten slices it grows faster.
STACKED_ROWS = 250_000


def _blocks(population: Population) -> Iterator[Block]:
    steps: dict[object, list[Measure]] = defaultdict(list)
    formulas: dict[bool, list[Measure]] = defaultdict(list)
    for measure in population.measures:
        if measure.field.step:
            steps[step_name(measure), *measure.field.step_inputs.items()].append(measure)
        else:
            formulas[can_weight(measure) and population.can_count(measure.reads)].append(measure)
    for weighted, measures in formulas.items():
        for index, start in enumerate(range(0, len(measures), FORMULAS_PER_BLOCK), 1):
            yield formula_block(
                f"{'count_' if weighted else ''}formulas_{index}",
                measures[start : start + FORMULAS_PER_BLOCK],
                population,
                weighted=weighted,
            )
    for index, measures in enumerate(steps.values(), 1):
        yield step_block(f"{step_name(measures[0])}_{index}", measures, population)


def _branch(output: Output, population: Population) -> Node:
    """Tagged with its metric's name, so that a filter on the metric drops the other branches unrun."""
    described = [
        named(output.sd or number(None), own("sd")),
        named(output.median or number(None), own("median")),
    ]
    return sql(
        "SELECT :name AS metric, g, :estimate AS raw_estimate, :variance AS raw_variance, "
        ":n_used AS raw_used, :size AS size, :magnitude AS magnitude, :remark AS remark, :described FROM statistics",
        name=text(output.measure.name),
        estimate=output.estimate,
        variance=output.variance or output.variance_column if population.has_plain_variance else number(None),
        n_used=output.n_used,
        size=output.size,
        magnitude=output.magnitude,
        remark=output.remark or text(None),
        described=described if population.plan.describes_columns else [],
    )


def _unit_spreads(outputs: Sequence[Output], population: Population) -> list[exp.CTE]:
    """Sum the weighted influences within each unit; their spread is the variance."""
    weights, totals, others, spreads, branches = [], [], [], [], []
    for index, output in enumerate(outputs, 1):
        names = {n: own(f"{n}_{index}") for n in ("weight", "total", "rest", "units", "variance", "cross")}
        values = {**names, "name": text(output.measure.name), "influence": output.influence}
        weights.append(sql("max(CASE WHEN metric = :name THEN weight END) AS :weight", **values))
        totals.append(sql("sum(:weight * :influence) AS :total", **values))
        spreads += [
            sql("count(:total) AS :units", **values),
            named(variance_of_sum(names["total"]), names["variance"]),
        ]
        if population.across_levels:
            cell = [*map(key_column, population.keys), *(c for c in population.levels if c == own("slice"))]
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
        weights=weights,
        totals=totals,
        units=with_others if others else sql("SELECT * FROM unit_totals"),
        spreads=spreads,
        branches=union_all(branches),
    )


def _block_results(block: Block, population: Population) -> Node:
    unit = population.unit
    needs_variances = block.reads_variances and population.has_plain_variance
    statistics = "SELECT * FROM (SELECT g FROM groups) AS every_group LEFT JOIN estimates USING (g)"
    ctes = [
        *block.ctes,
        cte("statistics", sql(statistics + (" LEFT JOIN variances USING (g)" if needs_variances else ""))),
        cte("parts", union_all([_branch(output, population) for output in block.outputs])),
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
    return with_ctes([*ctes, *_unit_spreads(block.outputs, population)], final)


def level_label(levels: Sequence[exp.Column]) -> Node:
    level, *rest = [sql("CAST(:level AS VARCHAR)", level=level) for level in levels] or [text(None)]
    for label in rest:
        level = sql(":level || ',' || :label", level=level, label=label)
    return level


def _results(population: Population, number: Node, subgroup: Node, level: Node) -> Node:
    blocks = population.plan.once(
        population.traits, lambda: [cte(each.name, _block_results(each, population)) for each in _blocks(population)]
    )
    measured = union_all([sql("SELECT * FROM :block", block=own(block.alias)) for block in blocks])
    query = sql(
        "SELECT :keys, :labels, :tallies, measured.* FROM measured JOIN targets ON targets.target = measured.target",
        keys=[key_column(key) for key in population.keys],
        labels=[named(number, own("slice")), named(subgroup, own("subgroup")), named(level, own("level"))],
        tallies=[own(name) for name in population.tallies],
    )
    return with_ctes([*population.ctes(), *blocks, cte("measured", measured)], query)


def _stacked(population: Population, slices: list[Slice]) -> list[exp.CTE]:
    """One copy of the rows for each slice, and one of the SQL."""
    masked = {each: [own(f"stacked_{level.name}") for level in each.levels] for each in slices}
    source = sql(
        "SELECT *, :levels FROM (:source) AS unsliced CROSS JOIN (:numbers) AS slices",
        source=population.plan.source,
        numbers=union_all([sql("SELECT :number AS slice", number=each.number) for each in slices]),
        levels=[
            sql(
                "CASE WHEN slice = :number THEN :level END AS :name",
                number=each.number,
                level=level,
                name=name,
            )
            for each in slices
            for level, name in zip(each.levels, masked[each], strict=True)
        ],
    )
    levels = (own("slice"), *(name for names in masked.values() for name in names))

    def by_slice(value: Callable[[Slice], Node]) -> Node:
        return exp.Case(
            this=own("slice"), ifs=[exp.If(this=exp.convert(s.number), true=value(s)) for s in slices]
        )

    labels = by_slice(lambda each: text(each.name)), by_slice(lambda each: level_label(masked[each]))
    results = _results(replace(population, levels=levels), own("slice"), *labels)
    return [*population.shared_ctes(source, levels), cte("results", results)]


def result_ctes(population: Population, slices: list[Slice]) -> list[exp.CTE]:
    """With many rows each slice has the SQL to itself, so that a filter on the subgroup drops the others unrun."""
    if len(slices) > 1 and (
        population.plan.portable or population.plan.rows <= STACKED_ROWS // min(len(slices), 10)
    ):
        return _stacked(population, slices)
    per_slice = [
        _results(
            replace(population, levels=tuple(s.levels)),
            exp.convert(s.number),
            text(s.name),
            level_label(s.levels),
        )
        for s in slices
    ]
    levels = [level for each in slices for level in each.levels]
    return [*population.shared_ctes(population.plan.source, levels), cte("results", union_all(per_slice))]
