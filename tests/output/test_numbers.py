import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from measurand.output import numbers


@pytest.mark.parametrize(
    ("estimate", "se", "expected"),
    [
        (0.016766, 0.004779, "0.0168 (0.0048)"),
        (0.5, 0.0996, "0.50 (0.10)"),
        (-0.0004, 0.12, "0.00 (0.12)"),
        (-2.71, 2.2, "-2.7 (2.2)"),
        (12345.6, 1234.0, "12300 (1200)"),
        (-3.0, 1234.0, "0 (1200)"),
        (0.000012, 0.000034, "0.000012 (0.000034)"),
        (1.2342e-9, 5.6e-11, "1.234e-09 (5.6e-11)"),
        (1.23456e15, 2.1e12, "1.2346e+15 (2.1e+12)"),
        (0.5, 1e-17, "0.500000000000 (1.0e-17)"),
        (0.25, 0.0, "0.25 (0)"),
        (-0.0, 0.0, "0 (0)"),
        (1 / 3, math.inf, "0.3333 (inf)"),
    ],
)
def test_an_estimate_has_the_digits_that_its_error_justifies(estimate, se, expected):
    shown = numbers.to_place(estimate, numbers.justified_place(se))
    assert f"{shown} ({numbers.standard_error(se)})" == expected


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(1e-300, 1e300))
def test_rounding_costs_a_twentieth_of_the_error_at_most(estimate, se):
    text = numbers.to_place(estimate, numbers.justified_place(se))
    assert len(text) <= 20
    assert not re.fullmatch(r"-0\.?0*", text)
    if abs(estimate) < 1e308:
        assert abs(float(text) - estimate) <= 0.051 * se + 1e-11 * abs(estimate)


def test_a_perfect_score_takes_its_digits_from_its_interval():
    place = numbers.justified_place(0.0, 0.99617, 1.0)
    assert numbers.interval(0.99617, 1.0, place) == "[0.99617, 1.00000]"


def test_limits_may_be_infinite_or_absent():
    assert numbers.interval(-math.inf, 1.234, 1) == "[-inf, 1.2]"
    assert numbers.interval(None, None, 1) == ""


def test_an_outlier_does_not_round_the_median_away():
    assert numbers.descriptive(0.314, numbers.justified_place(5e4)) == "0.31"


def test_small_p_values_are_not_shown_as_zero():
    assert [numbers.p_value(p) for p in (0.0, 0.0009, 0.0312, 1.0)] == ["<0.001", "<0.001", "0.031", "1.000"]
