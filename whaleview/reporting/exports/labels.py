"""Labels and history as CSV."""

from dataclasses import replace
from itertools import chain

import numpy as np

from whaleview.audio.reading import printable
from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store import annotations
from whaleview.store.queries import changed_rows
from whaleview.store.schema import EventKind
from whaleview.tables.cells import write_cells

COLUMNS = (
    *("clip_name", "label", "original_label", "start", "end", "reviewer", "reason", "note"),
    *("call_start", "call_end", "conflict", "file", "channel", "audio"),
)


def write_all(request: ExportRequest) -> None:
    store, clips = request.store, request.store.clips.take(request.rows)
    reviewers = annotations.texts(store, EventKind.VERDICT, column="reviewer")
    said = [annotations.remarks(store, kind) for kind in (EventKind.REASON, EventKind.NOTE)]
    states = np.select(
        [request.unreadable[request.rows], clips.has_changed()],
        ["unreadable", "changed"],
        "ok",
    )
    details = [clips.details_of(index) for index in range(len(clips))]
    extra = [
        name for name in dict.fromkeys(key for one in details for key in one) if name not in COLUMNS
    ]
    rows = request.rows.tolist()
    columns = (
        clips.name.tolist(),
        *map(_labels, (clips.label, clips.original_label)),
        clips.start.tolist(),
        clips.end.tolist(),
        *([texts.get(row, "") for row in rows] for texts in (reviewers, *said)),
        *annotations.call_bounds(store, request.rows).round(3).T.tolist(),
        clips.conflict.tolist(),
        map(printable, clips.path.tolist()),
        (clips.channel + 1).tolist(),
        states.tolist(),
        *([one.get(name, "") for one in details] for name in extra),
    )
    write_cells(request.out, chain([[*COLUMNS, *extra]], zip(*columns, strict=True)))


def write_changes(request: ExportRequest) -> None:
    write_all(
        replace(request, rows=request.rows[np.isin(request.rows, changed_rows(request.store))])
    )


def write_kaggle(request: ExportRequest) -> None:
    names, labels = (
        request.store.clips.name.tolist(request.rows),
        _labels(request.store.clips.label[request.rows]),
    )
    write_cells(request.out, chain([COLUMNS[:2]], zip(names, labels, strict=True)))


def write_history(request: ExportRequest) -> None:
    events = request.store.events.take(np.isin(request.store.events.clip, request.rows))
    columns = {
        "clip_name": request.store.clips.name.tolist(events.clip),
        "time": (
            annotations.moment(time).isoformat(timespec="milliseconds") for time in events.time
        ),
        **{
            name: getattr(events, name).tolist()
            for name in ("reviewer", "kind", "text", "queue", "model")
        },
        "label": _labels(events.label),
        **{
            name: getattr(events, name).astype(float).round(4).tolist()
            for name in ("call_start", "call_end", "score")
        },
        # The letter stops a spreadsheet from rounding these as numbers.
        **{
            name: [f"a{one:x}" if one else "" for one in getattr(events, name).tolist()]
            for name in ("action", "replaces")
        },
    }
    write_cells(request.out, chain([list(columns)], zip(*columns.values(), strict=True)))


def _labels(labels: Ints) -> list[int | None]:
    return [None if label == UNLABELLED else label for label in labels.tolist()]
