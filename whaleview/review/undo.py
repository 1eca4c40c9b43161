"""Undo and redo. Each is a new event in the store, but for the undoing of an import."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.store.action_events import CannotBeUndone
from whaleview.store.box_places import Place
from whaleview.store.disk import SaveFailed
from whaleview.store.reverting import ImportStep
from whaleview.store.schema import Clips, EventKind
from whaleview.store.store import Store

MAX_UNDO_DEPTH = 10_000
# Each keeps the store's tables as they were.
MAX_IMPORTS = 3
NO_ACTION = 0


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
    box: Clips | None = None  # that a drawing adds. Its one row must be the store's next
    then: tuple["Change", ...] = ()  # further steps, which are undone and redone with it
    # The store cannot undo an undoing, so a change that has one is undone by making this.
    opposite: "Change | None" = None

    @property
    def steps(self) -> tuple["Change", ...]:
        return (self, *self.then)

    @property
    def gives_verdict(self) -> bool:
        return "label" in self.values

    def with_rows(self, new_rows: Ints) -> "Change":
        return replace(
            self,
            rows=new_rows[self.rows],
            outdated_reasons=new_rows[self.outdated_reasons],
            then=tuple(step.with_rows(new_rows) for step in self.then),
            opposite=self.opposite and self.opposite.with_rows(new_rows),
        )


class UndoStack:
    """If a save fails, the error passes through and the stack stays as it was."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Each change, with the store's actions that made it.
        self._done: deque[tuple[Change, list[int]] | ImportStep] = deque(maxlen=MAX_UNDO_DEPTH)
        self._undone: list[Change | ImportStep] = []
        self._refusals: WeakKeyDictionary[ImportStep, str] = WeakKeyDictionary()
        self._is_merge_latest = False

    @property
    def next_import(self) -> ImportStep | None:
        """The import that is next to be undone, if no change came after it."""
        latest = self._done[-1] if self._done else None
        return latest if isinstance(latest, ImportStep) else None

    def take_undone_import(self) -> ImportStep | None:
        """Return the import that is next to be made again, if that is what was undone last."""
        latest = self._undone[-1] if self._undone else None
        if not isinstance(latest, ImportStep):
            return None
        self._undone.pop()
        return latest

    def add_import(self, step: ImportStep) -> None:
        self._done.append(step)
        self._undone.clear()
        self._is_merge_latest = False
        for earlier in self._imports()[:-MAX_IMPORTS]:
            self._done.remove(earlier)

    def add_merge(self) -> None:
        self.keep_imports(
            "The import cannot be undone, because another store has been merged in since."
        )
        self._is_merge_latest = self.next_import is None and bool(self._done)

    def pass_merge(self) -> bool:
        """Return, once, whether an undo is meant for a merge, and would hit an earlier change."""
        is_merge_latest, self._is_merge_latest = self._is_merge_latest, False
        return is_merge_latest

    def keep_imports(self, reason: str) -> None:
        """Refuse, for this reason, to undo any of the imports so far."""
        self._refusals.update(dict.fromkeys(self._imports(), reason))

    def require_latest_import(self, step: ImportStep) -> None:
        """Raise an error unless this import can be undone. One that never can is passed over."""
        imports = self._imports()
        if step in self._refusals:
            if step in imports:
                self._done.remove(step)
            raise WhaleviewError(self._refusals[step])
        require(step in imports, "That import can no longer be undone.")
        require(step is imports[-1], "Another import came after that one. Undo it first.")

    def take_over(self, earlier: "UndoStack", undone: ImportStep, new_rows: Ints) -> None:
        """Go on with the changes of the store that had this import, and had other rows."""
        self._refusals = earlier._refusals
        self._undone = [undone]
        for entry in earlier._done:
            if isinstance(entry, tuple):
                change, actions = entry
                self._done.append((change.with_rows(new_rows), actions))
            elif entry is not undone:
                self._done.append(entry)

    def do(self, change: Change, reviewer: str) -> None:
        self._record(change, reviewer)
        self._undone.clear()

    def undo(self, reviewer: str) -> Change | None:
        """Withdraw the latest change and return it, or None if there is none."""
        latest = self._done[-1] if self._done else None
        if not isinstance(latest, tuple):
            return None
        change, actions = latest
        if len(actions) >= len(change.steps):
            first, *then = (
                replace(step, values={"like_action": action})
                if step.kind is EventKind.MOVE
                else step
                for step, action in zip(change.steps, actions[-len(change.steps) :], strict=True)
            )
            change = replace(first, then=tuple(then))
        while actions:
            try:
                if actions[-1] != NO_ACTION:
                    self._store.undo(actions[-1], reviewer)
            except CannotBeUndone:
                self._done.pop()  # so that the changes before it can be
                raise
            actions.pop()
        self._done.pop()
        if change.opposite:
            self._record(change.opposite, reviewer)
        else:
            self._undone.append(change)
        return change

    def redo(self, reviewer: str) -> Change | None:
        """Make the latest undone change again and return it, or None if there is none."""
        latest = self._undone[-1] if self._undone else None
        if not isinstance(latest, Change):
            return None
        self._record(latest, reviewer)
        self._undone.pop()
        return latest

    def _imports(self) -> list[ImportStep]:
        return [entry for entry in self._done if isinstance(entry, ImportStep)]

    def _record(self, change: Change, reviewer: str) -> None:
        actions = [self._save(change, reviewer)]
        self._is_merge_latest = False
        # The clip outlasts an undo, so a redo draws on that one again.
        self._done.append((replace(change, box=None), actions))
        for step in change.then:
            actions.append(self._save(step, reviewer))
        rows = np.concatenate([step.outdated_reasons for step in change.steps])
        if len(rows):
            # The verdict is on disk, so a failure here must not report it as unsaved.
            with suppress(SaveFailed):
                actions.insert(0, self._store.record(EventKind.REASON, rows, reviewer, text=""))

    def _take_back(self, actions: list[int], reviewer: str) -> None:
        """Undo some actions out of turn, and forget the changes that made them."""
        for action in actions:
            with suppress(CannotBeUndone):  # a move that a detection now rests on
                self._store.undo(action, reviewer)
        kept = [
            entry
            for entry in self._done
            if isinstance(entry, ImportStep) or set(entry[1]).isdisjoint(actions)
        ]
        self._done = deque(kept, MAX_UNDO_DEPTH)

    def _save(self, change: Change, reviewer: str) -> int:
        store = self._store
        row = int(change.rows[0])
        values = change.values
        if change.kind is EventKind.UNDO:
            self._take_back(values["actions"], reviewer)
            return NO_ACTION
        if change.kind is EventKind.DRAW:
            return store.add_box(change.box or row, reviewer, change.class_name, **values)[1]
        if change.kind is EventKind.DELETE:
            return store.delete_box(row, reviewer, change.class_name, **values)
        if change.kind is EventKind.MOVE:
            place = values.get("place")
            if place is None:
                # The store's event is kept up to date when a scan changes the recordings' rows.
                is_move = store.events.kind.equals(EventKind.MOVE)
                index = np.argmax(is_move & (store.events.action == values["like_action"]))
                place = Place.of_event(store.events, int(index))
            return store.move_box(row, place, reviewer)
        return store.record(
            change.kind, change.rows, reviewer, change.class_name, change.instead, **values
        )
