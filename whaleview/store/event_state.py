"""Compute each clip's current label, note, reason and bounds from its events.

An event names the events that it replaces: those that were current, in its own store, when it was
made. After a merge, two verdicts whose reviewers never saw each other's are therefore both current,
whatever their clocks say. If they differ, the clip is in conflict.
"""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.store.schema import Clips, EventKind, Events


def events_of(events: Events, clips: Clips, rows: Ints) -> Ints:
    """Return the events that concern these clips."""
    if len(rows) == 1:
        return np.flatnonzero(events.clip == rows[0])
    wanted = np.zeros(len(clips), bool)
    wanted[rows] = True
    return np.flatnonzero(wanted[events.clip])


def valid_events(events: Events, clips: Clips, among: Ints, kind: str) -> Ints:
    """Return the events of one kind that were not undone, and were made for the present audio."""
    undone = events.replaces[among[events.kind.equals(EventKind.UNDO, among)]]
    chosen = among[events.kind.equals(kind, among)]
    rows = events.clip[chosen]
    # A verdict given before the audio was read belongs to the audio that was first found there.
    judged_hash = np.where(events.hash[chosen] == 0, clips.first_hash[rows], events.hash[chosen])
    is_same_audio = (judged_hash == clips.hash[rows]) | (clips.hash[rows] == 0)
    is_undone = np.isin(events.action[chosen], undone)
    return np.asarray(chosen[is_same_audio & ~is_undone])


def current_events(events: Events, clips: Clips, among: Ints, kind: EventKind) -> Ints:
    """Return the valid events that none replaces: one for each action and clip, oldest first."""
    if not len(among):  # as for most clips
        return among
    valid = valid_events(events, clips, among, kind)
    rows = events.clip[valid].astype(np.uint64)
    # Actions are random 64-bit numbers, so their sum with a clip's row is as unique as the pair.
    keys, first = np.unique(events.action[valid] + rows, return_index=True)
    is_replaced = np.isin(keys, events.replaces[valid] + rows)
    current = valid[first[~is_replaced]]
    return current[np.lexsort((events.action[current], events.time[current]))]


def compute_labels(events: Events, clips: Clips, rows: Ints) -> Mask:
    """Set `label` and `conflict` for these ascending rows. Returns which of them have a verdict."""
    among = events_of(events, clips, rows)
    verdicts = current_events(events, clips, among, EventKind.VERDICT)
    positions = np.searchsorted(rows, events.clip[verdicts])
    lowest = np.full(len(rows), 127, np.int8)
    highest = np.full(len(rows), -128, np.int8)
    np.minimum.at(lowest, positions, events.label[verdicts])
    np.maximum.at(highest, positions, events.label[verdicts])
    reviewed = lowest <= highest
    chosen = slice(None) if len(rows) == len(clips) else rows  # a slice copies nothing
    # An imported label was for the audio that was first found.
    original = np.where(clips.has_changed(chosen), UNLABELLED, clips.original_label[chosen])
    conflict = np.where(reviewed, lowest != highest, clips.original_disputed[chosen])
    labels = np.where(reviewed, lowest, original)
    clips.put("label", chosen, np.where(conflict, UNLABELLED, labels))
    clips.put("conflict", chosen, conflict)
    return np.asarray(reviewed)
