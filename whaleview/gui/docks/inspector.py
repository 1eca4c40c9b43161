"""What each of the active model's states stands for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtWidgets import QComboBox, QListWidget

from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.charts.chart import Chart
from whaleview.gui.desk import Desk
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import button, label, named, row
from whaleview.inspection.densities import distances, model_charts
from whaleview.inspection.state_paths import Paths, trace_paths

MOST_CLIPS, LISTED = 20_000, 200


class Inspector(Panel):
    is_quick = False

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, (desk.opened, desk.models_changed))
        self.paths: Paths | None = None
        self._pages: list[list[Chart]] = [[], []]
        self.view = ChartView(desk, "states", "Click a state to review the clips that use it.")
        self._page = named(QComboBox(), "View", "The states in use, or the model itself")
        self._page.addItems(["States in these clips", "Transitions and samples"])
        self.state = named(QComboBox(), "State", "Review the clips that use a state")
        self.state.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.uses = named(
            QListWidget(), "Uses", "The clips that stay longest in the state, and their frames"
        )
        self.uses.setFixedWidth(250)
        self.uses.hide()
        self._apart = label(wrap=True)
        controls = row(
            self._page,
            self.state,
            self._apart,
            button("Save figure…", "PNG, SVG or PDF", self.view.save),
        )
        controls.setStretchFactor(self._apart, 1)
        self.arrange(row(self.view, self.uses), controls)
        self._page.activated.connect(lambda page: self.view.draw(self._pages[page]))
        self.state.activated.connect(lambda index: self.open_state(index - 1))
        self.uses.currentRowChanged.connect(lambda at: desk.go(at) if at >= 0 else None)
        self.view.picked.connect(self._picked)

    def job(self) -> Callable[[Progress], Any]:
        store, (model, *others) = (
            self.desk.session.store,
            (score_table.model for score_table in self.desk.session.score_tables),
        )
        rows = np.arange(0, len(store), 1 + (len(store) - 1) // MOST_CLIPS or 1)

        def work(progress: Progress) -> tuple[Paths, list[list[Chart]], dict[str, float]]:
            paths = trace_paths(store, rows, model, Report(), progress)
            return paths, [paths.charts(), model_charts(model)], distances(model, others)

        return work

    def present(self, result: tuple[Paths, list[list[Chart]], dict[str, float]]) -> None:
        self.paths, self._pages, apart = result
        lane = self.paths.like.lanes[0]
        self.state.clear()
        self.state.addItems(
            [f"Review a {lane.unit}…", *map(lane.state_name, range(self.paths.state_count))]
        )
        self._apart.setText(
            "; ".join(f"Distance to {name}: {value:.2f}" for name, value in apart.items())
        )
        self.uses.hide()
        self.view.draw(self._pages[self._page.currentIndex()])

    def open_state(self, state: int) -> None:
        if (
            self.paths
            and self.paths.store_id == self.desk.session.store.id
            and 0 <= state < self.paths.state_count
        ):
            rows, frames = self.paths.uses(state)
            self.state.setCurrentIndex(state + 1)
            self.desk.choose_rows(f"Uses {self.state.currentText()}", rows)
            self.uses.clear()
            for one, own in zip(rows[:LISTED].tolist(), frames, strict=False):
                self.uses.addItem(
                    f"{self.desk.session.name(one)}: frames {', '.join(map(str, own + 1))}"
                )
            self.uses.show()

    def _picked(self, chart: int, x: float, _y: float) -> None:
        if self.view.charts[chart].x_label != "Sample":
            self.open_state(round(x) - 1)
