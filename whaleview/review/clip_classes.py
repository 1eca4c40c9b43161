"""The classes under which each clip is listed, sorted and found."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView


class ClipClasses:
    """Those for which a clip is a yes. A box that is a yes for none has those that it may be."""

    def __init__(self, store: StoreView) -> None:
        self._store = store
        self._candidates: dict[str, Mask] = {}  # slow to find, and changed by no verdict
        self._event_count = len(store.events)

    def follow_store(self) -> None:
        self._candidates = {}

    def masks(self, rows: Ints) -> dict[str, Mask]:
        """Return, for each class that any of these clips has, which of them do."""
        store = self._store
        labels = store.clips.label[rows]
        masks = {store.class_name: labels == CALL, **store.other_yeses(rows)}
        is_open = ~np.any(list(masks.values()), axis=0) & (store.clips.whole_file[rows] == 0)
        is_open &= labels != NOT_CALL
        if is_open.any():
            for name in store.classes.name.tolist():
                masks[name] = masks.get(name, False) | (is_open & self._candidates_of(name)[rows])
        return {name: mask for name, mask in masks.items() if mask.any()}

    def ranks(self, rows: Ints) -> Ints:
        """Return numbers that sort clips by their first class. Those with none come last."""
        masks = self.masks(rows)
        ranks = np.full(len(rows), len(masks))
        for rank, name in reversed(list(enumerate(sorted(masks, key=str.casefold)))):
            ranks[masks[name]] = rank
        return ranks

    def _candidates_of(self, name: str) -> Mask:
        events = self._store.events
        if not events.kind.equals(EventKind.VERDICT, slice(self._event_count, None)).all():
            self._candidates = {}
        self._event_count = len(events)
        if len(self._candidates.get(name, ())) != len(self._store):
            self._candidates[name] = self._store.candidates_for(name)
        return self._candidates[name]
