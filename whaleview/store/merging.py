"""Merging stores: the union of their clips and of their events."""

import os
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.store.naming import add_clips
from whaleview.store.paths import rebase
from whaleview.store.schema import Clips, Recordings
from whaleview.store.store import Store
from whaleview.store.view import StoreView


@dataclass(frozen=True)
class Merged:
    clips_added: int
    events_added: int
    conflicts: int


def merge_into(target: Store, source: StoreView) -> Merged:
    theirs = source.clips.snapshot()
    theirs.put(
        "path", np.arange(len(theirs)), rebase(theirs.path.encoded, source.folder, target.folder)
    )
    rows = _match(target.clips, theirs)
    new, old = np.flatnonzero(rows < 0), np.flatnonzero(rows >= 0)
    events = source.events.take(~np.isin(source.events.action, target.events.action))
    with target.changing() as contents:
        _join(contents.clips, rows[old], theirs.take(old))
        _adopt_paths(target, contents.clips, rows[old], theirs.take(old))
        rows[new] = len(contents.clips) + np.arange(len(new))
        add_clips(contents.clips, theirs.take(new))
        events.put("clip", slice(None), rows[events.clip])
        contents.events.extend(events)
        every = contents.events
        contents.events = every.take(
            np.lexsort((every.replaces, every.clip, every.action, every.time))
        )
        recordings = source.recordings.snapshot()
        paths = rebase(recordings.path.encoded, source.folder, target.folder)
        recordings.put("path", np.arange(len(paths)), paths)
        add_recordings(contents.recordings, recordings)
        contents.settings = {**source.settings, **contents.settings}
    return Merged(len(new), len(events), int(target.clips.conflict.sum()))


def add_recordings(ours: Recordings, theirs: Recordings) -> None:
    row_of = {path: row for row, path in enumerate(ours.path.tolist())}
    rows = np.array([row_of.get(path, -1) for path in theirs.path.tolist()], int)
    known = rows >= 0
    # A file that has grown is no longer scanned to its end.
    same = ours.duration[rows[known]] == theirs.duration[known]
    ours.put("scanned", rows[known], theirs.scanned[known] | (ours.scanned[rows[known]] & same))
    ours.put("duration", rows[known], theirs.duration[known])
    ours.extend(theirs.take(~known))


def _match(ours: Clips, theirs: Clips) -> Ints:
    """For each of their clips, our row or -1: by sound, channel and span, then by name."""
    our_keys, their_keys = _keys(ours), _keys(theirs)
    our_names, their_names = ours.name.tolist(), theirs.name.tolist()
    row_named = {name: row for row, name in enumerate(our_names)}
    rows = np.full(len(theirs), -1)
    for index, (name, key) in enumerate(zip(their_names, their_keys, strict=True)):
        if (row := row_named.get(name)) is not None:
            is_unread = not (key[0] and our_keys[row][0])
            if our_keys[row] == key or (is_unread and our_keys[row][1:] == key[1:]):
                rows[index] = row
    free = defaultdict(list)
    for row in np.setdiff1d(np.arange(len(ours)), rows).tolist():
        free[our_keys[row]].append(row)
    waiting = defaultdict(list)
    for index in np.flatnonzero(rows < 0).tolist():
        waiting[their_keys[index]].append(index)
    for key, indices in waiting.items():
        # Exact duplicates that were imported from different folders still share a file name.
        candidates = sorted(free[key] if key[0] else [], key=our_names.__getitem__)
        row_of_leaf = {_leaf(our_names[row]): row for row in candidates}
        for index in indices:
            rows[index] = row_of_leaf.pop(_leaf(their_names[index]), -1)
        if len(indices) == len(candidates) == 1:
            rows[indices[0]] = candidates[0]
    return rows


def _keys(clips: Clips) -> list[tuple[int, int, float, float]]:
    ends = np.where(clips.whole_file, -1, clips.end)
    columns = (clips.first_hash, clips.channel, clips.start.round(3), ends.round(3))
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _leaf(name: str) -> str:
    return name.rpartition("/")[2].partition("#")[0]


def _join(ours: Clips, rows: Ints, theirs: Clips) -> None:
    """Tables that labelled one clip differently leave it disputed, whichever came first."""
    mine, other = ours.original_label[rows], theirs.original_label
    differ = (mine != other) & (mine != UNLABELLED) & (other != UNLABELLED)
    disputed = differ | (ours.original_disputed[rows] | theirs.original_disputed).astype(bool)
    ours.put("original_label", rows, np.where(disputed, UNLABELLED, np.maximum(mine, other)))
    ours.put("original_disputed", rows, disputed)
    unread = ours.first_hash[rows] == 0
    for name in ("first_hash", "hash", "end"):
        ours.put(name, rows[unread], theirs.array(name)[unread])
    ours.put("details", rows, np.maximum(ours.details.encoded[rows], theirs.details.encoded))


def _adopt_paths(target: Store, ours: Clips, rows: Ints, theirs: Clips) -> None:
    """A store that came by mail points nowhere; the other may know where the audio is."""
    lost = [
        index
        for index in np.flatnonzero(ours.path.encoded[rows] != theirs.path.encoded).tolist()
        if not os.path.exists(target.audio_path(ours.path[rows[index]]))
        and os.path.exists(target.audio_path(theirs.path[index]))
    ]
    ours.put("path", rows[lost], theirs.path.encoded[lost])
