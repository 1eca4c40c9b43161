"""How well the loaded models do on the current labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.evaluation.charts import LabelledScores, evaluation_charts
from whaleview.evaluation.metrics import auc_interval, calibration_error
from whaleview.evaluation.splits import groups_of
from whaleview.gui.desk import Desk
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import button, label, row

HISTOGRAM, CONFUSION = 3, 4
# By label, then by whether the model says call.
CELLS = {
    (1, True): "True positives",
    (0, True): "False positives",
    (1, False): "False negatives",
    (0, False): "True negatives",
}


class Evaluation(Panel):
    def __init__(self, desk: Desk) -> None:
        super().__init__(
            desk, (desk.opened, desk.labels_changed, desk.scores_changed, desk.models_changed)
        )
        self.judged: list[LabelledScores] = []
        self._groups: Ints = np.zeros(0, int)
        self.view = ChartView(
            desk,
            "evaluation",
            "Drag the threshold on the scores. Click a cell to review its clips.",
        )
        self.figures = label()
        self.line = pg.InfiniteLine(movable=True, bounds=(0, 1), pen=pg.mkPen("#cc79a7", width=2))
        self.view.guests[HISTOGRAM] = self.line
        self.line.sigDragged.connect(lambda: desk.set_threshold(self.line.value()))
        cells = [
            button(title, "Review these clips", partial(self.open_cell, *cell))
            for cell, title in CELLS.items()
        ]
        corner = button(
            "Best threshold", "The point of the ROC curve nearest (0, 1)", self._to_corner
        )
        self.arrange(
            self.view,
            self.figures,
            row(*cells, None, corner, button("Save figure…", "PNG, SVG or PDF", self.view.save)),
        )
        self.view.picked.connect(self._picked)
        desk.threshold_changed.connect(self._draw)
        desk.opened.connect(lambda: setattr(self, "_groups", np.zeros(0, int)))

    def job(self) -> Callable[[Progress], Any]:
        session, known = self.desk.session, self._groups
        score_tables, is_blind = list(session.score_tables), session.is_blind

        def work(_: Progress) -> tuple[list[LabelledScores], list[str], Ints]:
            require(not is_blind, "Evaluation waits while blind mode is on.")
            judged = [LabelledScores.of(score_table) for score_table in score_tables]
            groups = known if len(known) == len(session.store) else groups_of(session.store.clips)
            return judged, [_figures(one, groups) for one in judged], groups

        return work

    def present(self, result: tuple[list[LabelledScores], list[str], Ints]) -> None:
        self.judged, lines, self._groups = result
        self.figures.setText("\n".join(lines))
        self._draw()

    def open_cell(self, label: int, says_call: bool) -> None:
        for one in self.judged[:1]:
            chosen = (one.labels == label) & (
                (one.probabilities >= self.desk.session.threshold) == says_call
            )
            self.desk.choose_rows(CELLS[label, says_call], one.rows[chosen])

    def _draw(self) -> None:
        if self.judged and self.isVisible():
            self.view.draw(evaluation_charts(self.judged, self.desk.session.threshold, detailed=1))
            self.line.setValue(self.desk.session.threshold)

    def _picked(self, chart: int, x: float, y: float) -> None:
        if chart == CONFUSION:
            self.open_cell(int(y > 1.5), x < 1.5)

    def _to_corner(self) -> None:
        for one in self.judged[:1]:
            self.desk.set_threshold(one.corner_probability)


def _figures(one: LabelledScores, groups: Ints) -> str:
    figures, interval = one.curves.figures(), auc_interval(one.scores, one.labels, groups[one.rows])
    spread = f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else ""
    return (
        f"{one.name[:30]}: AUC {figures['auc']:.3f}{spread}, best accuracy"
        f" {figures['best_accuracy']:.3f}, best F1 {figures['best_f1']:.3f}, calibration error"
        f" {calibration_error(one.probabilities, one.labels):.3f}, on {len(one.rows):,} unseen or"
        " out-of-fold clips"
    )
