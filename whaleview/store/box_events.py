"""Build the events that move and delete a box. `Store` records them."""

from typing import Protocol

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.store import box_places, event_state
from whaleview.store.box_places import Place
from whaleview.store.contents import Contents
from whaleview.store.sameness import ClipsAndRecordings
from whaleview.store.schema import EventKind, Events
from whaleview.store.season_schema import EVERY_CHANNEL, NO_RECORDING, Detections


class BoxTables(ClipsAndRecordings, Protocol):
    """A store, or its contents."""

    @property
    def events(self) -> Events: ...
    @property
    def detections(self) -> Detections: ...


def require_box(contents: BoxTables, row: int) -> None:
    clips = contents.clips
    require(0 <= row < len(clips), "That is not a clip of this store.")
    require(
        not clips.whole_file[row] and clips.recording[row] != NO_RECORDING,
        f"{clips.name[row]} is not a box in a recording.",
    )
    require(not (clips.removed[row] or clips.deleted[row]), f"{clips.name[row]} has been deleted.")


def is_detection(contents: BoxTables, row: int) -> bool:
    return bool(np.any(contents.detections.clip == row))


def would_leave_detection(contents: BoxTables, row: int, place: Place) -> bool:
    """Return whether a run has found this clip, and a box at this place is another sound."""
    if not is_detection(contents, row):
        return False
    recordings = contents.recordings
    present = Place.of_clip(contents.clips, row)
    first = box_places.first_place(contents.events, contents.clips, row)
    # Going by the first place keeps many small steps from adding up. A box that is far from there
    # was moved before it was found.
    found = first if box_places.are_one_sound(first, present, recordings) else present
    return not box_places.are_one_sound(found, place, recordings)


def move_events(contents: Contents, row: int, place: Place) -> list[Events]:
    require_box(contents, row)
    events = contents.events
    present = Place.of_clip(contents.clips, row)
    require(0 <= place.recording < len(contents.recordings), "That is not one of the recordings.")
    require(
        (place.channel == EVERY_CHANNEL) == (present.channel == EVERY_CHANNEL),
        "A move cannot change whether a box has a channel of its own.",
    )
    require(
        not would_leave_detection(contents, row, place),
        "A detection's box must stay on the sound that the detector found.",
    )
    among = event_state.events_of(events, contents.clips, np.array([row]))
    move = place.as_event(EventKind.MOVE, row)
    parts = [_replacing(move, events.action[box_places.current_moves(events, among)])]
    if not events.kind.equals(EventKind.PLACE, among).any():
        parts.append(present.as_event(EventKind.PLACE, row))
    # An export takes a call's marked bounds in place of its box, and they are for the old box.
    bounds = event_state.current_events(events, contents.clips, among, EventKind.BOUNDS)
    if np.isfinite(events.call_start[bounds]).any():
        parts.append(_replacing(Events(1, kind=EventKind.BOUNDS, clip=row), events.action[bounds]))
    return parts


def delete_events(contents: Contents, row: int) -> Events:
    """A deletion names what it takes back, so a colleague's verdict that it never saw stands."""
    require_box(contents, row)
    events = contents.events
    among = event_state.events_of(events, contents.clips, np.array([row]))
    named = event_state.not_undone(events, among, EventKind.DRAW)
    # A detection keeps its verdicts, since the audit's may be among them.
    if not is_detection(contents, row):
        named = np.append(named, event_state.not_undone(events, among, EventKind.VERDICT))
    return _replacing(Events(1, kind=EventKind.DELETE, clip=row), np.unique(events.action[named]))


def undo_would_leave_detection(contents: Contents, action: int) -> bool:
    """Return whether the action moved a box to a sound that a run has found since."""
    events = contents.events
    own = np.flatnonzero(events.action == action)
    moves = own[events.kind.equals(EventKind.MOVE, own)]
    if not len(moves) or not is_detection(contents, row := int(events.clip[moves[0]])):
        return False
    among = event_state.events_of(events, contents.clips, np.array([row]))
    others = box_places.current_moves(events, among[events.action[among] != action])
    place = box_places.first_place(events, contents.clips, row)
    if len(others):
        place = Place.of_event(events, others[-1])
    return box_places.changes_sound(contents, row, place)


def _replacing(event: Events, actions: Ints) -> Events:
    """Return a row of the event for each action that it replaces, or the event if there is none."""
    if not len(actions):
        return event
    return event.take(np.zeros(len(actions), int)).with_columns(replaces=actions)
