"""The part of a merge that joins two stores' deployments, recordings and searched audio."""

import os
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.store import runs
from whaleview.store.contents import Contents
from whaleview.store.deployments import assign_deployments
from whaleview.store.matching import UNMATCHED
from whaleview.store.recording_matching import can_be_same_audio, match_recordings
from whaleview.store.season_schema import Outcome, Recordings, RecordingState

_ABOUT_THE_AUDIO = (
    "duration",
    "rate_hz",
    "channels",
    "bit_depth",
    "fingerprint",
    "state",
    "problem",
)
_ABOUT_THE_FILE = ("file_hash", "file_size", "file_modified_ns")


def merge_recordings(ours: Contents, theirs: Contents, folder: Path) -> tuple[Ints, Mask]:
    """Add their deployments, recordings and coverage to ours. Their runs must be there already.

    The paths of both are relative to `folder`. Returns our row for each of their recordings, and
    whether the two stores can have seen the same audio in it.
    """
    rows, deployment_names = match_recordings(ours, theirs)
    _merge_deployments(ours, theirs, deployment_names)
    known = np.flatnonzero(rows != UNMATCHED)
    is_same_audio = np.ones(len(rows), bool)
    is_same_audio[known] = can_be_same_audio(ours.recordings, rows[known], theirs.recordings, known)
    same = known[is_same_audio[known]]
    _combine(ours, rows[same], theirs.recordings.take(same), folder)

    is_new = rows == UNMATCHED
    added = theirs.recordings.take(is_new)
    names = [deployment_names.get(name, name) for name in added.deployment.tolist()]
    added.put("deployment", slice(None), names)
    rows[is_new] = len(ours.recordings) + np.arange(len(added))
    ours.recordings.extend(added)
    is_new_copy = ~np.isin(theirs.copies.path.encoded, ours.recordings.path.encoded)
    copies = theirs.copies.take(is_new[theirs.copies.recording] & is_new_copy)
    ours.copies.extend(copies.with_columns(recording=rows[copies.recording]))
    assign_deployments(ours)

    # Audio that is not what we have says nothing about ours.
    coverage = theirs.coverage.take(is_same_audio[theirs.coverage.recording])
    is_outdated = coverage.outcome.equals(Outcome.OUTDATED)
    coverage = coverage.take(~is_outdated | is_new[coverage.recording])
    runs.add_coverage(ours, coverage.with_columns(recording=rows[coverage.recording]))
    return rows, is_same_audio


def _merge_deployments(ours: Contents, theirs: Contents, names: dict[str, str]) -> None:
    """Add the deployments that we lack, and fill in the details that we have left empty."""
    our_zone = ours.settings.get("time_zone", "")
    their_zone = theirs.settings.get("time_zone", "")
    for their_row, their_name in enumerate(theirs.deployments.name.tolist()):
        deployment = theirs.deployments.take(np.array([their_row]))
        deployment.put("name", 0, names[their_name])
        # The zone that they stated for their whole store holds for their sites, and not for ours.
        if not deployment.zone[0] and their_zone != our_zone:
            deployment.put("zone", 0, their_zone)
        rows = np.flatnonzero(ours.deployments.name.equals(names[their_name]))
        if not len(rows):
            ours.deployments.extend(deployment)
            continue
        for column, values in deployment.arrays().items():
            is_stated = ours.deployments.array(column)[rows[0]] or (column == "zone" and our_zone)
            if not is_stated:
                ours.deployments.put(column, rows, values)


def _combine(ours: Contents, rows: Ints, theirs: Recordings, folder: Path) -> None:
    """Add what they know of some recordings to the same recordings of ours, which are in `rows`."""
    recordings = ours.recordings

    def take_over(columns: tuple[str, ...], chosen: Mask) -> None:
        for name in columns:
            recordings.put(name, rows[chosen], theirs.array(name)[chosen])

    is_unread = recordings.state.equals(RecordingState.UNREAD, rows)
    take_over(_ABOUT_THE_AUDIO + _ABOUT_THE_FILE, is_unread & (theirs.fingerprint != 0))
    has_same_size = recordings.file_size[rows] == theirs.file_size
    take_over(("file_hash",), has_same_size & (recordings.file_hash[rows] == 0))

    # Their path is taken where only theirs leads to a file, as when our store came by mail.
    is_repaired = recordings.path.encoded[rows] != theirs.path.encoded
    is_repaired &= ~np.isin(theirs.path.encoded, recordings.path.encoded)
    for index in np.flatnonzero(is_repaired).tolist():
        is_repaired[index] = is_only_second_there(
            folder, recordings.path[rows[index]], theirs.path[index]
        )
    take_over((*_ABOUT_THE_FILE, "state", "problem"), is_repaired)
    ours.move_recordings(rows[is_repaired], theirs.path.encoded[is_repaired])


def is_only_second_there(folder: Path, first: str, second: str) -> bool:
    """Return whether, of two paths relative to the folder, only the second leads to a file."""
    first_exists, second_exists = (
        os.path.exists(os.path.normpath(folder / path)) for path in (first, second)
    )
    return second_exists and not first_exists
