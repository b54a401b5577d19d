"""Formulas as a block: one pass for their aggregates, and influences by the delta method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from measurand.compile.block import METRIC, Block, Output, all_present, plain_variances
from measurand.compile.differentiate import derivative
from measurand.compile.lower import as_number, guarded, row_condition, row_value
from measurand.compile.plan import Measure, Plan, input_column
from measurand.compile.population import Population
from measurand.compile.tree import Node, all_of, column, cte, finite, named, own, sql, text
from measurand.schema.formula import AGGREGATES, averaged, columns_of, parse_formula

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


def can_weight(measure: Measure) -> bool:
    aggregates = [node for tree in measure.field.trees for node in tree.find_all(*AGGREGATES)]
    return bool(aggregates) and all(isinstance(a, exp.Avg | exp.Sum | exp.Count) for a in aggregates)


@dataclass
class _Columns:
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
class _Sums:
    """The row terms and aggregates that a block's formulas share."""

    weighted: bool
    terms: _Columns = field(default_factory=_Columns)
    sums: _Columns = field(default_factory=_Columns)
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


class _Builder:
    def __init__(self, plan: Plan, *, weighted: bool, per_unit: bool) -> None:
        self.plan = plan
        self.per_unit = per_unit
        self.shared = _Sums(weighted)
        self.estimates = _Columns()
        self.influences: list[Node] = []

    def output(self, measure: Measure) -> Output:
        declared, reads, shared = measure.field, measure.reads, self.shared
        tree = shared.over_sums(measure.formula, reads)
        slopes = {name: self._slope(tree, name) for name in dict.fromkeys(tree.find_all(exp.Column))}
        variables = [shared.variables[name] for name in slopes]
        # A lone mean or variance rests on the rows that enter it, which a FILTER may make fewer.
        lone = variables[0] if len(variables) == 1 and variables[0].kind in ("avg", "var") else None
        used = shared.used(reads)
        n_used = shared.total("count", used)
        size = shared.total("count", lone.term) if lone else n_used
        estimate = self.estimates.add("estimate", self._beyond_rounding(guarded(tree), measure))

        influence = own(f"influence_{len(self.influences) + 1}")
        self.influences.append(named(self._influence(slopes, None if lone else used), influence))

        variance = None
        if self.plan.normal_mcse and declared.normal_mcse:
            variance = sql("power(:mcse, 2)", mcse=self._rough(declared.normal_mcse, reads))
        elif declared.mcse == "binomial":
            variance = sql(":p * (1 - :p) / :n", p=estimate, n=size)
        elif lone and lone.kind == "avg" and not shared.weighted:
            (slope,), spread = slopes.values(), shared.total("var", lone.term)
            variance = sql(":spread / :n * :slope * :slope", spread=spread, n=size, slope=slope)

        sd = median = None
        if lone and self.plan.describes_columns and not declared.is_computed:
            sd, median = self._described(lone.term, is_binary=declared.is_binary)
        return Output(
            measure=measure,
            influence=influence,
            estimate=estimate,
            n_used=n_used,
            size=self._rough(declared.size, reads) if declared.size else size,
            magnitude=self._magnitude(estimate, slopes),
            variance=variance,
            sd=sd,
            median=median,
        )

    def _beyond_rounding(self, estimate: Node, measure: Measure) -> Node:
        """A mean difference, such as a bias, is rounded as coarsely as the numbers that it is taken of."""
        row, shared = averaged(measure.formula), self.shared
        if shared.weighted or not isinstance(row, exp.Sub):
            return estimate
        subtracted = shared.term(row.expression, measure.reads)
        scale = shared.sums.add("scale", sql("avg(abs(:x))", x=subtracted))
        return sql("CASE WHEN abs(:x) < 1e-14 * :scale THEN 0 ELSE :x END", x=estimate, scale=scale)

    def _described(self, x: exp.Column, *, is_binary: bool) -> tuple[Node, Node]:
        """A column's SD and median. Those of zeros and ones follow from their mean."""
        total = self.shared.total
        if not is_binary:
            return sql("sqrt(:spread)", spread=total("var", x)), total("median", x)
        share = {"p": total("avg", x), "n": total("count", x)}
        sd = sql("power(:p * (1 - :p) * :n / nullif(:n - 1, 0), 0.5e0)", **share)
        return sd, sql("(sign(:p - 0.5e0) + 1) / 2e0", **share)

    def _rough(self, formula: str, reads: Sequence[str]) -> Node:
        return guarded(self.shared.over_sums(parse_formula(formula, smooth=False), reads))

    def _slope(self, tree: Node, name: exp.Column) -> Node:
        slope = derivative(tree, name)
        assert slope is not None
        if not slope.find(exp.Column):
            return slope
        # The root of zero has an infinite slope, but where nothing varies the error is zero all the same.
        template = "CASE WHEN :slope IS NOT NULL THEN greatest(least(:slope, 1e300), -1e300) END"
        if self.shared.variables[name].kind == "var":
            template = "CASE WHEN :total = 0 THEN 0 ELSE :slope END"
        return self.estimates.add("slope", sql(template, slope=guarded(slope), total=name))

    def _influence(self, slopes: dict[exp.Column, Node], used: exp.Column | None) -> Node:
        template = ":slope * coalesce(:pull, 0)" if used else ":slope * :pull"
        total, *rest = (sql(template, slope=s, pull=self.shared.variables[v].pull) for v, s in slopes.items())
        for each in rest:
            total = exp.Add(this=total, expression=each)
        return sql("CASE WHEN :used IS NOT NULL THEN :total END", used=used, total=total) if used else total

    def _magnitude(self, estimate: Node, slopes: dict[exp.Column, Node]) -> Node:
        magnitude = sql("abs(:estimate)", estimate=estimate)
        for name, slope in slopes.items() if self.per_unit else ():
            variable = self.shared.variables[name]
            if variable.kind in ("avg", "sum"):
                gross = self.shared.sums.add(
                    "gross", exp.func(variable.kind, sql("abs(:x)", x=variable.term))
                )
                magnitude = sql(":total + abs(:slope) * :gross", total=magnitude, slope=slope, gross=gross)
        return magnitude


