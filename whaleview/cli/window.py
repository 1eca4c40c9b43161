"""The command that opens the window."""

from pathlib import Path

import click

from whaleview.cli import common


@click.command("open")
@click.argument("paths", nargs=-1, type=common.PATH, metavar="[PATH...]")
@common.labels
@click.option(
    "--store",
    type=common.PATH,
    help="Where verdicts are saved. [default: whaleview.h5 in the folder]",
)
@common.models
@click.option("--reviewer", help="Your name, saved with each verdict. [default: your login name]")
@common.channel
@click.option("--demo", is_flag=True, help="Open synthetic clips.")
def open_window(
    paths: tuple[Path, ...],
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    store: Path | None,
    model_names: tuple[str, ...],
    reviewer: str | None,
    channel: int | None,
    demo: bool,
) -> int:
    """Open the window. The word "open" may be left out."""
    from whaleview.base.errors import require
    from whaleview.gui.system import check_system
    from whaleview.review.opening import OpenRequest

    for path in (*paths, *tables):
        require(path.exists(), f"There is no file, folder or command called '{path}'. Try --help.")
    request = (
        OpenRequest.demo(store)
        if demo
        else OpenRequest(
            paths,
            tables,
            store,
            reading.mapping,
            common.channel_index(channel),
            class_name=class_name,
            columns=reading.columns,
        )
    )
    check_system()
    models = common.load_models(*model_names)

    from whaleview.gui.app import run

    return run(request, models, reviewer, use_store_model=not model_names)
