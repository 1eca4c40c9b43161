"""Read and write ketos annotation tables. Any table with a start and an end in seconds is one."""

from collections.abc import Sequence
from pathlib import Path

from whaleview.tables.cells import write_cells
from whaleview.tables.rows import (
    Format,
    Row,
    parse_channel,
    parse_frequency,
    parse_span,
    with_other_columns,
)
from whaleview.tables.sheet import Sheet, cell, cells_by_header, header_finder
from whaleview.tables.splitting import Line

HEADER = ("filename", "start", "end", "label", "freq_min", "freq_max", "channel")
# The headers that are accepted when reading, as `normalised` spells them.
FILE_HEADERS = ("filename", "file", "path", "filepath", "soundfile", "recording", "audiofile")
START_HEADERS = ("start", "starts", "starttime", "starttimes")
END_HEADERS = ("end", "ends", "endtime", "endtimes")


def find_start(lines: Sequence[Line]) -> int | None:
    # whaleview's own export has a start and an end too, but its rows are clips with names.
    if header_finder(["clipname"])(lines) is not None:
        return None
    return header_finder(START_HEADERS, END_HEADERS)(lines)


def read(lines: Sequence[Line]) -> list[Row]:
    sheet = Sheet(lines)
    file = sheet.column(*FILE_HEADERS)
    start = sheet.column(*START_HEADERS)
    end = sheet.column(*END_HEADERS)
    low = sheet.column("freqmin")
    high = sheet.column("freqmax")
    channel = sheet.column("channel")
    label = sheet.label_column()
    other_columns = sheet.other_columns([file, start, end, low, high, channel])
    rows = []
    for line, cells in sheet.lines:
        start_s, end_s = parse_span(line, cell(cells, start), cell(cells, end))
        row = Row(
            file=cell(cells, file),
            label=cell(cells, label),
            line=line,
            start_s=start_s,
            end_s=end_s,
            channel=parse_channel(line, cell(cells, channel)),
            low_hz=parse_frequency(line, cell(cells, low)),
            high_hz=parse_frequency(line, cell(cells, high)),
            others=cells_by_header(cells, other_columns),
        )
        rows.append(row)
    return rows


def write(rows: Sequence[Row], path: Path) -> None:
    write_cells(path, with_other_columns(HEADER, rows, map(_own_cells, rows)))


def _own_cells(row: Row) -> list[object]:
    channel_number = None if row.channel is None else row.channel + 1
    return [row.file, row.start_s, row.end_s, row.label, row.low_hz, row.high_hz, channel_number]


FORMAT = Format("ketos", find_start, read, write, title="ketos table", suffix=".csv")
