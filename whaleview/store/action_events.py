"""Compose the events of one action. `Store` stamps them, and adds them to the journal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Ints, distinct
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.store import box_events, event_state
from whaleview.store.box_places import Place
from whaleview.store.contents import Contents
from whaleview.store.event_values import EventValue, storable
from whaleview.store.naming import with_unique_names
from whaleview.store.schema import ClipOrigin, Clips, EventKind, Events

Values = Mapping[str, EventValue]


class CannotBeUndone(WhaleviewError):
    """Later work depends on an action, and always will."""


@dataclass(frozen=True, eq=False)
class ActionEvents:
    """Each method returns the parts of an action, or raises an error that says why it cannot be."""

    contents: Contents
    ensure_class: Callable[[str | None], str]  # names a class, and with None the selected one

    def on_clips(
        self,
        kind: EventKind,
        rows: Ints,
        class_name: str | None,
        instead: str | None,
        values: Values,
    ) -> list[Events]:
        """Give ascending rows a verdict, reason, note or bounds, as `Store.record` describes."""
        hashes = self.contents.clips.hash[rows]
        events = Events(len(rows), kind=kind, clip=rows, hash=hashes, **_encoded(values))
        own_class = self.ensure_class(class_name)
        parts = [self._replacing_current(events, own_class)]
        other_class = None
        if instead is not None:
            other_class = self.ensure_class(self._checked_instead(instead, own_class))
            # The score and queue that were on screen say nothing about the other class.
            yeses = Events(len(rows), kind=kind, clip=rows, hash=events.hash, label=CALL)
            parts.append(self._replacing_current(yeses, other_class))
        if kind == EventKind.VERDICT:
            reversed_rows = rows if instead else rows[events.label != NOT_CALL]
            parts += self._withdrawals(reversed_rows, own_class, other_class)
        return parts

    def new_box(
        self, box: Clips, class_name: str | None, values: Values
    ) -> tuple[Clips, list[Events]]:
        """Draw a box that is to be the next clip. Returns that clip too."""
        contents = self.contents
        added = with_unique_names(contents.clips, box)
        added.put("origin", 0, ClipOrigin.DRAWN)
        added.put("whole_file", 0, 0)
        require(len(added) == 1 and added.are_valid(), "That is not a box that a clip can have.")
        require(added.recording[0] < len(contents.recordings), "That is not one of the recordings.")
        drawing = self._drawing(len(contents.clips), class_name, values)
        drawing.put("hash", 0, added.hash[0])
        if "label" not in values:
            return added, [drawing]
        about = {name: drawing.array(name) for name in ("clip", "hash", "class_name")}
        return added, [drawing, Events(1, kind=EventKind.VERDICT, **about, **_encoded(values))]

    def redrawing(self, row: int, class_name: str | None, values: Values) -> list[Events]:
        require(0 <= row < len(self.contents.clips), "That is not a clip of this store.")
        return self._on_box(row, [self._drawing(row, class_name, values)], class_name, values)

    def move(self, row: int, place: Place) -> list[Events]:
        return self._on_box(row, box_events.move_events(self.contents, row, place), None, {})

    def deletion(self, row: int, class_name: str | None, values: Values) -> list[Events]:
        deletion = box_events.delete_events(self.contents, row)
        is_detection = box_events.is_detection(self.contents, row)
        verdict = {**values, "label": NOT_CALL} if is_detection else {}
        return self._on_box(row, [deletion], class_name, verdict)

    def undoing(self, action: int) -> list[Events]:
        events = self.contents.events
        own = np.flatnonzero(events.action == action)
        require(len(own) and events.kind[own[0]] != EventKind.UNDO, "Nothing to undo.")
        if box_events.undo_would_leave_detection(self.contents, action):
            raise CannotBeUndone(
                "That move cannot be undone, because a detector has since found the sound"
                " that the box was moved to."
            )
        rows = distinct(events.clip[own])
        hashes = self.contents.clips.hash[rows]
        return [Events(len(rows), kind=EventKind.UNDO, clip=rows, hash=hashes, replaces=action)]

    def _drawing(self, row: int, class_name: str | None, values: Values) -> Events:
        event_name = self.contents.classes.event_name(self.ensure_class(class_name))
        queue = storable("queue", values.get("queue", ""))
        return Events(1, kind=EventKind.DRAW, clip=row, class_name=event_name, queue=queue)

    def _on_box(
        self, row: int, parts: list[Events], class_name: str | None, verdict: Values
    ) -> list[Events]:
        """Complete an action on one clip, with a verdict if that has a label."""
        for part in parts:
            part.put("hash", slice(None), self.contents.clips.hash[row])
        if "label" in verdict:
            parts += self.on_clips(EventKind.VERDICT, np.array([row]), class_name, None, verdict)
        return parts

    def _checked_instead(self, text: str, class_name: str) -> str:
        own = self.contents.classes.require(class_name)
        other = self.contents.classes.known_or_new(text)
        require(other.name != own.name, f"{own.name} is the class that is being judged.")
        # A humpback that is not song is possible, but not song that is not a humpback.
        require(
            not own.includes(other),
            f"{other.name} is a kind of {own.name}, so it cannot be that instead.",
        )
        return other.name

    def _withdrawals(self, rows: Ints, class_name: str, kept: str | None) -> list[Events]:
        """Return any events that take back what these clips were instead, but for one class."""
        classes = self.contents.classes
        events = self.contents.events
        if len(classes) == 1 or not len(rows):
            return []
        among = event_state.events_of(events, self.contents.clips, rows)
        yeses = events.take(
            event_state.yeses_instead(events, among, classes.event_name(class_name))
        )
        if kept is not None:
            yeses = yeses.take(~yeses.class_name.equals(classes.event_name(kept)))
        withdrawals = Events(
            len(yeses),
            kind=EventKind.WITHDRAW,
            clip=yeses.clip,
            hash=yeses.hash,
            replaces=yeses.action,
            class_name=yeses.class_name.encoded,
        )
        return [withdrawals] if len(withdrawals) else []

    def _replacing_current(self, events: Events, class_name: str) -> Events:
        """Return events of one kind, for ascending clips, as they replace the current ones.

        There is a row for each event that is replaced, and one for each clip that has none.
        """
        clips = self.contents.clips
        earlier = self.contents.events
        kind = EventKind(events.kind[0])
        event_name = self.contents.classes.event_name(class_name)
        among = event_state.events_of(earlier, clips, events.clip)
        replaced = event_state.current_events(earlier, clips, among, kind, event_name)
        positions = np.searchsorted(events.clip, earlier.clip[replaced])
        others = np.delete(np.arange(len(events)), positions)
        result = events.take(np.concatenate([positions, others]))
        result.put("replaces", slice(len(replaced)), earlier.action[replaced])
        if kind == EventKind.VERDICT:
            result.put("class_name", slice(None), event_name)
        return result


def _encoded(values: Values) -> dict[str, object]:
    return {name: storable(name, value) for name, value in values.items()}
