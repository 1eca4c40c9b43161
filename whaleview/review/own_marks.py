"""Tell what a reviewer did to a clip on a random page from what was there before."""

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.evaluation import recall
from whaleview.store import box_events, event_state
from whaleview.store.clip_classes import class_states
from whaleview.store.schema import ClipOrigin, EventKind
from whaleview.store.view import StoreView


def own_actions(store: StoreView, row: int, reviewer: str) -> list[int]:
    """Return the reviewer's marks on random pages, and moves since the first, the latest first."""
    events = store.events
    own = _standing(store, row, EventKind.DRAW, EventKind.VERDICT, EventKind.MOVE)
    own = own[events.reviewer.equals(reviewer, own)]
    is_mark = events.queue.equals(recall.QUEUE, own)
    is_later_move = events.kind.equals(EventKind.MOVE, own) & (np.cumsum(is_mark) > 0)
    return list(dict.fromkeys(events.action[own[is_mark | is_later_move]][::-1].tolist()))


def is_made_of(store: StoreView, row: int, actions: list[int]) -> bool:
    """Return whether no table, detector or other action has anything to do with a clip."""
    if store.clips.origin[row] != ClipOrigin.DRAWN or box_events.is_detection(store, row):
        return False
    marks = store.events.action[_standing(store, row, EventKind.DRAW, EventKind.VERDICT)]
    return set(marks.tolist()) <= set(actions) and not _is_annotated(store, row)


def has_edges_of_another(store: StoreView, row: int, reviewer: str) -> bool:
    """Return whether a colleague or a table of annotations gave a clip its edges."""
    shapings = _standing(store, row, EventKind.DRAW, EventKind.MOVE, EventKind.BOUNDS)
    if len(shapings):
        is_own = store.events.reviewer.equals(reviewer, shapings)
        # A drawing that left the edges as they were has not made them the reviewer's.
        if not is_own.all() or store.events.kind.equals(EventKind.MOVE, shapings).any():
            return not is_own.all()
    is_only_found = box_events.is_detection(store, row) and not _is_annotated(store, row)
    return bool(store.clips.origin[row] == ClipOrigin.TABLE and not is_only_found)


def _is_annotated(store: StoreView, row: int) -> bool:
    states = class_states(store, np.array([row]))
    has_label = store.clips.original_label[row] != UNLABELLED
    return bool(has_label or any(state.is_listed[0] for state in states))


def _standing(store: StoreView, row: int, *kinds: EventKind) -> Ints:
    among = event_state.events_of(store.events, store.clips, np.array([row]))
    return np.sort(np.concatenate([event_state.not_undone(store.events, among, k) for k in kinds]))
