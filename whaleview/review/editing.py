"""Undo and redo. Each is a new event in the store; nothing is ever erased."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from whaleview.base.arrays import Ints
from whaleview.store.store import Store

DEPTH = 10_000


@dataclass(frozen=True, eq=False)
class Change:
    kind: bytes
    rows: Ints
    values: Mapping[str, Any]
    description: str


class History:
    """If a save fails, the error passes through and both stacks stay as they were."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._done: deque[tuple[Change, int]] = deque(maxlen=DEPTH)
        self._undone: list[Change] = []

    def do(self, change: Change, reviewer: str) -> None:
        self._apply(change, reviewer)
        self._undone.clear()

    def undo(self, reviewer: str) -> Change | None:
        if not self._done:
            return None
        self._store.undo(self._done[-1][1], reviewer)
        self._undone.append(self._done.pop()[0])
        return self._undone[-1]

    def redo(self, reviewer: str) -> Change | None:
        if not self._undone:
            return None
        self._apply(self._undone[-1], reviewer)
        return self._undone.pop()

    def _apply(self, change: Change, reviewer: str) -> None:
        self._done.append(
            (change, self._store.record(change.kind, change.rows, reviewer, **change.values))
        )
