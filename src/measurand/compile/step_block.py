"""A named step of `sql/steps/` as a block.

A step reads `cases(g, id, unit, weight, its inputs...)`, which has no NULL input. For each of its outputs,
say `auroc`, its `estimates` has `auroc` and may have `auroc_size` and `auroc_note`, beside one `n_used`;
its `influences` has `auroc`; and it may have a quicker `variances` with `auroc_variance`. A step whose
influences carry `weight` may be given runs of like rows. A step that only counts some of its inputs
selects them in `tallied`, which costs no pass over the rows where they have few values.
"""

from collections.abc import Collection, Sequence
from functools import cache
from graphlib import TopologicalSorter

from sqlglot import exp

from measurand import bundled
from measurand.compile.block import Block, Output, all_present, plain_variances
from measurand.compile.lower import as_number, guarded, row_value
from measurand.compile.plan import Measure
from measurand.compile.population import Population
from measurand.compile.tree import Node, cte, ctes_in, named, own, sql
from measurand.errors import UsageError
from measurand.schema.formula import columns_of, parse_formula

# Below this, the quick forms' longer SQL costs more in planning than it saves.
QUICK_FROM_ROWS = 20_000


def step_name(measure: Measure) -> str:
    return (measure.field.step or "").partition(".")[0]


def _read(name: str, *, quick: bool) -> dict[str, exp.CTE]:
    """With `quick`, the step's file in `duckdb/`, if any, replaces the CTEs of the same names and adds its own."""
    ctes = {each.alias: each for each in ctes_in(f"steps/{name}")}
    if not (quick and (bundled.SQL / "steps" / "duckdb" / f"{name}.sql").exists()):
        return ctes
    ctes |= {each.alias: each for each in ctes_in(f"steps/duckdb/{name}")}
    reads = {
        alias: {t.name for t in each.this.find_all(exp.Table)} & set(ctes) for alias, each in ctes.items()
    }
    order = TopologicalSorter({k: sorted(v) for k, v in reads.items()}).static_order()
    return {alias: ctes[alias] for alias in order}


@cache
def _step(name: str, *, quick: bool = False, one_group: bool = False) -> dict[str, exp.CTE]:
    ctes = _read(name, quick=quick)
    for each in ctes.values():
        for window in each.find_all(exp.Window) if one_group else ():
            # DuckDB partitions by a constant as laboriously as by anything else.
            window.set(
                "partition_by", [key for key in window.args.get("partition_by") or () if key != own("g")]
            )
    return ctes


def compares_methods(measure: Measure) -> bool:
    """Whether the measure is itself a comparison with the reference method."""
    ctes = _step(step_name(measure)).values() if measure.field.step else ()
    return any(table.name == "baselines" for each in ctes for table in each.find_all(exp.Table))


def _output(measure: Measure, columns: Sequence[str], *, normal_mcse: bool) -> Output:
    name = (measure.field.step or "").partition(".")[2] or "value"
    variance = None
    if normal_mcse and measure.field.normal_mcse:
        tree = parse_formula(measure.field.normal_mcse, on_rows=True, smooth=False)
        mcse = as_number(tree, lambda node: node.copy() if isinstance(node, exp.Column) else None)
        variance = sql("power(:mcse, 2)", mcse=guarded(mcse))
    elif measure.field.mcse == "binomial":
        variance = sql(":p * (1 - :p) / n_used", p=own(name))
    return Output(
        measure=measure,
        influence=own(name),
        estimate=own(name),
        n_used=own("n_used"),
        size=own(f"{name}_size" if f"{name}_size" in columns else "n_used"),
        magnitude=sql("abs(:estimate)", estimate=own(name)),
        variance=variance,
        remark=own(f"{name}_note") if f"{name}_note" in columns else None,
    )


def _ranks_in_frame(query: Node) -> bool:
    return any(
        isinstance(each.this, exp.Rank) and each.args.get("spec") for each in query.find_all(exp.Window)
    )


def _cases(measure: Measure, roles: Collection[str], *, weighted: bool) -> Node:
    inputs: list[Node] = [
        named(row_value(parse_formula(text, on_rows=True)), own(role))
        for role, text in measure.field.step_inputs.items()
        if role in roles
    ]
    return sql(
        "SELECT g, NULL AS unit, weight, :inputs FROM counted WHERE :present"
        if weighted
        else "SELECT g, unit, 1 AS weight, :id, :inputs FROM scored WHERE :present",
        id=[own("id")] if compares_methods(measure) else [],
        inputs=inputs,
        present=all_present(measure.reads),
    )


def _tallied(measure: Measure, selected: exp.CTE, population: Population) -> exp.CTE:
    roles = set(selected.this.named_selects) & set(measure.field.step_inputs)
    trees = [parse_formula(measure.field.step_inputs[role], on_rows=True) for role in roles]
    if population.paired or not population.plan.discrete.issuperset(n for t in trees for n in columns_of(t)):
        return selected
    return cte("tallied", _cases(measure, roles, weighted=True), materialized=False)


def step_block(name: str, measures: Sequence[Measure], population: Population) -> Block:
    """`measures` share one step and its inputs."""
    first = measures[0]
    step = _step(step_name(first))
    columns = step["estimates"].this.named_selects
    outputs = [_output(measure, columns, normal_mcse=population.plan.normal_mcse) for measure in measures]
    weighted = "weight" in step["influences"].this.named_selects and population.can_count(first.reads)
    if population.plan.portable and any(map(_ranks_in_frame, step.values())):
        raise UsageError(
            f"Spark cannot compute {first.name}, which ranks within a moving frame. Use --engine duckdb."
        )
    if not population.plan.portable:
        quick = not weighted and population.plan.rows >= QUICK_FROM_ROWS
        step = _step(step_name(first), quick=quick, one_group=not population.group_keys)
    if "tallied" in step:
        step = step | {"tallied": _tallied(first, step["tallied"], population)}
    cases = _cases(first, first.field.step_inputs, weighted=weighted)
    ctes = [cte("cases", cases, materialized=False), *step.values()]
    if "variances" not in step:
        ctes.append(cte("variances", plain_variances(outputs, weighted=weighted)))
    return Block(name, ctes, outputs, reads_variances=any(m.field.mcse != "binomial" for m in measures))
