"""`results`: every block in every slice, with the keys and labels of its targets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from measurand.compile.block_results import block_results
from measurand.compile.choose_blocks import blocks_of
from measurand.compile.plan import Slice, key_column
from measurand.compile.population import Population
from measurand.compile.tree import Node, cte, named, own, sql, text, union_all, with_ctes

# Up to this many rows, planning a slice's own SQL takes longer than it saves; more slices plan ever slower.
STACKED_ROWS_PER_SLICE = 15_000


def level_label(levels: Sequence[exp.Column]) -> Node:
    level, *rest = [sql("CAST(:level AS VARCHAR)", level=level) for level in levels] or [text(None)]
    for label in rest:
        level = sql(":level || ',' || :label", level=level, label=label)
    return level


def _results(population: Population, number: Node, subgroup: Node, level: Node) -> Node:
    blocks = population.plan.once(
        population.traits,
        lambda: [cte(each.name, block_results(each, population)) for each in blocks_of(population)],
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
    # The OFFSET is for the same reason as in `pair.sql`.
    source = sql(
        "SELECT *, :levels FROM (SELECT * FROM (:source) AS whole OFFSET 0) AS unsliced "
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
