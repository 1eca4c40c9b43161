"""Tell a copy of a file from another site's file that happens to hold the same audio.

That happens when trial data are made by giving one file several sites' names.
"""

import os
import re
from dataclasses import dataclass

import numpy as np

from whaleview.audio.fingerprint import CONSTANT_AUDIO
from whaleview.base.arrays import Array, Ints, Mask
from whaleview.store.season_schema import Recordings, RecordingState

# A backup in which a file or two were replaced is still a backup.
MAX_SHARED_FILES_FOR_EACH_OTHER = 10
# Two recorders on one schedule end their files within this of each other.
SAME_LENGTH_S = 1.0
_COPY_MARKS = re.compile(r"^copy( \(\d+\))? of |([ _-]*\(\d+\)|[ _-]+copy( \d+)?)+$")


@dataclass(frozen=True, slots=True)
class SharedAudio:
    """Of two sets of files' namesakes in time, how many hold the same audio and how many other."""

    same: int
    different: int

    @classmethod
    def of(cls, first: Recordings, second: Recordings) -> "SharedAudio":
        """Compare by fingerprint. Silent, broken and converted files show nothing."""
        rows, other_rows = (np.flatnonzero(is_whole(files)) for files in (first, second))
        _, shared, other_shared = np.intersect1d(
            first.name_time[rows], second.name_time[other_rows], return_indices=True
        )
        first = first.take(rows[shared])
        second = second.take(other_rows[other_shared])
        is_same = first.fingerprint == second.fingerprint
        is_different = ~is_same & (formats(first) == formats(second))
        is_different &= np.abs(first.duration - second.duration) < SAME_LENGTH_S
        # Files that are in one deployment already have been accepted as one site's.
        is_different &= first.deployment.equals("") | (
            first.deployment.encoded != second.deployment.encoded
        )
        return cls(int(is_same.sum()), int(is_different.sum()))

    @property
    def shows_two_sites(self) -> bool:
        return self.different > 0 and self.same <= MAX_SHARED_FILES_FOR_EACH_OTHER * self.different


def can_be_same_audio(ours: Recordings, rows: Ints, theirs: Recordings, their_rows: Ints) -> Mask:
    """Return, for each pair of recordings, whether nothing shows that their audio differs."""

    def differ(column: str) -> Mask:
        our_values = ours.array(column)[rows]
        their_values = theirs.array(column)[their_rows]
        return np.asarray((our_values != 0) & (their_values != 0) & (our_values != their_values))

    # Files of different sizes, such as a WAV and its FLAC copy, have different hashes anyway.
    was_edited = differ("file_hash") & ~differ("file_size")
    return np.asarray(~(differ("fingerprint") | differ("duration") | was_edited))


def is_whole(recordings: Recordings) -> Mask:
    """Return which recordings have sound of their own, and were undamaged when last read."""
    state = recordings.state
    was_whole = state.equals(RecordingState.READ) | state.equals(RecordingState.MISSING)
    return np.asarray(was_whole & (recordings.fingerprint > CONSTANT_AUDIO))


def formats(recordings: Recordings, rows: Ints | slice = slice(None)) -> Array:
    """Return a value for each recording that differs where its extension or bit depth does."""
    paths = recordings.path.encoded[rows]
    if not len(paths):
        return paths
    suffixes = np.strings.lower(np.strings.rpartition(paths, b".")[2])
    return np.asarray(np.strings.add(suffixes, recordings.bit_depth[rows].astype("S")))


def stem(path: str) -> str:
    """Return a file's name without its folder and extension, as names are compared."""
    return os.path.splitext(path.rpartition("/")[2])[0].casefold()


def is_copy_name(first: str, second: str) -> bool:
    """Return whether two paths have one name, apart from words that were added to one of them."""
    shorter, longer = sorted((_COPY_MARKS.sub("", stem(path)) for path in (first, second)), key=len)
    before, found, after = longer.partition(shorter or longer or " ")
    # "11_..." is not a copy of "1_...", nor "NorthEast_..." of "East_...".
    return bool(found) and not before[-1:].isalnum() and not after[:1].isalnum()
