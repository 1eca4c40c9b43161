"""The command that opens the window."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from whaleview.cli import common

if TYPE_CHECKING:
    from whaleview.review.opening import OpenRequest


@click.command("open")
@click.argument("paths", nargs=-1, **common.PATHS, metavar="[PATH...]")
@common.labels
@click.option(
    "--store",
    type=common.PATH,
    help="Where verdicts are saved. [default: whaleview.h5 in the folder]",
)
@common.detectors
@click.option("--reviewer", help="Your name, saved with each verdict. [default: your login name]")
@common.channel
@click.option("--demo", is_flag=True, help="Open synthetic clips and recordings.")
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
    detector = _named_detector(request, model_names)
    own_names = [name for name in model_names if name != detector]
    models = common.load_models(*own_names)
    if model_names:
        request = replace(request, chosen_detector=detector or "")

    from whaleview.gui.app import run

    return run(request, models, reviewer, use_store_model=not own_names)


def _named_detector(request: "OpenRequest", names: tuple[str, ...]) -> str | None:
    """Return the name, among those of `--model`, that stands for a detector in the store."""
    from whaleview.base.errors import require
    from whaleview.detection.detector_names import model_or_detector, names_a_model
    from whaleview.store.store import Store

    others = [name for name in dict.fromkeys(names) if not names_a_model(name)]
    if not others or request.is_empty:
        return None
    # A table's detectors are not known until the window has imported it.
    if not request.tables:
        if not request.store_path().is_file():
            return None
        store = Store.open(request.store_path(), read_only=True)
        others = [name for name in others if isinstance(model_or_detector(store, name), str)]
    require(len(others) < 2, "Name one detector. The window offers all that the store has.")
    return others[0] if others else None
