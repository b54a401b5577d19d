"""CSV and its relatives, read as text.

Polars parses each stretch of the file that is provably regular. The standard library parses the rest,
because it knows line numbers and can tell a short row from one with blank cells.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import TextIO

import polars as pl

from measurand.errors import InputError, warn
from measurand.read.cells import COMMA_DECIMAL, COMMA_THOUSANDS, PADDING, Decimals
from measurand.read.files import File
from measurand.read.layout import HEAD_ROWS, Layout, find_header, trimmed
from measurand.read.names import require_few_columns
from measurand.read.part import Block, Numbering, Table, empty_file, no_rows

CHUNK_CHARACTERS = 8 << 20
POLARS_FROM_CHARACTERS = 8 << 10
MAX_CELL_CHARACTERS = 16 << 20

# The likelier a character is inside a name or a number, the later it comes.
_SEPARATORS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=([\t -~])"?\W*', re.IGNORECASE)
_COMMA_DECIMAL, _COMMA_THOUSANDS = re.compile(COMMA_DECIMAL), re.compile(COMMA_THOUSANDS)


@lru_cache(maxsize=256)
def _separator(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    candidates = _SEPARATORS + " " * ('" "' in line)  # R's write.table puts spaces between quoted names.
    try:
        return sniffer.sniff(line, candidates).delimiter
    except csv.Error:  # A single column.
        return ","


def _head_records(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The cells of each record, and how many lines have been used by its end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    return [(reader.line_num, trimmed(row)) for row in reader]


def read_delimited(file: File, mentioned: Set[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    lines = _head_lines(file)
    stated = _SEPARATOR_LINE.fullmatch(lines[0].rstrip("\n"))
    if stated:
        lines[0] = "\n"
    try:
        separator, start = _locate_header(file, lines, stated[1] if stated else None, mentioned)
        (header_lines, header), *records = _head_records(lines[start:], separator)
    except csv.Error as error:
        raise _broken_quotes(file, 1, error) from error
    rows = [row for _, row in records if any(row)]
    if not any(header) or (not rows and len(lines) < HEAD_ROWS and not any(row for _, row in records)):
        raise no_rows(file.name)

    if rows and _has_row_names(header, rows, separator, lines[start + header_lines :]):
        header = ["", *header]
    needed = max(index for index, cell in enumerate(header) if cell) + 1
    usual = len(rows[0]) if rows and len(rows[0]) >= needed and not any(rows[0][len(header) :]) else needed
    header += [""] * (usual - len(header))
    layout = Layout.of(file.name, "line", header, _decimals(separator, rows))
    body = _Body(file, separator, start + header_lines, needed, usual, len(header))
    return Table(
        layout.header,
        [None] * len(layout.header),
        lambda: layout.checked(body.blocks()),
        file.content,
        "line",
        layout.decimals,
    )


def _head_lines(file: File) -> list[str]:
    with file.text() as stream:
        lines = []
        for line in stream:
            lines.append(line.removeprefix("\ufeff"))
            if line.strip(PADDING):
                break
        else:
            raise empty_file(file.name)
        if lines[-1].count("\0") > 1:
            raise file.wrong_encoding(len(lines), lines[-1])
        return [*lines, *islice(stream, HEAD_ROWS)]


def _locate_header(file: File, lines: list[str], stated: str | None, mentioned: Set[str]) -> tuple[str, int]:
    """The header's separator, and the number of lines above it."""
    first = next((line for line in lines if line.strip(PADDING)), "")
    separator = stated or _separator(first[:2000])
    require_few_columns(file.name, len(_head_records([first], separator)[0][1]) - 1)
    records = _head_records(lines, separator)
    widths = {len(row) for _, row in records[:-1] or records if any(row)}
    if not any(any(row) for _, row in records):
        raise empty_file(file.name)
    if stated or (len(widths) == 1 and widths != {1}):
        index = find_header([row for _, row in records], mentioned)
        return separator, records[index - 1][0] if index else 0
    # A title need not use the table's separator, so each line that starts a record is split by its own.
    starts = [0, *(end for end, _ in records[:-1])]
    separators = [_separator(lines[start][:2000]) for start in starts]
    rows = [_head_records([lines[start]], own)[0][1] for start, own in zip(starts, separators, strict=True)]
    if not any(map(any, rows)):
        raise empty_file(file.name)
    index = find_header(rows, mentioned)
    return separators[index], starts[index]


