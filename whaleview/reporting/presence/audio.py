"""When one deployment has audio, and which of it could hold a call of any class."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.audio.errors import printable
from whaleview.base.arrays import Floats, Ints, Mask, ranges
from whaleview.base.intervals import Intervals
from whaleview.base.report import NAMES_SHOWN, some_of
from whaleview.store.deployments import OVERRUN_S
from whaleview.store.paged_audio import all_effort
from whaleview.store.season_schema import (
    EVERY_CHANNEL,
    Coverage,
    Outcome,
    Recordings,
    RecordingState,
)
from whaleview.store.view import StoreView

# So little audio is no reason to list a day, and no evidence of an absence.
MIN_AUDIO_S = OVERRUN_S


@dataclass(frozen=True, eq=False)
class DeploymentAudio:
    """One deployment's files in order of time, and what runs have tried on them.

    Masks select among `files`, or among the rows of `coverage`. Times are Unix seconds.
    """

    files: Recordings
    coverage: Coverage  # of the files in the effort; `recording` is an index into `files`
    chosen_channels: Sequence[int]  # empty for all

    @classmethod
    def of(cls, store: StoreView, rows: Ints, channels: Sequence[int]) -> "DeploymentAudio":
        """Gather these rows of the store's recordings, which must all have a start."""
        recordings = store.recordings
        rows = rows[np.argsort(recordings.start[rows], kind="stable")]
        file_of = np.full(len(recordings), -1)
        file_of[rows] = np.arange(len(rows))
        file_of[recordings.left_out == 1] = -1
        _, coverage = all_effort(store)
        coverage = coverage.take(file_of[coverage.recording] >= 0)
        coverage.put("recording", slice(None), file_of[coverage.recording])
        return cls(recordings.take(rows), coverage, channels)

    @cached_property
    def in_effort(self) -> Mask:
        return np.asarray(self.files.left_out == 0)

    @cached_property
    def has_audio(self) -> Mask:
        """Which files are in the effort and were readable, even if they have since gone."""
        is_unreadable = self.in_state(RecordingState.UNREADABLE)
        return np.asarray(self.in_effort & ~is_unreadable & (self.files.duration > 0))

    @cached_property
    def has_good_copy(self) -> Mask:
        """Which broken files have a namesake that is whole, as after copying a card again."""
        files = self.files
        is_whole = self.has_audio & ~files.state.equals(RecordingState.DAMAGED)
        broken = np.flatnonzero(~is_whole)
        firsts = np.searchsorted(files.start, files.start[broken])
        counts = np.searchsorted(files.start, files.start[broken], "right") - firsts
        broken = np.repeat(broken, counts)
        others = ranges(firsts, counts)
        is_copy = is_whole[others] & (files.duration[others] >= files.duration[broken])
        is_copy &= files.series.encoded[others] == files.series.encoded[broken]
        return np.isin(np.arange(len(files)), broken[is_copy])

    @cached_property
    def channels(self) -> Sequence[int]:
        """The channels that must be searched, where a file has them."""
        return self.chosen_channels or range(
            int(self.files.channels[self.has_audio].max(initial=1))
        )

    @cached_property
    def ends_s(self) -> Floats:
        """Where each file ends. One whose length is in doubt has the usual one, up to the next."""
        starts_s = self.files.start
        durations_s = self.files.duration
        is_damaged = self.files.state.equals(RecordingState.DAMAGED)
        is_in_doubt = is_damaged | self.files.state.equals(RecordingState.UNREADABLE)
        is_in_doubt |= durations_s == 0
        distinct_starts_s = np.unique(starts_s)
        known_s = durations_s[~is_in_doubt]
        if not len(known_s):
            known_s = np.diff(distinct_starts_s)
        usual_s = np.median(known_s) if len(known_s) else MIN_AUDIO_S
        following = np.searchsorted(distinct_starts_s, starts_s, "right")
        to_next_s = np.append(distinct_starts_s, np.inf)[following] - starts_s
        guessed_s = np.maximum(np.minimum(usual_s, to_next_s), MIN_AUDIO_S)
        return np.asarray(starts_s + np.maximum(durations_s, is_in_doubt * guessed_s))

    @cached_property
    def recorded(self) -> Intervals:
        """When there is audio in the effort."""
        return self.held_by(self.has_audio)

    def in_state(self, state: RecordingState) -> Mask:
        """Return which files are in the effort and in this state."""
        return self.in_effort & self.files.state.equals(state)

    def has_channel(self, channel: int) -> Mask:
        """Return which files have audio on this channel. One that was never read may have any."""
        counts = self.files.channels
        return np.asarray(self.has_audio & ((counts > channel) | (counts == 0)))

    def came_to(self, outcome: Outcome, channel: int | None = None) -> Mask:
        """Return which rows of the coverage have this outcome, on this channel or on any."""
        mask = self.coverage.outcome.equals(outcome)
        if channel is not None:
            mask &= (self.coverage.channel == channel) | (self.coverage.channel == EVERY_CHANNEL)
        return mask

    def spans(self, files: Mask) -> Intervals:
        """Return the times of these files, with `ends_s` as their ends."""
        return Intervals.of(self.files.start[files], self.ends_s[files])

    def held_by(self, files: Mask) -> Intervals:
        """Return the times of the audio that these files hold."""
        starts_s = self.files.start[files]
        return Intervals.of(starts_s, starts_s + self.files.duration[files])

    def covered_by(self, coverage: Mask) -> Intervals:
        """Return the times of these rows of the coverage."""
        return self._place_coverage(coverage, self.files.start)

    @cached_property
    def sound_by_channel(self) -> dict[int, Intervals]:
        """When each channel has audio that no run has found to be digital silence."""
        # Silence in one file says nothing of another that overlaps it. So it is taken out while
        # the files are laid end to end, a second apart.
        durations_s = self.files.duration
        offsets_s = np.cumsum(durations_s + 1) - (durations_s + 1)
        by_channel = {}
        for channel in self.channels:
            has_channel = self.has_channel(channel)
            whole = Intervals.of(offsets_s[has_channel], (offsets_s + durations_s)[has_channel])
            sound = whole - self._place_coverage(self.came_to(Outcome.SILENT, channel), offsets_s)
            files = np.searchsorted(offsets_s, sound.starts, "right") - 1
            shifts_s = self.files.start[files] - offsets_s[files]
            by_channel[channel] = Intervals.of(sound.starts + shifts_s, sound.ends + shifts_s)
        return by_channel

    def name_files(self, files: Ints, other_paths: Sequence[str] = ()) -> str:
        """List the first few of these files by name, and say how many more there are."""
        paths = [*self.files.path.tolist(files[:NAMES_SHOWN]), *other_paths]
        return name_some(paths, len(files) + len(other_paths))

    def _place_coverage(self, rows: Mask, file_starts_s: Floats) -> Intervals:
        files = self.coverage.recording[rows]
        durations_s = self.files.duration[files]
        return Intervals.of(
            file_starts_s[files] + np.clip(self.coverage.start[rows], 0, durations_s),
            file_starts_s[files] + np.clip(self.coverage.end[rows], 0, durations_s),
        )


def name_some(paths: Sequence[str], total: int = 0) -> str:
    """List the first few files by name, and say how many more there are among them or the total."""
    names = [printable(os.path.basename(path)) for path in paths[:NAMES_SHOWN]]
    return some_of(names, total or len(paths))
