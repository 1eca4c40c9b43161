"""A store's clips as a table with one row for each clip."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import TypeAlias

import numpy as np

from whaleview.base.arrays import Array, Ints
from whaleview.store import annotations
from whaleview.store.runs import NO_DETECTION, best_detections
from whaleview.store.schema import EventKind
from whaleview.store.text import TextColumn
from whaleview.store.view import StoreView

Column: TypeAlias = list[str] | Array

# Every table starts with these columns. The imported columns follow.
FIXED_COLUMNS = (
    "clip_name",
    "label",
    "original_label",
    "start",
    "end",
    "reviewer",
    "reason",
    "note",
    "call_start",
    "call_end",
    "conflict",
    "file",
    "channel",
)


def clip_columns(store: StoreView, rows: Ints | None = None) -> dict[str, Column]:
    """Return the table of these clips, or of all, as columns of equal length.

    Text is a list of `str`, with "" where there is none, and numbers are arrays. A label is -1
    where there is none, an unknown time is NaN, and channels count from 1. The channel is masked
    where a clip has several and nobody chose one. An imported `reason` or `note` is shown until a
    reviewer writes one. Any other imported column that has the name of a fixed column is left out.
    """
    if rows is None:
        rows = np.arange(len(store))
    clips = store.clips
    imported = _imported_columns(store, rows)
    reviewers = annotations.current_texts(store, EventKind.VERDICT, rows, column="reviewer")
    reasons = annotations.reasons(store, rows)
    notes = annotations.current_texts(store, EventKind.NOTE, rows)
    bounds_s = annotations.call_bounds_s(store, rows)
    columns: dict[str, Column] = {
        "clip_name": clips.name.tolist(rows),
        "label": clips.label[rows],
        "original_label": clips.original_label[rows],
        "start": clips.start[rows],
        "end": clips.end[rows],
        "reviewer": _text_column(rows, reviewers),
        "reason": _text_column(rows, reasons, imported.get("reason")),
        "note": _text_column(rows, notes, imported.get("note")),
        "call_start": bounds_s[:, 0],
        "call_end": bounds_s[:, 1],
        "conflict": clips.conflict[rows],
        # Decoded as text to show, so that a file name that is not UTF-8 can be printed.
        "file": TextColumn(clips.path.encoded).tolist(rows),
        "channel": np.ma.array(clips.channel[rows] + 1, mask=clips.has_several_channels(rows)),
    }
    for name, values in imported.items():
        columns.setdefault(name, values)
    return columns


def _imported_columns(store: StoreView, rows: Ints) -> dict[str, list[str]]:
    """Return the columns that tables and scans gave these clips, in order of first appearance."""
    details = store.clips.details_of_rows(rows)
    names = dict.fromkeys(chain.from_iterable(details))
    columns = {name: [one.get(name, "") for one in details] for name in names}
    columns |= scan_columns(store, rows)
    for name in ("low_hz", "high_hz"):
        hertz = store.clips.array(name)[rows]
        if np.isfinite(hertz).any():
            columns[name] = [repr(one) if math.isfinite(one) else "" for one in hertz.tolist()]
    return columns


def scan_columns(store: StoreView, rows: Ints) -> dict[str, list[str]]:
    """Return the detector that found each of these clips, and its probability, if any was found."""
    found = best_detections(store, rows)
    if np.all(found == NO_DETECTION):
        return {}
    detector_of_run = dict(zip(store.runs.id.tolist(), store.runs.detector.tolist(), strict=True))
    run_ids = np.where(found == NO_DETECTION, 0, store.detections.run[found])
    probabilities = np.where(found == NO_DETECTION, np.nan, store.detections.probability[found])
    return {
        "scan_model": [detector_of_run.get(run_id, "") for run_id in run_ids.tolist()],
        "scan_probability": ["" if math.isnan(one) else f"{one:.3f}" for one in probabilities],
    }


def _text_column(
    rows: Ints, text_by_row: Mapping[int, str], defaults: list[str] | None = None
) -> list[str]:
    """Return each row's text, or its default where it has none."""
    column = [""] * len(rows) if defaults is None else defaults.copy()
    positions = np.flatnonzero(np.isin(rows, list(text_by_row)))
    for position, row in zip(positions.tolist(), rows[positions].tolist(), strict=True):
        column[position] = text_by_row[row]
    return column
