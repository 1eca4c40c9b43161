"""Days and hours by the clock of one time zone. Times are Unix seconds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints, ranges
from whaleview.base.intervals import Intervals

UNDATED = -1
HOURS_IN_DAY = 24
HOUR_S = 3600
DAY_S = HOURS_IN_DAY * HOUR_S
# Days with no audio are listed only in gaps up to this long. A recorder whose clock was reset
# would otherwise add decades of them.
MAX_GAP_DAYS = 366
# Clocks are changed by whole quarters of an hour, so each quarter lies in one hour of the clock.
QUARTER_S = 900

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Days outside these years cannot be written in every zone.
EARLIEST_S = datetime(2, 1, 1, tzinfo=UTC).timestamp()
LATEST_S = datetime(9900, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True, eq=False)
class LocalDays:
    """Some days in order. One on which the clocks change is not 24 hours long."""

    zone: tzinfo
    dates: Sequence[date]
    starts_s: Floats
    ends_s: Floats

    @classmethod
    def covering(cls, firsts_s: Floats, lasts_s: Floats, zone: tzinfo) -> "LocalDays":
        """Return the days that these spans touch, and those in the gaps between them."""
        ends_s = np.nextafter(lasts_s, np.inf)
        stretches = Intervals.of(firsts_s, ends_s, MAX_GAP_DAYS * DAY_S)
        dates = []
        for first_s, last_s in zip(
            stretches.starts, np.nextafter(stretches.ends, -np.inf), strict=True
        ):
            first = local_time(first_s, zone).date()
            dates += _dates_from(first, local_time(last_s, zone).date())
        return cls(
            zone=zone,
            dates=dates,
            starts_s=np.array([_midnight_s(day, zone) for day in dates]),
            ends_s=np.array([_midnight_s(day + timedelta(1), zone) for day in dates]),
        )

    def __len__(self) -> int:
        return len(self.dates)

    def day_at(self, times_s: Floats) -> Ints:
        """Return the index of the day in which each time lies, or `UNDATED` if it is in none."""
        days = np.searchsorted(self.starts_s, times_s, "right") - 1
        return np.where(times_s < self.ends_s[days], days, UNDATED)

    def seconds_by_day(self, times: Intervals) -> Floats:
        """Return how much of each day is among these times."""
        return times.length_within(self.starts_s, self.ends_s)

    def share_out(
        self, times: Intervals, starts_s: Floats, ends_s: Floats
    ) -> tuple[Ints, Ints, Floats]:
        """Pair each span with each day that it touches.

        Returns each pair's span and day, as indices, and how much of these times the two share.
        """
        firsts = np.searchsorted(self.ends_s, starts_s, "right")
        counts = np.maximum(0, np.searchsorted(self.starts_s, ends_s) - firsts)
        spans = np.repeat(np.arange(len(starts_s)), counts)
        days = ranges(firsts, counts)
        shared_s = times.length_within(
            np.maximum(starts_s[spans], self.starts_s[days]),
            np.minimum(ends_s[spans], self.ends_s[days]),
        )
        return spans, days, shared_s

    def count_by_hour(self, times_s: Floats) -> Ints:
        """Count times that lie in these days. The result has shape (days, 24)."""
        starts_s, hours = self._quarters
        quarters = np.searchsorted(starts_s, times_s, "right") - 1
        counts = np.bincount(hours[quarters], minlength=len(self) * HOURS_IN_DAY)
        return counts.reshape(-1, HOURS_IN_DAY)

    def share_by_hour(self, times: Intervals) -> Floats:
        """Return the share of each hour that is among these times, with shape (days, 24).

        The hour that the clocks skip has a share of 0. The one that they repeat counts as one hour
        of twice the length.
        """
        starts_s, hours = self._quarters
        size = len(self) * HOURS_IN_DAY
        seconds = np.bincount(hours, times.length_within(starts_s, starts_s + QUARTER_S), size)
        lengths_s = QUARTER_S * np.maximum(np.bincount(hours, minlength=size), 1)
        return np.asarray(seconds / lengths_s).reshape(-1, HOURS_IN_DAY)

    def stretch_at(self, times_s: Floats) -> Ints:
        """Return how many of the long gaps, whose days are not listed, come before each time."""
        after_gaps_s = self.starts_s[1:][self.starts_s[1:] > self.ends_s[:-1]]
        return np.searchsorted(after_gaps_s, times_s, "right")

    @cached_property
    def _quarters(self) -> tuple[Floats, Ints]:
        """The start of every quarter of an hour, and its hour's index among all the days' hours."""
        lengths_s = self.ends_s - self.starts_s
        counts = np.ceil(lengths_s / QUARTER_S).astype(int)
        days = np.repeat(np.arange(len(self)), counts)
        since_midnight_s = QUARTER_S * ranges(np.zeros_like(counts), counts)
        starts_s = self.starts_s[days] + since_midnight_s
        hours = since_midnight_s // HOUR_S
        is_irregular = lengths_s[days] != DAY_S
        hours[is_irregular] = [local_time(one, self.zone).hour for one in starts_s[is_irregular]]
        return starts_s, days * HOURS_IN_DAY + hours


def local_time(time_s: float, zone: tzinfo) -> datetime:
    """Return a time in whole seconds. Unlike `fromtimestamp`, this works before 1970 on Windows."""
    return (_EPOCH + timedelta(seconds=math.floor(time_s))).astimezone(zone)


def with_gaps_filled(dates: Iterable[date]) -> list[date]:
    """Return these dates in order, with those between them wherever the gap is not very long."""
    filled: list[date] = []
    for day in sorted(set(dates)):
        is_near = filled and (day - filled[-1]).days <= MAX_GAP_DAYS
        filled += _dates_from(filled[-1] + timedelta(1), day) if is_near else [day]
    return filled


def _dates_from(first: date, last: date) -> list[date]:
    return list(map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)))


def _midnight_s(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
