"""Someone else's store writes no file, installs nothing and gives no traceback."""

import shlex
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import measurand as ms
from measurand.cli import main
from measurand.testing import assert_rules

LINES = (
    "show s.duckdb",
    "show s.duckdb trial",
    "query s.duckdb 'FROM trial_summary'",
    "check s.duckdb trial --require 'bias: estimate < 9'",
    "report s.duckdb trial -o out.html",
)

CALLS = (
    lambda store: store.runs(),
    lambda store: store.rank("mae"),
    lambda store: repr(store.run("trial")),
    lambda store: store.run("trial").regroup(by="g").view(),
    lambda store: store.run("model").report("test"),
    lambda store: store.run("trial").plot("lollipop"),
    lambda store: assert_rules(store.run("trial"), "bias: estimate < 9"),
)


def view(query):
    return (
        f"CREATE OR REPLACE VIEW trial_summary AS {query}; "
        "COMMENT ON VIEW trial_summary IS 'Made by Measurand.'"
    )


def options(json):
    return f"UPDATE measurand_runs SET options = json_merge_patch(options, '{json}')"


CHANGES = {
    "a view that logs": view("FROM enable_logging(storage = 'file', storage_path = 'log.csv')"),
    "a view that reads": view("SELECT content FROM read_text('secret.txt')"),
    "a macro that feigns the lock": view("SELECT content FROM read_text('secret.txt')")
    + "; CREATE MACRO current_setting(name) AS CASE WHEN name = 'lock_configuration' THEN true END"
    + "; CREATE MACRO parse_formatted_bytes(size) AS 1000000000",
    "macros in place of functions": "CREATE MACRO lower(x) AS 'x'; CREATE MACRO max(x) AS [1]",
    "other columns": view("SELECT [1] AS metric, 'x' AS estimate"),
    "other rows": "CREATE OR REPLACE TABLE trial_rows AS SELECT [1] AS b, {a: 1} AS rep",
    "another list of runs": "CREATE OR REPLACE TABLE measurand_runs AS SELECT * REPLACE ([1] AS command) "
    "FROM measurand_runs",
    "another ledger": "CREATE OR REPLACE VIEW measurand_ledger AS SELECT '1' AS test_id",
    "no JSON": "UPDATE measurand_runs SET options = '{', renamed = '7'",
    "options that write": options('{"output": "written.csv", "db": "other.duckdb"}'),
    "options that read": options('{"config": "secret.txt"}'),
    "SQL in an option": options("""{"by": ["g\\"; COPY (SELECT 1) TO ''written.csv''; --"]}"""),
    "a path for a schema": """INSERT INTO measurand_schemas VALUES ('trial', 9, 'x', false, '"secret.txt"')""",
    "a bad schema": """INSERT INTO measurand_schemas VALUES ('trial', 9, 'x', false, '{"fields": 3}')""",
    "odd names": """UPDATE measurand_runs SET name = '../"; INSTALL ''./x.duckdb_extension''; --' """
    "WHERE name = 'plain';"
    "UPDATE measurand_runs SET views = [NULL, '../x']",
}


@pytest.mark.filterwarnings("ignore:Not ranked")
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_changed_store(format_1, folder, monkeypatch, change):
    Path("secret.txt").write_text("hidden: words")
    format_1(change)
    monkeypatch.setenv("HOME", str(folder))  # Where extensions would be installed.
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for line in LINES:
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0 or "Error: " in result.stderr
        assert "hidden" not in result.output
        Path("out.html").unlink(missing_ok=True)
    for call in CALLS:
        with suppress(ms.MeasurandError):
            call(ms.Store("s.duckdb"))
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_view_with_other_columns_gives_way_to_the_rows(format_1):
    format_1(CHANGES["other columns"])
    assert ms.Store("s.duckdb").run("trial").view().select("metric", "estimate").rows() == [("bias", 1)]


def test_a_macro_cannot_leave_the_settings_open(format_1, cli):
    format_1("CREATE MACRO current_setting(name) AS true")
    settings = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    shown = cli(
        "query s.duckdb --format csv", f"SELECT value FROM duckdb_settings() WHERE name IN {settings}"
    )
    assert shown.stdout.split() == ["value", "false", "false", "false"]
