"""ketos annotation tables, and any other with a start and an end in seconds."""

from collections.abc import Sequence
from pathlib import Path

from whaleview.tables.cells import Line, number, write_cells
from whaleview.tables.rows import Format, Row, Sheet, cell, channel, header_with, span, with_others

FILE = ("filename", "file", "path", "filepath", "soundfile", "recording", "audiofile")
START, END = ("start", "starts", "starttime", "starttimes"), ("end", "ends", "endtime", "endtimes")
HEADER = ("filename", "start", "end", "label", "freq_min", "freq_max", "channel")


def find(lines: Sequence[Line]) -> int | None:
    # whaleview's own export has these columns too, but its rows are clips with names.
    is_export = header_with(("clipname",))(lines) is not None
    return None if is_export else header_with(START, END)(lines)


def read(lines: Sequence[Line]) -> list[Row]:
    sheet = Sheet(lines)
    used = [
        sheet.column(*names) for names in (FILE, START, END, ["freqmin"], ["freqmax"], ["channel"])
    ]
    file, start, end, low, high, track = used
    label, others = sheet.label_column(), sheet.others(used)
    return [
        Row(
            cell(cells, file),
            cell(cells, label),
            line,
            *span(line, cell(cells, start), cell(cells, end)),
            channel=channel(line, cell(cells, track)),
            low_hz=number(cell(cells, low)),
            high_hz=number(cell(cells, high)),
            others=others(cells),
        )
        for line, cells in sheet.lines
    ]


def write(rows: Sequence[Row], path: Path) -> None:
    own = (
        [row.file, row.start_s, row.end_s, row.label, row.low_hz, row.high_hz, row.channel + 1]
        for row in rows
    )
    write_cells(path, with_others(HEADER, rows, own))


FORMAT = Format("ketos", find, read, write, title="ketos table", suffix=".csv")
