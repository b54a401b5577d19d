"""A study of 10 ms fits on two workers, against the same study in one process."""

from harness.comparison import Comparison, Peer
from harness.jobs import Call
from harness.studies import run_study


def comparison(scale):
    study = {"tasks": max(10, round(6000 * scale)), "fit_seconds": 0.01}
    return Comparison(
        f"A study of {study['tasks']:,} fits of 10 ms, on two workers",
        Call(run_study, study | {"workers": 2}),
        [Peer("one process", Call(run_study, study))],
        must=1.7,
        aim=1.9,
    )
