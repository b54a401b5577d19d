"""Bad days, with real processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

import measurand as ms
from measurand.store import database

pytestmark = [
    pytest.mark.usefixtures("folder"),
    pytest.mark.skipif(os.name != "posix", reason="needs signals"),
]

DB = "s.duckdb"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

# The real command, which says when it has passed one step of the store and then stays busy in SQL.
STALLED = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
from measurand.cli import main
from measurand.store import catalog, editing, incoming
module = next(each for each in (incoming, editing, catalog) if hasattr(each, sys.argv[1]))
step = getattr(module, sys.argv[1])
def stall(session, *arguments, **keywords):
    step(session, *arguments, **keywords)
    print("there", flush=True)
    session.rows("SELECT max(hash(range)) FROM range(1000000000000)")
setattr(module, sys.argv[1], stall)
main(sys.argv[2:])
"""
HOLDER = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print('there', flush=True); sys.stdin.read()"


@contextmanager
def python(*arguments):
    with subprocess.Popen([sys.executable, *arguments], **PIPES) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def waiting(script, line):
    with python("-c", script, *line.split()) as process:
        assert process.stdout.readline() == "there\n", process.stderr.read()
        yield process


def state():
    store = ms.Store(DB)
    return store.query("SHOW TABLES").rows(), store.runs().rows(), store.run("r").view().rows()


@pytest.fixture
def before(folder):
    ms.summarize({"x": [1, 2, 6]}, db=DB, name="r")
    Path("more.csv").write_text("x\n" + "0.5\n" * 300_000)
    return state()


@pytest.mark.parametrize(
    ("step", "flags"),
    [
        ("rename", "--name other"),
        ("drop_rows", "--name r --replace"),
        ("save", "--name r --replace"),
        ("append_to", "--name r --append"),
    ],
)
def test_kill_9_leaves_earlier_runs_whole(before, cli, step, flags):
    line = f"summarize more.csv --db {DB} {flags}"
    with waiting(STALLED, f"{step} {line}") as process:
        process.kill()
    assert state() == before
    assert "0.5" in cli(line, "--format", "csv").stdout


def test_a_load_follows_a_killed_first_load(cli):
    Path("r.csv").write_text("x\n1\n3\n")
    with waiting(STALLED, f"save summarize r.csv --db {DB}") as process:
        process.kill()
    cli(f"summarize r.csv --db {DB}")
    assert ms.Store(DB).run("r").view()["estimate"].item() == 2


def test_ctrl_c(before):
    with waiting(STALLED, f"save summarize more.csv --db {DB} --name r --replace") as process:
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=20)
    assert (process.returncode, said.strip()) == (1, "Aborted!")
    assert state() == before


def test_a_full_disk(before):
    capped = (
        "import resource, sys; from measurand.cli import main; "
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({Path(DB).stat().st_size},) * 2); main(sys.argv[1:])"
    )
    Path("more.csv").write_text("x\n" + "".join(f"{i**0.5}\n" for i in range(400_000)))
    with python("-c", capped, "summarize", "more.csv", "--db", DB, "--name", "r", "--replace") as process:
        _, said = process.communicate()
    assert process.returncode == 1
    assert "Nothing was stored" in said
    assert "Traceback" not in said
    assert state() == before


def test_a_held_store_gives_a_short_wait_and_then_a_message(before, cli, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.3)
    with waiting(HOLDER, DB) as holder:
        for line in (f"show {DB}", f"summarize more.csv --db {DB}"):
            start = time.monotonic()
            assert f"locked: another process (PID {holder.pid})" in cli(line, status=1).stderr
            assert time.monotonic() - start >= 0.3
    assert state() == before


def test_two_writers_both_land():
    for name, value in (("a", 1), ("b", 2)):
        Path(f"{name}.csv").write_text(f"x\n{value}\n")
    line = f"-m measurand summarize --db {DB} --name r --append".split()
    with python(*line, "a.csv") as one, python(*line, "b.csv") as other:
        assert [one.communicate()[1], other.communicate()[1]] == ["", ""]
    assert sorted(ms.Store(DB).run("r").rows()["x"]) == [1, 2]


def test_a_closed_pipe_ends_quietly(before):
    with python("-m", "measurand", "query", DB, "FROM range(1000000)", "--format", "csv") as process:
        assert process.stdout.readline() == "range\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def altered(statement, *, fresh=False):
    def alter(path):
        if fresh:
            path.unlink()
        with duckdb.connect(path) as connection:
            connection.execute(statement)

    return alter


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.write_bytes(b""), "empty or damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "empty or damaged"),
        (lambda path: path.write_text("a,b\n1,2\n"), "Cannot open"),
        (altered("CREATE TABLE mine AS SELECT 1", fresh=True), "not a Measurand store"),
        (
            altered("CREATE SCHEMA lab; CREATE TABLE lab.mine AS SELECT 1", fresh=True),
            "not a Measurand store",
        ),
        (altered("UPDATE measurand_store SET format = 2"), "upgrade"),
    ],
    ids=["empty", "truncated", "text", "foreign", "foreign schema", "newer"],
)
def test_a_file_that_is_no_usable_store_is_refused_and_untouched(before, cli, damage, words):
    damage(Path(DB))
    content = Path(DB).read_bytes()
    for line in (f"show {DB}", f"query {DB} 'SELECT 1'", f"summarize more.csv --db {DB} --replace"):
        assert words in cli(line, status=1).stderr
    assert Path(DB).read_bytes() == content


def test_an_input_file_is_never_taken_for_the_store(before, cli):
    assert "Cannot open more.csv" in cli("summarize more.csv --db more.csv", status=1).stderr
    assert Path("more.csv").read_text().startswith("x\n0.5\n")


def test_a_path_that_says_lock_is_not_taken_for_one(before, cli):
    assert "Cannot open" in cli("summarize more.csv --db lock/s.duckdb", status=1).stderr
