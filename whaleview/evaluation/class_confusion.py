"""The confusion between several classes: each sound's true class against its likeliest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import TypedDict

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.base.warning import reporting_to
from whaleview.detection.likeliest import are_in_band, likeliest_models
from whaleview.detection.model_arguments import (
    ModelsLike,
    as_models,
    class_of_model,
    require_different_classes,
)
from whaleview.detection.scan_results import Detection
from whaleview.detection.scanning import recordings_of, scan
from whaleview.detection.score_table import ScoreTable
from whaleview.detection.table_arguments import ScoreTables, as_score_tables
from whaleview.evaluation.annotated import (
    NO_CALL,
    AnnotatedRecording,
    annotated_recordings,
    matched_calls,
    was_trained_on,
)
from whaleview.evaluation.model_class import checked_threshold
from whaleview.models.classifier import Classifier
from whaleview.store.queries import training_labels
from whaleview.store.view import StoreView, require_store

# It is in brackets so that it cannot be taken for a class.
NONE = "(none)"


class ClipConfusion(TypedDict):
    """The result of `class_confusion`."""

    classes: list[str]
    unseen: list[list[int]]
    seen_out_of_fold: list[list[int]]
    seen: list[list[int]]
    left_out: int


class ScanConfusion(TypedDict):
    """The result of `scan_confusion`."""

    classes: list[str]
    unseen: list[list[int]]
    seen: list[list[int]]


@dataclass(frozen=True, eq=False)
class ClassifiedClips:
    """Labelled clips, with classes as indices. The index after the last class stands for none."""

    rows: Ints
    true: Ints
    likeliest: Ints


@dataclass(frozen=True, eq=False)
class Classification:
    """A store's labelled clips, grouped by whether any of the models was trained on them."""

    classes: Sequence[str]
    groups: Mapping[str, ClassifiedClips]  # by the names that `evaluate_clips` gives them
    left_out: int  # clips with a label, but with no score or no certain true class
    thresholds: Sequence[float]  # of each class's model

    def counts(self, group: str) -> Ints:
        clips = self.groups[group]
        return _counts(clips.true, clips.likeliest, len(self.classes))


def class_confusion(
    score_tables: ScoreTables, thresholds: Sequence[float | None] | None = None
) -> ClipConfusion:
    """Count a store's labelled clips by their true class and their likeliest class.

    The likeliest class is none if no model reaches its threshold. The true class is none if the
    clip is a no, or a yes only for classes that have no model here.

    Parameters
    ----------
    score_tables : list of ScoreTable
        The scores of one model for each class, from `scored`.
    thresholds : list of float or None, optional
        The probability from which each model counts a clip as a call. By default its own.

    Returns
    -------
    dict
        ``classes``, and three matrices with a row for each true class and a column for each
        likeliest class, both followed by none. ``unseen`` is for the clips that no model was
        trained on, ``seen_out_of_fold`` for those of the others that have held-out scores, and
        ``seen`` for the others by the models' own scores. ``left_out`` counts the labelled clips
        that could not be scored, or whose labels do not say whether the models are right.
    """
    given = as_score_tables(score_tables)
    tables = [table for table in given if isinstance(table, ScoreTable)]
    require(len(tables) == len(given), "Only models' scores can be compared between classes.")
    stores = {(table.store.id, len(table.store)) for table in tables}
    require(len(stores) == 1, "These scores must be for one store.")
    thresholds = [None] * len(tables) if thresholds is None else thresholds
    require(
        isinstance(thresholds, Sequence) and len(thresholds) == len(tables),
        "Give a threshold, or None, for each model.",
    )
    checked = map(checked_threshold, tables, thresholds)
    found = classify(tables, [threshold or 0.0 for threshold in checked])
    return ClipConfusion(
        classes=list(found.classes),
        unseen=found.counts("unseen").tolist(),
        seen_out_of_fold=found.counts("seen_out_of_fold").tolist(),
        seen=found.counts("seen").tolist(),
        left_out=found.left_out,
    )


