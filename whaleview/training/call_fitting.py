"""Teaching `call-hmm` a class: sizing it to the calls, then fitting, testing and calibrating it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from whaleview.audio.errors import Unreadable
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.base.progress import Progress, part
from whaleview.base.report import Report
from whaleview.detection.training_clips import with_boxes
from whaleview.dsp.call_bands import CallFrontEnd
from whaleview.evaluation.annotated import AnnotatedRecording, recording_hash
from whaleview.evaluation.metrics import summary
from whaleview.evaluation.splits import assign_folds
from whaleview.importing.clip_loading import audio_paths
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.locating import ScoredStrip
from whaleview.models.call.scorer import CallScorer, annotated_excerpts
from whaleview.models.card import MAX_WINDOW_S, Card, TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.scanning import RARITY, find_candidates
from whaleview.models.scorer import Recording
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.view import StoreView
from whaleview.training.calibration import HeldOutScan, calibrated_for_scans
from whaleview.training.call_background import read_background
from whaleview.training.call_calibration import fit_calibration, nested_probabilities
from whaleview.training.call_dataset import LabelledExcerpts, read_labelled
from whaleview.training.call_examples import MIN_CALLS, call_shape_of, rate_and_length
from whaleview.training.other_classes import name_word
from whaleview.training.recipes import Recipe
from whaleview.training.recording_audio import read_recordings
from whaleview.training.recording_folds import recording_groups

RECIPE = "call-hmm"
MIN_PARTS = 3
# With fewer clips of either label than this, the folds are runs of neighbours.
MANY_CLIPS = 200
# A missed call costs more than a false alarm.
SCAN_THRESHOLD = 0.2
NEVER_HELD_OUT = -1
# A season may have thousands of other classes' calls, and reading them all would keep a class that
# has five boxes waiting. This many are enough, or this many for each of the class's own labels.
MIN_OTHER_CALLS = 200
OTHER_CALLS_PER_LABEL = 5


@dataclass(frozen=True, eq=False)
class _TeachingData:
    """Everything that is learnt from. The examples begin with the excerpts of `clips`."""

    front_end: CallFrontEnd
    call_band_hz: tuple[float, float]
    clips: LabelledExcerpts
    recordings: Sequence[Recording]
    examples: CallExamples
    folds: Ints  # (examples,)
    recording_groups: Ints  # (recordings,)


def teach(
    store: StoreView,
    recipe: Recipe,
    recordings: Sequence[AnnotatedRecording],
    report: Report,
    progress: Progress,
    left_out: Ints | None = None,
) -> Classifier:
    """Train a model of the selected class on its labelled clips, except the rows in `left_out`.

    Each fold is held out in turn, to calibrate and test it. The model then learns from them all.
    """
    rows = np.setdiff1d(labelled_rows(training_labels(store)), () if left_out is None else left_out)
    rows = _with_fewer_of_other_classes(store, rows.astype(int), recipe.seed)
    data = _read(store, rows, recipe, recordings, report, part(progress, 0, 4))
    clips = data.clips
    card = _new_card(recipe, store.class_name)

    def fit(chosen: Mask, number: int) -> CallScorer:
        return CallScorer.taught(
            data.front_end,
            data.call_band_hz,
            recipe.build_options(),
            data.examples.take(chosen),
            recipe.seed,
            part(progress, 2 + number, 3 + recipe.folds),
        )

    scores = np.full(len(clips.rows), np.nan)
    scans = []
    for fold in range(recipe.folds):
        held_out = np.flatnonzero(data.folds[: len(scores)] == fold)
        if not np.any(data.folds == fold):
            continue
        scorer = fit(data.folds != fold, fold)
        if len(held_out):
            strip = ScoredStrip(scorer.densities, data.examples.take(held_out).compacted())
            scores[held_out] = strip.best_in_boxes().scores
        for index in np.flatnonzero(data.recording_groups % _parts(recipe) == fold).tolist():
            candidates = find_candidates(Classifier(scorer, card), data.recordings[index].samples)
            scans.append(HeldOutScan(recordings[index], candidates, data.recording_groups[index]))

    scorer = fit(np.ones(len(data.examples), bool), recipe.folds)
    unlabelled = _unlabelled_scores(scorer, data.examples)
    card = _calibrated(replace(card, window_s=scorer.window_s), clips, scores, unlabelled, store)
    card = _with_figures(card, clips, scores, unlabelled, _method(recipe))
    manifest = _manifest(store, clips, scores, recordings)
    return Classifier(scorer, calibrated_for_scans(card, scans), manifest)


def taught_name(class_name: str) -> str:
    """Return the usual name of a class's taught model."""
    return f"{name_word(class_name)}-taught"


def _with_fewer_of_other_classes(store: StoreView, rows: Ints, seed: int) -> Ints:
    """Keep only a sample of the rows that are a no just because they are another class's call."""
    is_own = store.clips.label[rows] != UNLABELLED
    count = max(MIN_OTHER_CALLS, OTHER_CALLS_PER_LABEL * int(is_own.sum()))
    others = np.random.default_rng(seed).permutation(rows[~is_own])[:count]
    return np.sort(np.append(rows[is_own], others))


