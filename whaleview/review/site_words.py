"""Short descriptions of sites and days, for lists and messages."""

from collections.abc import Sequence
from datetime import date, tzinfo

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.report import counted, some_of
from whaleview.reporting.presence.days import local_time
from whaleview.review.deployment_draft import DeploymentDraft
from whaleview.store.dating import name_datetime
from whaleview.store.season_schema import Recordings


def day_title(site: str, day: date) -> str:
    return f"{site}, {day:%a} {day.day} {day:%b %Y}"


def lacks_zone(recordings: Recordings, rows: Ints) -> bool:
    """Return whether some of these recordings have a time in their names, but no zone for it."""
    return bool(np.any(np.isfinite(recordings.name_time[rows]) & np.isnan(recordings.start[rows])))


def describe_recordings(draft: DeploymentDraft, site: str) -> list[str]:
    """Return a line on a site's files and their dates, and one on each thing that is wrong."""
    recordings = draft.recordings
    rows = draft.recording_rows(site)
    deployment = draft.deployment(site) if site else None
    lines = [counted(len(rows), "file")]
    if deployment and (dates := _first_and_last_dates(recordings, rows, deployment.day_zone)):
        lines[0] += ", " + " to ".join(map(str, dict.fromkeys(dates)))
    if lacks_zone(recordings, rows):
        lines.append("⚠ needs a time zone")
    in_effort = rows[recordings.left_out[rows] == 0]
    channels = deployment.channels if deployment else ()
    if count := int(draft.problems.found_in(in_effort, channels).sum()):
        lines.append(f"⚠ {counted(count, 'file')} with a problem")
    if len(in_effort) < len(rows):
        lines.append(f"{len(rows) - len(in_effort):,} left out")
    return lines


def describe_new_sites(draft: DeploymentDraft, sites: Sequence[str]) -> str:
    """Say what opening a folder found."""
    described = [f"{site} ({'; '.join(describe_recordings(draft, site))})" for site in sites]
    return f"Found {counted(len(sites), 'site')}: {some_of(described)}."


def _first_and_last_dates(recordings: Recordings, rows: Ints, zone: tzinfo | None) -> list[date]:
    """Return the days on which files start, by their names alone if the zone is not known."""
    starts_s = recordings.start[rows]
    times_s = recordings.name_time[rows]
    if not len(rows) or np.isnan(times_s).any():
        return []
    if zone and np.isfinite(starts_s).all():
        return [local_time(time_s, zone).date() for time_s in (starts_s.min(), starts_s.max())]
    return [name_datetime(time_s).date() for time_s in (times_s.min(), times_s.max())]
