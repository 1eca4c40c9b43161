"""One deployment's recordings, placed along one line of time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from whaleview.audio.timeline import JOIN_TOLERANCE_S, is_join
from whaleview.base.arrays import Floats, Ints
from whaleview.store.dating import Season
from whaleview.store.deployments import DayClock
from whaleview.store.neighbours import may_have_one_format

UNDATED = ""  # the name of the timeline of the recordings whose names hold no time
MAX_OVERLAPS = 20
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Times = TypeVar("Times", float, Floats)


@dataclass(frozen=True, eq=False)
class SiteTimeline:
    """Its own time is in seconds from the start of the first recording.

    Files that join follow without a break, although their names give only whole seconds. A gap
    keeps its length. Files that overlap, or have no time, follow one another with a short gap, so
    that none hides another. So the clock is not this time plus a constant: use `clock_s`.
    """

    name: str
    rows: Ints  # of the store's recordings, in order of time
    starts_s: Floats
    ends_s: Floats
    clock_starts_s: Floats  # Unix seconds; while `zone` is None, the names' times read as UTC
    zone: tzinfo | None  # of the site's days, if it is known

    @classmethod
    def of(cls, store: Season, name: str) -> "SiteTimeline":
        recordings = store.recordings
        rows = np.flatnonzero(recordings.deployment.equals(name))
        zone = None
        if name == UNDATED or not len(rows):
            rows = rows[np.argsort(recordings.path.encoded[rows], kind="stable")]
            clock_starts_s: Floats = np.zeros(len(rows))
            gaps_s = np.full(len(rows[1:]), JOIN_TOLERANCE_S)
        else:
            clock = DayClock.of(store, name)
            zone = clock.zone if clock.is_placed else None
            rows = rows[np.argsort(clock.starts_s(recordings)[rows], kind="stable")]
            clock_starts_s = clock.starts_s(recordings)[rows]
            gaps_s = np.diff(clock_starts_s) - recordings.duration[rows[:-1]]
            do_join = is_join(gaps_s, may_have_one_format(recordings, rows[:-1], rows[1:]))
            gaps_s = np.where(do_join, 0.0, np.maximum(gaps_s, JOIN_TOLERANCE_S))
        # One running sum makes a file's end and the start of the one that joins it exactly equal.
        steps_s = np.zeros(2 * len(rows))
        steps_s[1::2] = recordings.duration[rows]
        steps_s[2::2] = gaps_s
        starts_s, ends_s = np.ascontiguousarray(np.cumsum(steps_s).reshape(-1, 2).T)
        return cls(name, rows, starts_s, ends_s, clock_starts_s, zone)

    @property
    def duration_s(self) -> float:
        return float(self.ends_s[-1]) if len(self.rows) else 0.0

    @property
    def is_dated(self) -> bool:
        return self.name != UNDATED

    def equals(self, other: "SiteTimeline") -> bool:
        """Return whether the two place the same recordings at the same times."""
        arrays = ("rows", "starts_s", "ends_s", "clock_starts_s")
        return (self.name, self.zone) == (other.name, other.zone) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in arrays
        )

    def between(self, start_s: float, end_s: float) -> slice:
        """Return the positions, in `rows`, of the recordings that overlap a span."""
        first = int(np.searchsorted(self.ends_s, start_s, "right"))
        return slice(first, max(first, int(np.searchsorted(self.starts_s, end_s))))

    def unbroken_spans_s(self, start_s: float, end_s: float) -> list[tuple[float, float]]:
        """Return the start and end of each whole run of joined files that overlaps a span."""
        starts_s, ends_s = self._unbroken_s
        part = slice(np.searchsorted(ends_s, start_s, "right"), np.searchsorted(starts_s, end_s))
        return list(zip(starts_s[part].tolist(), ends_s[part].tolist(), strict=True))

    def overlaps_s(self, start_s: float, end_s: float) -> list[tuple[float, float, float]]:
        """Return the parts of a span whose clock times a neighbouring file has too.

        Each is a start, an end, and the shift to the same moment in the other file. There are
        none for a span with too many to be seen.
        """
        near = self.between(start_s, end_s)
        part = slice(max(0, near.start - 1), near.stop + 1)
        starts_s, ends_s, clocks_s = (
            one[part] for one in (self.starts_s, self.ends_s, self.clock_starts_s)
        )
        shifts_s = np.diff(starts_s) - np.diff(clocks_s)
        lengths_s = np.minimum(ends_s[:-1] + shifts_s, ends_s[1:]) - starts_s[1:]
        found = np.flatnonzero(lengths_s >= JOIN_TOLERANCE_S)
        if not self.is_dated or len(found) > MAX_OVERLAPS:
            return []
        overlaps = []
        for first_s, length_s, shift_s in zip(
            starts_s[1:][found].tolist(),
            lengths_s[found].tolist(),
            shifts_s[found].tolist(),
            strict=True,
        ):
            overlaps.append((first_s - shift_s, first_s - shift_s + length_s, shift_s))
            overlaps.append((first_s, first_s + length_s, -shift_s))
        return [one for one in overlaps if one[0] < end_s and one[1] > start_s]

    def start_around(self, time_s: float, lead_s: float, span_s: float) -> float:
        """Return where to start a view so that it has a time `lead_s` into it, and is not wasted
        on a gap. A time in a gap stands for the nearest audio."""
        starts_s, ends_s = self._unbroken_s
        if not len(starts_s):
            return 0.0
        nearest = np.maximum(starts_s - time_s, time_s - ends_s).argmin()
        first_s, last_s = float(starts_s[nearest]), float(ends_s[nearest])
        start_s = min(max(time_s, first_s), last_s) - lead_s
        if len(self.unbroken_spans_s(start_s, start_s + span_s)) > 1:
            return start_s
        return max(first_s, min(start_s, last_s - span_s))

    def start_of(self, recordings: Ints) -> Floats:
        """Return when these recordings start. It is NaN for another site's, and `NO_RECORDING`."""
        starts_s = self._starts_by_row
        return starts_s[np.minimum(recordings, len(starts_s) - 1)]

    def place(self, time_s: float) -> tuple[int, float] | None:
        """Return the recording that holds a time, and the time within it. None in a gap."""
        position = int(np.searchsorted(self.ends_s, time_s, "right"))
        if position == len(self.rows) or time_s < self.starts_s[position]:
            return None
        return int(self.rows[position]), float(time_s - self.starts_s[position])

    def clock_s(self, time_s: Times) -> Times:
        """Convert this timeline's times to the clock's. With no dates, to times in their files."""
        return _shifted(time_s, self.starts_s, self.clock_starts_s)

    def time_at(self, clock_s: Times, before_s: float = np.inf) -> Times:
        """Convert the clock's times to this timeline's. Of files that overlap, it takes the latest
        that starts before `before_s`."""
        count = max(1, int(np.searchsorted(self.starts_s, before_s)))
        return _shifted(clock_s, self.clock_starts_s[:count], self.starts_s[:count])

    def datetime_at(self, time_s: float) -> datetime:
        """Return the date and time in the site's zone or, if it has none, as its names give it."""
        moment = EPOCH + timedelta(seconds=float(self.clock_s(time_s)))
        return moment.astimezone(self.zone or UTC)

    def zone_text(self, time_s: float) -> str:
        """Name the zone at a time, as "EDT" or "UTC-05:00". It is "" if that is unknown."""
        return f"{self.datetime_at(time_s):%Z}" if self.zone else ""

    def time_text(self, time_s: float, decimals: int = 0) -> str:
        """Write a time as a date and a time of day or, with no dates, as the time in its file."""
        # Half of the last digit makes the cut below a rounding.
        moment = self.datetime_at(time_s) + timedelta(seconds=0.5 / 10**decimals)
        fraction = f"{moment:.%f}"[: decimals + 1] if decimals else ""
        if self.is_dated:
            return f"{moment:%Y-%m-%d %H:%M:%S}{fraction}"
        return f"{(moment - EPOCH) // timedelta(hours=1)}:{moment:%M:%S}{fraction}"

    @cached_property
    def _unbroken_s(self) -> tuple[Floats, Floats]:
        is_first = self.starts_s > np.append(-np.inf, self.ends_s[:-1])
        return self.starts_s[is_first], self.ends_s[np.roll(is_first, -1)]

    @cached_property
    def _starts_by_row(self) -> Floats:
        """The last value is NaN, and is the one that -1 and any later row pick."""
        starts_s = np.full(self.rows.max(initial=-1) + 2, np.nan)
        starts_s[self.rows] = self.starts_s
        return starts_s


def _shifted(times_s: Times, old_starts_s: Floats, new_starts_s: Floats) -> Times:
    """Move each time as the latest recording that starts at or before it moves."""
    if not len(old_starts_s):
        return times_s
    positions = np.maximum(np.searchsorted(old_starts_s, times_s, "right") - 1, 0)
    return cast(Times, times_s - old_starts_s[positions] + new_starts_s[positions])
