"""The two kinds of timed work. Each measurement is a new process."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness.folders import BENCHMARKS

# These pin OpenBLAS to slow kernels, which would handicap the peers that use NumPy.
UNSET_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class BenchmarkError(Exception):
    """A contender failed, or gave another answer."""


@dataclass
class Measurement:
    seconds: float
    peak_bytes: int
    answers: dict = field(default_factory=dict)


def launch(command, timeout):
    """Return the whole process's measurement and its output. A timeout of 0 is none."""
    environment = {name: value for name, value in os.environ.items() if name not in UNSET_VARIABLES}
    command = [str(part) for part in command]
    with tempfile.NamedTemporaryFile("r") as report:
        launcher = [sys.executable, "-IS", BENCHMARKS / "harness/launcher.py", report.name, str(timeout)]
        process = subprocess.run(
            launcher + command, capture_output=True, text=True, env=environment, cwd=BENCHMARKS
        )
        if process.returncode:
            raise BenchmarkError(f"{' '.join(command)}\n{process.stderr[-3000:]}")
        return Measurement(**json.load(report)), process.stdout


@dataclass
class Call:
    """`function(stopwatch, **arguments)` returns its answers. Only its `with stopwatch:` blocks count."""

    function: Callable
    arguments: dict
    python: str | Path = sys.executable

    def measure(self, timeout=0):
        with tempfile.NamedTemporaryFile("r") as report:
            target = [self.function.__module__, self.function.__name__]
            arguments = json.dumps(self.arguments, default=str)
            process, _ = launch(
                [self.python, "-m", "harness.worker", *target, arguments, report.name], timeout
            )
            return Measurement(peak_bytes=process.peak_bytes, **json.load(report))


@dataclass
class Process:
    """A command, timed from start to exit. `read_answers` parses what it prints.

    The file that it `creates` is removed afterwards, so that each repeat does the same work.
    """

    command: list
    read_answers: Callable[[str], dict] | None = None
    creates: Path | None = None

    def measure(self, timeout=0):
        try:
            measurement, output = launch(self.command, timeout)
        finally:
            if self.creates:
                self.creates.unlink(missing_ok=True)
        if self.read_answers:
            measurement.answers = self.read_answers(output)
        return measurement
