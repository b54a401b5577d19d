import math

import polars as pl
import pytest

from measurand.errors import MeasurandWarning, ValidationError
from measurand.read import Kind, canonical_label, open_inputs, survey

pytestmark = pytest.mark.usefixtures("any_size")


@pytest.fixture
def column(save, read):
    def cast(cells, kind=None, separator=","):
        rows = "".join(f"row_{number:020}{separator}{cell}\n" for number, cell in enumerate(cells))
        return read(save(f"row{separator}x\n{rows}"), {"x": kind} if kind else {})["x"]

    return cast


def test_numbers(column):
    cells = [" 1.5 ", "1e-3", "", "NA", "NaN", "n/a", "#N/A", "null", "TRUE", "false", "-Inf", "\u22122"]
    assert column(cells, Kind.NUMBER).to_list() == [1.5, 0.001, *[None] * 6, 1, 0, -math.inf, -2]


def test_words_among_numbers_are_counted_and_placed(column):
    with pytest.raises(ValidationError) as caught:
        column(["1", "about 4", "2", "x", "y", "z"], Kind.NUMBER)
    (problem,) = caught.value.problems
    assert problem.count == 4
    assert [example.place for example in problem.examples] == [f"in.csv, line {n}" for n in (3, 5, 6)]
    assert problem.examples[0].value == "about 4"


@pytest.mark.parametrize(
    ("cells", "separator", "cause"),
    [
        (["2", '"1,234"'], ",", "thousands"),
        (["2", "1,234"], "\t", "thousands"),
        (["0,5", "1.234,5"], ";", "thousands"),
        (["0,5", "1.234"], ";", "thousands"),
        (["2", '"0,5"'], ",", "decimal comma"),
        (["2", "#DIV/0!"], ",", "spreadsheet errors"),
    ],
)
def test_ambiguous_numbers_name_their_cause(column, cells, separator, cause):
    with pytest.raises(ValidationError, match=cause) as caught:
        column(cells, Kind.NUMBER, separator)
    assert "in.csv, line 3" in str(caught.value)


@pytest.mark.parametrize("kind", [Kind.NUMBER, Kind.KEY, None])
def test_decimal_commas(column, kind):
    assert column(["0,5", "3", "1,234"], kind, ";").to_list() == [0.5, 3, 1.234]


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        (["1", " -2", ""], pl.Int64, [1, -2, None]),
        (["0.5", "1", "2"], pl.Float64, [0.5, 1, 2]),
        (["1.0", "2.0"], pl.Float64, [1, 2]),
        (["0.10000000000000001", "1e+05"], pl.Float64, [0.1, 100_000]),
        (["9007199254740993", "1"], pl.Int64, [9007199254740993, 1]),
        (["e\u0301", " NA "], pl.String, ["\u00e9", "NA"]),
    ],
)
def test_keys(column, cells, dtype, values):
    keys = column(cells, Kind.KEY)
    assert (keys.dtype, keys.to_list()) == (dtype, values)


@pytest.mark.parametrize(
    "cells",
    [
        "07 7",
        "1.1 1.10",
        "1 2 3 1.0",
        "+1 2",
        "1E5 2",
        "0 -0",
        "9" * 20,
        "9007199254740993 0.5",
        "TRUE FALSE",
        "1 NA",
    ],
)
def test_keys_that_a_number_would_merge_or_rewrite_stay_text(column, cells):
    assert column(cells.split(), Kind.KEY).to_list() == cells.split()


def test_keys_stay_apart_when_there_are_too_many_to_compare(column, monkeypatch):
    monkeypatch.setattr(survey, "KEY_SPELLINGS_KEPT", 2)
    assert column(["1", "2", "3", "4", "1.0"], Kind.KEY).dtype == pl.String
    assert column(["1.0", "2.0", "3.0", "4.5"], Kind.KEY).dtype == pl.Float64


def test_labels(column):
    cells = ["1.0", "TRUE", "False", "-0.0", "2.000e+00", "07", "F", "yes", "null", "NA", "NaN", ""]
    expected = ["1", "1", "0", "0", "2", "07", "F", "yes", "null", None, None, None]
    assert column(cells, Kind.LABEL).to_list() == expected
    assert [canonical_label(cell) for cell in cells] == expected
    assert [canonical_label(value) for value in (True, 0.0, 2.5, math.nan, None)] == [
        "1",
        "0",
        "2.5",
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        (["TRUE", "NA", "false"], pl.Boolean, [True, None, False]),
        (["1", "NaN", " 3"], pl.Int64, [1, None, 3]),
        (["1", "2", "3", "1.0", "0.50", "1e-3"], pl.Float64, [1, 2, 3, 1, 0.5, 0.001]),
        (["", "NA"], pl.Float64, [None, None]),
        (["1", "2", "007"], pl.String, ["1", "2", "007"]),
        (["1.1", "1.2", "1.10"], pl.String, ["1.1", "1.2", "1.10"]),
        (["1", "9" * 20], pl.String, ["1", "9" * 20]),
        (["NA", "EU", ""], pl.String, ["NA", "EU", None]),
    ],
)
def test_inferred_types(column, cells, dtype, values):
    inferred = column(cells)
    assert (inferred.dtype, inferred.to_list()) == (dtype, values)


def test_stray_words(save):
    with open_inputs(save("a,b,c\n1,x,1\n2,y,2\noops,3,3\n4,z,4\n")) as inputs:
        assert [(stray.place, stray.value) for stray in inputs.stray_words("a")] == [
            ("in.csv, line 4", "oops")
        ]
        assert inputs.stray_words("b") == inputs.stray_words("c") == []


@pytest.mark.parametrize(("first", "settled_from"), [("oops,1\n", 100), ("oops,1\noops,1\n5,1\n", 1)])
def test_stray_words_are_found_where_they_come_first(save, monkeypatch, first, settled_from):
    monkeypatch.setattr(survey, "SETTLED_FROM_ROWS", settled_from)
    monkeypatch.setattr("measurand.read.gather.BATCH_ROWS", 12)
    monkeypatch.setattr("measurand.read.delimited.CHUNK_CHARACTERS", 24)
    with open_inputs([save("a,b\n" + first), save("b,a\n1,2\n1,3\n1,4\n", "more.csv")]) as inputs:
        assert inputs.stray_words("a")[0].place == "in.csv, line 2"


@pytest.mark.parametrize("negative", ["(0.5)", "0.5-"])
def test_a_ledgers_negatives_are_strays_however_many(save, negative):
    with open_inputs(save(f"a,b\n1,1\n{negative},2\n{negative},3\n")) as inputs:
        assert [stray.value for stray in inputs.stray_words("a")] == [negative] * 2


@pytest.mark.parametrize("twin", ["north", "North.", "\uff2eorth"])
def test_near_twin_levels_warn_once(column, twin):
    with pytest.warns(MeasurandWarning, match="differ only") as caught:
        assert column(["North", "South", twin, twin, "North"], Kind.KEY).n_unique() == 3
    assert len(caught) == 1
