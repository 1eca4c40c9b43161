"""The command that reports daily presence."""

from dataclasses import replace
from pathlib import Path

import click

from whaleview.cli import common
from whaleview.cli.common import Run


@click.command()
@common.store_argument
@click.option(
    "--calls",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="Verified calls that make a day DETECTED.",
)
@click.option(
    "--zone", help="The time zone of the days, and of file names that give none, as in UTC-5."
)
@common.time_pattern
@click.option(
    "--figure", type=common.PATH, help="Also plot calls by day and hour, as PNG, SVG or PDF."
)
@common.out("The CSV to write.")
def presence(
    store_path: Path, calls: int, zone: str | None, pattern: str, figure: Path | None, out: Path
) -> None:
    """Report each day in NOAA's four categories."""
    from whaleview.charts.figures import save_charts
    from whaleview.importing.audio_checks import check_audio
    from whaleview.reporting.presence import Calendar, clock_of, daily_presence, presence_table
    from whaleview.reporting.presence_charts import presence_charts
    from whaleview.tables.cells import write_cells

    with Run(out, store_path) as run:
        store = run.read([store_path])
        checked = check_audio(store, run.report, run.progress)
        checked.add_problems_to(run.report)
        store.record_observations(checked.observations)
        stored_clock = clock_of(store)
        clock = replace(
            stored_clock, pattern=pattern or stored_clock.pattern, zone=zone or stored_clock.zone
        )
        calendar = Calendar.of(store, clock)
        if calendar.undated:
            run.report.skipped.append(calendar.undated_message)
        if figure:
            save_charts(presence_charts(store, calendar), figure)
        write_cells(out, presence_table(daily_presence(store, calendar, calls)))
