"""The options, progress bar and error reporting that commands share."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from whaleview.base.errors import require
from whaleview.base.labels import CALLS_FOR_DETECTED, DEFAULT_CLASS, LabelMapping
from whaleview.base.limits import MAX_CHANNELS
from whaleview.base.report import Report
from whaleview.cli.path_arguments import PathArgument, expand_wildcards

if TYPE_CHECKING:
    from tqdm import tqdm

    from whaleview.detection.detector_scores import DetectorScores
    from whaleview.models.classifier import Classifier
    from whaleview.store.store import Store
    from whaleview.tables.roles import ColumnMapping

Command = TypeVar("Command", bound=Callable[..., Any])
SOME_SKIPPED = 1  # the exit status
# A command that ends sooner than this shows no progress bar.
BAR_DELAY_S = 0.5
BAR_LAYOUT = "{desc}{percentage:3.0f}%|{bar}| {elapsed}"

PATH = PathArgument()
# For an argument or an option that takes several paths.
PATHS: dict[str, Any] = {"type": PATH, "callback": expand_wildcards}
paths = click.argument("paths", nargs=-1, required=True, metavar="PATH...", **PATHS)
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
class_models = click.option(
    "--model",
    "model_names",
    metavar="MODEL",
    multiple=True,
    help="A model file or a sample model's name. Repeat it with one for each class, and each sound"
    " goes to the likeliest.",
)
detectors = click.option(
    "--model",
    "model_names",
    metavar="MODEL",
    multiple=True,
    help="A model file, a sample model's name, or a detector in the store. Repeat for several.",
)
channel = click.option(
    "--channel",
    type=click.IntRange(1, MAX_CHANNELS),
    help="The channel to use, counted from 1. [default: the one that scores best]",
)
threshold = click.option(
    "--threshold", type=click.FloatRange(0, 1), help="A probability. [default: the model's own]"
)
thresholds = click.option(
    "--threshold",
    "thresholds",
    type=float,
    multiple=True,
    help="A model's probability, or a score in a detector's own units. Give one for all, or one"
    " for each --model. [default: a model's own, and all that a detector reported]",
)
time_pattern = click.option(
    "--time-pattern",
    "pattern",
    default="",
    help="The time in the files' names, as in %Y%m%d-%H%M%S.",
)
calls = click.option(
    "--calls",
    type=click.IntRange(1),
    help="Verified calls that make a day DETECTED, this time only."
    f" [default: the store's setting, or {CALLS_FOR_DETECTED}]",
)
class_option = click.option(
    "--class",
    "class_name",
    metavar="NAME",
    help="The class that yes, no and possible are about. [default: up-call, or the model's own]",
)
changes = click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a setting of the recipe, as in front_end.filters=30.",
)


def out(description: str, required: bool = True) -> Callable[[Command], Command]:
    """Return a decorator that adds `--out`, with this help."""
    return click.option("--out", type=PATH, required=required, help=description)


@dataclass(frozen=True)
class TableReading:
    """How the user has said that tables are to be read."""

    mapping: LabelMapping
    columns: ColumnMapping


def labels(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--labels` and `--class` to a command, and `--map` and `--column` as its `reading`."""

    @click.option(
        "--labels",
        "tables",
        multiple=True,
        **PATHS,
        metavar="TABLE",
        help="A table of labels, boxes or detections: text, Excel or PAMGuard's SQLite.",
    )
    @click.option(
        "--column",
        "column_pairs",
        multiple=True,
        metavar="ROLE=HEADER",
        help="The column that has a role: file, start, end, duration, datetime, end_datetime,"
        " low_hz, high_hz, channel, class, label or score. A unit may follow, as in low_hz:khz.",
    )
    @click.option(
        "--map",
        "pairs",
        multiple=True,
        metavar="TEXT=MEANING",
        help="What a table's own label means: 1 call, 0 not a call, 2 possible, or a class.",
    )
    @class_option
    @wraps(command)
    def with_reading(pairs: Sequence[str], column_pairs: Sequence[str], **arguments: Any) -> Any:
        from whaleview.tables.roles import parse_columns
        from whaleview.tables.vocabulary import parse_mapping

        reading = TableReading(parse_mapping(pairs), parse_columns(column_pairs))
        return command(reading=reading, **arguments)

    return with_reading


def channel_index(number: int | None) -> int | None:
    """Convert the value of `--channel`, which counts from 1, to an index that counts from 0."""
    return None if number is None else number - 1


