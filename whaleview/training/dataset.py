"""Loading a store's labelled clips into memory, at one rate and one length, for training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.errors import Unreadable
from whaleview.audio.reading import Sound
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, DEFAULT_CLASS, NOT_CALL
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.dsp.resampling import resample
from whaleview.evaluation.splits import groups_of
from whaleview.importing.audio_checks import report_changed_audio
from whaleview.importing.clip_loading import clip_span, load_clips
from whaleview.inspection.channels import CHANNEL_RULE, most_prominent_channel
from whaleview.models.classifier import Classifier, filled
from whaleview.models.scorer import FrontEnd, TrainingSet
from whaleview.store.annotations import call_bounds_s
from whaleview.store.queries import training_labels
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView
from whaleview.training.recipes import Recipe


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training set with one copy of each sound, and where each of its clips came from."""

    training_set: TrainingSet
    rows: Ints  # (clips,): in the store
    hashes: Ints  # (clips,): as a model's manifest lists them
    groups: Ints  # (clips,): clips that are too alike to be split between training and testing
    class_name: str  # that the labels are about


@dataclass(frozen=True, eq=False)
class _LoadedClip:
    row: int
    samples: Floats  # at the front end's rate
    start_s: float  # where the samples begin in the file


def for_training(
    store: StoreView, recipe: Recipe, class_name: str | None, report: Report
) -> tuple[StoreView, Recipe]:
    """Return the store with the class to train for selected, and the recipe with that name.

    A recipe's own class counts only if no other was chosen.
    """
    if class_name is None and store.class_name == DEFAULT_CLASS:
        if store.classes.find(recipe.class_name) is None:
            report.notes.append(
                f"The store has no class {recipe.class_name}, which the recipe names, so its labels"
                f" for {store.class_name} were taken to be about that."
            )
            return store, recipe
        class_name = recipe.class_name
    store = store.for_class(class_name)
    return store, replace(recipe, class_name=store.class_name)


def load_dataset(
    store: StoreView,
    rows: Ints,
    front_end: FrontEnd,
    window_s: float,
    report: Report,
    progress: Progress,
    model: Classifier | None = None,
) -> Dataset:
    """Load these clips, cut or repeated to `window_s`. If that is 0, use their median length.

    A `model` chooses the channel of a clip that has none, and the window of a long clip that has
    no marked call. Without one, they are the most prominent channel and the middle window.
    """
    rate_hz = front_end.rate_hz
    loaded, observations = _load(store, rows, front_end, report, progress, model)
    store = store.with_observations(observations)
    report_changed_audio(store, report)
    rows = np.array([clip.row for clip in loaded], int)
    labels = training_labels(store)
    distinct = _distinct(store.clips.channels_hash[rows], labels[rows], report)
    require(
        len(distinct),
        f"No clip is labelled 0 or 1 for {store.class_name}. Give a table of labels, or review some"
        " clips.",
    )
    loaded = [loaded[index] for index in distinct]
    rows = rows[distinct]

    lengths = np.array([len(clip.samples) for clip in loaded])
    window_samples = round(window_s * rate_hz) or int(np.median(lengths))
    if cut_count := int(np.sum(lengths > window_samples)):
        report.notes.append(
            f"{counted(cut_count, 'longer clip')} gave only {window_samples / rate_hz:g} s each."
        )
    bounds_s = call_bounds_s(store, rows) - np.array([clip.start_s for clip in loaded])[:, None]
    windows, starts = _cut_windows(loaded, bounds_s * rate_hz, window_samples, model)
    training_set = TrainingSet(
        clips=windows,
        labels=labels[rows].astype(int),
        bounds_s=bounds_s - starts[:, None] / rate_hz,
    )
    return Dataset(
        training_set=training_set,
        rows=rows,
        hashes=store.clips.channels_hash[rows],
        groups=groups_of(store.clips.take(rows)),
        class_name=store.class_name,
    )


def _load(
    store: StoreView,
    rows: Ints,
    front_end: FrontEnd,
    report: Report,
    progress: Progress,
    model: Classifier | None,
) -> tuple[list[_LoadedClip], Observations]:
    """Read and resample the clips. Those that cannot be used are named in the report."""
    loaded = []
    observations = Observations()
    band_hz = (front_end.bank.low_hz, front_end.bank.high_hz)
    multichannel_count = 0
    for batch in load_clips(store, rows, report, progress, model):
        observations.extend(batch.observations)
        for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True):
            if _is_too_short(sound, front_end):
                why = f"has only {len(sound.samples)} samples, too few to train on"
                report.skipped.append(str(Unreadable(clip_span(store, row).path, why)))
                continue
            if model is None and sound.file.channels > 1 and store.clips.any_channel[row]:
                sound = most_prominent_channel(clip_span(store, row), front_end.rate_hz, band_hz)
                multichannel_count += 1
            samples = resample(sound.samples, sound.rate_hz, front_end.rate_hz)
            loaded.append(_LoadedClip(row, samples, sound.start_s))
    if multichannel_count:
        report.notes.append(
            f"No channel was chosen for {counted(multichannel_count, 'clip')} with several, so"
            f" training took {CHANNEL_RULE}."
        )
    return loaded, observations


def _is_too_short(sound: Sound, front_end: FrontEnd) -> bool:
    """Return whether resampling would leave less than one sample."""
    return len(sound.samples) * front_end.rate_hz < sound.rate_hz


def _cut_windows(
    loaded: Sequence[_LoadedClip], bounds: Floats, window_samples: int, model: Classifier | None
) -> tuple[Floats, Ints]:
    """Return each clip's window, and the first sample of each window that has a marked call.

    `bounds` is (clips, 2): the marked calls in samples, or NaN.
    """
    lengths = np.array([len(clip.samples) for clip in loaded])
    is_marked = ~np.isnan(bounds[:, 0])
    centres = np.where(is_marked, bounds.mean(axis=1), lengths / 2)
    last_starts = np.maximum(0, lengths - window_samples)
    starts = np.clip(centres - window_samples / 2, 0, last_starts).astype(int)
    windows = np.empty((len(loaded), window_samples), np.float32)
    for index, (clip, start) in enumerate(zip(loaded, starts.tolist(), strict=True)):
        if model is not None and len(clip.samples) > window_samples and not is_marked[index]:
            windows[index] = model.window(clip.samples, model.rate_hz)
        else:
            part = clip.samples[None, start : start + window_samples]
            windows[index] = filled(part, window_samples)
    return windows, starts


def _distinct(hashes: Ints, labels: Ints, report: Report) -> Ints:
    """Return the index of the first copy of each labelled sound, unless its copies disagree."""
    usable = np.flatnonzero(np.isin(labels, (NOT_CALL, CALL)))
    _, first_copy, sound_of = np.unique(hashes[usable], return_index=True, return_inverse=True)
    call_counts = np.bincount(sound_of, labels[usable])
    copy_counts = np.bincount(sound_of)
    copies_agree = (call_counts == 0) | (call_counts == copy_counts)
    if len(first_copy) < len(usable):
        report.notes.append(
            f"Left out {counted(len(usable) - len(first_copy), 'exact duplicate')}, and "
            f"{counted(int(np.sum(~copies_agree)), 'sound')} whose copies have different labels."
        )
    return np.sort(usable[first_copy[copies_agree]])
