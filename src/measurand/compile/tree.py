"""Build SQLGlot trees from templates, so that names and values only ever enter SQL as nodes."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from typing import Any, TypeAlias

import sqlglot
from sqlglot import exp

from measurand import bundled

Node: TypeAlias = exp.Expr
Value: TypeAlias = Node | Sequence[Node] | float | bool | None

_NESTED = (exp.Expr, list)
_OPERATORS = (exp.Binary, exp.Unary, exp.Between, exp.In)


@cache
def _parse(template: str) -> Node:
    # DuckDB's own `:` syntax (`alias: value`) gets in the way of that spelling of a placeholder.
    return sqlglot.parse_one(re.sub(r"(?<![:\w]):(?=[a-z])", "$", template), read="duckdb")


@cache
def _read(name: str) -> str:
    return (bundled.SQL / f"{name}.sql").read_text(encoding="utf-8")


def _is_operator(node: Node | None) -> bool:
    return isinstance(node, _OPERATORS) and not isinstance(node, exp.Paren | exp.Pow)


def _insert(value: Value, parent: Node | None) -> Any:
    if isinstance(value, exp.Query):
        return value  # Queries are large and never changed, so trees share them.
    if isinstance(value, exp.Expr):
        copy = _fill(value, None)
        return exp.Paren(this=copy) if _is_operator(copy) and _is_operator(parent) else copy
    if isinstance(value, Sequence):
        return [_insert(each, parent) for each in value]
    return number(value) if isinstance(value, float) else exp.convert(value)


def _fill(node: Any, values: Mapping[str, Value] | None) -> Any:
    """A copy of `node` with its placeholders replaced. A list takes one's place in a list."""
    if isinstance(node, list):
        filled = [_fill(each, values) for each in node]
        return [
            part for each in filled if each is not None for part in (each if type(each) is list else [each])
        ]
    if not isinstance(node, exp.Expr):
        return node
    if values is not None and isinstance(node, exp.Placeholder):
        return _insert(values[node.name], node.parent)
    args = {
        k: _fill(v, values) if isinstance(v, _NESTED) else v for k, v in node.args.items() if v is not None
    }
    if isinstance(node, exp.Ordered) and isinstance(args["this"], list):
        return [exp.Ordered(**{**args, "this": each}) for each in args["this"]]
    if isinstance(node, exp.Group | exp.Order) and not (args.get("expressions") or args.get("all")):
        return None
    copy = type(node)(**args)
    copy.comments = node.comments and list(node.comments)
    return copy


def sql(template: str, /, **values: Value) -> Node:
    """The template's tree, with each `:name` replaced.

    >>> sql(":a * 2", a=sql("x + 1")).sql()
    '(x + 1) * 2'
    """
    tree: Node = _fill(_parse(template), values)
    return tree


def sql_file(name: str, /, **values: Value) -> Node:
    """The tree of a file in `sql/`, without its heading."""
    tree = sql(_read(name), **values)
    tree.comments = None
    return tree


def ctes_in(name: str, /, **values: Value) -> list[exp.CTE]:
    """The named steps of a file in `sql/`; its closing SELECT only makes the file valid SQL."""
    return list(sql_file(name, **values).args["with_"].expressions)


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def column(name: str, table: str | None = None) -> exp.Column:
    """A column named by the user."""
    return exp.Column(this=identifier(name), table=exp.to_identifier(table))


def own(name: str) -> exp.Column:
    """A column named by us."""
    return exp.Column(this=exp.Identifier(this=name, quoted=False))


def named(node: Node, name: exp.Column) -> Node:
    return node if node == name else exp.Alias(this=_fill(node, None), alias=_fill(name.this, None))


def text(value: str | None) -> Node:
    return sql("CAST(NULL AS VARCHAR)") if value is None else exp.Literal.string(value)


def number(value: float | None) -> Node:
    """A DOUBLE literal; a plain `0.95` would be a DECIMAL."""
    if value is None or not math.isfinite(value):
        word = (
            exp.Null() if value is None else text(str(value).replace("inf", "Infinity").replace("nan", "NaN"))
        )
        return exp.Cast(this=word, to=exp.DataType(this=exp.DataType.Type.DOUBLE))
    digits = repr(abs(float(value))).removesuffix(".0")
    literal = exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
    return exp.Paren(this=exp.Neg(this=literal)) if value < 0 else literal


def finite(node: Node) -> Node:
    return sql("CASE WHEN abs(:x) < :infinity THEN :x END", x=node, infinity=math.inf)


def all_of(conditions: Iterable[Node]) -> Node:
    parts = [exp.Paren(this=c) if isinstance(c, exp.Or) else c for c in conditions]
    return reduce(lambda a, b: exp.And(this=a, expression=b), parts) if parts else exp.true()


def same(columns: Iterable[exp.Column], left: str, right: str) -> Node:
    """A join condition under which NULL keys match."""
    return all_of(
        exp.NullSafeEQ(this=column(c.name, left), expression=column(c.name, right)) for c in columns
    )


def cte(name: str, query: Node, *, materialized: bool | None = None) -> exp.CTE:
    return exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(name)), materialized=materialized)


def union_all(queries: Sequence[Node]) -> Node:
    parts = [exp.Subquery(this=q) if q.args.get("with_") and len(queries) > 1 else q for q in queries]
    return reduce(lambda a, b: exp.Union(this=a, expression=b, distinct=False), parts)


def _tables_read(query: Node) -> set[str]:
    """Names that `query` reads from outside itself. Kept on the node, as shared trees are asked often."""
    if "tables_read" not in query.meta:
        query.meta["tables_read"] = {
            name
            for node in query.walk(prune=lambda n: "tables_read" in n.meta)
            for name in node.meta.get("tables_read", [node.name] if isinstance(node, exp.Table) else [])
        }
    return set(query.meta["tables_read"])


def with_ctes(ctes: Sequence[exp.CTE], query: Node) -> Node:
    """`query` under those of `ctes` that it reads, directly or through others."""
    wanted = _tables_read(query)
    kept: list[exp.CTE] = []
    for each in reversed(ctes):
        if each.alias in wanted:
            wanted = (wanted - {each.alias}) | _tables_read(each.this)
            kept.insert(0, each)
    if kept:
        query.set("with_", exp.With(expressions=kept))
    query.meta["tables_read"] = wanted
    return query


def to_text(tree: Node, *, pretty: bool = False) -> str:
    return tree.sql("duckdb", pretty=pretty, copy=False, comments=pretty, max_text_width=100)
