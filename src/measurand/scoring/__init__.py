"""Python that produces scores: setups around a decider, and metrics that collect batches."""

from measurand.scoring.batch import BaseMetric
from measurand.scoring.compare import compare_setups
from measurand.scoring.decision import Decision
from measurand.scoring.log import log_metrics
from measurand.scoring.score import evaluate_once, score_setup
from measurand.scoring.setup import Setup, decision_setup
from measurand.scoring.setup_file import read_setup, write_setup
from measurand.scoring.symbols import ReasoningMetric, SymbolAccuracy

__all__ = [
    "BaseMetric",
    "Decision",
    "ReasoningMetric",
    "Setup",
    "SymbolAccuracy",
    "compare_setups",
    "decision_setup",
    "evaluate_once",
    "log_metrics",
    "read_setup",
    "score_setup",
    "write_setup",
]
