"""A store's labelled clips, in memory, for training."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.dsp.resampling import resample
from whaleview.evaluation.splits import groups_of
from whaleview.importing.clip_loading import load_clips
from whaleview.models.classifier import filled
from whaleview.models.scorer import TrainingSet
from whaleview.store.annotations import call_bounds
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class Dataset:
    training_set: TrainingSet
    rows: Ints
    hashes: Ints
    groups: Ints


def load_dataset(
    store: StoreView, rows: Ints, rate_hz: int, window_s: float, report: Report, progress: Progress
) -> Dataset:
    """One copy of each sound, cut or filled to `window_s`; 0 takes the clips' median length."""
    sounds: list[Floats] = []
    starts_s: list[float] = []
    observations = Observations()
    for batch in load_clips(store, rows, report, progress):
        sounds += [resample(sound.samples, sound.rate_hz, rate_hz) for sound in batch.sounds]
        observations.extend(batch.observations)
        starts_s += [sound.start_s for sound in batch.sounds]
    store = store.with_observations(observations)
    rows = observations.row
    kept = _distinct(store.clips.channels_hash[rows], store.clips.label[rows], report)
    require(len(kept), "No clip is labelled 0 or 1. Give a table of labels, or review some clips.")
    lengths = np.array([len(sounds[index]) for index in kept])
    length = round(window_s * rate_hz) or int(np.median(lengths))
    rows = rows[kept]
    bounds_s = call_bounds(store, rows) - np.array(starts_s)[kept, None]
    # A longer clip gives the window around its marked call, or else its middle.
    middles = np.where(np.isnan(bounds_s[:, 0]), lengths / 2, bounds_s.mean(axis=1) * rate_hz)
    firsts = np.clip(middles - length / 2, 0, np.maximum(0, lengths - length)).astype(int)
    clips = np.empty((len(kept), length), np.float32)
    for clip, index, first in zip(clips, kept, firsts, strict=True):
        clip[:] = filled(sounds[index][None, first : first + length], length)
    if cut := int(np.sum(lengths > length)):
        report.notes.append(f"{counted(cut, 'longer clip')} gave only {length / rate_hz:g} s each.")
    training_set = TrainingSet(
        clips, store.clips.label[rows].astype(int), bounds_s - firsts[:, None] / rate_hz
    )
    return Dataset(
        training_set, rows, store.clips.channels_hash[rows], groups_of(store.clips.take(rows))
    )


def _distinct(hashes: Ints, labels: Ints, report: Report) -> Ints:
    """The first of each set of exact duplicates, unless their labels differ."""
    usable = np.flatnonzero(np.isin(labels, (NOT_CALL, CALL)))
    _, first, which = np.unique(hashes[usable], return_index=True, return_inverse=True)
    calls, copies = np.bincount(which, labels[usable]), np.bincount(which)
    agree = (calls == 0) | (calls == copies)
    if len(first) < len(usable):
        report.notes.append(
            f"Left out {counted(len(usable) - len(first), 'exact duplicate')}, and "
            f"{counted(int(np.sum(~agree)), 'sound')} whose copies have different labels."
        )
    return np.sort(usable[first[agree]])
