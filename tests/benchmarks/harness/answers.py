"""Answers are flat dicts from a name, such as `site/site_03/auroc/estimate`, to a number."""

import csv
import io
import math

from harness.jobs import BenchmarkError

SUBGROUP_KEYS = ("subgroup", "level", "metric")
TOLERANCE = 1e-7


def answer_name(*parts):
    return "/".join("" if part is None else str(part) for part in parts)


def from_rows(rows, keys=SUBGROUP_KEYS, values=("estimate",)):
    return {answer_name(*(row[key] for key in keys), value): row[value] for row in rows for value in values}


def from_subgroup_csv(text):
    answers = from_rows(csv.DictReader(io.StringIO(text)))
    return {name: float(value) if value else None for name, value in answers.items()}


def require_agreement(ours, theirs, peer):
    """Raise unless both give the same names, and for each the same finite number."""
    if not ours or ours.keys() != theirs.keys():
        unmatched = sorted(ours.keys() ^ theirs.keys())
        raise BenchmarkError(
            f"{peer} gave {len(theirs)} answers to our {len(ours)}; unmatched: {unmatched[:5]}"
        )
    differing = [name for name in ours if not _close(ours[name], theirs[name])]
    if differing:
        examples = "".join(f"\n  {name}: ours {ours[name]}, theirs {theirs[name]}" for name in differing[:5])
        raise BenchmarkError(f"{peer} disagrees on {len(differing)} of {len(ours)} answers:{examples}")


def _close(ours, theirs):
    if ours is None or theirs is None:
        return False
    return math.isfinite(ours) and math.isclose(ours, theirs, rel_tol=TOLERANCE, abs_tol=1e-10)
