"""Look at recordings' files, and record what was found in the store's tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whaleview.audio.finding import is_compressed
from whaleview.audio.fingerprint import Examination, examine, file_hash
from whaleview.audio.reading import MissingAudio, Unreadable
from whaleview.base.arrays import Ints
from whaleview.base.files import file_status, size_and_time
from whaleview.base.progress import Progress, silent
from whaleview.importing.clip_loading import as_unreadable
from whaleview.store.contents import Contents
from whaleview.store.neighbours import clips_running_into
from whaleview.store.season_schema import Outcome, Recordings, RecordingState
from whaleview.store.view import StoreView

FILES_PER_STEP = 256
STATUSES_PER_STEP = 4096
# What `file_status` gives for a file that is not there.
GONE = -1
UNCONVERTED = "is a compressed SoundTrap file. Convert it to WAV with SoundTrap Host"


@dataclass(frozen=True, slots=True)
class FileLook:
    """What was found when a file was opened."""

    size: int
    modified_ns: int
    state: RecordingState
    problem: str  # the rest of a sentence that begins with the file's name
    audio: Examination | None  # None if it could not be read
    changed_ns: int  # as `file_status` gave it, before the file was opened

    @property
    def fingerprint(self) -> int:
        return self.audio.fingerprint if self.audio else 0

    @property
    def duration_s(self) -> float:
        return self.audio.facts.duration_s if self.audio else 0.0


def full_path(folder: Path, stored: str) -> str:
    """Return the full path of a file of a store in this folder."""
    return os.path.normpath(f"{folder}/{stored}" if not os.path.isabs(stored) else stored)


def known_paths(contents: Contents | StoreView) -> dict[str, int]:
    """Return the row of the recording that each known file holds, by the file's stored path."""
    copies = contents.copies.take(contents.copies.file_size != GONE)
    row_of_path = dict(zip(copies.path.tolist(), copies.recording.tolist(), strict=True))
    return row_of_path | {path: row for row, path in enumerate(contents.recordings.path.tolist())}


def look_at(path: str) -> FileLook:
    """Open a file. Whatever is wrong with it is part of the result."""
    size, modified_ns, changed_ns = file_status(path)
    try:
        audio = examine(path)
    except Exception as error:
        failure = as_unreadable(path, "read", error)
        is_missing = isinstance(failure, MissingAudio)
        state = RecordingState.MISSING if is_missing else RecordingState.UNREADABLE
        problem = UNCONVERTED if is_compressed(path) and not is_missing else failure.why
        return FileLook(size, modified_ns, state, problem, None, changed_ns)
    facts = audio.facts
    state = RecordingState.DAMAGED if audio.is_damaged else RecordingState.READ
    problem = facts.warning if audio.is_damaged else ""
    return FileLook(facts.size, facts.modified_ns, state, problem, audio, changed_ns)


def look_at_all(folder: Path, paths: Sequence[str], progress: Progress = silent) -> list[FileLook]:
    """Open each of these stored paths."""
    looks = []
    look_of_file: dict[object, FileLook] = {}
    for index, path in enumerate(paths):
        if index % FILES_PER_STEP == 0:
            progress("Listing the recordings", index / len(paths))
        # A new hard link changes the status of every name of the file, which is opened only once.
        key = _linked_file(full_path(folder, path)) or path
        if key not in look_of_file:
            look_of_file[key] = look_at(full_path(folder, path))
        looks.append(look_of_file[key])
    return looks


def _linked_file(path: str) -> tuple[int, int] | None:
    """Return the numbers of the device and the file, if it has several names."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_nlink > 1 and status.st_ino else None


def sizes_and_times(folder: Path, paths: Sequence[str], progress: Progress = silent) -> Ints:
    """Return (paths, 3): each file's `file_status`, which is all `GONE` if it is not there."""
    found = []
    for index, path in enumerate(paths):
        if index % STATUSES_PER_STEP == 0:
            progress("Checking the recordings", index / len(paths))
        found.append(file_status(full_path(folder, path)))
    return np.array(found, np.int64).reshape(-1, 3)


def hash_or_zero(path: str) -> int:
    """Return the hash of a file's bytes, or 0 if it cannot be read."""
    try:
        return file_hash(path)
    except Unreadable:
        return 0


def unhashed_paged_files(store: StoreView | Contents) -> Ints:
    """Return the recordings that were paged through, and whose copies could not be recognised."""
    recordings = store.recordings
    rows = np.unique(store.pages.recording[store.pages.outdated == 0])
    is_read = recordings.state.equals(RecordingState.READ, rows)
    return np.asarray(rows[is_read & (recordings.file_hash[rows] == 0)])


