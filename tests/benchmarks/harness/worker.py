"""Run one timed function: python -m harness.worker MODULE FUNCTION ARGUMENTS REPORT"""

import importlib
import json
import sys
import time
from pathlib import Path


class Stopwatch:
    """Adds up the time spent in its `with` blocks."""

    seconds = 0.0

    def __enter__(self):
        self.start = time.perf_counter()

    def __exit__(self, *_):
        self.seconds += time.perf_counter() - self.start


if __name__ == "__main__":
    module, name, arguments, report = sys.argv[1:]
    function = getattr(importlib.import_module(module), name)
    stopwatch = Stopwatch()
    answers = function(stopwatch, **json.loads(arguments))
    Path(report).write_text(json.dumps({"seconds": stopwatch.seconds, "answers": answers or {}}))
