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
    Signal,
)
from PySide6.QtGui import QContextMenuEvent, QFont, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from whaleview.base.arrays import Ints
from whaleview.gui.actions import Actions
from whaleview.gui.views.clip_columns import (
    LEGEND,
    SORT_KEYS,
    TITLES,
    ListColumn,
    ListRow,
    fit_columns,
    list_row,
    wanted_columns,
)
from whaleview.gui.views.clip_menu import ClipMenu
from whaleview.gui.widgets.controls import named, plain_tip
from whaleview.gui.widgets.tables import Index, KeepingTheStart, list_rows, selected_positions
from whaleview.review.session import Session
from whaleview.review.visible import VisibleData

# Qt asks for every role of every cell, so these are looked up once.
DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole.value
ALIGNMENT_ROLE = Qt.ItemDataRole.TextAlignmentRole.value
FONT_ROLE = Qt.ItemDataRole.FontRole.value
TIP_ROLE = Qt.ItemDataRole.ToolTipRole.value
PLACE_COLUMNS = (ListColumn.DATE, ListColumn.TIME, ListColumn.SITE)
MIN_WIDTH_PX = 292
CELL_MARGINS_PX = 8
MAX_NAME_CHARACTERS = 32
MAX_TEXT_CHARACTERS = 18
SITE_START_CHARACTERS = 6
RIGHT_ALIGNED = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ITEM_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
LOOKUP_MARGIN = 60  # rows that are looked up on each side of one that Qt asks for


class ClipListModel(QAbstractTableModel):
    def __init__(self, parent: QObject, visible: VisibleData) -> None:
        super().__init__(parent)
        self._visible = visible
        self._rows: Ints = np.zeros(0, int)
        self._titles = list(TITLES)
        self._italic = QFont()
        self._italic.setItalic(True)
        self.shows_names = True  # if not, a clip with no time has its name in the date's place
        self._cells: dict[int, ListRow] = {}  # by position, for the part that was looked up last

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
            row = self.row_at(index.row())
            column = index.column()
            if column == ListColumn.DATE and not (row.has_time or self.shows_names):
                column = ListColumn.NAME
            return row.cells[column]
        if role == ALIGNMENT_ROLE and index.column() == ListColumn.SCORE:
            return RIGHT_ALIGNED
        if role == FONT_ROLE and index.column() == ListColumn.LABEL:
            return self._italic if self.row_at(index.row()).is_imported else None
        if role == TIP_ROLE and index.column() not in (ListColumn.LABEL, ListColumn.SCORE):
            return plain_tip(self.row_at(index.row()).tip)
        return None

    def row_at(self, position: int) -> ListRow:
        if position not in self._cells:
            self.look_up(max(0, position - LOOKUP_MARGIN), position + LOOKUP_MARGIN)
        return self._cells[position]

    def set_title(self, column: ListColumn, title: str) -> None:
        if title != self._titles[column]:
            self._titles[column] = title
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, column, column)

    def set_rows(self, rows: Ints) -> None:
        self.beginResetModel()
        self._rows = rows
        self._cells = {}
        self.endResetModel()

    def look_up(self, first: int, end: int) -> list[int]:
        """Read the cells of these positions afresh. Returns the positions whose text changed."""
        before = self._cells
        summaries = self._visible.summaries(self._rows[first:end])
        self._cells = dict(enumerate(map(list_row, summaries), first))
        return [
            position for position, cells in self._cells.items() if cells != before.get(position)
        ]


