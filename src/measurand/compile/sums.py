"""The row terms and aggregates behind formulas, each written once however many use it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from measurand.compile.block import all_present
from measurand.compile.lower import as_number, row_condition, row_value
from measurand.compile.tree import Node, all_of, finite, named, own, sql
from measurand.schema.formula import AGGREGATES, columns_of

# Each aggregate over single rows, and over runs of like rows where that is possible.
_AGGREGATES = {
    "count": ("count(:x)", "sum(CASE WHEN :x IS NULL THEN 0 ELSE weight END)"),
    "sum": ("coalesce(fsum(:x), 0)", "coalesce(fsum(weight * :x), 0)"),
    "avg": ("favg(:x)", "fsum(weight * :x) / sum(CASE WHEN :x IS NOT NULL THEN weight END)"),
    # A spread this far below the mean is what summing a constant leaves behind.
    "var": ("CASE WHEN covar_samp(:x, :x) < power(1e-14 * favg(:x), 2) THEN 0 ELSE covar_samp(:x, :x) END",),
    "covar": ("covar_samp(:x, :y)",),
    "median": ("median(:x)",),
}
_MAY_HIDE_NULL = (exp.Case, exp.If, exp.Least, exp.Greatest, exp.And, exp.Or, exp.In, exp.Between)


@dataclass
class Columns:
    """The columns of one CTE, each expression once."""

    names: dict[Node, exp.Column] = field(default_factory=dict)

    def add(self, prefix: str, value: Node) -> exp.Column:
        return self.names.setdefault(value, own(f"{prefix}_{len(self.names) + 1}"))

    @property
    def selected(self) -> list[Node]:
        return [named(value, name) for value, name in self.names.items()]


@dataclass(frozen=True)
class _Variable:
    """One aggregate of a formula. `pull` is a row's share in its error."""

    kind: str
    term: exp.Column
    pull: Node


@dataclass
class Sums:
    """The row terms and aggregates that a block's formulas share."""

    weighted: bool
    terms: Columns = field(default_factory=Columns)
    sums: Columns = field(default_factory=Columns)
    variables: dict[exp.Column, _Variable] = field(default_factory=dict)
    # For each set of inputs, a term that is NULL in just the rows that lack one; others like it share its count.
    witnesses: dict[frozenset[str], exp.Column] = field(default_factory=dict)
    counted_as: dict[exp.Column, exp.Column] = field(default_factory=dict)

    def term(self, row: Node, reads: Sequence[str], where: Sequence[Node] = ()) -> exp.Column:
        """`row`, NULL unless all of `reads` are present and `where` holds."""
        implied = [] if row.find(*_MAY_HIDE_NULL) else columns_of(row)
        conditions = [all_present([name]) for name in reads if name not in implied] + list(where)
        value = row_value(row.unnest())
        if conditions:
            value = sql("CASE WHEN :usable THEN :value END", usable=all_of(conditions), value=value)
        term = self.terms.add("x", value)
        if not where and not row.find(exp.Case, exp.If):
            self.counted_as[term] = self.witnesses.setdefault(frozenset(reads), term)
        return term

    def used(self, reads: Sequence[str]) -> exp.Column:
        return self.witnesses.get(frozenset(reads)) or self.term(sql("1"), reads)

    def total(self, kind: str, x: exp.Column, y: exp.Column | None = None) -> exp.Column:
        value = sql(
            _AGGREGATES[kind][self.weighted], x=self.counted_as.get(x, x) if kind == "count" else x, y=y
        )
        return self.sums.add(kind, value if kind in ("count", "median") else finite(value))

    def variable(self, kind: str, x: exp.Column, y: exp.Column | None = None) -> exp.Column:
        total, n = self.total(kind, x, y), self.total("count", x)
        if kind in ("count", "sum"):
            pull = x if kind == "sum" else sql("CASE WHEN :x IS NOT NULL THEN 1 END", x=x)
        else:
            pull = sql(":x - :mean", x=x, mean=self.total("avg", x))
            if kind != "avg":
                other = sql(":y - :mean", y=y, mean=self.total("avg", y)) if y else pull
                # Two rows lie equally far from their mean, which says nothing of how the spread varies.
                template = ":a * :b * CASE WHEN :n > 2 THEN :n / (:n - 1) ELSE :nan END - :total"
                pull = sql(template, a=pull, b=other, n=n, total=total, nan=math.nan)
            pull = sql(":pull / :n", pull=pull, n=n)
        self.variables[total] = _Variable(kind, x, pull)
        return total

    def over_sums(self, formula: Node, reads: Sequence[str]) -> Node:
        """`formula` with each aggregate replaced by its column of `sums`."""
        return as_number(formula, lambda node: self._aggregate(node, reads))

    def _aggregate(self, node: Node, reads: Sequence[str]) -> Node | None:
        where = []
        if isinstance(node, exp.Filter):
            node, where = node.this, [row_condition(node.expression.this)]
        if not isinstance(node, AGGREGATES):
            return None
        if isinstance(node, exp.CovarSamp | exp.Corr):
            rows = [node.this, node.expression]
            where += [sql(":x IS NOT NULL", x=row_value(row)) for row in rows if row.find(exp.Case, exp.If)]
            x, y = (self.term(row, reads, where) for row in rows)
            covariance = self.variable("covar", x, y)
            if isinstance(node, exp.CovarSamp):
                return covariance
            spreads = {"x": self.variable("var", x), "y": self.variable("var", y)}
            return exp.Paren(this=sql(":covariance / sqrt(:x * :y)", covariance=covariance, **spreads))
        x = self.term(sql("1") if isinstance(node.this, exp.Star) else node.this, reads, where)
        if isinstance(node, exp.Avg | exp.Sum | exp.Count):
            return self.variable(node.key, x)
        variance = self.variable("var", x)
        return variance if isinstance(node, exp.Variance) else exp.Sqrt(this=variance)
