"""Commands that scan long recordings and report on them."""

from dataclasses import replace
from pathlib import Path

import click

from whaleview.base.errors import require
from whaleview.cli import common
from whaleview.cli.common import Run, load_models

pattern_option = click.option(
    "--time-pattern",
    "pattern",
    default="",
    help="The time in the files' names, as in %Y%m%d-%H%M%S.",
)


@click.command()
@common.paths
@common.model
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="The lowest probability to report. [default: the model's own threshold]",
)
@click.option(
    "--channel",
    type=click.IntRange(1),
    help="The channel to search, counted from 1. [default: every channel]",
)
@pattern_option
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="A Dask scheduler whose workers see the audio at the same paths.",
)
@click.option(
    "--store", "store_path", type=common.PATH, help="Put the detections in this store, for review."
)
@common.out("The CSV to write.", required=False)
def scan(
    paths: tuple[Path, ...],
    model_name: str | None,
    min_probability: float | None,
    channel: int | None,
    pattern: str,
    scheduler: str | None,
    store_path: Path | None,
    out: Path | None,
) -> None:
    """Find calls in recordings of any length. After an interruption, run it again to carry on."""
    from contextlib import nullcontext

    from whaleview.audio.clock import Clock
    from whaleview.base.report import counted
    from whaleview.detection import scanning
    from whaleview.importing.sources import extending
    from whaleview.tables.cells import write_cells

    require(out or store_path, "Say where the detections should go, with --out or --store.")
    if out and store_path:
        require(out.resolve() != store_path.resolve(), "--out and --store must differ.")
    with (
        Run(out, *paths, model_name) as run,
        extending(store_path, run.report) if store_path else nullcontext() as store,
    ):
        (model,) = load_models(model_name)
        result = scanning.scan(
            paths,
            model,
            run.report,
            min_probability=min_probability,
            channel=common.channel_index(channel),
            clock=Clock(pattern),
            scheduler=scheduler,
            progress=run.progress,
        )
        require(result.durations_s, "No recording could be read.")
        if out:
            write_cells(out, result.table())
        if store is not None:
            scanning.add_to_store(store, result, run.report, run.progress)
        detections = counted(len(result.detections), "detection")
        hours = sum(result.durations_s.values()) / 3600
        run.report.notes.append(f"{detections} in {hours:.2f} hours.")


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
@pattern_option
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
