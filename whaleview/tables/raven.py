"""Raven selection tables."""

import math
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from whaleview.tables.cells import Line, number, write_cells
from whaleview.tables.rows import Format, Row, Sheet, cell, channel, header_with, span, with_others

HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"),
    *("High Freq (Hz)", "Begin File", "File Offset (s)", "Annotation"),
)
BEGIN, END = ("begintimes", "begintime"), ("endtimes", "endtime")
# Raven rounds File Offset to 3 or 4 decimals.
ROUNDING_S = 0.001


def read(lines: Sequence[Line]) -> list[Row]:
    sheet = Sheet(lines)
    begin, end, label = sheet.column(*BEGIN), sheet.column(*END), sheet.label_column()
    names = ("selection", "view", "channel", "lowfreqhz", "highfreqhz", "beginfile", "fileoffsets")
    used = [sheet.column(name) for name in names]
    selection, _, track, low, high, file, offset = used
    folder = sheet.column("beginpath")
    others = sheet.others([begin, end, *used])
    rows: dict[object, Row] = {}
    for line, cells in sheet.lines:
        start_s, end_s = span(line, cell(cells, begin), cell(cells, end))
        name = cell(cells, folder) or cell(cells, file)
        row = Row(name, cell(cells, label), line, start_s, end_s, channel(line, cell(cells, track)))
        if name and cell(cells, offset):
            offset_s = span(line, cell(cells, offset), cell(cells, offset))[0]
            if abs(offset_s - start_s) > ROUNDING_S:
                row.start_s, row.end_s = offset_s, offset_s + end_s - start_s
        elif name:
            row.file_start_s = math.nan
        # A selection has a row for each view. Joined tables reuse numbers, but not with one span.
        row = rows.setdefault((cell(cells, selection) or line, name, start_s, end_s), row)
        row.label = row.label or cell(cells, label)
        row.others |= {key: text for key, text in others(cells).items() if not row.others.get(key)}
        if not math.isnan(number(cell(cells, low))):
            row.low_hz, row.high_hz = number(cell(cells, low)), number(cell(cells, high))
    return list(rows.values())


def write(rows: Sequence[Row], path: Path) -> None:
    def own(selection: int, row: Row) -> list[object]:
        start_s = row.start_s or 0.0
        times = [round(row.file_start_s + time_s, 9) for time_s in (start_s, row.end_s)]
        where = [PureWindowsPath(row.file).name, start_s]
        low_hz = 0.0 if math.isnan(row.low_hz) else row.low_hz
        high_hz = row.nyquist_hz if math.isnan(row.high_hz) else row.high_hz
        return [
            selection,
            "Spectrogram 1",
            row.channel + 1,
            *times,
            low_hz,
            high_hz,
            *where,
            row.label,
        ]

    # Where two folders hold files of one name, only the path tells them apart.
    if len({row.file for row in rows}) > len({PureWindowsPath(row.file).name for row in rows}):
        for row in rows:
            row.others["Begin Path"] = row.file
    cells = (own(selection, row) for selection, row in enumerate(rows, 1))
    write_cells(path, with_others(HEADER, rows, cells), "\t")


FORMAT = Format("raven", header_with(BEGIN, END), read, write, title="Raven selection table")