class ClipList(QTableView):
    columns_changed = Signal()  # another width would now suit it

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self._menu = ClipMenu(self, session, actions)
        self._wanted = wanted_columns(session)
        self._widths_px: dict[ListColumn, tuple[int, int]] = {}
        self._spanned: list[int] = []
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
        session.places.changed.connect(self._repaint_changed_rows)
        for signal in (
            session.detectors.changed,
            session.places.changed,
            session.classes.changed,
            session.classes.list_changed,
        ):
            signal.connect(self._choose_columns)
        self.verticalScrollBar().valueChanged.connect(self._span_names)
        self._choose_columns()
        self._show_rows()
        self._show_selection()

    def keyboardSearch(self, search: str) -> None:
        """Ignore typed letters, which would otherwise send the reviewer to another clip."""

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._repaint_changed_rows()
        self.scrollTo(self.currentIndex())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()
        if event.size().height() < event.oldSize().height():
            self.scrollTo(self.currentIndex())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        is_by_key = event.reason() == QContextMenuEvent.Reason.Keyboard
        if is_by_key or self.indexAt(event.pos()).isValid():
            self._menu.offer(event.globalPos())

    def best_width_px(self) -> int:
        """Return the width at which every column is shown, and no usual text is cut."""
        columns = [column for part in self._wanted for column in part]
        frame_px = self.verticalScrollBar().sizeHint().width() + 2 * self.frameWidth()
        return max(MIN_WIDTH_PX, sum(self._widths_px[one][1] for one in columns) + frame_px)

    def _configure(self) -> None:
        self._keeping_the_start = KeepingTheStart(self)
        list_rows(self)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        for column in (ListColumn.LABEL, ListColumn.CLASS):
            self.setItemDelegateForColumn(column, self._keeping_the_start)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def _choose_columns(self) -> None:
        session = self._session
        scale = session.detectors.scale
        self._model.set_title(ListColumn.SCORE, TITLES[-1] if scale.is_probability else scale.title)
        scores = ["• 0.00"] if scale.is_probability else ["Score  ", *map(scale.text, scale.steps)]
        site_names = session.places.site_names
        sites = [name[-MAX_TEXT_CHARACTERS:] for name in site_names]
        # A site's name that is cut keeps its start, unless that would not tell the sites apart.
        do_starts_differ = len({name[:SITE_START_CHARACTERS] for name in site_names}) == len(sites)
        delegate = self._keeping_the_start if do_starts_differ else self.itemDelegate()
        self.setItemDelegateForColumn(ListColumn.SITE, delegate)
        classes = ["→ humpback", session.classes.name[:MAX_TEXT_CHARACTERS]]
        name = "0" * min(session.store.longest_name, MAX_NAME_CHARACTERS)
        # The texts that each column must have room for, and those that it should.
        texts = {
            ListColumn.NAME: ([name[:14]], [name]),
            ListColumn.DATE: (["0000-00-00"], []),
            ListColumn.TIME: (["00:00:00"], []),
            ListColumn.SITE: (["Site  ", *(site[-8:] for site in sites)], sites),
            ListColumn.LABEL: (["? possible"], []),
            ListColumn.CLASS: (["up-call "], classes),
            ListColumn.SCORE: (scores, []),
        }

        def width_px(samples: list[str]) -> int:
            return max(map(self.fontMetrics().horizontalAdvance, samples)) + CELL_MARGINS_PX

        before = self.best_width_px() if self._widths_px else 0
        self._wanted = wanted_columns(session)
        self._widths_px = {
            column: (width_px(least), width_px(least + best))
            for column, (least, best) in texts.items()
        }
        self._fit_columns()
        if self.best_width_px() != before:
            self.columns_changed.emit()

    def _fit_columns(self) -> None:
        widths_px = fit_columns(*self._wanted, self._widths_px, self.viewport().width())
        for column in ListColumn:
            self.setColumnHidden(column, column not in widths_px)
        for column, width_px in widths_px.items():
            self.setColumnWidth(column, width_px)
        self._model.shows_names = ListColumn.NAME in widths_px
        self._span_names()
        self._show_sort_indicator()

    def _span_names(self) -> None:
        """Give the name of each clip on screen that has no time the room of the time and site."""
        positions = [] if self._model.shows_names else self._positions_on_screen()
        spanned = [position for position in positions if not self._model.row_at(position).has_time]
        self._model.set_title(ListColumn.DATE, "Clip or date" if spanned else "Date")
        if spanned != self._spanned:
            self._spanned = spanned
            self.clearSpans()
            for position in spanned:
                self.setSpan(position, PLACE_COLUMNS[0], 1, len(PLACE_COLUMNS))

    def _positions_on_screen(self) -> range:
        top = max(0, self.rowAt(0))
        count = self.viewport().height() // self.verticalHeader().defaultSectionSize() + 2
        return range(top, min(top + count, self._model.rowCount()))

    def _sort_by_column(self, column: int) -> None:
        self._session.messages.attempt(self._session.queue.sort_by, SORT_KEYS[column])
        self._show_sort_indicator()

    def _show_rows(self) -> None:
        self._is_synchronising = True
        self._model.set_rows(self._session.queue.cursor.rows)
        self._is_synchronising = False
        self._spanned = []
        self.clearSpans()
        self._span_names()
        self._show_sort_indicator()

    def _show_sort_indicator(self) -> None:
        choice = self._session.queue.choice
        column = SORT_KEYS.index(choice.sort_key) if choice.sort_key in SORT_KEYS else -1
        is_reversed = column == ListColumn.SCORE and self._session.detectors.scale.lower_is_better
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
        # Qt scrolls to the current cell only if its column is shown, as this one always is.
        current = self._model.index(cursor.position, ListColumn.LABEL)
        self.selectionModel().setCurrentIndex(current, flags.NoUpdate)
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
        if not self.isVisible():
            return
        positions = self._positions_on_screen()
        for position in self._model.look_up(positions.start, positions.stop):
            y = self.rowViewportPosition(position)
            self.viewport().update(0, y, self.width(), self.rowHeight(position))
        self._span_names()
