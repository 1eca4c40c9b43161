"""Cut recordings into the pieces that are summarised and cached, and name each by its audio."""

import os
from dataclasses import dataclass, fields

import numpy as np
import xxhash

from whaleview.audio.fingerprint import CONSTANT_AUDIO
from whaleview.base.arrays import Array, Floats, Ints, ranges
from whaleview.overview.columns import COARSE, column_s
from whaleview.store.season_schema import Recordings

UNDATED_MONTH = 0
# The highest bits of an id follow the time, so that neighbours lie together on the disk.
HASH_BITS = 47
TIME_SLOTS = 2**16


@dataclass(frozen=True, eq=False)
class Pieces:
    """Pieces of one channel of recordings that have one rate. Each array has a value a piece."""

    rows: Ints  # of the recordings
    start_s: Floats  # in the recording
    end_s: Floats
    stamps: Ints  # the modification time under which the recording is cached
    ids: Ints
    months: Ints  # says which of the cache's files holds it

    @classmethod
    def of(cls, recordings: Recordings, rows: Ints, stamps: Ints, channel: int) -> "Pieces":
        """Return every piece of these recordings."""
        piece_s = column_s(int(recordings.rate_hz[rows[0]]), COARSE)
        counts = np.ceil(recordings.duration[rows] / piece_s).astype(int)
        start_s = ranges(np.zeros_like(counts), counts) * float(piece_s)
        return cls.at(recordings, rows.repeat(counts), start_s, stamps.repeat(counts), channel)

    @classmethod
    def at(
        cls, recordings: Recordings, rows: Ints, start_s: Floats, stamps: Ints, channel: int
    ) -> "Pieces":
        """Return the pieces that start at these times of these recordings."""
        piece_s = column_s(int(recordings.rate_hz[rows[0]]), COARSE)
        end_s = np.minimum(start_s + piece_s, recordings.duration[rows])
        channels = np.full(len(rows), channel, np.int64)
        hashes = mixed(audio_keys(recordings, rows), stamps, channels, start_s)
        times_s = recordings.name_time[rows] + start_s
        slots = (np.nan_to_num(times_s) // piece_s % TIME_SLOTS).astype(np.int64)
        ids = np.where(np.isnan(times_s), hashes, slots << HASH_BITS | hashes % 2**HASH_BITS)
        return cls(rows, start_s, end_s, stamps, ids, months_of(recordings, rows))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, which: Array | slice) -> "Pieces":
        return Pieces(*(getattr(self, field.name)[which] for field in fields(self)))


def audio_keys(recordings: Recordings, rows: Ints) -> Ints:
    """Return a hash of what identifies each recording, wherever its file is.

    The fingerprint only samples the audio, so an edit can leave this as it was. Pieces are
    therefore named by the file's modification time too.
    """
    fingerprints = recordings.fingerprint[rows]
    # Any number of files that are mostly silent have this fingerprint.
    for index in np.flatnonzero(fingerprints == CONSTANT_AUDIO).tolist():
        name = os.path.basename(recordings.path[int(rows[index])])
        fingerprints[index] = xxhash.xxh3_64_intdigest(os.fsencode(name))
    times = np.nan_to_num(recordings.name_time[rows])
    return mixed(fingerprints, times, recordings.duration[rows], recordings.file_size[rows])


def months_of(recordings: Recordings, rows: Ints) -> Ints:
    """Return the month in each recording's name, as in 202103, or else `UNDATED_MONTH`."""
    times = recordings.name_time[rows]
    months = np.nan_to_num(times).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(times), UNDATED_MONTH, (1970 + months // 12) * 100 + months % 12 + 1)


def mixed(*columns: Array) -> Ints:
    """Hash each row of some 8-byte columns to 63 bits, with SplitMix64's steps."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = (hashes ^ column.view(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ hashes >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        hashes = (hashes ^ hashes >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        hashes ^= hashes >> np.uint64(31)
    return (hashes >> np.uint64(1)).astype(np.int64)