def _long_rows(measures: Sequence[Measure], carried: Sequence[Node], rows: str) -> Node:
    """Each measure's column below the other, under the first one's name."""
    columns = [input_column(measure.name) for measure in measures]
    return sql(
        "(SELECT :carried, unnest([:names]) AS metric, unnest([:columns]) AS :first FROM :rows) AS long_rows",
        carried=carried,
        names=[text(measure.name) for measure in measures],
        columns=columns,
        first=columns[0],
        rows=own(rows),
    )


def formula_block(
    name: str, measures: Sequence[Measure], population: Population, *, weighted: bool, long: bool = False
) -> Block:
    """It groups by the keys themselves and finds `g` afterwards, which spares every row a join.

    `long` is for the means of columns that are declared alike, and writes their SQL once.
    """
    unit, tags = population.unit, [METRIC] if long else []
    keys, rows = [*population.group_keys, *tags], "counts" if weighted else population.rows
    builder = _Builder(population.plan, weighted=weighted, per_unit=bool(unit))
    outputs = [builder.output(measure) for measure in measures[: 1 if long else None]]
    atom = [own("weight")] if weighted else [named(unit, own("unit"))] if unit else []
    terms = sql(
        "SELECT :columns FROM :rows",
        columns=[*keys, *atom, *builder.shared.terms.selected],
        rows=_long_rows(measures, [*population.group_keys, *filter(None, [unit])], rows)
        if long
        else own(rows),
    )
    sums = sql("SELECT :keys, :sums FROM terms GROUP BY :keys", keys=keys, sums=builder.shared.sums.selected)
    from_influences = [output for output in outputs if output.variance is None]
    wanted = {output.influence.name for output in (outputs if unit else from_influences)}
    influences = [
        *(column(tag.name, "terms") for tag in tags),
        *(own(a.alias_or_name) for a in atom),
        *(i for i in builder.influences if i.alias in wanted),
    ]
    ctes = [
        cte("terms", terms, materialized=False),
        cte("sums", sums),
        cte("estimates", population.numbered([sql("sums.*"), *builder.estimates.selected], "sums")),
        cte("influences", population.numbered(influences, "terms", "estimates", tags)),
        cte("variances", plain_variances(from_influences, weighted=weighted, tags=tags)),
    ]
    names = [text(measure.name) for measure in measures if long]
    return Block(name, ctes, outputs, reads_variances=bool(from_influences), long_names=names)
