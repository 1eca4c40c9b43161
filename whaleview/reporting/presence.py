"""Daily presence in NOAA's four categories, and calls by hour."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

import numpy as np

from whaleview.audio.clock import Clock, parse_zone
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, POSSIBLE
from whaleview.store.view import StoreView

CALLS_FOR_DETECTED = 3
MAX_DAYS = 40 * 366


@dataclass(frozen=True, eq=False)
class Calendar:
    """Where a store's clips and recordings fall in time. It does not change with verdicts."""

    first_day: date
    zone: tzinfo
    day_of: Ints  # (clips,)
    hour_of: Ints  # (clips,)
    recorded_h: Floats  # (days,)
    scanned_h: Floats  # (days,)

    @classmethod
    def of(cls, store: StoreView, clock: Clock) -> "Calendar":
        clips, recordings = store.clips, store.recordings
        paths, which = np.unique(
            recordings.path.tolist() + clips.path.tolist(), return_inverse=True
        )
        require(len(paths), "There are no recordings yet. Open and scan some first.")
        starts = [clock.start(path) for path in paths.tolist()]
        zone = parse_zone(clock.zone) or starts[0].tzinfo
        assert zone is not None
        begins = np.array([start.timestamp() for start in starts])[which]
        opens, moments = begins[: len(recordings)], begins[len(recordings) :] + clips.start
        closes = opens + recordings.duration
        earliest, latest = begins.min(), np.append(closes - 1e-3, moments).max()
        require(latest - earliest < MAX_DAYS * 86400, "The files' names span over 40 years.")
        first_day, last_day = (datetime.fromtimestamp(x, zone).date() for x in (earliest, latest))
        days = (first_day + timedelta(day) for day in range((last_day - first_day).days + 2))
        midnights = np.array([datetime.combine(day, time(), zone).timestamp() for day in days])
        hours = np.zeros((2, len(midnights) - 1))
        for opened, closed, scanned in zip(opens, closes, recordings.scanned, strict=True):
            hours += np.outer([1, scanned], np.diff(np.clip(midnights, opened, closed))) / 3600
        day_of = np.searchsorted(midnights, moments, "right") - 1
        hour_of = np.array([datetime.fromtimestamp(x, zone).hour for x in moments.tolist()], int)
        return cls(first_day, zone, day_of, hour_of, *hours)

    def count(self, chosen: Ints) -> Ints:
        return np.bincount(self.day_of[chosen], minlength=len(self.recorded_h))


@dataclass(frozen=True)
class Day:
    date: date
    presence: str
    calls: int
    possible: int
    unreviewed: int
    hours_recorded: float
    hours_scanned: float


def clock_of(store: StoreView) -> Clock:
    return Clock(store.settings.get("time_pattern", ""), store.settings.get("time_zone", ""))


def verified(store: StoreView, label: int = CALL) -> Ints:
    """A table's label may be a detector's guess, so only a verdict verifies."""
    return np.flatnonzero(store.reviewed & (store.clips.label == label))


def pending(store: StoreView) -> Ints:
    return np.flatnonzero(~store.reviewed | (store.clips.conflict == 1))


def daily_presence(
    store: StoreView, calendar: Calendar, needed: int = CALLS_FOR_DETECTED
) -> list[Day]:
    counts = (
        calendar.count(rows).tolist()
        for rows in (verified(store), verified(store, POSSIBLE), pending(store))
    )
    hours = calendar.recorded_h.tolist(), calendar.scanned_h.tolist()
    days = []
    for index, (calls, possible, unreviewed, recorded, scanned) in enumerate(
        zip(*counts, *hours, strict=True)
    ):
        if calls >= needed:
            presence = "DETECTED"
        elif calls or possible:
            presence = "POSSIBLY_DETECTED"
        elif unreviewed or not scanned or scanned < recorded - 1e-9:
            presence = "NOT_AVAILABLE"
        else:
            presence = "NOT_DETECTED"
        when = calendar.first_day + timedelta(index)
        days.append(
            Day(when, presence, calls, possible, unreviewed, round(recorded, 3), round(scanned, 3))
        )
    return days


def presence_table(days: Sequence[Day]) -> Iterator[Sequence[object]]:
    yield tuple(Day.__dataclass_fields__)
    yield from (tuple(vars(day).values()) for day in days)
