"""The list of the queue's clips. Only the rows on screen are ever looked up."""

from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    Qt,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.gui.widgets.controls import named
from whaleview.gui.widgets.tables import Index, KeepingTheStart, list_rows, selected_positions
from whaleview.review.clip_queue import SortKey
from whaleview.review.session import Session
from whaleview.review.visible import ClipSummary, VisibleData

Cells = tuple[str, str, str]

TITLES = ("Clip", "Label", "Prob.")
SORT_KEYS = (SortKey.NAME, SortKey.LABEL, SortKey.PROBABILITY)
SHORT_LABELS = {CALL: "yes", NOT_CALL: "no", POSSIBLE: "possible"}
LEGEND = (
    "✓ has a verdict\n→ what it is instead\n"
    "• the model was trained on it\n! its audio cannot be read"
)
# Qt asks for every role of every cell, so these are looked up once.
DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole.value
ALIGNMENT_ROLE = Qt.ItemDataRole.TextAlignmentRole.value
RIGHT_ALIGNED = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ITEM_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
LOOKUP_MARGIN = 60  # rows that are looked up on each side of one that Qt asks for


class ClipListModel(QAbstractTableModel):
    def __init__(self, parent: QObject, visible: VisibleData) -> None:
        super().__init__(parent)
        self._visible = visible
        self._rows: Ints = np.zeros(0, int)
        self._titles = TITLES
        self._cells: dict[int, Cells] = {}  # by position, for the part that was looked up last

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return len(self._rows)

    def columnCount(self, parent: Index = QModelIndex()) -> int:
        return len(TITLES)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return ITEM_FLAGS

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if role == DISPLAY_ROLE and orientation == Qt.Orientation.Horizontal:
            return self._titles[section]
        return None

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == DISPLAY_ROLE:
            position = index.row()
            if position not in self._cells:
                self.look_up(max(0, position - LOOKUP_MARGIN), position + LOOKUP_MARGIN)
            return self._cells[position][index.column()]
        if role == ALIGNMENT_ROLE and index.column() == 2:
            return RIGHT_ALIGNED
        return None

    def set_score_title(self, title: str) -> None:
        self._titles = (*TITLES[:2], title)
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 2, 2)

    def set_rows(self, rows: Ints) -> None:
        self.beginResetModel()
        self._rows = rows
        self._cells = {}
        self.endResetModel()

    def look_up(self, first: int, end: int) -> list[int]:
        """Read the cells of these positions afresh. Returns the positions whose text changed."""
        before = self._cells
        summaries = self._visible.summaries(self._rows[first:end])
        self._cells = dict(enumerate(map(_cells_of, summaries), first))
        return [
            position for position, cells in self._cells.items() if cells != before.get(position)
        ]


class ClipList(QTableView):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._model = ClipListModel(self, session.visible)
        # The queue and Qt's selection follow each other, and must not do so in a circle.
        self._is_synchronising = False
        named(self, "Clips", LEGEND)
        self.setModel(self._model)
        self._configure()
        self.horizontalHeader().sectionClicked.connect(self._sort_by_column)
        self.selectionModel().selectionChanged.connect(self._pass_selection_to_queue)
        session.queue.rows_changed.connect(self._show_rows)
        session.queue.moved.connect(self._show_selection)
        session.visible.labels_changed.connect(self._repaint_changed_rows)
        session.visible.scores_changed.connect(self._repaint_changed_rows)
        session.visible.clip_changed.connect(self._repaint_changed_rows)
        session.detectors.changed.connect(self._show_detector)
        self._show_detector()
        self._show_rows()
        self._show_selection()

    def keyboardSearch(self, search: str) -> None:
        """Ignore typed letters, which would otherwise send the reviewer to another clip."""

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.scrollTo(self.currentIndex())

    def _configure(self) -> None:
        list_rows(self)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setItemDelegateForColumn(1, KeepingTheStart(self))
        header = self.horizontalHeader()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, self.fontMetrics().horizontalAdvance("✓ → humpback") + 10)

    def _show_detector(self) -> None:
        scale = self._session.detectors.scale
        self._model.set_score_title(TITLES[2] if scale.is_probability else scale.title)
        texts = ["• 0.00"] if scale.is_probability else ["Score  ", *map(scale.text, scale.steps)]
        width_px = max(self.fontMetrics().horizontalAdvance(f"{text} ") for text in texts)
        self.horizontalHeader().resizeSection(2, width_px + 10)
        self._show_sort_indicator()

    def _sort_by_column(self, column: int) -> None:
        self._session.messages.attempt(self._session.queue.sort_by, SORT_KEYS[column])
        self._show_sort_indicator()

    def _show_rows(self) -> None:
        self._is_synchronising = True
        self._model.set_rows(self._session.queue.cursor.rows)
        self._is_synchronising = False
        self._show_sort_indicator()

    def _show_sort_indicator(self) -> None:
        choice = self._session.queue.choice
        column = SORT_KEYS.index(choice.sort_key) if choice.sort_key in SORT_KEYS else -1
        is_reversed = column == 2 and self._session.detectors.scale.lower_is_better
        descending = choice.descending != is_reversed
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicatorShown(column >= 0)
        self.horizontalHeader().setSortIndicator(column, order)

    def _show_selection(self) -> None:
        if self._is_synchronising:
            return
        cursor = self._session.queue.cursor
        selection = QItemSelection()
        for run in np.split(cursor.selected, np.flatnonzero(np.diff(cursor.selected) > 1) + 1):
            if len(run):
                top_left = self._model.index(int(run[0]), 0)
                bottom_right = self._model.index(int(run[-1]), len(TITLES) - 1)
                selection.select(top_left, bottom_right)
        flags = QItemSelectionModel.SelectionFlag
        self._is_synchronising = True
        self.selectionModel().setCurrentIndex(self._model.index(cursor.position, 0), flags.NoUpdate)
        self.selectionModel().select(selection, flags.ClearAndSelect)
        self._is_synchronising = False

    def _pass_selection_to_queue(self) -> None:
        if self._is_synchronising:
            return
        positions = selected_positions(self)
        current = self.currentIndex().row()
        # The queue keeps its current clip selected. Where Qt has not, the queue corrects it.
        self._is_synchronising = current in positions
        try:
            self._session.queue.select(positions, current)
        finally:
            self._is_synchronising = False

    def _repaint_changed_rows(self) -> None:
        """Repainting every row would take most of a frame's time."""
        top = max(0, self.rowAt(0))
        count = self.viewport().height() // self.verticalHeader().defaultSectionSize() + 2
        for position in self._model.look_up(top, top + count):
            y = self.rowViewportPosition(position)
            self.viewport().update(0, y, self.width(), self.rowHeight(position))


def _cells_of(clip: ClipSummary) -> Cells:
    label = "conflict" if clip.is_in_conflict else SHORT_LABELS.get(clip.label, "")
    if clip.instead:
        label = f"→ {clip.instead}"
    if clip.is_reviewed:
        label = f"✓ {label}"
    score = clip.score_text
    if clip.is_unreadable:
        score = "!"
    elif score and clip.is_training_clip:
        score = f"• {score}"
    return clip.name, label, score
