"""Keep count of where every row of an import went, and of why any went nowhere."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.base.report import NAMES_SHOWN, Report, counted, some_of
from whaleview.importing.entries import Entries
from whaleview.tables.roles import Role
from whaleview.tables.table import BadRows, Table

LABEL_WORDS = {CALL: "yes", NOT_CALL: "no", POSSIBLE: "possible", UNLABELLED: "unlabelled"}
LONGEST_CELL_SHOWN = 40


class RowFilter:
    """The rows of one table that are still to be imported. It reports those that it drops."""

    def __init__(self, table: Table, report: Report) -> None:
        self.table = table
        self.is_kept = np.ones(len(table), bool)
        self.skipped_count = 0
        self.no_audio_count = 0
        # A row that is named like a spreadsheet's total is one, unless a file has that name.
        self._may_be_total = table.sheet.is_total()
        self._report = report

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.is_kept)

    @property
    def is_data(self) -> Mask:
        """Which rows are not totals."""
        return np.asarray(self.is_kept | ~self._may_be_total)

    def skip(self, bad: BadRows) -> None:
        """Drop rows that are wrong, and name them."""
        rows = self._drop(bad.rows)
        if len(rows):
            self.skipped_count += len(rows)
            lines = some_of([self._line(row, bad.headers) for row in rows[:NAMES_SHOWN]], len(rows))
            self._report.skipped.append(
                f"{self.table.title}: {counted(len(rows), 'row')}, because {bad.why}: {lines}"
            )

    def lacks_audio(self, is_without: Mask, advice: str = "") -> None:
        """Drop rows whose audio was not given."""
        rows = self._drop(is_without)
        if not len(rows):
            return
        self.no_audio_count += len(rows)
        layout = self.table.layout
        if any(self.table.files[0]):
            names, name_of_row = self.table.files
            examples = some_of([names[index] for index in np.unique(name_of_row[rows]).tolist()])
        else:
            times = layout.headers(Role.DEPLOYMENT, Role.DATETIME)
            examples = some_of([self._line(row, times) for row in rows[:NAMES_SHOWN]], len(rows))
        message = f"{counted(len(rows), 'row')} of {self.table.title} had no audio: {examples}."
        # A table often covers more audio than was given, but one that matches none was not used.
        lines = self._report.notes if self.is_kept.any() else self._report.skipped
        lines.append(f"{message} {advice}".strip())

    def note(self, text: str) -> None:
        self._report.notes.append(f"{self.table.title}: {text}")

    def _drop(self, is_dropped: Mask) -> Ints:
        rows = np.flatnonzero(is_dropped & self.is_kept & ~self._may_be_total)
        self.is_kept &= ~is_dropped
        return rows

    def _line(self, row: int, headers: Sequence[str]) -> str:
        sheet = self.table.sheet
        cells = ", ".join(f"'{sheet[header][row][:LONGEST_CELL_SHOWN]}'" for header in headers)
        return f"line {sheet.lines[row]}" + (f" ({cells})" if cells else "")


@dataclass
class RowCounts:
    """Where the rows of all an import's tables went."""

    table_count: int = 0
    row_count: int = 0
    places: Counter[str] = field(default_factory=Counter)  # by the words for each
    labels: Counter[tuple[str, int]] = field(default_factory=Counter)  # by class and label
    skipped_count: int = 0

    @property
    def no_audio_count(self) -> int:
        return self.places["had no audio"]

    def add_table(self, rows: RowFilter) -> None:
        self.table_count += 1
        self.row_count += int(rows.is_data.sum())
        self.places["had no audio"] += rows.no_audio_count
        self.skipped_count += rows.skipped_count

    def add_entries(self, entries: Entries, is_deleted: Mask) -> None:
        # A detection brings a deleted box back, to be reviewed.
        deleted_count = int(np.count_nonzero(is_deleted & entries.detector.equals("")))
        self.places["went to boxes that were deleted, and stay so"] += deleted_count
        new_count = int(entries.is_new.sum())
        self.places["made new clips"] += new_count
        self.places["went to clips that were there"] += len(entries) - new_count - deleted_count
        names, class_of_entry = entries.class_name.factorize()
        for label in LABEL_WORDS:
            counts = np.bincount(class_of_entry[entries.label == label], minlength=len(names))
            self.labels.update(
                {(name, label): int(n) for name, n in zip(names, counts, strict=True)}
            )

    def sentence(self) -> str:
        places = self.places + Counter({"could not be used": self.skipped_count})
        places["repeated another or had unreadable audio"] = self.row_count - places.total()
        order = sorted(+places, key=lambda place: not place.startswith(("made", "went")))
        where = ", ".join(f"{places[place]:,} {place}" for place in order)
        text = f"Of {counted(self.row_count, 'row')} in {counted(self.table_count, 'table')}"
        text = f"{text}, {where}." if where else f"{text}, none was used."
        classes = []
        for name in dict.fromkeys(name for name, _ in +self.labels):
            counts = {word: self.labels[name, label] for label, word in LABEL_WORDS.items()}
            words = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
            classes.append(f"For {name}: {words}.")
        return " ".join([text, *classes])
