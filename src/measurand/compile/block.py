"""A block is the SQL of some measures that are computed together.

Its CTEs are `estimates(g, ...)`, `influences(g, unit, ...)` with a column for each measure, and, where a
variance does not follow from `estimates` alone, `variances(g, ...)`. Influences are scaled so that the
estimate's error is their sum. A long block has one output, which stands for many like measures; a column
`metric` beside `g` tells them apart.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from measurand.compile.plan import Measure, input_column
from measurand.compile.tree import Node, all_of, named, own, sql

METRIC = own("metric")


@dataclass(frozen=True)
class Output:
    """One measure, as expressions over the block's `estimates` and `variances`."""

    measure: Measure
    influence: exp.Column
    estimate: Node
    n_used: Node
    # How many observations really carry the estimate, such as the positives for sensitivity.
    size: Node
    # The size of the numbers that went in, which tells rounding noise from a small result.
    magnitude: Node
    # None where it comes from `variances`.
    variance: Node | None = None
    sd: Node | None = None
    median: Node | None = None
    # A step's own words for the note.
    remark: Node | None = None

    @property
    def variance_column(self) -> exp.Column:
        return own(f"{self.influence.name}_variance")


@dataclass(frozen=True)
class Block:
    name: str
    ctes: list[exp.CTE]
    outputs: list[Output]
    reads_variances: bool
    # The measures that a long block's output stands for.
    long_names: Sequence[Node] = ()

    @property
    def is_long(self) -> bool:
        return bool(self.long_names)

    @property
    def tags(self) -> list[exp.Column]:
        return [METRIC] if self.is_long else []


def all_present(reads: Iterable[str]) -> Node:
    return all_of(sql(":x IS NOT NULL", x=input_column(name)) for name in reads)


def variance_of_sum(influence: Node) -> Node:
    # covar_samp, because older DuckDB raises where var_samp meets an infinite value.
    return sql("count(:x) * covar_samp(:x, :x)", x=influence)


def plain_variances(outputs: Iterable[Output], *, weighted: bool, tags: Sequence[Node] = ()) -> Node:
    """Each estimate's variance when the rows are independent."""
    rows = "sum(CASE WHEN :x IS NOT NULL THEN weight END)"
    over_runs = f"(sum(weight * :x * :x) * {rows} - power(sum(weight * :x), 2)) / nullif({rows} - 1, 0)"
    variances = [
        named(sql(over_runs, x=o.influence) if weighted else variance_of_sum(o.influence), o.variance_column)
        for o in outputs
    ]
    return sql(
        "SELECT g, :tags, :variances FROM influences GROUP BY g, :tags", tags=tags, variances=variances
    )
