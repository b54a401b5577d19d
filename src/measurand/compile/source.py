"""The first stage of every view: stored rows under the compiler's own column names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from measurand.compile.plan import FAILED, Grouping, input_column, key_column
from measurand.compile.tree import Node, all_of, column, identifier, named, own, sql, text


@dataclass(frozen=True)
class Table:
    """A table of rows. `types` are SQL types, and `renamed` the columns stored under another name."""

    # Stands for the type of a column that we have not seen.
    ANY_NUMBER = "NUMBER"

    name: str
    types: Mapping[str, str] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    rows: int = 0

    @property
    def node(self) -> exp.Identifier:
        return identifier(self.name)

    def column(self, name: str) -> exp.Column:
        # Qualified, so that an absent column is an error and never one of our aliases.
        return column(self.renamed.get(name, name), "stored")

    def is_numeric(self, name: str) -> bool:
        return self.types.get(name, self.ANY_NUMBER) in (self.ANY_NUMBER, "DOUBLE", "BIGINT", "BOOLEAN")

    def number(self, name: str) -> Node:
        """The column as a DOUBLE, with NaN as missing: the user may have inserted one."""
        kind = self.types.get(name)
        value: Node = self.column(name)
        if kind != "DOUBLE":
            value = sql("CAST(:value AS DOUBLE)", value=value)
        return (
            value if kind in ("BIGINT", "BOOLEAN") else sql("nullif(:value, :nan)", value=value, nan=math.nan)
        )

    def flag(self, name: str) -> Node:
        return sql("CAST(TRY_CAST(:value AS BOOLEAN) AS DOUBLE)", value=self.column(name))

    def value_like(self, name: str, value: str) -> Node:
        """The user's text as a value of this column's type."""
        kind = self.types.get(name, "VARCHAR")
        return (
            text(value)
            if kind == "VARCHAR"
            else exp.TryCast(this=text(value), to=exp.DataType.build(kind, "duckdb"))
        )


def _outcome(table: Table, grouping: Grouping) -> tuple[Node, Node]:
    """Whether a row succeeded, and its value of the FAILED input."""
    assert grouping.status
    word = sql("lower(CAST(:status AS VARCHAR))", status=table.column(grouping.status))
    success = grouping.success.lower()
    true_words = ["true", "1", "1.0"]
    words = {"success": ["success", *true_words], "1": true_words, "0": ["false", "0", "0.0"]}
    succeeded = sql(":word IN (:words)", word=word, words=[text(w) for w in words.get(success, [success])])
    failed = sql(
        "CASE WHEN :ok THEN 0e0 WHEN :word = 'skipped' THEN NULL ELSE 1e0 END", ok=succeeded, word=word
    )
    return succeeded, failed


def _identity(columns: list[exp.Column]) -> Node:
    parts = [exp.PropertyEQ(this=exp.to_identifier(f"id_{i}"), expression=c) for i, c in enumerate(columns)]
    return columns[0] if len(columns) == 1 else exp.Struct(expressions=parts)


def select_source(
    table: Table, grouping: Grouping, inputs: Mapping[str, Node], keys: Mapping[str, Node] | None = None
) -> Node:
    """`inputs` are NULL in rows that did not succeed. `keys` holds those that are no stored column."""
    selected = [named((keys or {}).get(key) or table.column(key), key_column(key)) for key in grouping.keys]
    for each in grouping.slices:
        values: list[Node] = [table.column(name) for name in each.columns]
        if len(values) > 1:
            complete = all_of(sql(":value IS NOT NULL", value=value) for value in values)
            values = [sql("CASE WHEN :complete THEN :value END", complete=complete, value=v) for v in values]
        selected += map(named, values, each.levels)
    if grouping.cluster:
        selected.append(named(table.column(grouping.cluster), own("cluster_id")))
    if pairing := grouping.ids or [name for name in [grouping.cluster] if name]:
        selected.append(named(_identity([table.column(name) for name in pairing]), own("id")))
    if grouping.status:
        succeeded, failed = _outcome(table, grouping)
        masked = {name: sql("CASE WHEN :ok THEN :x END", ok=succeeded, x=x) for name, x in inputs.items()}
        inputs = {**masked, FAILED: failed}
    selected += [named(value, input_column(name)) for name, value in inputs.items()]
    return sql(
        "SELECT :selected FROM :rows AS stored", selected=selected or [sql("1 AS one")], rows=table.node
    )
