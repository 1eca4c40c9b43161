"""Charts of accuracy: ROC, precision-recall, calibration, histograms and confusion matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.base.errors import require
from whaleview.base.report import counted
from whaleview.charts.chart import BACKGROUND, Chart, Heatmap, Line, TextMark, colour, rgb
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.score_scale import PROBABILITY, ScoreScale
from whaleview.detection.table_arguments import ScoreTables, as_score_table
from whaleview.evaluation.metrics import ThresholdCurves, calibration_curve, confusion
from whaleview.evaluation.model_class import table_for_class
from whaleview.store.queries import labelled_rows, training_labels

CLASS_COLOURS = ("#ee3355", "#55aa22")
CELL_COLOURS = {"clips right": "#c8e1f5", "clips wrong": "#fad7b4"}
# A cell of a matrix of several classes is nearer these, the more of its row it holds.
FULL_CELL_COLOURS = {"right": "#6fb1e4", "wrong": "#f0a04b"}
# So that a single error shows among hundreds of clips.
FAINTEST_CELL = 0.25
CURVE_POINTS = 400
HISTOGRAM_BINS = 25


@dataclass(frozen=True, eq=False, repr=False)
class LabelledScores:
    """One detector's held-out scores for clips that are labelled yes or no.

    Attributes
    ----------
    name : str
        The detector's name.
    scores, probabilities, labels, rows : array, shape (clips,)
        Each clip's score, calibrated probability, label (0 or 1) and row in the store. The
        probabilities of a stored detector are NaN until it has enough labels to be calibrated.
    scale : ScoreScale
        The units that its threshold is in.
    """

    name: str
    scores: Floats
    probabilities: Floats
    labels: Ints
    rows: Ints
    scale: ScoreScale = PROBABILITY

    def __repr__(self) -> str:
        return f"<LabelledScores of {self.name}: {counted(len(self.rows), 'clip')}>"

    @classmethod
    def of(cls, score_table: ScoreTables, class_name: str | None = None) -> "LabelledScores":
        """Take the labelled clips that have a score from a model that was not trained on them.

        Parameters
        ----------
        score_table : ScoreTable or RunScores, or a list of one
            One detector's scores, from `scored`.
        class_name : str, optional
            The class whose labels to use, as for `evaluate_clips`.

        Returns
        -------
        LabelledScores
        """
        score_table = table_for_class(as_score_table(score_table), class_name)
        scores = score_table.held_out_scores()
        all_labels = training_labels(score_table.store)
        rows = labelled_rows(all_labels)
        rows = rows[~np.isnan(scores[rows])]
        labels = all_labels[rows].astype(int)
        name = score_table.name
        require(
            0 < labels.sum() < len(labels),
            f"To evaluate {name}, give both yes and no to clips that it was not trained on.",
        )
        probabilities = held_out_probabilities(score_table)[rows]
        return cls(name, scores[rows], probabilities, labels, rows, score_table.scale)

    @property
    def values(self) -> Floats:
        """The scores in the units of the threshold. That of an unreported clip is infinite."""
        return self.probabilities if self.scale.is_probability else self.scale.sign * self.scores

    def detected(self, threshold: float | None) -> Mask:
        """Return which clips count as calls.

        Parameters
        ----------
        threshold : float or None
            In the detector's own units. With None, every clip that it reported counts.
        """
        return self.scale.passes(self.values, threshold)

    @cached_property
    def curves(self) -> ThresholdCurves:
        """The counts at every threshold, from which the ROC and other curves follow."""
        return ThresholdCurves.of(self.scores, self.labels)

    @property
    def corner_probability(self) -> float:
        """The threshold, as a probability, at the point of the ROC curve nearest to (0, 1)."""
        return float(self.probabilities[np.argmax(self.scores == self.curves.nearest_corner)])

    @property
    def corner_threshold(self) -> float:
        """The same threshold, in the detector's own units."""
        return float(self.values[np.argmax(self.scores == self.curves.nearest_corner)])


def held_out_probabilities(score_table: DetectorScores) -> Floats:
    """Return each labelled clip's probability, found without its own label, or NaN."""
    with np.errstate(invalid="ignore"):
        return sigmoid(score_table.held_out_logits())


def evaluation_charts(
    models: Sequence[LabelledScores], thresholds: Sequence[float | None]
) -> list[Chart]:
    """Chart the detectors together, and add two charts for each that is given a threshold."""
    charts = [*curve_charts(models), calibration_chart(models)]
    for model, threshold in zip(models, thresholds, strict=False):
        charts += [histogram_chart(model), confusion_chart(model, threshold)]
    return charts


