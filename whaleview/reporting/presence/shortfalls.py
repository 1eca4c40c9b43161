"""The stretches of a deployment's audio that cannot support an absence, each with its cause."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.audio.finding import is_compressed
from whaleview.base.arrays import Floats, Mask
from whaleview.base.intervals import Intervals
from whaleview.reporting.presence.audio import DeploymentAudio
from whaleview.reporting.presence.reasons import AbsenceObstacle
from whaleview.store.season_schema import (
    MIN_RECALL,
    MIN_TAUGHT_CALLS,
    DetectorKind,
    Outcome,
    RecordingState,
    Runs,
)

# Less than this is rounding, or a few samples at a file's edge. No call can hide in it.
TOLERANCE_S = 0.05
THRESHOLD_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Shortfall:
    """Some times that cannot support an absence, and the files that may be to blame."""

    obstacle: AbsenceObstacle
    times: Intervals
    files: Mask
    detail: str = ""


@dataclass(frozen=True, eq=False)
class ClassSearch:
    """How one deployment's audio was searched for one class."""

    audio: DeploymentAudio
    runs: Runs  # those of the class
    high_hz: float  # the top of the class's band, or NaN

    @cached_property
    def searched(self) -> Intervals:
        """What any of the runs searched on any of the deployment's channels."""
        channels = self.audio.channels
        return Intervals.union(self.searched_by(self.runs.id.tolist(), one) for one in channels)

    @cached_property
    def usual_runs(self) -> list[int]:
        """The ids of the runs that can show an absence.

        Their threshold was the detector's usual one or let more through, and the detector is not
        known to miss most calls, nor taught from only a few.
        """
        is_usual = self._excess_thresholds <= THRESHOLD_TOLERANCE
        is_weak = (self.runs.recall < MIN_RECALL) | (self.runs.taught_calls < MIN_TAUGHT_CALLS)
        return list(self.runs.id[is_usual & ~is_weak].tolist())

    @cached_property
    def usual_methods(self) -> list[list[int]]:
        """`usual_runs`, each by itself but for the analysts', who may share a day between them."""
        by_hand = self._runs_by_hand
        alone = [[one] for one in self.usual_runs if one not in by_hand]
        return [*alone, by_hand] if by_hand else alone

    @cached_property
    def is_paged(self) -> bool:
        """Whether an analyst has paged through any of the audio."""
        return bool(self._rows_of(self._runs_by_hand).any())

    def searched_by(self, run_ids: list[int], channel: int | None) -> Intervals:
        """Return what these runs searched on this channel, or on any, in audio that is fit."""
        audio = self.audio
        is_fit = self._is_fit if channel is None else self._is_fit & audio.has_channel(channel)
        rows = self._rows_of(run_ids) & audio.came_to(Outcome.SEARCHED, channel)
        return audio.covered_by(rows & is_fit[audio.coverage.recording])

    def missed_by(self, run_ids: list[int]) -> dict[int, Intervals]:
        """Return, for each channel, the fit audio that none of these runs searched."""
        return {
            channel: (wanted - self.searched_by(run_ids, channel)).longer_than(TOLERANCE_S)
            for channel, wanted in self._to_search.items()
        }

    def faults_of_audio(self) -> Iterator[Shortfall]:
        """Yield what no further scan can mend."""
        audio = self.audio
        for obstacle, files in self._broken_files.items():
            yield Shortfall(obstacle, audio.spans(files), files)
        for rate_hz in np.unique(audio.files.rate_hz[self._has_low_rate]).tolist():
            files = self._has_low_rate & (audio.files.rate_hz == rate_hz)
            detail = f"{rate_hz:,} Hz, where an absence needs {2 * self.high_hz:,.0f} Hz"
            yield Shortfall(AbsenceObstacle.LOW_RATE, self._low_rate_times, files, detail)
        on_channels = audio.held_by(audio.has_channel(min(audio.channels)))
        numbers = ", ".join(str(channel + 1) for channel in audio.channels)
        lacking = audio.recorded - on_channels
        yield Shortfall(AbsenceObstacle.NO_CHANNEL, lacking, audio.has_audio, numbers)
        silent = on_channels - Intervals.union(audio.sound_by_channel.values())
        yield Shortfall(AbsenceObstacle.SILENT, silent, audio.has_audio)

    def faults_of_runs(self) -> Iterator[Shortfall]:
        """Yield the cause of each stretch that no run at its usual threshold has searched."""
        missed_by_channel = self.missed_by(self.usual_runs)
        missed = Intervals.union(missed_by_channel.values())
        if not len(missed):
            return
        audio = self.audio
        files = audio.has_audio
        run_ids = self.runs.id.tolist()
        is_missing = audio.in_state(RecordingState.MISSING)
        yield Shortfall(AbsenceObstacle.MISSING, missed, is_missing)
        damaged = missed & audio.covered_by(audio.came_to(Outcome.DAMAGED))
        yield Shortfall(AbsenceObstacle.DAMAGED, damaged, files)

        is_narrow = audio.came_to(Outcome.NARROW_BAND) & self._rows_of(run_ids)
        narrow = missed & audio.covered_by(is_narrow)
        yield Shortfall(AbsenceObstacle.NARROW_BAND, narrow, files)

        searched = self.searched_by(run_ids, None)
        untouched = missed - searched - damaged - narrow
        changed = audio.covered_by(audio.came_to(Outcome.OUTDATED) & self._rows_of(run_ids))
        by_hand = " or paged through" if self.is_paged else ""
        yield Shortfall(AbsenceObstacle.CHANGED, untouched & changed, files & ~is_missing)
        yield Shortfall(
            AbsenceObstacle.NOT_SCANNED, untouched - changed, files & ~is_missing, by_hand
        )
        for channel, times in self.missed_by(run_ids).items():
            on_others = (times & searched) - damaged - narrow
            yield Shortfall(AbsenceObstacle.CHANNEL_NOT_SCANNED, on_others, files, str(channel + 1))
        for row in np.flatnonzero(
            ~np.isin(self.runs.id, np.array(self.usual_runs, np.uint64))
        ).tolist():
            times = Intervals.union(
                missed_times & self.searched_by([run_ids[row]], channel)
                for channel, missed_times in missed_by_channel.items()
            )
            if self.runs.recall[row] < MIN_RECALL:
                detail = (
                    f"{self.runs.detector[int(row)]} found {self.runs.recall[row]:.0%} in tests"
                )
                yield Shortfall(AbsenceObstacle.LOW_RECALL, times, files, detail)
            elif self.runs.taught_calls[row] < MIN_TAUGHT_CALLS:
                detail = f"{self.runs.taught_calls[row]:.0f}, where it needs {MIN_TAUGHT_CALLS}"
                yield Shortfall(AbsenceObstacle.FEW_EXAMPLES, times, files, detail)
            elif np.isnan(self._excess_thresholds[row]):
                yield Shortfall(AbsenceObstacle.UNKNOWN_SETTINGS, times, files)
            else:
                detail = f"{self.runs.threshold[row]:g} for {self.runs.usual_threshold[row]:.3g}"
                yield Shortfall(AbsenceObstacle.RAISED_THRESHOLD, times, files, detail)

    @cached_property
    def _excess_thresholds(self) -> Floats:
        """By how much each run's threshold was stricter than usual. NaN if either is unknown."""
        runs = self.runs
        excess = np.where(runs.lower_is_better, -1, 1) * (runs.threshold - runs.usual_threshold)
        # Another program's run covers only what the user has said that it searched, and an
        # analyst has no threshold.
        return np.where(runs.kind.equals(DetectorKind.MODEL), excess, 0)

    @cached_property
    def _runs_by_hand(self) -> list[int]:
        return list(self.runs.id[self.runs.kind.equals(DetectorKind.PERSON)].tolist())

    @cached_property
    def _has_low_rate(self) -> Mask:
        rates_hz = self.audio.files.rate_hz
        return np.asarray(self.audio.has_audio & (rates_hz > 0) & (rates_hz < 2 * self.high_hz))

    @cached_property
    def _is_fit(self) -> Mask:
        return self.audio.has_audio & ~self._has_low_rate

    @cached_property
    def _low_rate_times(self) -> Intervals:
        return self.audio.held_by(self._has_low_rate) - self.audio.held_by(self._is_fit)

    @cached_property
    def _broken_files(self) -> dict[AbsenceObstacle, Mask]:
        audio = self.audio
        is_missing = audio.in_state(RecordingState.MISSING)
        is_damaged = audio.in_state(RecordingState.DAMAGED) & ~audio.has_good_copy
        lacks_audio = audio.in_effort & ~audio.has_audio & ~audio.has_good_copy
        is_unreadable = lacks_audio & ~is_missing & ~is_damaged
        is_unconverted = is_unreadable.copy()
        is_unconverted[is_unreadable] = list(
            map(is_compressed, audio.files.path.tolist(is_unreadable))
        )
        return {
            AbsenceObstacle.UNREADABLE: is_unreadable & ~is_unconverted,
            AbsenceObstacle.UNCONVERTED: is_unconverted,
            AbsenceObstacle.DAMAGED: is_damaged,
            AbsenceObstacle.MISSING: lacks_audio & is_missing,
        }

    @cached_property
    def _to_search(self) -> dict[int, Intervals]:
        """For each channel, the audio whose search would make a difference."""
        damaged = self.audio.held_by(self._broken_files[AbsenceObstacle.DAMAGED])
        unfit = self._low_rate_times | damaged
        return {channel: sound - unfit for channel, sound in self.audio.sound_by_channel.items()}

    def _rows_of(self, run_ids: list[int]) -> Mask:
        return np.isin(self.audio.coverage.run, np.array(run_ids, np.uint64))
