"""Read and write Audacity label tracks.

A label is a line of start, end and text. A line that starts with a backslash gives the
frequencies of the label above it.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from whaleview.tables.cells import number, write_cells
from whaleview.tables.rows import (
    BadRow,
    Format,
    Row,
    parse_frequency,
    parse_span,
    require_clear_decimals,
)
from whaleview.tables.splitting import Line

FREQUENCY_MARK = "\\"
UNDEFINED_HZ = -1.0


def find_start(lines: Sequence[Line]) -> int | None:
    # One good time is enough to start the table, so that a bad one beside it is reported.
    timed = [index for index, (_, cells) in enumerate(lines) if _has_a_time(cells)]
    well_formed_count = sum(_is_well_formed(cells) for _, cells in lines)
    if timed and 2 * well_formed_count > len(timed):
        return timed[0]
    return None


def read(lines: Sequence[Line]) -> list[Row]:
    require_clear_decimals(lines, columns=[0, 1])
    rows: list[Row] = []
    for line, cells in lines:
        first, second, third = [*cells, "", ""][:3]
        if first != FREQUENCY_MARK:
            start_s, end_s = parse_span(line, first, second)
            rows.append(Row(file="", label=third, line=line, start_s=start_s, end_s=end_s))
        elif rows:
            rows[-1].low_hz = _defined_frequency(line, second)
            rows[-1].high_hz = _defined_frequency(line, third)
        else:
            raise BadRow(line, "frequencies come before any label")
    return rows


def write(rows: Sequence[Row], path: Path) -> None:
    write_cells(path, _lines(rows), "\t")


def _lines(rows: Sequence[Row]) -> Iterator[list[object]]:
    for row in rows:
        yield [f"{row.start_s or 0:.6f}", f"{row.end_s:.6f}", row.label]
        band_hz = (row.low_hz, row.high_hz)
        if not all(map(math.isnan, band_hz)):
            yield [FREQUENCY_MARK, *(UNDEFINED_HZ if math.isnan(hz) else hz for hz in band_hz)]


def _has_a_time(cells: list[str]) -> bool:
    return len(cells) >= 2 and (number(cells[0]) >= 0 or number(cells[1]) >= 0)


def _is_well_formed(cells: list[str]) -> bool:
    if cells[0] == FREQUENCY_MARK:
        return True
    return len(cells) >= 2 and not any(cells[3:]) and number(cells[0]) <= number(cells[1])


def _defined_frequency(line: int, text: str) -> float:
    frequency_hz = parse_frequency(line, text)
    return frequency_hz if frequency_hz >= 0 else math.nan


FORMAT = Format(
    "audacity",
    find_start,
    read,
    write,
    one_file_each=True,
    has_other_columns=False,
    title="Audacity labels",
)
