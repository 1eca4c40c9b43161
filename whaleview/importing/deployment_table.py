"""Set deployments' details from a table with a row for each."""

import difflib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import normalised
from whaleview.base.report import Report, counted, some_of
from whaleview.store.contents import Contents
from whaleview.store.dating import ZONE_SETTING, Season
from whaleview.store.deployment_editing import EDITABLE_COLUMNS, set_details
from whaleview.store.deployments import list_deployments
from whaleview.store.noaa import DETAILS
from whaleview.tables.cells import number
from whaleview.tables.finding import best_split, parts_of
from whaleview.tables.sheet import Sheet
from whaleview.tables.splitting import Line

NAME_HEADERS = ("deployment", "deploymentname")
# What the audio gives. whaleview writes these columns, and passes over them when it reads.
FACT_COLUMNS = (
    *("files", "hours", "files_left_out", "files_with_problems", "first_file"),
    *("monitoring_start_datetime", "monitoring_end_datetime"),
    *("recording_duration_secs", "recording_interval_secs", "recording_sample_rate_khz"),
    *("recording_bit_depth", "recording_n_channels", "recording_timezone"),
)
# A header that is this much like one of whaleview's is taken for a slip, and not passed over.
LIKENESS_OF_SLIP = 0.9


def stated_values(store: Season) -> dict[str, dict[str, str]]:
    """Return each deployment's `EDITABLE_COLUMNS`. With no zone of its own, it has the store's."""
    values = {one.name: dict.fromkeys(EDITABLE_COLUMNS, "") for one in list_deployments(store)}
    table = store.deployments
    for row, name in enumerate(table.name.tolist()):
        values[name] = {column: getattr(table, column)[row] for column in EDITABLE_COLUMNS}
    for stated in values.values():
        stated["zone"] = stated["zone"] or store.settings.get(ZONE_SETTING, "")
    return values


def read_deployment_table(contents: Contents, path: Path, report: Report) -> None:
    """Set the details that a table has columns for. An empty cell clears one.

    If anything is wrong, the error names every such line, and the contents must be discarded.
    """
    splits = (best_split(part, _find_header) for part in parts_of(path))
    split = next(filter(None, splits), None)
    if split is None:
        raise WhaleviewError(
            f"{path} has no column named 'deployment'. Start from the table that --out writes."
        )
    sheet = split.under_header()
    name_column = next(index for index, key in enumerate(sheet.keys) if key in NAME_HEADERS)
    sheet = sheet.take(~sheet.is_total())
    columns = _editable_columns(path, sheet, name_column, report)
    before = stated_values(contents)
    problems = []
    seen: dict[str, tuple[int, list[str]]] = {}
    for row, line in enumerate(sheet.lines.tolist()):
        cells = sheet.row(row)
        try:
            require(
                not sheet.is_too_wide[row],
                "it has more cells than the header. Put text that has a comma in quotes.",
            )
            name = _deployment_named(cells[name_column], list(before))
            first_line, first_cells = seen.setdefault(name, (line, cells))
            require(cells == first_cells, f"line {first_line} says otherwise about {name}.")
            values = {key: _plain(key, cells[column]) for key, column in columns.items()}
            # A zone that is only the store's own must not become the deployment's.
            changes = {key: text for key, text in values.items() if text != before[name][key]}
            set_details(contents, name, changes)
        except WhaleviewError as error:
            problems.append(f"{path}, line {line}: {error}")
    require(not problems, "\n".join([*problems, "Nothing was changed."]))
    after = stated_values(contents)
    cleared = [
        f"{detail} of {name}"
        for name in seen
        for detail in columns
        if before[name][detail] and not after[name][detail]
    ]
    changed_count = sum(before[name] != after[name] for name in seen)
    report.notes.append(f"{path} changed {counted(changed_count, 'deployment')}.")
    if cleared:
        report.notes.append(f"Its empty cells cleared {some_of(cleared)}.")


def _find_header(lines: Sequence[Line]) -> int | None:
    has_name = (any(normalised(text) in NAME_HEADERS for text in cells) for _, cells in lines)
    return next((index for index, is_header in enumerate(has_name) if is_header), None)


def _editable_columns(path: Path, sheet: Sheet, name_column: int, report: Report) -> dict[str, int]:
    """Return the column of each detail that the table has. Other columns are named."""
    editable = {normalised(detail): detail for detail in EDITABLE_COLUMNS}
    facts = {normalised(fact) for fact in FACT_COLUMNS}
    columns: dict[str, int] = {}
    unused = []
    for column, header in enumerate(sheet.header):
        key = sheet.keys[column]
        if key in editable:
            first = columns.setdefault(editable[key], column)
            require(
                (sheet.columns[first] == sheet.columns[column]).all(),
                f"{path} has two columns named '{header}', which disagree.",
            )
        elif column != name_column and key not in facts and sheet.sample(column):
            if slips := difflib.get_close_matches(key, editable, 1, LIKENESS_OF_SLIP):
                raise WhaleviewError(
                    f"{path} has a column '{header}'. Should that be {editable[slips[0]]}?"
                )
            unused.append(header)
    require(columns, f"{path} has no column that can be set: {', '.join(EDITABLE_COLUMNS)}.")
    if unused:
        report.notes.append(f"These columns of {path} were not used: {some_of(unused)}.")
    return columns


def _deployment_named(text: str, names: Sequence[str]) -> str:
    """Find a deployment's name as it was typed, or as a spreadsheet rewrote a serial number."""
    if text in names:
        return text
    alike = [
        name for name in names if _folded(name) == _folded(text) or number(name) == number(text)
    ]
    require(len(alike) == 1, f"there is no deployment '{text}'. The store has {some_of(names)}.")
    return alike[0]


def _folded(text: str) -> list[str]:
    return normalize("NFKC", text).casefold().split()


def _plain(column: str, text: str) -> str:
    """Rewrite a number that a spreadsheet gave an exponent or thousands separators."""
    is_number = column in DETAILS and (DETAILS[column].is_depth or DETAILS[column].sides)
    # A single mark is left to `set_details`, which refuses one that can be read in two ways.
    if not is_number or re.fullmatch(r"\D?\d*[.,]?\d*", text) or not math.isfinite(number(text)):
        return text
    return f"{number(text):.8f}"
