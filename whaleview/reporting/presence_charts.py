"""Charts of presence by site and day, of calls by hour, and of effort."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.charts.chart import BACKGROUND, HATCHED, Chart, Heatmap, Line
from whaleview.reporting.presence import (
    Calendar,
    DayPresence,
    HourlyCalls,
    Presence,
    daily_presence,
    hourly_calls,
)
from whaleview.reporting.presence.audio import MIN_AUDIO_S
from whaleview.reporting.presence.days import HOUR_S, HOURS_IN_DAY, with_gaps_filled
from whaleview.store.view import StoreView

# They differ in lightness too, so they stay apart for colour-blind readers and in a grey print.
PRESENCE_COLOURS = {
    Presence.DETECTED: "#0072b2",
    Presence.POSSIBLY_DETECTED: "#e69f00",
    Presence.NOT_DETECTED: "#cfd6dd",
    Presence.NOT_AVAILABLE: HATCHED,
}
# An hour takes the first of these that applies.
HOUR_COLOURS = {
    "10 or more calls": "#0b2c5f",
    "3 to 9 calls": "#0072b2",
    "1 or 2 calls": "#56b4e9",
    "Unreviewed or possible": "#f2c261",
    "Not scanned": BACKGROUND,
    "No call": PRESENCE_COLOURS[Presence.NOT_DETECTED],
    "Not recorded": HATCHED,
}
MAX_DATE_TICKS = 7
MAX_NAME_CHARACTERS = 28
# A figure with more charts than this is too tall to save or to read.
MAX_CHARTS = 24


def presence_charts(
    store: StoreView,
    calendar: Calendar,
    needed: int | None = None,
    class_names: Sequence[str] = (),
) -> list[Chart]:
    """Chart each class's calendar, and then each deployment's calls by hour and its effort.

    The charts share one axis of days, to be drawn in one column. By default the class is the
    store's selected one. Past `MAX_CHARTS`, the later deployments are only in the calendars.
    """
    views = [store.for_class(name) for name in class_names] or [store]
    days_by_class = [daily_presence(view, calendar, needed) for view in views]
    dates = with_gaps_filled(day.date for day in days_by_class[0])
    charts = [calendar_chart(days) for days in days_by_class]
    for deployment in calendar.deployments:
        if len(charts) + 2 * len(views) > MAX_CHARTS:
            break
        for view, days in zip(views, days_by_class, strict=True):
            charts.append(hourly_chart(hourly_calls(view, calendar, deployment), dates))
            charts.append(
                effort_chart([day for day in days if day.deployment == deployment], dates)
            )
    return charts


def calendar_chart(days: Sequence[DayPresence]) -> Chart:
    """Chart the days of one class, with a row for each deployment and a column for each date."""
    dates = with_gaps_filled(day.date for day in days)
    deployments = sorted({day.deployment for day in days}, reverse=True)  # rows go upwards
    row_of = {name: row for row, name in enumerate(deployments)}
    category_of = {presence: index for index, presence in enumerate(PRESENCE_COLOURS)}
    # Each deployment has several rows of cells, and the outer two stay blank to keep them apart.
    cells = np.full((len(deployments), 12, len(dates)), -1)
    rows = [row_of[day.deployment] for day in days]
    columns = _columns([day.date for day in days], dates)
    cells[rows, 1:-1, columns] = np.array([category_of[day.presence] for day in days])[:, None]
    legend = {category_name(one): colour for one, colour in PRESENCE_COLOURS.items()}
    extent = (0.5, len(dates) + 0.5, 0.5, len(deployments) + 0.5)
    return Chart(
        title=f"Daily presence: {days[0].class_name}",
        x_label=_date_label(dates),
        y_label="",
        picture=Heatmap.of_categories(cells.reshape(-1, len(dates)), extent, legend),
        x_names=_date_names(dates),
        y_names=[_shortened(name) for name in deployments],
        height=0.25 + 0.07 * len(deployments),
    )


def hourly_chart(hourly: HourlyCalls, dates: Sequence[date] = ()) -> Chart:
    """Chart one deployment's calls by day and hour, on its own dates or on these wider ones."""
    dates = dates or hourly.dates
    least_share = MIN_AUDIO_S / HOUR_S
    conditions = [
        hourly.calls >= 10,
        hourly.calls >= 3,
        hourly.calls >= 1,
        hourly.unsettled > 0,
        hourly.recorded_share - hourly.searched_share >= least_share,
        hourly.recorded_share >= least_share,
    ]
    unrecorded = len(conditions)
    cells = np.full((len(dates), HOURS_IN_DAY), unrecorded)
    cells[_columns(hourly.dates, dates)] = np.select(conditions, range(unrecorded), unrecorded)
    extent = (0.5, len(dates) + 0.5, 0, HOURS_IN_DAY)
    return Chart(
        title=f"Verified calls by hour: {hourly.class_name} at {_shortened(hourly.deployment)}",
        x_label=_date_label(dates),
        y_label=f"Hour ({hourly.zone or 'as in the names'})",
        picture=Heatmap.of_categories(cells.T, extent, HOUR_COLOURS),
        x_names=_date_names(dates),
        y_names=[f"{hour:02}:00" if hour % 6 == 0 else "" for hour in range(1, HOURS_IN_DAY + 1)],
        height=0.6,
    )


def effort_chart(days: Sequence[DayPresence], dates: Sequence[date] = ()) -> Chart:
    """Chart one deployment's hours for one class, on its own dates or on these wider ones."""
    own_dates = [day.date for day in days]
    dates = dates or own_dates
    hours = np.zeros((len(dates), 2))
    hours[_columns(own_dates, dates)] = [(day.hours_recorded, day.hours_scanned) for day in days]
    edges = np.arange(len(dates) + 1) + 0.5
    return Chart(
        title=f"Effort: {days[0].class_name} at {_shortened(days[0].deployment)}",
        x_label=_date_label(dates),
        y_label="Hours",
        lines=[
            Line.of_steps(edges, hours[:, 0], "Not scanned", BACKGROUND, filled=True),
            Line.of_steps(edges, hours[:, 1], "Scanned", "#009e73", filled=True),
        ],
        x_names=_date_names(dates),
        height=0.3,
    )


def category_name(presence: str) -> str:
    """Return a category in ordinary words, such as "Possibly detected"."""
    return presence.replace("_", " ").capitalize()


def _columns(some_dates: Sequence[date], dates: Sequence[date]) -> Ints:
    column_of = {day: column for column, day in enumerate(dates)}
    return np.array([column_of[day] for day in some_dates], int)


def _date_label(dates: Sequence[date]) -> str:
    first = dates[0]
    last = dates[-1]
    return f"Day ({first})" if first == last else f"Day ({first} to {last})"


def _date_names(dates: Sequence[date]) -> list[str]:
    """Name a few of the dates: the firsts of months if there are enough, or else evenly."""
    named = [column for column, day in enumerate(dates) if day.day == 1]
    layout = "{0:%b} {0.year}"
    if len(named) < MAX_DATE_TICKS // 2:
        named = list(range(len(dates)))
        layout = "{0.day} {0:%b}"
    names = [""] * len(dates)
    for column in named[:: 1 + (len(named) - 1) // MAX_DATE_TICKS]:
        names[column] = layout.format(dates[column])
    return names


def _shortened(name: str) -> str:
    """Cut the middle out of a long name, since sites often differ only at one end."""
    half = MAX_NAME_CHARACTERS // 2
    return name if len(name) <= MAX_NAME_CHARACTERS else f"{name[: half - 1]}…{name[-half:]}"
