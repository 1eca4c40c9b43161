"""The page that lists one site's recordings, which can be left out or moved to another site."""

import math
import os
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QTableView, QWidget

from whaleview.audio.reading import printable
from whaleview.base.arrays import Ints
from whaleview.gui.widgets.controls import (
    button,
    column,
    label,
    named,
    narrow_choice,
    plain_tip,
    row,
)
from whaleview.gui.widgets.tables import Index, KeepingTheStart, list_rows, selected_positions
from whaleview.reporting.presence.days import local_time
from whaleview.review.deployment_draft import NO_SITE, DeploymentDraft
from whaleview.store.dating import name_datetime
from whaleview.store.season_schema import Recordings, RecordingState

# Each column's title, and its width in characters.
COLUMNS = {"File": 33, "Start": 22, "Length": 8, "Rate (Hz)": 9, "State": 15, "Problem": 12}
PROBLEM_COLUMN = list(COLUMNS).index("Problem")
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
LOOKUP_MARGIN = 60  # rows that are looked up on each side of one that Qt asks for
DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole.value
TIP_ROLE = Qt.ItemDataRole.ToolTipRole.value


class RecordingsModel(QAbstractTableModel):
    """Only the rows on screen are ever turned into text."""

    def __init__(self, parent: QObject, draft: DeploymentDraft) -> None:
        super().__init__(parent)
        self._draft = draft
        self.rows: Ints = np.zeros(0, int)
        self.zone: tzinfo | None = None
        self._channels: Sequence[int] = ()
        self._problems: dict[int, str] = {}  # by position, for the part that was looked up last

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = QModelIndex()) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, _: Qt.Orientation, role: int = DISPLAY_ROLE) -> Any:
        if role != DISPLAY_ROLE:
            return None
        title = list(COLUMNS)[section]
        return f"{title} ({self.zone or 'zone unknown'})" if title == "Start" else title

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role not in (DISPLAY_ROLE, TIP_ROLE):
            return None
        recordings = self._draft.recordings
        recording = int(self.rows[index.row()])
        if role == TIP_ROLE:
            path = printable(recordings.path[recording])
            return plain_tip(f"{path}\n{self.problem(index.row())}".strip())
        if index.column() == PROBLEM_COLUMN:
            return self.problem(index.row())
        return _cells(recordings, recording, self.zone)[index.column()]

    def problem(self, position: int) -> str:
        if position not in self._problems:
            first = max(0, position - LOOKUP_MARGIN)
            rows = self.rows[first : position + LOOKUP_MARGIN]
            texts = self._draft.problems.describe(rows, self._channels)
            self._problems = dict(enumerate(texts, first))
        return self._problems[position]

    def set_rows(self, rows: Ints, zone: tzinfo | None, channels: Sequence[int]) -> None:
        """Show these recordings. If they are the same as before, the selection stays."""
        self.zone = zone
        self._channels = channels
        self._problems = {}
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(COLUMNS) - 1)
        if not np.array_equal(rows, self.rows):
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()


