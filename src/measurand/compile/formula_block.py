"""Formulas as a block: one pass for their aggregates, and influences by the delta method."""

from collections.abc import Sequence

from sqlglot import exp

from measurand.compile.block import METRIC, Block, Output, plain_variances
from measurand.compile.differentiate import derivative
from measurand.compile.lower import guarded
from measurand.compile.plan import Measure, Plan, input_column
from measurand.compile.population import Population
from measurand.compile.sums import Columns, Sums
from measurand.compile.tree import Node, column, cte, named, own, sql, text
from measurand.schema.formula import AGGREGATES, averaged, parse_formula


def can_weight(measure: Measure) -> bool:
    aggregates = [node for tree in measure.field.trees for node in tree.find_all(*AGGREGATES)]
    return bool(aggregates) and all(isinstance(a, exp.Avg | exp.Sum | exp.Count) for a in aggregates)


class _Builder:
    def __init__(self, plan: Plan, *, weighted: bool, per_unit: bool) -> None:
        self.plan = plan
        self.per_unit = per_unit
        self.shared = Sums(weighted)
        self.estimates = Columns()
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
        estimate = self.estimates.add(
            "estimate", self._beyond_rounding(guarded(tree), measure, used=lone.term if lone else None)
        )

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

    def _beyond_rounding(self, estimate: Node, measure: Measure, used: exp.Column | None) -> Node:
        """A mean difference, such as a bias, is rounded as coarsely as the numbers that it is taken of."""
        row, shared = averaged(measure.formula), self.shared
        if shared.weighted or not isinstance(row, exp.Sub):
            return estimate
        subtracted = shared.term(row.expression, measure.reads)
        scale = shared.sums.add("scale", sql("avg(abs(:x) + 0 * :used)", x=subtracted, used=used))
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


def _long_rows(
    measures: Sequence[Measure], names: Sequence[Node], carried: Sequence[Node], rows: str
) -> Node:
    """Each measure's column below the other, under the first one's name."""
    columns = [input_column(measure.name) for measure in measures]
    return sql(
        "(SELECT :carried, unnest([:names]) AS metric, unnest([:columns]) AS :first FROM :rows) AS long_rows",
        carried=carried,
        names=names,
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
    names = [text(measure.name) for measure in measures if long]
    builder = _Builder(population.plan, weighted=weighted, per_unit=bool(unit))
    outputs = [builder.output(measure) for measure in measures[: 1 if long else None]]
    atom = [own("weight")] if weighted else [named(unit, own("unit"))] if unit else []
    terms = sql(
        "SELECT :columns FROM :rows",
        columns=[*keys, *atom, *builder.shared.terms.selected],
        rows=_long_rows(measures, names, [*population.group_keys, *filter(None, [unit])], rows)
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
    return Block(name, ctes, outputs, reads_variances=bool(from_influences), long_names=names)
