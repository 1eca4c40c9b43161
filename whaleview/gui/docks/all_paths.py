"""The panel that shows every path of the queue as one picture."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyqtgraph as pg

from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import row
from whaleview.inspection.state_paths import StatePaths, trace_paths
from whaleview.review.session import Session


class AllPathsPanel(Panel[StatePaths]):
    job_title = "Tracing the paths"

    def __init__(self, session: Session, _: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self._traced_choice = session.queue.choice
        tip = "One row for each clip. Click a row to go to it; the wheel zooms."
        self.view = ChartView("paths", tip)
        self._current_line = pg.InfiniteLine(angle=0, pen=pg.mkPen("w", width=2))
        self.view.extra_items[0] = self._current_line
        redraw = self.button("Redraw", "For the queue as it is now", self.refresh)
        save_figure = self.save_figure_button("paths", lambda: self.view.charts)
        self.arrange(row(self.view), row(redraw, None, save_figure))
        self.view.picked.connect(self._picked)
        session.queue.moved.connect(self._follow_queue)
        session.writer.contents_changed.connect(self.refresh)
        session.models.changed.connect(self.refresh)
        session.classes.changed.connect(self.clear_and_refresh)

    def prepare_job(self) -> Callable[[Progress], StatePaths]:
        queue = self.session.queue
        self._traced_choice = queue.choice
        snapshot = self.session.visible.snapshot()
        return partial(
            trace_paths,
            snapshot.store,
            queue.cursor.rows,
            snapshot.model,
            Report(),
            threshold=self.session.models.threshold,
        )

    def present(self, result: StatePaths) -> None:
        self.view.draw([result.raster()])
        self.view.plots[0].setMouseEnabled(False, True)
        self._follow_queue()

    def _follow_queue(self) -> None:
        queue = self.session.queue
        if queue.choice != self._traced_choice:
            self._traced_choice = queue.choice
            self.refresh()
        elif self.result and self.is_on_screen:
            positions = np.flatnonzero(self.result.rows == queue.row)
            self._current_line.setVisible(len(positions) > 0)
            if len(positions):
                self._current_line.setValue(positions[0] + 1)

    def _picked(self, _chart: int, _x: float, y: float) -> None:
        if self.result:
            self.session.queue.go_to_row(int(self.result.rows.take(round(y) - 1, mode="clip")))