def classify(tables: Sequence[ScoreTable], thresholds: Sequence[float]) -> Classification:
    """Find the true and the likeliest class of the labelled clips of these tables' store."""
    store = tables[0].store
    models = [table.model for table in tables]
    classes = _classes_of(models, store)
    views = [store.for_class(name) for name in classes]
    labels = np.array([training_labels(view) for view in views])
    is_labelled = np.isin(labels, (NOT_CALL, CALL)).any(axis=0) & (store.clips.removed == 0)
    rows = np.flatnonzero(is_labelled)
    labels = labels[:, rows]
    is_yes = labels == CALL
    has_yes = is_yes.any(axis=0)
    is_in_doubt = np.any(labels == POSSIBLE, axis=0)
    # A table would have named another class, but a reviewer's no is about one class alone.
    is_tables_no = np.zeros(len(rows), bool)
    for view in views:
        is_in_doubt |= view.clips.conflict[rows] == 1
        is_tables_no |= (view.clips.label[rows] == NOT_CALL) & ~view.reviewed[rows]
    is_in_band = are_in_band(store, rows, models)
    none = len(classes)

    def classified(scores: Sequence[Floats], is_wanted: Mask) -> ClassifiedClips:
        best, passes = likeliest_models(models, np.array(scores), thresholds, is_in_band)
        said_of_best = labels[best, np.arange(len(rows))]
        true = np.where(has_yes, is_yes.argmax(axis=0), none)
        # A clip of two classes is right under either.
        true = np.where(passes & (said_of_best == CALL), best, true)
        is_known = has_yes | (~is_in_doubt & (~passes | (said_of_best == NOT_CALL) | is_tables_no))
        is_kept = is_wanted & is_known & ~np.any(np.isnan(scores) & is_in_band, axis=0)
        likeliest = np.where(passes, best, none)
        return ClassifiedClips(rows[is_kept], true[is_kept], likeliest[is_kept])

    is_seen = np.any([table.seen(rows) for table in tables], axis=0)
    held_out = [table.held_out_scores(rows) for table in tables]
    groups = {
        "unseen": classified(held_out, ~is_seen),
        "seen_out_of_fold": classified(held_out, is_seen),
        "seen": classified([table.scores(rows) for table in tables], is_seen),
    }
    left_out = len(rows) - len(groups["unseen"].rows) - len(groups["seen"].rows)
    return Classification(classes, groups, left_out, thresholds)


