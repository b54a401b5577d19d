"""What a run computes, in the terms that the SQL compiler needs."""

import hashlib
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from sqlglot import exp

from measurand.compile.tree import Node, column, own
from measurand.schema.field import Field
from measurand.schema.formula import parse_formula

# The input that `failure_rate` reads: 1 for a failed row, 0 for a successful one, NULL for a skipped one.
FAILED = "status: failed"

Made = TypeVar("Made")


def _internal(prefix: str, name: str) -> exp.Column:
    """A plain SQL name that stays distinct from every other, though SQL ignores case."""
    plain = re.sub("[^a-z0-9_]", "_", name.lower())[:40]
    suffix = "" if plain == name else "_" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return own(f"{prefix}_{plain}{suffix}")


def key_column(name: str) -> exp.Column:
    return _internal("key", name)


def input_column(name: str) -> exp.Column:
    return _internal("in", name)


@dataclass(frozen=True)
class Slice:
    """The overall result, which has no columns, or one subgroup."""

    number: int
    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        joined = ",".join(self.columns)
        return "overall_key" if joined == "overall" else joined or "overall"

    @property
    def levels(self) -> list[exp.Column]:
        return [own(f"level_{self.number}_{i}") for i, _ in enumerate(self.columns, 1)]


@dataclass(frozen=True)
class Grouping:
    """How rows fall into cells and levels, and which of them depend on each other.

    `method`, `fold` and `split` each name one of the `keys`.
    """

    keys: tuple[str, ...] = ()
    subgroups: tuple[tuple[str, ...], ...] = ()
    level_types: Mapping[str, str] = field(default_factory=dict)
    ids: tuple[str, ...] = ()
    cluster: str | None = None
    method: str | None = None
    reference: Node | None = None
    fold: str | None = None
    split: str | None = None
    status: str | None = None
    success: str = "success"
    replicates: int | None = None

    @property
    def slices(self) -> list[Slice]:
        return [Slice(number, columns) for number, columns in enumerate([(), *self.subgroups])]

    @property
    def pairs_methods(self) -> bool:
        return bool(self.method and (self.ids or self.cluster))

    def key_columns(self, *without: str | None) -> list[exp.Column]:
        return [key_column(key) for key in self.keys if key not in without]


@dataclass(frozen=True)
class Measure:
    """One metric of the results: a formula field, or the mean of the column `name`."""

    name: str
    field: Field

    @property
    def formula(self) -> Node:
        return parse_formula(self.field.formula) if self.field.formula else exp.Avg(this=column(self.name))

    @property
    def reads(self) -> list[str]:
        return self.field.reads if self.field.is_computed else [self.name]


@dataclass(frozen=True)
class View:
    """`keys` maps each key to its result column, and `comments` describes every column."""

    name: str
    about: str
    query: Node
    keys: dict[str, str]
    comments: dict[str, str]

    @property
    def case_twins(self) -> dict[str, str]:
        """Keys that took a suffix only because SQL cannot tell `N` from `n`. A frame can."""
        plain = {key.lower() for key, label in self.keys.items() if key == label}
        return {label: key for key, label in self.keys.items() if key != label and key.lower() in plain}


@dataclass(frozen=True)
class Resampling:
    kind: str
    count: int
    seed: int


@dataclass(frozen=True)
class Plan:
    """`source` yields the grouping's columns, and an `input_column` for all that the measures read."""

    source: Node
    grouping: Grouping
    measures: tuple[Measure, ...]
    confidence: float = 0.95
    error_name: str = "mcse"
    normal_mcse: bool = False
    describes_columns: bool = False
    # Inputs with few values, over which rows can be counted before any metric is computed.
    discrete: frozenset[str] = frozenset()
    # Result columns that show a discrete input's mean, or its sum, beside the metrics.
    beside: Mapping[str, str] = field(default_factory=dict)
    totals: Mapping[str, str] = field(default_factory=dict)
    # A result on fewer rows says in its note that it is rough.
    min_rows: int = 0
    # About how many rows `source` has, which decides how the SQL is laid out.
    rows: int = 0
    # Whether the SQL must keep to forms that Spark can also run.
    portable: bool = False
    resampling: Resampling | None = None
    # Whether `source` holds the resamples of another plan, of which only the estimates are wanted.
    is_resample: bool = False
    # Whether it also has a column `swap`, by which a permutation exchanges method and reference.
    swaps_sides: bool = False
    # What the user should hear about the choice of metrics.
    cautions: tuple[str, ...] = ()
    # Views that only this command has.
    own_views: Mapping[str, Callable[[], View]] = field(default_factory=dict)
    _made: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Views share much of their SQL, and building it is most of a small run's time."""
        if key not in self._made:
            self._made[key] = make()
        return cast(Made, self._made[key])
