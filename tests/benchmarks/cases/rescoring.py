"""Scoring a setup whose answers are all saved, against `evaluate` on as many rows."""

from harness import product
from harness.comparison import Comparison, Peer
from harness.datasets import dataset, scaled
from harness.folders import scratch_folder
from harness.jobs import Call

PROMPT = (
    "Is this part defective? The inspector found a dark streak along one edge of its surface. Part number"
)


def score(stopwatch, path, store):
    import polars as pl

    import measurand as ms

    frame = pl.read_parquet(path)
    texts, truth = [f"{PROMPT} {row}" for row in range(frame.height)], frame["y"].to_list()
    scores = dict(zip(texts, frame["p"], strict=True))
    setup = ms.decision_setup(
        lambda text, setup: ms.Decision([1 - scores[text], scores[text]], 25, 1e-5),
        model="bench",
        answers=[0, 1],
    )
    ms.score_setup(setup, texts[: product.WARM_UP_ROWS], truth=truth[: product.WARM_UP_ROWS])
    with stopwatch:
        result = ms.score_setup(setup, texts, truth=truth, path=store)
    return result.select("estimate", "se", "calls").row(0, named=True)


def with_evaluate(stopwatch, path):
    import polars as pl

    import measurand as ms

    frame = pl.read_parquet(path, columns=["y", "p"])
    options = {"task": "binary_classification", "truth": "y", "score": "p", "metric": "auroc"}
    ms.evaluate(frame.head(product.WARM_UP_ROWS), **options).view()
    with stopwatch:
        result = ms.evaluate(frame, **options).view()
    return result.select("estimate", "se", calls=0).row(0, named=True)


def comparison(scale):
    rows = scaled(100_000, scale)
    path = dataset("binary", rows)
    ours = Call(score, {"path": path, "store": scratch_folder() / "answers.duckdb"})
    first = ours.measure()
    return Comparison(
        f"Rescoring {rows:,} saved answers: from Python",
        ours,
        [Peer("evaluate", Call(with_evaluate, {"path": path}))],
        must=1 / 3,
        aim=1 / 2,
        notes=[f"The first scoring, which saves each answer as it arrives, took {first.seconds:.1f} s."],
    )
