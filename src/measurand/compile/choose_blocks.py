"""Which measures are computed together."""

from collections import defaultdict
from collections.abc import Iterator

from measurand.compile.block import Block
from measurand.compile.formula_block import can_weight, formula_block
from measurand.compile.plan import Measure
from measurand.compile.population import Population
from measurand.compile.step_block import step_block, step_name

# Binding a union costs its branches times its columns, so many formulas go in several blocks.
FORMULAS_PER_BLOCK = 32
# A column takes as long to plan as this many rows take to stack, so below that like columns share their SQL.
LONG_ROWS = 100_000
LONG_FROM_COLUMNS = 4
# Summing by cluster or pair makes a stacked row this much dearer.
_UNIT_COST = 3
# Medians hold a block's values in memory, and are ten times as slow once they spill.
_CELLS_PER_LONG_BLOCK = 1_500_000


def _batched(measures: list[Measure], size: int) -> list[list[Measure]]:
    return [measures[start : start + size] for start in range(0, len(measures), size)]


def _like_columns(population: Population) -> list[list[Measure]]:
    plan, alike = population.plan, defaultdict(list)
    if plan.portable or plan.rows * (_UNIT_COST if population.unit else 1) > LONG_ROWS:
        return []
    for measure in population.measures:
        if not measure.field.is_computed and not population.can_count(measure.reads):
            alike[measure.field.is_binary, measure.field.mcse].append(measure)
    size = _CELLS_PER_LONG_BLOCK // max(plan.rows * len(plan.grouping.slices), 1) + FORMULAS_PER_BLOCK
    return [
        some for like in alike.values() if len(like) >= LONG_FROM_COLUMNS for some in _batched(like, size)
    ]


def blocks_of(population: Population) -> Iterator[Block]:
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
