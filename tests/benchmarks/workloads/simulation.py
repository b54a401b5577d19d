"""Performance measures and summaries, in few cells and in many."""

from harness.datasets import scaled
from harness.product import METRIC_ROWS, STUDY
from harness.workload import Workload

PAIRED = ("summary", "comparison")
PLAIN = ("summary",)
WORKLOADS = [
    Workload("performance few-cells", "performance", "study", STUDY, PAIRED),
    Workload("performance many-cells", "performance", "study", STUDY, PAIRED, {"replicates": 20}),
    Workload("performance all-metrics", "performance", "study", STUDY | {"metric": "all"}, PAIRED),
    Workload("performance clusters", "performance", "study", STUDY | {"cluster": "replicate"}, PAIRED),
    Workload("summarize few-cells", "summarize", "metric_rows", METRIC_ROWS, PLAIN),
    Workload("summarize many-cells", "summarize", "metric_rows", METRIC_ROWS, PLAIN, {"cells": 10_000}),
    Workload("summarize no-schema", "summarize", "metric_rows", {"by": "condition"}, PLAIN),
    Workload(
        "summarize subgroups",
        "summarize",
        "metric_rows",
        {"schema": METRIC_ROWS["schema"], "subgroup": "condition"},
        ("subgroups", "gaps", "disparity"),
    ),
]


def trials(rows):
    for workload in WORKLOADS:
        yield from workload.trials(rows)
    wide = Workload("summarize 1000-columns", "summarize", "wide", {"by": "condition"}, PLAIN)
    yield from wide.trials(scaled(rows, 1 / 50))
