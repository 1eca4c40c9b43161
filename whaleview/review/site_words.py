"""Short descriptions of sites and days, for lists and messages."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.report import counted, some_of
from whaleview.store.dating import name_datetime
from whaleview.store.season_schema import Recordings, RecordingState


def day_title(site: str, day: date) -> str:
    return f"{site}, {day:%a} {day.day} {day:%b %Y}"


def have_problems(recordings: Recordings, rows: Ints) -> Mask:
    """Return which of these recordings are damaged, unreadable or missing."""
    state = recordings.state
    is_fine = state.equals(RecordingState.READ, rows) | state.equals(RecordingState.UNREAD, rows)
    return ~is_fine


def lacks_zone(recordings: Recordings, rows: Ints) -> bool:
    """Return whether some of these recordings have a time in their names, but no zone for it."""
    return bool(np.any(np.isfinite(recordings.name_time[rows]) & np.isnan(recordings.start[rows])))


def describe_recordings(recordings: Recordings, rows: Ints) -> list[str]:
    """Return a line on these recordings' number and dates, and one on each thing that is wrong."""
    lines = [counted(len(rows), "file")]
    times_s = recordings.name_time[rows]
    if len(rows) and np.isfinite(times_s).all():
        dates = (str(name_datetime(time_s).date()) for time_s in (times_s.min(), times_s.max()))
        lines[0] += ", " + " to ".join(dict.fromkeys(dates))
    if lacks_zone(recordings, rows):
        lines.append("⚠ needs a time zone")
    in_effort = rows[recordings.left_out[rows] == 0]
    if count := int(have_problems(recordings, in_effort).sum()):
        lines.append(f"⚠ {counted(count, 'file')} with a problem")
    if len(in_effort) < len(rows):
        lines.append(f"{len(rows) - len(in_effort):,} left out")
    return lines


def describe_new_sites(recordings: Recordings, sites: Sequence[str]) -> str:
    """Say what opening a folder found."""
    described = []
    for site in sites:
        rows = np.flatnonzero(recordings.deployment.equals(site))
        described.append(f"{site} ({'; '.join(describe_recordings(recordings, rows))})")
    return f"Found {counted(len(sites), 'site')}: {some_of(described)}."
