"""Declarative evaluation: metric schemas that compile to Pandera and SQL, with an error bar on every number."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0.dev0"

# Imported on first use, so that `measurand --help` waits for no heavy library.
_PUBLIC = {
    "errors": "MeasurandError UsageError SchemaError InputError ValidationError StoreError MeasurandWarning",
    "schema.field": "Field",
    "schema.metric": "Schema",
    "schema.load": "load_schema load_schemas",
    "analysis.commands": "summarize performance evaluate",
    "analysis.evaluation.soma": "EvalConfig SubgroupConfig EvaluationReport SamplePrediction",
    "analysis.planning": "replicates_needed",
    "analysis.run": "Run",
    "analysis.runs": "Store",
    "analysis.validate": "validate",
    "simulation": "Metric DataBundle FitResult LinearRegressionFitter run_simulation merge_shards psis_loo",
    "scoring": "Decision Setup decision_setup score_setup evaluate_once compare_setups read_setup write_setup "
    "BaseMetric SymbolAccuracy ReasoningMetric log_metrics",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from measurand.analysis.commands import evaluate as evaluate
    from measurand.analysis.commands import performance as performance
    from measurand.analysis.commands import summarize as summarize
    from measurand.analysis.evaluation.soma import EvalConfig as EvalConfig
    from measurand.analysis.evaluation.soma import EvaluationReport as EvaluationReport
    from measurand.analysis.evaluation.soma import SamplePrediction as SamplePrediction
    from measurand.analysis.evaluation.soma import SubgroupConfig as SubgroupConfig
    from measurand.analysis.planning import replicates_needed as replicates_needed
    from measurand.analysis.run import Run as Run
    from measurand.analysis.runs import Store as Store
    from measurand.analysis.validate import validate as validate
    from measurand.errors import *  # noqa: F403
    from measurand.schema.field import Field as Field
    from measurand.schema.load import load_schema as load_schema
    from measurand.schema.load import load_schemas as load_schemas
    from measurand.schema.metric import Schema as Schema
    from measurand.scoring import *  # noqa: F403
    from measurand.simulation import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'measurand' has no attribute {name!r}")
    return getattr(importlib.import_module(f"measurand.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
