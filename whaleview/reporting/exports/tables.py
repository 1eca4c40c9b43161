"""Clips as rows of Raven, Audacity and ketos tables."""

import math
from collections import defaultdict
from itertools import takewhile
from pathlib import PurePosixPath

import numpy as np

from whaleview.audio.reading import Unreadable, file_facts, printable
from whaleview.base.labels import UNLABELLED
from whaleview.importing.entries import HIGH_HZ, LABEL_TEXT, LOW_HZ
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store import annotations
from whaleview.store.schema import EventKind
from whaleview.tables.cells import number
from whaleview.tables.rows import Format, Row
from whaleview.tables.vocabulary import meaning


def write_table(format_: Format, request: ExportRequest) -> None:
    assert format_.write
    rows = _rows(request)
    by_file = defaultdict(list)
    for row in rows:
        by_file[row.file].append(row)
    if format_.one_file_each and (len(by_file) > 1 or request.out.is_dir()):
        for file, own in by_file.items():
            format_.write(own, request.new_file(PurePosixPath(file).stem, format_.suffix))
        request.report.notes.append(f"{request.out} is a folder, with a table for each recording.")
    else:
        format_.write(rows, request.out)


def _rows(request: ExportRequest) -> list[Row]:
    store, clips = request.store, request.store.clips
    rows = request.rows[np.lexsort((clips.start[request.rows], clips.path.ranks(request.rows)))]
    files = _files(request)
    said = {
        kind.value: annotations.remarks(store, kind) for kind in (EventKind.REASON, EventKind.NOTE)
    }
    said["reviewer"] = annotations.texts(store, EventKind.VERDICT, column="reviewer")
    table = []
    for row, bounds_s in zip(
        rows.tolist(), annotations.call_bounds(store, rows).tolist(), strict=True
    ):
        if math.isnan(clips.end[row]):
            request.report.skipped.append(
                f"{clips.name[row]}: its length is unknown, as it cannot be read"
            )
            continue
        name, begins_s, nyquist_hz = files[clips.path[row]]
        others = clips.details_of(row) | {
            key: texts[row] for key, texts in said.items() if row in texts
        }
        if not math.isnan(bounds_s[0]):
            others |= {"call_start": f"{bounds_s[0]:.3f}", "call_end": f"{bounds_s[1]:.3f}"}
        label, text = str(clips.label[row]), others.get(LABEL_TEXT, "")
        if clips.label[row] == UNLABELLED:
            # A lab's own code 1 stays out of the label column, where it would read as a call.
            label = (
                others.pop(LABEL_TEXT, "")
                if meaning(text) is None and math.isnan(number(text))
                else ""
            )
        low_hz, high_hz = (number(others.pop(key, "")) for key in (LOW_HZ, HIGH_HZ))
        span_s = float(clips.start[row]), float(clips.end[row])
        table.append(
            Row(
                name,
                label,
                0,
                *span_s,
                int(clips.channel[row]),
                low_hz,
                high_hz,
                begins_s,
                others,
                nyquist_hz,
            )
        )
    return table


def _files(request: ExportRequest) -> dict[str, tuple[str, float, float]]:
    """Each file's name, its start in the sequence of all the store's files, and its top
    frequency."""
    store = request.store
    lengths_s = dict(
        zip(store.clips.path.tolist(), np.nan_to_num(store.clips.end).tolist(), strict=True)
    )
    lengths_s |= dict(
        zip(store.recordings.path.tolist(), store.recordings.duration.tolist(), strict=True)
    )
    # Names count from the deepest folder that holds every file.
    folders = zip(*(path.split("/")[:-1] for path in lengths_s), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    files, begins_s = {}, 0.0
    for path in sorted(lengths_s):
        try:
            facts = file_facts(store.audio_path(path))
            length_s, nyquist_hz = facts.duration_s, facts.rate_hz / 2
        except Unreadable:
            length_s, nyquist_hz = lengths_s[path], 1000.0
        files[path] = printable(path.split("/", shared)[-1]), begins_s, nyquist_hz
        begins_s += length_s
    return files
