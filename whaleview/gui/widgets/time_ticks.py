"""Choosing the ticks of a date-and-time axis, from tenths of a second to years."""

import math
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain, pairwise
from pathlib import PurePath

import numpy as np

from whaleview.store.site_timeline import SiteTimeline

DAY_S = 86_400
MONTH_S = 30 * DAY_S
# fmt: off
STEPS_S = (
    0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600,
    43_200, DAY_S, 2 * DAY_S, 7 * DAY_S, 14 * DAY_S, MONTH_S, 2 * MONTH_S, 3 * MONTH_S,
    6 * MONTH_S, 12 * MONTH_S,
)
# fmt: on
TICK_PX = 90


def time_ticks(
    timeline: SiteTimeline, start_s: float, end_s: float, width_px: float
) -> list[tuple[float, str]]:
    """Return the time and the text of each tick. Ticks fall on round times of the site's clock."""
    wanted_s = (end_s - start_s) * TICK_PX / max(width_px, 1)
    step_s = next((step for step in STEPS_S if step >= wanted_s), 0) or _years_s(wanted_s)
    ticks: Iterator[tuple[float, str]]
    if timeline.is_dated:
        # The clock goes back where a file overlaps the one before it.
        restarts_s = [one[0] for one in timeline.overlaps_s(start_s, end_s) if one[2] < 0]
        edges_s = [start_s, *(one for one in restarts_s if one > start_s), end_s]
        ticks = chain(*(_clock_ticks(timeline, *part, step_s) for part in pairwise(edges_s)))
    else:
        ticks = _ticks_in_files(timeline, start_s, end_s, step_s)
    spaced: list[tuple[float, str]] = []
    for time_s, text in ticks:
        # A short month, a change of the clocks or the start of a file brings two ticks closer.
        if start_s <= time_s <= end_s and (not spaced or time_s - spaced[-1][0] > 0.7 * wanted_s):
            spaced.append((time_s, text))
    return spaced


def overview_ticks(
    timeline: SiteTimeline, width_px: float, name_of: Callable[[int], str]
) -> list[tuple[float, str]]:
    """Return a whole timeline's ticks. Files with no dates all start at 0:00, so they are named."""
    if timeline.is_dated or len(timeline.rows) < 2:
        return time_ticks(timeline, 0, timeline.duration_s, width_px)
    apart_s = timeline.duration_s * TICK_PX / max(width_px, 1)
    ticks = []
    position = 0
    while position < len(timeline.rows):
        start_s = float(timeline.starts_s[position])
        ticks.append((start_s, PurePath(name_of(int(timeline.rows[position]))).stem))
        position = max(position + 1, int(np.searchsorted(timeline.starts_s, start_s + apart_s)))
    return ticks


def _years_s(wanted_s: float) -> float:
    return math.ceil(wanted_s / STEPS_S[-1]) * STEPS_S[-1]


def _clock_ticks(
    timeline: SiteTimeline, start_s: float, end_s: float, step_s: float
) -> Iterator[tuple[float, str]]:
    first, last = timeline.datetime_at(start_s), timeline.datetime_at(end_s - 1e-3)
    if step_s <= 3600:
        # Counted in elapsed time, so that the hour which the clocks repeat has ticks both times.
        offset_s = (first.utcoffset() or timedelta()).total_seconds()
        numbers = range(
            math.floor((first.timestamp() + offset_s) / step_s),
            math.floor((max(first, last).timestamp() + offset_s) / step_s) + 2,
        )
        moments = [datetime.fromtimestamp(n * step_s - offset_s, first.tzinfo) for n in numbers]
    else:
        moments = [
            datetime.combine(day, time(hour), first.tzinfo)
            for day in _days(first.date(), last.date(), step_s)
            for hour in range(0, 24, int(step_s // 3600))
        ]
    times_s = timeline.time_at(np.array([moment.timestamp() for moment in moments]), end_s)
    for time_s, moment in zip(times_s.tolist(), moments, strict=True):
        if start_s <= time_s <= end_s:
            yield time_s, _clock_text(moment, step_s)


def _days(first: date, last: date, step_s: float) -> list[date]:
    if step_s >= MONTH_S:
        months = range(first.year * 12, (last.year + 1) * 12, int(step_s // MONTH_S))
        return [date(month // 12, month % 12 + 1, 1) for month in months]
    days = [first + timedelta(count) for count in range((last - first).days + 1)]
    return [day for day in days if (day.day - 1) % max(1, step_s // DAY_S) == 0]


def _clock_text(moment: datetime, step_s: float) -> str:
    if step_s >= MONTH_S:
        return f"{moment:%b %Y}"
    if moment.time() == time():
        return f"{moment.day} {moment:%b}"
    if step_s >= 60:
        return f"{moment:%H:%M}"
    tenths = f".{round(moment.microsecond / 1e5)}" if step_s < 1 else ""
    return f"{moment:%H:%M:%S}{tenths}"


def _ticks_in_files(
    timeline: SiteTimeline, start_s: float, end_s: float, step_s: float
) -> Iterator[tuple[float, str]]:
    """With no dates, each file's ticks count from its own start."""
    positions = timeline.between(start_s, end_s)
    starts_s, ends_s = timeline.starts_s[positions], timeline.ends_s[positions]
    every = max(1, len(starts_s) // 200)
    for file_start_s, file_end_s in zip(starts_s[::every], ends_s[::every], strict=True):
        first = math.ceil(max(0.0, start_s - file_start_s) / step_s)
        for number in range(first, math.ceil((min(end_s, file_end_s) - file_start_s) / step_s)):
            time_s = float(file_start_s + number * step_s)
            yield time_s, timeline.time_text(time_s, decimals=int(step_s < 1))
