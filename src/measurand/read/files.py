"""Bytes and text from a file that may be gzipped."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measurand.errors import InputError


@dataclass(frozen=True)
class File:
    name: str
    path: Path
    encoding: str = "utf-8"

    def _open(self) -> gzip.GzipFile | io.BufferedReader:
        return gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb")

    def content(self) -> Iterator[bytes]:
        with self._open() as stream:
            while piece := stream.read(1 << 20):
                yield piece

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """The text with every line ending as a newline."""
        try:
            with io.TextIOWrapper(self._open(), self.encoding) as stream:
                yield stream
        except UnicodeError as error:
            raise self.wrong_encoding(*self._first_undecodable()) from error

    def wrong_encoding(self, line: int, text: str) -> InputError:
        return InputError(
            f"{self.name}, line {line} is not {self.encoding} text: {text.strip()[:60]!r}. Save the file as "
            "UTF-8, or name its encoding, as in --encoding cp1252 (Excel on Windows) or --encoding utf-16."
        )

    def _first_undecodable(self) -> tuple[int, str]:
        with io.TextIOWrapper(self._open(), self.encoding, errors="replace") as stream:
            try:
                return next(((n, line) for n, line in enumerate(stream, 1) if "\ufffd" in line), (1, ""))
            except UnicodeError:  # UTF-16 without its byte-order mark fails whatever the error handler.
                return 1, ""
