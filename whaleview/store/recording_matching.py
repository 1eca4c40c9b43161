"""Decide which recordings and deployments of two stores are the same."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from whaleview.audio.fingerprint import CONSTANT_AUDIO
from whaleview.base.arrays import Ints, Mask
from whaleview.store.contents import Contents
from whaleview.store.matching import UNMATCHED
from whaleview.store.season_schema import NO_RECORDING, Recordings

# Yields a key, and the row that it identifies, for some of a store's recordings.
Keys = Callable[[Contents, Ints], Iterable[tuple[Hashable, int]]]


def match_recordings(ours: Contents, theirs: Contents) -> tuple[Ints, dict[str, str]]:
    """Return our row, or `UNMATCHED`, for each of their recordings, and each deployment's name.

    The paths of both must be relative to one folder. A deployment that we lack gets a free name.
    """
    matches = np.full(len(theirs.recordings), UNMATCHED)

    def pair(our_keys: Keys, their_keys: Keys, needs_same_audio: bool = True) -> None:
        their_rows = np.flatnonzero(matches == UNMATCHED)
        if not (len(their_rows) and len(ours.recordings)):
            return
        row_of_key = dict(our_keys(ours, np.arange(len(ours.recordings))))
        pairs = [
            (row_of_key[key], row)
            for key, row in their_keys(theirs, their_rows)
            if key in row_of_key
        ]
        our_rows, their_rows = np.array(pairs, int).reshape(-1, 2).T
        is_allowed = can_be_same_audio(ours.recordings, our_rows, theirs.recordings, their_rows)
        is_allowed |= not needs_same_audio
        matches[their_rows[is_allowed]] = our_rows[is_allowed]

    # A path has one row, even if the two stores saw different audio there.
    pair(_by_path, _by_path, needs_same_audio=False)
    pair(_by_fingerprint, _by_fingerprint)
    # A store from whaleview 0.1 has no fingerprints until its audio is next opened.
    if not (ours.recordings.fingerprint.all() and theirs.recordings.fingerprint.all()):
        pair(_by_audio_of_clips, _by_audio_of_clips)
    names = _match_deployments(ours, theirs, matches)
    pair(_by_file_name({}), _by_file_name(names))
    return matches, names


def can_be_same_audio(ours: Recordings, rows: Ints, theirs: Recordings, their_rows: Ints) -> Mask:
    """Return, for each pair of recordings, whether nothing shows that their audio differs."""

    def differ(column: str) -> Mask:
        our_values = ours.array(column)[rows]
        their_values = theirs.array(column)[their_rows]
        return np.asarray((our_values != 0) & (their_values != 0) & (our_values != their_values))

    # Files of different sizes, such as a WAV and its FLAC copy, have different hashes anyway.
    was_edited = differ("file_hash") & ~differ("file_size")
    return np.asarray(~(differ("fingerprint") | differ("duration") | was_edited))


def _by_path(contents: Contents, rows: Ints) -> Iterable[tuple[Hashable, int]]:
    return zip(contents.recordings.path.encoded[rows].tolist(), rows.tolist(), strict=True)


def _by_fingerprint(contents: Contents, rows: Ints) -> Iterable[tuple[Hashable, int]]:
    recordings = contents.recordings
    rows = rows[recordings.fingerprint[rows] > CONSTANT_AUDIO]
    times_s = np.nan_to_num(recordings.name_time[rows]).tolist()
    keys = zip(recordings.fingerprint[rows].tolist(), times_s, strict=True)
    return zip(keys, rows.tolist(), strict=True)


def _by_audio_of_clips(contents: Contents, rows: Ints) -> Iterable[tuple[Hashable, int]]:
    clips = contents.clips
    is_read = (clips.hash != 0) & (clips.recording != NO_RECORDING)
    clip_rows = np.flatnonzero(is_read & np.isin(clips.recording, rows))
    keys = zip(_stems(clips.path.tolist(clip_rows)), clips.hash[clip_rows].tolist(), strict=True)
    return zip(keys, clips.recording[clip_rows].tolist(), strict=True)


def _by_file_name(new_names: dict[str, str]) -> Keys:
    """Return keys for files that have the same name in one deployment, after it is renamed."""

    def keys(contents: Contents, rows: Ints) -> Iterable[tuple[Hashable, int]]:
        recordings = contents.recordings
        deployments = [new_names.get(name, name) for name in recordings.deployment.tolist(rows)]
        names = zip(deployments, _stems(recordings.path.tolist(rows)), strict=True)
        return zip(names, rows.tolist(), strict=True)

    return keys


def _stems(paths: Sequence[str]) -> list[str]:
    return [path.rpartition("/")[2].rpartition(".")[0] for path in paths]


def _match_deployments(ours: Contents, theirs: Contents, matches: Ints) -> dict[str, str]:
    """A deployment is ours if it shares recordings with it, or else if it has its name."""
    our_names = set(ours.deployments.name.tolist())
    taken = our_names | set(theirs.deployments.name.tolist())
    names = {}
    for name in theirs.deployments.name.tolist():
        their_rows = np.flatnonzero(theirs.recordings.deployment.equals(name))
        shared = matches[their_rows]
        counts = Counter(ours.recordings.deployment.tolist(shared[shared != UNMATCHED]))
        del counts[""]
        names[name] = name
        if counts:
            names[name] = counts.most_common(1)[0][0]
        elif name in our_names and _recorded_at_once(ours, theirs, name, their_rows):
            number = 2
            while f"{name} ({number})" in taken:
                number += 1
            names[name] = f"{name} ({number})"
            taken.add(names[name])
    return names


def _recorded_at_once(ours: Contents, theirs: Contents, name: str, their_rows: Ints) -> bool:
    """Return whether two deployments hold different audio for one time, and so are two sites."""
    recordings = ours.recordings
    rows = np.flatnonzero(recordings.deployment.equals(name))
    if not len(rows):
        return False
    rows = rows[np.argsort(recordings.timeline_starts_s(rows))]
    starts_s = recordings.timeline_starts_s(rows)
    middles_s = theirs.recordings.timeline_starts_s(their_rows)
    middles_s = middles_s + theirs.recordings.duration[their_rows] / 2
    positions = np.maximum(np.searchsorted(starts_s, middles_s) - 1, 0)
    rows = rows[positions]
    into_file_s = middles_s - starts_s[positions]
    is_during = (into_file_s >= 0) & (into_file_s < recordings.duration[rows])
    is_other = ~can_be_same_audio(recordings, rows, theirs.recordings, their_rows)
    return bool(np.any(is_during & is_other))
