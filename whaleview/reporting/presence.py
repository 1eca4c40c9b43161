"""Daily presence in NOAA's four categories."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, time, timedelta, tzinfo

import numpy as np

from whaleview.audio.clock import Clock, parse_zone
from whaleview.audio.reading import printable
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, POSSIBLE
from whaleview.base.report import counted, some_of
from whaleview.base.warning import reporting_to
from whaleview.store.view import StoreView, require_store

CALLS_FOR_DETECTED = 3
UNDATED = -1
MAX_SPAN_S = 40 * 366 * 86400


@dataclass(frozen=True, eq=False, repr=False)
class Calendar:
    """The days and hours on which a store's clips and recordings fall. `Calendar.of` makes one.

    It does not change with verdicts.

    Parameters
    ----------
    first_day : date
        The day with index 0.
    zone : tzinfo
        The zone in which days and hours are counted.
    day_of, hour_of : array, shape (clips,)
        The index of each clip's day, and its hour in that day. Both are -1 for an undated file.
    recorded_h, scanned_h : array, shape (days,)
        The hours of each day that were recorded, and that were scanned.
    undated : sequence of str
        The files whose names hold no time. They and their clips count for no day.
    """

    first_day: date
    zone: tzinfo
    day_of: Ints
    hour_of: Ints
    recorded_h: Floats
    scanned_h: Floats
    undated: Sequence[str] = ()

    def __repr__(self) -> str:
        days = counted(len(self.recorded_h), "day")
        return f"<Calendar of {days} from {self.first_day}, in {self.zone}>"

    @classmethod
    def of(cls, store: StoreView, clock: Clock | None = None) -> "Calendar":
        """Place a store's clips and recordings in time, by the names of their files.

        Parameters
        ----------
        store : Store
            A store whose files have their start times in their names.
        clock : Clock, optional
            How to read those names, and the zone of the days. By default it is the store's own.

        Returns
        -------
        Calendar
        """
        clock = clock or clock_of(store)
        recordings = store.recordings
        all_paths = recordings.path.tolist() + store.clips.path.tolist()
        require(all_paths, "There are no recordings yet. Open and scan some first.")
        paths, path_of = np.unique(all_paths, return_inverse=True)
        is_dated = np.array([clock.stamp(path) is not None for path in paths.tolist()])
        # If no name has a time, reading one gives the error that asks for a pattern.
        dated_paths = paths[is_dated] if is_dated.any() else paths
        file_starts = [clock.start(path) for path in dated_paths.tolist()]
        zone = parse_zone(clock.zone) or file_starts[0].tzinfo
        assert zone is not None

        # From here on, times are POSIX timestamps.
        file_starts_s = np.full(len(paths), np.nan)
        file_starts_s[is_dated] = [start.timestamp() for start in file_starts]
        recording_files, clip_files = np.split(path_of, [len(recordings)])
        scanned = store.scanned[is_dated[recording_files]]
        recordings = recordings.take(is_dated[recording_files])
        recording_starts_s = file_starts_s[recording_files[is_dated[recording_files]]]
        recording_ends_s = recording_starts_s + recordings.duration
        dated_rows = np.flatnonzero(is_dated[clip_files])
        clip_starts_s = file_starts_s[clip_files[dated_rows]] + store.clips.start[dated_rows]
        earliest_s = np.nanmin(file_starts_s)
        # A recording that ends at midnight does not reach the next day.
        latest_s = np.append(recording_ends_s - 1e-3, clip_starts_s).max()
        require(latest_s - earliest_s < MAX_SPAN_S, "The files' names span over 40 years.")
        first_day = datetime.fromtimestamp(earliest_s, zone).date()
        last_day = datetime.fromtimestamp(latest_s, zone).date()
        midnights_s = _midnights_s(first_day, last_day, zone)

        recorded_h = np.zeros(len(midnights_s) - 1)
        scanned_h = np.zeros_like(recorded_h)
        for start_s, end_s, is_scanned in zip(
            recording_starts_s, recording_ends_s, scanned, strict=True
        ):
            hours_by_day = np.diff(np.clip(midnights_s, start_s, end_s)) / 3600
            recorded_h += hours_by_day
            if is_scanned:
                scanned_h += hours_by_day
        hours = [datetime.fromtimestamp(start_s, zone).hour for start_s in clip_starts_s.tolist()]
        hour_of = np.full(len(store), UNDATED)
        hour_of[dated_rows] = hours
        day_of = np.full(len(store), UNDATED)
        day_of[dated_rows] = np.searchsorted(midnights_s, clip_starts_s, "right") - 1
        return cls(
            first_day=first_day,
            zone=zone,
            day_of=day_of,
            hour_of=hour_of,
            recorded_h=recorded_h,
            scanned_h=scanned_h,
            undated=paths[~is_dated].tolist(),
        )

    @property
    def undated_message(self) -> str:
        """A sentence that names the files which were left out, or an empty text if none was."""
        if not self.undated:
            return ""
        names = some_of([printable(path) for path in self.undated])
        return f"{counted(len(self.undated), 'file')} with no time in the name: {names}"

    def count(self, rows: Ints) -> Ints:
        """Count some of the store's clips by day.

        Parameters
        ----------
        rows : array of int
            The clips to count.

        Returns
        -------
        array, shape (days,)
        """
        days = self.day_of[rows]
        return np.bincount(days[days != UNDATED], minlength=len(self.recorded_h))


@dataclass(frozen=True)
class DayPresence:
    """One day's presence, and the evidence for it.

    Attributes
    ----------
    date : date
        The day, in the calendar's zone.
    presence : str
        DETECTED, POSSIBLY_DETECTED, NOT_DETECTED or NOT_AVAILABLE.
    calls, possible, unreviewed : int
        The clips with a verdict of yes, with a verdict of possible, and still to be reviewed.
    hours_recorded, hours_scanned : float
        How much of the day was recorded, and how much was scanned.
    """

    date: date
    presence: str
    calls: int
    possible: int
    unreviewed: int
    hours_recorded: float
    hours_scanned: float


def clock_of(store: StoreView) -> Clock:
    """Return the clock that the store's settings describe."""
    return Clock(store.settings.get("time_pattern", ""), store.settings.get("time_zone", ""))


