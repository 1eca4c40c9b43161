"""What reviewers have said about clips, as plain values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeAlias

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import label_name
from whaleview.store import event_state
from whaleview.store.schema import EventKind, Events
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
    latest = dict(zip(store.events.clip[events].tolist(), marked, strict=True))
    wanted = np.arange(len(store)) if rows is None else np.asarray(rows)
    bounds = np.full((len(wanted), 2), np.nan)
    for index in np.flatnonzero(np.isin(wanted, list(latest))):
        bounds[index] = latest[wanted[index]]
    return bounds


def clip_history(store: StoreView, row: int, class_name: str) -> list[HistoryEntry]:
    """Return every action on one clip, oldest first."""
    events = store.events
    entry_by_action = {}
    clip_events = event_state.events_of(events, store.clips, np.array([row]))
    for index in clip_events.tolist():
        valid = event_state.valid_events(events, store.clips, clip_events, events.kind[index])
        entry_by_action[events.action[index]] = HistoryEntry(
            time=utc_datetime(events.time[index]),
            reviewer=events.reviewer[index],
            description=_describe(events, index, class_name),
            is_valid=index in valid,
        )
    return list(entry_by_action.values())


def utc_datetime(seconds: float) -> datetime:
    """Convert Unix seconds to a UTC date and time. An impossible value is clipped, not refused."""
    clipped = np.clip(np.nan_to_num(seconds), 0, LATEST_TIME_S)
    return datetime.fromtimestamp(float(clipped), UTC)


def _describe(events: Events, index: int, class_name: str) -> str:
    kind = events.kind[index]
    if kind == EventKind.VERDICT:
        return label_name(int(events.label[index]), class_name)
    if kind == EventKind.BOUNDS:
        return f"call from {events.call_start[index]:.2f} to {events.call_end[index]:.2f} s"
    if kind == EventKind.UNDO:
        return "undo"
    return f"{kind}: {events.text[index]}"
