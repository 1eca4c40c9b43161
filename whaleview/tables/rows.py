"""The row that every table format is read into and written from, and what a format provides."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.tables.cells import number
from whaleview.tables.splitting import Line
from whaleview.tables.vocabulary import normalised

MAX_TIME_S = 1e9
MAX_CHANNEL_NUMBER = 2**15


@dataclass(slots=True)
class Row:
    """What a table says about one clip."""

    file: str  # as the table spells it; empty if it names none
    label: str
    line: int = 0
    start_s: float | None = None  # None for a whole file
    end_s: float = math.nan
    channel: int | None = None  # counted from 0; None if the table states none
    low_hz: float = math.nan
    high_hz: float = math.nan
    # Where the row's file begins in a sequence of files. When reading, NaN means that the row's
    # times may count from the start of such a sequence.
    file_start_s: float = 0.0
    others: dict[str, str] = field(default_factory=dict)  # the remaining cells, by header
    nyquist_hz: float = math.nan  # for writing formats that cannot leave a frequency out


@dataclass(frozen=True)
class Format:
    """How to recognise, read and write one format of table."""

    name: str
    # Given the file's first lines, return the index at which a table of this format starts.
    find_start: Callable[[Sequence[Line]], int | None]
    read: Callable[[Sequence[Line]], list[Row]]
    write: Callable[[Sequence[Row], Path], None] | None = None
    has_spans: bool = True  # each row is a span of a recording, not a whole file
    one_file_each: bool = False  # it has no column for the audio's name
    title: str = ""
    suffix: str = ".txt"


class BadRow(WhaleviewError):
    """A line of a table is wrong or ambiguous."""

    def __init__(self, line: int, why: str) -> None:
        super().__init__(f"line {line}: {why}.")


def parse_span(line: int, start: str, end: str) -> tuple[float, float]:
    """Return a row's start and end in seconds."""
    start_s = number(start)
    end_s = number(end)
    if not 0 <= start_s <= end_s < MAX_TIME_S:
        raise BadRow(line, f"'{start}' to '{end}' is not a span in seconds")
    return start_s, end_s


def parse_channel(line: int, text: str) -> int | None:
    """Return the channel counted from 0, or None for an empty cell. Tables count from 1."""
    if not text:
        return None
    value = number(text)
    if not (1 <= value <= MAX_CHANNEL_NUMBER and value.is_integer()):
        raise BadRow(line, f"'{text}' is not a channel number, counted from 1")
    return int(value) - 1


def parse_frequency(line: int, text: str) -> float:
    """Return a frequency in hertz, or NaN for a cell with no digits, such as an empty one or NA."""
    frequency_hz = number(text)
    if math.isnan(frequency_hz) and not text.startswith("#") and any(map(str.isdigit, text)):
        raise BadRow(line, f"'{text}' is not a frequency in Hz")
    return frequency_hz


def with_other_columns(
    header: Sequence[str], rows: Sequence[Row], own_cells: Iterable[Sequence[object]]
) -> Iterator[Sequence[object]]:
    """Yield a format's header and each row's own cells, followed by the rows' other columns."""
    taken = {normalised(name) for name in header}
    names = dict.fromkeys(name for row in rows for name in row.others)
    extra = [name for name in names if normalised(name) not in taken]
    yield [*header, *extra]
    for row, cells in zip(rows, own_cells, strict=True):
        yield [*cells, *(row.others.get(name, "") for name in extra)]
