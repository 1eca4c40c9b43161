"""Exporting labels and history as CSV."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from whaleview.audio.errors import printable
from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import UNLABELLED
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store import annotations
from whaleview.store.clip_table import BOUNDS_DECIMALS, FIXED_COLUMNS, clip_columns
from whaleview.store.queries import changed_rows
from whaleview.store.schema import EventKind, Events
from whaleview.store.view import StoreView
from whaleview.tables.cells import write_cells


def write_all(request: ExportRequest) -> None:
    """Write everything that is known about each clip, with the state of its audio."""
    table = clip_columns(request.store, request.rows)
    cells: dict[str, Iterable[object]] = {
        name: column if isinstance(column, list) else column.tolist()
        for name, column in table.items()
    }
    for name in ("label", "original_label"):
        cells[name] = label_cells(np.asarray(table[name]))
    for name in ("call_start", "call_end"):
        cells[name] = np.round(np.asarray(table[name]), BOUNDS_DECIMALS).tolist()
    cells["audio"] = np.select(
        [request.unreadable[request.rows], request.store.clips.has_changed(request.rows)],
        ["unreadable", "changed"],
        default="ok",
    ).tolist()
    # The class, place and time follow these, and the imported columns come last.
    first_columns = {name: cells[name] for name in (*FIXED_COLUMNS, "audio")}
    write_columns(request.out, first_columns | cells, request.for_excel)


def write_changes(request: ExportRequest) -> None:
    """Write what `write_all` does, for the clips whose label a verdict has changed."""
    is_changed = np.isin(request.rows, changed_rows(request.store))
    write_all(replace(request, rows=request.rows[is_changed]))


def write_kaggle(request: ExportRequest) -> None:
    """Write each clip's name and current label, as the Kaggle challenge's table has them."""
    clips = request.store.clips
    columns: dict[str, Iterable[object]] = {
        "clip_name": clips.name.tolist(request.rows),
        "label": label_cells(clips.label[request.rows]),
    }
    write_columns(request.out, columns)


def write_history(request: ExportRequest) -> None:
    """Write every event of these clips, for every class, including those that were undone."""
    store = request.store
    events = store.events.take(np.isin(store.events.clip, request.rows))
    files = [*map(printable, store.recordings.path.tolist()), ""]
    times = map(annotations.utc_datetime, events.time)
    columns: dict[str, Iterable[object]] = {
        "clip_name": store.clips.name.tolist(events.clip),
        "time": (time.isoformat(timespec="milliseconds") for time in times),
        "reviewer": events.reviewer.tolist(),
        "kind": events.kind.tolist(),
        "text": events.text.tolist(),
        "queue": events.queue.tolist(),
        "model": events.model.tolist(),
        "label": label_cells(events.label),
        "call_start": _rounded_cells(events.call_start),
        "call_end": _rounded_cells(events.call_end),
        "score": _rounded_cells(events.score),
        "action": _action_cells(events.action),
        "replaces": _action_cells(events.replaces),
        "class": _class_cells(store, events),
        # Where a box was moved from or to. `call_start` and `call_end` then count in that file.
        "file": [files[row] for row in events.recording.tolist()],
        "low_hz": _rounded_cells(events.low_hz),
        "high_hz": _rounded_cells(events.high_hz),
    }
    write_columns(request.out, columns, request.for_excel)


def write_columns(
    out: Path, columns: Mapping[str, Iterable[object]], for_excel: bool = False
) -> None:
    """Write equal columns under their names."""
    header = list(columns)
    write_cells(out, chain([header], zip(*columns.values(), strict=True)), for_excel=for_excel)


def _class_cells(store: StoreView, events: Events) -> list[str]:
    """Return the class that each verdict is about. Other events are about none."""
    first_class = store.classes.name[0]
    are_verdicts = events.kind.equals(EventKind.VERDICT).tolist()
    return [
        (name or first_class) if is_verdict else ""
        for name, is_verdict in zip(events.class_name.tolist(), are_verdicts, strict=True)
    ]


def label_cells(labels: Ints) -> list[int | None]:
    """Return labels as cells, which are empty where there is none."""
    return [None if label == UNLABELLED else label for label in labels.tolist()]


def _rounded_cells(values: Floats) -> list[float]:
    return list(values.astype(float).round(4).tolist())


def _action_cells(actions: Ints) -> list[str]:
    # The letter stops a spreadsheet from rounding these as numbers.
    return [f"a{action:x}" if action else "" for action in actions.tolist()]
