"""Time Measurand against its peers on the same data, and check that their answers agree.

Needs the `bench` extra. To add a case, add a module with `comparison(scale)` to `cases/`.
Data and environments are kept in the temporary folder, or in MEASURAND_BENCHMARK_CACHE.
The exit status is 1 if a contender fails or disagrees; no time affects it.
"""

import sys

from harness import console
from harness.console import figure, megabytes
from harness.jobs import BenchmarkError

HEADER = ["work", "peer", "our s", "peer s", "ratio", "must", "aim", "reached", "our MB", "peer MB"]


def table_rows(comparison, repeats):
    """A row for each peer, fastest first."""
    ours, theirs = comparison.run(repeats)
    for peer, measured in sorted(
        zip(comparison.peers, theirs, strict=True), key=lambda pair: pair[1].seconds
    ):
        ratio = measured.seconds / ours.seconds
        yield [
            comparison.work,
            peer.name,
            figure(ours.seconds),
            figure(measured.seconds) + (" (scaled)" if peer.time_factor != 1 else ""),
            *(f"{figure(number)}x" for number in (ratio, comparison.must, comparison.aim)),
            "aim" if ratio >= comparison.aim else "must" if ratio >= comparison.must else "neither",
            megabytes(ours),
            megabytes(measured),
        ]


def main():
    cases = console.modules_of("cases")
    arguments = console.parse_with_cases(console.argument_parser(__doc__, repeats=3), cases)
    rows, failures = [], []
    notes = [
        "The ratio is the peer's time over ours. Of a work's peers, the fastest comes first.",
        "Imports are timed only in whole processes. Work on a frame follows one untimed call on a few of its rows.",
    ]
    for name in arguments.cases:
        console.progress(name)
        try:
            comparison = cases[name].comparison(arguments.scale)
            for row in table_rows(comparison, arguments.repeats):
                console.progress("  " + " | ".join(row[1:]))
                rows.append(row)
            notes += comparison.notes
        except BenchmarkError as error:
            console.progress(f"FAILED: {name}: {error}")
            failures.append(name)
    return console.print_report(HEADER, rows, notes, failures, arguments)


if __name__ == "__main__":
    sys.exit(main())
