"""Commands that import into, export, merge and repair stores."""

from pathlib import Path

import click

from whaleview.base.errors import require
from whaleview.base.report import counted, some_of
from whaleview.cli import common
from whaleview.cli.common import Run


@click.command("import")
@common.paths
@common.labels
@click.option(
    "--detector",
    default="",
    metavar="NAME",
    help="The tables are this detector's run, and their score column its scores.",
)
@click.option(
    "--searched",
    is_flag=True,
    help="That detector searched all these recordings, so it can show an absence.",
)
@common.channel
@click.option(
    "--zone", default="", help="The time zone of names and date-times that give none, as in UTC-5."
)
@common.time_pattern
@click.option(
    "--store", "store_path", type=common.PATH, required=True, help="The store to create or extend."
)
def import_(
    paths: tuple[Path, ...],
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    detector: str,
    searched: bool,
    channel: int | None,
    zone: str,
    pattern: str,
    store_path: Path,
) -> None:
    """Create or extend a store. Labels never override verdicts, so repeating it is harmless."""
    from whaleview.importing.sources import add_sources, extending

    with Run() as run, extending(store_path, run.report) as store:
        clips_before = len(store)
        imported = add_sources(
            store,
            paths,
            tables,
            mapping=reading.mapping,
            channel=common.channel_index(channel),
            read_audio=True,
            progress=run.progress,
            zone=zone,
            time_pattern=pattern,
            class_name=class_name,
            columns=reading.columns,
            detector=detector,
            searched=searched,
        )
        run.report.extend(imported)
        require(len(store) or len(store.recordings), "No audio could be imported.")
        summary = f"{counted(len(store), 'clip')} ({len(store) - clips_before:,} new)"
        if len(store.recordings):
            summary += f" and {counted(len(store.recordings), 'recording')}"
        if names := store.deployments.name.tolist():
            summary += f" in {counted(len(names), 'deployment')} ({some_of(sorted(names))})"
        run.report.notes.append(f"{store_path}: {summary}.")


@click.command()
@common.store_argument
@click.option(
    "--format",
    "kind",
    default="csv",
    show_default=True,
    help="csv, kaggle, changes, history, measurements, wav, html, pars, raven, audacity or ketos.",
)
@click.option(
    "--label",
    "labels",
    type=click.IntRange(-1, 2),
    multiple=True,
    help="Only the clips that now have this label.",
)
@common.class_option
@common.calls
@common.out("The file to write. For wav, pars, and audacity with several recordings, a folder.")
def export(
    store_path: Path,
    kind: str,
    labels: tuple[int, ...],
    class_name: str | None,
    calls: int | None,
    out: Path,
) -> None:
    """Write a store's labels, history, clips or results."""
    import numpy as np

    from whaleview.reporting import exports
    from whaleview.store.recovery import recover
    from whaleview.store.store import Store

    recover(store_path)
    with Run() as run, Store.open(store_path, read_only=True) as store:
        if class_name is not None:
            store.select_class(store.classes.require(class_name).name)
        rows = np.flatnonzero(np.isin(store.clips.label, labels)) if labels else None
        run.report.notes += store.take_notes()
        run.report.extend(
            exports.export(store, kind.lower(), out, rows, run.progress, class_name, calls)
        )


@click.command()
@click.argument("sources", nargs=-1, required=True, **common.PATHS, metavar="STORE...")
@click.option(
    "--store",
    "--out",
    "store_path",
    type=common.PATH,
    required=True,
    help="The store to create or extend.",
)
def merge(sources: tuple[Path, ...], store_path: Path) -> None:
    """Combine reviewers' stores, keeping every event. Disagreements become conflicts to settle."""
    from whaleview.importing.sources import extending, merge_stores

    with Run() as run:
        with extending(store_path, run.report) as store:
            run.report.extend(merge_stores(store, sources, run.progress))
        is_kept = store.clips.are_exported()
        clips = counted(int(is_kept.sum()), "clip")
        run.say(f"{store_path}: {clips}, {store.reviewed[is_kept].sum():,} with a verdict.")


@click.command()
@common.store_argument
@common.class_option
def agreement(store_path: Path, class_name: str | None) -> None:
    """Show Cohen's kappa, and the table behind it, for each pair of reviewers."""
    from whaleview.evaluation.agreement import agreement_text
    from whaleview.store.store import Store

    click.echo(agreement_text(Store.open(store_path, read_only=True).for_class(class_name)))


@click.command()
@common.store_argument
@click.argument("folder", type=common.PATH)
def relocate(store_path: Path, folder: Path) -> None:
    """Find a store's missing audio in FOLDER."""
    from whaleview.importing import relocating
    from whaleview.store.store import Store

    with Run() as run, Store.open(store_path) as store:
        found_count = relocating.relocate(store, folder, run.report, run.progress)
        run.say(f"Found {counted(found_count, 'file')}.")


@click.command()
@common.store_argument
def restore(store_path: Path) -> None:
    """Replace a damaged or deleted store by its last good copy."""
    from whaleview.store import recovery
    from whaleview.store.store import Store

    damaged_path = recovery.restore(store_path)
    # Opening it moves any verdicts that are in the journal into the restored file.
    Store.open(store_path).close()
    message = f"Restored {store_path}."
    if damaged_path:
        message += f" The damaged file is kept as {damaged_path}."
    click.echo(message)
