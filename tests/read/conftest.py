from pathlib import Path

import polars as pl
import pytest

from measurand.errors import InputError, ValidationError
from measurand.read import delimited, gather, open_inputs, part, records


def _read(data, kinds=None, **options):
    kinds = kinds or {}
    with open_inputs(data, names=kinds, **options) as inputs:
        types = inputs.types(kinds)
        batches = list(inputs.batches(kinds))
    if problems := [problem for batch in batches for problem in batch.problems]:
        raise ValidationError(problems)
    assert all(dict(batch.frame.schema) == types for batch in batches)
    return pl.concat([batch.frame for batch in batches])


@pytest.fixture(scope="session")
def read():
    """The whole input as one frame."""
    return _read


@pytest.fixture
def refusal():
    """The message with which an input is refused."""

    def message(data, kinds=None, **options):
        with pytest.raises(InputError) as caught:
            _read(data, kinds, **options)
        return str(caught.value)

    return message


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a file in a fresh working folder, and return its name."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="in.csv"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture(params=["whole", "streamed"])
def any_size(request, monkeypatch):
    """Run a test again with limits so low that a small file takes the route of a huge one."""
    if request.param == "streamed":
        monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 24)
        monkeypatch.setattr(delimited, "POLARS_FROM_CHARACTERS", 0)
        monkeypatch.setattr(gather, "BATCH_ROWS", 2)
        monkeypatch.setattr(part, "BLOCK_ROWS", 1)
        monkeypatch.setattr(records, "CELLS_IN_MEMORY", 2)
        monkeypatch.setattr(records, "CHUNK_CHARACTERS", 24)
