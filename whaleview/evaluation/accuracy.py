"""Measuring a model against a store's labels, with the data that it was trained on kept apart."""

from typing import TypedDict

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.base.warning import reporting_to
from whaleview.detection.model_arguments import ModelLike, as_model
from whaleview.detection.scan_results import Detection
from whaleview.detection.scanning import recordings_of, scan
from whaleview.detection.table_arguments import ScoreTables, as_score_table
from whaleview.evaluation.annotated import (
    AnnotatedRecording,
    MatchedDetections,
    ScanFigures,
    annotated_recordings,
    match,
    scan_figures,
    was_trained_on,
)
from whaleview.evaluation.charts import held_out_probabilities
from whaleview.evaluation.metrics import ClipFigures, precision_and_recall, summary
from whaleview.evaluation.model_class import checked_threshold, store_for_model, table_for_class
from whaleview.evaluation.run_notes import run_notes
from whaleview.evaluation.splits import groups_of
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.view import StoreView, require_store


class ClipEvaluation(TypedDict):
    """The result of `evaluate_clips`."""

    threshold: float | None
    unseen: ClipFigures
    seen_out_of_fold: ClipFigures
    seen: ClipFigures
    notes: list[str]


class ScanEvaluation(TypedDict):
    """The result of `evaluate_scan`."""

    unseen: ScanFigures
    seen: ScanFigures


def evaluate_clips(
    score_table: ScoreTables, threshold: float | None = None, class_name: str | None = None
) -> ClipEvaluation:
    """Measure a detector's scores against the labels of its store's clips.

    A clip that has no label for the class, and is a yes for another, counts as a no. A clip that
    a stored detector did not report ranks below all that it did.

    Parameters
    ----------
    score_table : ScoreTable or RunScores, or a list of one
        One detector's scores, from `scored`.
    threshold : float, optional
        The probability from which a clip counts as a call. By default it is the model's own. For a
        stored detector it is in that detector's units, and by default every detection counts.
    class_name : str, optional
        The class whose labels to use. By default it is the store's selected class, which must then
        be the one that the model detects.

    Returns
    -------
    dict
        The ``threshold``, and three dictionaries of figures such as ``auc``. ``unseen`` is for the
        clips that the model was not trained on. ``seen_out_of_fold`` is for the others, scored by
        the models of cross-validation. ``seen`` is for those same clips, scored by the model
        itself, and so is too optimistic. A stored detector's figures are all under ``unseen``, and
        ``notes`` says how to read them.
    """
    score_table = table_for_class(as_score_table(score_table), class_name)
    threshold = checked_threshold(score_table, threshold)
    groups = groups_of(score_table.store.clips)
    labels = training_labels(score_table.store).astype(int)

    def figures_of(rows: Ints, scores: Floats, probabilities: Floats) -> ClipFigures:
        rows = rows[~np.isnan(scores[rows])]
        is_detected = score_table.scale.passes(score_table.as_values(scores[rows]), threshold)
        figures = summary(
            scores[rows], probabilities[rows], labels[rows], groups[rows], is_detected
        )
        figures |= precision_and_recall(is_detected, labels[rows])
        if unreported_count := int(np.isneginf(scores[rows]).sum()):
            figures["not_reported"] = unreported_count
        return figures

    labelled = labelled_rows(labels)
    is_seen = score_table.seen(labelled)
    own_scores = score_table.scores()
    held_out = (score_table.held_out_scores(), held_out_probabilities(score_table))
    return ClipEvaluation(
        threshold=threshold,
        unseen=figures_of(labelled[~is_seen], *held_out),
        seen_out_of_fold=figures_of(labelled[is_seen], *held_out),
        seen=figures_of(labelled[is_seen], own_scores, score_table.as_values(own_scores)),
        notes=run_notes(score_table),
    )


def evaluate_scan(
    store: StoreView,
    model: ModelLike = None,
    report: Report | None = None,
    threshold: float | None = None,
    progress: Progress | None = None,
    class_name: str | None = None,
) -> ScanEvaluation:
    """Scan a store's recordings, and measure the detections against its clips labelled 1.

    Parameters
    ----------
    store : Store
        Recordings, with every call in them marked.
    model : Classifier, str or path, optional
        A model, a sample model's name or a model file. By default it is the default model.
    report : Report, optional
        Collects the recordings that were skipped. Without it, they cause a warning.
    threshold : float, optional
        The probability from which a detection counts. By default it is the model's own for scans.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    class_name : str, optional
        The class whose labels to use. By default it is the store's selected class, which must then
        be the one that the model detects.

    Returns
    -------
    dict
        Figures such as ``recall``, under ``unseen`` for the recordings that the model was not
        trained on, and under ``seen`` for the others.
    """
    require_store(store)
    model = as_model(model)
    store = store_for_model(store, model, class_name)
    if threshold is None:
        threshold = model.card.scan_threshold
    with reporting_to(report) as report:
        result = scan(recordings_of(store), model, report, min_probability=0.0, progress=progress)
    detections_by_path: dict[str, list[Detection]] = {path: [] for path in result.durations_s}
    for detection in result.detections:
        detections_by_path[detection.path].append(detection)
    # Audio that the model refused would add hours with no false alarms. Narrow audio in which it
    # found anything was wide enough for it.
    for path in result.too_narrow:
        if not detections_by_path[path]:
            del detections_by_path[path]

    seen: list[MatchedDetections] = []
    unseen: list[MatchedDetections] = []
    for recording in annotated_recordings(store):
        if recording.path in detections_by_path:
            group = seen if was_trained_on(model, recording.path) else unseen
            group.append(_matched(recording, detections_by_path[recording.path]))
    return ScanEvaluation(
        unseen=scan_figures(unseen, threshold), seen=scan_figures(seen, threshold)
    )


def _matched(recording: AnnotatedRecording, detections: list[Detection]) -> MatchedDetections:
    bounds_s = np.array([(one.start_s, one.end_s) for one in detections]).reshape(-1, 2)
    probabilities = np.array([one.probability for one in detections])
    found_call = match(bounds_s, probabilities, recording.calls_s)
    return MatchedDetections(recording, probabilities, found_call)
