"""Rows as a Spark frame, typed and validated by the code that does so for DuckDB."""

import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from measurand.analysis.base import Analysis
from measurand.errors import Example, InputError, MeasurandError, Problem, ValidationError
from measurand.read import Inputs, open_inputs
from measurand.store.incoming import stored_names

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

_FAULTS = "measurand faults"
_FAULTS_FETCHED = 10_000

Checked = tuple[Analysis[Any], "DataFrame", dict[str, str]]


def is_spark_frame(data: object) -> bool:
    return type(data).__module__.startswith("pyspark.sql") and hasattr(data, "mapInArrow")


def parquet_frame(spark: "SparkSession", data: object) -> "DataFrame | None":
    """Spark reads Parquet files, folders and URIs itself."""
    sources = data if isinstance(data, list | tuple) else [data]
    names = [str(each) for each in sources if isinstance(each, str | Path)]
    if len(names) < len(sources) or not all(
        "://" in name or name.lower().endswith(".parquet") or Path(name).is_dir() for name in names
    ):
        return None
    paths = [name if "://" in name else str(Path(name).absolute()) for name in names]
    return spark.read.option("mergeSchema", True).parquet(
        *(re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", p) for p in paths)
    )


def _arrow(frame: pl.DataFrame, renamed: dict[str, str]) -> "pa.Table":
    return frame.rename(renamed).to_arrow(compat_level=pl.CompatLevel.oldest())


def _renamed(analysis: Analysis[Any], inputs: Inputs) -> dict[str, str]:
    names = stored_names(inputs.columns, analysis.mentioned(), {})
    return {given: stored for given, stored in names.items() if given != stored}


def _typed(analysis: Analysis[Any], frame: pl.DataFrame, name: str) -> Iterator[pl.DataFrame]:
    with open_inputs(frame, names=analysis.mentioned()) as inputs:
        inputs.parts[0].name = name
        yield from (batch.frame for batch in analysis.reading(inputs).batches())


def _check_partition(
    analysis: Analysis[Any], renamed: dict[str, str], blank: "pa.Table", batches: "Iterator[pa.RecordBatch]"
) -> "Iterator[pa.RecordBatch]":
    """Runs on the executors. A batch that fails gives one row, which holds its faults."""
    import pyarrow as pa
    from pyspark import TaskContext

    warnings.simplefilter("ignore")
    context = TaskContext.get()
    for number, batch in enumerate(batches, 1):
        name = f"the Spark frame, partition {context.partitionId() if context else 0}, batch {number}"
        try:
            rows = pl.DataFrame(batch)
            tables, faults = (
                [_arrow(f, renamed) for f in _typed(analysis, rows, name)] if rows.height else [],
                None,
            )
        except ValidationError as error:
            tables, faults = [blank], json.dumps([asdict(problem) for problem in error.problems])
        except MeasurandError as error:
            tables, faults = [blank], json.dumps(str(error))
        for table in tables:
            yield from (
                table.cast(blank.schema)
                .append_column(_FAULTS, pa.repeat(pa.scalar(faults, pa.string()), len(table)))
                .to_batches()
            )


def _raise_faults(reports: list[Any]) -> None:
    for report in reports:
        if isinstance(report, str):
            raise InputError(report)
    found = [each for report in reports for each in report]
    if found:
        raise ValidationError(
            Problem(**{**p, "examples": tuple(Example(**e) for e in p["examples"])}) for p in found
        )


def checked_on_executors(asked: Analysis[Any], frame: "DataFrame") -> Checked:
    """The driver sees only the columns' names and types, and what was wrong."""
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    empty = pl.DataFrame(to_arrow_schema(frame.schema).empty_table())
    with open_inputs(empty.clear(1), names=asked.mentioned()) as inputs:
        inputs.parts[0].name = "the Spark frame"
        analysis, renamed = asked.settled(inputs), _renamed(asked, inputs)
        blank = _arrow(pl.DataFrame(schema=analysis.reading(inputs).types()).clear(1), renamed)
    blank = blank.cast(to_arrow_schema(from_arrow_schema(blank.schema)))
    schema = from_arrow_schema(blank.schema).add(_FAULTS, "string")
    checked = frame.mapInArrow(partial(_check_partition, analysis, renamed, blank), schema).persist()
    faults = checked.select(_FAULTS).dropna().limit(_FAULTS_FETCHED).collect()
    if faults:
        checked.unpersist()
    _raise_faults([json.loads(row[0]) for row in faults])
    return analysis, checked.drop(_FAULTS), renamed


def checked_here(asked: Analysis[Any], inputs: Inputs, spark: "SparkSession") -> Checked:
    """For files and frames that only this machine has."""
    analysis = asked.settled(inputs)
    renamed = _renamed(analysis, inputs)
    frames = [
        spark.createDataFrame(_arrow(batch.frame, renamed)) for batch in analysis.reading(inputs).batches()
    ]
    return analysis, reduce(lambda a, b: a.union(b), frames).persist(), renamed
