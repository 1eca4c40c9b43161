"""The panel that shows how well the models and other detectors do on the current labels."""

from collections.abc import Callable, Sequence
from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QHeaderView,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
)

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.base.progress import Progress
from whaleview.charts.chart import Chart
from whaleview.evaluation.charts import evaluation_charts
from whaleview.evaluation.side_by_side import disagreeing_rows
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.views.class_confusion import ConfusionView
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import column, delay_timer, label, named, row
from whaleview.gui.widgets.tables import list_rows
from whaleview.review.evaluation_results import COLUMNS, EvaluationResult, evaluation_result
from whaleview.review.session import Session

# Positions among the charts that `evaluation_charts` gives.
HISTOGRAM_CHART = 3
CONFUSION_CHART = 4
THRESHOLD_DELAY_MS = 200
MAX_ROWS_SHOWN = 3
# By label, then by whether the model detects a call.
CELL_TITLES = {
    (CALL, True): "True positives",
    (NOT_CALL, True): "False positives",
    (CALL, False): "False negatives",
    (NOT_CALL, False): "True negatives",
}


class EvaluationPanel(Panel[EvaluationResult]):
    height_px = 640

    def __init__(self, session: Session, _: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self._threshold_timer = delay_timer(self, THRESHOLD_DELAY_MS, self.refresh_when_idle)
        self._groups: Ints | None = None  # slow to compute, and the same until clips are added
        tip = "Drag the threshold on the scores. Click a cell to review its clips."
        self.view = ChartView("evaluation", tip)
        self.table = _figures_table()
        self.notes = named(QPlainTextEdit(readOnly=True), "Notes on the figures")
        self.notes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.confusion = ConfusionView()
        self.tabs = named(QTabWidget(), "Charts, classes or notes")
        self.tabs.setTabPosition(QTabWidget.TabPosition.West)
        self.tabs.setDocumentMode(True)
        self.tabs.addTab(self.view, "Charts")
        self.tabs.addTab(self.confusion, "Classes")
        self.tabs.addTab(self.notes, "Notes")
        self.warning = label(wrap=True)
        self._has_warning = False
        self._threshold_line = pg.InfiniteLine(movable=True, pen=pg.mkPen("#cc79a7", width=2))
        self.view.extra_items[HISTOGRAM_CHART] = self._threshold_line
        cell_buttons = [
            self.button(title, "Review these clips", partial(self._review_cell, *cell))
            for cell, title in CELL_TITLES.items()
        ]
        best_threshold = self.button(
            "Best threshold", "The point of the ROC curve nearest (0, 1)", self._use_best_threshold
        )
        save_figure = self.save_figure_button("evaluation", self._charts)
        self._disagreements = self.button(
            "Disagreements",
            "Review the clips that only one of the first and the selected detector found",
            self._review_disagreements,
        )
        controls = row(self._disagreements, best_threshold, None, save_figure)
        body = column(self.tabs, self.table, self.warning)
        body.setStretch(0, 1)
        body.setSpacing(2)
        self.arrange(body, row(*cell_buttons), controls)
        self._for_one_class = [self._disagreements, best_threshold, *cell_buttons]
        self.tabs.currentChanged.connect(self._show_controls)
        self.confusion.picked.connect(self._review_confused)
        self._threshold_line.sigDragged.connect(self._drag_threshold)
        self.view.picked.connect(self._picked)
        session.detectors.threshold_changed.connect(self._follow_threshold)
        session.detectors.changed.connect(self.clear_and_refresh)
        session.visible.labels_changed.connect(self.refresh)
        session.visible.scores_changed.connect(self.refresh_when_idle)
        session.classes.changed.connect(self.clear_and_refresh)
        session.models.changed.connect(self.clear_and_refresh)

    def prepare_job(self) -> Callable[[Progress], EvaluationResult]:
        return partial(evaluation_result, self.session.visible.snapshot(), self._groups)

    def present(self, result: EvaluationResult) -> None:
        self._groups = result.groups
        self._show_figures(result.cells)
        self._disagreements.setEnabled(len(result.models) > 1)
        self.notes.setPlainText("\n".join(result.notes) or "There are no notes.")
        self.warning.setText(" ".join(f"⚠ {text}" for text in result.warnings[:1]))
        self._has_warning = bool(result.warnings)
        self.confusion.show_classification(result.classification)
        self.tabs.setTabVisible(self.tabs.indexOf(self.confusion), bool(result.classification))
        self.tabs.setTabVisible(self.tabs.indexOf(self.view), bool(result.models))
        self._show_controls()
        self._draw(result)

    def _show_controls(self) -> None:
        """Leave the matrix the room of all that is about one class."""
        is_about_one = self.tabs.currentWidget() is not self.confusion
        has_figures = self.table.rowCount() > 0
        self.table.setVisible(is_about_one and has_figures)
        self.warning.setVisible(self._has_warning and (is_about_one or not has_figures))
        for widget in self._for_one_class:
            widget.setVisible(is_about_one and has_figures)

    def _charts(self) -> Sequence[Chart]:
        if self.tabs.currentWidget() is self.confusion or not self.require_result().models:
            return [self.confusion.chart()]
        return self.view.charts

    def _review_confused(self, title: str, class_name: str, rows: Ints) -> None:
        def review() -> None:
            self.require_result()
            if class_name:  # so that the labels that are shown, and Y and N, are about the cell
                self.session.classes.choose(class_name)
            self.session.queue.choose_rows(title, rows)

        self.session.messages.attempt(review)

    def _show_figures(self, cells: Sequence[Sequence[str]]) -> None:
        table = self.table
        table.setRowCount(len(cells))
        for position, texts in enumerate(cells):
            for index, text in enumerate(texts):
                table.setItem(position, index, QTableWidgetItem(text))
        for index in range(len(COLUMNS)):
            table.setColumnHidden(index, not any(texts[index] for texts in cells))
        rows_px = min(len(cells), MAX_ROWS_SHOWN) * table.verticalHeader().defaultSectionSize()
        header_px = table.horizontalHeader().sizeHint().height()
        bar_px = table.horizontalScrollBar().sizeHint().height()
        table.setFixedHeight(header_px + rows_px + bar_px + 2 * table.frameWidth())

    def _follow_threshold(self) -> None:
        """Redraw the charts at once, and leave the table's figures until the threshold rests."""
        if self.result is None or not self.is_on_screen:
            self.refresh()
        else:
            self._draw(self.result)
            self._threshold_timer.start()

    def _draw(self, result: EvaluationResult) -> None:
        if not result.models:
            return
        detectors = self.session.detectors
        steps = detectors.scale.steps
        threshold = detectors.threshold
        self.view.draw(evaluation_charts(result.models, [threshold]))
        self._threshold_line.setVisible(len(steps) > 1)
        if len(steps):
            self._threshold_line.setBounds((steps.min(), steps.max()))
            self._threshold_line.setValue(steps[0] if threshold is None else threshold)

    def _drag_threshold(self, line: pg.InfiniteLine) -> None:
        scale = self.session.detectors.scale
        value = line.value()
        self.session.detectors.set_threshold(
            value if scale.is_probability else float(scale.text(value))
        )

    def _picked(self, chart: int, x: float, y: float) -> None:
        if chart == CONFUSION_CHART:
            # The cells are centred on 1 and 2, so their shared edge is at 1.5.
            cell_label = CALL if y > 1.5 else NOT_CALL
            self.session.messages.attempt(self._review_cell, cell_label, x < 1.5)

    def _review_cell(self, cell_label: int, is_detected: bool) -> None:
        scores = self.require_result().models[0]
        detected = scores.detected(self.session.detectors.threshold)
        rows = scores.rows[(scores.labels == cell_label) & (detected == is_detected)]
        self.session.queue.choose_rows(CELL_TITLES[cell_label, is_detected], rows)

    def _review_disagreements(self) -> None:
        positions = self.require_result().positions
        require(len(positions) > 1, "This needs a second model or detector.")
        snapshot = self.session.visible.snapshot()
        pair = [snapshot.detector, snapshot.detectors[positions[max(1, self.table.currentRow())]]]
        rows = disagreeing_rows(pair, list(map(snapshot.threshold_of, pair)))
        self.session.queue.choose_rows(f"{pair[0].name} and {pair[1].name} disagree", rows)

    def _use_best_threshold(self) -> None:
        self.session.detectors.set_threshold(self.require_result().models[0].corner_threshold)


def _figures_table() -> QTableWidget:
    table = named(QTableWidget(0, len(COLUMNS)), "Each detector's figures")
    for index, (title, tip) in enumerate(COLUMNS.items()):
        item = QTableWidgetItem(title)
        item.setToolTip(tip)
        table.setHorizontalHeaderItem(index, item)
    list_rows(table)
    table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table.horizontalHeader().setStretchLastSection(True)
    return table
