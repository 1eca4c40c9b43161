"""Read the columns that Raven and ketos tables have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from whaleview.tables.rows import (
    Row,
    parse_channel,
    parse_frequency,
    parse_span,
    require_clear_decimals,
)
from whaleview.tables.sheet import Sheet, cell, cells_by_header


@dataclass(frozen=True)
class SpanColumns:
    """Which column of a sheet holds each part of a span. Each is None if the sheet lacks it."""

    file: int | None
    start: int | None
    end: int | None
    low_hz: int | None
    high_hz: int | None
    channel: int | None


def read_spans(sheet: Sheet, columns: SpanColumns, also_used: Sequence[int | None]) -> list[Row]:
    """Return a row for each of the sheet's lines. Unused columns go into its `others`."""
    numeric = [columns.start, columns.end, columns.low_hz, columns.high_hz]
    require_clear_decimals(sheet.lines, [column for column in numeric if column is not None])
    label = sheet.label_column()
    other_columns = sheet.other_columns([columns.file, columns.channel, *numeric, *also_used])
    rows = []
    for line, cells in sheet.lines:
        start_s, end_s = parse_span(line, cell(cells, columns.start), cell(cells, columns.end))
        row = Row(
            file=cell(cells, columns.file),
            label=cell(cells, label),
            line=line,
            start_s=start_s,
            end_s=end_s,
            channel=parse_channel(line, cell(cells, columns.channel)),
            low_hz=parse_frequency(line, cell(cells, columns.low_hz)),
            high_hz=parse_frequency(line, cell(cells, columns.high_hz)),
            others=cells_by_header(cells, other_columns),
        )
        rows.append(row)
    return rows
