"""Analytic SEs against bootstrapped intervals, overall and in 26 levels."""

from harness import product
from harness.answers import SUBGROUP_KEYS, answer_name
from harness.comparison import Comparison, Peer
from harness.datasets import dataset, scaled
from harness.jobs import Call

RESAMPLES = 1_000


def _rapidstats_intervals(frame, resamples):
    from rapidstats import Bootstrap
    from rapidstats.metrics import average_precision

    bootstrap = Bootstrap(iterations=resamples, seed=1)
    groups = [("overall", None, frame)]
    for column in product.SUBGROUPS:
        groups += [(column, level, rows) for (level,), rows in frame.group_by(column)]
    intervals = {}
    for subgroup, level, rows in groups:
        truth, score = rows["y"], rows["p"]
        confusion = bootstrap.confusion_matrix(truth, score >= 0.5)
        intervals[subgroup, level, "auroc"] = bootstrap.roc_auc(truth, score)
        # This is faster than Bootstrap.average_precision.
        intervals[subgroup, level, "auprc"] = bootstrap.run(
            rows.select("y", "p"), lambda sample: average_precision(sample["y"], sample["p"])
        )
        intervals[subgroup, level, "balanced_accuracy"] = confusion.balanced_accuracy
        intervals[subgroup, level, "f1"] = confusion.fbeta
    return intervals


def with_rapidstats(stopwatch, path, resamples):
    import polars as pl

    frame = pl.read_parquet(path)
    _rapidstats_intervals(frame.head(product.WARM_UP_ROWS), 2)
    with stopwatch:
        intervals = _rapidstats_intervals(frame, resamples)
    return {answer_name(*key, "estimate"): estimate for key, (_, estimate, _) in intervals.items()}


def with_fairlearn(stopwatch, path, resamples):
    import pandas as pd
    from fairlearn.metrics import MetricFrame
    from peers.sklearn_script import METRICS

    def metric_frame(rows, column, **bootstrap):
        return MetricFrame(
            metrics=METRICS, y_true=rows["y"], y_pred=rows["p"], sensitive_features=rows[column], **bootstrap
        )

    frame = pd.read_parquet(path)
    metric_frame(frame.head(product.WARM_UP_ROWS), product.SUBGROUPS[0])
    answers = {}
    # Given several columns at once, MetricFrame would report their intersection.
    for column in product.SUBGROUPS:
        with stopwatch:
            result = metric_frame(
                frame, column, n_boot=resamples, ci_quantiles=[0.025, 0.975], random_state=1
            )
        for metric in METRICS:
            answers[answer_name("overall", None, metric, "estimate")] = result.overall[metric]
            for level, estimate in result.by_group[metric].items():
                answers[answer_name(column, level, metric, "estimate")] = estimate
    return answers


def comparison(scale):
    rows = scaled(100_000, scale)
    path = dataset("binary", rows)
    timed = {"rapidstats": max(2, round(100 * min(scale, 1))), "fairlearn": max(2, round(8 * min(scale, 1)))}
    peers = [
        # The point estimate costs about as much as one resample.
        Peer(
            name,
            Call(function, {"path": path, "resamples": timed[name]}),
            (RESAMPLES + 1) / (timed[name] + 1),
        )
        for name, function in [("rapidstats", with_rapidstats), ("fairlearn", with_fairlearn)]
    ]
    ours = {
        "command": "evaluate",
        "path": path,
        "options": product.BINARY,
        "answers": {"keys": SUBGROUP_KEYS},
    }
    return Comparison(
        f"Binary, {rows:,} rows, 26 levels: SEs from Python, against {RESAMPLES:,} resamples",
        Call(product.from_frame, ours),
        peers,
        must=200,
        aim=1000,
        notes=[
            f"rapidstats is timed on {timed['rapidstats']} resamples and fairlearn on {timed['fairlearn']}, "
            f"then scaled to {RESAMPLES:,}. That also multiplies their set-up time, which flatters us a little. "
            "Their memory is not scaled. Only their point estimates are checked."
        ],
    )
