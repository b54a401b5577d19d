"""Permutation tests of each level's gap, for the four default metrics. The scale sets the permutations."""

from harness import product
from harness.answers import SUBGROUP_KEYS, answer_name
from harness.comparison import Comparison, Peer
from harness.datasets import dataset
from harness.jobs import Call

FEWEST_PERMUTATIONS = 20


def with_sklearn(stopwatch, path, permutations):
    import numpy as np
    import pandas as pd
    import sklearn
    from peers.sklearn_script import METRICS

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    frame = pd.read_parquet(path)
    truth, score = frame["y"].to_numpy(), frame["p"].to_numpy()

    def gaps(codes):
        sizes = np.bincount(codes)[:, None]
        members = [codes == level for level in range(len(sizes))]
        estimates = np.array(
            [[metric(truth[rows], score[rows]) for metric in METRICS.values()] for rows in members]
        )
        weighted = sizes * estimates
        return estimates - (weighted.sum(axis=0) - weighted) / (sizes.sum() - sizes)

    rng, answers = np.random.default_rng(1), {}
    for column in product.SUBGROUPS:
        codes, levels = pd.factorize(frame[column])
        observed = gaps(codes)
        as_extreme = np.zeros_like(observed)
        with stopwatch:
            for _ in range(permutations):
                as_extreme += np.abs(gaps(rng.permutation(codes))) >= np.abs(observed)
        for level, level_gaps in zip(levels, observed, strict=True):
            for metric, gap in zip(METRICS, level_gaps, strict=True):
                answers[answer_name(column, level, metric, "estimate")] = gap
    return answers


def comparison(scale):
    path = dataset("binary", 2_000)
    permutations = max(FEWEST_PERMUTATIONS, round(1_000 * scale))
    timed = max(2, permutations // 25)
    ours = {
        "command": "evaluate",
        "path": path,
        "options": product.BINARY | {"resample": "permutation", "resamples": permutations, "seed": 1},
        "view": "gaps",
        "answers": {"keys": SUBGROUP_KEYS},
        "warm_up": {"resamples": FEWEST_PERMUTATIONS},
    }
    return Comparison(
        f"{permutations:,} permutations, 2,000 rows, 26 levels: gaps from Python",
        Call(product.from_frame, ours),
        [
            Peer(
                "scikit-learn loop",
                Call(with_sklearn, {"path": path, "permutations": timed}),
                permutations / timed,
            )
        ],
        must=30,
        aim=100,
        notes=[
            f"The scikit-learn loop is timed on {timed} permutations, then scaled to {permutations:,}. "
            "The gaps are checked, but not the p-values, which come from other draws."
        ],
    )
