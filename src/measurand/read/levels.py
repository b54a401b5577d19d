"""Notice levels that are probably one level typed in two ways."""

import unicodedata

import polars as pl

from measurand.errors import EXAMPLES_SHOWN, warn

LEVELS_COMPARED = 10_000


class LevelWatch:
    """Warns once for each column. A column with more levels than a grouping has is left alone."""

    def __init__(self) -> None:
        self._seen: dict[str, dict[str, str]] = {}
        self._done: set[str] = set()

    def knows(self, column: str, cells: pl.Series) -> bool:
        """Whether every cell is a level that has been seen, and so is spelled as it should be."""
        seen = self._seen.get(column)
        if not seen or column in self._done or cells.dtype != pl.String:
            return False
        return cells.is_in(list(seen.values())).all()

    def see(self, column: str, text: pl.Series) -> None:
        if column in self._done:
            return
        seen = self._seen.setdefault(column, {})
        levels = text.unique().drop_nulls()
        if max(len(levels), len(seen)) > LEVELS_COMPARED:
            self._done.add(column)
            return
        twins = []
        for level in levels.sort():
            plain = unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
            if seen.setdefault(plain, level) != level:
                twins.append(f"{seen[plain]!r} and {level!r}")
        if twins:
            self._done.add(column)
            warn(
                f"Column {column!r} has levels that differ only in letter case, character width or a final "
                f"period: {'; '.join(twins[:EXAMPLES_SHOWN])}. They are kept apart; "
                "spell them alike if they are one."
            )
