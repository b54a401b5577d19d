"""The rows of `run_simulation`: its metrics' summaries, and the performance of its fitters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from measurand.analysis.performance import Performance
from measurand.analysis.summarize import Summarize
from measurand.compile.plan import Measure, Plan, View
from measurand.compile.source import Table
from measurand.compile.study_views import Calibration, errors_view
from measurand.compile.views import compile_view, view_names
from measurand.options import Options, PerformanceOptions, level, option, whole
from measurand.schema.flatten import LEADING, RECORDED
from measurand.store.session import Session
from measurand.store.studies import beside

_PERFORMANCE_VIEWS = {"summary": "performance", "comparison": "performance_comparison"}


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    seed: int | None = option(whole(0), "N", "The study's seed.")
    nominal: float | None = option(level, "LEVEL", "Level of the fitters' intervals.")
    design: Any = option(dict, "", "The conditions, methods, replicates and shard that were last asked for.")
    code: Any = option(dict, "", "Fingerprints of the generator, the fitters and the metrics.")


class Study(Summarize):
    command = "run"
    options_type = StudyOptions
    options: StudyOptions

    @property
    def _finds_columns(self) -> bool:
        return False

    def ordered(self, columns: Iterable[str]) -> list[str]:
        """The stored order follows which task finished first. This one does not."""
        declared = [s.column(name) for s in self.schemas for name in [*s.fields, ""]]
        stems = [*self.options.by, *LEADING, *(f"{name}__" for name in RECORDED), *declared]
        places = {stem: place for place, stem in enumerate(stems)}

        def place(name: str) -> tuple[int, str]:
            parts = name.split("__")
            return places.get("__".join(parts[:2]), places.get(f"{parts[0]}__", len(places))), name

        return sorted(columns, key=place)

    def declared_measures(self, table: Table) -> list[Measure]:
        """A formula waits until some task has given the columns that it reads."""
        return [each for each in super().declared_measures(table) if set(each.reads) <= set(table.types)]

    def performance(self, table: Table, session: Session, metric: Iterable[str] = ()) -> Plan | None:
        parameters = [
            name.removeprefix("estimate__") for name in table.types if name.startswith("estimate__")
        ]
        if not parameters:
            return None
        given: dict[str, Any] = {
            role: role
            for role in ("estimate", "truth", "se", "lower", "upper")
            if any(f"{role}__{each}" in table.types for each in parameters)
        }
        if not {"lower", "upper"} <= set(given):
            given = {role: name for role, name in given.items() if role not in ("lower", "upper")}
        for name in ("by", "method", "reference", "id", "cluster", "status", "confidence", "nominal"):
            given[name] = getattr(self.options, name)
        return Performance(PerformanceOptions(**given, metric=tuple(metric)), []).plan(table, session)

    def calibration(self, table: Table) -> Calibration:
        return Calibration(
            table, self.keys, self.schemas, beside(table.name, "bands"), self.options.confidence
        )

    def plan(self, table: Table, session: Session) -> Plan:
        table = replace(table, types={name: table.types[name] for name in self.ordered(table.types)})
        plan = super().plan(table, session)
        views: dict[str, Callable[[], View]] = {}
        if performance := self.performance(table, session):
            for view in view_names(performance):
                views[_PERFORMANCE_VIEWS[view]] = partial(_performance_view, performance, view)
        if (calibration := self.calibration(table)).ranks:
            views |= {"calibration": calibration.verdicts, "rank_ecdf": calibration.curve}
        return replace(
            plan, own_views=views | {"errors": partial(errors_view, table, self.keys, self.schemas)}
        )


def _performance_view(plan: Plan, name: str) -> View:
    return replace(compile_view(plan, name), name=_PERFORMANCE_VIEWS[name])
