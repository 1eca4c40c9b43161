"""Deriving the present from the events.

An event names the ones that it replaces: those that stood, in its own store, when it was made. So
two reviewers' verdicts that never saw each other both stand after a merge, whatever their clocks
say, and if they differ the clip is in conflict.
"""

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.store.columns import Clips, Events

VERDICT, REASON, NOTE, BOUNDS, UNDO = b"verdict", b"reason", b"note", b"bounds", b"undo"


def about(events: Events, clips: Clips, rows: Ints) -> Ints:
    """The events that concern these clips."""
    if len(rows) == 1:
        return np.flatnonzero(events.clip == rows[0])
    wanted = np.zeros(len(clips), bool)
    wanted[rows] = True
    return np.flatnonzero(wanted[events.clip])


def in_force(events: Events, clips: Clips, among: Ints, kind: bytes) -> Ints:
    """Those of one kind that were not undone, and were made for the sound that the clip has now."""
    kinds = events.kind[among]
    undone = events.replaces[among[kinds == UNDO]]
    chosen = among[kinds == kind]
    judged_hash, present = events.hash[chosen], clips.hash[events.clip[chosen]]
    # A verdict given before the audio was read belongs to the audio that was first found there.
    judged_hash = np.where(judged_hash == 0, clips.first_hash[events.clip[chosen]], judged_hash)
    holds = ~np.isin(events.action[chosen], undone) & ((judged_hash == present) | (present == 0))
    return np.asarray(chosen[holds])


def standing(events: Events, clips: Clips, among: Ints, kind: bytes) -> Ints:
    """Those in force that none has replaced: one row for each action and clip, oldest first."""
    if not len(among):  # as for most clips
        return among
    live = in_force(events, clips, among, kind)
    clip = events.clip[live].astype(np.uint64)
    # Actions are random 64-bit numbers, so their sum with a clip's row is as unique as the pair.
    keys, first = np.unique(events.action[live] + clip, return_index=True)
    live = live[first[~np.isin(keys, events.replaces[live] + clip)]]
    return live[np.lexsort((events.action[live], events.time[live]))]


def derive_labels(events: Events, clips: Clips, rows: Ints) -> Mask:
    """Set `label` and `conflict` for these ascending rows. Returns which of them have a verdict."""
    verdicts = standing(events, clips, about(events, clips, rows), VERDICT)
    at = np.searchsorted(rows, events.clip[verdicts])
    lowest, highest = np.full(len(rows), 127, np.int8), np.full(len(rows), -128, np.int8)
    np.minimum.at(lowest, at, events.label[verdicts])
    np.maximum.at(highest, at, events.label[verdicts])
    reviewed = lowest <= highest
    original = np.where(has_changed(clips, rows), UNLABELLED, clips.original_label[rows])
    conflict = np.where(reviewed, lowest != highest, clips.original_disputed[rows])
    clips.label[rows] = np.where(conflict, UNLABELLED, np.where(reviewed, lowest, original))
    clips.conflict[rows] = conflict
    return np.asarray(reviewed)


def has_changed(clips: Clips, rows: Array | slice = slice(None)) -> Mask:
    """Whether each clip's sound is no longer the one that was imported."""
    return np.asarray(clips.hash[rows] != clips.first_hash[rows])
