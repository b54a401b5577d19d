"""Commands whose metrics come from a built-in family, and read columns by their role."""

from collections.abc import Collection, Mapping

from measurand.analysis.base import Analysis, OptionsT, under
from measurand.compile.measures import computed_measures
from measurand.compile.plan import Measure, Plan
from measurand.compile.source import Table
from measurand.declared import choices
from measurand.errors import UsageError
from measurand.schema.catalog import Family
from measurand.schema.metric import Schema


class FamilyAnalysis(Analysis[OptionsT]):
    @property
    def family(self) -> Family:
        raise NotImplementedError

    def metric_of(self, measure: Measure) -> str:
        return measure.name.partition("__")[0]

    def built_ins(self, plan: Plan) -> list[Schema]:
        own = {schema.name for schema in self.schemas}
        names = dict.fromkeys(self.metric_of(measure) for measure in plan.measures)
        used = [self.family.metric(name) for name in names if name in self.family.homes and name not in own]
        return used + super().built_ins(plan)

    def chosen_measures(
        self, table: Table, supplied: Collection[str], flags: Mapping[str, str]
    ) -> list[Measure]:
        """`supplied` are the roles at hand, and `flags` says how the user would supply each other one.

        A default that cannot be supplied is left out; one asked for by name is refused.
        """
        declared = self.declared_measures(table)

        def lacking(name: str) -> list[str]:
            return list(dict.fromkeys(flags[n] for n in self.family.metric(name).needs if n not in supplied))

        def built_in(names: Collection[str]) -> list[Measure]:
            schemas = [self.family.metric(n) for n in names if not under(n, declared) and not lacking(n)]
            return [measure for schema in schemas for measure in computed_measures(schema)]

        chosen = [] if self.options.metric else built_in(self.family.defaults) + declared
        for name in self.asked_metrics:
            if name == "all":
                chosen += built_in(self.family.homes) + declared
            elif found := under(name, declared):
                chosen += found
            elif (plain := name.removeprefix(f"{self.family.name}/")) not in self.family.homes:
                known = [*self.family.homes, *(measure.name for measure in declared)]
                raise UsageError(f"{name!r} is not a metric of {self.family.name}. {choices(name, known)}")
            elif lacking(plain):
                raise UsageError(f"The metric {name!r} needs {' and '.join(lacking(plain))}.")
            else:
                chosen += built_in([plain])
        return list({measure.name: measure for measure in chosen}.values())
