"""Simulate randomised trials, and analyse each in three ways.

Every patient has a baseline measurement and an outcome, both with SD 1 and correlated 0.6.
Half the patients are treated, which adds 0.5 to the outcome. All three methods are unbiased;
the study asks how much precision each gains from the baseline.

    python make_trial_study.py [OUTPUT.csv]
"""

import sys
from pathlib import Path

import numpy as np

TRUE_EFFECT = 0.5
CORRELATION = 0.6
SAMPLE_SIZES = (30, 120)
REPLICATES = 500
SEED = 1


def simulate_trial(n, rng):
    treated = np.arange(n) % 2
    baseline = rng.standard_normal(n)
    noise = np.sqrt(1 - CORRELATION**2) * rng.standard_normal(n)
    return treated, baseline, TRUE_EFFECT * treated + CORRELATION * baseline + noise


def treatment_effect(response, treated, *covariates):
    """The least-squares coefficient of treatment, its standard error and its degrees of freedom."""
    design = np.column_stack([treated, np.ones(len(treated)), *covariates])
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ design.T @ response
    residuals = response - design @ coefficients
    df = design.shape[0] - design.shape[1]
    return coefficients[0], np.sqrt(residuals @ residuals / df * inverse[0, 0]), df


def study_lines():
    rng = np.random.default_rng(SEED)
    yield "n,replicate,method,estimate,se,df"
    for n in SAMPLE_SIZES:
        for replicate in range(1, REPLICATES + 1):
            treated, baseline, outcome = simulate_trial(n, rng)
            fits = {
                "unadjusted": treatment_effect(outcome, treated),
                "change": treatment_effect(outcome - baseline, treated),
                "ancova": treatment_effect(outcome, treated, baseline),
            }
            for method, (estimate, se, df) in fits.items():
                yield f"{n},{replicate},{method},{estimate:.6g},{se:.6g},{df}"


if __name__ == "__main__":
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("trial_study.csv")
    output.write_text("\n".join(study_lines()) + "\n", newline="\n")
