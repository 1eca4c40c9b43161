"""A fixed, random order of pages, among the audio that a detector has searched.

A page's place in the order depends only on its recording's audio and time, and on where it lies in
it. So every store, detector and site agrees on which of two pages comes first.
"""

import math
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, ranges
from whaleview.base.errors import require
from whaleview.base.intervals import Intervals
from whaleview.base.parallel import blocks
from whaleview.store.paged_audio import standing_pages
from whaleview.store.season_schema import (
    EVERY_CHANNEL,
    Coverage,
    Outcome,
    PagePurpose,
    Pages,
    Recordings,
)
from whaleview.store.view import StoreView

# Stores hold the pages that were finished, so the rules for lengths and order are fixed.
UPCALL_PAGE_S = 60
UPCALL_HIGH_HZ = 400
PAGE_POWER = 0.75
# Nobody looks through more, and so only the start of the order is ever made.
MAX_PAGES = 20_000
PAGES_PER_STEP = 2**20
TOLERANCE_S = 0.1


@dataclass(frozen=True, eq=False)
class PageSample:
    """The start of the order. Each array has a value for every page."""

    recording: Ints
    start_s: Floats  # in that recording
    end_s: Floats
    is_searched: Mask  # (pages, channels): which of its channels the detector searched
    is_whole: bool  # whether the order has no more pages
    file_starts_s: Floats  # of all the store's recordings, laid end to end

    @classmethod
    def of(cls, store: StoreView, run_ids: Ints, among: Mask | None = None) -> "PageSample":
        """Order the pages that these runs searched, in all the recordings or in some."""
        recordings = store.recordings
        coverage = store.coverage
        is_wanted = (recordings.left_out == 0) & (True if among is None else among)
        coverage = coverage.take(
            np.isin(coverage.run, run_ids)
            & coverage.outcome.equals(Outcome.SEARCHED)
            & is_wanted[coverage.recording]
        )
        rows = np.unique(coverage.recording)
        counts = np.ceil((recordings.duration[rows] - TOLERANCE_S) / page_length_s(store))
        counts = counts.astype(np.int64).clip(1)
        owners, numbers = _first_pages(_recording_keys(recordings, rows), counts)
        recording = rows[owners]
        # A file is cut into equal pages, so that none is a sliver.
        lengths_s = recordings.duration[recording] / counts[owners]
        start_s = numbers * lengths_s
        end_s = start_s + lengths_s

        file_starts_s = np.cumsum(recordings.duration + 1) - (recordings.duration + 1)
        channel_counts = recordings.channels[recording].clip(1)
        has_channel = np.arange(channel_counts.max(initial=1)) < channel_counts[:, None]
        every = cls(recording, start_s, end_s, has_channel, False, file_starts_s)
        is_searched = has_channel & every._are_covered(coverage)
        kept = is_searched.any(axis=1)
        is_whole = len(numbers) == counts.sum()
        return cls(
            recording[kept], start_s[kept], end_s[kept], is_searched[kept], is_whole, file_starts_s
        )

    def __len__(self) -> int:
        return len(self.recording)

    def channels(self, page: int) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.is_searched[page]).tolist())

    def finished(self, store: StoreView) -> Mask:
        """Return which pages an analyst has looked through with the detector hidden."""
        pages = store.pages.take(standing_pages(store, PagePurpose.RECALL, store.class_name))
        pages = pages.take(pages.outdated == 0)
        return np.asarray((self._are_covered(pages) | ~self.is_searched).all(axis=1))

    def _are_covered(self, stretches: Coverage | Pages) -> Mask:
        """Return (pages, channels): whether these stretches hold all of each."""
        own_offsets_s = self.file_starts_s[self.recording]
        covered = np.zeros(self.is_searched.shape, bool)
        for channel in range(self.is_searched.shape[1]):
            rows = np.isin(stretches.channel, (channel, EVERY_CHANNEL))
            files = stretches.recording[rows]
            offsets_s = self.file_starts_s[files]
            # A stretch that was claimed past its file's end must not reach into the next.
            limits_s = np.append(self.file_starts_s[1:] - 1, np.inf)[files]
            ends_s = np.minimum(offsets_s + stretches.end[rows], limits_s)
            times = Intervals.of(offsets_s + stretches.start[rows], ends_s)
            held_s = times.length_within(own_offsets_s + self.start_s, own_offsets_s + self.end_s)
            lengths_s = self.end_s - self.start_s
            covered[:, channel] = held_s >= np.maximum(lengths_s - TOLERANCE_S, lengths_s / 2)
        return covered


def page_length_s(store: StoreView) -> float:
    """Return the longest page for the store's class: a minute for up-calls, less if higher."""
    high_hz = store.classes.require(store.class_name).high_hz
    require(
        high_hz > 0,
        f"The length of a page follows from the band of {store.class_name}, which has none. Give it"
        " one in Review > Define classes.",
    )
    length_s = max(1.0, UPCALL_PAGE_S * (UPCALL_HIGH_HZ / high_hz) ** PAGE_POWER)
    unit_s = 10 ** math.floor(math.log10(length_s))
    return float(length_s // unit_s * unit_s)


def _recording_keys(recordings: Recordings, rows: Ints) -> Ints:
    name_times_ms = np.nan_to_num(recordings.name_time[rows] * 1000).astype(np.int64)
    return _mixed(recordings.fingerprint[rows] ^ _mixed(name_times_ms.astype(np.uint64)))


def _first_pages(recording_keys: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Return, in order, each of the first pages' index among the recordings, and number in it."""
    total = int(counts.sum())
    limit = np.uint64((2**64 - 1) * min(MAX_PAGES, total) // max(1, total))
    found: list[tuple[Ints, Ints, Ints]] = [
        (np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64))
    ]
    for part in blocks(len(counts), max(1, PAGES_PER_STEP // int(counts.max(initial=1)))):
        owners = np.repeat(np.arange(part.start, part.stop), counts[part])
        numbers = ranges(np.zeros_like(counts[part]), counts[part])
        keys = _mixed(recording_keys[owners] + numbers.astype(np.uint64))
        is_early = keys <= limit
        found.append((keys[is_early], owners[is_early], numbers[is_early]))
    keys, owners, numbers = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(keys, kind="stable")
    return owners[order], numbers[order]


def _mixed(numbers: Ints) -> Ints:
    """Hash 64-bit numbers, as SplitMix64 does."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(numbers ^ (numbers >> np.uint64(31)))
