"""Accents, key spellings and encodings, through the commands."""

import unicodedata
from pathlib import Path

import polars as pl
import pytest

import measurand as ms
from measurand.errors import MeasurandWarning

ROWS = {"sample_id": list("abcd"), "y": [0, 1, 0, 1], "p": [0.25, 0.75, 0.625, 0.875]}
SITES = {"sample_id": list("abcd"), "site": ["Zürich", "Zürich", "Lyon", "Lyon"]}
BINARY = {"task": "binary_classification", "truth": "y", "score": "p", "metric": "accuracy"}


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def test_json_keys_that_change_spelling_are_one_column(save, read, any_size):
    text = '{"loss": 1, "fit": {"a": 1}}\n{"Loss": 2, "Fit": {"A": 2}}\n{" loss": 3, "FIT": null}\n'
    assert read(save(text, "in.jsonl")).to_dict(as_series=False) == {
        "loss": [1, 2, 3],
        "fit__a": [1, 2, None],
    }


def test_json_keys_that_share_a_record_stay_apart(save, read, any_size):
    text = '{"N": 1}\n{"n": 2}\n{}\n{"N": 3, "n": null}\n'
    assert read(save(text, "in.jsonl")).to_dict(as_series=False) == {
        "N": [1, None, None, 3],
        "n": [None, 2, None, None],
    }


@pytest.mark.parametrize(
    "line", ['{"a": 1, "a": 2}', '{"b": "\\u003a", "a": 1, "a": 2}', '{"b": {"a": 1, "a": 2}}']
)
def test_a_repeated_json_key_among_sound_lines(save, refusal, line):
    message = refusal(save(f'{{"a": 1}}\n{line}\n', "in.jsonl"))
    assert "line 2" in message and "twice" in message


def test_decomposed_accents_in_a_schema_and_a_config(save):
    rows = ROWS | SITES
    schema = "name: m\nfields:\n  é:\n    formula: avg(p) FILTER (WHERE site = 'Zürich')\n"
    view = ms.summarize(rows, schema=save(decomposed(schema), "m.yaml")).view()
    assert view.select("metric", "estimate").rows() == [("m__é", 0.5)]
    config = save(decomposed("method: site\nreference: Zürich\nid: y\nmetric: p\n"), "config.yaml")
    assert ms.summarize(rows, config=config).view("comparison")["estimate"].to_list() == [0.25]


def test_decomposed_accents_do_not_edit_a_setup(folder):
    setup = ms.decision_setup(
        lambda text, setup: None, model="m", instructions="Café?", calibrator={"slope": 2}
    )
    ms.write_setup(setup, path := Path("setup.json"))
    path.write_text(decomposed(path.read_text("utf-8")), "utf-8")
    again = ms.read_setup(path, setup.decider)
    assert (again.key, again.calibrator) == (setup.key, setup.calibrator)


@pytest.mark.parametrize("dataset", ["sites.parquet", SITES])
def test_an_encoding_beside_a_dataset_that_is_not_text(save, dataset):
    pl.DataFrame(SITES).write_parquet("sites.parquet")
    rows = save(pl.DataFrame(ROWS).write_csv().encode("utf-16"))
    view = ms.evaluate(rows, dataset=dataset, encoding="utf-16", by="site", **BINARY).view()
    assert view.select("site", "estimate").rows() == [("Lyon", 0.5), ("Zürich", 1)]


def test_a_tune_split_misses_no_test_id():
    table = ms.evaluate(ROWS | {"split": ["tune", "tune", "test", "test"]}, **BINARY).render()
    assert "test_id" in table and "(missing)" not in table


def test_point_classes_that_nearly_agree_across_files_draw_a_warning(save):
    listing = {
        "t": [save("x,y,class\n1,1,cell\n9,9,b\n", "t.csv")],
        "p": [save("x,y,class\n1,1,cell.\n9,9,b\n", "p.csv")],
    }
    with pytest.warns(MeasurandWarning, match=r"'cell' and 'cell\.'"):
        ms.evaluate(listing | {"sample_id": ["a"]}, task="detection", truth="t", prediction="p", distance=2)
