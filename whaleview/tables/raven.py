"""Read and write Raven selection tables."""

import math
from collections.abc import Sequence
from itertools import starmap
from pathlib import Path, PureWindowsPath

from whaleview.tables.cells import write_cells
from whaleview.tables.rows import Format, Row, parse_span, with_other_columns
from whaleview.tables.sheet import Sheet, cell, header_finder
from whaleview.tables.span_columns import SpanColumns, read_spans
from whaleview.tables.splitting import Line

HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"),
    *("High Freq (Hz)", "Begin File", "File Offset (s)", "Annotation"),
)
# The headers that are accepted when reading, as `normalised` spells them.
BEGIN_HEADERS = ("begintimes", "begintime")
END_HEADERS = ("endtimes", "endtime")
# Raven rounds File Offset to 3 or 4 decimals.
OFFSET_ROUNDING_S = 0.001


def read(lines: Sequence[Line]) -> list[Row]:
    """Return one row for each selection, though Raven writes a line for each of its views."""
    sheet = Sheet(lines)
    columns = SpanColumns(
        file=sheet.column("beginfile"),
        start=sheet.column(*BEGIN_HEADERS),
        end=sheet.column(*END_HEADERS),
        low_hz=sheet.column("lowfreqhz"),
        high_hz=sheet.column("highfreqhz"),
        channel=sheet.column("channel"),
    )
    selection = sheet.column("selection")
    path = sheet.column("beginpath")
    offset = sheet.column("fileoffsets")
    views = read_spans(sheet, columns, also_used=[selection, sheet.column("view"), offset])
    selections: dict[tuple[object, ...], Row] = {}
    for row, (line, cells) in zip(views, sheet.lines, strict=True):
        row.file = cell(cells, path) or row.file
        # Joined tables reuse selection numbers, but not with the same file and span.
        key = (cell(cells, selection) or line, row.file, row.start_s, row.end_s)
        if row.file:
            _apply_file_offset(row, cell(cells, offset))
        if key in selections:
            _add_view(selections[key], row)
        else:
            selections[key] = row
    return list(selections.values())


def write(rows: Sequence[Row], path: Path) -> None:
    """Write a selection for each row. With no channel, it has a line for each of the file's."""
    # Where two folders hold files of one name, only the path tells them apart.
    if any(row.has_namesake for row in rows):
        for row in rows:
            row.others["Begin Path"] = row.file
    file_names = {file: PureWindowsPath(file).name for file in {row.file for row in rows}}
    views = (
        (selection, row, channel, file_names[row.file])
        for selection, row in enumerate(rows, 1)
        for channel in _channels(row)
    )
    row_of_view = [row for row in rows for _ in _channels(row)]
    write_cells(path, with_other_columns(HEADER, row_of_view, starmap(_own_cells, views)), "\t")


def _channels(row: Row) -> Sequence[int]:
    return range(row.channel_count) if row.channel is None else [row.channel]


def _apply_file_offset(row: Row, offset: str) -> None:
    """Make the row's times count from the start of its file, or mark that they may not."""
    if not offset:
        row.file_start_s = math.nan
        return
    begin_s = row.start_s or 0.0
    offset_s, _ = parse_span(row.line, offset, offset)
    if abs(offset_s - begin_s) > OFFSET_ROUNDING_S:
        row.start_s = offset_s
        row.end_s = offset_s + row.end_s - begin_s


def _add_view(selection: Row, view: Row) -> None:
    """Add to a selection what the line of another of its views says."""
    selection.label = selection.label or view.label
    if view.channel != selection.channel:
        selection.channel = None  # it was drawn across several channels
    for name, text in view.others.items():
        selection.others[name] = selection.others[name] or text
    if not math.isnan(view.low_hz):
        selection.low_hz = view.low_hz
        selection.high_hz = view.high_hz


def _own_cells(selection: int, row: Row, channel: int, file_name: str) -> list[object]:
    """Return the cells under `HEADER`. Raven needs a channel and a band in every row."""
    start_s = row.start_s or 0.0
    return [
        selection,
        "Spectrogram 1",
        channel + 1,
        round(row.file_start_s + start_s, 9),
        round(row.file_start_s + row.end_s, 9),
        0.0 if math.isnan(row.low_hz) else row.low_hz,
        row.nyquist_hz if math.isnan(row.high_hz) else row.high_hz,
        file_name,
        start_s,
        row.label,
    ]


FORMAT = Format(
    "raven", header_finder(BEGIN_HEADERS, END_HEADERS), read, write, title="Raven selection table"
)
