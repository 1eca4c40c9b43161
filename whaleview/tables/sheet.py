"""Find a table's header, and look up its columns by name."""

from collections.abc import Callable, Collection, Iterable, Sequence

from whaleview.base.labels import normalised
from whaleview.tables.rows import BadRow
from whaleview.tables.splitting import Line
from whaleview.tables.vocabulary import meaning

# In order of preference, as `normalised` spells them.
LABEL_HEADERS = (
    *("label", "annotation", "species", "class", "soundtype", "calltype", "verdict", "tags"),
    *("labels", "classlabel", "category", "target", "upcall", "isupcall", "whale", "call"),
)
TOTALS = {"total", "totals", "total:", "grand total", "sum"}
UNITS = {"", "-", "s", "(s)", "hz", "(hz)"}


class Sheet:
    """The lines of data under a header, each padded to the header's width."""

    def __init__(self, lines: Sequence[Line]) -> None:
        """The first line is the header."""
        self.header = lines[0][1]
        self._keys = [normalised(name) for name in self.header]
        width = len(self.header)
        self.lines = [
            (line, cells + [""] * (width - len(cells)))
            for line, cells in lines[1:]
            if cells != self.header and not _is_remark(cells)
        ]

    def column(self, *names: str) -> int | None:
        """Return the column of the first of these normalised names that the header has."""
        columns = self.columns(names)
        return columns[0] if columns else None

    def columns(self, names: Iterable[str]) -> list[int]:
        """Return the column of each of these normalised names that the header has."""
        return [self._keys.index(name) for name in names if name in self._keys]

    def label_column(self) -> int | None:
        """Choose the column of labels.

        A column called "label" always wins. Next comes the first candidate that holds a known
        label, then the first that holds any text.
        """
        candidates = self.columns(LABEL_HEADERS)
        if not candidates:
            return None
        self._require_namesakes_agree(candidates[0])
        if self._keys[candidates[0]] == "label":
            return candidates[0]
        texts = {column: self.texts(column) for column in candidates}
        with_known_labels = [
            column
            for column in candidates
            if any(meaning(text) is not None for text in texts[column])
        ]
        with_text = [column for column in candidates if texts[column]]
        return (with_known_labels or with_text or candidates)[0]

    def texts(self, column: int) -> set[str]:
        """Return the distinct texts in a column, without the empty one."""
        return {cells[column] for _, cells in self.lines} - {""}

    def other_columns(self, used: Collection[int | None]) -> dict[str, int]:
        """Return the named columns that are not among `used`, by their header."""
        return {
            name: column for column, name in enumerate(self.header) if name and column not in used
        }

    def _require_namesakes_agree(self, column: int) -> None:
        namesakes = [index for index, key in enumerate(self._keys) if key == self._keys[column]]
        if len(namesakes) == 1:
            return
        for line, cells in self.lines:
            if len({cells[index] for index in namesakes}) > 1:
                raise BadRow(line, f"the columns named '{self.header[column]}' disagree")


def header_finder(*groups: Collection[str]) -> Callable[[Sequence[Line]], int | None]:
    """Return a function that finds the first line with a name from each of these groups."""

    def find_header(lines: Sequence[Line]) -> int | None:
        for index, (_, cells) in enumerate(lines):
            names = {normalised(text) for text in cells}
            if all(names.intersection(group) for group in groups):
                return index
        return None

    return find_header


def cell(cells: Sequence[str], column: int | None) -> str:
    """Return a line's cell, which is empty if the table lacks the column."""
    return "" if column is None else cells[column]


def cells_by_header(cells: Sequence[str], columns: dict[str, int]) -> dict[str, str]:
    return {name: cells[column] for name, column in columns.items()}


def _is_remark(cells: list[str]) -> bool:
    """Return whether a line is a comment, a spreadsheet's total or a row of units."""
    first = cells[0].lower()
    if first.startswith("#"):
        return not any(cells[1:])
    if first in TOTALS:
        return True
    return first in UNITS and all(text.lower() in UNITS for text in cells)
