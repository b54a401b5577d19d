"""The kinds of run, by the command that makes each."""

import importlib
from typing import Any

from measurand.analysis.base import Analysis

# Imported on first use, so that one command does not wait for the others.
KINDS = {
    "summarize": "summarize.Summarize",
    "performance": "performance.Performance",
    "evaluate": "evaluation.evaluate.Evaluate",
    "run": "study.Study",
}


def analysis_of(command: str) -> type[Analysis[Any]]:
    module, _, name = KINDS[command].rpartition(".")
    kind: type[Analysis[Any]] = getattr(importlib.import_module(f"measurand.analysis.{module}"), name)
    return kind
