"""The panel that shows how well the loaded models do on the current labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pyqtgraph as pg

from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.base.progress import Progress
from whaleview.evaluation.charts import LabelledScores, evaluation_charts
from whaleview.evaluation.metrics import auc_interval, calibration_error
from whaleview.evaluation.splits import groups_of
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import column, label, row
from whaleview.review.session import Session
from whaleview.review.snapshot import ReviewSnapshot

# Positions among the charts that `evaluation_charts` gives.
HISTOGRAM_CHART = 3
CONFUSION_CHART = 4
# By label, then by whether the model detects a call.
CELL_TITLES = {
    (CALL, True): "True positives",
    (NOT_CALL, True): "False positives",
    (CALL, False): "False negatives",
    (NOT_CALL, False): "True negatives",
}


@dataclass(frozen=True, eq=False)
class EvaluationResult:
    models: Sequence[LabelledScores]  # the active model's first
    summary: str
    groups: Ints  # of every clip, for resampling


class EvaluationPanel(Panel[EvaluationResult]):
    height_px = 330

    def __init__(self, session: Session, _: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self._groups: Ints | None = None  # slow to compute, and the same until clips are added
        tip = "Drag the threshold on the scores. Click a cell to review its clips."
        self.view = ChartView("evaluation", tip)
        self.summary = label()
        self._threshold_line = pg.InfiniteLine(
            movable=True, bounds=(0, 1), pen=pg.mkPen("#cc79a7", width=2)
        )
        self.view.extra_items[HISTOGRAM_CHART] = self._threshold_line
        cell_buttons = [
            self.button(title, "Review these clips", partial(self._review_cell, *cell))
            for cell, title in CELL_TITLES.items()
        ]
        best_threshold = self.button(
            "Best threshold", "The point of the ROC curve nearest (0, 1)", self._use_best_threshold
        )
        save_figure = self.save_figure_button("evaluation", lambda: self.view.charts)
        controls = row(*cell_buttons, None, best_threshold, save_figure)
        self.arrange(column(self.view, self.summary), controls)
        self._threshold_line.sigDragged.connect(
            lambda line: session.models.set_threshold(line.value())
        )
        self.view.picked.connect(self._picked)
        session.models.threshold_changed.connect(self._draw)
        session.visible.labels_changed.connect(self.refresh)
        session.visible.scores_changed.connect(self.refresh_when_idle)
        session.classes.changed.connect(self.clear_and_refresh)
        session.models.changed.connect(self.clear_and_refresh)

    def prepare_job(self) -> Callable[[Progress], EvaluationResult]:
        snapshot = self.session.visible.snapshot()
        snapshot.require_model_for_class()
        return partial(_evaluate, snapshot, self._groups)

    def present(self, result: EvaluationResult) -> None:
        self._groups = result.groups
        self.summary.setText(result.summary)
        self._draw()

    def _draw(self) -> None:
        if self.result is None:
            return
        if not self.is_on_screen:
            self.refresh()
            return
        threshold = self.session.models.threshold
        self.view.draw(evaluation_charts(self.result.models, threshold, detailed=1))
        self._threshold_line.setValue(threshold)

    def _picked(self, chart: int, x: float, y: float) -> None:
        if chart == CONFUSION_CHART:
            # The cells are centred on 1 and 2, so their shared edge is at 1.5.
            cell_label = CALL if y > 1.5 else NOT_CALL
            self.session.messages.attempt(self._review_cell, cell_label, x < 1.5)

    def _review_cell(self, cell_label: int, is_detected: bool) -> None:
        scores = self.require_result().models[0]
        detected = scores.probabilities >= self.session.models.threshold
        rows = scores.rows[(scores.labels == cell_label) & (detected == is_detected)]
        self.session.queue.choose_rows(CELL_TITLES[cell_label, is_detected], rows)

    def _use_best_threshold(self) -> None:
        self.session.models.set_threshold(self.require_result().models[0].corner_probability)


def _evaluate(
    snapshot: ReviewSnapshot, groups: Ints | None, progress: Progress
) -> EvaluationResult:
    models = [LabelledScores.of(table) for table in snapshot.tables_for_class]
    if groups is None or len(groups) != len(snapshot.store):
        groups = groups_of(snapshot.store.clips)
    lines: list[str] = []
    for scores in models:
        progress("Evaluating", len(lines) / len(models))
        lines.append(_summary_line(scores, groups))
    return EvaluationResult(models, "\n".join(lines), groups)


def _summary_line(scores: LabelledScores, groups: Ints) -> str:
    figures = scores.curves.figures()
    interval = auc_interval(scores.scores, scores.labels, groups[scores.rows])
    interval_text = f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else ""
    error = calibration_error(scores.probabilities, scores.labels)
    return (
        f"{scores.name[:30]}: AUC {figures['auc']:.3f}{interval_text},"
        f" best accuracy {figures['best_accuracy']:.3f}, best F1 {figures['best_f1']:.3f},"
        f" calibration error {error:.3f}, on {len(scores.rows):,} unseen or out-of-fold clips"
    )
