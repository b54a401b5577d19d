"""JSON Lines, and JSON arrays of records. A nested object flattens to a__b__c."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from measurand.errors import InputError
from measurand.read.cells import PADDING, as_text, shortest_text, tidy_word
from measurand.read.files import File
from measurand.read.frames import series_from_values
from measurand.read.names import require_distinct, require_few_columns
from measurand.read.part import Block, Numbering, Table, empty_file, no_rows

CELLS_IN_MEMORY = 1_000_000

Record = dict[str, Any]


class _RepeatedKeyError(ValueError):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        repeated = next(key for key in record if keys.count(key) > 1)
        raise _RepeatedKeyError(f"the key {repeated!r} appears twice")
    return record


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode


def _flat_pairs(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat_pairs(value, f"{prefix}{tidy_word(key)}__")
        else:
            yield prefix + key, value


def read_records(file: File, scratch_file: Callable[[], Path]) -> Table:
    """Any record may bring a new key, so the file is parsed at once, and a long one is set aside on disk."""
    with file.text() as stream:
        first = next((line for line in stream if line.strip(PADDING)), None)
    if first is None:
        raise empty_file(file.name)
    is_array = first.lstrip(PADDING).startswith("[")
    unit = "record" if is_array else "line"

    has_values: dict[str, bool] = {}
    kept: list[tuple[pl.DataFrame | Path, Numbering]] = []
    for frame, numbering in _frames(file, unit, _array(file) if is_array else _lines(file)):
        for cells in frame:
            has_values[cells.name] = has_values.get(cells.name, False) or cells.count() > 0
        require_few_columns(file.name, len(has_values))
        if kept:
            frame.write_ipc(path := scratch_file(), compression="lz4")
        kept.append((path if kept else frame, numbering))
    # "fit": null, where other records have an object, is no column of its own.
    parents = {name[:at] for name in has_values for at in range(len(name)) if name.startswith("__", at)}
    header = [name for name, filled in has_values.items() if filled or name not in parents]
    if not header:
        raise no_rows(file.name)

    def blocks() -> Iterator[Block]:
        for source, numbering in kept:
            frame = pl.read_ipc(source.read_bytes()) if isinstance(source, Path) else source
            absent = pl.Series(dtype=pl.String).extend_constant(None, frame.height)
            columns = {
                str(index): frame.get_column(name, default=absent) for index, name in enumerate(header)
            }
            yield Block(pl.DataFrame(columns), numbering)

    return Table(header, [None] * len(header), blocks, file.content, unit)


def _invalid(file: File, line: int, error: Exception) -> InputError:
    reason = f"{error.msg} at character {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    return InputError(
        f"{file.name}, line {line} is not valid JSON: {reason}. "
        "Write one whole object on each line, or one array of objects."
    )


def _lines(file: File) -> Iterator[tuple[int, Any]]:
    with file.text() as stream:
        for number, line in enumerate(stream, 1):
            if text := line.strip(PADDING):
                try:
                    yield number, _decode(text)
                except (ValueError, RecursionError) as error:
                    if "\0" in text:
                        raise file.wrong_encoding(number, text) from error
                    raise _invalid(file, number, error) from error


def _array(file: File) -> Iterator[tuple[int, Any]]:
    with file.text() as stream:
        text = stream.read().removeprefix("\ufeff")
    try:
        return enumerate(_decode(text), 1)
    except (ValueError, RecursionError) as error:
        raise _invalid(file, getattr(error, "lineno", 1), error) from error


def _frames(
    file: File, unit: str, records: Iterator[tuple[int, Any]]
) -> Iterator[tuple[pl.DataFrame, Numbering]]:
    rows: list[Record] = []
    numbers: list[int] = []
    keys: Record = {}
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f"{file.name}, {unit} {number} holds {json.dumps(record)[:60]}, which is not an object. "
                'Write each row as {"column": value, ...}.'
            )
        if dict in map(type, record.values()):
            try:
                record = _without_repeats(list(_flat_pairs(record)))
            except (_RepeatedKeyError, RecursionError) as error:
                raise InputError(
                    f"{file.name}, {unit} {number} cannot be flattened: {error}. Rename or remove that key."
                ) from error
        rows.append(record)
        numbers.append(number)
        keys.update(record)
        if len(rows) * len(keys) >= CELLS_IN_MEMORY:
            yield _frame(file, rows), Numbering(numbers)
            rows, numbers, keys = [], [], {}
    if keys:
        yield _frame(file, rows), Numbering(numbers)


def _frame(file: File, rows: list[Record]) -> pl.DataFrame:
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    require_distinct(file.name, [_name(key) for key in keys])
    return pl.DataFrame({_name(key): _text([row.get(key) for row in rows]) for key in keys})


def _name(key: str) -> str:
    return tidy_word(key).encode(errors="replace").decode()  # JSON can escape half of a character.


def _text(values: list[Any]) -> pl.Series:
    if list in map(type, values):
        values = [json.dumps(item, ensure_ascii=False) if type(item) is list else item for item in values]
    cells, _ = series_from_values(values)
    return shortest_text(cells) if cells.dtype.is_float() else as_text(cells)
