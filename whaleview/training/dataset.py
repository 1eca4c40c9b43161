"""Loading a store's labelled clips into memory, at one rate and one length, for training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.errors import Unreadable
from whaleview.audio.reading import MIN_CLIP_S, Sound
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL, DEFAULT_CLASS, NOT_CALL
from whaleview.base.offered_classes import is_up_call
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection.training_clips import manifest_hashes
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.evaluation.splits import groups_of
from whaleview.importing.audio_checks import report_changed_audio
from whaleview.importing.clip_loading import load_clips
from whaleview.inspection.channels import CHANNEL_RULE, most_prominent_channel
from whaleview.models.classifier import Classifier
from whaleview.models.clip_audio import ClipAudio, centred, filled, window_context_s
from whaleview.models.scorer import FrontEnd, TrainingSet
from whaleview.store.annotations import call_bounds_s
from whaleview.store.queries import training_labels
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView
from whaleview.training.other_classes import for_other_class
from whaleview.training.recipes import Recipe

# A left-right model has background, call and background, and needs a frame for each.
MIN_WINDOW_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training set with one copy of each sound, and where each of its clips came from."""

    training_set: TrainingSet
    rows: Ints  # (clips,): in the store
    hashes: Ints  # (clips,): as a model's manifest lists them
    content_hashes: Ints  # (clips,): of the audio as it was read, whatever its box
    boxes_s: Floats  # (clips, 2): each clip's own box in its window, or NaN for a whole file
    groups: Ints  # (clips,): clips that are too alike to be split between training and testing
    class_name: str  # that the labels are about


@dataclass(frozen=True, eq=False)
class _LoadedClip:
    row: int
    audio: ClipAudio  # at the front end's rate
    start_s: float  # where the samples begin in the file


def for_training(
    store: StoreView, recipe: Recipe, class_name: str | None, report: Report
) -> tuple[StoreView, Recipe]:
    """Return the store with the class to train for selected, and the recipe made to suit it.

    A recipe's own class counts only if no other was chosen.
    """
    store, recipe = _with_class(store, recipe, class_name, report)
    if is_up_call(recipe.class_name, store.classes.all()):
        return store, recipe
    return store, for_other_class(recipe, store, report)


def _with_class(
    store: StoreView, recipe: Recipe, class_name: str | None, report: Report
) -> tuple[StoreView, Recipe]:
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

    A box is centred in its window, as it is when it is scored, and its length is its own.
    A `model` chooses the channel of a clip that has none, and the window of a long clip that has
    no marked call. Without one, they are the most prominent channel and the middle window.
    """
    rate_hz = front_end.rate_hz
    loaded, observations = _load(store, rows, front_end, window_s, report, progress, model)
    store = store.with_observations(observations)
    report_changed_audio(store, report)
    labels = training_labels(store)
    loaded = [clip for clip in loaded if labels[clip.row] in (NOT_CALL, CALL)]
    no_clips = (
        f"No clip is labelled 0 or 1 for {store.class_name}. Give a table of labels, or review some"
        " clips."
    )
    require(loaded, no_clips)
    rows = np.array([clip.row for clip in loaded], int)
    labels = labels[rows]
    lengths = np.array([clip.audio.last - clip.audio.first for clip in loaded])
    is_box = store.clips.whole_file[rows] == 0
    window_samples = round(window_s * rate_hz)
    if not window_samples:
        window_samples = _usual_length(lengths, labels == CALL, is_box, front_end, report)
        window_s = window_samples / rate_hz
        if window_context_s(window_s):
            # Only now is it known how much is needed around the shorter boxes.
            short_rows = rows[is_box & (lengths < window_samples)]
            again, _ = _load(store, short_rows, front_end, window_s, Report(), progress, model)
            wider = {clip.row: clip for clip in again}
            loaded = [wider.get(clip.row, clip) for clip in loaded]
    # In a window that holds all that was read, boxes with the same surroundings are one sound.
    hashes = store.clips.channels_hash[rows]
    if window_samples < MIN_CLIP_S * rate_hz:
        hashes = manifest_hashes(store.clips, rows)
    distinct = distinct_sounds(hashes, labels, report)
    require(len(distinct), no_clips)
    loaded = [loaded[index] for index in distinct]
    rows = rows[distinct]

    if cut_count := int(np.sum(lengths[distinct] > window_samples)):
        report.notes.append(
            f"{counted(cut_count, 'longer clip')} gave only {window_samples / rate_hz:g} s each."
        )
    bounds_s = call_bounds_s(store, rows) - np.array([clip.start_s for clip in loaded])[:, None]
    windows, starts = _cut_windows(loaded, bounds_s * rate_hz, window_samples, model)
    boxes = np.array([(clip.audio.first, clip.audio.last) for clip in loaded]) - starts[:, None]
    training_set = TrainingSet(
        clips=windows,
        labels=labels[distinct].astype(int),
        bounds_s=bounds_s - starts[:, None] / rate_hz,
    )
    return Dataset(
        training_set=training_set,
        rows=rows,
        hashes=hashes[distinct],
        content_hashes=store.clips.channels_hash[rows],
        boxes_s=np.where(is_box[distinct, None], boxes / rate_hz, np.nan),
        groups=groups_of(store.clips.take(rows)),
        class_name=store.class_name,
    )


def _load(
    store: StoreView,
    rows: Ints,
    front_end: FrontEnd,
    window_s: float,
    report: Report,
    progress: Progress,
    model: Classifier | None,
) -> tuple[list[_LoadedClip], Observations]:
    """Read and resample the clips. Those that cannot be used are named in the report."""
    observations = Observations()
    context_s = window_context_s(window_s)
    loaded = []
    for row, sound in trainable_sounds(
        store, rows, front_end, context_s, observations, report, progress, model
    ):
        audio = ClipAudio.for_window(sound, front_end.rate_hz, window_s)
        loaded.append(_LoadedClip(row, audio, sound.start_s + audio.start_s))
    return loaded, observations


def trainable_sounds(
    store: StoreView,
    rows: Ints,
    front_end: FrontEnd,
    context_s: float,
    observations: Observations,
    report: Report,
    progress: Progress,
    model: Classifier | None = None,
) -> Iterator[tuple[int, Sound]]:
    """Yield each usable clip's row and sound, and add what reading shows to `observations`."""
    band_hz = (front_end.bank.low_hz, front_end.bank.high_hz)
    multichannel_count = 0
    for batch in load_clips(store, rows, report, progress, model, context_s):
        observations.extend(batch.observations)
        for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True):
            if _is_too_short(sound, front_end):
                why = f"has only {len(sound.samples)} samples, too few to train on"
                report.skipped.append(str(Unreadable(sound.span.path, why)))
                continue
            if model is None and sound.file.channels > 1 and store.clips.any_channel[row]:
                sound = most_prominent_channel(sound.span, front_end.rate_hz, band_hz)
                multichannel_count += 1
            yield row, sound
    if multichannel_count:
        report.notes.append(
            f"No channel was chosen for {counted(multichannel_count, 'clip')} with several, so"
            f" training took {CHANNEL_RULE}."
        )


