"""Assertions for your own tests."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from measurand.analysis.commands import summarize
from measurand.analysis.nominal import off_nominal
from measurand.analysis.run import Run
from measurand.analysis.validate import validate
from measurand.compile.validator import Validator
from measurand.errors import InputError, UsageError
from measurand.schema.load import SchemaSource, load_schema

__all__ = ["assert_metric_output", "assert_nominal", "assert_rows"]


def assert_metric_output(schema: SchemaSource, output: Mapping[str, Any]) -> None:
    """One output of a metric has the declared shape and values.

    >>> assert_metric_output({"name": "ci", "fields": {"covered": {"role": "binary"}}}, {"covered": True})
    """
    __tracebackhide__ = True
    declared = load_schema(schema)
    try:
        row = declared.flatten(output)
    except InputError as error:
        raise AssertionError(str(error)) from None
    faults = declared.shape_faults(
        [*row, *(name for field in declared.fields.values() for name in field.reads)]
    )
    frame = pl.DataFrame({name: [value] for name, value in row.items()})
    problems = Validator([declared], {}).problems(frame, lambda row, column: column)
    faults += [f"{problem.column} {problem.rule}, but is {row[problem.column]!r}." for problem in problems]
    if faults:
        raise AssertionError(
            "\n  ".join([f"The output of {declared.name!r} does not fit its schema:", *faults])
        )


def assert_rows(schema: SchemaSource, rows: object) -> None:
    """Flattened rows (a frame, a list of dicts or a path) fit one schema or several."""
    __tracebackhide__ = True
    try:
        validate(rows, schema)
    except InputError as error:
        raise AssertionError(f"The rows do not fit their schema.\n{error}") from None


def assert_nominal(
    outcomes: Run | Iterable[object],
    nominal: float | None = None,
    *,
    metric: str | None = None,
    confidence: float = 0.999,
) -> None:
    """A proportion agrees with its nominal value within Monte Carlo error.

    `outcomes` are 0/1 values, or a run whose proportions declare a nominal value (or whose `metric` should
    be `nominal`). A correct method passes with probability `confidence`, however many cells there are.

    >>> assert_nominal([1] * 94 + [0] * 6, 0.95)
    """
    __tracebackhide__ = True
    if not isinstance(outcomes, Run):
        if nominal is None:
            raise UsageError("Give the nominal value that the outcomes should have.")
        schema = {"name": "outcomes", "fields": {"share": {"role": "binary"}}}
        outcomes = summarize({"outcomes__share": [_plain(each) for each in outcomes]}, schema=schema)
    if faults := off_nominal(outcomes, nominal=nominal, metric=metric, confidence=confidence):
        raise AssertionError("\n  ".join(["Off nominal by more than Monte Carlo error:", *faults]))


def _plain(outcome: Any) -> float:
    return math.nan if outcome is None else float(outcome)
