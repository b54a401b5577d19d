"""From blocks to `results`: one long row for each target and metric, with its estimate and variance."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from measurand.compile.block import METRIC, Block, Output, variance_of_sum
from measurand.compile.formula_block import can_weight, formula_block
from measurand.compile.plan import Measure, Slice, key_column
from measurand.compile.population import Population
from measurand.compile.step_block import step_block, step_name
from measurand.compile.tree import Node, cte, ctes_in, named, number, own, sql, text, union_all, with_ctes

# Binding a union costs its branches times its columns, so many formulas go in several blocks.
FORMULAS_PER_BLOCK = 32
# A column takes as long to plan as this many rows take to stack, so below that like columns share their SQL.
LONG_ROWS = 100_000
LONG_FROM_COLUMNS = 4
# Medians hold a block's values in memory.
_CELLS_PER_LONG_BLOCK = 20_000_000
# Up to this many rows, planning a slice's own SQL takes longer than it saves; more slices plan ever slower.
STACKED_ROWS_PER_SLICE = 15_000


def _batched(measures: list[Measure], size: int) -> list[list[Measure]]:
    return [measures[start : start + size] for start in range(0, len(measures), size)]


def _like_columns(population: Population) -> list[list[Measure]]:
    plan, alike = population.plan, defaultdict(list)
    if plan.portable or plan.rows > LONG_ROWS:
        return []
    for measure in population.measures:
        if not measure.field.is_computed and not population.can_count(measure.reads):
            alike[measure.field.is_binary, measure.field.mcse].append(measure)
    size = _CELLS_PER_LONG_BLOCK // max(plan.rows * len(plan.grouping.slices), 1) + FORMULAS_PER_BLOCK
    return [
        some for like in alike.values() if len(like) >= LONG_FROM_COLUMNS for some in _batched(like, size)
    ]


def _blocks(population: Population) -> Iterator[Block]:
    steps: dict[object, list[Measure]] = defaultdict(list)
    formulas: dict[bool, list[Measure]] = defaultdict(list)
    done: set[str] = set()
    for index, measures in enumerate(_like_columns(population), 1):
        done |= {measure.name for measure in measures}
        yield formula_block(f"columns_{index}", measures, population, weighted=False, long=True)
    for measure in population.measures:
        if measure.field.step:
            steps[step_name(measure), *measure.field.step_inputs.items()].append(measure)
        elif measure.name not in done:
            formulas[can_weight(measure) and population.can_count(measure.reads)].append(measure)
    for weighted, measures in formulas.items():
        for index, some in enumerate(_batched(measures, FORMULAS_PER_BLOCK), 1):
            name = f"{'count_' if weighted else ''}formulas_{index}"
            yield formula_block(name, some, population, weighted=weighted)
    for index, measures in enumerate(steps.values(), 1):
        yield step_block(f"{step_name(measures[0])}_{index}", measures, population)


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


def _block_results(block: Block, population: Population) -> Node:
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


def level_label(levels: Sequence[exp.Column]) -> Node:
    level, *rest = [sql("CAST(:level AS VARCHAR)", level=level) for level in levels] or [text(None)]
    for label in rest:
        level = sql(":level || ',' || :label", level=level, label=label)
    return level


def _results(population: Population, number: Node, subgroup: Node, level: Node) -> Node:
    blocks = population.plan.once(
        population.traits,
        lambda: [cte(each.name, _block_results(each, population)) for each in _blocks(population)],
    )
    measured = union_all([sql("SELECT * FROM :block", block=own(block.alias)) for block in blocks])
    query = sql(
        "SELECT :keys, :labels, :tallies, measured.* FROM measured JOIN targets ON targets.target = measured.target",
        keys=[key_column(key) for key in population.keys],
        labels=[named(number, own("slice")), named(subgroup, own("subgroup")), named(level, own("level"))],
        tallies=[own(name) for name in population.tallies],
    )
    return with_ctes([*population.ctes(), *blocks, cte("measured", measured)], query)


def _by_slice(values: Mapping[Slice, Node]) -> Node:
    cases = [exp.If(this=exp.convert(each.number), true=value) for each, value in values.items()]
    return exp.Case(this=own("slice"), ifs=cases)


def _stacked(population: Population, slices: list[Slice]) -> list[exp.CTE]:
    """One copy of the rows for each slice, and one of the SQL."""
    types = population.plan.grouping.level_types
    # Levels of one type share a column, so that many subgroups make the rows no wider.
    shared: dict[tuple[int, str], dict[Slice, Node]] = defaultdict(dict)
    for each in slices:
        for place, (name, level) in enumerate(zip(each.columns, each.levels, strict=True)):
            shared[place, types[name]][each] = level
    # In order of place, by which an intersection's levels are sorted.
    names = {kind: own(f"stacked_level_{number}") for number, kind in enumerate(sorted(shared), 1)}
    source = sql(
        "SELECT *, :levels FROM (:source) AS unsliced "
        "CROSS JOIN (SELECT unnest(range(:first, :end)) AS slice) AS slices",
        source=population.plan.source,
        first=slices[0].number,
        end=slices[-1].number + 1,
        levels=[named(_by_slice(shared[kind]), name) for kind, name in names.items()],
    )
    levels = (own("slice"), *names.values())
    masked = {s: [names[place, types[name]] for place, name in enumerate(s.columns)] for s in slices}
    labels = (
        _by_slice({s: text(s.name) for s in slices}),
        _by_slice({s: level_label(masked[s]) for s in slices}),
    )
    results = _results(replace(population, levels=levels), own("slice"), *labels)
    return [*population.shared_ctes(source, levels), cte("results", results)]


def result_ctes(population: Population, slices: list[Slice]) -> list[exp.CTE]:
    """With many rows each slice has the SQL to itself, so that a filter on the subgroup drops the others unrun."""
    if len(slices) > 1 and (
        population.plan.portable or population.plan.rows <= STACKED_ROWS_PER_SLICE * len(slices)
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
