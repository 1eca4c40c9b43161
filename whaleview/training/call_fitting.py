"""Teaching `call-hmm` a class: sizing it to the calls, then fitting, testing and calibrating it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from whaleview.audio.errors import Unreadable
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.base.progress import Progress, part
from whaleview.base.report import Report
from whaleview.dsp.call_bands import CallFrontEnd
from whaleview.evaluation.annotated import AnnotatedRecording, recording_hash
from whaleview.evaluation.metrics import summary
from whaleview.evaluation.splits import assign_folds
from whaleview.importing.clip_loading import audio_paths
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.locating import ScoredStrip
from whaleview.models.call.scorer import CallScorer
from whaleview.models.card import MAX_WINDOW_S, Card, TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.scanning import RARITY, find_candidates
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.view import StoreView
from whaleview.training.calibration import HeldOutScan, calibrated_for_scans
from whaleview.training.call_background import read_background
from whaleview.training.call_calibration import fit_calibration
from whaleview.training.call_dataset import LabelledExcerpts, annotated_excerpts, read_labelled
from whaleview.training.call_examples import MIN_CALLS, call_shape_of, rate_and_length
from whaleview.training.other_classes import name_word
from whaleview.training.recipes import Recipe
from whaleview.training.recording_audio import read_recordings

RECIPE = "call-hmm"
MIN_PARTS = 3
# With fewer of either label than this, the folds are runs of neighbours.
MANY_CLIPS = 200
SCAN_THRESHOLD = 0.2


def teach(
    store: StoreView,
    recipe: Recipe,
    recordings: Sequence[AnnotatedRecording],
    report: Report,
    progress: Progress,
) -> Classifier:
    """Train a model of the selected class. It learns from every clip, and is tested on folds."""
    rows = labelled_rows(training_labels(store))
    call_rows = np.flatnonzero(store.clips.label == CALL)
    _require_calls(len(call_rows), store.class_name)
    marked_lengths_s = [length_s for one in recordings for length_s in np.diff(one.calls_s)[:, 0]]
    shape = call_shape_of(store, report, marked_lengths_s)
    audio_rate_hz, _ = rate_and_length(store, call_rows)
    require(
        shape.duration_s <= MAX_WINDOW_S / 2,
        f"The calls of {store.class_name} last {shape.duration_s:,.0f} s, and the most is"
        f" {MAX_WINDOW_S // 2} s. Draw each box around one call, and not a bout.",
    )
    settings = recipe.build_front_end()
    assert isinstance(settings, CallFrontEnd)
    front_end = settings.sized_for(shape, audio_rate_hz)

    clips = read_labelled(store, rows, front_end, report, part(progress, 0, 4))
    _require_calls(int(clips.labels.sum()), store.class_name)
    channel = int(np.bincount(clips.channels[clips.labels == CALL]).argmax())
    progress("Reading the background", 0.25)
    background = read_background(store, call_rows, front_end, audio_rate_hz, channel, recipe.seed)
    audio = read_recordings(recordings, np.array([channel]), front_end, report)
    annotated = [annotated_excerpts(recording, front_end) for recording in audio]
    examples = CallExamples.of(
        [*clips.excerpts, *background, *(e for some in annotated for e in some)]
    )
    require(
        len(examples) > len(examples.calls),
        f"There is no audio but the calls of {store.class_name}, and the model must learn the"
        " background too. Add recordings, or clips that hold no call.",
    )

    parts = max(MIN_PARTS, recipe.folds)
    clip_folds = _clip_folds(store, clips, recipe, parts)
    recording_folds = np.arange(len(recordings)) % parts
    folds = np.concatenate(
        [
            clip_folds,
            np.full(len(background), -1),
            np.repeat(recording_folds, [len(some) for some in annotated]).astype(int),
        ]
    )
    card = Card(
        name=f"{name_word(store.class_name)}-taught" if recipe.name == RECIPE else recipe.name,
        description=recipe.description,
        class_name=recipe.class_name,
        credit=recipe.credit,
        recipe=recipe.settings(),
        scan_threshold=SCAN_THRESHOLD,
    )

    def fit(chosen: Mask, index: int) -> CallScorer:
        band_hz = (shape.low_hz, min(shape.high_hz, front_end.high_hz))
        options = recipe.build_options()
        own_progress = part(progress, 2 + index, 3 + recipe.folds)
        return CallScorer.taught(
            front_end, band_hz, options, examples.take(chosen), recipe.seed, own_progress
        )

    scores = np.full(len(clip_folds), np.nan)
    scans = []
    for fold in range(recipe.folds):
        held_out = np.flatnonzero(clip_folds == fold)
        if not len(held_out):
            continue
        scorer = fit(folds != fold, fold)
        scores[held_out] = (
            ScoredStrip(scorer.densities, examples.take(held_out).compacted())
            .best_in_boxes()
            .scores
        )
        for index in np.flatnonzero(recording_folds == fold).tolist():
            candidates = find_candidates(Classifier(scorer, card), audio[index].samples)
            scans.append(HeldOutScan(recordings[index], candidates))

    scorer = fit(np.ones(len(examples), bool), recipe.folds)
    card = replace(card, window_s=scorer.window_s)
    is_scored = np.isfinite(scores)
    unlabelled_scores: Floats = np.zeros(0)
    is_from_files = store.clips.whole_file[clips.rows].mean() > 0.5
    if background:
        unlabelled_scores = (
            ScoredStrip(scorer.densities, examples.unlabelled.compacted()).every_sound().scores
        )
    slope, intercept = fit_calibration(
        scores[is_scored], clips.labels[is_scored], unlabelled_scores
    )
    card = replace(card, slope=slope, intercept=intercept)
    if is_from_files:
        card = replace(card, scan_weights=(slope, intercept - RARITY))
    model = Classifier(scorer, card, _manifest(store, clips, scores, recordings))
    probabilities = model.probability(scores[is_scored])
    figures = summary(
        scores[is_scored],
        probabilities,
        clips.labels[is_scored],
        clips.groups[is_scored],
        probabilities >= card.threshold,
    )
    method = f"{parts}-fold cross-validation, split: {recipe.split}"
    card = replace(card, validation={"class": store.class_name, "method": method, **figures})
    return replace(model, card=calibrated_for_scans(card, scans))


def _require_calls(count: int, class_name: str) -> None:
    require(
        count >= MIN_CALLS,
        f"Teaching needs at least {MIN_CALLS} different calls of {class_name} that can be read, and"
        f" five are better. There are {count}.",
    )


def _clip_folds(store: StoreView, clips: LabelledExcerpts, recipe: Recipe, parts: int) -> Ints:
    """Put each clip in a fold, with its neighbours."""
    if np.bincount(clips.labels, minlength=2).min() >= MANY_CLIPS:
        groups = clips.groups if recipe.split == "blocks" else None
        return assign_folds(clips.labels, groups, parts, recipe.seed)
    own = store.clips.take(clips.rows)
    order = np.lexsort((own.start, own.path.ranks()))
    folds = np.empty(len(order), int)
    for label in (CALL, NOT_CALL):
        members = order[clips.labels[order] == label]
        folds[members] = np.arange(len(members)) * parts // max(1, len(members))
    return folds


def _manifest(
    store: StoreView,
    clips: LabelledExcerpts,
    scores: Floats,
    recordings: Sequence[AnnotatedRecording],
) -> TrainingManifest:
    """List the clips with their held-out scores, and each recording that gave a labelled sound."""
    boxes = clips.rows[store.clips.whole_file[clips.rows] == 0]
    recording_hashes = []
    for path in {*audio_paths(store, boxes), *(recording.path for recording in recordings)}:
        with suppress(Unreadable):
            recording_hashes.append(recording_hash(path))
    return TrainingManifest.of(
        np.append(clips.hashes, np.array(recording_hashes, np.uint64)),
        np.append(scores, np.full(len(recording_hashes), np.nan)),
    )
