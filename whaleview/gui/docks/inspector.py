"""The panel that shows what each of the active model's states stands for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtWidgets import QComboBox, QListWidget

from whaleview.base.arrays import Ints
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.charts.chart import Chart
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import column, label, named, row
from whaleview.inspection.densities import distances, model_pages
from whaleview.inspection.state_paths import StatePaths, trace_paths
from whaleview.review.session import Session
from whaleview.review.snapshot import ReviewSnapshot

MAX_TRACED_CLIPS = 20_000
MAX_LISTED_CLIPS = 200
STATES_PAGE = "States in these clips"
USES_PX = 70


@dataclass(frozen=True, eq=False)
class Inspection:
    paths: StatePaths
    pages: Mapping[str, Sequence[Chart]]  # the states in use, then the model's own, by title
    distances: Mapping[str, float]  # to other HMMs, by name


class InspectorPanel(Panel[Inspection]):
    job_title = "Tracing the paths"

    def __init__(self, session: Session, _: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self._listed_rows: Ints = np.zeros(0, int)
        self.view = ChartView("states", "Click a state to review the clips that use it.")
        self._page = named(QComboBox(), "View", "The states in use, or the model itself")
        self._page.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._state = named(QComboBox(), "State", "Review the clips that use a state")
        self._state.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._clips = named(
            QListWidget(), "Uses", "The clips that stay longest in the state, and their frames"
        )
        self._clips.setFixedHeight(USES_PX)
        self._distances = label(wrap=True)
        save_figure = self.save_figure_button("states", lambda: self.view.charts)
        controls = row(self._page, self._state, None, save_figure)
        body = column(self.view, self._clips, self._distances, controls)
        body.setStretch(0, 1)
        self.arrange(body)
        self._page.activated.connect(lambda: self._draw_page())
        # The first entry is a prompt.
        self._state.activated.connect(lambda index: self._review_state(index - 1))
        self._clips.currentRowChanged.connect(self._go_to_listed_clip)
        self.view.picked.connect(self._picked)
        session.writer.contents_changed.connect(self.refresh)
        session.models.changed.connect(self.refresh)
        session.classes.changed.connect(self.clear_and_refresh)

    def prepare_job(self) -> Callable[[Progress], Inspection]:
        return partial(_inspect, self.session.visible.snapshot(), self.session.models.threshold)

    def present(self, result: Inspection) -> None:
        lane = result.paths.example_frames.lanes[0]
        self._state.clear()
        self._state.addItem(f"Review a {lane.unit}…")
        self._state.addItems([lane.state_name(state) for state in range(result.paths.state_count)])
        lines = [f"Distance to {name}: {value:.2f}" for name, value in result.distances.items()]
        self._distances.setText("; ".join(lines))
        self._distances.setVisible(bool(lines))
        self._clips.hide()
        # A model that was taught again keeps the page that was being looked at.
        title = self._page.currentText()
        self._page.clear()
        self._page.addItems(list(result.pages))
        self._page.setCurrentText(title)
        self._draw_page()

    def _draw_page(self) -> None:
        if self.result:
            self.view.draw(self.result.pages[self._page.currentText()])

    def _picked(self, chart: int, x: float, _y: float) -> None:
        has_states_along_x = self.view.charts[chart].x_label.lower().endswith("state")
        if self._page.currentText() == STATES_PAGE or has_states_along_x:
            self._review_state(round(x) - 1)

    def _review_state(self, state: int) -> None:
        if self.result is None or not 0 <= state < self.result.paths.state_count:
            return
        rows, frames = self.result.paths.uses(state)
        self._state.setCurrentIndex(state + 1)
        self.session.queue.choose_rows(f"Uses {self._state.currentText()}", rows)
        self._clips.clear()
        self._listed_rows = rows[:MAX_LISTED_CLIPS]
        for clip_row, own_frames in zip(self._listed_rows.tolist(), frames, strict=False):
            numbers = ", ".join(map(str, own_frames + 1))
            self._clips.addItem(f"{self.session.visible.name(clip_row)}: frames {numbers}")
        self._clips.show()

    def _go_to_listed_clip(self, index: int) -> None:
        if index >= 0:
            self.session.queue.go_to_row(int(self._listed_rows[index]))


def _inspect(snapshot: ReviewSnapshot, threshold: float, progress: Progress) -> Inspection:
    store = snapshot.store
    model = snapshot.model
    step = max(1, math.ceil(len(store) / MAX_TRACED_CLIPS))
    paths = trace_paths(store, np.arange(0, len(store), step), model, Report(), progress, threshold)
    other_models = [table.model for table in snapshot.score_tables[1:]]
    pages = {STATES_PAGE: paths.charts(), **model_pages(model)}
    return Inspection(paths, pages, distances(model, other_models))
