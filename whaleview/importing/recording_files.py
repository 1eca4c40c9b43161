"""Look at recordings' files, and record what was found in the store's tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whaleview.audio.fingerprint import Examination, examine, file_hash
from whaleview.audio.reading import MissingAudio, Unreadable
from whaleview.base.arrays import Ints
from whaleview.base.files import size_and_time
from whaleview.base.progress import Progress, silent
from whaleview.importing.clip_loading import as_unreadable
from whaleview.store.contents import Contents
from whaleview.store.season_schema import Outcome, Recordings, RecordingState

FILES_PER_STEP = 256
STATUSES_PER_STEP = 4096
# What `size_and_time` gives for a file that is not there.
GONE = -1


@dataclass(frozen=True, slots=True)
class FileLook:
    """What was found when a file was opened."""

    size: int
    modified_ns: int
    state: RecordingState
    problem: str  # the rest of a sentence that begins with the file's name
    audio: Examination | None  # None if it could not be read

    @property
    def fingerprint(self) -> int:
        return self.audio.fingerprint if self.audio else 0

    @property
    def duration_s(self) -> float:
        return self.audio.facts.duration_s if self.audio else 0.0


def full_path(folder: Path, stored: str) -> str:
    """Return the full path of a file of a store in this folder."""
    return os.path.normpath(f"{folder}/{stored}" if not os.path.isabs(stored) else stored)


def look_at(path: str) -> FileLook:
    """Open a file. Whatever is wrong with it is part of the result."""
    try:
        audio = examine(path)
    except Exception as error:
        failure = as_unreadable(path, "read", error)
        is_missing = isinstance(failure, MissingAudio)
        state = RecordingState.MISSING if is_missing else RecordingState.UNREADABLE
        return FileLook(*size_and_time(path), state, failure.why, None)
    facts = audio.facts
    if audio.is_damaged:
        return FileLook(facts.size, facts.modified_ns, RecordingState.DAMAGED, facts.warning, audio)
    return FileLook(facts.size, facts.modified_ns, RecordingState.READ, "", audio)


def look_at_all(folder: Path, paths: Sequence[str], progress: Progress = silent) -> list[FileLook]:
    """Open each of these stored paths."""
    looks = []
    for index, path in enumerate(paths):
        if index % FILES_PER_STEP == 0:
            progress("Listing the recordings", index / len(paths))
        looks.append(look_at(full_path(folder, path)))
    return looks


def sizes_and_times(folder: Path, paths: Sequence[str], progress: Progress = silent) -> Ints:
    """Return (paths, 2): each file's size and time, which are `GONE` if it is not there."""
    found = []
    for index, path in enumerate(paths):
        if index % STATUSES_PER_STEP == 0:
            progress("Checking the recordings", index / len(paths))
        found.append(size_and_time(full_path(folder, path)))
    return np.array(found, np.int64).reshape(-1, 2)


def hash_or_zero(path: str) -> int:
    """Return the hash of a file's bytes, or 0 if it cannot be read."""
    try:
        return file_hash(path)
    except Unreadable:
        return 0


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
    recordings.put("state", rows, [look.state for look in looks])
    recordings.put("problem", rows, [look.problem for look in looks])
    read_rows = rows[[look.audio is not None for look in looks]]
    audio = [look.audio for look in looks if look.audio]
    recordings.put("duration", read_rows, [one.facts.duration_s for one in audio])
    recordings.put("rate_hz", read_rows, [one.facts.rate_hz for one in audio])
    recordings.put("channels", read_rows, [one.facts.channels for one in audio])
    recordings.put("bit_depth", read_rows, [one.bit_depth for one in audio])
    recordings.put("fingerprint", read_rows, [one.fingerprint for one in audio])


def mark_changed(contents: Contents, rows: Ints) -> Ints:
    """Record that these recordings may hold other audio. Returns those that had been searched."""
    if not len(rows):
        return rows
    contents.recordings.put("file_hash", rows, 0)
    coverage = contents.coverage
    is_outdated = np.isin(coverage.recording, rows) & ~coverage.outcome.equals(Outcome.OUTDATED)
    coverage.put("outcome", is_outdated, Outcome.OUTDATED)
    # Each copy is compared again when it is next given. Until then it shows where its folder's
    # files belong.
    contents.copies.put("file_size", np.isin(contents.copies.recording, rows), GONE)
    return np.unique(coverage.recording[is_outdated])
