"""Everything that the Evaluation panel shows, computed from a snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import CALL
from whaleview.base.progress import Progress
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.model_arguments import class_of_model
from whaleview.detection.run_scores import RunScores
from whaleview.detection.score_table import ScoreTable
from whaleview.evaluation.charts import LabelledScores
from whaleview.evaluation.class_confusion import Classification, classify
from whaleview.evaluation.intervals import Interval, auc_interval
from whaleview.evaluation.metrics import calibration_error, precision_and_recall
from whaleview.evaluation.review_saving import review_saved, saving_sentences
from whaleview.evaluation.run_notes import direction_notes, run_notes
from whaleview.evaluation.side_by_side import DetectorComparison, comparison_of
from whaleview.evaluation.splits import groups_of
from whaleview.review.snapshot import ReviewSnapshot

UNKNOWN = "–"
# Each column's title, and what it means.
COLUMNS = {
    "Detector": "The chosen one is first. Select another to list the disagreements with it",
    "Clips": "The labelled clips, without any that it was trained on and has no held-out score for",
    "AUC": "The area under the ROC curve, with its 95% interval",
    "AP": "Average precision",
    "Precision": "At its threshold",
    "Recall": "At its threshold",
    "Best acc., F1": "The best accuracy and the best F1, at any threshold",
    "Cal. error": "Calibration error, on clips that the calibration was not fitted to",
    "AUC − first": "Its AUC minus the first row's, with a paired 95% interval",
    "AP − first": "Its average precision minus the first row's, with a paired 95% interval",
    "Calls vs first": "Extra: calls that it found and the first row missed. Missed: the reverse",
}


@dataclass(frozen=True, eq=False)
class EvaluationResult:
    models: Sequence[LabelledScores]  # the chosen detector's first; none if the notes say why not
    positions: Sequence[int]  # of each among the snapshot's `detectors`
    cells: Sequence[Sequence[str]]  # a row for each, under `COLUMNS`
    notes: Sequence[str]
    groups: Ints | None  # of every clip, for resampling
    warnings: Sequence[str]  # those of the notes that put the figures in doubt
    classification: Classification | None = None  # if models of several classes are loaded


def evaluation_result(
    snapshot: ReviewSnapshot, groups: Ints | None, progress: Progress
) -> EvaluationResult:
    """Measure the detectors for the chosen class, and the confusion between the models' classes."""
    classification = _classification(snapshot)
    try:
        result = _for_chosen_class(snapshot, groups, progress)
    except WhaleviewError as error:
        if classification is None:
            raise
        result = EvaluationResult([], [], [], [str(error)], groups, [str(error)])
    return replace(result, classification=classification)


def _classification(snapshot: ReviewSnapshot) -> Classification | None:
    """Classify by the model that was last active for each class of which some clip is a yes.

    The default model is always loaded, and has no place among a bird's syllables.
    """
    store = snapshot.store
    table_of: dict[str | None, ScoreTable] = {}
    for table in snapshot.score_tables:
        table_of.setdefault(class_of_model(table.model, store), table)
    names = [name for name in store.classes.name.tolist() if name in table_of]
    if len(names) < 2:
        return None
    names = [name for name in names if np.any(store.for_class(name).clips.label == CALL)]
    if len(names) < 2:
        return None
    tables = [table_of[name] for name in sorted(names, key=str.casefold)]
    return classify(tables, [snapshot.threshold] * len(tables))


def _for_chosen_class(
    snapshot: ReviewSnapshot, groups: Ints | None, progress: Progress
) -> EvaluationResult:
    """Measure every detector for the class, and compare each with the chosen one."""
    if snapshot.chosen_run is None:
        snapshot.require_model_for_class()
    detectors = snapshot.detectors
    chosen = snapshot.detector
    models = [LabelledScores.of(chosen)]
    if groups is None or len(groups) != len(snapshot.store):
        groups = groups_of(snapshot.store.clips)
    positions = [0]
    cells = [[*_own_cells(models[0], snapshot.threshold_of(chosen), groups), "", "", ""]]
    notes = run_notes(chosen)
    for position, other in enumerate(detectors[1:], 1):
        progress("Evaluating", position / len(detectors))
        try:
            scores = LabelledScores.of(other)
        except WhaleviewError as error:  # as for a model that has not scored the clips yet
            notes.append(str(error))
            continue
        thresholds = [snapshot.threshold_of(other), snapshot.threshold_of(chosen)]
        comparison = comparison_of([other, chosen], thresholds, groups)
        models.append(scores)
        positions.append(position)
        cells.append([*_own_cells(scores, thresholds[0], groups), *_paired_cells(comparison)])
        notes += run_notes(other)
    warnings = [note for detector in detectors for note in direction_notes(detector)]
    notes = list(dict.fromkeys([*warnings, *_savings(snapshot), *notes]))
    return EvaluationResult(models, positions, cells, notes, groups, warnings)


def _savings(snapshot: ReviewSnapshot) -> list[str]:
    """Say what the active model saves on the chosen detector or, if it is chosen, on each."""
    if not snapshot.tables_for_class:
        return []
    chosen = snapshot.detector
    screened: Sequence[DetectorScores] = (
        [chosen] if isinstance(chosen, RunScores) else snapshot.runs
    )
    model = snapshot.score_tables[0]
    savings = [review_saved(model, run, snapshot.threshold_of(run)) for run in screened]
    return [" ".join(saving_sentences(saved)) for saved in savings]


def _own_cells(scores: LabelledScores, threshold: float | None, groups: Ints) -> list[str]:
    figures = scores.curves.figures()
    at_threshold = precision_and_recall(scores.detected(threshold), scores.labels)
    is_calibrated = not np.isnan(scores.probabilities).any()
    interval = auc_interval(scores.scores, scores.labels, groups[scores.rows])
    return [
        scores.name,
        f"{len(scores.rows):,}",
        _with_interval(figures["auc"], interval),
        f"{figures['average_precision']:.3f}",
        f"{at_threshold['precision']:.1%}" if "precision" in at_threshold else UNKNOWN,
        f"{at_threshold['recall']:.1%}",
        f"{figures['best_accuracy']:.3f}, {figures['best_f1']:.3f}",
        f"{calibration_error(scores.probabilities, scores.labels):.3f}"
        if is_calibrated
        else UNKNOWN,
    ]


def _paired_cells(comparison: DetectorComparison) -> list[str]:
    first_only = comparison["calls_found_by_first_only"]
    alone = f"{first_only:,} extra, {comparison['calls_found_by_second_only']:,} missed"
    if "auc_difference" not in comparison:
        return [UNKNOWN, UNKNOWN, alone]
    return [
        _with_interval(comparison["auc_difference"], comparison["auc_difference_interval"], "+"),
        _with_interval(
            comparison["average_precision_difference"],
            comparison["average_precision_difference_interval"],
            "+",
        ),
        alone,
    ]


def _with_interval(value: float, interval: Interval, sign: str = "") -> str:
    return f"{value:{sign}.3f} ({interval[0]:{sign}.3f} to {interval[1]:{sign}.3f})"
