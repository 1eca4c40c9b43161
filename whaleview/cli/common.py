"""The options, the progress bar and the ending that commands share."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from whaleview.base.errors import require
from whaleview.base.report import Report

if TYPE_CHECKING:
    from whaleview.models.classifier import Classifier
    from whaleview.store.store import Store

Command = TypeVar("Command", bound=Callable[..., Any])
SOME_SKIPPED = 1
QUIET_S = 0.5

PATH = click.Path(path_type=Path)
paths = click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
source = click.argument("source", type=PATH)
store_argument = click.argument("store_path", type=PATH, metavar="STORE")
model = click.option(
    "--model", "model_name", metavar="MODEL", help="A model file or a sample model's name."
)
models = click.option(
    "--model",
    "model_names",
    metavar="MODEL",
    multiple=True,
    help="A model file or a sample model's name. Repeat for several.",
)
channel = click.option(
    "--channel", type=click.IntRange(1, 256), default=1, help="Of audio with several. [default: 1]"
)
threshold = click.option(
    "--threshold", type=click.FloatRange(0, 1), help="A probability. [default: the model's own]"
)
changes = click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a setting of the recipe, as in front_end.filters=30.",
)


def out(description: str, required: bool = True) -> Callable[[Command], Command]:
    return click.option("--out", type=PATH, required=required, help=description)


def labels(command: Command) -> Command:
    mapping = click.option(
        "--map",
        "pairs",
        multiple=True,
        metavar="TEXT=LABEL",
        help="What a table's own label means: 1 call, 0 not a call, 2 possible.",
    )
    tables = click.option(
        "--labels",
        "tables",
        multiple=True,
        type=PATH,
        metavar="TABLE",
        help="Clip labels, or a Raven, Audacity or ketos table.",
    )
    return tables(mapping(command))


class Run:
    """One command's progress bar and report. Leaving it without an error sets the exit status."""

    def __init__(self, out: Path | None = None, *inputs: Path | str | None) -> None:
        from whaleview.base.files import check_output

        self.report = Report()
        self._bar: Any = None
        self._drawing = threading.Lock()
        if out:
            check_output(out, [Path(one) for one in inputs if one])

    def __enter__(self) -> Run:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._clear()
        for line in dict.fromkeys(self.report.notes):
            click.echo(line, err=True)
        for line in dict.fromkeys(self.report.skipped):
            click.echo(f"Skipped: {line}", err=True)
        if kind is None and self.report.skipped:
            raise click.exceptions.Exit(SOME_SKIPPED)

    def progress(self, stage: str, fraction: float) -> None:
        with self._drawing:
            if self._bar is None and fraction < 1:
                from tqdm import tqdm

                layout = "{desc}{percentage:3.0f}%|{bar}| {elapsed}"
                pace = 0.1 if sys.stderr.isatty() else 10
                self._bar = tqdm(
                    total=1,
                    bar_format=layout,
                    delay=QUIET_S,
                    mininterval=pace,
                    miniters=0,
                    leave=False,
                )
            if self._bar is not None:
                self._bar.set_description(stage, refresh=False)
                self._bar.update(fraction - self._bar.n)

    def say(self, text: str) -> None:
        self._clear()
        click.echo(text)

    def read(
        self,
        given: Sequence[Path],
        tables: Sequence[Path] = (),
        pairs: Sequence[str] = (),
        channel: int = 1,
    ) -> Store:
        from whaleview.importing.sources import read_source
        from whaleview.tables.vocabulary import parse_mapping

        store = read_source(given, tables, parse_mapping(pairs), self.report, channel - 1)
        require(len(store) or len(store.recordings), "No audio was found.")
        return store

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def load_models(*names: str | None) -> list[Classifier]:
    """The default model, if none is named."""
    from whaleview.models.files import DEFAULT_MODEL, load_model

    return [load_model(name or DEFAULT_MODEL) for name in names or [None]]
