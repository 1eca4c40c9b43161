"""Sampling the audio that nobody labelled, which `call-hmm` takes as its background."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from whaleview.audio.errors import Unreadable
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats, Ints
from whaleview.base.intervals import Intervals
from whaleview.base.labels import UNLABELLED
from whaleview.base.parallel import each
from whaleview.dsp.call_bands import FRAMES_PER_CALL, CallFrontEnd
from whaleview.importing.clip_loading import audio_paths
from whaleview.models.call.examples import Excerpt
from whaleview.models.inputs import has_usable_values
from whaleview.store.queries import training_labels
from whaleview.store.view import StoreView

# The sample is this many frames, or 2,500 calls' length, unless that would take too long to read.
SAMPLE_FRAMES = 40_000
MAX_SAMPLES_READ = 30_000_000
MAX_PIECES = 500
PIECES_IN_SAMPLE = 32


@dataclass(frozen=True, eq=False)
class _Piece:
    path: str
    start_s: float
    end_s: float
    labelled: Intervals  # the file's boxes that have a label, which are no part of the background


def read_background(
    store: StoreView,
    call_rows: Ints,
    front_end: CallFrontEnd,
    audio_rate_hz: int,
    channel: int,
    seed: int,
) -> list[Excerpt]:
    """Read a sample of the store's audio. Up to half is from the recordings that have the calls.

    Files that cannot be read are passed over, as any others serve as well.
    """
    sample_s = min(SAMPLE_FRAMES * front_end.hop_s, MAX_SAMPLES_READ / audio_rate_hz)
    piece_s = max(sample_s / PIECES_IN_SAMPLE, 4 * FRAMES_PER_CALL * front_end.hop_s)
    rng = np.random.default_rng(seed)
    labels = training_labels(store)
    pieces = list(_pieces_of_recordings(store, labels, call_rows, sample_s, piece_s, rng))
    left_s = sample_s - sum(piece.end_s - piece.start_s for piece in pieces)
    pieces += _pieces_of_clips(store, labels, left_s, piece_s, rng)
    read = each(partial(_excerpts, front_end, channel), pieces)
    return [excerpt for excerpts in read for excerpt in excerpts]


def _pieces_of_recordings(
    store: StoreView,
    labels: Ints,
    call_rows: Ints,
    sample_s: float,
    piece_s: float,
    rng: np.random.Generator,
) -> Iterator[_Piece]:
    recordings = store.recordings
    clips = store.clips
    counts = np.ceil(recordings.duration / piece_s).astype(int) * (recordings.left_out == 0)
    has_calls = np.isin(np.arange(len(recordings)), clips.recording[call_rows])
    near = _drawn(counts * has_calls, rng)
    far = _drawn(counts * ~has_calls, rng)
    turns = np.concatenate([np.arange(len(near)), np.arange(len(far))])
    drawn = np.concatenate([near, far])[np.argsort(turns, kind="stable")][:MAX_PIECES]
    boxes = clips.take((labels != UNLABELLED) & (clips.whole_file == 0))
    for recording, number in drawn.tolist():
        start_s = number * piece_s
        end_s = min(start_s + piece_s, float(recordings.duration[recording]))
        is_own = boxes.recording == recording
        (path,) = recordings.path.tolist(np.array([recording]))
        labelled = Intervals.of(boxes.start[is_own], boxes.end[is_own])
        yield _Piece(store.audio_path(path), start_s, end_s, labelled)
        sample_s -= end_s - start_s
        if sample_s <= 0:
            return


def _drawn(counts: Ints, rng: np.random.Generator) -> Ints:
    """Draw different pieces of recordings that have `counts` each: (pieces, 2) rows and numbers."""
    ends = np.cumsum(counts)
    total = int(counts.sum())
    drawn = rng.choice(total, min(total, MAX_PIECES), replace=False)
    rows = np.searchsorted(ends, drawn, side="right")
    return np.stack([rows, drawn - (ends - counts)[rows]], axis=1)


def _pieces_of_clips(
    store: StoreView, labels: Ints, sample_s: float, piece_s: float, rng: np.random.Generator
) -> list[_Piece]:
    """Take the start of short files that have no label, up to `sample_s` in all."""
    clips = store.clips
    rows = rng.permutation(np.flatnonzero((labels == UNLABELLED) & (clips.whole_file == 1)))
    rows = rows[:MAX_PIECES]
    lengths_s = np.fmin(clips.end[rows], piece_s)
    rows = rows[np.cumsum(lengths_s) - lengths_s < sample_s]
    return [_Piece(path, 0, piece_s, Intervals()) for path in audio_paths(store, rows)]


def _excerpts(front_end: CallFrontEnd, channel: int, piece: _Piece) -> list[Excerpt]:
    """Read a piece, and cut it where it has labelled boxes."""
    samples: Floats = np.zeros(0)
    with suppress(Unreadable):
        timeline = Timeline.of(piece.path)
        if timeline.rate_hz / 2 > front_end.low_hz:
            own_channel = channel if channel < timeline.files[0].channels else 0
            samples = timeline.read(piece.start_s, piece.end_s, own_channel, front_end.rate_hz)
    if len(samples) < FRAMES_PER_CALL * front_end.hop_samples or not has_usable_values(samples):
        return []
    ratios = front_end.ratios(front_end.power(samples))
    end_s = piece.start_s + len(ratios) * front_end.hop_s
    free = Intervals.of(np.array([piece.start_s]), np.array([end_s])) - piece.labelled
    free = free.longer_than(FRAMES_PER_CALL * front_end.hop_s)
    frames = (np.stack([free.starts, free.ends], axis=1) - piece.start_s) / front_end.hop_s
    return [
        Excerpt(ratios[first:end], (0, end - first), UNLABELLED)
        for first, end in np.round(frames).astype(int).tolist()
    ]
