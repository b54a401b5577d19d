import hashlib
import io
import tempfile

import polars as pl
import pytest

from measurand.errors import UsageError
from measurand.read import Kind, open_inputs


@pytest.mark.parametrize(
    ("header", "names", "columns"),
    [
        ("Value ,RUN", ["value", "absent"], ["value", "RUN"]),
        ("N,n", ["n"], ["N", "n"]),
        ("Ab,aB", ["ab"], ["Ab", "aB"]),
        ("e\u0301,x", ["\u00c9"], ["\u00c9", "x"]),
        ("CI__Hit__Age,CI__Hit__b[1]", ["ci__hit"], ["ci__hit__Age", "ci__hit__b[1]"]),
        ("^a.*$,*", [], ["^a.*$", "*"]),
    ],
)
def test_names_take_the_users_spelling(save, header, names, columns):
    with open_inputs(save(f"{header}\n1,2\n"), names=names) as inputs:
        (batch,) = inputs.batches({})
    assert inputs.columns == batch.frame.columns == columns
    assert batch.frame.rows() == [(1, 2)]


def test_names_that_look_like_patterns_in_a_frame(read):
    frame = pl.DataFrame({"^a.*$": [" x"], "*": [1.5], "ab": [2]})
    assert read(frame).rows() == [("x", 1.5, 2)]


def test_a_missing_column_names_the_closest(save, refusal):
    message = refusal([save("value\n1\n", "a.csv"), save("id,valeu\n1,2\n", "b.csv")], required=["value"])
    assert message == "b.csv has no column 'value'. Did you mean 'valeu'? Its columns are 'id', 'valeu'."


def test_parts_are_matched_by_name_and_typed_together(save, read, any_size):
    parts = [save("id,v\n1,2\n"), save("V;ID;note\n0,5;02;x\n", "b.csv"), pl.DataFrame({"id": [3], "v": [4]})]
    assert read(parts, {"id": Kind.KEY}).rows() == [("1", 2, None), ("02", 0.5, "x"), ("3", 4, None)]


def test_small_files_share_a_batch(save):
    with open_inputs([save("a,b\n" + "1,2\n" * n, f"{n}.csv.txt") for n in (1, 2, 3)]) as inputs:
        inputs.add_constant("method", ["x", "y", "z"])
        for _ in range(2):
            (batch,) = inputs.batches({}, ["method"])
            assert batch.part_rows == [(0, 1), (1, 2), (2, 3)]
            assert batch.frame.to_dict(as_series=False) == {"method": list("xyyzzz")}


def test_path_keys(save, read, refusal, any_size):
    pattern, kinds = "{model}/fold_{fold}.csv", {"fold": Kind.KEY}
    parts = [save("v\n5\n", "runs/cnn/fold_1.csv"), save("Fold,v\n2.0,6\n", "runs/vit/fold_2.csv")]
    frame = read(parts, kinds, path_keys=pattern)
    assert (frame.columns, frame.rows()) == (["v", "model", "fold"], [(5, "cnn", 1), (6, "vit", 2)])
    assert "does not end like" in refusal(save("v\n1\n"), path_keys=pattern)
    contradiction = refusal(save("fold\n3\n4\n", "cnn/fold_3.csv"), path_keys=pattern)
    assert "line 3 has '4' in column 'fold', but its path says '3'" in contradiction


def test_paths_that_cannot_be_read(save, refusal):
    assert "given twice" in refusal([save("a\n1\n"), "./in.csv"])
    assert "does not exist" in refusal("*.csv")
    assert "is a folder" in refusal(".")
    assert "unsupported format" in refusal(save("x", "in.rds"))


@pytest.mark.parametrize("option", [{"sheet": "x"}, {"encoding": "klingon"}, {"path_keys": "in.csv"}])
def test_options_that_cannot_apply(save, option):
    with pytest.raises(UsageError):
        open_inputs(save("a\n1\n"), **option)


def test_digest_follows_content_and_path_keys(save):
    names = [save("a\n1\n", "x.csv"), save("a\n1\n", "y.csv"), save("a\n2\n", "z.csv")]
    x, y, z = (part.digest() for part in open_inputs(names).parts)
    assert x == y != z
    assert len({part.digest() for part in open_inputs(names, path_keys="{key}.csv").parts}) == 3


def test_a_frames_digest_does_not_depend_on_how_a_library_prints_numbers():
    content = hashlib.sha256(b'["a", "b"]4607182418800017408,"x"\n').hexdigest()
    expected = hashlib.sha256(f'["{content}", {{}}]'.encode()).hexdigest()
    assert open_inputs({"a": [1.0], "b": ["x"]}).parts[0].digest() == expected


def test_spooled_input_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("sys.stdin", io.StringIO("a\n1\n"))
    with open_inputs("-") as inputs:
        assert inputs.parts[0].stem == "data"
        assert any(tmp_path.iterdir())
    assert not any(tmp_path.iterdir())
