"""Every path of the queue as one picture."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg

from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.gui.desk import Desk
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import button, row
from whaleview.inspection.state_paths import Paths, trace_paths


class Raster(Panel):
    is_quick = False

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, (desk.opened, desk.models_changed))
        self.paths: Paths | None = None
        self._queue = desk.session.queue
        self.view = ChartView(
            desk, "paths", "One row for each clip. Click a row to go to it; the wheel zooms."
        )
        self._line = pg.InfiniteLine(angle=0, pen=pg.mkPen("w", width=2))
        self.view.guests[0] = self._line
        self.arrange(
            self.view,
            row(
                button("Redraw", "For the queue as it is now", self.refresh),
                None,
                button("Save figure…", "PNG, SVG or PDF", self.view.save),
            ),
        )
        self.view.picked.connect(self._picked)
        desk.moved.connect(self._follow)

    def job(self) -> Callable[[Progress], Any]:
        session = self.desk.session
        self._queue = session.queue
        return partial(trace_paths, session.store, session.cursor.rows, session.model, Report())

    def present(self, result: Paths) -> None:
        self.paths = result
        self.view.draw([result.raster()])
        self.view.plots[0].setMouseEnabled(False, True)
        self._follow()

    def _follow(self) -> None:
        if self._queue is not self.desk.session.queue:
            self.refresh()
        if self.paths and self.isVisible():
            places = np.flatnonzero(self.paths.rows == self.desk.session.cursor.row)
            self._line.setVisible(bool(len(places)))
            self._line.setValue(1 + places.sum())

    def _picked(self, _chart: int, _x: float, y: float) -> None:
        if self.paths and self.paths.store_id == self.desk.session.store.id:
            self.desk.reach(int(self.paths.rows.take(round(y) - 1, mode="clip")))
