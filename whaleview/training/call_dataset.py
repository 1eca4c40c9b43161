"""Reading what `call-hmm` learns from: labelled boxes, annotated recordings and background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.reading import MIN_CLIP_S, Sound
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection.training_clips import manifest_hashes
from whaleview.dsp.call_bands import FRAMES_PER_CALL, CallFrontEnd
from whaleview.evaluation.splits import groups_of
from whaleview.importing.audio_checks import report_changed_audio
from whaleview.models.call.decoding import WINDOW_FRAMES
from whaleview.models.call.examples import Excerpt
from whaleview.models.call.scorer import context_s_of, excerpt_around
from whaleview.models.clip_audio import ClipAudio, box_context_s
from whaleview.models.inputs import has_usable_values
from whaleview.store import sameness
from whaleview.store.queries import training_labels
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView
from whaleview.training.call_examples import MIN_CALLS, marked_spans_s
from whaleview.training.dataset import distinct_sounds, trainable_sounds

# The labelled clips may fill this many frames, which is 250 MB. Past that, a sample is taken.
MAX_FRAMES = 2_000_000
# A box that is more than this many times a typical call's length only holds a call somewhere.
LOOSE_BOX_CALLS = 2


@dataclass(frozen=True, eq=False)
class LabelledExcerpts:
    """One excerpt for each different sound among a store's clips, and where each came from."""

    excerpts: Sequence[Excerpt]
    rows: Ints  # in the store
    labels: Ints
    channels: Ints
    hashes: Ints  # as a model's manifest lists them
    groups: Ints  # of clips that are too alike to be split between training and testing


def read_labelled(
    store: StoreView, rows: Ints, front_end: CallFrontEnd, report: Report, progress: Progress
) -> LabelledExcerpts:
    """Read these clips with the audio around them, as scoring does."""
    rows = _within_limit(store, rows, front_end, report)
    observations = Observations()
    marked_s = dict(zip(rows.tolist(), marked_spans_s(store, rows), strict=True))
    context_s = box_context_s(context_s_of(front_end), front_end.grain, front_end.rate_hz)
    excerpts = {}
    channels = {}
    for row, sound in trainable_sounds(
        store, rows, front_end, context_s, observations, report, progress
    ):
        if problem := _why_unusable(sound, store.clips.label[row] == CALL, front_end):
            report.skipped.append(f"{store.clips.name[row]}: {problem}")
        elif has_usable_values(sound.samples):
            excerpts[row] = _excerpt(sound, marked_s[row], front_end)
            channels[row] = sound.channel

    store = store.with_observations(observations)
    report_changed_audio(store, report)
    labels = training_labels(store)
    rows = np.array([row for row in excerpts if labels[row] in (CALL, NOT_CALL)], int)
    hashes = manifest_hashes(store.clips, rows)
    distinct = distinct_sounds(hashes, labels[rows], report)
    distinct = distinct[_is_first_box_of_sound(store, rows[distinct], report)]
    rows = rows[distinct]
    return LabelledExcerpts(
        excerpts=[replace(excerpts[row], label=int(labels[row])) for row in rows.tolist()],
        rows=rows,
        labels=labels[rows].astype(int),
        channels=np.array([channels[row] for row in rows.tolist()], int),
        hashes=hashes[distinct],
        groups=groups_of(store.clips.take(rows)),
    )


def _why_unusable(sound: Sound, is_call: bool, front_end: CallFrontEnd) -> str:
    """Say why a clip cannot show what its label says, if it cannot."""
    if sound.rate_hz < front_end.low_hz + front_end.high_hz:
        return f"has a sample rate of {sound.rate_hz:,} Hz, too low for the calls' band"
    own = sound.between(*sound.box_s) if sound.box_s else sound
    if is_call and own.samples.min() == own.samples.max() and len(own.samples) > 1:
        return "is marked as a call, but holds only digital silence"
    return ""


def _is_first_box_of_sound(store: StoreView, rows: Ints, report: Report) -> Mask:
    """Leave out more boxes on one call. Held out, they would make new calls seem easy to find."""
    is_call = store.clips.label[rows] == CALL
    boxes = rows[is_call & (store.clips.whole_file[rows] == 0)]
    repeats = np.setdiff1d(boxes, sameness.distinct_sounds(store, boxes, apart=boxes))
    if len(repeats):
        report.notes.append(f"Left out {counted(len(repeats), 'box')} on calls that have another.")
    return ~np.isin(rows, repeats)


def _excerpt(sound: Sound, marked_s: Floats, front_end: CallFrontEnd) -> Excerpt:
    """Cut out a clip's marked call, which is given in its file's time, or else all of the clip."""
    audio = ClipAudio.in_context(sound, front_end.rate_hz, context_s_of(front_end), front_end.grain)
    box = (marked_s - sound.start_s - audio.start_s) / front_end.hop_s
    is_tight = bool(0 < box[1] - box[0] <= LOOSE_BOX_CALLS * FRAMES_PER_CALL)
    if not box[0] < box[1]:
        box = np.array([audio.first, audio.last]) / front_end.hop_samples
    ratios = front_end.ratios(front_end.power(audio.samples))
    excerpt = excerpt_around(ratios, box, UNLABELLED, is_tight)
    # A view would keep all the frames around the box in memory.
    return replace(excerpt, ratios=excerpt.ratios.copy())


def _within_limit(store: StoreView, rows: Ints, front_end: CallFrontEnd, report: Report) -> Ints:
    """Return these rows or, if they are too many, as many as fit, with both labels among them."""
    clips = store.clips
    lengths_s = np.nan_to_num(clips.end[rows] - clips.start[rows], nan=MIN_CLIP_S)
    frames = lengths_s / front_end.hop_s + 2 * WINDOW_FRAMES
    if frames.sum() <= MAX_FRAMES:
        return rows
    is_call = clips.label[rows] == CALL
    # Each label's clips come evenly through this order, the rarer label's all near its start.
    turns = np.random.default_rng(0).random(len(rows)) * np.bincount(is_call)[is_call.astype(int)]
    order = np.argsort(turns)
    count = max(2 * MIN_CALLS, int(np.searchsorted(np.cumsum(frames[order]), MAX_FRAMES)))
    report.notes.append(f"Training took a random {count:,} of the {len(rows):,} labelled clips.")
    return np.sort(rows[order[:count]])
