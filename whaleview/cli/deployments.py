"""The command that lists deployments, sets their details, and splits and joins them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from whaleview.base.errors import require
from whaleview.base.report import Report, counted
from whaleview.cli import common
from whaleview.cli.common import Run

if TYPE_CHECKING:
    from whaleview.store.contents import Contents

# A terminal is too narrow for the whole table.
COLUMNS_ON_SCREEN = {
    "deployment": "deployment",
    "monitoring_start_datetime": "from",
    "monitoring_end_datetime": "to",
    "files": "files",
    "hours": "hours",
    "day_zone": "day zone",
    "channels": "channels",
}


@click.command()
@common.store_argument
@click.option(
    "--from",
    "table",
    type=common.PATH,
    metavar="TABLE",
    help="Set details from a table like the one that --out writes.",
)
@click.option(
    "--rename",
    "renamings",
    multiple=True,
    metavar="OLD=NEW",
    help="Rename a deployment. If NEW exists, the two are joined.",
)
@click.option(
    "--split",
    "splits",
    nargs=3,
    multiple=True,
    metavar="NAME DATE NEW",
    help="Move a deployment's recordings from this date on to another.",
)
@click.option(
    "--move",
    "moves",
    multiple=True,
    metavar="PATTERN=NAME",
    help="Move the recordings whose paths fit, as in 'card2/*=North', to a deployment.",
)
@click.option(
    "--leave-out",
    multiple=True,
    metavar="NAME_OR_PATTERN",
    help="Leave a deployment's recordings, or those whose paths fit, out of the effort.",
)
@click.option("--take-back", multiple=True, metavar="NAME_OR_PATTERN", help="Undo --leave-out.")
@common.out("The CSV to write, with every column. [default: the screen]", required=False)
def deployments(
    store_path: Path,
    table: Path | None,
    renamings: tuple[str, ...],
    splits: tuple[tuple[str, str, str], ...],
    moves: tuple[str, ...],
    leave_out: tuple[str, ...],
    take_back: tuple[str, ...],
    out: Path | None,
) -> None:
    """List a store's deployments, or change them. If any change is wrong, none is made.

    Changes are made in this order: rename, split, move, leave out, take back, and the table.
    """
    from whaleview.importing.deployment_table import read_deployment_table
    from whaleview.importing.recordings import add_unconverted_files
    from whaleview.reporting.deployment_list import deployment_list
    from whaleview.store.store import Store
    from whaleview.tables.cells import write_cells

    has_changes = any((table, renamings, splits, moves, leave_out, take_back))
    with Run(out, store_path) as run, Store.open(store_path, not has_changes) as store:
        if has_changes:
            report = Report()
            with store.changing() as contents:
                _regroup(contents, renamings, splits, moves, report)
                if leave_out:  # one that has come since the scan can be left out too
                    add_unconverted_files(contents, store.folder, report)
                _set_effort(contents, leave_out, take_back, report)
                if table:
                    read_deployment_table(contents, table, report)
            run.report.extend(report)
        run.report.notes += store.take_notes()
        rows = deployment_list(store, run.report)
        if out:
            write_cells(out, rows)
        else:
            _show(rows)


def _regroup(
    contents: Contents,
    renamings: Sequence[str],
    splits: Sequence[tuple[str, str, str]],
    moves: Sequence[str],
    report: Report,
) -> None:
    from whaleview.store.deployment_editing import move_to_deployment, rename_deployment
    from whaleview.store.recording_selection import recordings_from, recordings_matching

    for text in renamings:
        name, new_name = _pair(text, "OLD=NEW")
        is_joined = name != new_name and new_name in contents.deployments.name.tolist()
        rename_deployment(contents, name, new_name)
        report.notes.append(f"{name} is now {'part of ' if is_joined else ''}{new_name}.")
    for name, time_text, new_name in splits:
        rows = recordings_from(contents, name, time_text)
        move_to_deployment(contents, rows, new_name)
        report.notes.append(f"{counted(len(rows), 'recording')} of {name} moved to {new_name}.")
    for text in moves:
        pattern, name = _pair(text, "PATTERN=NAME")
        rows = recordings_matching(contents, pattern)
        move_to_deployment(contents, rows, name)
        report.notes.append(f"{counted(len(rows), 'recording')} moved to {name}.")


def _set_effort(
    contents: Contents, leave_out: Sequence[str], take_back: Sequence[str], report: Report
) -> None:
    from whaleview.store.deployment_editing import set_left_out
    from whaleview.store.recording_selection import recordings_matching

    for texts, is_left_out, verb in (
        (leave_out, True, "left out"),
        (take_back, False, "taken back"),
    ):
        for text in texts:
            rows = recordings_matching(contents, text)
            set_left_out(contents, rows, is_left_out)
            report.notes.append(f"{text}: {counted(len(rows), 'recording')} {verb}.")


def _pair(text: str, form: str) -> tuple[str, str]:
    first, _, second = text.rpartition("=")
    require(first.strip() and second.strip(), f"'{text}' should read {form}.")
    return first.strip(), second.strip()


def _show(rows: Sequence[Sequence[object]]) -> None:
    """Print the main columns for a person, or the whole table as CSV for another program."""
    from whaleview.tables.cells import write_csv

    if not sys.stdout.isatty():
        write_csv(sys.stdout, rows, line_end="\n")
        return
    columns = [
        [title, *(str(row[rows[0].index(name)]) for row in rows[1:])]
        for name, title in COLUMNS_ON_SCREEN.items()
    ]
    widths = [max(map(len, column)) for column in columns]
    for cells in zip(*columns, strict=True):
        click.echo("  ".join(map(str.ljust, cells, widths)).rstrip())
