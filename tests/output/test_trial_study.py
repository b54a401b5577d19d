import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def test_the_script_reproduces_the_file(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "make_trial_study.py", tmp_path / "study.csv"], check=True)
    # Another linear algebra library may round the sixth digit the other way.
    assert_frame_equal(
        pl.read_csv(tmp_path / "study.csv"), pl.read_csv(EXAMPLES / "trial_study.csv"), rel_tol=2e-5
    )


@pytest.mark.parametrize(
    ("method", "residual_variance"), [("unadjusted", 1), ("change", 0.8), ("ancova", 0.64)]
)
def test_the_study_agrees_with_theory(method, residual_variance):
    rows = pl.read_csv(EXAMPLES / "trial_study.csv").filter(n=120, method=method)
    se = (4 * residual_variance / 120) ** 0.5
    assert rows.height == 500
    assert rows["estimate"].mean() == pytest.approx(0.5, abs=3 * se / 500**0.5)
    assert rows["estimate"].std() == pytest.approx(se, rel=0.1)
    assert rows["se"].mean() == pytest.approx(se, rel=0.02)
