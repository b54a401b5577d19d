"""Any Polars value as exact text or as JSON, computed a column at a time.

Polars' own writers refuse or alter several things that SQL can return: blobs, nested values,
decimals, infinities and infinite dates.
"""

import json

import polars as pl

# Past about 260,000 years from 1970 Polars cannot print a date; DuckDB's 'infinity' lies there.
_MOST_DAYS = 95_000_000
_TICKS_PER_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def by_position(frame: pl.DataFrame) -> list[tuple[str, pl.Expr, pl.DataType]]:
    """Each column's name, expression and type. By position, since `*` or `^a$` would read as a pattern."""
    return [(name, pl.nth(index), dtype) for index, (name, dtype) in enumerate(frame.schema.items())]


def series_text(series: pl.Series) -> list[str | None]:
    return series.rename("value").to_frame().select(as_text(pl.first(), series.dtype)).to_series().to_list()


def as_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Text that loses nothing: ISO 8601 for times, hexadecimal for blobs, JSON for nested values."""
    if isinstance(dtype, pl.BaseExtension):
        return as_text(value.ext.storage(), _instance(dtype.ext_storage()))
    if isinstance(dtype, pl.List | pl.Array | pl.Struct | pl.Map):
        return pl.when(value.is_not_null()).then(as_json(value, dtype))
    if isinstance(dtype, pl.Binary):
        return pl.lit("0x") + value.bin.encode("hex")
    if isinstance(dtype, pl.Date):
        return _calendar_text(value, "%Y-%m-%d", _MOST_DAYS)
    if isinstance(dtype, pl.Datetime):
        pattern = "%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else "")
        return _calendar_text(value, pattern, min(_MOST_DAYS * _TICKS_PER_DAY[dtype.time_unit], 2**63 - 2))
    if isinstance(dtype, pl.Time):
        return value.dt.to_string("%H:%M:%S%.f")
    if isinstance(dtype, pl.Duration):
        return value.dt.to_string("iso")
    return value.cast(pl.String)


def as_json(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Strict JSON text, never NULL. Infinities and NaN are strings, since JSON has no such numbers."""
    if isinstance(dtype, pl.Array):
        return as_json(value.arr.to_list(), pl.List(dtype.inner))
    if isinstance(dtype, pl.List):
        text = _joined(value, as_json(pl.element(), _instance(dtype.inner)), "[", "]")
    elif isinstance(dtype, pl.Map):
        key, item = pl.element().struct[0], pl.element().struct[1]
        entry = _quoted(as_text(key, _instance(dtype.key))) + ":" + as_json(item, _instance(dtype.value))
        text = _joined(value.map.entries(), entry, "{", "}")
    elif isinstance(dtype, pl.Struct):
        numbered = value.struct.rename_fields([str(index) for index in range(len(dtype.fields))])
        members = [
            (field.name, numbered.struct.field(str(index)), _instance(field.dtype))
            for index, field in enumerate(dtype.fields)
        ]
        text = pl.when(value.is_not_null()).then(json_object(members))
    elif dtype.is_float():
        names = {"inf": '"Infinity"', "-inf": '"-Infinity"', "NaN": '"NaN"'}
        text = value.cast(pl.String).replace(names)
    elif dtype.is_numeric() or dtype == pl.Boolean:
        text = value.cast(pl.String)
    else:
        text = _quoted(as_text(value, dtype))
    return text.fill_null("null")


def json_object(members: list[tuple[str, pl.Expr, pl.DataType]]) -> pl.Expr:
    parts = [pl.lit("{")]
    for index, (name, value, dtype) in enumerate(members):
        label = ("," if index else "") + json.dumps(name, ensure_ascii=False) + ":"
        parts += [pl.lit(label), as_json(value, dtype)]
    return pl.concat_str(*parts, pl.lit("}"))


def _quoted(text: pl.Expr) -> pl.Expr:
    # Polars encodes only structs, so wrap the text in one and take the wrapper off again.
    return pl.struct(v=text).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")


def _joined(items: pl.Expr, item_text: pl.Expr, opening: str, closing: str) -> pl.Expr:
    return pl.lit(opening) + items.list.eval(item_text).list.join(",") + closing


def _calendar_text(value: pl.Expr, pattern: str, most_ticks: int) -> pl.Expr:
    ticks = value.to_physical().cast(pl.Int64)
    printable = pl.when(ticks.is_between(-most_ticks, most_ticks)).then(value)
    return (
        pl.when(ticks > most_ticks)
        .then(pl.lit("infinity"))
        .when(ticks < -most_ticks)
        .then(pl.lit("-infinity"))
        .otherwise(printable.dt.to_string(pattern))
    )


def _instance(dtype: pl.DataType | pl.datatypes.DataTypeClass) -> pl.DataType:
    return dtype if isinstance(dtype, pl.DataType) else dtype()