def curve_charts(models: Sequence[LabelledScores]) -> list[Chart]:
    """Return the ROC chart and the precision-recall chart, with a line for each model."""
    roc_lines = []
    precision_lines = []
    for index, model in enumerate(models):
        curves = model.curves
        points = np.linspace(0, len(curves.thresholds) - 1, CURVE_POINTS).astype(int)
        recall = curves.recall[points]
        false_positive_rate = curves.false_positive_rate[points]
        roc_lines.append(Line(false_positive_rate, recall, model.name, colour(index)))
        precision_lines.append(Line(recall, curves.precision[points], model.name, colour(index)))
    return [
        Chart("ROC", "False positive rate", "Recall", roc_lines),
        Chart("Precision-recall", "Recall", "Precision", precision_lines),
    ]


def calibration_chart(models: Sequence[LabelledScores]) -> Chart:
    """Chart the share of calls against the probability that each model gave."""
    diagonal = Line(np.arange(2), np.arange(2), colour=BACKGROUND)
    lines = [diagonal]
    for index, model in enumerate(models):
        if np.isnan(model.probabilities).any():
            continue
        predicted, observed, _ = calibration_curve(model.probabilities, model.labels)
        lines.append(Line(predicted, observed, model.name, colour(index), dots=True))
    return Chart("Calibration", "Probability", "Share of calls", lines)


def histogram_chart(model: LabelledScores) -> Chart:
    """Chart the distribution of each class's scores, in the detector's own units."""
    values = model.values
    is_reported = np.isfinite(values)
    limits = (0, 1) if model.scale.is_probability else None
    edges = np.histogram_bin_edges(values[is_reported], HISTOGRAM_BINS, limits)
    lines = []
    for label, class_colour in enumerate(CLASS_COLOURS):
        counts, _ = np.histogram(values[is_reported & (model.labels == label)], edges)
        lines.append(Line.of_steps(edges, np.log10(1 + counts), f"labelled {label}", class_colour))
    return Chart(f"{model.name}: scores", model.scale.title, "log10 (1 + clips)", lines)


def confusion_chart(model: LabelledScores, threshold: float | None) -> Chart:
    """Chart the confusion matrix, laid out as the thesis's are."""
    counts = confusion(model.detected(threshold), model.labels)
    texts = [
        TextMark(x=1, y=1, text=f"{counts['false_positives']:,}"),
        TextMark(x=2, y=1, text=f"{counts['true_negatives']:,}"),
        TextMark(x=1, y=2, text=f"{counts['true_positives']:,}"),
        TextMark(x=2, y=2, text=f"{counts['false_negatives']:,}"),
    ]
    # A heat map's rows run from the bottom up.
    cells = np.array([[1, 0], [0, 1]])
    where = ": all" if threshold is None else f" at {model.scale.threshold_text(threshold)}"
    return Chart(
        title=model.name + where,
        x_label="Detector",
        y_label="Label",
        picture=Heatmap.of_categories(cells, (0.5, 2.5, 0.5, 2.5), CELL_COLOURS),
        texts=texts,
        x_names=("call", "no call"),
        y_names=("0", "1"),
    )


def class_confusion_chart(title: str, names: Sequence[str], counts: Ints) -> Chart:
    """Chart a matrix with a row for each true class, and a column for each likeliest class."""
    size = len(names)
    texts = [
        TextMark(x=column + 1, y=size - row, text=f"{count:,}")
        for (row, column), count in np.ndenumerate(counts)
        if count
    ]
    return Chart(
        title=title,
        x_label="Likeliest class",
        y_label="True class",
        picture=Heatmap(cell_colours(counts)[::-1], (0.5, size + 0.5, 0.5, size + 0.5)),
        texts=texts,
        x_names=names,
        y_names=names[::-1],
        height=max(1, size / 6),
    )


def cell_colours(counts: Ints) -> Ints:
    """Return the (rows, columns, 3) colours of such a matrix. An empty cell is white."""
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    strengths = np.where(counts > 0, FAINTEST_CELL + (1 - FAINTEST_CELL) * shares, 0)
    is_right = np.eye(len(counts), dtype=bool)[..., None]
    full = np.where(is_right, rgb(FULL_CELL_COLOURS["right"]), rgb(FULL_CELL_COLOURS["wrong"]))
    return np.asarray(255 - strengths[..., None] * (255 - full)).astype(np.uint8)
