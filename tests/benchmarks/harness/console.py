"""Arguments, discovery and Markdown output."""

import argparse
import importlib
import os
import pkgutil
import platform
import sys
from importlib import metadata
from pathlib import Path

from harness.folders import BENCHMARKS

LIBRARIES = [
    *("measurand", "duckdb", "polars", "pandera", "sqlglot", "numpy", "pandas"),
    *("scikit-learn", "polars-ds", "rapidstats", "fairlearn", "scikit-survival"),
]


def argument_parser(description, repeats):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--scale", type=_positive(float), default=1.0, help="share of the full size (default: 1)"
    )
    parser.add_argument(
        "--repeats", type=_positive(int), default=repeats, help=f"runs of each (default: {repeats})"
    )
    return parser


def _positive(convert):
    def positive_number(text):
        if not convert(text) > 0:
            raise ValueError(text)
        return convert(text)

    return positive_number


def modules_of(package):
    names = [module.name for module in pkgutil.iter_modules([str(BENCHMARKS / package)])]
    return {name: importlib.import_module(f"{package}.{name}") for name in names}


def parse_with_cases(parser, cases):
    """Parse the arguments, of which `cases` are the names that begin with any word given."""
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"a name or its start: {', '.join(cases)}")
    arguments = parser.parse_args()
    for word in arguments.cases:
        if not any(name.startswith(word) for name in cases):
            parser.error(f"no case begins with {word!r}; choose from {', '.join(cases)}")
    arguments.cases = [name for name in cases if name.startswith(tuple(arguments.cases) or "")]
    return arguments


def progress(message):
    print(message, file=sys.stderr, flush=True)


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def megabytes(measurement):
    return f"{measurement.peak_bytes / 1e6:,.0f}"


def print_report(header, rows, notes, failures, arguments):
    """Print the table, and return the exit status."""
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    print()
    for note in dict.fromkeys(notes):
        print(f"- {note}")
    print(
        f"- Scale {arguments.scale:g}. Times are medians of {arguments.repeats}; memory is the process's peak RSS."
    )
    print(f"- {_hardware()}; {_versions()}.")
    for name in failures:
        print(f"- **FAILED: {name}**")
    return 1 if failures else 0


def _hardware():
    processor, cores = platform.machine(), os.cpu_count()
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(
            (line.partition(": ")[2] for line in lines if line.startswith("model name")), processor
        )
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return f"{processor}, {cores} cores, {memory / 2**30:.0f} GiB, {platform.system()}"


def _versions():
    installed = {
        package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()
    }
    libraries = [f"{name} {installed[name]}" for name in LIBRARIES if name in installed]
    return ", ".join([f"Python {platform.python_version()}", *libraries])
