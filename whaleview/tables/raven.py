"""Write Raven selection tables."""

import math
from collections.abc import Sequence
from itertools import starmap
from pathlib import Path, PureWindowsPath

from whaleview.tables.cells import write_cells
from whaleview.tables.rows import Format, Row, with_other_columns

HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"),
    *("High Freq (Hz)", "Begin File", "File Offset (s)", "Annotation", "Begin Path"),
)


def write(rows: Sequence[Row], path: Path) -> None:
    """Write a selection for each row. With no channel, it has a line for each of the file's."""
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


def _own_cells(selection: int, row: Row, channel: int, file_name: str) -> list[object]:
    """Return the cells under `HEADER`. Raven needs a channel and a band in every row."""
    start_s = row.start_s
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
        row.full_path,  # without it, Raven cannot open the table together with its audio
    ]


FORMAT = Format("raven", "Raven selection table", write)
