"""Without ids, know the rows that were loaded before by the file that they came in."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs

from measurand.errors import warn
from measurand.read import Part
from measurand.store.catalog import Loaded

# A file has grown if it has an earlier load's first row, and that load's last rows in the same place.
ROWS_COMPARED = 1000
# Under another name, fewer distinct rows than this could match by chance.
TELLING_ROWS = 10


def _digest(part: Part, rows: pl.DataFrame) -> str:
    """Of the values as text, because a longer file may give a column a wider type."""
    plain = rows[sorted(part.columns)].select(~(cs.nested() | cs.binary() | cs.duration()))
    written = plain.select(pl.all().cast(pl.String).str.strip_suffix(".0")).write_csv()
    return hashlib.sha256((json.dumps(part.constants, sort_keys=True) + written).encode()).hexdigest()


def _source(part: Part) -> str:
    return os.path.realpath(part.path).encode(errors="replace").decode() if part.path else part.name


@dataclass
class _Progress:
    rows: int = 0
    known: int = 0
    opening: str = ""
    tail: pl.DataFrame = field(default_factory=pl.DataFrame)


class Seen:
    """Watches a load's rows go by, and finds how many at the start of each part the run has already."""

    def __init__(self, parts: Sequence[Part], earlier: Sequence[Loaded]) -> None:
        self._parts = parts
        self._earlier = earlier
        self._by_opening: dict[str, list[Loaded]] = defaultdict(list)
        for each in earlier:
            self._by_opening[each.opening].append(each)
        self._progress = [_Progress() for _ in parts]
        self._closings: dict[int, str] = {}
        self._current: int | None = None

    def watch(self, index: int, rows: pl.DataFrame) -> None:
        if rows.is_empty():
            return
        part, progress = self._parts[index], self._progress[index]
        if index != self._current:
            self._close()
            self._current = index
            progress.opening, progress.tail = _digest(part, rows.head(1)), rows.clear()
        start = progress.rows - progress.tail.height
        recent = pl.concat([progress.tail, rows])
        for each in self._by_opening[progress.opening]:
            if max(progress.rows, progress.known) < each.rows <= progress.rows + rows.height:
                ending = recent.head(each.rows - start).tail(ROWS_COMPARED)
                is_telling = each.source == _source(part) or ending.n_unique() >= TELLING_ROWS
                if is_telling and _digest(part, ending) == each.closing:
                    progress.known = each.rows
        progress.rows += rows.height
        progress.tail = recent.tail(ROWS_COMPARED)

    def _close(self) -> None:
        if self._current is not None:
            progress = self._progress[self._current]
            self._closings[self._current] = _digest(self._parts[self._current], progress.tail)
            progress.tail, self._current = pl.DataFrame(), None

    def loaded(self) -> list[Loaded]:
        """What to remember of the parts whose content is new."""
        self._close()
        digests = {each.digest for each in self._earlier}
        return [
            Loaded(_source(part), part.digest(), progress.rows, progress.opening, self._closings[index])
            for index, (part, progress) in enumerate(zip(self._parts, self._progress, strict=True))
            if progress.rows and part.digest() not in digests
        ]

    def repeats(self) -> pl.Series:
        """The places, among the rows watched, of those that were loaded before. It warns of them."""
        digests, sources = {each.digest for each in self._earlier}, {each.source for each in self._earlier}
        places, start = [pl.Series(dtype=pl.Int64)], 0
        names: dict[str, list[str]] = defaultdict(list)
        for part, progress in zip(self._parts, self._progress, strict=True):
            known = progress.rows if part.digest() in digests else progress.known
            places.append(pl.int_range(start, start + known, eager=True))
            start += progress.rows
            if known == progress.rows > 0:
                names["Not appended, because the same content is in the run already"].append(part.name)
            elif known:
                grown = f"{part.name} (after its first {known:,})"
                names["Only the new rows are appended of what has grown"].append(grown)
            elif progress.rows and part.path and _source(part) in sources:
                advice = "Appended whole, though loaded before with other rows. Give --id if any are the same"
                names[advice].append(part.name)
        for finding, which in names.items():
            more = f" and {len(which) - 3} more" if len(which) > 3 else ""
            warn(f"{finding}: {', '.join(which[:3])}{more}.")
        return pl.concat(places)
