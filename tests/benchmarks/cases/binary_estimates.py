"""The stored subgroups view, without its SEs and intervals."""

from cases import binary_view


def comparison(scale):
    return binary_view.comparison(
        scale, "subgroup, level, metric, estimate", ", estimates only", must=3, aim=5
    )
