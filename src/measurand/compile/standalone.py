"""A schema's summary as one SELECT over a table of the user's own."""

from collections.abc import Sequence

from measurand.compile.measures import inputs_of, measures_of
from measurand.compile.plan import Grouping, Plan
from measurand.compile.source import Table, select_source
from measurand.compile.tree import to_text
from measurand.compile.views import compile_view
from measurand.errors import UsageError
from measurand.options import level
from measurand.schema.formula import numeric_columns_of
from measurand.schema.metric import Schema

_NEEDS_COLUMNS = "Its columns cannot be known from the schema: pass them as `columns` (--columns)."


def _declared_columns(schema: Schema) -> list[str]:
    summarised = {name: field for name, field in schema.stored_fields.items() if field.aggregation != "none"}
    if not schema.fields:
        raise UsageError(f"Metric {schema.name!r} declares no fields. {_NEEDS_COLUMNS}")
    for name, field in summarised.items():
        if field.dimension:
            raise UsageError(f"Field {name!r} of {schema.name!r} is a vector. {_NEEDS_COLUMNS}")
    return [schema.column(name) for name in summarised]


def example_columns(schemas: Sequence[Schema]) -> list[str]:
    """The schemas' columns, with a stand-in for each that only the rows can name."""
    columns = [schema.column("value") for schema in schemas if not schema.fields]
    for schema in schemas:
        for name, field in schema.stored_fields.items():
            columns.append(schema.column(name) + (f"__<{field.dimension}>" if field.dimension else ""))
    return columns


def summary_sql(
    schemas: Sequence[Schema],
    table_name: str,
    *,
    by: Sequence[str],
    columns: Sequence[str] | None,
    cluster: str | None,
    confidence: float,
) -> str:
    names = [c for schema in schemas for c in _declared_columns(schema)] if columns is None else list(columns)
    fields = [field for schema in schemas for field in schema.fields.values()]
    numeric = {name for field in fields for tree in field.trees for name in numeric_columns_of(tree)}
    labels = {name for field in fields for name in field.reads} - numeric
    table = Table(table_name, dict.fromkeys(names, Table.ANY_NUMBER) | dict.fromkeys(labels, "VARCHAR"))
    measures = tuple(measure for schema in schemas for measure in measures_of(schema, table))
    if not measures:
        raise UsageError("There is nothing to summarise: no column belongs to a field with an aggregation.")
    grouping = Grouping(keys=tuple(by), cluster=cluster)
    source = select_source(table, grouping, inputs_of(measures, table, {}))
    plan = Plan(source, grouping, measures, confidence=level(confidence), describes_columns=True)
    return to_text(compile_view(plan, "summary").query, pretty=True)
