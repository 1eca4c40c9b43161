"""ROC and precision-recall curves, histograms, calibration and confusion matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.charts.chart import BACKGROUND, Chart, Line, Picture, Text, colour
from whaleview.detection.score_table import ScoreTable
from whaleview.evaluation.accuracy import fair_scores
from whaleview.evaluation.metrics import ThresholdCurves, confusion, reliability

CLASS_COLOURS = ("#882255", "#117733")
CURVE_POINTS, HISTOGRAM_BINS = 400, 25


@dataclass(frozen=True, eq=False)
class LabelledScores:
    """One model's probabilities for labelled clips of both classes."""

    name: str
    scores: Floats
    probabilities: Floats
    labels: Ints
    rows: Ints

    @classmethod
    def of(cls, score_table: ScoreTable) -> "LabelledScores":
        rows, scores = fair_scores(score_table)
        labels = score_table.store.clips.label[rows].astype(int)
        require(
            0 < labels.sum() < len(labels),
            f"To evaluate {score_table.model.name}, label clips of both classes that it was not"
            " trained on.",
        )
        return cls(
            score_table.model.name, scores, score_table.model.probability(scores), labels, rows
        )

    @cached_property
    def curves(self) -> ThresholdCurves:
        return ThresholdCurves.of(self.scores, self.labels)

    @property
    def corner_probability(self) -> float:
        """The threshold at the point of the ROC curve that is nearest (0, 1)."""
        return float(self.probabilities[np.argmax(self.scores == self.curves.nearest_corner)])


def curve_charts(models: Sequence[LabelledScores]) -> list[Chart]:
    roc, recall = [], []
    for index, one in enumerate(models):
        curves = one.curves
        some = np.linspace(0, len(curves.hits) - 1, CURVE_POINTS).astype(int)
        roc.append(
            Line(curves.false_positive_rate[some], curves.recall[some], one.name, colour(index))
        )
        recall.append(Line(curves.recall[some], curves.precision[some], one.name, colour(index)))
    return [
        Chart("ROC", "False positive rate", "Recall", roc),
        Chart("Precision-recall", "Recall", "Precision", recall),
    ]


def calibration_chart(models: Sequence[LabelledScores]) -> Chart:
    lines = [Line(np.arange(2), np.arange(2), colour=BACKGROUND)]
    for index, one in enumerate(models):
        lines.append(
            Line(
                *reliability(one.probabilities, one.labels)[:2], one.name, colour(index), dots=True
            )
        )
    return Chart("Calibration", "Probability", "Share that are calls", lines)


def histogram_chart(one: LabelledScores) -> Chart:
    lines = []
    for label, name in enumerate(("labelled 0", "labelled 1")):
        counts, edges = np.histogram(one.probabilities[one.labels == label], HISTOGRAM_BINS, (0, 1))
        lines.append(
            Line(edges.repeat(2)[1:-1], np.log10(1 + counts).repeat(2), name, CLASS_COLOURS[label])
        )
    return Chart(f"{one.name}: scores", "Probability", "log10 (1 + clips)", lines)


def confusion_chart(one: LabelledScores, threshold: float) -> Chart:
    """Laid out as the thesis's are. Rows run from the bottom, so label 0 comes first."""
    counts = np.reshape(list(confusion(one.probabilities, one.labels, threshold).values()), (2, 2))[
        :, ::-1
    ]
    texts = [
        Text(column + 1, row + 1, f"{count:,}") for (row, column), count in np.ndenumerate(counts)
    ]
    right, wrong = (200, 225, 245), (250, 215, 180)
    picture = Picture.of_cells(np.array([[wrong, right], [right, wrong]], np.uint8))
    title = f"{one.name} at {threshold:.2f}"
    return Chart(title, "Model", "Label", (), picture, texts, ("call", "no call"), ("0", "1"))


def evaluation_charts(
    models: Sequence[LabelledScores], threshold: float, detailed: int | None = None
) -> list[Chart]:
    """The first `detailed` models, or all, get a histogram and a confusion matrix."""
    own = [
        chart
        for one in models[:detailed]
        for chart in (histogram_chart(one), confusion_chart(one, threshold))
    ]
    return [*curve_charts(models), calibration_chart(models), *own]
