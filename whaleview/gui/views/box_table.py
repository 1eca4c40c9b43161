"""The table of the page's boxes, or of the site's, with their measurements."""

import math

import numpy as np
from PySide6.QtCore import QModelIndex, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QGuiApplication, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QFrame, QTableView, QWidget

from whaleview.base.errors import require
from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.views.box_columns import (
    FIRST_MEASUREMENT,
    HEADINGS,
    BoxColumn,
    BoxRows,
    needs_audio,
)
from whaleview.gui.views.box_table_model import BoxTableModel
from whaleview.gui.widgets.controls import action_button, column, delay_timer, label, named, row
from whaleview.gui.widgets.tables import list_rows
from whaleview.review.session import Session
from whaleview.review.shown_boxes import Boxes

HEIGHT_PX = 130
MIN_HEIGHT_PX = 70
CELL_MARGINS_PX = 12
SORT_ARROW_PX = 16
# Turning a page only starts this timer, so that the spectrogram is drawn first.
REFILL_DELAY_MS = 60
NO_BOXES = "No boxes {}. Drag around a sound, then press Y, N or U."


class BoxTable(QWidget):
    """Nothing in it takes the focus, so the keys go on working on the page and the selected box."""

    menu_requested = Signal(QPoint)  # on the screen
    double_clicked = Signal()

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self._actions = actions
        self._sort_column: int = BoxColumn.TIME
        self._descending = False
        self._has_turned = False  # since the last refill
        self._is_synchronising = False
        self._fitted_to: object = None  # what the columns' widths were set for
        self._timer = delay_timer(self, REFILL_DELAY_MS, self._refill)
        self._model = BoxTableModel(self, session.box_measurements, self._no_rows())
        self.view = named(QTableView(), "Boxes")
        self.count = label()
        self.advice = label(wrap=True)
        self._whole_site = named(
            QCheckBox("Whole site"), "Whole site", actions["site_boxes"].toolTip()
        )
        self._configure_view()
        self._lay_out()
        self._connect()

    @property
    def listed(self) -> BoxRows:
        return self._model.listed

    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), HEIGHT_PX)

    def showEvent(self, _: QShowEvent) -> None:
        self._timer.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._refill_soon()

    def copy_selected(self) -> None:
        row = self._session.browser.selected_row
        box = self._session.boxes.find(row)
        require(box, "No box is selected. To copy every row, use Copy the table.")
        assert box
        self._copy(BoxRows(box, self._session.browser.timeline, self._session.detectors.scale))

    def copy_all(self) -> None:
        listed = self._sorted_rows()
        require(len(listed.boxes), "The table has no boxes to copy.")
        self._copy(listed)

    def _configure_view(self) -> None:
        view = self.view
        view.setModel(self._model)
        list_rows(view)
        view.setToolTip("")
        view.setFrameShape(QFrame.Shape.NoFrame)
        view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.verticalHeader().setMinimumSectionSize(1)
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 3)
        header = view.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(self._sort_column, Qt.SortOrder.AscendingOrder)
        header.setHighlightSections(False)
        header.setMinimumSectionSize(1)

    def _lay_out(self) -> None:
        copy = action_button(self._actions["copy_table"], "Copy")
        for widget in (self.view, self._whole_site, copy):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        side = column(self.count, self._whole_site, copy, None)
        side.setContentsMargins(8, 4, 8, 0)
        side.setSpacing(4)
        self.count.setMinimumWidth(self.fontMetrics().horizontalAdvance("000,000 boxes"))
        layout = row(self.view, side)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.setLayout(layout)
        self.setMinimumHeight(MIN_HEIGHT_PX)
        self.advice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.view.viewport().setLayout(column(self.advice))

    def _connect(self) -> None:
        session = self._session
        view = self.view
        self._whole_site.clicked.connect(self._actions["site_boxes"].trigger)
        self._actions.on("site_boxes", self._follow_page)
        self._actions.on("copy_box", self.copy_selected)
        self._actions.on("copy_table", self.copy_all)
        view.horizontalHeader().sectionClicked.connect(self._sort_by)
        view.selectionModel().currentRowChanged.connect(self._select_box)
        view.verticalScrollBar().valueChanged.connect(self._measure_shown)
        view.doubleClicked.connect(self.double_clicked)
        view.customContextMenuRequested.connect(self._request_menu)
        session.browser.moved.connect(self._follow_page)
        session.browser.selection_changed.connect(self._follow_selection)
        session.boxes.changed.connect(self._refill_soon)
        session.box_measurements.changed.connect(self._show_measurements)
        session.box_measurements.finished.connect(self._refill_soon)

    @property
    def _shows_site(self) -> bool:
        return self._actions.is_checked("site_boxes")

    @property
    def _span_s(self) -> tuple[float, float]:
        browser = self._session.browser
        return (-math.inf, math.inf) if self._shows_site else (browser.start_s, browser.end_s)

    def _follow_page(self) -> None:
        self._has_turned = True
        self._refill_soon()

    def _refill_soon(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def _no_rows(self) -> BoxRows:
        session = self._session
        return BoxRows(Boxes.none(), session.browser.timeline, session.detectors.scale)

    def _sorted_rows(self) -> BoxRows:
        session = self._session
        browser = session.browser
        listed = BoxRows(
            session.boxes.between(*self._span_s), browser.timeline, session.detectors.scale
        )
        if self._sort_column == BoxColumn.TIME and not self._descending:
            return listed
        measured = None
        if self._sort_column >= FIRST_MEASUREMENT:
            measured, _ = session.box_measurements.values(listed.boxes.rows)
        return listed.take(listed.order(self._sort_column, self._descending, measured))

    def _refill(self) -> None:
        if not self.isVisible():
            return
        earlier_rows = self.listed.boxes.rows
        top = self.view.verticalScrollBar().value()
        listed = self._sorted_rows()
        rows = listed.boxes.rows
        self._is_synchronising = True
        self._model.set_listed(listed)
        self._is_synchronising = False
        self.view.viewport().update()
        self._show_facts()
        is_new = not np.array_equal(rows, earlier_rows)
        if is_new:
            self.view.doItemsLayout()
            keeps_place = self._shows_site or not self._has_turned
            self.view.verticalScrollBar().setValue(top if keeps_place else 0)
        if self._has_turned:
            self._scroll_to_page()
        if is_new or self._has_turned:
            self._show_selection()
        self._has_turned = False
        # Only other boxes start it again, so that a job that was cancelled stays so.
        if needs_audio(self._sort_column) and not np.array_equal(
            np.sort(rows), np.sort(earlier_rows)
        ):
            self._session.box_measurements.measure_all(rows)
        self._measure_shown()

    def _show_facts(self) -> None:
        listed = self.listed
        count = len(listed.boxes)
        hidden = self._session.boxes.count_under_threshold(*self._span_s)
        self.count.setText(counted(count, "box") + (f", {hidden:,} hidden" if hidden else ""))
        under = f"The threshold hides {counted(hidden, 'detection')}"
        self.count.setToolTip(under if hidden else "")
        self._whole_site.setChecked(self._shows_site)
        where = "at this site" if self._shows_site else "on this page"
        self.advice.setText(f"{under} {where}." if hidden else NO_BOXES.format(where))
        self.advice.setVisible(not count)
        fitted_to = (listed.timeline, listed.scale.title, self._sort_column)
        if fitted_to != self._fitted_to:
            self._fitted_to = fitted_to
            self._fit_columns()

    def _fit_columns(self) -> None:
        header = self.view.horizontalHeader()
        header.headerDataChanged(Qt.Orientation.Horizontal, 0, len(HEADINGS) - 1)
        self.view.setColumnHidden(BoxColumn.CHANNEL, self._session.browser.channel_count == 1)
        width_of = self.view.fontMetrics().horizontalAdvance
        for index in range(len(HEADINGS)):
            heading = self.listed.heading(index)
            # Room for an arrow in every heading would put the last columns off a laptop's screen.
            title_px = width_of(heading.title) + SORT_ARROW_PX * (index == self._sort_column)
            header.resizeSection(index, max(title_px, width_of(heading.widest)) + CELL_MARGINS_PX)

    def _scroll_to_page(self) -> None:
        boxes = self.listed.boxes
        if not self._shows_site or self._sort_column != BoxColumn.TIME or not len(boxes):
            return
        browser = self._session.browser
        if browser.selected_row is None:
            is_passed = boxes.start_s > browser.end_s
            if not self._descending:
                is_passed = boxes.end_s < browser.start_s
            self.view.verticalScrollBar().setValue(int(np.count_nonzero(is_passed)))

    def _sort_by(self, column: int) -> None:
        """The same column again reverses the order. Scores start with the best."""
        if column == self._sort_column:
            self._descending = not self._descending
        else:
            self._descending = column == BoxColumn.SCORE and not self.listed.scale.lower_is_better
        self._sort_column = column
        order = Qt.SortOrder.DescendingOrder if self._descending else Qt.SortOrder.AscendingOrder
        self.view.horizontalHeader().setSortIndicator(column, order)
        self._refill()
        self.view.scrollToTop()
        rows = self.listed.boxes.rows
        self._session.box_measurements.measure_all(rows if needs_audio(column) else rows[:0])

    def _select_box(self, current: QModelIndex) -> None:
        if current.isValid() and not self._is_synchronising:
            row = int(self.listed.boxes.rows[current.row()])
            self._session.messages.attempt(self._session.browser.select_box, row)

    def _follow_selection(self) -> None:
        # A detection under the threshold is listed only while it is selected.
        if not self._show_selection():
            self._refill_soon()

    def _show_selection(self) -> bool:
        """Returns False if a box is selected that is not listed."""
        row = self._session.browser.selected_row
        positions = np.flatnonzero(self.listed.boxes.rows == (-1 if row is None else row))
        self._is_synchronising = True
        if len(positions):
            # The current cell's column is the one that the view scrolls to.
            first_column = max(0, self.view.columnAt(0))
            self.view.setCurrentIndex(self._model.index(int(positions[0]), first_column))
        else:
            self.view.selectionModel().clear()
        self._is_synchronising = False
        return row is None or len(positions) > 0

    def _measure_shown(self) -> None:
        top = self.view.verticalScrollBar().value()
        count = self.view.viewport().height() // self.view.verticalHeader().defaultSectionSize() + 1
        self._session.box_measurements.measure_shown(self.listed.boxes.rows[top : top + count])

    def _show_measurements(self) -> None:
        self._model.forget_cells()
        self.view.viewport().update()

    def _request_menu(self, position: QPoint) -> None:
        index = self.view.indexAt(position)
        if index.isValid():
            self.view.setCurrentIndex(index)
        self.menu_requested.emit(self.view.viewport().mapToGlobal(position))

    def _copy(self, listed: BoxRows) -> None:
        def finish(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self._session.messages.tell(f"Copied {counted(len(listed.boxes), 'box')}.")

        self._session.box_measurements.describe(listed.boxes.rows, listed.as_text, finish)
