"""Each task on several shapes of data."""

from harness import product
from harness.workload import Workload

SUBGROUP_VIEWS = ("subgroups", "summary", "gaps", "disparity")
TASKS = {
    "binary": product.BINARY,
    "multiclass": {"task": "multiclass_classification", "truth": "y", "score": "p_{class}"},
    "ordinal": {"task": "ordinal_classification", "truth": "y", "prediction": "predicted"},
    "regression": {"task": "regression", "truth": "y", "prediction": "predicted"},
    "survival": product.SURVIVAL,
}
# Each shape's generator settings, extra options and views.
SHAPES = {
    "few-levels": ({}, {}, SUBGROUP_VIEWS),
    "many-levels": ({"levels": (2, 4, 1_000)}, {}, ("subgroups", "gaps", "disparity")),
    "ties": ({"decimals": 1}, {}, ("subgroups",)),
    "all-metrics": ({}, {"metric": "all"}, ("subgroups",)),
    "clusters": ({"design": "clusters"}, {"cluster": "patient"}, ("subgroups", "gaps")),
    "methods": ({"design": "methods"}, {"method": "model", "id": "sample"}, ("comparison",)),
    "folds": ({"design": "folds"}, {}, ("folds", "gaps")),
}


def trials(rows):
    for task, task_options in TASKS.items():
        for shape, (settings, shape_options, views) in SHAPES.items():
            options = task_options | {"subgroup": product.SUBGROUPS} | shape_options
            yield from Workload(f"{task} {shape}", "evaluate", task, options, views, settings).trials(rows)
