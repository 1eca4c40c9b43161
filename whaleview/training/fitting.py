"""Training a classifier from a recipe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from whaleview.base.arrays import Floats, Mask
from whaleview.base.errors import require
from whaleview.base.files import StrPath
from whaleview.base.progress import Progress, part
from whaleview.base.report import Report
from whaleview.base.warning import reporting_to
from whaleview.dsp.band_limit import band_limit_hz
from whaleview.dsp.call_bands import CallFrontEnd
from whaleview.evaluation.annotated import AnnotatedRecording
from whaleview.evaluation.metrics import summary
from whaleview.evaluation.splits import assign_folds
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.kinds import scorer_type
from whaleview.models.scanning import find_candidates
from whaleview.models.scorer import Recording, TrainingMonitor, TrainingSet
from whaleview.models.upcall.scorer import UpcallScorer
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.view import StoreView, require_store
from whaleview.training.calibration import (
    HeldOutScan,
    calibrated,
    calibrated_for_scans,
    held_out_probabilities,
)
from whaleview.training.call_fitting import teach
from whaleview.training.dataset import Dataset, for_training, load_dataset
from whaleview.training.other_classes import with_boxes
from whaleview.training.recipes import Recipe, as_recipe
from whaleview.training.recording_audio import read_recordings
from whaleview.training.recording_folds import recording_groups

# With folds = 1, one part in this many is held out.
CLIP_PARTS = 5
RECORDING_PARTS = 3
MAX_RECORDING_HOURS = 100


@dataclass(frozen=True, eq=False)
class LoadedRecording:
    """An annotated recording, with one channel of its audio in memory."""

    annotated: AnnotatedRecording
    audio: Recording


def train(
    store: StoreView,
    recipe: Recipe | StrPath,
    recordings: AnnotatedRecording | Sequence[AnnotatedRecording] = (),
    monitor: TrainingMonitor | None = None,
    report: Report | None = None,
    progress: Progress | None = None,
    class_name: str | None = None,
) -> Classifier:
    """Train a model on a store's current labels.

    With one fold, the model is calibrated and validated on held-out clips. With more, each fold is
    held out in turn for that, and the model itself then learns from every clip.

    Parameters
    ----------
    store : Store
        Its clips that are labelled 0 or 1 are used. A clip that has no label for the class, and is
        a yes for another, counts as 0.
    recipe : Recipe, str or path
        A recipe, a bundled recipe's name, or a recipe file.
    recordings : AnnotatedRecording or list of them, optional
        Continuous audio from `annotated_recordings`, to learn background from and to calibrate
        scans on.
    monitor : TrainingMonitor, optional
        Receives each iteration's log-likelihood, and the progress.
    report : Report, optional
        Collects notes, and the clips that were skipped. Without it, those cause a warning.
    progress : callable, optional
        Called as ``progress(stage, fraction)``, in place of the monitor's.
    class_name : str, optional
        The class to train for, whose name the model carries. By default it is the store's selected
        class, unless the recipe names another.

    Returns
    -------
    Classifier
        The model. Its validation figures are in ``model.card.validation``.
    """
    require_store(store)
    recipe = as_recipe(recipe)
    recipe.check_tools()
    if isinstance(recordings, AnnotatedRecording):
        recordings = [recordings]
    hours = sum(recording.duration_s for recording in recordings) / 3600
    require(
        hours <= MAX_RECORDING_HOURS, f"Train on up to {MAX_RECORDING_HOURS} hours of recordings."
    )
    monitor = monitor or TrainingMonitor()
    if progress is not None:
        monitor = replace(monitor, progress=progress)

    with reporting_to(report) as report:
        store, recipe = for_training(store, recipe, class_name, report)
        front_end = recipe.build_front_end()
        for recording in recordings:
            require(
                recording.class_name in (None, store.class_name),
                f"The recordings' calls are of {recording.class_name}, not {store.class_name}."
                " Give annotated_recordings the same class_name.",
            )
        if isinstance(front_end, CallFrontEnd):
            return teach(store, recipe, recordings, report, monitor.progress)
        rows = labelled_rows(training_labels(store))
        data = load_dataset(store, rows, front_end, recipe.window_s, report, monitor.progress)
        if recipe.call_shape is not None:
            data = replace(data, training_set=with_boxes(data.training_set, data.boxes_s, recipe))
        chosen_channels = store.clips.channel[rows][store.clips.any_channel[rows] == 0]
        audio = read_recordings(recordings, chosen_channels, front_end, report)
        loaded = list(map(LoadedRecording, recordings, audio))
    return _train_and_validate(data, recipe, loaded, monitor)


def fit(
    data: Dataset,
    recipe: Recipe,
    chosen: Mask,
    recordings: Sequence[LoadedRecording],
    monitor: TrainingMonitor,
) -> Classifier:
    """Fit one uncalibrated model to the chosen clips and to these recordings."""
    training_set = data.training_set.subset(chosen, [recording.audio for recording in recordings])
    require(
        0 < training_set.labels.sum() < len(training_set.labels),
        "All the clips of one label are held out. Label more clips, or set split to random.",
    )
    scorer = scorer_type(recipe.kind).fit(
        recipe.build_front_end(), recipe.build_options(), training_set, recipe.seed, monitor
    )
    recording_hashes = np.array([recording.annotated.hash for recording in recordings], np.uint64)
    hashes = np.append(data.hashes[chosen], recording_hashes)
    manifest = TrainingManifest.of(hashes, np.full(len(hashes), np.nan))
    return Classifier(scorer, new_card(recipe, data), manifest)


def new_card(recipe: Recipe, data: Dataset) -> Card:
    """Return the card, not yet calibrated, of a model that this recipe fits to this data."""
    rate_hz = recipe.build_front_end().rate_hz
    limit_hz = band_limit_hz(data.training_set.clips, rate_hz)
    return Card(
        name=recipe.name,
        description=recipe.description,
        class_name=recipe.class_name,
        window_s=data.training_set.clips.shape[1] / rate_hz,
        credit=recipe.credit,
        recipe=recipe.settings(),
        band_limit_hz=0.0 if math.isinf(limit_hz) else limit_hz,
    )


def _train_and_validate(
    data: Dataset, recipe: Recipe, recordings: Sequence[LoadedRecording], monitor: TrainingMonitor
) -> Classifier:
    """Fit a model for each fold and score what it held out, then calibrate on those scores."""
    labels = data.training_set.labels
    require(
        0 < labels.sum() < len(labels),
        f"The clips all have one label for {recipe.class_name}. Training needs both 0 and 1.",
    )
    is_cross_validated = recipe.folds > 1
    clip_parts = recipe.folds if is_cross_validated else CLIP_PARTS
    recording_parts = recipe.folds if is_cross_validated else RECORDING_PARTS
    fit_count = recipe.folds + 1 if is_cross_validated else 1
    stage_count = fit_count + (scorer_type(recipe.kind) is UpcallScorer)  # the first pass
    groups = data.groups if recipe.split == "blocks" else None
    fold_of = assign_folds(labels, groups, clip_parts, recipe.seed)
    group_of = recording_groups([recording.annotated for recording in recordings])

    def monitor_of(fit_index: int) -> TrainingMonitor:
        return replace(monitor, progress=part(monitor.progress, fit_index, stage_count))

    held_out_scores = np.full(len(labels), np.nan)
    fold_models = []
    for fold in range(recipe.folds):
        is_held_out = fold_of == fold
        is_tested = group_of % recording_parts == fold
        training_recordings = list(compress(recordings, ~is_tested))
        model = fit(data, recipe, ~is_held_out, training_recordings, monitor_of(fold))
        held_out_clips = data.training_set.clips[is_held_out]
        held_out_scores[is_held_out] = model.score(held_out_clips, model.rate_hz)
        fold_models.append(model)

    if is_cross_validated:
        model = fit(data, recipe, np.ones(len(labels), bool), recordings, monitor_of(recipe.folds))
        model = _with_out_of_fold_scores(model, data, held_out_scores)
        method = f"{recipe.folds}-fold cross-validation"
    else:
        method = "a fifth held out"
    card = _validated_card(model, data, held_out_scores, f"{method}, split: {recipe.split}")
    scans = []
    for recording, group in zip(recordings, group_of.tolist(), strict=True):
        if group % recording_parts < recipe.folds:
            tested = replace(fold_models[group % recording_parts], card=card)
            candidates = find_candidates(tested, recording.audio.samples)
            scans.append(HeldOutScan(recording.annotated, candidates, group))
    model = replace(model, card=calibrated_for_scans(card, scans))
    return with_first_pass(model, recipe, data.training_set, monitor_of(fit_count).progress)


def with_first_pass(
    model: Classifier, recipe: Recipe, training_set: TrainingSet, progress: Progress
) -> Classifier:
    """Give a calibrated network its first pass for scans. Other models need none."""
    if not isinstance(model.scorer, UpcallScorer):
        return model
    scorer = model.scorer.with_first_pass(
        recipe.build_options(), training_set, model.card.logit, recipe.seed, progress
    )
    return replace(model, scorer=scorer)


def _with_out_of_fold_scores(model: Classifier, data: Dataset, scores: Floats) -> Classifier:
    """Record in the manifest each clip's score from the fold's model that did not see it."""
    is_scored = np.isfinite(scores)
    manifest = TrainingManifest.of(
        np.concatenate([data.hashes[is_scored], model.manifest.hashes]),
        np.concatenate([scores[is_scored], model.manifest.out_of_fold]),
    )
    return replace(model, manifest=manifest)


def _validated_card(model: Classifier, data: Dataset, held_out_scores: Floats, method: str) -> Card:
    """Return the model's card, calibrated and with figures. Clips with a NaN score are left out."""
    is_scored = np.isfinite(held_out_scores)
    scores = held_out_scores[is_scored]
    labels = data.training_set.labels[is_scored]
    card = calibrated(model.card, scores, labels)
    groups = data.groups[is_scored]
    probabilities = held_out_probabilities(scores, labels, groups)
    figures = summary(scores, probabilities, labels, groups, probabilities >= card.threshold)
    return replace(card, validation={"class": data.class_name, "method": method, **figures})
