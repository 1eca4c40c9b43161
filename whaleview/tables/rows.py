"""What every format is read into and written from, and the help that formats share."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.tables.cells import Line, number
from whaleview.tables.vocabulary import meaning, plain

LABEL_HEADERS = (
    *("label", "annotation", "species", "class", "soundtype", "calltype", "verdict", "tags"),
    *("labels", "classlabel", "category", "target", "upcall", "isupcall", "whale", "call"),
)
TOTALS = {"total", "totals", "total:", "grand total", "sum"}
UNITS = {"", "-", "s", "(s)", "hz", "(hz)"}


@dataclass(slots=True)
class Row:
    file: str  # as the table spells it; empty if it names none
    label: str
    line: int = 0
    start_s: float | None = None  # None for a whole clip
    end_s: float = math.nan
    channel: int = 0
    low_hz: float = math.nan
    high_hz: float = math.nan
    # Where the row's file begins in a sequence of files. NaN if the times may count through one.
    file_start_s: float = 0.0
    others: dict[str, str] = field(default_factory=dict)
    nyquist_hz: float = math.nan  # for formats that cannot leave a frequency out


@dataclass(frozen=True)
class Format:
    name: str
    find: Callable[[Sequence[Line]], int | None]  # among the first lines, where the table starts
    read: Callable[[Sequence[Line]], list[Row]]
    write: Callable[[Sequence[Row], Path], None] | None = None
    one_file_each: bool = False  # it has no column for the audio's name
    title: str = ""
    suffix: str = ".txt"


class BadRow(WhaleviewError):
    def __init__(self, line: int, why: str) -> None:
        super().__init__(f"line {line}: {why}.")


class Sheet:
    """Lines under a header, with columns found by name in any letter case."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.header = lines[0][1]
        self._keys = [plain(name) for name in self.header]
        width = len(self.header)
        self.lines = [
            (line, cells + [""] * (width - len(cells)))
            for line, cells in lines[1:]
            if cells != self.header and not _is_aside(cells)
        ]

    def column(self, *names: str) -> int | None:
        return next(self.columns(names), None)

    def columns(self, names: Iterable[str]) -> Iterator[int]:
        return (self._keys.index(name) for name in names if name in self._keys)

    def label_column(self) -> int | None:
        """The likeliest header whose column holds a label that whaleview knows, else any text."""
        candidates = list(self.columns(LABEL_HEADERS))
        for column in candidates[:1]:
            twins = [i for i, key in enumerate(self._keys) if key == self._keys[column]]
            for line, cells in self.lines if len(twins) > 1 else ():
                if len({cells[twin] for twin in twins}) > 1:
                    raise BadRow(line, f"the columns named '{self.header[column]}' disagree")
        for holds in (lambda text: text and meaning(text) is not None, bool):
            for column in candidates:
                is_own = self._keys[column] == "label"
                if is_own or any(map(holds, {cells[column] for _, cells in self.lines})):
                    return column
        return next(iter(candidates), None)

    def others(self, used: Collection[int | None]) -> Callable[[list[str]], dict[str, str]]:
        """A function from a line's cells to those of the columns that are not `used`."""
        kept = [(i, name) for i, name in enumerate(self.header) if name and i not in used]
        return lambda cells: {name: cells[i] for i, name in kept}


def _is_aside(cells: list[str]) -> bool:
    """A comment, a row of units under the header, or a spreadsheet's total."""
    first = cells[0].lower()
    if first.startswith("#"):
        return not any(cells[1:])
    return first in TOTALS or (first in UNITS and all(cell.lower() in UNITS for cell in cells))


def header_with(*groups: Collection[str]) -> Callable[[Sequence[Line]], int | None]:
    """Finds the first line that has a name from each group."""

    def find(lines: Sequence[Line]) -> int | None:
        for index, (_, cells) in enumerate(lines):
            if all(any(plain(cell) in group for cell in cells) for group in groups):
                return index
        return None

    return find


def cell(cells: Sequence[str], column: int | None) -> str:
    return "" if column is None else cells[column]


def span(line: int, start: str, end: str) -> tuple[float, float]:
    start_s, end_s = number(start), number(end)
    if not 0 <= start_s <= end_s < 1e9:
        raise BadRow(line, f"'{start}' to '{end}' is not a span in seconds")
    return start_s, end_s


def channel(line: int, text: str) -> int:
    """Tables count channels from 1."""
    value = number(text) if text else 1.0
    if not (1 <= value <= 2**15 and value.is_integer()):
        raise BadRow(line, f"'{text}' is not a channel number, counted from 1")
    return int(value) - 1


def with_others(
    header: Sequence[str], rows: Sequence[Row], own: Iterable[Sequence[object]]
) -> Iterator[Sequence[object]]:
    """The header and each row's `own` cells, followed by the columns that came with the rows."""
    taken = {plain(name) for name in header}
    names = dict.fromkeys(name for row in rows for name in row.others)
    extra = [name for name in names if plain(name) not in taken]
    yield [*header, *extra]
    for row, cells in zip(rows, own, strict=True):
        yield [*cells, *(row.others.get(name, "") for name in extra)]
