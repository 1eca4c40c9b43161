"""Labels and history as CSV."""

from dataclasses import replace
from itertools import chain

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.reporting.exports.request import Job
from whaleview.store import annotations, event_state
from whaleview.store.columns import decode
from whaleview.store.queries import changed_rows
from whaleview.tables.cells import write_cells

COLUMNS = (
    *("clip_name", "label", "original_label", "start", "end", "reviewer", "reason", "note"),
    *("call_start", "call_end", "conflict", "file", "channel", "audio"),
)


def write_all(job: Job) -> None:
    store, clips = job.store, job.store.clips.take(job.rows)
    reviewers = annotations.texts(store, event_state.VERDICT, column="reviewer")
    said = [annotations.remarks(store, kind) for kind in (event_state.REASON, event_state.NOTE)]
    states = np.select(
        [job.unreadable[job.rows], event_state.has_changed(clips)], ["unreadable", "changed"], "ok"
    )
    details = [clips.details_of(index) for index in range(len(clips))]
    extra = [
        name for name in dict.fromkeys(key for one in details for key in one) if name not in COLUMNS
    ]
    rows = job.rows.tolist()
    columns = (
        map(decode, clips.name.tolist()),
        *map(_labels, (clips.label, clips.original_label)),
        clips.start.tolist(),
        clips.end.tolist(),
        *([texts.get(row, "") for row in rows] for texts in (reviewers, *said)),
        *annotations.call_bounds(store, job.rows).round(3).T.tolist(),
        clips.conflict.tolist(),
        map(decode, clips.path.tolist()),
        (clips.channel + 1).tolist(),
        states.tolist(),
        *([one.get(name, "") for one in details] for name in extra),
    )
    write_cells(job.out, chain([[*COLUMNS, *extra]], zip(*columns, strict=True)))


def write_changes(job: Job) -> None:
    write_all(replace(job, rows=job.rows[np.isin(job.rows, changed_rows(job.store))]))


def write_kaggle(job: Job) -> None:
    names, labels = (
        job.store.clips.name[job.rows].tolist(),
        _labels(job.store.clips.label[job.rows]),
    )
    write_cells(job.out, chain([COLUMNS[:2]], zip(map(decode, names), labels, strict=True)))


def write_history(job: Job) -> None:
    events = job.store.events.take(np.isin(job.store.events.clip, job.rows))
    columns = {
        "clip_name": map(decode, job.store.clips.name[events.clip].tolist()),
        "time": (
            annotations.moment(time).isoformat(timespec="milliseconds") for time in events.time
        ),
        **{
            name: map(decode, getattr(events, name).tolist())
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
    write_cells(job.out, chain([list(columns)], zip(*columns.values(), strict=True)))


def _labels(labels: Ints) -> list[int | None]:
    return [None if label == UNLABELLED else label for label in labels.tolist()]
