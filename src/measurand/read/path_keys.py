"""Keys that only a file's path holds."""

import os
import re
import unicodedata
from pathlib import Path

from measurand.errors import InputError, UsageError


class PathPattern:
    """A pattern such as '{model}/fold_{fold}.csv', matched against the end of a path.

    >>> PathPattern("{model}/fold_{fold}.csv").values("runs/cnn/fold_2.csv", Path("runs/cnn/fold_2.csv"))
    ['cnn', '2']
    """

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        pieces = re.split(r"\{([^{}]*)\}", _plain(pattern).removeprefix("./"))
        self.names: list[str] = []
        expression = ""
        for literal, key in zip(pieces[::2], [*pieces[1::2], None], strict=True):
            if "{" in literal or "}" in literal or key == "" or len(pieces) == 1:
                raise UsageError(
                    f"--path-keys {pattern!r} needs keys in braces, as in '{{model}}/fold_{{fold}}.csv'."
                )
            expression += "[^/]*".join(map(re.escape, re.split(r"\*+", literal)))
            if key in self.names:
                expression += f"(?P=key{self.names.index(key)})"
            elif key is not None:
                expression += f"(?P<key{len(self.names)}>[^/]+)"
                self.names.append(key)
        self._expression = re.compile(f"(?:^|/){expression}$")

    def values(self, name: str, path: Path | None) -> list[str]:
        if path is None:
            raise UsageError(f"--path-keys needs files, and {name} has no path. Add the keys as columns.")
        for spelling in (os.path.abspath(path), path.resolve()):  # noqa: PTH100 (a link's own name comes first)
            if match := self._expression.search(_plain(str(spelling))):
                return list(match.groups())
        raise InputError(
            f"The path {name} does not end like --path-keys {self._pattern!r}. "
            "Change the pattern, or leave the file out."
        )


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", printable(path).replace(os.sep, "/"))


def printable(path: str) -> str:
    """A path as valid text, even if the system could not decode it."""
    return path.encode(errors="surrogateescape").decode(errors="replace")
