"""Read the tables in a file, whichever program or person made them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whaleview.audio.finding import is_audio
from whaleview.base.errors import WhaleviewError
from whaleview.tables import audacity, headers
from whaleview.tables.finding import FoundSheet, Part, find_sheet, parts_of
from whaleview.tables.layout import ENDS, STARTS, ColumnLayout, find_layout
from whaleview.tables.programs import OWN_FILES, OWN_SPANS, program_of
from whaleview.tables.roles import ColumnMapping, ColumnRole, Role, column_roles
from whaleview.tables.sheet import Sheet, factorize
from whaleview.tables.table import BAND, Table

# A sheet or a database's table is looked at this far, to see whether it is about sounds.
TRIAL_ROWS = 50
_OTHER_SHEET = re.compile("effort|metadata|^deployments?$", re.IGNORECASE)
_SPAN_NAME = re.compile(r"@\d+\.\d\d(ch\d+)?(#\d+)*$")


@dataclass(frozen=True)
class TableFile:
    """What a file holds."""

    tables: list[Table]
    passed_over: list[str]  # the sheets, or tables of a database, that are not about sounds


def read_tables(
    path: Path, columns: ColumnMapping | None = None, max_rows: int | None = None
) -> TableFile:
    """Read a text file, each sheet of a workbook, or each table of a database.

    `columns` has the roles that the user states. With `max_rows`, only the start of each table is
    read. A table that cannot be imported as it is has a `problem`.
    """
    stated = column_roles(columns or {})
    named = [header for one in stated.values() for header in one.headers]
    tables: list[Table] = []
    passed_over: list[Table | str] = []
    error = None
    for part in parts_of(path, is_head_enough=max_rows is not None):
        if part.is_empty:
            if not part.name:
                tables.append(_empty_table(path))
            continue
        # So that a database's large tables of other things are not read.
        if part.is_in_database and not _is_about_sounds(path, part, stated):
            passed_over.append(part.name)
        elif found := find_sheet(part, named, max_rows):
            for table in _tables(path, part.name, found, stated):
                (passed_over if part.name and _is_doubtful(table) else tables).append(table)
        else:
            passed_over.append(part.name)
            error = error or part.error
    tables = tables or [one for one in passed_over if isinstance(one, Table)][:1]
    if not tables:
        raise error or WhaleviewError(
            f"{path} is not a table that whaleview knows. It needs columns such as clip_name and"
            " label, or filename, start and end."
        )
    names = [one if isinstance(one, str) else one.part_name for one in passed_over]
    return TableFile(tables, [name for name in names if name != tables[0].part_name])


def _tables(
    path: Path, name: str, found: FoundSheet, stated: Mapping[Role, ColumnRole]
) -> Iterator[Table]:
    program = program_of(found.sheet.keys)
    kinds = [(program, found.sheet)]
    if program is OWN_FILES and {"file", "start", "end"} <= set(found.sheet.keys):
        names = found.sheet["clipname"].tolist()
        is_span = np.array([bool(_SPAN_NAME.search(one)) for one in names], bool)
        kinds = [(OWN_FILES, found.sheet.take(~is_span)), (OWN_SPANS, found.sheet.take(is_span))]
        kinds = [kind for kind in kinds if len(kind[1])] or kinds[:1]
    for program, sheet in kinds:
        layout = find_layout(sheet, stated, program)
        # A file may be named "total", which only the audio can show.
        if (
            sheet.header[0] not in layout.headers(Role.FILE)
            and (is_total := sheet.is_total()).any()
        ):
            sheet = sheet.take(~is_total)
        yield Table(path, name, _with_views_joined(sheet, layout), layout, found.title_lines)


def _is_doubtful(table: Table) -> bool:
    """Return whether a sheet may be a workbook's notes or effort, and not about sounds."""
    if table.layout.has_times:
        return bool(_OTHER_SHEET.search(table.part_name))
    is_named = Role.FILE in table.layout.stated or headers.role_count(table.sheet.keys)
    return not (is_named or any(map(is_audio, table.files[0][:TRIAL_ROWS])))


def _is_about_sounds(path: Path, part: Part, stated: Mapping[Role, ColumnRole]) -> bool:
    """Nearly every table of PAMGuard's has a time. One of sounds has a length or a band too."""
    head = part.splits[0].head if part.splits else []
    if len(head) < 2:
        return False
    sheet = Sheet.of(head[0][1], head[1 : TRIAL_ROWS + 1])
    layout = find_layout(sheet, stated, program_of(sheet.keys))
    if not layout.has_times:
        return not Table(path, part.name, sheet, layout).problem and Role.FILE in layout.stated
    return bool(layout.headers(*ENDS, *BAND, Role.LABEL, Role.CLASS, Role.SCORE))


def _empty_table(path: Path) -> Table:
    # Audacity saves a track with no labels as an empty .txt.
    header = audacity.HEADER if path.suffix.lower() == ".txt" else ("file", "label")
    sheet = Sheet.of(header, [])
    return Table(path, "", sheet, find_layout(sheet, {}, program_of(sheet.keys)), is_blank=True)


def _with_views_joined(sheet: Sheet, layout: ColumnLayout) -> Sheet:
    """Return one row for each selection, though Raven writes a line for each of its views."""
    if Role.SELECTION not in layout.roles:
        return sheet
    (header,) = layout.headers(Role.SELECTION)
    distinct, selections = factorize(sheet[header])
    if len(distinct) == len(sheet):
        return sheet
    selections[sheet[header] == ""] = -sheet.lines[sheet[header] == ""]
    # Joined tables reuse selection numbers, but not with the same file and span.
    for other in layout.headers(Role.FILE, *STARTS, *ENDS):
        pairs = selections * len(sheet) + factorize(sheet[other])[1]
        selections = np.unique(pairs, return_inverse=True)[1]
    firsts = np.unique(selections, return_index=True)[1]
    kept = np.sort(firsts)
    joined_row = np.searchsorted(kept, firsts[selections])
    joined = sheet.take(kept)
    for name, column, views in zip(sheet.header, joined.columns, sheet.columns, strict=True):
        if name in layout.headers(Role.CHANNEL):  # it may be drawn across several
            column[joined_row[views != column[joined_row]]] = ""
        elif (is_empty := column == "").any():
            later = np.flatnonzero(is_empty[joined_row] & (views != ""))[::-1]
            column[joined_row[later]] = views[later]
    return joined
