"""Every later version opens a store of format 1 whole. The expected values are worked out by hand."""

from statistics import stdev

import pytest

import measurand as ms

pytestmark = pytest.mark.usefixtures("format_1")
DB = "s.duckdb"


def estimates(run, view=None, **where):
    frame = run.view(view)
    return pytest.approx((frame.filter(**where) if where else frame)["estimate"].to_list())


def test_listing_and_showing(cli):
    store = ms.Store(DB)
    assert store.runs()["name", "command", "rows"].rows() == [
        ("model", "evaluate", 6),
        ("plain", "summarize", 4),
        ("study", "run", 4),
        ("trial", "performance", 4),
    ]
    assert estimates(store.run("plain")) == [4]
    assert estimates(store.run("model"), split="test") == [3]
    assert estimates(store.run("study"), "performance", metric="bias") == [1, 4]
    for shown in (store.run("trial").view(), store.query("FROM trial_summary")):
        assert shown["estimate", "mcse"].row(0) == pytest.approx((1, stdev([1, 2, 6, 7]) / 2))
    assert store.ledger()["run", "split", "n_samples", "looks"].rows() == [("model", "test", 4, 1)]
    assert "bias" in cli(f"show {DB} trial").stdout


def test_regrouping():
    store = ms.Store(DB)
    assert estimates(store.run("plain").regroup(by="g")) == [1.5, 6.5]
    assert estimates(store.run("trial").regroup(by="g")) == [-1.5, 3.5]
    assert estimates(store.run("model").regroup(subgroup="g"), split="test", level="a") == [4]


def test_appending():
    more = {"db": DB, "append": True}
    assert estimates(ms.summarize({"id": [5], "g": ["a"], "x": [9]}, id="id", name="plain", **more)) == [5]
    trial = {"id": "rep", "estimate": "b", "truth": 3, "metric": "bias", "name": "trial"}
    assert estimates(ms.performance({"rep": [5], "g": ["a"], "b": [9.0]}, **trial, **more)) == [2]
    model = {"id": "id", "task": "regression", "truth": "y", "prediction": "p", "metric": "mae"}
    row = {"id": [7], "g": ["a"], "split": ["tune"], "y": [1.0], "p": [9.0]}
    assert estimates(ms.evaluate(row, name="model", **model, **more), split="tune") == [4]
    study = ms.run_simulation(
        lambda condition, rng: ms.DataBundle(condition["n"], true_params={"mu": 1}),
        {"echo": lambda data, rng: ms.FitResult(estimates=data.train + 3)},
        grid={"n": [2, 5]},
        replicates=3,
        seed=1,
        db=DB,
    )
    assert estimates(study, "performance", metric="bias") == [2, 5]


def test_its_ledger_still_knows_the_test_set():
    rows = {"id": [3, 4, 5, 6], "split": ["test"] * 4, "y": [3.0, 4, 5, 6], "p": [0.0, 1, 1, 1]}
    ms.evaluate(rows, id="id", task="regression", truth="y", prediction="p", metric="mae", db=DB, name="b")
    assert ms.Store(DB).ledger()["looks_at_set"].to_list() == [2, 2]