def hash_paged_files(contents: Contents, folder: Path, progress: Progress = silent) -> None:
    """Record those files' hashes, as a scan does, so that their pages outlast a move or a merge."""
    recordings = contents.recordings
    rows = unhashed_paged_files(contents).tolist()
    for index, row in enumerate(rows):
        progress("Checking the paged audio", index / len(rows))
        path = full_path(folder, recordings.path[row])
        found = hash_or_zero(path)
        if is_as_recorded(recordings, row, path):
            recordings.put("file_hash", row, found)


def is_as_recorded(recordings: Recordings, row: int, path: str) -> bool:
    """Return whether a recording's file has the size and time that the store has for it."""
    recorded = recordings.file_size[row], recordings.file_modified_ns[row]
    return size_and_time(path) == recorded


def is_as_searched(recordings: Recordings, row: int, path: str, look: FileLook) -> bool:
    """Return whether a file is known to have the very bytes that a recording had."""
    if look.audio is None:
        return False
    if recordings.fingerprint[row] == 0:
        # It has never been read here, so only its length can show a change.
        return bool(abs(look.duration_s - recordings.duration[row]) < 1e-6)
    if look.fingerprint != recordings.fingerprint[row] or look.size != recordings.file_size[row]:
        return False
    if look.modified_ns == recordings.file_modified_ns[row]:
        return True
    return bool(recordings.file_hash[row] and hash_or_zero(path) == recordings.file_hash[row])


def record_looks(recordings: Recordings, rows: Ints, looks: Sequence[FileLook]) -> None:
    """Record what was found. A file that cannot be read keeps what was known of its audio."""
    if not len(rows):
        return
    recordings.put("file_size", rows, [look.size for look in looks])
    recordings.put("file_modified_ns", rows, [look.modified_ns for look in looks])
    recordings.put("file_changed_ns", rows, [look.changed_ns for look in looks])
    recordings.put("state", rows, [look.state for look in looks])
    recordings.put("problem", rows, [look.problem for look in looks])
    read_rows = rows[[look.audio is not None for look in looks]]
    audio = [look.audio for look in looks if look.audio]
    recordings.put("duration", read_rows, [one.facts.duration_s for one in audio])
    recordings.put("rate_hz", read_rows, [one.facts.rate_hz for one in audio])
    recordings.put("channels", read_rows, [one.facts.channels for one in audio])
    recordings.put("bit_depth", read_rows, [one.bit_depth for one in audio])
    recordings.put("fingerprint", read_rows, [one.fingerprint for one in audio])


def record_edge_changes(contents: Contents, rows: Ints, old_fingerprints: Ints) -> None:
    """Let the verdicts lapse on calls that run on into these recordings, if they hold other audio.

    A clip's own hash covers only the file in which it starts, so that a verdict holds while the
    next file is missing. The change is undone by the same sum if the first audio comes back.
    """
    changes = np.zeros(len(contents.recordings), np.uint64)
    changes[rows] = old_fingerprints ^ contents.recordings.fingerprint[rows]
    changes[rows[old_fingerprints == 0]] = 0
    if not changes.any():
        return
    clips = contents.clips
    for clip, recording in zip(*clips_running_into(contents, np.flatnonzero(changes)), strict=True):
        if clips.hash[clip]:
            for name in ("hash", "edge_change"):
                clips.put(name, clip, clips.array(name)[clip] ^ changes[recording])


def mark_changed(contents: Contents, rows: Ints) -> Ints:
    """Record that these recordings may hold other audio. Returns those that had been searched."""
    if not len(rows):
        return rows
    contents.recordings.put("file_hash", rows, 0)
    # The file may have its old size and time, so its clips would not be read again.
    contents.clips.put("file_modified_ns", np.isin(contents.clips.recording, rows), 0)
    coverage = contents.coverage
    is_outdated = np.isin(coverage.recording, rows) & ~coverage.outcome.equals(Outcome.OUTDATED)
    coverage.put("outcome", is_outdated, Outcome.OUTDATED)
    contents.pages.put("outdated", np.isin(contents.pages.recording, rows), 1)
    # Each copy is compared again when it is next given. Until then it shows where its folder's
    # files belong.
    contents.copies.put("file_size", np.isin(contents.copies.recording, rows), GONE)
    return np.unique(coverage.recording[is_outdated])
