"""The one step from a frame to a table for a person, which every such format shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from measurand.output.columns import Field, Role, key_column, plain_column, result_fields
from measurand.output.table import Column, Layout, Table
from measurand.output.terminal import table_width
from measurand.output.text import one_line

NARROWEST_METHOD = 4  # Lets hundreds of methods be ruled out without laying them side by side.

# What to leave out, in turn, until the table fits.
OMISSIONS: tuple[tuple[Role, ...], ...] = ((), (Role.SPREAD,), (Role.SPREAD, Role.INTERVAL))


@dataclass(frozen=True)
class Grid:
    """Where the frame's rows go when methods stand side by side."""

    first_rows: list[int]  # For each line of the table, the first of the frame's rows on it.
    method_rows: dict[str, list[int | None]]  # For each method, its row on each line.


def arrange(frame: pl.DataFrame, layout: Layout | None, width: int) -> Table:
    """The fullest arrangement that fits `width`, or else the barest. Nothing is ever cut short."""
    if layout is None:
        return Table([plain_column(series) for series in frame])
    key_names = [name for name in dict.fromkeys((*layout.keys, "metric")) if name in frame.columns]
    keys = {name: key_column(frame, name) for name in key_names}
    fields, notes = result_fields(pl.DataFrame([s for s in frame if s.name not in keys]), layout)
    constants = [field for field in fields if _is_constant(field)]
    varying = [field for field in fields if not _is_constant(field)]
    for table in _arrangements(frame, layout, keys, varying, width):
        if table_width(table) <= width:
            break
    legend = f"{table.legend} {_describe_constants(constants)}".strip()
    return replace(table, title=one_line(layout.title), legend=legend, notes=notes)


def _arrangements(
    frame: pl.DataFrame, layout: Layout, keys: dict[str, Column], fields: list[Field], width: int
) -> Iterator[Table]:
    has_methods = layout.method in keys
    choices = [
        [field for field in fields if field.role not in omitted]
        for omitted in (OMISSIONS if has_methods else OMISSIONS[:-1])
    ]
    if layout.method and has_methods and "estimate" in frame.columns:
        others = {name: column for name, column in keys.items() if name != layout.method}
        methods = keys[layout.method].cells
        if 2 <= len(set(methods)) <= width // NARROWEST_METHOD and (
            grid := _grid([frame[name] for name in others], methods)
        ):
            stub = _stub([column.take(grid.first_rows) for column in others.values()])
            for shown in choices:
                yield _side_by_side(stub, shown, grid)
    stub = _stub(list(keys.values()))
    for shown in choices:
        yield replace(stub, columns=[*stub.columns, *(field.column for field in shown)])


def _grid(keys: list[pl.Series], methods: Sequence[str]) -> Grid | None:
    """None if the keys do not tell the rows apart, so that some would have no place."""
    names = [str(index) for index in range(len(keys))]
    rows = pl.DataFrame([key.rename(name) for key, name in zip(keys, names, strict=True)])
    rows = rows.with_row_index("row") if keys else pl.DataFrame({"row": range(len(methods))})
    # Ordering by where each prefix of the keys first appears keeps a block together
    # even when the first method lacks some of its lines.
    appearances = [pl.col("row").min().over(names[: end + 1]).alias(name) for end, name in enumerate(names)]
    paths = rows.select(appearances).rows() if keys else [(0,)] * len(methods)
    lines = {path: line for line, path in enumerate(sorted(set(paths)))}
    method_rows: dict[str, list[int | None]] = {name: [None] * len(lines) for name in dict.fromkeys(methods)}
    for row, (path, method) in enumerate(zip(paths, methods, strict=True)):
        if method_rows[method][lines[path]] is not None:
            return None
        method_rows[method][lines[path]] = row
    return Grid([path[-1] for path in lines], method_rows)


def _stub(keys: list[Column]) -> Table:
    """The key columns with repeats blanked, and a gap wherever a block of several lines starts."""
    height = len(keys[0].cells) if keys else 0
    repeats = [row > 0 for row in range(height)]
    columns = []
    starts: frozenset[int] = frozenset()
    for key in keys[:-1]:
        cells = key.cells
        repeats = [repeat and cells[row] == cells[row - 1] for row, repeat in enumerate(repeats)]
        columns.append(
            replace(key, cells=["" if repeat else cells[row] for row, repeat in enumerate(repeats)])
        )
        if repeats.count(False) * 2 <= height:
            starts = frozenset(row for row in range(1, height) if not repeats[row])
    return Table([*columns, *keys[-1:]], block_starts=starts)


def _side_by_side(stub: Table, fields: list[Field], grid: Grid) -> Table:
    shared: list[Column] = []
    for_each_method: list[Column] = []
    legend: list[str] = []
    for field in fields:
        if field.role is Role.CONTEXT and _same_across_methods(field.column, grid):
            shared.append(field.column.take(grid.first_rows))
        elif field.role is Role.CONTEXT and (sentence := _describe_by_method(field.column, grid)):
            legend.append(sentence)
        else:
            for_each_method.append(field.column)
    blocks = [
        replace(column.take(rows), group=method)
        for method, rows in grid.method_rows.items()
        for column in for_each_method
    ]
    if len(for_each_method) == 1:
        blocks = [replace(column, header=column.group, group="") for column in blocks]
        legend.insert(0, f"Each cell is the {for_each_method[0].header}.")
    return replace(stub, columns=[*stub.columns, *blocks, *shared], legend=" ".join(legend))


def _is_constant(field: Field) -> bool:
    return field.role is Role.CONTEXT and len(set(field.column.cells)) == 1


def _same_across_methods(column: Column, grid: Grid) -> bool:
    return all(
        row is None or column.cells[row] == column.cells[first]
        for rows in grid.method_rows.values()
        for row, first in zip(rows, grid.first_rows, strict=True)
    )


def _describe_by_method(column: Column, grid: Grid) -> str:
    """A sentence in place of columns that would each hold one value; empty if they would not."""
    parts = []
    for method, rows in grid.method_rows.items():
        values = {column.cells[row] for row in rows if row is not None}
        if len(values) > 1 or "" in values:
            return ""
        parts.append(f"{values.pop()} for {method}")
    return f"{column.header} = {', '.join(parts)}."


def _describe_constants(fields: list[Field]) -> str:
    values = {field.column.header: field.column.cells[0] for field in fields}
    sentences = []
    if "reference" in values:
        sentences.append(f"Estimates are differences from {values.pop('reference')}.")
    if values:
        sentences.append(f"Throughout, {', '.join(f'{name} = {value}' for name, value in values.items())}.")
    return " ".join(sentences)
