"""The command that scans long recordings."""

from pathlib import Path

import click

from whaleview.base.errors import require
from whaleview.cli import common
from whaleview.cli.common import Run, load_models


@click.command()
@common.paths
@common.class_models
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="The lowest probability to report. [default: the model's own threshold]",
)
@click.option(
    "--channel",
    type=click.IntRange(1),
    help="The channel to search, counted from 1. [default: those of each deployment, or all]",
)
@click.option("--zone", default="", help="The time zone of file names that give none, as in UTC-5.")
@common.time_pattern
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="A Dask scheduler whose workers see the audio at the same paths.",
)
@click.option(
    "--store",
    "store_path",
    type=common.PATH,
    help="Save the detections here as they are found, and skip what it has covered.",
)
@common.out("The CSV to write.", required=False)
def scan(
    paths: tuple[Path, ...],
    model_names: tuple[str, ...],
    min_probability: float | None,
    channel: int | None,
    zone: str,
    pattern: str,
    scheduler: str | None,
    store_path: Path | None,
    out: Path | None,
) -> None:
    """Find calls in recordings of any length. After an interruption, run it again to carry on."""
    from contextlib import ExitStack
    from functools import partial

    from whaleview.audio.clock import Clock
    from whaleview.base.report import counted
    from whaleview.detection import scanning
    from whaleview.importing.sources import filling
    from whaleview.tables.cells import write_cells

    require(out or store_path, "Say where the detections should go, with --out or --store.")
    if out and store_path:
        require(out.resolve() != store_path.resolve(), "--out and --store must differ.")
    with Run(out, *paths, *model_names) as run, ExitStack() as stack:
        models = load_models(*model_names)
        clock = Clock(pattern, zone)
        store = stack.enter_context(filling(store_path, run.report)) if store_path else None
        clip_count = len(store or ())
        search = scanning.scan if store is None else partial(scanning.scan_to_store, store)
        result = search(
            paths,
            models,
            run.report,
            min_probability=min_probability,
            channel=common.channel_index(channel),
            clock=clock,
            scheduler=scheduler,
            progress=run.progress,
        )
        require(result.durations_s, "No recording could be read.")
        if out:
            write_cells(out, result.table())
        summary = f"{counted(len(result.detections), 'detection')} in {result.hours:.2f} hours."
        if store is not None:
            summary += f" {store_path} has {counted(len(store) - clip_count, 'new clip')}."
        run.report.notes.append(summary)
