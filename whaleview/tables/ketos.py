"""Write ketos annotation tables."""

from collections.abc import Sequence
from pathlib import Path

from whaleview.tables.cells import write_cells
from whaleview.tables.rows import Format, Row, with_other_columns

HEADER = ("filename", "start", "end", "label", "freq_min", "freq_max", "channel")


def write(rows: Sequence[Row], path: Path) -> None:
    write_cells(path, with_other_columns(HEADER, rows, map(_own_cells, rows)))


def _own_cells(row: Row) -> list[object]:
    channel_number = None if row.channel is None else row.channel + 1
    return [row.file, row.start_s, row.end_s, row.label, row.low_hz, row.high_hz, channel_number]


FORMAT = Format("ketos", "ketos table", write, suffix=".csv")
