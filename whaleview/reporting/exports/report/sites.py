"""The report's account of where and when the audio was recorded, and how much was searched."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.reporting.exports.report.markup import (
    Cell,
    Html,
    element,
    listed,
    paragraphs,
    period_text,
    section,
    table,
)
from whaleview.reporting.presence import Calendar
from whaleview.reporting.presence.audio import MIN_AUDIO_S
from whaleview.reporting.presence.days import HOUR_S
from whaleview.store.deployments import Deployment
from whaleview.store.season_schema import RecordingState

DETAIL_TITLES = {
    "project_name": "Project",
    "site_code": "Site code",
    "deployment_code": "Deployment code",
    "deployment_latitude": "Latitude (°N)",
    "deployment_longitude": "Longitude (°E)",
    "deployment_water_depth_m": "Water depth (m)",
    "recording_device_depth_m": "Recorder depth (m)",
    "deployment_platform_type_code": "Platform",
    "recording_device_type_code": "Recorder type",
    "recording_device_code": "Recorder",
    "deployment_organization_code": "Deployed by",
    "analysis_organization_code": "Analysed by",
    "analysis_protocol_reference": "Protocol",
    "project_funding": "Funding",
    "points_of_contact": "Contact",
}
SITES_PER_TABLE = 3


def sites_section(calendar: Calendar, sites: Sequence[Deployment]) -> Html:
    """Set the sites side by side, a few to a table. What none of them states is left out."""
    tables = []
    for first in range(0, len(sites), SITES_PER_TABLE):
        some = sites[first : first + SITES_PER_TABLE]
        facts = [_facts(calendar, site) for site in some]
        rows = [[title, *(one[title] or "–" for one in facts)] for title in facts[0]]
        stated = [row for row in rows if any(one[row[0]] for one in facts)]
        tables.append(table(["Site", *(site.name for site in some)], [stated]))
    return section("Sites", *(element("div", one, class_="whole") for one in tables))


def effort_section(calendar: Calendar, class_names: Sequence[str]) -> Html:
    """Tabulate each site's files and hours, and the hours that were searched for each class."""
    rows: list[list[Cell]] = []
    for site in calendar.deployments:
        audio = calendar.audio(site)
        efforts = [calendar.effort(site, name) for name in class_names]
        recorded_s = efforts[0].recorded_s
        is_faulty = audio.in_state(RecordingState.DAMAGED)
        is_faulty |= audio.in_state(RecordingState.UNREADABLE)
        rows.append(
            [
                site,
                len(audio.files),
                int(np.sum(is_faulty)),
                int(np.sum(~audio.in_effort)),
                int(np.sum(recorded_s >= MIN_AUDIO_S)),
                float(recorded_s.sum() / HOUR_S),
                *(float(effort.searched_s.sum() / HOUR_S) for effort in efforts),
            ]
        )
    header = ["Site", "Files", "Damaged or unreadable", "Left out", "Days with audio"]
    header += ["Hours recorded", *(f"Hours scanned for {name}" for name in class_names)]
    remarks = [
        "Time that is in several files counts once. Files that the analysts left out of the effort"
        " add no hours."
    ]
    if calendar.undated:
        remarks.append(
            f"Files with no time in their names count for no day: {len(calendar.undated):,}."
        )
    return section("Effort", table(header, [rows]), paragraphs(" ".join(remarks)))


def _facts(calendar: Calendar, site: Deployment) -> dict[str, str]:
    audio = calendar.audio(site.name)
    files = audio.files
    dates = calendar.days(site.name).dates
    channels = _distinct(files.channels[audio.has_audio], "{}")
    if site.channels:
        channels += f" (analysed: {listed([str(channel + 1) for channel in site.channels])})"
    return {
        "Period": period_text(dates[0], dates[-1]),
        **{title: site.details[name] for name, title in DETAIL_TITLES.items()},
        "Sample rate": _distinct(files.rate_hz[audio.has_audio], "{:,} Hz"),
        "Channels": channels,
        "Zone of the recorder's clock": str(site.zone or "not known"),
        "Zone of the days": calendar.zone_name(site.name) or "not known",
    }


def _distinct(values: Ints, layout: str) -> str:
    return listed([layout.format(value) for value in np.unique(values).tolist() if value])
