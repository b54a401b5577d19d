"""Time Measurand alone over every task, view, command and route, costliest row first.

A trial's name is its size, family, shape and route, as in `large survival ties sql subgroups`.
`cli` is a whole process that also writes a store, `python` a call in memory, `sql` a read of a stored view.
To add trials, add a module with `trials(rows)` to `workloads/`.
"""

import re
import sys

from harness import console
from harness.comparison import typical
from harness.console import figure, megabytes
from harness.datasets import FEWEST_ROWS, scaled
from harness.jobs import BenchmarkError

HEADER = ["trial", "rows", "seconds", "µs per row", "peak MB"]


def selected_trials(scale, patterns):
    for size, rows in {"large": scaled(1_000_000, scale), "small": FEWEST_ROWS}.items():
        for module in console.modules_of("workloads").values():
            for trial in module.trials(rows):
                name = f"{size} {trial.name}"
                if all(re.search(pattern, name) for pattern in patterns):
                    yield size, name, trial


def main():
    parser = console.argument_parser(__doc__, repeats=1)
    parser.add_argument(
        "filters", nargs="*", metavar="FILTER", help="regular expressions that a name must all match"
    )
    parser.add_argument(
        "--timeout", type=int, default=120, help="seconds before a trial fails (default: 120)"
    )
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    arguments = parser.parse_args()
    trials = list(selected_trials(arguments.scale, arguments.filters))
    if not trials:
        parser.error("no trial matches; see --list")
    if arguments.list:
        print(*(name for _, name, _ in trials), sep="\n")
        return 0

    results, failures = [], []
    for number, (size, name, trial) in enumerate(trials, 1):
        try:
            job = trial.prepare()
            measured = typical([job.measure(arguments.timeout) for _ in range(arguments.repeats)])
        except BenchmarkError as error:
            console.progress(f"FAILED: {name}: {error}")
            failures.append(name)
            continue
        console.progress(
            f"{number}/{len(trials)} {name}: {figure(measured.seconds)} s, {megabytes(measured)} MB"
        )
        cost = 1e6 * measured.seconds / trial.rows
        results.append(
            (
                size,
                -cost,
                [name, f"{trial.rows:,}", figure(measured.seconds), figure(cost), megabytes(measured)],
            )
        )
    notes = ["Small trials are ranked apart, because start-up is most of their cost."]
    return console.print_report(HEADER, [row for *_, row in sorted(results)], notes, failures, arguments)


if __name__ == "__main__":
    sys.exit(main())
