"""Generated files, cached until the generators change."""

import hashlib
import os
import sys

from harness.folders import BENCHMARKS, cache_folder

SEED = 20190411
CHUNK_ROWS = 1_000_000
# Fewer rows would leave some levels without both classes.
FEWEST_ROWS = 2_000


def scaled(rows, scale):
    """The rows at this scale, in whole simulation conditions."""
    return max(1, round(rows * scale / FEWEST_ROWS)) * FEWEST_ROWS


def dataset(generator, rows, suffix="parquet", **settings):
    """Return the path of `rows` rows from the function in `generators` of this name."""
    recipe = (BENCHMARKS / "harness/generators.py").read_text() + repr(
        (SEED, CHUNK_ROWS, sorted(settings.items()))
    )
    path = cache_folder() / f"{generator}_{rows}_{hashlib.sha256(recipe.encode()).hexdigest()[:8]}.{suffix}"
    if not path.exists():
        print(f"generating {path.name}", file=sys.stderr)
        partial = path.with_suffix(f".partial{os.getpid()}")
        write = {"parquet": _write_parquet, "csv": _write_csv}[suffix]
        write(_chunks(generator, rows, settings), partial)
        partial.rename(path)
    return path


def _chunks(generator, rows, settings):
    import numpy as np

    from harness import generators

    for start in range(0, rows, CHUNK_ROWS):
        index = np.arange(start, min(rows, start + CHUNK_ROWS))
        yield getattr(generators, generator)(np.random.default_rng([SEED, start]), index, **settings)


def _write_parquet(chunks, path):
    from pyarrow.parquet import ParquetWriter

    first = next(chunks).to_arrow()
    with ParquetWriter(path, first.schema) as writer:
        writer.write_table(first, row_group_size=125_000)
        for chunk in chunks:
            writer.write_table(chunk.to_arrow(), row_group_size=125_000)


def _write_csv(chunks, path):
    with path.open("wb") as file:
        for number, chunk in enumerate(chunks):
            chunk.write_csv(file, include_header=number == 0)
