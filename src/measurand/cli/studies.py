"""Commands that run a simulation study."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from measurand import output
from measurand.cli.flags import Command, files, once, output_flags
from measurand.cli.foreign import reads_stores
from measurand.options import Options


def _flag(name: str, metavar: str, about: str, *, required: bool = False) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, help=about, multiple=True, callback=once, required=required)


_view = _flag(
    "--view",
    "VIEW",
    "summary, comparison, performance, performance_comparison, calibration, rank_ecdf or errors.",
)
_keep_rows = click.option(
    "--keep-rows", is_flag=True, help="Keep rows that other code made: the difference alters no result."
)


def _printing(given: dict[str, Any], inputs: list[Any]) -> Options:
    options = Options(**Options.parsed({name: given.pop(name) for name in ("view", "format", "output")}))
    output.resolve_format(options.format, options.output)
    output.refuse_overwriting(options.output, [Path(each) for each in inputs if each])
    return options


@click.command()
@click.argument("script", type=click.Path(path_type=Path))
@_flag("--replicates", "N", "Data sets for each condition.")
@_flag("--seed", "N", "The study's seed.")
@_flag("--workers", "N", "Processes to fit in.")
@_flag("--shard", "I/N", "Run only this part, into a file of its own beside --db.")
@_flag("--target-mcse", "METRIC=X,..", "Stop early once every cell's MCSE is below this.")
@_flag("--min-replicates", "N", "Do not stop before this many. Default: 50.")
@_flag("--db", "PATH", "Keep the study in this DuckDB file, or resume it there.")
@_flag("--name", "NAME", "The run's name. Default: study.")
@click.option("--replace", is_flag=True, help="Start the stored study over.")
@_keep_rows
@_view
@output_flags
def run(script: Path, **given: Any) -> None:
    """Run, resume or top up a simulation study.

    SCRIPT is Python that calls ms.run_simulation. Flags win over that call's keywords.

    \b
    Example:
      measurand run study.py --db study.duckdb --replicates 2000 --workers 4
    """
    from measurand.simulation.script import run_script

    options = _printing(given, [script, given["db"]])
    with contextlib.redirect_stdout(sys.stderr):  # What the script prints is no part of the result.
        study = run_script(
            script, {name: value for name, value in given.items() if value not in (None, False)}
        )
    study.write(options.output, view=options.view, format=options.format)


@click.command()
@files
@_flag("--db", "PATH", "The store to merge into.", required=True)
@_flag("--name", "NAME", "Which study, if the shards hold several.")
@_keep_rows
@_view
@output_flags
@reads_stores
def merge(files: tuple[str, ...], **given: Any) -> None:
    """Combine the shards of a study.

    Rows that clash are refused, and missing tasks are reported. Merging a shard again changes nothing.

    \b
    Example:
      measurand merge study.shard-*.duckdb --db study.duckdb
    """
    from measurand.simulation import merge_shards

    options = _printing(given, [*files, given["db"]])
    merge_shards(files, **given).write(options.output, view=options.view, format=options.format)


COMMANDS = (run, merge)
