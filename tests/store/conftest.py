from pathlib import Path

import duckdb
import pytest


@pytest.fixture(scope="session")
def format_1_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("format") / "s.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    return path.read_bytes()


@pytest.fixture
def format_1(folder, format_1_bytes):
    """Writes s.duckdb from format_1.sql, and returns a way to change it as a client would."""
    Path("s.duckdb").write_bytes(format_1_bytes)

    def execute(statement):
        with duckdb.connect("s.duckdb") as connection:
            return connection.execute(statement).fetchall()

    return execute