def _is_too_short(sound: Sound, front_end: FrontEnd) -> bool:
    """Return whether resampling would leave less than one sample."""
    return len(sound.samples) * front_end.rate_hz < sound.rate_hz


def _usual_length(
    lengths: Ints, is_call: Mask, is_box: Mask, front_end: FrontEnd, report: Report
) -> int:
    """Return the clips' median length or, if most calls are boxes, the calls'."""
    if 2 * np.sum(is_call & is_box) <= np.sum(is_call):
        return int(np.median(lengths))
    length = int(np.median(lengths[is_call]))
    if not isinstance(front_end, CepstralFrontEnd):
        return length
    rate_hz = front_end.rate_hz
    least = front_end.frame_samples + (MIN_WINDOW_FRAMES - 1) * front_end.hop_samples
    least = min(least, round(MIN_CLIP_S * rate_hz))
    if length < least:
        report.notes.append(
            f"The boxes last {length / rate_hz:.3g} s, too short for the recipe's frames, so the"
            f" model takes {least / rate_hz:.3g} s around each. To leave out their surroundings,"
            " shorten front_end.frame_samples and front_end.hop_samples."
        )
    return max(length, least)


def _cut_windows(
    loaded: Sequence[_LoadedClip], bounds: Floats, window_samples: int, model: Classifier | None
) -> tuple[Floats, Ints]:
    """Return each clip's window, and the first sample of each that the model did not choose.

    `bounds` is (clips, 2): the marked calls in samples, or NaN.
    """
    windows = np.empty((len(loaded), window_samples), np.float32)
    starts = np.zeros(len(loaded), int)
    for index, (clip, marked) in enumerate(zip(loaded, bounds.sum(axis=1).tolist(), strict=True)):
        audio = clip.audio
        if model is not None and math.isnan(marked):
            windows[index] = model.scoring.window(audio)
            continue
        twice_middle = audio.first + audio.last if math.isnan(marked) else int(marked)
        part = centred(twice_middle, window_samples, len(audio.samples))
        windows[index] = filled(audio.samples[None, part], window_samples)
        starts[index] = part.start
    return windows, starts


def distinct_sounds(hashes: Ints, labels: Ints, report: Report) -> Ints:
    """Return the index of the first copy of each sound, unless its copies disagree."""
    _, first_copy, sound_of = np.unique(hashes, return_index=True, return_inverse=True)
    call_counts = np.bincount(sound_of, labels)
    copy_counts = np.bincount(sound_of)
    copies_agree = (call_counts == 0) | (call_counts == copy_counts)
    if len(first_copy) < len(labels):
        report.notes.append(
            f"Left out {counted(len(labels) - len(first_copy), 'exact duplicate')}, and "
            f"{counted(int(np.sum(~copies_agree)), 'sound')} whose copies have different labels."
        )
    return np.sort(first_copy[copies_agree])
