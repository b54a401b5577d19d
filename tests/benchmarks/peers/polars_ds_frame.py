"""polars-ds on a frame in memory."""

from harness.answers import from_rows
from harness.comparison import Peer
from harness.jobs import Call
from harness.product import SUBGROUPS, WARM_UP_ROWS

NOTE = "polars-ds gives estimates only. In memory, its frame is read and encoded before the clock starts."


def estimates(stopwatch, path, categorical):
    import polars as pl

    from peers.polars_ds_script import binary_metrics

    frame = pl.read_parquet(path).cast({"y": pl.UInt32})
    if categorical:
        frame = frame.cast(dict.fromkeys(SUBGROUPS, pl.Categorical))
    binary_metrics(frame.head(WARM_UP_ROWS).lazy(), SUBGROUPS)
    with stopwatch:
        result = binary_metrics(frame.lazy(), SUBGROUPS)
    return from_rows(result.iter_rows(named=True))


def peers(path):
    return [
        Peer(
            f"polars-ds, {kind} levels", Call(estimates, {"path": path, "categorical": kind == "categorical"})
        )
        for kind in ("text", "categorical")
    ]
