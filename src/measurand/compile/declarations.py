"""What the finishing stages need to know of each metric, as a table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from measurand.compile.plan import FAILED, Measure
from measurand.compile.population import Population
from measurand.compile.tree import Node, cte, number, text
from measurand.schema.formula import averaged

_UNDEFINED_MEAN = "an infinite value leaves this undefined"
_UNDEFINED_FORMULA = (
    "the formula has no finite value here: an infinite input, a division by zero or too few rows"
)


def _scale(measure: Measure) -> str:
    field = measure.field
    if field.is_proportion:
        return "wilson"
    return "t" if not field.is_computed or (not field.step and averaged(measure.formula)) else "link"


class _Declaration(NamedTuple):
    scale: str
    declared_low: float
    declared_high: float
    has_se: bool
    is_normal: bool
    counts_failed: bool
    min_size: int
    units: str | None
    nominal: float | None
    direction: str | None
    why_undefined: str

    def nodes(self) -> list[Node]:
        numbers, texts = ("declared_low", "declared_high", "nominal"), ("units", "direction")
        return [
            number(value) if name in numbers else text(value) if name in texts else exp.convert(value)
            for name, value in self._asdict().items()
        ]


def _declaration(measure: Measure, population: Population) -> _Declaration:
    field = measure.field
    scale, (low, high), is_normal = _scale(measure), field.bounds, field.is_proportion
    if population.paired:
        scale, low, high, is_normal = "t", low - high, high - low, field.paired_test == "z"
    return _Declaration(
        scale=scale,
        declared_low=low,
        declared_high=high,
        has_se=field.mcse != "none",
        is_normal=is_normal and not population.plan.grouping.cluster,
        counts_failed=FAILED in measure.reads,
        min_size=field.min_size or 0,
        units=field.units,
        nominal=field.nominal,
        direction=field.direction,
        why_undefined=field.undefined or (_UNDEFINED_FORMULA if field.is_computed else _UNDEFINED_MEAN),
    )


def _values(name: str, columns: Sequence[str], rows: Iterable[list[Node]]) -> Node:
    alias = exp.TableAlias(this=exp.to_identifier(name), columns=list(map(exp.to_identifier, columns)))
    return exp.Values(expressions=[exp.Tuple(expressions=row) for row in rows], alias=alias)


def declarations(population: Population) -> exp.CTE:
    """A wide table has many metrics but few kinds, so each kind is written once."""
    kinds: dict[_Declaration, int] = {}
    metrics = [
        [
            text(measure.name),
            *map(exp.convert, (position, kinds.setdefault(_declaration(measure, population), len(kinds)))),
        ]
        for position, measure in enumerate(population.measures)
    ]
    declared = ([exp.convert(kind), *each.nodes()] for each, kind in kinds.items())
    query = exp.select("*").from_(_values("metrics", ["metric", "position", "kind"], metrics), copy=False)
    kinds_table = _values("kinds", ["kind", *_Declaration._fields], declared)
    return cte("declarations", query.join(kinds_table, using="kind", copy=False))
