"""The runner's own cost: a million trivial tasks, against a fifth as many, to show time and memory scale."""

from harness.comparison import Comparison, Peer
from harness.jobs import Call
from harness.studies import run_study


def comparison(scale):
    tasks = max(50, round(1_000_000 * scale))
    return Comparison(
        f"A study of {tasks:,} trivial tasks, stored",
        Call(run_study, {"tasks": tasks}),
        [Peer("a fifth of the tasks", Call(run_study, {"tasks": tasks // 5}), time_factor=5)],
        must=0.9,
        aim=1,
        notes=[f"The study's overhead must stay under 0.2 ms a task, which is {tasks * 0.0002:g} s in all."],
    )
