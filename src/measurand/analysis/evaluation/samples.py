"""A run's stored rows under soma's names."""

from collections.abc import Mapping

import polars as pl
from sqlglot import exp

from measurand.analysis.evaluation.evaluate import PLACEHOLDER, Evaluate
from measurand.compile.source import Table
from measurand.compile.tree import Node, all_of, named, own, sql
from measurand.errors import UsageError
from measurand.store.session import Session


def samples(analysis: Evaluate, session: Session, table: Table, cell: Mapping[str, object]) -> pl.DataFrame:
    """The rows of one cell, with the fields of `SamplePrediction` that the task has."""
    ids = [table.column(name) for name in analysis.options.id]
    fields: dict[str, Node] = {
        "sample_id": ids[0]
        if len(ids) == 1
        else sql("concat_ws(',', :ids)", ids=ids)
        if ids
        else sql("rowid"),
        **analysis.task.sample_fields(table, analysis.task.roles(table, session)),
    }
    if PLACEHOLDER in table.types:
        fields[PLACEHOLDER] = sql("coalesce(:flag = 1, false)", flag=table.flag(PLACEHOLDER))
    if "missing_reason" in table.types:
        fields["missing_reason"] = sql("CAST(:reason AS VARCHAR)", reason=table.column("missing_reason"))
    query = sql(
        "SELECT :fields FROM :rows AS stored WHERE :in_cell ORDER BY 1, rowid",
        fields=[named(value, own(name)) for name, value in fields.items()],
        rows=table.node,
        in_cell=all_of(
            sql(":key IS NOT DISTINCT FROM :value", key=table.column(k), value=exp.convert(v))
            for k, v in cell.items()
        ),
    )
    return session.frame(query)


def select_cell(results: pl.DataFrame, keys: Mapping[str, str], wanted: Mapping[str, object]) -> pl.DataFrame:
    """The rows of the one cell that `wanted` names. `keys` maps each key to its column of `results`."""
    for key, value in wanted.items():
        if key not in keys:
            raise UsageError(f"The run has no key {key!r}. Its keys are: {', '.join(keys) or 'none'}.")
        values = results[keys[key]]
        found = pl.Series([each == value or str(each) == str(value) for each in values], dtype=pl.Boolean)
        if not found.any():
            raise UsageError(
                f"There is no {key} {value!r}. There are: {', '.join(map(str, values.unique().sort()))}."
            )
        results = results.filter(found)
    for key, label in keys.items():
        if results[label].n_unique() > 1:
            first = results[label][0]
            raise UsageError(f"The run has several values of {key!r}. Choose one, as in {key}={first!r}.")
    return results
