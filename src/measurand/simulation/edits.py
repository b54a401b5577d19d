"""Keep the rows of edited code from joining, or passing for, those that a store holds."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import polars as pl

from measurand.errors import StoreError
from measurand.fingerprint import (
    Fingerprint,
    are_upgrades,
    changes,
    fingerprint,
    keeping_state,
    listed,
    with_state,
)
from measurand.progress import counting
from measurand.simulation.batch import Batches
from measurand.simulation.design import Unit, units_in
from measurand.simulation.stored import StoredStudy
from measurand.simulation.tasks import Results, Tasks, fitter_title
from measurand.simulation.workers import WORKER_DIED

REPLAY_SECONDS = 5.0
# Another machine's linear algebra, or an optimiser on top of it, moves the last digits.
_TOLERANCE = 1e-6

Code = dict[str, Fingerprint]
Run = Callable[[Iterator[Unit]], Iterator[Results]]
# The values of each task, which is a unit with one method.
_Values = dict[Unit, dict[str, Any]]


def edits_between(old: Code, new: Code) -> dict[str, list[str]]:
    """What changed in each part that both have."""
    return {part: names for part in new if part in old and (names := changes(old[part], new[part]))}


def described(edits: Mapping[str, list[str]]) -> str:
    parts: dict[str, list[str]] = {}
    for part, names in edits.items():
        parts.setdefault(listed(names), []).append(part)
    return "; ".join(f"{names} in {' and '.join(alike)}" for names, alike in parts.items())


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, float | int) and isinstance(second, float | int):
        return math.isclose(first, second, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**2)
    return bool(first == second)


class _Replay:
    """Runs stored tasks again. `doubtful` has the columns that differed, but may do so under the same code."""

    def __init__(self, tasks: Tasks, stored: StoredStudy, run: Run) -> None:
        self._tasks, self._stored, self._run = tasks, stored, run
        self._batches = Batches(tasks.design, tasks.schemas)
        self.doubtful: set[str] = set()

    def _values(self, rows: pl.DataFrame, artifacts: pl.DataFrame) -> _Values:
        design, found = self._tasks.design, dict[Unit, dict[str, Any]]()
        for row in [*rows.rows(named=True), *artifacts.rows(named=True)]:
            if cell := design.cell([row.pop(key) for key in [*design.keys, "method"]]):
                values = found.setdefault(Unit(cell[0], row.pop("replicate"), cell[1:]), {})
                if field := row.pop("artifact__field", None):
                    name = "__".join(filter(None, [field, row["artifact__element"]]))
                    row = {name: row["artifact__text"] or row["artifact__value"]}
                values |= {name: value for name, value in row.items() if not name.endswith("error_message")}
        return found

    def _computed(self, units: list[Unit]) -> _Values:
        rows = [row for results in self._run(iter(units)) for row in results.rows]
        return self._values(*self._batches.frames(rows))

    def difference(self, units: list[Unit]) -> str | None:
        """The first value that is no longer what the store holds."""
        old = self._values(*self._stored.replicates(units[0].replicate, units[-1].replicate))
        tasks = [unit._replace(methods=(method,)) for unit in units for method in unit.methods]
        tasks = [task for task in tasks if old[task]["error_class"] != WORKER_DIED]
        for task, new in self._computed(tasks).items():
            names = [name for name in old[task] | new if not _is_same(old[task].get(name), new.get(name))]
            # A diagnostic may be a time, and other values may draw on more than `rng`.
            self.doubtful |= {name for name in names if name.startswith("diagnostic__")}
            if names := [name for name in names if name not in self.doubtful]:
                again = self._computed([task])[task]
                if all(_is_same(new.get(name), again.get(name)) for name in names):
                    where = ", ".join(
                        f"{k} = {v!r}" for k, v in self._tasks.keys(task, *task.methods).items()
                    )
                    was, now = old[task].get(names[0]), new.get(names[0])
                    return f"For {where}, {names[0]} was {was!r} and is now {now!r}."
                self.doubtful |= set(names)
        return None


class Edits:
    """The code of this call, beside the code that made the stored rows."""

    def __init__(self, tasks: Tasks, stored: StoredStudy) -> None:
        self._tasks, self._stored = tasks, stored
        self._code = self._taken()

    def _taken(self) -> Code:
        parts = self._tasks.parts if self._stored.database.path else {}
        return {title: fingerprint(part) for title, part in parts.items()}

    def record(self) -> None:
        """Make this code the stored study's, with the next commit. Call it again once the code has run."""
        old, now = self._stored.code, self._taken()
        self._stored.code = old | {
            part: keeping_state(with_state(before, now[part]), old.get(part, {}))
            for part, before in self._code.items()
        }

    def check(self, run: Run, *, keep_rows: bool) -> None:
        """An edit passes if every row that it could touch comes out the same, or on the user's word."""
        if not (edits := edits_between(self._stored.code, self._code)):
            return
        design = self._tasks.design
        methods = [method for method in design.methods if fitter_title(method) in edits]
        only_fitters = len(methods) == len(edits)
        with self._stored.database.reading() as session:
            done = design.tasks() & ~self._stored.absent(session, design)[0]
            total = self._stored.count(session, methods if only_fitters else None)
        done &= [not only_fitters or method in methods for method in design.methods]

        replay, units = _Replay(self._tasks, self._stored, run), units_in(done, 0, design.replicates)
        count, difference, deadline = 0, None, time.monotonic() + REPLAY_SECONDS
        with counting("The code has changed. Running stored tasks again"):
            while not difference and (batch := list(islice(units, max(1, count // len(design.methods))))):
                difference = replay.difference(batch)
                count += sum(len(unit.methods) for unit in batch)
                if time.monotonic() > deadline:
                    break
        is_upgrade = count and all(map(are_upgrades, edits.values()))
        if difference:
            evidence = f"{difference}\nUndo the change"
        elif keep_rows or (not replay.doubtful and (count == total or is_upgrade)):
            return
        else:
            found = f"differ only in {listed(sorted(replay.doubtful))}" if replay.doubtful else "are the same"
            evidence = (
                f"{count:,} of its {total:,} tasks were run again and {found}, which does not settle it.\n"
                "If the change alters no result, pass --keep-rows once. Or else undo it"
            )
        rename = ", give the changed fitter a new name" * only_fitters
        raise StoreError(
            f"The code has changed since the rows of {self._stored.record.name!r} were stored: "
            f"{described(edits)}. {evidence}{rename}, choose another --name, or pass --replace to start over."
        )
