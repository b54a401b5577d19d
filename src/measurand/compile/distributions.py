"""Student's t in plain SQL, so that no view needs a macro or Python."""

import math
from statistics import NormalDist

from measurand.compile.tree import Node, own, sql, sql_file

NORMAL_DF = 1e8


def normal_critical(level: float) -> float:
    return -NormalDist().inv_cdf((1 - level) / 2)


def series_from(level: float) -> int:
    """The degrees of freedom from which the series is exact to 1e-9."""
    return math.ceil(10 * max(normal_critical(level) ** 2, 4))


def t_two_sided(t: Node, df: Node) -> Node:
    return sql_file("distributions/t_two_sided", t=t, df=df)


def t_series(level: float, df: Node) -> Node:
    z = normal_critical(level)
    return sql_file("distributions/t_critical_series", z=z, zz=z * z, df=df)


def t_newton(level: float, df: Node) -> Node:
    """Costs a thousand powers, so evaluate it once for each distinct df."""
    tail = t_two_sided(own("guess"), df)
    return sql_file(
        "distributions/t_critical_newton", z=normal_critical(level), alpha=1 - level, df=df, tail=tail
    )


def t_critical(level: float, df: Node) -> Node:
    return sql(
        "CASE WHEN :df >= :large THEN :series WHEN :df > 0 THEN :newton END",
        df=df,
        large=series_from(level),
        series=t_series(level, df),
        newton=t_newton(level, df),
    )
