"""The bootstrap and permutation tests. Their cost is rows times resamples, so they get fewer rows."""

from harness import product
from harness.datasets import scaled
from harness.workload import Workload

RESAMPLES = 100
VIEWS = {"bootstrap": ("subgroups", "gaps"), "permutation": ("gaps", "disparity")}


def trials(rows):
    for kind, views in VIEWS.items():
        options = product.BINARY | {"resample": kind, "resamples": RESAMPLES}
        workload = Workload(f"resampling {kind}-{RESAMPLES}", "evaluate", "binary", options, views)
        yield from workload.trials(scaled(rows, 1 / RESAMPLES))
