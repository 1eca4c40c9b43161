"""Undo and redo. Each is a new event in the store; nothing is ever erased."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from whaleview.base.arrays import Ints
from whaleview.store.schema import EventKind
from whaleview.store.store import Store

MAX_UNDO_DEPTH = 10_000


@dataclass(frozen=True, eq=False)
class Change:
    """One thing that the reviewer did, with all that is needed to do it again."""

    kind: EventKind
    rows: Ints
    values: Mapping[str, Any]  # the event's columns
    description: str


class UndoStack:
    """If a save fails, the error passes through and the stack stays as it was."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._done: deque[tuple[Change, int]] = deque(maxlen=MAX_UNDO_DEPTH)  # with their actions
        self._undone: list[Change] = []

    def do(self, change: Change, reviewer: str) -> None:
        self._record(change, reviewer)
        self._undone.clear()

    def undo(self, reviewer: str) -> Change | None:
        """Withdraw the latest change and return it, or None if there is none."""
        if not self._done:
            return None
        change, action = self._done[-1]
        self._store.undo(action, reviewer)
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
        action = self._store.record(change.kind, change.rows, reviewer, **change.values)
        self._done.append((change, action))
