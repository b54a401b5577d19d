"""Spark in the place of a DuckDB store: it answers the same trees."""

import os
import secrets
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import polars as pl
from sqlglot import exp

from measurand.compile.spark import for_spark, spark_text
from measurand.compile.tree import Node
from measurand.errors import StoreError, UsageError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_TYPES = {"string": "VARCHAR", "timestamp_ntz": "TIMESTAMP", "timestamp": "TIMESTAMPTZ"}
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.log.level": "ERROR",
    "spark.sql.shuffle.partitions": "16",
}


def spark_session() -> "SparkSession":
    """The user's session or configuration if there is one, and otherwise local mode on loopback."""
    try:
        from pyspark import SparkConf, SparkContext
        from pyspark.sql import SparkSession
    except ImportError:
        raise UsageError(
            "--engine spark needs PySpark and Java. Install it with: pip install '.[spark]'"
        ) from None
    if active := SparkSession.getActiveSession():
        return active
    builder = SparkSession.builder.appName("measurand").config("spark.ui.showConsoleProgress", "false")
    try:
        if "SPARK_REMOTE" not in os.environ:
            # Only the JVM knows what spark-defaults.conf and spark-submit say.
            SparkContext._ensure_initialized()
            configured = SparkConf()
            if (configured.get("spark.master") or "local").startswith("local"):
                # Workers would otherwise run whichever python3 is on the path, which may lack Measurand.
                os.environ.setdefault(
                    "PYSPARK_PYTHON", configured.get("spark.pyspark.python", sys.executable)
                )
                for key, value in _LOCAL.items():
                    builder = builder.config(key, configured.get(key, value))
        return builder.getOrCreate()
    except Exception as failure:
        raise StoreError(
            f"Spark did not start: {_reason(failure)} Check that Java 17 or later is installed."
        ) from None


def _reason(failure: Exception) -> str:
    first, *rest = str(failure).strip().splitlines() or [""]
    # A worker's failure comes as its traceback, which ends with the cause.
    return (f"{first} {rest[-1].strip()}" if "Python worker" in first and rest else first)[:500]


@contextmanager
def spark_errors() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JError) as failure:
        raise StoreError(f"Spark: {_reason(failure)}") from failure


class SparkRows:
    """A run's validated rows on Spark. It stands in for both a Database and its Session."""

    def __init__(self, rows: "DataFrame", table: str) -> None:
        self.spark, self.frame_of_rows, self._table = rows.sparkSession, rows, table

    @contextmanager
    def reading(self, *, roomy: bool = True) -> Iterator["SparkRows"]:
        with spark_errors():
            yield self

    def objects(self) -> set[str]:
        return {self._table.lower()}

    def types(self, table: str) -> dict[str, str]:
        return {name: _TYPES.get(kind, kind.upper()) for name, kind in self.frame_of_rows.dtypes}

    def evaluated(self, query: Node) -> "DataFrame":
        """Spark would work a CTE out again wherever it is read, so those read twice are computed and kept."""
        tree, prefix = for_spark(query), f"measurand_{secrets.token_hex(6)}_"
        ctes = tree.args["with_"].expressions if tree.args.get("with_") else []
        tables = [table for table in tree.find_all(exp.Table) if not isinstance(table.parent, exp.JoinHint)]
        reads = Counter(table.name for table in tables)
        frames = {self._table: self.frame_of_rows}
        for table in tables:
            if table.name in (self._table, *(each.alias for each in ctes)):
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
                table.set("this", exp.to_identifier(prefix + table.name))
        tree.set("with_", None)
        try:
            self.frame_of_rows.createTempView(prefix + self._table)
            for each in ctes:
                frame = self.spark.sql(spark_text(each.this))
                frames[each.alias] = frame.localCheckpoint() if reads[each.alias] > 1 else frame
                frames[each.alias].createTempView(prefix + each.alias)
            return self.spark.sql(spark_text(tree))
        finally:
            for name in frames:
                self.spark.sql(f"DROP VIEW IF EXISTS {prefix}{name}")

    def rows(self, statement: Node, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.evaluated(statement).collect()]

    def value(self, statement: Node) -> Any:
        return self.rows(statement)[0][0]

    def frame(self, statement: Node) -> pl.DataFrame:
        return pl.DataFrame(self.evaluated(statement).toArrow())

    def summary(self, query: Node, *, has_medians: bool) -> pl.DataFrame:
        return self.frame(query)
