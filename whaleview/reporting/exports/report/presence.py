"""The report's figures and tables of daily presence."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from whaleview.base.report import counted, some_of
from whaleview.charts.chart import Chart, draw_charts
from whaleview.reporting.exports.report.markup import (
    Cell,
    Html,
    data_address,
    element,
    listed,
    period_text,
    section,
    table,
)
from whaleview.reporting.presence import (
    AbsenceObstacle,
    Calendar,
    DayPresence,
    Presence,
    hourly_calls,
)
from whaleview.reporting.presence_charts import (
    calendar_chart,
    category_name,
    effort_chart,
    hourly_chart,
)
from whaleview.store.view import StoreView

FIGURE_DPI = 170
# The reader of a report cannot mend these, so they come without the remedies of `why`.
OBSTACLES = {
    AbsenceObstacle.NO_ZONE: "The time zone of the recorder's clock is not known",
    AbsenceObstacle.NO_AUDIO: "Nothing was recorded",
    AbsenceObstacle.LEFT_OUT: "All the audio was left out of the effort",
    AbsenceObstacle.UNREADABLE: "Some audio cannot be read",
    AbsenceObstacle.DAMAGED: "Some audio is damaged",
    AbsenceObstacle.MISSING: "Some audio is missing, and was not scanned",
    AbsenceObstacle.LOW_RATE: "The sample rate is too low for this sound",
    AbsenceObstacle.NARROW_BAND: "The audio lacks frequencies that the detector needs",
    AbsenceObstacle.NO_CHANNEL: "Some audio lacks the channels to be analysed",
    AbsenceObstacle.SILENT: "Some audio is digital silence",
    AbsenceObstacle.CHANGED: "Some audio has changed since it was scanned",
    AbsenceObstacle.NOT_SCANNED: "Some audio was not scanned for this sound",
    AbsenceObstacle.CHANNEL_NOT_SCANNED: "A channel was not scanned",
    AbsenceObstacle.RAISED_THRESHOLD: "The detector's threshold was higher than usual",
    AbsenceObstacle.LOW_RECALL: "The detector is known to miss most calls",
    AbsenceObstacle.FEW_EXAMPLES: "The detector was taught from too few calls",
    AbsenceObstacle.UNKNOWN_SETTINGS: "The detector's settings are not known",
    AbsenceObstacle.SEVERAL_RUNS: "No one detector and threshold covered the whole day",
    AbsenceObstacle.UNREVIEWED: "Some detections have no agreed verdict",
}


def presence_sentence(days: Sequence[DayPresence]) -> str:
    """Say what was found on one site's days, for one class."""
    counts = Counter(day.presence for day in days)
    findings = [
        f"{category_name(presence).lower()} on {counted(counts[presence], 'day')}"
        for presence in (Presence.DETECTED, Presence.POSSIBLY_DETECTED, Presence.NOT_DETECTED)
        if counts[presence]
    ]
    site = days[0].deployment
    class_name = days[0].class_name
    unknown = counted(counts[Presence.NOT_AVAILABLE], "day")
    if not findings:
        return f"At {site}, there is no result for {class_name} on any day ({unknown})."
    sentence = f"At {site}, {class_name} was {listed(findings)}."
    heard = [day for day in days if day.calls]
    if heard:
        calls = counted(sum(day.calls for day in heard), "verified call")
        sentence += f" It has {calls} ({period_text(heard[0].date, heard[-1].date)})."
    if counts[Presence.NOT_AVAILABLE]:
        sentence += f" There is no result for {unknown}."
    return sentence


def by_site(days: Sequence[DayPresence]) -> list[list[DayPresence]]:
    return [list(own) for _, own in groupby(days, lambda day: day.deployment)]


def presence_section(view: StoreView, calendar: Calendar, days: Sequence[DayPresence]) -> Html:
    """Show one class's calendar, its months, its hours at each site, and what is not available."""
    name = view.class_name
    parts = [
        _figure([calendar_chart(days)], f"The category of each day for {name}, at each site."),
        _monthly_table(days),
        _obstacle_table(days),
    ]
    for own in by_site(days):
        site = own[0].deployment
        charts = [hourly_chart(hourly_calls(view, calendar, site)), effort_chart(own)]
        parts.append(_figure(charts, f"Calls by hour, and hours of effort, for {name} at {site}."))
    return section(f"Presence: {name}", *parts)


def _figure(charts: Sequence[Chart], caption: str) -> Html:
    content = draw_charts(charts, columns=1).to_bytes("png", FIGURE_DPI)
    picture = element("img", src=data_address(content, "image/png"), alt=caption)
    return element("figure", picture, element("figcaption", caption))


def _monthly_table(days: Sequence[DayPresence]) -> Html:
    groups = []
    for own in by_site(days):
        months = groupby(own, lambda day: f"{day.date:%b}\N{NO-BREAK SPACE}{day.date.year}")
        rows = [_totals(month, list(some)) for month, some in months]
        if len(rows) > 1:
            rows.append(_totals(element("strong", "All"), own))
        groups.append(rows)
    header = ["Site", "Month", *map(category_name, Presence)]
    header += ["Verified calls", "Hours recorded", "Hours scanned"]
    return table(header, groups, f"Days in each category for {days[0].class_name}, by month")


def _totals(title: str, days: Sequence[DayPresence]) -> list[Cell]:
    counts = Counter(day.presence for day in days)
    return [
        days[0].deployment,
        title,
        *(counts[presence] for presence in Presence),
        sum(day.calls for day in days),
        float(sum(day.hours_recorded for day in days)),
        float(sum(day.hours_scanned for day in days)),
    ]


def _obstacle_table(days: Sequence[DayPresence]) -> Html:
    groups = []
    for own in by_site(days):
        dates_of = defaultdict(list)
        for day in own:
            for obstacle in day.obstacles:
                dates_of[obstacle].append(day.date)
        rows: list[list[Cell]] = [
            [own[0].deployment, OBSTACLES[obstacle], len(dates), some_of(_periods(dates))]
            for obstacle, dates in sorted(dates_of.items(), key=lambda item: -len(item[1]))
        ]
        groups.append(rows)
    caption = "Why days are not available. A day can have several reasons."
    return table(["Site", "Reason", "Days", "When"], groups, caption)


def _periods(dates: Sequence[datetime.date]) -> list[str]:
    """Name each run of consecutive dates."""
    runs = groupby(enumerate(dates), lambda pair: pair[1].toordinal() - pair[0])
    periods = [[day for _, day in run] for _, run in runs]
    return [period_text(period[0], period[-1]) for period in periods]
