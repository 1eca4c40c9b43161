"""Decide which recordings of two stores are the same."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np

from whaleview.audio.fingerprint import CONSTANT_AUDIO, have_same_audio
from whaleview.base.arrays import Ints
from whaleview.store.contents import Contents
from whaleview.store.copy_evidence import (
    SharedAudio,
    can_be_same_audio,
    formats,
    is_copy_name,
    is_whole,
)
from whaleview.store.deployment_merging import DeploymentMatches, match_deployments
from whaleview.store.matching import UNMATCHED
from whaleview.store.season_schema import NO_RECORDING, Recordings

# Yields a key, and the row that it identifies, for some of a store's recordings.
Keys = Callable[[Contents, Ints], Iterable[tuple[Hashable, int]]]


def match_recordings(
    ours: Contents, theirs: Contents, folder: Path
) -> tuple[Ints, DeploymentMatches]:
    """Return our row, or `UNMATCHED`, for each of their recordings, and match the deployments.

    The paths of both are relative to `folder`.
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
    pair(_by_path_of_copy, _by_path)
    was_unmatched = matches == UNMATCHED
    pair(_by_fingerprint_and_name, _by_fingerprint_and_name)
    pair(_by_fingerprint, _by_fingerprint)
    alike = np.flatnonzero(was_unmatched & (matches != UNMATCHED))
    matches[_of_other_sites(ours.recordings, theirs.recordings, alike, matches, folder)] = UNMATCHED
    _match_conversions(ours.recordings, theirs.recordings, matches, folder)
    # A store from whaleview 0.1 has no fingerprints until its audio is next opened.
    if not (ours.recordings.fingerprint.all() and theirs.recordings.fingerprint.all()):
        pair(_by_audio_of_clips, _by_audio_of_clips)
    deployments = match_deployments(ours, theirs, matches)
    pair(_by_file_name({}), _by_file_name(deployments.names))
    return matches, deployments


def _of_other_sites(
    ours: Recordings, theirs: Recordings, their_rows: Ints, matches: Ints, folder: Path
) -> Ints:
    """Return those of their rows whose match has the same audio, but is another site's."""
    their_rows = their_rows[np.isfinite(theirs.name_time[their_rows])]
    rows = matches[their_rows]
    is_other = np.zeros(len(rows), bool)
    for index in np.flatnonzero(ours.series.encoded[rows] != theirs.series.encoded[their_rows]):
        paths = (ours.path[rows[index]], theirs.path[their_rows[index]])
        # Where only one of the files is to be seen, the other may have been renamed.
        are_both_there = all(os.path.exists(os.path.normpath(folder / path)) for path in paths)
        is_other[index] = are_both_there and not is_copy_name(*paths)
    unassigned = theirs.snapshot()
    unassigned.put("deployment", slice(None), "")  # their names for sites need not be ours
    our_sites = ours.deployment.ranks()
    their_sites = theirs.deployment.ranks()
    pairs = our_sites[rows] * len(theirs) + their_sites[their_rows]
    for first in np.unique(pairs, return_index=True)[1]:
        agreement = SharedAudio.of(
            ours.take(our_sites == our_sites[rows[first]]),
            unassigned.take(their_sites == their_sites[their_rows[first]]),
        )
        if agreement.different >= max(agreement.same, 1):
            is_other[pairs == pairs[first]] = True
    return np.asarray(their_rows[is_other])


def _match_conversions(ours: Recordings, theirs: Recordings, matches: Ints, folder: Path) -> None:
    """Match their files that are ours in another format, and differ only by rounding."""

    def keys(files: Recordings, rows: Ints) -> list[tuple[str, float]]:
        return list(zip(_stems(files.path.tolist(rows)), files.duration[rows], strict=True))

    their_rows = np.flatnonzero((matches == UNMATCHED) & is_whole(theirs) & (theirs.bit_depth > 0))
    if not len(their_rows):
        return
    rows = np.flatnonzero(is_whole(ours) & (ours.bit_depth > 0))
    row_of_key = dict(zip(keys(ours, rows), rows.tolist(), strict=True))
    our_formats = formats(ours)
    their_formats = formats(theirs)
    for key, their_row in zip(keys(theirs, their_rows), their_rows.tolist(), strict=True):
        row = row_of_key.get(key)
        if row is not None and our_formats[row] != their_formats[their_row]:
            paths = (ours.path[row], theirs.path[their_row])
            if have_same_audio(*(os.path.normpath(folder / path) for path in paths)):
                matches[their_row] = row


def _by_path(contents: Contents, rows: Ints) -> Iterable[tuple[Hashable, int]]:
    return zip(contents.recordings.path.encoded[rows].tolist(), rows.tolist(), strict=True)


def _by_path_of_copy(contents: Contents, _rows: Ints) -> Iterable[tuple[Hashable, int]]:
    copies = contents.copies.take(contents.copies.file_size >= 0)
    return zip(copies.path.encoded.tolist(), copies.recording.tolist(), strict=True)


def _by_fingerprint(contents: Contents, rows: Ints) -> Iterable[tuple[Hashable, int]]:
    recordings = contents.recordings
    rows = rows[recordings.fingerprint[rows] > CONSTANT_AUDIO]
    times_s = np.nan_to_num(recordings.name_time[rows]).tolist()
    keys = zip(recordings.fingerprint[rows].tolist(), times_s, strict=True)
    return zip(keys, rows.tolist(), strict=True)


def _by_fingerprint_and_name(contents: Contents, rows: Ints) -> Iterable[tuple[Hashable, int]]:
    series = contents.recordings.series.encoded
    return (((key, series[row]), row) for key, row in _by_fingerprint(contents, rows))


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
