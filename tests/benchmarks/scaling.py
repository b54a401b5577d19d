"""How Measurand's cost grows with the rows, and shrinks with the question."""

import sys

from harness import console, product
from harness.comparison import typical
from harness.console import figure, megabytes
from harness.datasets import dataset, scaled
from harness.jobs import BenchmarkError, Call

HEADER = ["work", "seconds", "peak MB", "against", "its seconds", "ratio", "target"]
# Each generator's command, options, view and largest size.
FAMILIES = {
    "binary": ("evaluate", product.BINARY, "subgroups", 10_000_000),
    "study": ("performance", product.STUDY, "summary", 10_000_000),
    "metric_rows": ("summarize", product.METRIC_ROWS, "summary", 2_000_000),
    "survival": ("evaluate", product.SURVIVAL, "summary", 1_000_000),
}
NARROW_QUESTIONS = {
    "binary": [
        "metric = 'f1'",
        "metric = 'auroc'",
        "subgroup = 'sex'",
        "subgroup = 'site' AND level = 'site_00'",
    ],
    "study": ["metric = 'bias'", "condition = 0"],
}


def _reading(generator, rows, condition="true"):
    command, options, view, _ = FAMILIES[generator]
    store = product.stored(command, dataset(generator, rows), options)
    return Call(product.read_store, {"store": store, "sql": f"SELECT * FROM bench_{view} WHERE {condition}"})


def _process(generator, rows, **extra_options):
    command, options, *_ = FAMILIES[generator]
    return product.storing_process(command, dataset(generator, rows), options | extra_options)


def _alternately(jobs, repeats):
    rounds = [[job.measure() for job in jobs] for _ in range(repeats)]
    return [typical(measurements) for measurements in zip(*rounds, strict=True)]


def _row(work, measured, against, baseline, target):
    times = [figure(baseline.seconds), figure(measured.seconds / baseline.seconds)]
    return [work, figure(measured.seconds), megabytes(measured), against, *times, target]


def tenfold(scale, repeats):
    for generator, (*_, largest) in FAMILIES.items():
        rows = scaled(largest / 10, scale)
        for route, job in {"stored view": _reading, "whole process": _process}.items():
            small, large = _alternately([job(generator, rows), job(generator, 10 * rows)], repeats)
            yield _row(
                f"{generator}, {10 * rows:,} rows: {route}", large, f"{rows:,} rows", small, "at most 13"
            )


def memory(scale, repeats):
    """One run each, whatever the repeats: these are long, and their peak is what matters."""
    rows = scaled(50_000_000, scale)
    for generator in ("binary", "study"):
        measured = _process(generator, rows, memory_limit="4GB").measure()
        work = f"{generator}, {rows:,} rows: whole process, --memory-limit 4GB"
        yield [work, figure(measured.seconds), megabytes(measured), "", "", "", "at most 4,000 MB"]


def narrow(scale, repeats):
    for generator, conditions in NARROW_QUESTIONS.items():
        rows = scaled(FAMILIES[generator][-1], scale)
        jobs = [_reading(generator, rows, condition) for condition in ["true", *conditions]]
        whole, *parts = _alternately(jobs, repeats)
        for condition, part in zip(conditions, parts, strict=True):
            yield _row(
                f"{generator}, {rows:,} rows: `{condition}`", part, "the whole view", whole, "well below 1"
            )


def main():
    cases = {case.__name__: case for case in (tenfold, narrow, memory)}
    arguments = console.parse_with_cases(console.argument_parser(__doc__, repeats=3), cases)
    rows, failures = [], []
    for name in arguments.cases:
        try:
            for row in cases[name](arguments.scale, arguments.repeats):
                console.progress(" | ".join(row))
                rows.append(row)
        except BenchmarkError as error:
            console.progress(f"FAILED: {name}: {error}")
            failures.append(name)
    return console.print_report(HEADER, rows, [], failures, arguments)


if __name__ == "__main__":
    sys.exit(main())
