"""Where the benchmarks read and write."""

import functools
import os
import tempfile
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parents[1]
CHECKOUT = BENCHMARKS.parents[1]


def cache_folder():
    """Data and environments, kept between runs."""
    default = Path(tempfile.gettempdir()) / f"measurand-benchmarks-{os.getuid()}"
    folder = Path(os.environ.get("MEASURAND_BENCHMARK_CACHE", default)).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="scratch-", dir=cache_folder())


def scratch_folder():
    """Stores, which depend on the product's code and so are removed at exit."""
    return Path(_scratch().name)
