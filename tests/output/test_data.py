import csv
import datetime
import io
import json
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from measurand.output import data, render


def csv_rows(frame):
    return list(csv.reader(io.StringIO(render(frame, "csv"), newline="")))


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.text()), min_size=1))
def test_numbers_and_text_round_trip(rows):
    frame = pl.DataFrame(rows, schema={"*": pl.Float64, '"': pl.String}, orient="row")
    assert json.loads(render(frame, "json")) == frame.to_dicts()
    assert [float(row[0]) for row in csv_rows(frame)[1:]] == [number for number, _ in rows]


@pytest.mark.parametrize(
    ("sql", "in_csv", "in_json"),
    [
        ("1.50", "1.50", Decimal("1.50")),
        (f"{10**37 + 1}::HUGEINT", str(10**37 + 1), 10**37 + 1),
        ("0.1::FLOAT", "0.1", Decimal("0.1")),
        ("'-inf'::DOUBLE", "-inf", "-Infinity"),
        ("'nan'::DOUBLE", "NaN", "NaN"),
        ("true", "true", True),
        ("NULL", "", None),
        ("DATE '2020-01-02'", "2020-01-02", "2020-01-02"),
        ("'infinity'::DATE", "infinity", "infinity"),
        ("'infinity'::TIMESTAMP", "infinity", "infinity"),
        ("TIMESTAMP '2020-01-02 03:04:05.5'", "2020-01-02T03:04:05.500", "2020-01-02T03:04:05.500"),
        ("TIME '03:04:05'", "03:04:05", "03:04:05"),
        (r"'\xff\x00'::BLOB", "0xff00", "0xff00"),
        ("'=a'::ENUM('=a')", "'=a", "=a"),
        ("[1, 'inf'::DOUBLE, NULL]", '[1.0,"Infinity",null]', [1, "Infinity", None]),
        ("[1, 2]::INT[2]", "[1,2]", [1, 2]),
        (
            "{'*': 1, 'b': [{'c': 'x'}, NULL]}",
            '{"*":1,"b":[{"c":"x"},null]}',
            {"*": 1, "b": [{"c": "x"}, None]},
        ),
        ("MAP {1: [2]}", '{"1":[2]}', {"1": [2]}),
    ],
)
def test_whatever_sql_returns(sql, in_csv, in_json):
    frame = pl.DataFrame(duckdb.sql(f"SELECT * FROM (VALUES (1, {sql}), (2, NULL)) AS t(i, x)"))
    assert csv_rows(frame) == [["i", "x"], ["1", in_csv], ["2", ""]]
    assert json.loads(render(frame, "json"), parse_float=Decimal) == [
        {"i": 1, "x": in_json},
        {"i": 2, "x": None},
    ]
    assert render(frame, "table").endswith("NULL\n")
    assert [render(frame.clear(), format) for format in ("csv", "json", "jsonl")] == ["i,x\n", "[]\n", ""]


def test_durations_are_iso_8601():
    assert csv_rows(pl.DataFrame({"x": [datetime.timedelta(days=1, seconds=2)]}))[1] == ["P1DT2S"]


def test_formulas_are_defused_and_numbers_are_not():
    formulas = ["=1+1", "+a", "-1+2", "@SUM(A1)", "\tx", "\rx", " =1"]
    harmless = ["-1.5", "+3e-2", "-", "+", "a=b"]
    cells = [row[0] for row in csv_rows(pl.DataFrame({"=h": formulas + harmless}))]
    assert cells == ["'=h", *(f"'{text}" for text in formulas), *harmless]


def test_batches_join_up(monkeypatch):
    monkeypatch.setattr(data, "BATCH_ROWS", 2)
    frame = pl.DataFrame({"x": range(5)})
    assert render(frame, "csv") == "x\n0\n1\n2\n3\n4\n"
    assert json.loads(render(frame, "json")) == frame.to_dicts()
    assert [json.loads(line) for line in render(frame, "jsonl").splitlines()] == frame.to_dicts()
