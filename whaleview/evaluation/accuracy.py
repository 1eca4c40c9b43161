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
from whaleview.evaluation.metrics import ClipFigures, summary
from whaleview.evaluation.model_class import store_for_model, table_for_class
from whaleview.evaluation.splits import groups_of
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.view import StoreView, require_store


class ClipEvaluation(TypedDict):
    """The result of `evaluate_clips`."""

    threshold: float
    unseen: ClipFigures
    seen_out_of_fold: ClipFigures
    seen: ClipFigures


class ScanEvaluation(TypedDict):
    """The result of `evaluate_scan`."""

    unseen: ScanFigures
    seen: ScanFigures


def evaluate_clips(
    score_table: ScoreTables, threshold: float | None = None, class_name: str | None = None
) -> ClipEvaluation:
    """Measure a model's scores against the labels of its store's clips.

    A clip that has no label for the class, and is a yes for another, counts as a no.

    Parameters
    ----------
    score_table : ScoreTable, or a list of one
        One model's scores, from `scored`.
    threshold : float, optional
        The probability from which a clip counts as a call. By default it is the model's own.
    class_name : str, optional
        The class whose labels to use. By default it is the store's selected class, which must then
        be the one that the model detects.

    Returns
    -------
    dict
        The ``threshold``, and three dictionaries of figures such as ``auc``. ``unseen`` is for the
        clips that the model was not trained on. ``seen_out_of_fold`` is for the others, scored by
        the models of cross-validation. ``seen`` is for those same clips, scored by the model
        itself, and so is too optimistic.
    """
    score_table = table_for_class(as_score_table(score_table), class_name)
    model = score_table.model
    clips = score_table.store.clips
    if threshold is None:
        threshold = model.card.threshold
    groups = groups_of(clips)
    labels = training_labels(score_table.store).astype(int)

    def figures_of(rows: Ints, scores: Floats) -> ClipFigures:
        rows = rows[np.isfinite(scores[rows])]
        probabilities = model.probability(scores[rows])
        return summary(scores[rows], probabilities, labels[rows], groups[rows], threshold)

    labelled = labelled_rows(labels)
    is_seen = score_table.seen(labelled)
    own_scores = score_table.scores()
    return ClipEvaluation(
        threshold=threshold,
        unseen=figures_of(labelled[~is_seen], own_scores),
        seen_out_of_fold=figures_of(labelled[is_seen], score_table.held_out_scores()),
        seen=figures_of(labelled[is_seen], own_scores),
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
