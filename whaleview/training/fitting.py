"""Training a classifier from a recipe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Mask
from whaleview.base.errors import require
from whaleview.base.progress import part
from whaleview.base.report import Report
from whaleview.evaluation.annotated import AnnotatedRecording
from whaleview.evaluation.metrics import summary
from whaleview.evaluation.splits import assign_folds
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.kinds import scorer_type
from whaleview.models.scanning import Candidates, find_candidates
from whaleview.models.scorer import Recording, TrainingMonitor
from whaleview.store.queries import labelled_rows
from whaleview.store.view import StoreView
from whaleview.training.calibration import calibrated, calibrated_for_scans
from whaleview.training.dataset import Dataset, load_dataset
from whaleview.training.recipes import Recipe

# With folds = 1, one part in this many is held out.
HOLD_OUT_PARTS, RECORDING_PARTS = 5, 3
MAX_RECORDING_HOURS = 100

Loaded: TypeAlias = Sequence[tuple[AnnotatedRecording, Recording]]


def train(
    store: StoreView,
    recipe: Recipe,
    recordings: Sequence[AnnotatedRecording] = (),
    monitor: TrainingMonitor | None = None,
    report: Report | None = None,
) -> Classifier:
    """Train on the store's current labels.

    With one fold, the model is calibrated and validated on held-out clips. With more, each fold is
    held out in turn for that, and the model itself then learns from every clip.
    """
    monitor, rate_hz = monitor or TrainingMonitor(), recipe.build_front_end().rate_hz
    recipe.check_tools()
    hours = sum(one.duration_s for one in recordings) / 3600
    require(
        hours <= MAX_RECORDING_HOURS, f"Train on up to {MAX_RECORDING_HOURS} hours of recordings."
    )
    rows = labelled_rows(store)
    data = load_dataset(
        store, rows, recipe.build_front_end(), recipe.window_s, report or Report(), monitor.progress
    )
    loaded = [
        (one, Recording(Timeline.of(one.path).read(0, one.duration_s, 0, rate_hz), one.calls_s))
        # Dealt out in this order, every fold gets recordings with calls and without.
        for one in sorted(recordings, key=lambda one: len(one.calls_s) > 0)
    ]
    return train_on(data, recipe, loaded, monitor)


def train_on(
    data: Dataset, recipe: Recipe, recordings: Loaded, monitor: TrainingMonitor
) -> Classifier:
    labels, crossed = data.training_set.labels, recipe.folds > 1
    require(
        0 < labels.sum() < len(labels),
        "The clips are all of one class. Training needs both 0 and 1.",
    )
    groups = data.groups if recipe.split == "blocks" else None
    fold_of = assign_folds(labels, groups, recipe.folds if crossed else HOLD_OUT_PARTS, recipe.seed)
    parts = recipe.folds if crossed else RECORDING_PARTS
    scores, swept = np.full(len(labels), np.nan), list[tuple[AnnotatedRecording, Candidates]]()
    for fold in range(recipe.folds):
        held = fold_of == fold
        taught = [one for index, one in enumerate(recordings) if index % parts != fold]
        step = replace(monitor, progress=part(monitor.progress, fold, recipe.folds + crossed))
        model = fit(data, recipe, ~held, taught, step)
        scores[held] = model.score(data.training_set.clips[held], model.rate_hz)
        swept += [
            (one, find_candidates(model, audio.samples)) for one, audio in recordings[fold::parts]
        ]
    if crossed:
        step = replace(monitor, progress=part(monitor.progress, recipe.folds, recipe.folds + 1))
        model = fit(data, recipe, np.ones(len(labels), bool), recordings, step)
    held = np.isfinite(scores)
    model = replace(model, card=calibrated(model.card, scores[held], labels[held]))
    figures = summary(
        scores[held],
        model.probability(scores[held]),
        labels[held],
        data.groups[held],
        model.card.threshold,
    )
    method = f"{recipe.folds}-fold cross-validation" if crossed else "a fifth held out"
    card = replace(model.card, validation={"method": f"{method}, split: {recipe.split}", **figures})
    manifest = TrainingManifest.of(
        np.concatenate([data.hashes[held & crossed], model.manifest.hashes]),
        np.concatenate([scores[held & crossed], model.manifest.out_of_fold]),
    )
    return Classifier(model.scorer, calibrated_for_scans(card, swept), manifest)


def fit(
    data: Dataset, recipe: Recipe, chosen: Mask, recordings: Loaded, monitor: TrainingMonitor
) -> Classifier:
    """One uncalibrated model, from the chosen clips."""
    training_set = data.training_set.subset(chosen, [audio for _, audio in recordings])
    require(
        0 < training_set.labels.sum() < len(training_set.labels),
        "One class lies wholly in the held-out block. Label more clips, or set split to random.",
    )
    front_end = recipe.build_front_end()
    scorer = scorer_type(recipe.kind).fit(
        front_end, recipe.build_options(), training_set, recipe.seed, monitor
    )
    hashes = np.append(
        data.hashes[chosen], np.array([one.hash for one, _ in recordings], np.uint64)
    )
    return Classifier(
        scorer, new_card(recipe, data), TrainingManifest.of(hashes, np.full(len(hashes), np.nan))
    )


def new_card(recipe: Recipe, data: Dataset) -> Card:
    return Card(
        name=recipe.name,
        description=recipe.description,
        class_name=recipe.class_name,
        window_s=data.training_set.clips.shape[1] / recipe.build_front_end().rate_hz,
        credit=recipe.credit,
        recipe=recipe.settings(),
    )
