"""What reviewers have said about clips, as plain values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeAlias

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import NOT_CALL, POSSIBLE, label_name
from whaleview.store import event_state
from whaleview.store.box_places import moved_rows
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

Rows: TypeAlias = Sequence[int] | Ints | None  # None means every clip

LATEST_TIME_S = 3e10  # every system can convert this to a date


@dataclass(frozen=True)
class HistoryEntry:
    """One action in a clip's history."""

    time: datetime
    reviewer: str
    description: str
    is_valid: bool  # False once undone, or if the clip's sound has changed


def current_texts(
    store: StoreView, kind: EventKind, rows: Rows = None, column: str = "text"
) -> dict[int, str]:
    """Return one text column of the current events of a kind, by row, for clips that have any.

    Where a merge has left a clip with several, their distinct texts are joined by " | ".
    """
    events = store.current_events(kind, rows)
    texts_by_row: defaultdict[int, list[str]] = defaultdict(list)
    values = getattr(store.events, column).tolist(events)
    for row, value in zip(store.events.clip[events].tolist(), values, strict=True):
        row_texts = texts_by_row[row]
        if value and value not in row_texts:
            row_texts.append(value)
    return {row: " | ".join(row_texts) for row, row_texts in texts_by_row.items()}


def texts_or_imported(store: StoreView, kind: EventKind, rows: Rows = None) -> dict[int, str]:
    """Return reasons or notes by row: a reviewer's, or else an imported column's of that name."""
    wanted = store.clips.details.filled() if rows is None else np.asarray(rows, np.int64)
    all_details = zip(wanted.tolist(), store.clips.details_of_rows(wanted), strict=True)
    imported = {row: details[kind] for row, details in all_details if details.get(kind)}
    return imported | current_texts(store, kind, rows)


def call_bounds_s(store: StoreView, rows: Rows = None) -> Floats:
    """Return the call's start and end as reviewers marked them, with shape (clips, 2).

    They are in seconds from the file's start, and NaN where nobody has marked them.
    """
    events = store.current_events(EventKind.BOUNDS, rows)
    marked = np.stack([store.events.call_start[events], store.events.call_end[events]], axis=1)
    if len(events):
        # A colleague may have marked a call in a box that has been moved away from it.
        marked_rows = store.events.clip[events]
        clips = store.clips
        is_outside = marked[:, 0] > clips.end[marked_rows]
        is_outside |= marked[:, 1] < clips.start[marked_rows]
        if is_outside.any():
            marked[is_outside & np.isin(marked_rows, moved_rows(store.events))] = np.nan
    latest = dict(zip(store.events.clip[events].tolist(), marked, strict=True))
    wanted = np.arange(len(store)) if rows is None else np.asarray(rows)
    bounds = np.full((len(wanted), 2), np.nan)
    for index in np.flatnonzero(np.isin(wanted, list(latest))):
        bounds[index] = latest[wanted[index]]
    return bounds


def other_classes(store: StoreView, rows: Ints) -> dict[int, str]:
    """Return, by row, the other classes for which a clip is a yes, for the clips that have any."""
    names_by_row: defaultdict[int, list[str]] = defaultdict(list)
    for name, is_yes in store.other_yeses(rows).items():
        for row in rows[is_yes].tolist():
            names_by_row[row].append(name)
    return {row: ", ".join(names) for row, names in names_by_row.items()}


def reasons(store: StoreView, rows: Ints) -> dict[int, str]:
    """Return reviewers' reasons by row. For a no without one, it is what the clip is instead."""
    given = current_texts(store, EventKind.REASON, rows)
    rejected = rows[store.reviewed[rows] & (store.clips.label[rows] == NOT_CALL)]
    instead = other_classes(store, rejected)
    return given | {row: names for row, names in instead.items() if not given.get(row)}


def clip_history(store: StoreView, row: int) -> list[HistoryEntry]:
    """Return every action on one clip, for any class, oldest first."""
    events = store.events
    clips = store.clips
    clip_events = event_state.events_of(events, clips, np.array([row]))
    events_by_action: defaultdict[int, list[int]] = defaultdict(list)
    for index in clip_events.tolist():
        events_by_action[int(events.action[index])].append(index)
    valid = {
        kind: event_state.valid_events(events, clips, clip_events, kind, class_name=None)
        for kind in set(events.kind.tolist(clip_events))
    }
    entries = []
    for indices in events_by_action.values():
        first = indices[0]
        # An action has one event for each that it replaces, and these all read the same.
        parts = dict.fromkeys(_describe(store, index) for index in indices)
        entry = HistoryEntry(
            time=utc_datetime(events.time[first]),
            reviewer=events.reviewer[first],
            description="; ".join(filter(None, parts)),
            is_valid=first in valid[events.kind[first]],
        )
        entries.append(entry)
    return entries


def utc_datetime(seconds: float) -> datetime:
    """Convert Unix seconds to a UTC date and time. An impossible value is clipped, not refused."""
    clipped = np.clip(np.nan_to_num(seconds), 0, LATEST_TIME_S)
    return datetime.fromtimestamp(float(clipped), UTC)


def _describe(store: StoreView, index: int) -> str:
    events = store.events
    kind = events.kind[index]
    class_name = events.class_name[index] or store.classes.name[0]
    if kind == EventKind.VERDICT and events.label[index] == POSSIBLE:
        return f"possible {class_name}"
    if kind == EventKind.VERDICT:
        return label_name(int(events.label[index]), class_name)
    if kind == EventKind.WITHDRAW and events.label[index] == NOT_CALL:
        return "that no was for where the box was before a colleague moved it"
    if kind == EventKind.WITHDRAW:
        return f"took back {class_name}"
    if kind == EventKind.MOVE:
        return f"moved the box to {events.call_start[index]:.2f} to {events.call_end[index]:.2f} s"
    if kind == EventKind.DELETE:
        return "deleted the box"
    if kind == EventKind.PLACE or (kind == EventKind.BOUNDS and np.isnan(events.call_end[index])):
        return ""  # part of a move
    if kind == EventKind.BOUNDS:
        return f"call from {events.call_start[index]:.2f} to {events.call_end[index]:.2f} s"
    if kind == EventKind.DRAW:
        return "drew the box"
    if kind == EventKind.UNDO:
        return "undo"
    return f"{kind}: {events.text[index]}"
