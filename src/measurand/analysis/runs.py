"""A store, as users see it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import polars as pl

from measurand.analysis.kinds import KINDS, analysis_of
from measurand.analysis.leaderboard import leaderboard
from measurand.analysis.run import Run
from measurand.declared import choices
from measurand.errors import StoreError
from measurand.options import Options
from measurand.store import catalog
from measurand.store.database import Database
from measurand.store.foreign import distrusting

Method = TypeVar("Method", bound=Callable[..., Any])


def _wary(method: Method) -> Method:
    @wraps(method)
    def guarded(self: "Store | Run", *arguments: Any, **keywords: Any) -> Any:
        with distrusting(self.database.name):
            return method(self, *arguments, **keywords)

    return cast(Method, guarded)


class _FoundRun(Run):
    """A run that this process did not make."""

    @_wary
    def view(self, name: str | None = None) -> pl.DataFrame:
        frame, view = super().view(name), self.compiled(name)
        expected = {view.case_twins.get(label, label) for label in view.comments}
        if set(frame.columns) == expected and frame.schema.get("estimate", pl.Float64()).is_numeric():
            return frame
        # Another version or another program wrote the stored view, so the result is worked out from the rows.
        return Run(self.database, self.analysis, replace(self.record, views=[]), self.plan).view(name)

    rows = _wary(Run.rows)
    regroup = _wary(Run.regroup)
    report = _wary(Run.report)
    render = _wary(Run.render)
    write = _wary(Run.write)
    plot = _wary(Run.plot)
    write_report = _wary(Run.write_report)
    _repr_html_ = _wary(Run._repr_html_)


class Store:
    """A DuckDB file of runs. It is opened read-only, and only for the length of each call."""

    def __init__(
        self, path: str | os.PathLike[str], *, threads: int | None = None, memory_limit: str | None = None
    ) -> None:
        given = Options.parsed({"db": path or "", "threads": threads, "memory_limit": memory_limit})
        self.database = Database(given.pop("db"), **given)

    @_wary
    def query(self, sql: str, parameters: Sequence[object] | None = None) -> pl.DataFrame:
        with self.database.reading() as session:
            return session.frame(sql, parameters)

    @_wary
    def runs(self) -> pl.DataFrame:
        """One row for each run."""
        with self.database.reading() as session:
            return catalog.listing(session)

    @_wary
    def rank(self, metric: str, *, split: str | None = None) -> pl.DataFrame:
        """The runs of `evaluate`, and their methods, from best to worst on the tune split or another `split`."""
        names = self.runs().filter(command="evaluate")["name"]
        return leaderboard([self.run(name) for name in names], metric, split)

    def ledger(self) -> pl.DataFrame:
        """Who looked at which test set, when, and how often."""
        return self.query("SELECT * FROM measurand_ledger")

    @_wary
    def run(self, name: str) -> Run:
        with self.database.reading() as session:
            record = catalog.find(session, name)
            if record is None:
                raise StoreError(
                    f"{self.database.name} has no run {name!r}. {choices(name, catalog.run_names(session))}"
                )
            if record.command not in KINDS:
                raise StoreError(
                    f"The run {name!r} was made by `{record.command}`, which this version lacks. "
                    "Upgrade Measurand, or read its views with `query`."
                )
            analysis = analysis_of(record.command).of_record(record)
            return _FoundRun(self.database, analysis, record, analysis.plan(record.table(session), session))

    @_wary
    def write_report(self, path: Path | str) -> None:
        """Write the HTML report of every run."""
        from measurand.report import write_report

        write_report(self, path)
