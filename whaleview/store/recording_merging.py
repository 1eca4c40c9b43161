"""The part of a merge that joins two stores' deployments, recordings and searched audio."""

import os
from pathlib import Path

import numpy as np

from whaleview.audio.errors import Unreadable, printable
from whaleview.audio.fingerprint import file_hash, have_same_audio
from whaleview.base.arrays import Ints, Mask
from whaleview.base.files import size_and_time
from whaleview.base.report import counted, some_of
from whaleview.store import runs
from whaleview.store.contents import Contents
from whaleview.store.copy_evidence import can_be_same_audio
from whaleview.store.deployment_merging import merge_deployments
from whaleview.store.deployments import assign_deployments
from whaleview.store.label_transfer import accept_rounded_audio
from whaleview.store.matching import UNMATCHED
from whaleview.store.recording_matching import match_recordings
from whaleview.store.season_schema import Outcome, Pages, Recordings, RecordingState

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


def merge_recordings(
    ours: Contents, theirs: Contents, folder: Path
) -> tuple[Ints, Mask, list[str]]:
    """Add their deployments, recordings and coverage to ours. Their runs must be there already.

    The paths of both are relative to `folder`. Returns our row for each of their recordings,
    whether the two stores can have seen the same audio in it, and what to tell the user.
    """
    rows, deployments = match_recordings(ours, theirs, folder)
    deployment_names = deployments.names
    notes = deployments.notes + merge_deployments(ours, theirs, deployment_names)
    known = np.flatnonzero(rows != UNMATCHED)
    is_same_audio = np.ones(len(rows), bool)
    is_same_audio[known] = can_be_same_audio(ours.recordings, rows[known], theirs.recordings, known)
    # Files at two paths that were matched although their fingerprints differ were compared whole.
    is_rounded = ~is_same_audio
    is_rounded[known] &= (
        ours.recordings.path.encoded[rows[known]] != theirs.recordings.path.encoded[known]
    )
    accept_rounded_audio(theirs, np.flatnonzero(is_rounded))
    same = known[is_same_audio[known]]
    is_same_audio |= is_rounded
    doubtful = _doubtful(ours, theirs, rows, same, folder)
    is_replaced = _combine(ours, rows[same], theirs.recordings.take(same), folder)
    doubtful = np.setdiff1d(doubtful, same[is_replaced])
    if len(doubtful):
        files = some_of([printable(path) for path in ours.recordings.path.tolist(rows[doubtful])])
        notes.append(
            f"Its searches do not count for {counted(len(doubtful), 'recording')} whose audio is"
            f" not known to be the same throughout. Scan these here: {files}."
        )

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
    is_credited = is_same_audio.copy()
    is_credited[doubtful] = False
    coverage = theirs.coverage.take(is_credited[theirs.coverage.recording])
    is_outdated = coverage.outcome.equals(Outcome.OUTDATED)
    coverage = coverage.take(~is_outdated | is_new[coverage.recording])
    runs.add_coverage(ours, coverage.with_columns(recording=rows[coverage.recording]))
    # A withdrawal holds whatever audio they have.
    pages = _new_pages(ours, theirs)
    pages = pages.take(is_credited[pages.recording] | (pages.replaces != 0))
    ours.pages.extend(pages.with_columns(recording=rows[pages.recording]))
    return rows, is_same_audio, notes


def _new_pages(ours: Contents, theirs: Contents) -> Pages:
    """Return their rows of which we have no like. A page may have come before, in part."""
    return theirs.pages.take(~np.isin(_page_keys(theirs.pages), _page_keys(ours.pages)))


def _page_keys(pages: Pages) -> Ints:
    """Actions are random, so this sum tells a row from every other, whatever the store."""
    return np.asarray(pages.action + pages.part.astype(np.uint64))