def _read(
    store: StoreView,
    rows: Ints,
    recipe: Recipe,
    recordings: Sequence[AnnotatedRecording],
    report: Report,
    progress: Progress,
) -> _TeachingData:
    """Size the front end to the calls, and read the clips, the background and the recordings."""
    call_rows = rows[store.clips.label[rows] == CALL]
    _require_calls(len(call_rows), store.class_name)
    other_lengths_s = [length_s for one in recordings for length_s in np.diff(one.calls_s)[:, 0]]
    shape = call_shape_of(store, report, other_lengths_s)
    require(
        shape.duration_s <= MAX_WINDOW_S / 2.1,
        f"The calls of {store.class_name} last {shape.duration_s:,.0f} s, and the most is about"
        f" {MAX_WINDOW_S // 2} s. Draw each box around one call, and not around a bout.",
    )
    audio_rate_hz, _ = rate_and_length(store, call_rows)
    front_end = cast(CallFrontEnd, recipe.build_front_end()).sized_for(shape, audio_rate_hz)

    clips = read_labelled(store, rows, front_end, report, progress)
    _require_calls(int(clips.labels.sum()), store.class_name)
    progress("Reading the background", 1.0)
    channels = clips.channels[clips.labels == CALL]
    channel = int(np.bincount(channels).argmax())
    background = read_background(store, call_rows, front_end, audio_rate_hz, channel, recipe.seed)
    audio = read_recordings(recordings, channels, front_end, report)

    parts = _parts(recipe)
    groups = recording_groups(recordings)
    excerpts = [*clips.excerpts, *background]
    folds = [*_clip_folds(store, clips, recipe, parts), *[NEVER_HELD_OUT] * len(background)]
    for recording, fold in zip(audio, (groups % parts).tolist(), strict=True):
        own = annotated_excerpts(recording, front_end)
        excerpts += own
        folds += [fold] * len(own)
    examples = CallExamples.of(excerpts)
    require(
        background or len(examples.rejected) >= parts,
        f"There is little audio but the calls of {store.class_name}, and the model must learn the"
        " background too. Add recordings, or clips that hold no call.",
    )
    call_band_hz = (shape.low_hz, min(shape.high_hz, front_end.high_hz))
    return _TeachingData(front_end, call_band_hz, clips, audio, examples, np.array(folds), groups)


def _parts(recipe: Recipe) -> int:
    return max(MIN_PARTS, recipe.folds)


def _require_calls(count: int, class_name: str) -> None:
    require(
        count >= MIN_CALLS,
        f"Teaching needs at least {MIN_CALLS} different calls of {class_name} that can be read, and"
        f" five are better. It has {count or 'none'}.",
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


def _new_card(recipe: Recipe, class_name: str) -> Card:
    return Card(
        name=taught_name(class_name) if recipe.name == RECIPE else recipe.name,
        description=recipe.description,
        class_name=recipe.class_name,
        credit=recipe.credit,
        recipe=recipe.settings(),
        scan_threshold=SCAN_THRESHOLD,
    )


def _unlabelled_scores(scorer: CallScorer, examples: CallExamples) -> Floats:
    """Score each sound of the background, if there are noes for them to be weighed with."""
    if not (len(examples.unlabelled) and len(examples.rejected)):
        return np.zeros(0)
    return ScoredStrip(scorer.densities, examples.unlabelled.compacted()).every_sound().scores


def _calibrated(
    card: Card, clips: LabelledExcerpts, scores: Floats, unlabelled: Floats, store: StoreView
) -> Card:
    """Calibrate on the clips' held-out scores, of which those that are NaN are left out."""
    is_scored = np.isfinite(scores)
    slope, intercept = fit_calibration(scores[is_scored], clips.labels[is_scored], unlabelled)
    # Short files were picked for resembling a call, and most of a recording does not. A few of them
    # hardly move the calibration from its prior, which is for recordings.
    are_picked = store.clips.whole_file[clips.rows[clips.labels == NOT_CALL]].sum() >= MANY_CLIPS
    scan_weights = (slope, intercept - RARITY) if are_picked and not len(unlabelled) else ()
    return replace(card, slope=slope, intercept=intercept, scan_weights=scan_weights)


def _method(recipe: Recipe) -> str:
    if recipe.folds < MIN_PARTS:
        return f"{recipe.folds} of {MIN_PARTS} folds held out, split: {recipe.split}"
    return f"{recipe.folds}-fold cross-validation, split: {recipe.split}"


def _with_figures(
    card: Card, clips: LabelledExcerpts, scores: Floats, unlabelled: Floats, method: str
) -> Card:
    """Add the figures for the held-out scores. Calls alone give none."""
    call_count = int(clips.labels.sum())
    is_scored = np.isfinite(scores)
    labels = clips.labels[is_scored]
    figures: Mapping[str, object] = {}
    if labels.all():
        method = "none, as that needs verdicts of no"
    else:
        probabilities = nested_probabilities(scores[is_scored], labels, unlabelled)
        is_detected = probabilities >= card.threshold
        groups = clips.groups[is_scored]
        figures = summary(scores[is_scored], probabilities, labels, groups, is_detected)
    facts = {"class": card.class_name, "calls_learnt_from": call_count, "method": method}
    return replace(card, validation={**facts, **figures})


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
    manifest = TrainingManifest.of(
        np.append(clips.hashes, np.array(recording_hashes, np.uint64)),
        np.append(scores, np.full(len(recording_hashes), np.nan)),
    )
    return with_boxes(manifest, store, boxes)