def scan_confusion(
    store: StoreView,
    models: ModelsLike,
    report: Report | None = None,
    thresholds: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> ScanConfusion:
    """Scan a store's recordings with several classes' models, and count their confusion.

    Parameters
    ----------
    store : Store
        Recordings, with every call of these classes marked.
    models : list of Classifier, str or path
        One model for each class.
    report : Report, optional
        Collects the recordings that were skipped. Without it, they cause a warning.
    thresholds : list of float, optional
        The probability from which each model's detections count. By default its own for scans.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.

    Returns
    -------
    dict
        ``classes``, and two matrices with a row for each true class and a column for each likeliest
        class. The last column has the missed calls, the last row the false alarms, and their
        corner is 0. ``unseen`` is for the recordings that no model was trained on, and ``seen``
        for the others.
    """
    require_store(store)
    loaded = as_models(models)
    classes = _classes_of(loaded, store)
    if thresholds is not None:
        require(
            isinstance(thresholds, Sequence) and len(thresholds) == len(loaded),
            "Give a threshold for each model.",
        )
        loaded = [
            replace(model, card=replace(model.card, scan_threshold=threshold))
            for model, threshold in zip(loaded, thresholds, strict=True)
        ]
    with reporting_to(report) as report:
        own_report = Report()  # its notes are about detections that nobody is given
        result = scan(recordings_of(store), loaded, own_report, progress=progress)
        report.skipped += own_report.skipped
    class_of_run = {source.class_name: index for index, source in enumerate(result._sources)}
    detections_by_path: dict[str, list[Detection]] = {path: [] for path in result.durations_s}
    for detection in _one_for_each_sound(result.detections):
        detections_by_path[detection.path].append(detection)

    unseen, seen = np.zeros((2, len(classes) + 1, len(classes) + 1), int)
    for by_class in zip(*(annotated_recordings(store, name) for name in classes), strict=True):
        path = by_class[0].path
        if path in detections_by_path:
            detections = detections_by_path[path]
            likeliest = np.array([class_of_run[one.class_name] for one in detections], int)
            counts = seen if any(was_trained_on(model, path) for model in loaded) else unseen
            counts += _recording_counts(by_class, detections, likeliest)
    return ScanConfusion(classes=classes, unseen=unseen.tolist(), seen=seen.tolist())


def column_keys(class_count: int) -> list[str]:
    """Return a short heading for each class and for none. Many names end in numbers."""
    if class_count > len(ascii_uppercase):
        return [*map(str, range(1, class_count + 1)), "-"]
    return [*ascii_uppercase[:class_count], "-"]


def confusion_lines(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> list[str]:
    """Lay a matrix out as text. Its columns have keys, since classes' names may be long."""
    headers = column_keys(len(classes))
    titles = [f"{key} {name}" for key, name in zip(headers, [*classes, NONE], strict=True)]
    title_width = max(map(len, titles))
    width = 2 + max(3, len(str(np.max(counts))))
    return [
        f"  {title:{title_width}}" + "".join(f"{cell:>{width}}" for cell in cells)
        for title, cells in zip(["", *titles], [headers, *counts], strict=True)
    ]


def _classes_of(models: Sequence[Classifier], store: StoreView) -> list[str]:
    require_different_classes(models, store)
    names = []
    for model in models:
        name = class_of_model(model, store)
        if name is None:
            raise WhaleviewError(
                f"{model.name} detects {model.card.class_name}, and the store has no such class."
            )
        names.append(name)
    return names


def _one_for_each_sound(detections: Iterable[Detection]) -> Iterable[Detection]:
    """Drop the less likely detections that a scan keeps of one clip, which follow the likeliest."""
    first: dict[object, Detection] = {}
    for one in detections:
        first.setdefault((one.path, one.start_s, one.end_s, one.channel, repr(one.low_hz)), one)
    return first.values()


def _recording_counts(
    by_class: Sequence[AnnotatedRecording], detections: Sequence[Detection], likeliest: Ints
) -> Ints:
    """Match detections to their own class's calls, and then the rest to any call in their band."""
    none = len(by_class)
    calls_s = np.concatenate([one.calls_s for one in by_class])
    calls_hz = np.concatenate([one.bands_hz for one in by_class])
    true = np.repeat(np.arange(none), [len(one.calls_s) for one in by_class])
    columns = [(d.start_s, d.end_s, d.low_hz, d.high_hz, d.probability) for d in detections]
    bounds_s, bands_hz, ranking = np.split(np.reshape(columns, (-1, 5)), [2, 4], axis=1)

    called = np.full(len(true), none)
    is_free = np.ones(len(detections), bool)

    def match(chosen: Ints, calls: Ints, hertz: tuple[Floats, Floats] | None = None) -> None:
        found = matched_calls(bounds_s[chosen], ranking[chosen, 0], calls_s[calls], hertz)
        called[calls[found[found != NO_CALL]]] = likeliest[chosen[found != NO_CALL]]
        is_free[chosen[found != NO_CALL]] = False

    for index in range(none):
        match(np.flatnonzero(likeliest == index), np.flatnonzero(true == index))
    others = np.flatnonzero(is_free)
    missed = np.flatnonzero(called == none)
    match(others, missed, (bands_hz[others], calls_hz[missed]))
    false_alarms = likeliest[is_free]
    true = np.append(true, np.full(len(false_alarms), none))
    return _counts(true, np.append(called, false_alarms), none)


def _counts(true: Ints, likeliest: Ints, class_count: int) -> Ints:
    size = class_count + 1
    return np.bincount(size * true + likeliest, minlength=size**2).reshape(size, size)
