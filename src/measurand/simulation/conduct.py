"""Carry a study out: find what is left to do, run it, and commit as it goes."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from typing import Any

from measurand.analysis.threads import run_in_threads
from measurand.errors import StoreError, UsageError, warn
from measurand.progress import counting
from measurand.simulation.batch import Batches
from measurand.simulation.design import units_in
from measurand.simulation.recording import Row
from measurand.simulation.stored import StoredStudy, StudyRun
from measurand.simulation.target import Target, rounds
from measurand.simulation.tasks import LONGEST_VECTOR, OUTSIDE, Results, Tasks
from measurand.simulation.workers import InProcess, Workers

COMMIT_SECONDS = 3.0
# So that memory stays flat however quick the tasks are.
COMMIT_VALUES = 400_000


class _Committer:
    def __init__(self, stored: StoredStudy, tasks: Tasks) -> None:
        self._stored, self._batches = stored, Batches(tasks.design, tasks.schemas)
        self._rows: list[Row] = []
        self._values, self._due = 0, time.monotonic() + COMMIT_SECONDS
        self._warned: set[str] = set()

    def _warn_once(self, what: str, detail: str) -> None:
        if what not in self._warned:
            self._warned.add(what)
            warn(f"{what}: {detail}")

    def take(self, results: Iterator[Results], advance: Callable[[int], None]) -> None:
        """Whatever stops the study, the finished tasks are stored first."""
        try:
            for each in results:
                self._rows += each.rows
                self._values += sum(len(row) + 4 * len(row.get(OUTSIDE, ())) for row in each.rows)
                advance(len(each.rows))
                for what, detail in each.warnings.items():
                    self._warn_once(what, detail)
                if self._values > COMMIT_VALUES or time.monotonic() > self._due:
                    self._commit_unless_locked()
        finally:
            self._commit()

    def _commit_unless_locked(self) -> None:
        try:
            self._commit()
        except StoreError as error:
            if " is locked: " not in str(error):
                raise
            self._warn_once("The study goes on, and holds its rows until the store is free", str(error))
        self._values, self._due = 0, time.monotonic() + COMMIT_SECONDS

    def _commit(self) -> None:
        """In a thread, since Ctrl-C in the middle would leave it unknown whether the rows were stored."""
        if self._rows:
            run_in_threads(self._store, 1, threading.Event())

    def _store(self) -> None:
        finished, self._rows = self._rows, []
        try:
            rows, artifacts = self._batches.frames(finished)
            with self._stored.writing() as session:
                self._stored.add(session, rows, artifacts)
                self._stored.publish(session)
        except BaseException:
            self._rows = finished
            raise
        for schema in self._stored.study.schemas:
            for name, field in schema.fields_of(artifacts["artifact__field"].unique()).items():
                if field.role != "artifact":
                    self._warn_once(
                        f"{name!r} has over {LONGEST_VECTOR} elements",
                        "it is in run.artifacts(), and in no view.",
                    )


def warn_of_errors(run: StudyRun) -> None:
    for (source,), errors in run.view("errors").group_by("source", maintain_order=True):
        what = "failed" if source == "task" else f"have NULL for the optional metric {source!r}, which failed"
        warn(
            f"{errors['n_tasks'].sum():,} of the tasks {what}. One raised {errors['error_class'][0]}: "
            f"{errors['error_message'][0]}\nSee the view 'errors'. After correcting the code, pass --replace."
        )


def conduct(
    tasks: Tasks,
    stored: StoredStudy,
    *,
    workers: int | None,
    executor: Executor | None,
    target_mcse: Any,
    min_replicates: int,
) -> StudyRun:
    design = tasks.design
    target = None if target_mcse is None else Target(target_mcse, stored, design)
    with stored.writing() as session:
        stored.open(session)
        absent, last = stored.absent(session, design)
    if not last and not absent.any():
        raise UsageError("This shard has no tasks: there are more shards than replicates. Ask for fewer.")
    committer, start, unmet = _Committer(stored, tasks), 0, []
    is_parallel = executor is not None or (workers or 1) > 1
    with (
        closing(Workers(tasks, workers, executor) if is_parallel else InProcess(tasks)) as pool,
        counting("Running tasks", int(absent.sum())) as advance,
    ):
        for stop in rounds(min_replicates if target else design.replicates, design.replicates):
            committer.take(pool.results(units_in(absent, start, stop)), advance)
            start = stop
            # A resumed study first finishes the round that it was in, and so stops where it would have.
            if target and stop >= last and not (unmet := target.unmet()):
                break
    if unmet:
        warn(
            f"After all {design.replicates:,} replicates, "
            f"the target MCSE of {', '.join(unmet)} is not met in every cell."
        )
    with stored.writing() as session:
        run = stored.finish(session, is_whole=design.shard[1] == 1)
    warn_of_errors(run)
    return run