def verified(store: StoreView, label: int = CALL) -> Ints:
    """Return the rows with this label from a verdict. A table's label may be a detector's guess."""
    return np.flatnonzero(store.reviewed & (store.clips.label == label))


def pending(store: StoreView) -> Ints:
    """Return the rows that have no verdict yet, or whose verdicts conflict."""
    return np.flatnonzero(~store.reviewed | (store.clips.conflict == 1))


def daily_presence(
    store: StoreView, calendar: Calendar | None = None, needed: int = CALLS_FOR_DETECTED
) -> list[DayPresence]:
    """Put each day in one of NOAA's four categories of presence.

    Parameters
    ----------
    store : Store
        Scanned recordings, with verdicts on their detections.
    calendar : Calendar, optional
        By default it is ``Calendar.of(store)``.
    needed : int, optional
        The verified calls that make a day DETECTED.

    Returns
    -------
    list of DayPresence
        Every day from the first to the last, including those with no audio.
    """
    require_store(store)
    if calendar is None:
        calendar = Calendar.of(store)
        if calendar.undated:
            with reporting_to(None) as report:
                report.skipped.append(calendar.undated_message)
    calls = calendar.count(verified(store)).tolist()
    possible = calendar.count(verified(store, POSSIBLE)).tolist()
    unreviewed = calendar.count(pending(store)).tolist()
    recorded_h = calendar.recorded_h.tolist()
    scanned_h = calendar.scanned_h.tolist()
    days = []
    for index in range(len(calls)):
        is_fully_scanned = scanned_h[index] > 0 and scanned_h[index] >= recorded_h[index] - 1e-9
        if calls[index] >= needed:
            presence = "DETECTED"
        elif calls[index] or possible[index]:
            presence = "POSSIBLY_DETECTED"
        elif is_fully_scanned and not unreviewed[index]:
            presence = "NOT_DETECTED"
        else:
            presence = "NOT_AVAILABLE"
        day = DayPresence(
            date=calendar.first_day + timedelta(index),
            presence=presence,
            calls=calls[index],
            possible=possible[index],
            unreviewed=unreviewed[index],
            hours_recorded=round(recorded_h[index], 3),
            hours_scanned=round(scanned_h[index], 3),
        )
        days.append(day)
    return days


def presence_table(days: Sequence[DayPresence]) -> Iterator[Sequence[object]]:
    """Yield a header, and then a row for each day."""
    names = [field.name for field in fields(DayPresence)]
    yield names
    for day in days:
        yield [getattr(day, name) for name in names]


def _midnights_s(first_day: date, last_day: date, zone: tzinfo) -> Floats:
    """Return the timestamps at which these days begin, and that at which the last one ends."""
    day_count = (last_day - first_day).days + 1
    days = [first_day + timedelta(index) for index in range(day_count + 1)]
    return np.array([datetime.combine(day, time(), zone).timestamp() for day in days])
