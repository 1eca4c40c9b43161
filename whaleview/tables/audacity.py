"""Read and write Audacity label tracks.

A label is a line of start, end and text. A line that starts with a backslash gives the
frequencies of the label above it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from whaleview.tables.cells import number, write_cells
from whaleview.tables.rows import Format, Row
from whaleview.tables.splitting import Line

FREQUENCY_MARK = "\\"
UNDEFINED_HZ = -1.0
HEADER = ("start (s)", "end (s)", "label", "low (Hz)", "high (Hz)")


def find_start(lines: Sequence[Line]) -> int | None:
    """Return the index of the first label, if these are the first lines of a label track."""
    # One good time is enough to start the table, so that a bad one beside it is reported.
    timed = [index for index, (_, cells) in enumerate(lines) if _has_a_time(cells)]
    well_formed_count = sum(_is_well_formed(cells) for _, cells in lines)
    if timed and 2 * well_formed_count > len(timed):
        return timed[0]
    return None


def with_frequencies(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield the cells under `HEADER` for each label, taking in its line of frequencies."""
    label: Line | None = None
    for line, cells in lines:
        first, second, third = [*cells, "", ""][:3]
        if first == FREQUENCY_MARK and label:
            label[1].extend((second, third))
            continue
        if label:
            yield label
        label = (line, [first, second, third])
    if label:
        yield label


def write(rows: Sequence[Row], path: Path) -> None:
    write_cells(path, _lines(rows), "\t")


def _lines(rows: Sequence[Row]) -> Iterator[list[object]]:
    for row in rows:
        yield [f"{row.start_s:.6f}", f"{row.end_s:.6f}", row.label]
        band_hz = (row.low_hz, row.high_hz)
        if not all(map(math.isnan, band_hz)):
            yield [FREQUENCY_MARK, *(UNDEFINED_HZ if math.isnan(hz) else hz for hz in band_hz)]


def _has_a_time(cells: list[str]) -> bool:
    return len(cells) >= 2 and (number(cells[0]) >= 0 or number(cells[1]) >= 0)


def _is_well_formed(cells: list[str]) -> bool:
    if cells[0] == FREQUENCY_MARK:
        return True
    return len(cells) >= 2 and not any(cells[3:]) and number(cells[0]) <= number(cells[1])


FORMAT = Format("audacity", "Audacity labels", write, one_file_each=True, has_other_columns=False)
