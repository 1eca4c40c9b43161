"""The list of the queue's clips. It is virtual: only the rows on screen are ever looked up."""

import math
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import named

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
# Each column's title, and what it sorts by.
COLUMNS = (("Clip", "name"), ("Label", "label"), ("Prob.", "probability"))
SHORT_LABELS = {CALL: "yes", NOT_CALL: "no", POSSIBLE: "possible"}
DISPLAY, ALIGNMENT = Role.DisplayRole.value, Role.TextAlignmentRole.value
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
AT_ONCE = 60


class Rows(QAbstractTableModel):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._desk, self.rows = desk, np.zeros(0, int)
        self.cells: dict[int, tuple[str, str, str]] = {}

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = QModelIndex()) -> int:
        return len(COLUMNS)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return FLAGS

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        return (
            COLUMNS[section][0]
            if role == DISPLAY and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        if role == DISPLAY:
            position = index.row()
            if position not in self.cells:
                self.cells = self.texts(max(0, position - AT_ONCE), position + AT_ONCE)
            return self.cells[position][index.column()]
        return RIGHT if role == ALIGNMENT and index.column() == 2 else None

    def texts(self, first: int, end: int) -> dict[int, tuple[str, str, str]]:
        """The cells of a run of positions."""
        session, rows = self._desk.session, self.rows[first:end]
        clips, score_table, cells = session.store.clips, session.score_tables[0], {}
        columns = (
            rows,
            clips.name[rows],
            clips.label[rows],
            clips.conflict[rows],
            session.store.reviewed[rows],
            score_table.probabilities(rows),
            score_table.seen(rows),
        )
        for position, values in enumerate(zip(*(x.tolist() for x in columns), strict=True), first):
            row, name, label, conflict, reviewed, probability, seen = values
            verdict = "✓ " * reviewed + ("conflict" if conflict else SHORT_LABELS.get(label, ""))
            chance = "" if math.isnan(probability) else f"{'• ' * seen}{probability:.2f}"
            chance = "!" if row in session.unreadable else chance
            cells[position] = (
                (decode(name), "", "")
                if session.is_hidden(row)
                else (decode(name), verdict, chance)
            )
        return cells


class ClipList(QTableView):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self._rows, self._is_following = desk, Rows(desk), False
        named(
            self,
            "Clips",
            "✓ has a verdict\n• the model was trained on it\n! its audio cannot be read",
        )
        self.setModel(self._rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        for setter in (self.setShowGrid, self.setWordWrap, self.setTabKeyNavigation):
            setter(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        # With the view's selection model, the header would ask about every selected row.
        header.setSelectionModel(QItemSelectionModel(self._rows, self))
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, widest in ((1, "✓ possible"), (2, "• 0.00 ")):
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(widest) + 10)
        header.sectionClicked.connect(lambda column: self.sort_by(COLUMNS[column][1]))
        for title, key in (
            ("Queue's own order", ""),
            ("Name", "name"),
            ("Label", "label"),
            ("Probability", "probability"),
        ):
            desk.menus["sort"].addAction(title, partial(self.sort_by, key))
        desk.moved.connect(self._follow)
        for signal in (
            desk.labels_changed,
            desk.scores_changed,
            desk.models_changed,
            desk.shown_changed,
        ):
            signal.connect(self._refresh)
        self.selectionModel().selectionChanged.connect(self._chosen)

    def sort_by(self, key: str) -> None:
        """Choosing the same again turns the order round."""
        session = self._desk.session
        session.descending = not session.descending if key == session.sort else key == "probability"
        session.sort = key
        self._desk.attempt(session.rebuild)
        self._desk.queue_changed.emit()

    def keyboardSearch(self, search: str) -> None:
        """A stray letter must not send the reviewer to another clip."""

    def _follow(self) -> None:
        session, cursor, model = self._desk.session, self._desk.session.cursor, self._rows
        if self._is_following:
            return
        self._is_following = True
        if model.rows is not cursor.rows:
            model.beginResetModel()
            model.rows, model.cells = cursor.rows, {}
            model.endResetModel()
            column = next(
                (index for index, (_, key) in enumerate(COLUMNS) if key == session.sort), -1
            )
            order = (
                Qt.SortOrder.DescendingOrder if session.descending else Qt.SortOrder.AscendingOrder
            )
            self.horizontalHeader().setSortIndicatorShown(column >= 0)
            self.horizontalHeader().setSortIndicator(column, order)
        selection = QItemSelection()
        for run in np.split(cursor.selected, np.flatnonzero(np.diff(cursor.selected) > 1) + 1):
            if len(run):
                selection.select(
                    model.index(int(run[0]), 0), model.index(int(run[-1]), len(COLUMNS) - 1)
                )
        self.selectionModel().setCurrentIndex(
            model.index(cursor.position, 0), QItemSelectionModel.SelectionFlag.NoUpdate
        )
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._is_following = False

    def _chosen(self) -> None:
        if self._is_following:
            return
        ranges = [
            np.arange(part.top(), part.bottom() + 1)
            for part in self.selectionModel().selection().toList()
        ]
        self._desk.session.cursor.select(
            np.concatenate([np.zeros(0, int), *ranges]), self.currentIndex().row()
        )
        self._is_following = bool(ranges)
        self._desk.moved.emit()
        self._is_following = False

    def _refresh(self) -> None:
        """Repaint only the rows whose text has changed: repainting all takes most of a frame."""
        model, top = self._rows, max(0, self.rowAt(0))
        if model.rows is not self._desk.session.cursor.rows:
            return
        count = self.viewport().height() // self.verticalHeader().defaultSectionSize() + 2
        before, visible = model.cells, range(top, min(len(model.rows), top + count))
        model.cells = model.texts(visible.start, visible.stop)
        for position in visible:
            if model.cells[position] != before.get(position):
                self.viewport().update(
                    0, self.rowViewportPosition(position), self.width(), self.rowHeight(position)
                )
