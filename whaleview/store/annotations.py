"""What reviewers have said about clips, as plain values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import label_name
from whaleview.store import event_state
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

Rows = Sequence[int] | Ints | None


@dataclass(frozen=True)
class HistoryEntry:
    time: datetime
    reviewer: str
    what: str
    in_force: bool  # False once undone, or if the clip's sound has changed


def texts(
    store: StoreView, kind: EventKind, rows: Rows = None, column: str = "text"
) -> dict[int, str]:
    """For each clip that has any, one column of its standing events of a kind."""
    events = store.current_events(kind, rows)
    found: defaultdict[int, dict[str, None]] = defaultdict(dict)
    values = getattr(store.events, column).tolist(events)
    for row, value in zip(store.events.clip[events].tolist(), values, strict=True):
        found[row][value] = None
    return {row: " | ".join(filter(None, values)) for row, values in found.items()}


def remarks(store: StoreView, kind: EventKind, rows: Rows = None) -> dict[int, str]:
    """Reasons or notes: reviewers' own, or else what a column of that name brought in."""
    described = store.clips.details.filled() if rows is None else np.asarray(rows)
    imported = {row: store.clips.details_of(row).get(kind) for row in described.tolist()}
    return {row: text for row, text in imported.items() if text} | texts(store, kind, rows)


def call_bounds(store: StoreView, rows: Rows = None) -> Floats:
    """(clips, 2): the bounds that reviewers set, in seconds from the file's start, or NaN."""
    events = store.current_events(EventKind.BOUNDS, rows)
    marked = np.stack([store.events.call_start[events], store.events.call_end[events]], axis=1)
    latest = dict(zip(store.events.clip[events].tolist(), marked, strict=True))
    wanted = np.arange(len(store)) if rows is None else np.asarray(rows)
    bounds = np.full((len(wanted), 2), np.nan)
    for index in np.flatnonzero(np.isin(wanted, list(latest))):
        bounds[index] = latest[wanted[index]]
    return bounds


def history(store: StoreView, row: int, class_name: str) -> list[HistoryEntry]:
    """Everything that was done to one clip, oldest first."""
    events, entries = store.events, {}
    own = event_state.events_of(events, store.clips, np.array([row]))
    for index in own.tolist():
        kind = events.kind[index]
        start_s, end_s = events.call_start[index], events.call_end[index]
        descriptions: dict[str, str] = {
            EventKind.VERDICT: label_name(int(events.label[index]), class_name),
            EventKind.BOUNDS: f"call from {start_s:.2f} to {end_s:.2f} s",
            EventKind.UNDO: "undo",
        }
        what = descriptions.get(kind, f"{kind}: {events.text[index]}")
        holds = index in event_state.valid_events(events, store.clips, own, kind)
        reviewer = events.reviewer[index]
        entries[events.action[index]] = HistoryEntry(
            moment(events.time[index]), reviewer, what, holds
        )
    return list(entries.values())


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(float(np.clip(np.nan_to_num(seconds), 0, 3e10)), UTC)
