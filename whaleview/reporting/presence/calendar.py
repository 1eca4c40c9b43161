"""The part of presence that no verdict changes: days, audio and effort."""

import copy
import datetime
import math
from dataclasses import replace

import numpy as np

from whaleview.audio.clock import Clock, parse_zone
from whaleview.base.arguments import require_kind
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.new_files import find_new_files
from whaleview.importing.recordings import checked_snapshot
from whaleview.reporting.presence.audio import DeploymentAudio, name_some
from whaleview.reporting.presence.days import UNDATED, LocalDays
from whaleview.reporting.presence.effort import DailyEffort
from whaleview.reporting.presence.placing import PlacedDeployment, place, with_clock
from whaleview.reporting.presence.shortfalls import ClassSearch
from whaleview.reporting.presence.unknown_audio import UnknownAudio, unknown_audio
from whaleview.store.paged_audio import all_effort
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView, require_store


class Calendar:
    """The days of each deployment, and the effort on them. `Calendar.of` makes one.

    It does not change with verdicts.

    Attributes
    ----------
    store : StoreView
        A snapshot of the store, with its files as they were found.
    deployments : list of str
        The names of the deployments that have days, sorted.
    day_of : array, shape (clips,)
        For each clip, an index that orders by deployment and then by day, or -1 if it has no time.
        It is the index of the clip's day in the result of `daily_presence`.
    day_count : int
        The number of days of all the deployments together.
    undated : list of str
        The files whose names hold no time. They and their clips count for no day.
    report : Report
        The files that were left out or could not be read, and other things to tell the user.
    """

    def __init__(
        self,
        store: StoreView,
        clock: Clock,
        day_zone: str,
        check_files: bool,
        progress: Progress = silent,
    ) -> None:
        self.report = Report()
        self._source = store.snapshot()
        self._placed_clips = self._source.clips
        self._arguments = (clock, day_zone, check_files)
        zone = parse_zone(day_zone)
        self.store = with_clock(self._source, clock)
        if check_files:
            self.store = checked_snapshot(self.store, self.report, progress)
        self._placement = place(self.store, zone)
        self.deployments = list(self._placement.deployments)
        self.day_count = sum(len(self.days(name)) for name in self.deployments)
        self.undated = self._placement.undated
        known_hashes = self._source.clips.hash
        self._replaced = np.flatnonzero(
            (known_hashes != 0) & (known_hashes != self.store.clips.hash)
        )
        self._efforts: dict[tuple[str, str], DailyEffort] = {}
        self._unknown_audio: dict[str, UnknownAudio] = {}
        if check_files:
            self._find_unknown_audio(progress)
        self._report_doubtful_times()

    @classmethod
    def of(
        cls,
        store: StoreView,
        clock: Clock | None = None,
        day_zone: str | None = None,
        check_files: bool = True,
        progress: Progress | None = None,
    ) -> "Calendar":
        """Place a store's recordings and clips in time, and weigh the effort on each day.

        Parameters
        ----------
        store : Store
            A store whose files have their start times in their names. It is not changed.
        clock : Clock, optional
            A time pattern and a zone to use in place of the store's own.
        day_zone : str, optional
            The zone in which to count days, such as "America/New_York". By default it is each
            deployment's own.
        check_files : bool, default True
            Look for files that have been replaced, damaged, removed or added since the scan.
        progress : callable, optional
            Called as ``progress(stage, fraction)``.

        Returns
        -------
        Calendar
        """
        require_store(store)
        require_kind(clock, Clock | None, 'a Clock, such as Clock(zone="UTC-5")')
        require_kind(day_zone, str | None, 'the name of a time zone, such as "UTC-5"')
        return cls(store, clock or Clock(), day_zone or "", check_files, progress or silent)

    def __repr__(self) -> str:
        deployments = counted(len(self.deployments), "deployment")
        return f"<Calendar of {counted(self.day_count, 'day')} at {deployments}>"

    @property
    def day_of(self) -> Ints:
        return self._placement.day_of

    def updated(self, store: StoreView) -> "Calendar":
        """Return the calendar of the store as it is now.

        That is this one after verdicts, and takes little time after a box was drawn or moved. After
        a scan or a change to a deployment, it is made again.

        Parameters
        ----------
        store : Store
            The store that this calendar was made of, or a later snapshot of it.

        Returns
        -------
        Calendar
        """
        is_known = store.id == self.store.id and len(store) >= len(self.day_of)
        if is_known and (
            _has_same_audio(store, self._source) or _has_same_audio(store, self.store)
        ):
            rows = self.unplaced_clips(store)
            if not len(rows):
                return self
            if extended := self._with_clips(store, rows):
                return extended
        return Calendar(store, *self._arguments)

    def unplaced_clips(self, store: StoreView) -> Ints:
        """Return the clips that have been added or moved since this calendar placed them.

        Parameters
        ----------
        store : Store
            The store that this calendar was made of, or a later snapshot of it.
        """
        old = self._placed_clips
        new = store.clips
        count = len(old)
        has_moved = (new.start[:count] != old.start) | (new.recording[:count] != old.recording)
        return np.append(np.flatnonzero(has_moved), np.arange(count, len(new)))

    def days(self, deployment: str) -> LocalDays:
        """Return a deployment's days, with their `dates` and their `zone`.

        Parameters
        ----------
        deployment : str
            One of `deployments`.
        """
        return self._placed(deployment).days

    def zone_name(self, deployment: str) -> str:
        """Return the zone of a deployment's days, or an empty text if its names' is not known.

        Parameters
        ----------
        deployment : str
            One of `deployments`.
        """
        placed = self._placed(deployment)
        return str(placed.days.zone) if placed.has_zone else ""

    def audio(self, deployment: str) -> DeploymentAudio:
        """Return a deployment's files in order of time, and when it `recorded`.

        Parameters
        ----------
        deployment : str
            One of `deployments`.
        """
        return self._placed(deployment).audio

    def effort(self, deployment: str, class_name: str) -> DailyEffort:
        """Return the seconds recorded and searched on each day, and the runs that searched.

        Parameters
        ----------
        deployment : str
            One of `deployments`.
        class_name : str
            The name of one of the store's classes.
        """
        key = (deployment, class_name)
        if key not in self._efforts:
            placed = self._placed(deployment)
            runs, _ = all_effort(self.store)
            runs = runs.take(runs.class_name.equals(class_name))
            high_hz = self.store.classes.require(class_name).high_hz
            if math.isnan(high_hz):  # then the audio must hold what the detectors look at
                high_hz = float(np.fmax.reduce(runs.high_hz, initial=np.nan))
            search = ClassSearch(placed.audio, runs, high_hz)
            unknown = self._unknown_audio.get(deployment, {})
            self._efforts[key] = DailyEffort.of(
                search, placed.days, class_name, placed.has_zone, unknown
            )
        return self._efforts[key]

    def stray_files(self, deployment: str) -> str:
        """Name the files in the effort that are dated over a year from most of the others, if any.

        Parameters
        ----------
        deployment : str
            One of `deployments`.
        """
        audio = self.audio(deployment)
        files = np.flatnonzero(audio.in_effort)
        stretches = self.days(deployment).stretch_at(audio.files.start[files])
        counts = np.bincount(stretches, minlength=1)
        largest = np.flatnonzero(counts == counts.max())
        # If two stretches are equally large, either may be the wrong one.
        return audio.name_files(files if len(largest) > 1 else files[stretches != largest[0]])

    def count(self, rows: Ints) -> Ints:
        """Count some of the store's clips by deployment and day.

        Parameters
        ----------
        rows : array of int
            The clips to count.

        Returns
        -------
        array, shape (day_count,)
        """
        days = self.day_of[rows]
        return np.bincount(days[days != UNDATED], minlength=self.day_count)

    def rows_of_day(self, deployment: str, date: datetime.date) -> Ints:
        """Return the rows of the clips, of every class, that start on one day.

        Parameters
        ----------
        deployment : str
            One of `deployments`.
        date : date
            The day. One outside the deployment has no clips.
        """
        placed = self._placed(deployment)
        if date not in placed.days.dates:
            return np.zeros(0, int)
        return np.flatnonzero(self.day_of == placed.first_index + placed.days.dates.index(date))

    def times_at(self, deployment: str, rows: Ints) -> Floats:
        """Return the starts, in Unix seconds, of those of some clips that are of one deployment.

        Parameters
        ----------
        deployment : str
            One of `deployments`.
        rows : array of int
            The clips to choose from.
        """
        placed = self._placed(deployment)
        days = self.day_of[rows] - placed.first_index
        return self._placement.clip_starts_s[rows[(days >= 0) & (days < len(placed.days))]]

    def replaced_clips(self, store: StoreView) -> Ints:
        """Return the rows whose audio was found to have changed, which the store has yet to learn.

        Parameters
        ----------
        store : Store
            The store that this calendar was made of. Its verdicts on these rows are out of date.
        """
        rows = self._replaced
        return np.asarray(rows[store.clips.hash[rows] != self.store.clips.hash[rows]])

    def _placed(self, deployment: str) -> PlacedDeployment:
        require(
            deployment in self.deployments,
            f"There is no deployment '{deployment}'. Choose from: {some_of(self.deployments)}.",
        )
        return self._placement.deployments[deployment]

    def _with_clips(self, store: StoreView, rows: Ints) -> "Calendar | None":
        """Place these new or moved clips, if they all lie in recordings and on known days."""
        placement = self._placement
        recordings = store.clips.recording[rows]
        if np.any(recordings == NO_RECORDING):
            return None
        starts_s = placement.recording_starts_s[recordings] + store.clips.start[rows]
        day_of = np.full(len(starts_s), UNDATED)
        for name, placed in placement.deployments.items():
            is_member = self.store.recordings.deployment.equals(name, recordings)
            day_of[is_member] = placed.day_indices(starts_s[is_member])
        if np.any((day_of == UNDATED) & np.isfinite(starts_s)):
            return None
        extended = copy.copy(self)
        all_starts_s = np.resize(placement.clip_starts_s, len(store))
        all_starts_s[rows] = starts_s
        all_days = np.resize(placement.day_of, len(store))
        all_days[rows] = day_of
        extended._placement = replace(placement, clip_starts_s=all_starts_s, day_of=all_days)
        extended._placed_clips = store.snapshot().clips
        return extended

    def _find_unknown_audio(self, progress: Progress) -> None:
        folder = self.store.folder
        files = find_new_files(self.store, folder, progress)
        for name, placed in self._placement.deployments.items():
            self._unknown_audio[name] = unknown_audio(
                files, folder, name, placed.audio, placed.days, progress
            )

    def _report_doubtful_times(self) -> None:
        if self.undated:
            files = counted(len(self.undated), "file")
            names = name_some(self.undated)
            self.report.skipped.append(f"{files} with no time in the name: {names}")
        for name, placed in self._placement.deployments.items():
            if not placed.has_zone:
                self.report.skipped.append(
                    f"the absences of {name}, because its files' names give no time zone. State"
                    " one, such as UTC or UTC-5"
                )
            if strays := self.stray_files(name):
                self.report.notes.append(
                    f"{name} has audio that is dated over a year from the rest: {strays}. If the"
                    " recorder's clock was wrong, correct the names or leave it out of the effort."
                )


def _has_same_audio(store: StoreView, other: StoreView) -> bool:
    """Return whether two states of a store agree on everything that effort is computed from."""
    tables = ("recordings", "deployments", "classes", "runs", "coverage", "pages")
    return store.settings == other.settings and all(
        getattr(store, table).equals(getattr(other, table)) for table in tables
    )
