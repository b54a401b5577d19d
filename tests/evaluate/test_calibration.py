"""A short run of the calibration study that the docs report."""

import runpy
from pathlib import Path

import pytest

STUDY = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/calibration_study.py"))


@pytest.mark.parametrize("scenario", ["binary, AUROC 0.75", "binary, AUROC 0.9, prevalence 0.3 to 0.7"])
def test_intervals_cover_and_tests_hold_their_level(scenario):
    for row in STUDY["study"](scenario, 300, population=300_000).to_dicts():
        low, high = (0.92, 0.98) if row["question"] == "interval covers" else (0, 0.07)
        assert low - 2 * row["mcse"] <= row["rate"] <= high + 2 * row["mcse"], row
