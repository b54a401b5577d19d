"""Where the paths and arrays of a listing lead."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import polars as pl

from measurand.errors import InputError, UsageError
from measurand.options import Arrays
from measurand.read import Inputs
from measurand.read.part import Block, Table

Content = TypeVar("Content")
_ARRAY = "array "


def _numbered(table: Table, start: int, columns: int) -> Iterator[Block]:
    for block in table.blocks():
        cells = _ARRAY + pl.int_range(start, start + block.frame.height, eager=True).cast(pl.String)
        start += block.frame.height
        added = [cells.alias(f" array {index}") for index in range(columns)]
        yield replace(block, frame=pl.DataFrame([*added, *block.frame]))


def with_arrays(inputs: Inputs, arrays: list[Arrays]) -> Inputs:
    """With a column for each of `arrays` that says which is the row's, since rows may yet be left out."""
    if not arrays:
        return inputs
    names, parts, start = list(map(str, arrays)), [], 0
    if taken := set(names) & set(inputs.columns):
        raise InputError(f"The run stores its own column {min(taken)!r}. Rename the input's.")
    for part in inputs.parts:
        table = replace(
            part.table,
            header=[*names, *part.table.header],
            types=[*(pl.String() for _ in names), *part.table.types],
            blocks=partial(_numbered, part.table, start, len(names)),
        )
        parts.append(replace(part, table=table, columns=[*names, *part.columns]))
        start += sum(block.frame.height for block in part.table.blocks())
    for each in arrays:
        if len(each.items) != start:
            raise UsageError(
                f"There are {start:,} rows and {len(each.items):,} of {each.role}. Give one array for each row."
            )
    numbered = Inputs(parts, ExitStack())
    numbered.path_key_names = inputs.path_key_names
    return numbered


@dataclass(frozen=True)
class Sample:
    """One listed image. `sources` has a path, or a place among arrays, for each role that is filled."""

    name: str
    sources: Mapping[str, Path | tuple[Arrays, int]]
    cell: tuple[str | None, ...]
    split: str | None
    spacing: float | None

    @staticmethod
    def source(column: str, cell: str, folder: Path) -> Path | tuple[Arrays, int]:
        if isinstance(column, Arrays):
            return column, int(cell.removeprefix(_ARRAY))
        return folder / cell

    @contextmanager
    def blamed(self, *roles: str) -> Iterator[None]:
        """Name the sample and its files in any refusal."""
        try:
            yield
        except InputError as failure:
            sources = [(role, self.sources[role]) for role in roles if role in self.sources]
            files = " and ".join(f"{r} {s if isinstance(s, Path) else f'array {s[1]}'}" for r, s in sources)
            raise InputError(f"Sample {self.name!r}, {files}: {failure}") from None

    def read(self, role: str, reader: Callable[[object], Content]) -> Content:
        source = self.sources[role]
        content = source if isinstance(source, Path) else source[0].items[source[1]]
        with self.blamed(role):
            return reader(Path(content) if isinstance(content, str) else content)
