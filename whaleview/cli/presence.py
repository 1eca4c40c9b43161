"""The command that reports daily presence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from whaleview.base.report import Report, counted
from whaleview.cli import common
from whaleview.cli.common import Run

if TYPE_CHECKING:
    from whaleview.reporting.presence import DayPresence
    from whaleview.store.view import StoreView


@click.command()
@common.store_argument
@click.option(
    "--class",
    "class_name",
    metavar="NAME",
    help="The class to report. [default: every class that has a run or a verdict]",
)
@common.calls
@click.option(
    "--zone",
    help="The time zone of file names that give none, as in UTC-5. The store remembers it.",
)
@click.option(
    "--day-zone",
    metavar="ZONE",
    help="The time zone in which days are counted, as in America/New_York. [default: each"
    " deployment's own, or else --zone, or else that of its first name]",
)
@common.time_pattern
@click.option(
    "--figure",
    type=common.PATH,
    help="Also plot the calendar, calls by hour and effort, as PNG, SVG or PDF.",
)
@common.out("The CSV to write.")
def presence(
    store_path: Path,
    class_name: str | None,
    calls: int | None,
    zone: str | None,
    day_zone: str | None,
    pattern: str,
    figure: Path | None,
    out: Path,
) -> None:
    """Report each deployment, class and day in NOAA's four categories."""
    from whaleview.audio.clock import Clock
    from whaleview.reporting.presence import (
        Calendar,
        daily_presence,
        presence_table,
        reported_classes,
    )
    from whaleview.tables.cells import write_cells

    with Run(out, store_path) as run:
        clock = Clock(pattern, (zone or "").strip())
        store = run.read([store_path]).for_class(class_name)
        class_names = [store.class_name] if class_name else reported_classes(store)
        calendar = Calendar.of(store, clock, day_zone, progress=run.progress)
        run.report.extend(calendar.report)
        days = [
            day
            for name in class_names
            for day in daily_presence(calendar.store, calendar, calls, name)
        ]
        if figure:
            from whaleview.charts.figures import save_charts
            from whaleview.reporting.presence_charts import presence_charts

            charts = presence_charts(calendar.store, calendar, calls, class_names)
            save_charts(charts, figure, columns=1)
        write_cells(out, presence_table(days))
        run.report.notes += _summary(days)
        if clock.zone:
            _remember_zone(store_path, store, clock.zone, run.report)


def _summary(days: Sequence[DayPresence]) -> list[str]:
    """Count the days in each category, and say how to act on the table's remedies."""
    from whaleview.reporting.presence import Presence

    lines = []
    for class_name in dict.fromkeys(day.class_name for day in days):
        counts = Counter(day.presence for day in days if day.class_name == class_name)
        parts = ", ".join(f"{counts[one]:,} {one}" for one in Presence if counts[one])
        lines.append(f"{class_name}, {counted(counts.total(), 'day')}: {parts}.")
    if any(day.why for day in days):
        lines.append(
            "The column `why` says what to do about each day that is NOT_AVAILABLE. To leave audio"
            " out of the effort, choose channels or state a zone, see `whaleview deployments -h`."
        )
    return lines


def _remember_zone(path: Path, as_read: StoreView, zone: str, report: Report) -> None:
    """Save the zone in the store, if it can be written. The table is right either way."""
    from whaleview.importing.sources import is_store
    from whaleview.store.dating import ZONE_SETTING
    from whaleview.store.deployment_editing import set_zone
    from whaleview.store.disk import SaveFailed
    from whaleview.store.store import Store

    if not is_store(path) or as_read.settings.get(ZONE_SETTING) == zone:
        return
    try:
        with Store.open(path) as store:
            with store.changing() as contents:
                set_zone(contents, zone)
            report.notes += store.take_notes()
    except SaveFailed as error:
        report.notes.append(f"The store does not remember the zone. {error}")