def _doubtful(ours: Contents, theirs: Contents, rows: Ints, alike: Ints, folder: Path) -> Ints:
    """Return those of their rows `alike` whose coverage is new, and may not be of our audio.

    A fingerprint samples too little to show that a search of their file would do for ours.
    """
    coverage = theirs.coverage
    coverage = coverage.take(
        np.isin(coverage.recording, alike) & ~coverage.outcome.equals(Outcome.OUTDATED)
    )
    is_new = runs.is_new_coverage(ours, coverage.with_columns(recording=rows[coverage.recording]))
    # A scan whose settings are unknown shows no absence, so nothing rests on it.
    is_new &= np.isin(coverage.run, ours.runs.id[np.isfinite(ours.runs.threshold)])
    pages = _new_pages(ours, theirs)
    paged = pages.recording[(pages.outdated == 0) & (pages.replaces == 0)]
    wanted = np.union1d(coverage.recording[is_new], paged[np.isin(paged, alike)])
    hashes = theirs.recordings.file_hash[wanted]
    wanted = wanted[(hashes == 0) | (hashes != ours.recordings.file_hash[rows[wanted]])]
    is_same = [
        _is_same_throughout(ours.recordings, int(rows[row]), theirs.recordings, row, folder)
        for row in wanted.tolist()
    ]
    return np.asarray(wanted[~np.array(is_same, bool)])


def _is_same_throughout(
    ours: Recordings, row: int, theirs: Recordings, their_row: int, folder: Path
) -> bool:
    """Return whether our file, as it is recorded, holds the audio that they searched."""
    path = os.path.normpath(folder / ours.path[row])
    their_path = os.path.normpath(folder / theirs.path[their_row])
    status = (ours.file_size[row], ours.file_modified_ns[row])
    their_status = (theirs.file_size[their_row], theirs.file_modified_ns[their_row])
    if path == their_path and status == their_status:
        return True
    found = size_and_time(path)
    if ours.fingerprint[row] and found != status:
        return False
    their_hash = int(theirs.file_hash[their_row])
    if their_hash and found[0] == their_status[0] and _has_hash(path, their_hash):
        ours.put("file_hash", row, their_hash)
        return True
    is_as_searched = size_and_time(their_path) == their_status or _has_hash(their_path, their_hash)
    return is_as_searched and have_same_audio(path, their_path)


def _has_hash(path: str, expected: int) -> bool:
    try:
        return bool(expected) and file_hash(path) == expected
    except Unreadable:
        return False


def _combine(ours: Contents, rows: Ints, theirs: Recordings, folder: Path) -> Mask:
    """Add what they know of some recordings to the same recordings of ours, which are in `rows`.

    Returns where their file has taken the place of ours.
    """
    recordings = ours.recordings

    def take_over(columns: tuple[str, ...], chosen: Mask) -> None:
        for name in columns:
            recordings.put(name, rows[chosen], theirs.array(name)[chosen])

    is_unread = recordings.state.equals(RecordingState.UNREAD, rows)
    take_over(_ABOUT_THE_AUDIO + _ABOUT_THE_FILE, is_unread & (theirs.fingerprint != 0))

    # Their path is taken where only theirs leads to a file, as when our store came by mail.
    is_repaired = recordings.path.encoded[rows] != theirs.path.encoded
    is_repaired &= ~np.isin(theirs.path.encoded, recordings.path.encoded)
    for index in np.flatnonzero(is_repaired).tolist():
        is_repaired[index] = is_only_second_there(
            folder, recordings.path[rows[index]], theirs.path[index]
        )
    # If only we have searched the audio, our record stays, and their file is checked against it.
    is_unchecked = (theirs.file_hash == 0) & (recordings.file_hash[rows] != 0)
    is_unchecked &= recordings.file_size[rows] == theirs.file_size
    take_over((*_ABOUT_THE_FILE, "state", "problem"), is_repaired & ~is_unchecked)
    ours.move_recordings(rows[is_repaired], theirs.path.encoded[is_repaired])
    return np.asarray(is_repaired)


def is_only_second_there(folder: Path, first: str, second: str) -> bool:
    """Return whether, of two paths relative to the folder, only the second leads to a file."""
    first_exists, second_exists = (
        os.path.exists(os.path.normpath(folder / path)) for path in (first, second)
    )
    return second_exists and not first_exists