class Run:
    """One command's progress bar and report.

    Leaving it prints the report and, if inputs were skipped, sets the exit status.
    """

    def __init__(self, out: Path | None = None, *inputs: Path | str | None) -> None:
        """Check, before any work, that `out` can be written and is none of the `inputs`."""
        from whaleview.base.writing import check_output

        self.report = Report()
        self._bar: tqdm | None = None
        self._bar_lock = threading.Lock()  # workers report progress too
        if out:
            check_output(out, [Path(path) for path in inputs if path])

    def __enter__(self) -> Run:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._remove_bar()
        for line in dict.fromkeys(self.report.notes):
            click.echo(line, err=True)
        for line in dict.fromkeys(self.report.skipped):
            click.echo(f"Skipped: {line}", err=True)
        if error_type is None and self.report.skipped:
            raise click.exceptions.Exit(SOME_SKIPPED)

    def progress(self, stage: str, fraction: float) -> None:
        """Show progress on stderr. Pass this method to a job as its `progress`."""
        with self._bar_lock:
            if self._bar is None and fraction < 1:
                self._bar = _progress_bar()
            if self._bar is not None:
                self._bar.set_description(stage, refresh=False)
                self._bar.update(fraction - self._bar.n)

    def say(self, text: str) -> None:
        """Print a result on stdout."""
        self._remove_bar()
        click.echo(text)

    def read(
        self,
        given: Sequence[Path],
        tables: Sequence[Path] = (),
        reading: TableReading | None = None,
        class_name: str | None = None,
    ) -> Store:
        """Open a command's paths and tables as one store in memory, with a class selected."""
        from whaleview.importing.sources import read_source

        reading = reading or TableReading({}, {})
        store = read_source(
            given,
            tables,
            reading.mapping,
            self.report,
            class_name=class_name,
            columns=reading.columns if tables else None,
        )
        require(len(store) or len(store.recordings), "No audio was found.")
        return store

    def read_for_models(
        self,
        models: Sequence[Classifier],
        given: Path,
        tables: Sequence[Path],
        reading: TableReading,
        class_name: str | None,
    ) -> Store:
        """Open labels to measure models against: those of `--class`, or else of their own class."""
        from whaleview.detection.model_arguments import is_for_class
        from whaleview.evaluation.model_class import store_for_model

        store = self.read_or_prefer(models[0].card.class_name, given, tables, reading, class_name)
        for model in models:
            store_for_model(store, model, class_name)
            if not is_for_class(model, store):
                self.report.notes.append(
                    f"{model.name} was made to detect {model.card.class_name}. As --class asks, it"
                    f" is used here with the labels for {store.class_name}."
                )
        return store

    def read_for_classes(
        self,
        models: Sequence[Classifier],
        given: Path,
        tables: Sequence[Path],
        reading: TableReading,
    ) -> Store:
        """Open the labels of each model's own class, and select the first model's."""
        from whaleview.base.offered_classes import OFFERED_CLASSES
        from whaleview.base.sound_classes import find_class
        from whaleview.detection.model_arguments import class_of_model

        names = [model.card.class_name for model in models]
        # So that a table's word for a class needs no --map.
        own = {name: name for name in names[1:] if not find_class(name, OFFERED_CLASSES)}
        reading = replace(reading, mapping={**own, **reading.mapping}) if tables else reading
        store = self.read([given], tables, reading, names[0] if tables else None)
        for model in reversed(models):
            name = class_of_model(model, store)
            require(
                name,
                f"{model.name} detects {model.card.class_name}, and there are no labels for that."
                " Leave it out, or say which class's labels to use, with --class.",
            )
        store.select_class(str(name))
        return store

    def read_for_detectors(
        self,
        names: Sequence[str],
        given: Path,
        tables: Sequence[Path],
        reading: TableReading,
        class_name: str | None,
        allows_several_classes: bool = False,
    ) -> tuple[Store, list[Classifier | str]]:
        """Like `read_for_models`, for names of models and of the store's own detectors."""
        from whaleview.detection.detector_names import classes_of, model_or_detector, names_a_model
        from whaleview.evaluation.model_class import store_for_detector
        from whaleview.models.files import DEFAULT_MODEL, load_model

        names = names or [DEFAULT_MODEL]
        models = {name: load_model(name) for name in names if names_a_model(name)}
        classes_of_models = {model.card.class_name for model in models.values()}
        if allows_several_classes and class_name is None and len(classes_of_models) > 1:
            store = self.read_for_classes([*models.values()], given, tables, reading)
        elif models:
            store = self.read_for_models([*models.values()], given, tables, reading, class_name)
        else:
            store = self.read([given], tables, reading, class_name)
        detectors = [models.get(name) or model_or_detector(store, name) for name in names]
        stored = [detector for detector in detectors if isinstance(detector, str)]
        if not models and class_name is None and stored:
            classes = classes_of(store, stored[0])
            if store.class_name not in classes:
                store.select_class(classes[0])
                self.report.notes.append(f"The labels are those for {store.class_name}.")
        for detector in stored:
            store_for_detector(store, detector, class_name)
        return store, detectors

    def read_or_prefer(
        self,
        preferred: str,
        given: Path,
        tables: Sequence[Path],
        reading: TableReading,
        class_name: str | None,
    ) -> Store:
        """Like `read`, but with no `--class` select the preferred class, if there is such a one."""
        if class_name is not None:
            return self.read([given], tables, reading, class_name)
        store = self.read([given], tables, reading, preferred if tables else None)
        if store.classes.find(preferred):
            store.select_class(preferred)
        if store.class_name != DEFAULT_CLASS:
            self.report.notes.append(f"The labels are those for {store.class_name}.")
        return store

    def _remove_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def load_models(*names: str | None) -> list[Classifier]:
    """Load the models that `--model` names, or the default model if it names none."""
    from whaleview.models.files import DEFAULT_MODEL, load_model

    if not names:
        return [load_model(DEFAULT_MODEL)]
    return [load_model(name or DEFAULT_MODEL) for name in names]


def thresholds_for(
    score_tables: Sequence[DetectorScores], given: Sequence[float]
) -> list[float | None]:
    """Return each detector's threshold, from the values of `--threshold`."""
    from whaleview.evaluation.model_class import checked_threshold

    count = len(score_tables)
    require(len(given) in (0, 1, count), "Give --threshold once, or once for each --model.")
    own: Sequence[float | None] = given if len(given) == count else [*given, None][:1] * count
    return list(map(checked_threshold, score_tables, own))


def _progress_bar() -> tqdm:
    from tqdm import tqdm

    # A log file keeps every redrawing, so it gets few.
    interval_s = 0.1 if sys.stderr.isatty() else 10
    return tqdm(
        total=1,
        bar_format=BAR_LAYOUT,
        delay=BAR_DELAY_S,
        mininterval=interval_s,
        miniters=0,
        leave=False,
    )
