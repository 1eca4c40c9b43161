"""Audacity label tracks."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from whaleview.tables.cells import Line, number, write_cells
from whaleview.tables.rows import BadRow, Format, Row, span


def find(lines: Sequence[Line]) -> int | None:
    def is_label(cells: list[str]) -> bool:
        times = len(cells) >= 2 and not any(cells[3:]) and number(cells[0]) <= number(cells[1])
        return times or cells[0] == "\\"

    # A line with one good time starts the table too, so that its bad one is named and not dropped.
    timed = [
        i
        for i, (_, cells) in enumerate(lines)
        if any(number(x) >= 0 for x in cells[:2]) and cells[1:]
    ]
    labels = sum(is_label(cells) for _, cells in lines)
    return timed[0] if timed and 2 * labels > len(timed) else None


def read(lines: Sequence[Line]) -> list[Row]:
    rows: list[Row] = []
    for line, cells in lines:
        first, second, text, *_ = (*cells, "", "")
        if first != "\\":
            rows.append(Row("", text, line, *span(line, first, second)))
        elif rows:
            # -1 stands for an edge that was left undefined.
            low_hz, high_hz = (hz if hz >= 0 else math.nan for hz in map(number, (second, text)))
            rows[-1].low_hz, rows[-1].high_hz = low_hz, high_hz
        else:
            raise BadRow(line, "frequencies come before any label")
    return rows


def write(rows: Sequence[Row], path: Path) -> None:
    def lines() -> Iterator[list[object]]:
        for row in rows:
            yield [f"{row.start_s or 0:.6f}", f"{row.end_s:.6f}", row.label]
            if not (math.isnan(row.low_hz) and math.isnan(row.high_hz)):
                yield ["\\", *(-1.0 if math.isnan(hz) else hz for hz in (row.low_hz, row.high_hz))]

    write_cells(path, lines(), "\t")


FORMAT = Format("audacity", find, read, write, one_file_each=True, title="Audacity labels")
