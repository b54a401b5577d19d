"""Metrics in Python, and the runner that turns a study's design into stored rows.

Workers import this package, so whatever needs the store is imported where it is used.
"""

from measurand.simulation import metrics
from measurand.simulation.contract import DataBundle, FitResult, Metric
from measurand.simulation.linear import LinearRegressionFitter
from measurand.simulation.psis import psis_loo
from measurand.simulation.runner import merge_shards, run_simulation

__all__ = [
    "DataBundle",
    "FitResult",
    "LinearRegressionFitter",
    "Metric",
    "merge_shards",
    "metrics",
    "psis_loo",
    "run_simulation",
]
