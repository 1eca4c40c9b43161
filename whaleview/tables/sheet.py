"""A table's cells, held by column so that a million rows take little memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.dtypes import StringDType

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.labels import normalised
from whaleview.tables.cells import number
from whaleview.tables.splitting import Line

# With more rows in hand at once, Python's garbage collector takes half the time.
ROWS_PER_STEP = 500
SAMPLE_CELLS = 50
# A header that an earlier column has too gets this, and then its own number.
REPEAT_MARK = " (column "
TOTALS = {"total", "totals", "total:", "grand total", "sum"}
UNITS = {"", "-", "s", "(s)", "hz", "(hz)"}


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows under a header. Each column is an array of texts, with one for each row."""

    header: Sequence[str]  # every name is different; a column with none is called "column 3"
    columns: Sequence[Array]
    lines: Ints  # each row's line in its file
    is_too_wide: Mask  # it had more cells than the header
    unnamed: frozenset[int] = frozenset()  # the columns that had no header

    @classmethod
    def of(cls, header: Sequence[str], lines: Iterable[Line]) -> "Sheet":
        """Gather lines of cells, without comments, rows of units and repeats of the header."""
        width = len(header)
        pieces: list[list[Array]] = [[np.array([], StringDType())] for _ in header]
        numbers: list[int] = []
        too_wide = []
        rest = iter(lines)
        while step := list(islice(rest, ROWS_PER_STEP)):
            rows = []
            for line, cells in step:
                if cells == header or _is_remark(cells):
                    continue
                if len(cells) != width:
                    if any(cells[width:]):
                        too_wide.append(len(numbers))
                    cells = [*cells, *[""] * width][:width]
                numbers.append(line)
                rows.append(cells)
            for piece, texts in zip(pieces, zip(*rows, strict=True), strict=False):
                piece.append(np.array(texts, StringDType()))
        columns = [np.concatenate(pieces.pop(0)) for _ in header]
        is_too_wide = np.zeros(len(numbers), bool)
        is_too_wide[too_wide] = True
        unnamed = frozenset(index for index, name in enumerate(header) if not name)
        return cls(_distinct_names(header), columns, np.array(numbers, int), is_too_wide, unnamed)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def keys(self) -> list[str]:
        """Each header as `normalised` spells it. Two columns with one name have one key."""
        return [normalised(name.partition(REPEAT_MARK)[0]) for name in self.header]

    def position(self, header: str) -> int | None:
        """Find a column by its header: as it is spelt, or else in any case and punctuation."""
        if header in self.header:
            return self.header.index(header)
        key = normalised(header)
        return self.keys.index(key) if key in self.keys else None

    def key_of(self, header: str) -> str:
        return self.keys[self.header.index(header)]

    def __getitem__(self, header: str) -> Array:
        position = self.position(header)
        assert position is not None, header
        return self.columns[position]

    def sample(self, position: int) -> list[str]:
        """Return the first few cells of a column that are not empty."""
        return self._samples[position]

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns]

    def take(self, rows: Array) -> "Sheet":
        """Return these rows, given as indices or as a mask."""
        columns = [column[rows] for column in self.columns]
        return replace(
            self, columns=columns, lines=self.lines[rows], is_too_wide=self.is_too_wide[rows]
        )

    def is_total(self) -> Mask:
        """Return which rows begin as a spreadsheet's total does. A file may be named so too."""
        first = self.columns[0]
        is_total = np.zeros(len(self), bool)
        is_short = np.strings.str_len(first) <= max(map(len, TOTALS))
        rows = np.flatnonzero(is_short & ~np.strings.isdecimal(first))
        is_total[rows] = [text.lower() in TOTALS for text in first[rows].tolist()]
        return is_total

    @cached_property
    def _samples(self) -> list[list[str]]:
        return [
            column[np.flatnonzero(column != "")[:SAMPLE_CELLS]].tolist() for column in self.columns
        ]


def factorize(texts: Array) -> tuple[list[str], Ints]:
    """Return the distinct texts of a column in order of appearance, and each row's index."""
    cells = texts.tolist()
    index_of = {text: index for index, text in enumerate(dict.fromkeys(cells))}
    return list(index_of), np.fromiter(map(index_of.__getitem__, cells), np.intp, len(cells))


def are_numbers(texts: Sequence[str]) -> bool:
    """Return whether half or more of some cells are numbers. A few bad rows change nothing."""
    return 2 * sum(not np.isnan(number(text)) for text in texts) >= len(texts) > 0


def _distinct_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, name in enumerate(header, 1):
        name = name or f"column {position}"
        names[f"{name}{REPEAT_MARK}{position})" if name in names else name] = None
    return list(names)


def _is_remark(cells: list[str]) -> bool:
    """Return whether a line is a comment or a row of units."""
    first = cells[0]
    if first.startswith("#"):
        return not any(cells[1:])
    return len(first) <= 4 and first.lower() in UNITS and all(one.lower() in UNITS for one in cells)
