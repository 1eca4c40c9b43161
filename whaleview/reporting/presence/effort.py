"""Each day's effort for one deployment and class, and what keeps it from being an absence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.intervals import Intervals
from whaleview.reporting.presence.audio import MIN_AUDIO_S, DeploymentAudio
from whaleview.reporting.presence.days import LocalDays
from whaleview.reporting.presence.reasons import AbsenceObstacle
from whaleview.reporting.presence.shortfalls import TOLERANCE_S, ClassSearch, Shortfall
from whaleview.reporting.presence.unknown_audio import UnknownAudio
from whaleview.store.season_schema import Runs


@dataclass(frozen=True, eq=False, repr=False)
class DailyEffort:
    """The effort on each day of one deployment, for one class. No verdict changes it."""

    runs: Runs  # those that have tried any of the audio
    searched: Intervals
    recorded_s: Floats
    searched_s: Floats
    obstacles: Sequence[Mapping[AbsenceObstacle, str]]  # for each day, each with its explanation

    @classmethod
    def of(
        cls,
        search: ClassSearch,
        days: LocalDays,
        class_name: str,
        has_zone: bool,
        unknown: UnknownAudio,
    ) -> "DailyEffort":
        """Weigh the evidence for an absence on each of these days."""
        audio = search.audio
        recorded_s = days.seconds_by_day(audio.recorded)
        findings = _Findings(audio, days, unknown)
        if not has_zone:
            findings.add_days(AbsenceObstacle.NO_ZONE, np.ones(len(days), bool))
        findings.add(search.faults_of_audio())
        has_unsearched = findings.add(search.faults_of_runs())

        is_searched_by_one_run = np.zeros(len(days), bool)
        for run_ids in search.usual_methods:
            missed = Intervals.union(search.missed_by(run_ids).values())
            is_searched_by_one_run |= days.seconds_by_day(missed) <= TOLERANCE_S
        has_audio = recorded_s >= MIN_AUDIO_S
        is_unexplained = has_audio & ~is_searched_by_one_run & ~has_unsearched
        if not search.usual_runs:  # then all the audio is unfit, which has been said
            is_unexplained &= ~findings.has_any()
        by_hand = ", or page through all of it" if search.is_paged else ""
        findings.add_days(AbsenceObstacle.SEVERAL_RUNS, is_unexplained, by_hand)

        is_empty = ~has_audio & ~findings.has_any(apart_from=AbsenceObstacle.NO_ZONE)
        empty = Intervals.of(days.starts_s[is_empty], days.ends_s[is_empty])
        is_left_out = findings.add([Shortfall(AbsenceObstacle.LEFT_OUT, empty, ~audio.in_effort)])
        findings.add_days(AbsenceObstacle.NO_AUDIO, is_empty & ~is_left_out)

        return cls(
            runs=search.runs.take(np.isin(search.runs.id, audio.coverage.run)),
            searched=search.searched,
            recorded_s=recorded_s,
            searched_s=days.seconds_by_day(search.searched),
            obstacles=findings.explained(class_name),
        )


class _Findings:
    """Collects each day's obstacles, with the files and the details that their sentences name."""

    def __init__(self, audio: DeploymentAudio, days: LocalDays, unknown: UnknownAudio) -> None:
        self._audio = audio
        self._unknown = unknown
        self._days = days
        self._by_day: list[dict[AbsenceObstacle, list[tuple[Ints, str]]]] = [
            defaultdict(list) for _ in days.dates
        ]
        for day, obstacle in unknown:
            self._by_day[day][obstacle].append((np.zeros(0, int), ""))

    def add(self, shortfalls: Iterable[Shortfall]) -> Mask:
        """Add these to the days that they fall on, and return those days."""
        is_affected = np.zeros(len(self._days), bool)
        for shortfall in shortfalls:
            for day, files in self._files_by_day(shortfall):
                self._by_day[day][shortfall.obstacle].append((files, shortfall.detail))
                is_affected[day] = True
        return is_affected

    def add_days(self, obstacle: AbsenceObstacle, days: Mask, detail: str = "") -> None:
        """Add an obstacle for which no file is to blame."""
        for day in np.flatnonzero(days):
            self._by_day[day][obstacle].append((np.zeros(0, int), detail))

    def has_any(self, apart_from: AbsenceObstacle | None = None) -> Mask:
        """Return which days have an obstacle."""
        return np.array([bool(found.keys() - {apart_from}) for found in self._by_day], bool)

    def explained(self, class_name: str) -> list[dict[AbsenceObstacle, str]]:
        """Return each day's obstacles with their sentences."""
        return [
            {obstacle: self._explain(day, obstacle, class_name) for obstacle in obstacles}
            for day, obstacles in enumerate(self._by_day)
        ]

    def _explain(self, day: int, obstacle: AbsenceObstacle, class_name: str) -> str:
        parts = self._by_day[day][obstacle]
        files = np.unique(np.concatenate([files for files, _ in parts]))
        details = dict.fromkeys(detail for _, detail in parts if detail)
        names = self._audio.name_files(files, self._unknown.get((day, obstacle), ()))
        return obstacle.explain(class_name, names, " or ".join(details))

    def _files_by_day(self, shortfall: Shortfall) -> Iterator[tuple[int, Ints]]:
        """Yield each day that has some of the shortfall's times, with the files that hold them."""
        times = shortfall.times.longer_than(TOLERANCE_S)
        if not len(times):
            return
        audio = self._audio
        files = np.flatnonzero(shortfall.files)
        spans, on_day, shared_s = self._days.share_out(
            times, audio.files.start[files], audio.ends_s[files]
        )
        files = files[spans]
        pairs = np.flatnonzero(shared_s > TOLERANCE_S)
        pairs = pairs[np.argsort(on_day[pairs], kind="stable")]
        affected, splits = np.unique(on_day[pairs], return_index=True)
        yield from zip(affected.tolist(), np.split(files[pairs], splits)[1:], strict=True)
