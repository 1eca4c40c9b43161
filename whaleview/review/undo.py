"""Undo and redo. Each is a new event in the store; nothing is ever erased."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.store.disk import SaveFailed
from whaleview.store.schema import Clips, EventKind
from whaleview.store.store import Store

MAX_UNDO_DEPTH = 10_000


@dataclass(frozen=True, eq=False)
class Change:
    """One thing that the reviewer did, with all that is needed to do it again."""

    kind: EventKind
    rows: Ints
    values: Mapping[str, Any]  # the event's columns
    description: str
    class_name: str  # that was chosen at the time
    instead: str | None = None  # the class for which a no also gives a yes
    # A verdict clears the reasons that were given for the verdicts that it reverses.
    outdated_reasons: Ints = field(default_factory=lambda: np.zeros(0, int))


class UndoStack:
    """If a save fails, the error passes through and the stack stays as it was."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Each change, with the store's actions that made it.
        self._done: deque[tuple[Change, list[int]]] = deque(maxlen=MAX_UNDO_DEPTH)
        self._undone: list[Change] = []

    def do(self, change: Change, reviewer: str) -> None:
        self._record(change, reviewer)
        self._undone.clear()

    def draw(self, box: Clips, verdict: Change, reviewer: str) -> None:
        """Add a clip together with its verdict, whose one row must be the store's next.

        Undoing this removes the clip. Giving the verdict again brings it back.
        """
        _, action = self._store.add_box(box, reviewer, **verdict.values)
        self._done.append((verdict, [action]))
        self._undone.clear()

    def undo(self, reviewer: str) -> Change | None:
        """Withdraw the latest change and return it, or None if there is none."""
        if not self._done:
            return None
        change, actions = self._done[-1]
        while actions:
            self._store.undo(actions[-1], reviewer)
            actions.pop()
        self._done.pop()
        self._undone.append(change)
        return change

    def redo(self, reviewer: str) -> Change | None:
        """Make the latest undone change again and return it, or None if there is none."""
        if not self._undone:
            return None
        self._record(self._undone[-1], reviewer)
        return self._undone.pop()

    def _record(self, change: Change, reviewer: str) -> None:
        action = self._store.record(
            change.kind, change.rows, reviewer, change.class_name, change.instead, **change.values
        )
        actions = [action]
        self._done.append((change, actions))
        if len(change.outdated_reasons):
            # The verdict is on disk, so a failure here must not report it as unsaved.
            with suppress(SaveFailed):
                rows = change.outdated_reasons
                actions.insert(0, self._store.record(EventKind.REASON, rows, reviewer, text=""))
