"""Find the tables in a file: their separator or sheet, and the line that is their header."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from whaleview.audio.finding import is_audio
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import normalised
from whaleview.tables import audacity, databases, headers, workbooks
from whaleview.tables.cells import number
from whaleview.tables.datetimes import is_datetime
from whaleview.tables.sheet import Sheet
from whaleview.tables.splitting import Line, cleaned, require_size, text_splits
from whaleview.tables.vocabulary import meaning

HEAD_LINES = 100
# A limited number of rows is taken from this much of a text file.
HEAD_BYTES = 2**18

# Given a table's first lines, return the index of the one at which it starts, if it does.
StartFinder: TypeAlias = Callable[[Sequence[Line]], int | None]


@dataclass(frozen=True, eq=False)
class Part:
    """A text file, one sheet of a workbook, or one table of a database."""

    name: str  # empty for a text file
    splits: Sequence["Split"]  # one for each separator, with the space last
    error: WhaleviewError | None  # the first that any separator gave
    is_in_database: bool = False

    @property
    def is_empty(self) -> bool:
        return not self.error and not any(split.head for split in self.splits)


@dataclass(frozen=True, eq=False)
class Split:
    """One way to split a file into cells. Only its first lines have been read."""

    head: list[Line]
    rest: Iterator[Line]
    above: Sequence[Line] = ()  # the lines of the title

    @property
    def multi_cell_lines(self) -> int:
        return sum(len(cells) > 1 for _, cells in self.head)

    @property
    def is_mostly_split(self) -> bool:
        return 2 * self.multi_cell_lines > len(self.head)

    def lines(self, max_count: int | None = None) -> Iterator[Line]:
        return islice(chain(self.head, self.rest), max_count)

    def under_header(self, max_rows: int | None = None) -> Sheet:
        """Read the rows, with the first line as their header."""
        return Sheet.of(self.head[0][1], islice(self.lines(), 1, max_rows and max_rows + 1))


@dataclass(frozen=True, eq=False)
class FoundSheet:
    """A table's cells, and the text above its header."""

    sheet: Sheet
    title_lines: Sequence[str]


def parts_of(path: Path, is_head_enough: bool = False) -> Iterator[Part]:
    """Yield each part of a file that may hold a table."""
    require(path.is_file(), f"There is no table at {path}.")
    with path.open("rb") as file:
        signature = file.read(len(databases.SQLITE_SIGNATURE))
    # A database is read a table at a time, and may hold much else.
    if signature == databases.SQLITE_SIGNATURE:
        for name, lines in databases.database_tables(path):
            yield _part(path, name, [lines], is_in_database=True)
        return
    require_size(path, path.stat().st_size)
    if signature.startswith(workbooks.XLSX_SIGNATURE):
        read = workbooks.streamed_xlsx_sheets if is_head_enough else workbooks.xlsx_sheets
        yield from (_part(path, name, [lines]) for name, lines in read(path))
    elif signature.startswith(workbooks.XLS_SIGNATURE):
        yield from (_part(path, name, [lines]) for name, lines in workbooks.xls_sheets(path))
    else:
        yield _part(path, "", text_splits(path, HEAD_BYTES if is_head_enough else None))


def find_sheet(part: Part, stated: Sequence[str], max_rows: int | None) -> FoundSheet | None:
    """Read the table in a part. `stated` are headers that the user has named, in any table."""
    wanted = {normalised(header) for header in stated}
    if split := best_split(part, partial(_header_with_roles, wanted)):
        sheet = split.under_header(max_rows)
    elif split := best_split(part, audacity.find_start):
        sheet = Sheet.of(audacity.HEADER, audacity.with_frequencies(split.lines(max_rows)))
    elif split := best_split(part, _first_line_of_data):
        sheet = _without_known_header(split, max_rows)
    elif split := best_split(part, _first_wide_line):
        sheet = split.under_header(max_rows)
    else:
        return None
    return FoundSheet(sheet, [" ".join(cells) for _, cells in split.above])


def best_split(part: Part, find_start: StartFinder) -> Split | None:
    """Return the split in which a table is best found, from the table's first line, if any."""
    is_one_column = not any(split.multi_cell_lines > 1 for split in part.splits)
    # Most texts hold spaces, so they separate cells only if nothing else does.
    others = part.splits[:-1]
    fitting = []
    for split in others if any(one.is_mostly_split for one in others) else part.splits:
        start = find_start(split.head)
        if start is not None:
            fitting.append(Split(split.head[start:], split.rest, split.head[:start]))
    # The true separator splits the most lines. A tie goes to the earlier separator.
    best = max(fitting, key=lambda split: split.multi_cell_lines, default=None)
    is_table = best and (best.is_mostly_split or is_one_column or len(best.head) <= 2)
    return best if is_table else None


def _part(
    path: Path, name: str, splits: Sequence[Iterator[Line]], is_in_database: bool = False
) -> Part:
    read = []
    first_error = None
    for lines in splits:
        rest = cleaned(path, lines)
        try:
            read.append(Split(list(islice(rest, HEAD_LINES)), rest))
        except WhaleviewError as error:  # a good table may fail with the wrong separator
            first_error = first_error or error
    return Part(name, read, first_error, is_in_database)


def _header_with_roles(stated: set[str], lines: Sequence[Line]) -> int | None:
    """Find the first of the lines that name the most roles."""
    counts = []
    for index, (_, cells) in enumerate(lines):
        count = 0
        if 2 * sum(text[:1].isdigit() for text in cells) <= len(cells) and not any(
            map(is_audio, cells)
        ):
            keys = [normalised(text) for text in cells]
            count = headers.role_count(keys) + len(stated.intersection(keys))
        # One word of a title can be "time". Such a header must be as wide as the next line.
        following = lines[index + 1][1] if index + 1 < len(lines) else cells
        counts.append(count if count > 1 or len(following) == len(cells) else 0)
        if count > 2 and len(following) == len(cells):
            break
    return counts.index(max(counts)) if any(counts) else None


def _first_line_of_data(lines: Sequence[Line]) -> int | None:
    """Find the first line that has a file's name, a label or a date-time among several cells."""
    for index, (_, cells) in enumerate(lines):
        filled = [text for text in cells if text]
        if len(filled) >= 2 and any(
            is_audio(text) or is_datetime(text) or meaning(text) is not None for text in filled
        ):
            return index
    return None


def _first_wide_line(lines: Sequence[Line]) -> int | None:
    """Find a header that whaleview does not know, so that the user can give it roles."""
    widths = [len(cells) for _, cells in lines]
    is_table = len(lines) > 1 and widths[-1] > 1 and widths.count(widths[-1]) > len(lines) / 2
    return widths.index(widths[-1]) if is_table else None


def _without_known_header(split: Split, max_rows: int | None) -> Sheet:
    """The line above the rows is their header if it is as wide, and holds no number."""
    width = max(len(cells) for _, cells in split.head)
    header = split.above[-1][1] if split.above else []
    if len(header) != width or not all(math.isnan(number(text)) for text in header):
        header = [""] * width
    return Sheet.of(header, split.lines(max_rows))