class RecordingsPage(QWidget):
    def __init__(
        self, draft: DeploymentDraft, attempt: Callable[[Callable[[], object]], object]
    ) -> None:
        """`attempt` runs an edit, and shows its error."""
        super().__init__()
        self._draft = draft
        self._site = NO_SITE
        self._model = RecordingsModel(self, draft)
        self.table = named(QTableView(), "Recordings")
        self.table.setModel(self._model)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setItemDelegateForColumn(PROBLEM_COLUMN, KeepingTheStart(self.table))
        list_rows(self.table)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(True)
        for index, characters in enumerate(COLUMNS.values()):
            header.resizeSection(index, self.fontMetrics().horizontalAdvance("0" * characters))
        self.search = named(QLineEdit(placeholderText="Search"), "Search", "Part of a file's name")
        self.only_problems = named(QCheckBox("Only problems and those left out"), "Only problems")
        self._count = label()
        self.problem = label(wrap=True)  # the current row's, which its cell may be too narrow for
        self.target = narrow_choice("Site", "Another site, or the name of a new one", 20)
        self.target.setEditable(True)
        self.target.setCompleter(None)  # type: ignore[arg-type]
        self._lay_out(attempt)
        self.table.selectionModel().currentChanged.connect(self._show_problem)
        self.search.textChanged.connect(self._show_rows)
        self.only_problems.toggled.connect(self._show_rows)

    def show_site(self, site: str) -> None:
        self._site = site
        self.target.clear()
        self.target.addItems([other for other in self._draft.sites if other != site])
        self.target.setCurrentIndex(-1)
        self._show_rows()

    def go_to_day(self, day: date) -> None:
        """Scroll to the first recording that reaches a day."""
        recordings = self._draft.recordings
        rows = self._model.rows
        if self._model.zone and len(rows):
            midnight_s = datetime.combine(day, time(), self._model.zone).timestamp()
            ends_s = recordings.start[rows] + np.maximum(recordings.duration[rows], 1)
            index = self._model.index(int(np.argmax(ends_s > midnight_s)), 0)
            self.table.setCurrentIndex(index)
            self.table.scrollTo(index, QTableView.ScrollHint.PositionAtTop)

    def _lay_out(self, attempt: Callable[[Callable[[], object]], object]) -> None:
        leave_out = button(
            "Leave out",
            "The selected recordings then add no hours, and block no absence",
            partial(attempt, partial(self._set_left_out, True)),
        )
        take_back = button(
            "Take back",
            "Count the selected recordings in the effort again",
            partial(attempt, partial(self._set_left_out, False)),
        )
        move = button(
            "Move", "Move the selected recordings to that site", partial(attempt, self._move)
        )
        filters = row(self.search, self.only_problems, self._count)
        edits = row(leave_out, take_back, None, label("Split off to the site"), self.target, move)
        self.setLayout(column(filters, self.table, self.problem, edits))

    def _show_rows(self) -> None:
        recordings = self._draft.recordings
        rows = self._draft.recording_rows(self._site)
        total = len(rows)
        if self.search.text().strip():
            rows = rows[recordings.path.contains(self.search.text().strip(), rows)]
        deployment = self._draft.deployment(self._site) if self._site else None
        channels = deployment.channels if deployment else ()
        if self.only_problems.isChecked():
            has_problem = self._draft.problems.found_in(rows, channels)
            rows = rows[has_problem | (recordings.left_out[rows] == 1)]
        self._model.set_rows(rows, deployment.day_zone if deployment else None, channels)
        self._show_problem()
        self._count.setText(f"{len(rows):,} of {total:,}")
        self.table.viewport().update()

    def _show_problem(self) -> None:
        index = self.table.currentIndex()
        problem = self._model.problem(index.row()) if index.isValid() else ""
        self.problem.setText(problem and f"{index.siblingAtColumn(0).data()}: {problem}")

    def _selected_rows(self) -> Ints:
        return self._model.rows[selected_positions(self.table)]

    def _set_left_out(self, is_left_out: bool) -> None:
        self._draft.set_left_out(self._selected_rows(), is_left_out)

    def _move(self) -> None:
        self._draft.move(self._selected_rows(), self.target.currentText())


def _cells(recordings: Recordings, row: int, zone: tzinfo | None) -> tuple[str, ...]:
    start = ""
    if zone and math.isfinite(recordings.start[row]):
        start = f"{local_time(recordings.start[row], zone):{TIME_FORMAT}}"
    elif math.isfinite(recordings.name_time[row]):
        start = f"{name_datetime(recordings.name_time[row]):{TIME_FORMAT}} ?"
    state = recordings.state[row]
    if recordings.left_out[row]:
        state = "left out" if state == RecordingState.READ else f"left out, {state}"
    duration_s = recordings.duration[row]
    return (
        printable(os.path.basename(recordings.path[row])),
        start,
        str(timedelta(seconds=round(duration_s))) if duration_s else "",
        f"{recordings.rate_hz[row]:,}" if recordings.rate_hz[row] else "",
        state,
    )
