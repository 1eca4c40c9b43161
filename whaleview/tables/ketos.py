"""Read and write ketos annotation tables. Any table with a start and an end in seconds is one."""

from collections.abc import Sequence
from pathlib import Path

from whaleview.tables.cells import write_cells
from whaleview.tables.rows import Format, Row, with_other_columns
from whaleview.tables.sheet import Sheet, header_finder
from whaleview.tables.span_columns import SpanColumns, read_spans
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
    columns = SpanColumns(
        file=sheet.column(*FILE_HEADERS),
        start=sheet.column(*START_HEADERS),
        end=sheet.column(*END_HEADERS),
        low_hz=sheet.column("freqmin"),
        high_hz=sheet.column("freqmax"),
        channel=sheet.column("channel"),
    )
    return read_spans(sheet, columns, also_used=[])


def write(rows: Sequence[Row], path: Path) -> None:
    write_cells(path, with_other_columns(HEADER, rows, map(_own_cells, rows)))


def _own_cells(row: Row) -> list[object]:
    channel_number = None if row.channel is None else row.channel + 1
    return [row.file, row.start_s, row.end_s, row.label, row.low_hz, row.high_hz, channel_number]


FORMAT = Format("ketos", find_start, read, write, title="ketos table", suffix=".csv")
