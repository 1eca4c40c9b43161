"""The row that every table format is read into and written from, and what a format provides."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import normalised
from whaleview.base.limits import MAX_TIME_S
from whaleview.tables.cells import number
from whaleview.tables.splitting import Line

# Given a file's first lines, return the index at which a table of some format starts.
StartFinder: TypeAlias = Callable[[Sequence[Line]], int | None]

MAX_CHANNEL_NUMBER = 2**15
# In whaleview's own tables of spans, this column has the class that the row's label is about.
# "class" would not do, because in many labs' tables that is the label itself.
CLASS_HEADER = "label_class"
# The mark in such a number may be a decimal mark or a thousands separator.
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?: s| Hz)?")
_LAST_MARK = re.compile(r"([.,])\d+[^.,]*$")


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
    channel_count: int = 1  # of the file, for writing formats that cannot leave the channel out
    has_namesake: bool = False  # another file has its file's name, which matters for writing


@dataclass(frozen=True)
class Format:
    """How to recognise, read and write one format of table."""

    name: str
    find_start: StartFinder
    read: Callable[[Sequence[Line]], list[Row]]
    write: Callable[[Sequence[Row], Path], None] | None = None
    has_spans: bool = True  # each row is a span of a recording, not a whole file
    one_file_each: bool = False  # it has no column for the audio's name
    has_other_columns: bool = True  # it can hold a row's `others`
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


def require_clear_decimals(lines: Sequence[Line], columns: Sequence[int]) -> None:
    """Refuse a number like 1,800 in these columns if the others have a decimal point, and so on.

    Without such evidence it is read as a decimal, since programs often write three decimals.
    """
    numbers = [
        (line, cells[column]) for line, cells in lines for column in columns if column < len(cells)
    ]
    all_text = "".join(text for _, text in numbers)
    if "," not in all_text or "." not in all_text:
        return
    decimal_marks = set()
    ambiguous = []
    for line, text in numbers:
        if match := _AMBIGUOUS_NUMBER.fullmatch(text):
            ambiguous.append((line, text, match[1]))
        elif match := _LAST_MARK.search(text):
            decimal_marks.add(match[1])
    for line, text, mark in ambiguous:
        if decimal_marks and mark not in decimal_marks:
            raise BadRow(
                line,
                f"'{text}' may or may not have a thousands separator. Save the table without them",
            )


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