def _has_row_names(header: list[str], rows: list[list[str]], separator: str, lines: list[str]) -> bool:
    """R's write.table leaves the row names out of the header. Unquoted, 1,0,5 may hold a decimal comma."""
    return (
        all(len(row) == len(header) + 1 for row in rows[:-1] or rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and (lines[0].startswith('"') or separator == "\t")
    )


def _decimals(separator: str, rows: list[list[str]]) -> Decimals:
    if separator == ",":
        return Decimals.POINT
    commas = [cell for row in rows for cell in row if "," in cell and _COMMA_DECIMAL.match(cell)]
    if not all(map(_COMMA_THOUSANDS.match, commas)):
        return Decimals.COMMA
    return Decimals.EITHER if separator == ";" else Decimals.POINT


def _broken_quotes(file: File, line: int, error: csv.Error) -> InputError:
    return InputError(
        f"{file.name}, line {line} has a quoted field that does not end properly ({error}). "
        'Close the quote, and write a quote inside a field as "".'
    )


@dataclass(frozen=True)
class _Body:
    """The rows below the header. Trailing separators let them have from `fewest` to `most` fields."""

    file: File
    separator: str
    lines_above: int
    fewest: int
    usual: int
    most: int

    def blocks(self) -> Iterator[Block]:
        with self.file.text() as stream:
            lines_read = sum(1 for _ in islice(stream, self.lines_above))
            while text := _next_chunk(stream):
                frame = self._parse_regular(text) if len(text) >= POLARS_FROM_CHARACTERS else None
                if frame is None:
                    frame, numbers, lines_read = self._parse_any(text, stream, lines_read)
                    numbering = Numbering(numbers)
                else:
                    numbering = Numbering(range(lines_read + 1, lines_read + 1 + frame.height))
                    lines_read += frame.height
                if frame.height:
                    yield Block(frame, numbering)

    def _schema(self, width: int) -> dict[str, pl.DataType]:
        return {str(index): pl.String() for index in range(width)}

    def _parse_regular(self, text: str) -> pl.DataFrame | None:
        """The rows, if each is one whole line with the usual number of fields and is not blank."""
        separator, quoted, data = self.separator, '"' in text, text.encode()
        if quoted and separator != " " and ' "' in text:
            return None
        try:
            frame = pl.read_csv(data, has_header=False, separator=separator, schema=self._schema(self.usual))
        except pl.exceptions.PolarsError:
            return None
        # Polars refuses a long row but pads a short one, which only a count of the separators reveals.
        surplus = _count(data, separator) - frame.height * (self.usual - 1)
        if quoted:
            surplus -= sum(int(cells.str.count_matches(separator, literal=True).sum()) for cells in frame)
        if surplus or frame.height != _count(data, "\n") or _has_blank_row(frame):
            return None
        return frame.with_columns(
            pl.lit(None, pl.String).alias(str(index)) for index in range(self.usual, self.most)
        )

    def _parse_any(self, text: str, rest: TextIO, lines_above: int) -> tuple[pl.DataFrame, list[int], int]:
        if '" ' in text and self.separator != " ":
            text = re.sub(rf'(?<!")((?:"")*") +(?=[{re.escape(self.separator)}\n])', r"\1", text)
        line_count = text.count("\n")
        lines: Iterable[str] = chain(io.StringIO(text), rest)  # A quoted field may run past the chunk.
        reader = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.separator != " ", strict=True
        )
        rows, numbers, line = [], [], lines_above + 1
        try:
            for row in reader:
                # In a single column, "" is how a missing value is written.
                if "".join(row).strip(PADDING) or (self.most == 1 and row == [""]):
                    rows.append(row if len(row) == self.most else self._padded(row, line))
                    numbers.append(line)
                line = lines_above + reader.line_num + 1
                if reader.line_num >= line_count:
                    break
        except csv.Error as error:
            raise _broken_quotes(self.file, line, error) from error
        if self.most == 1 and '"' not in text and numbers and numbers[-1] - numbers[0] >= len(numbers):
            warn(
                f"{self.file.name} has one column, and empty lines among its rows. They are skipped; "
                "write NA on them to count them as missing."
            )
        columns = [
            pl.Series(str(index), cells, pl.String) for index, cells in enumerate(zip(*rows, strict=True))
        ]
        return pl.DataFrame(columns), numbers, line - 1

    def _padded(self, row: list[str], line: int) -> list[str]:
        if self.fewest <= len(row) <= self.most:
            return row + [""] * (self.most - len(row))
        remedy = (
            f"Put quotes around a value that contains {self.separator!r}, write numbers without thousands "
            "separators or decimal commas, or add the missing name to the header."
            if len(row) > self.most
            else "Complete the row, or delete it if it is a note, a total or cut short."
        )
        raise InputError(
            f"{self.file.name}, line {line} is ragged: it has {len(row)} field{'s' * (len(row) > 1)} where "
            f"the header on line {self.lines_above} has {self.fewest}: "
            f"{self.separator.join(row)[:80]!r}. {remedy}"
        )


def _count(data: bytes, character: str) -> int:
    """Several times as quick as `bytes.count`."""
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _next_chunk(stream: TextIO) -> str:
    text = stream.read(CHUNK_CHARACTERS) + stream.readline()
    return text if not text or text.endswith("\n") else text + "\n"


def _has_blank_row(frame: pl.DataFrame) -> bool:
    rows = None
    for cells in frame:
        suspects = cells if rows is None else cells.gather(rows)
        blank = (suspects.str.strip_chars(PADDING) == "").fill_null(True)
        rows = blank.arg_true() if rows is None else rows.filter(blank)
        if rows.is_empty():
            return False
    return True
