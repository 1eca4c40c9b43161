"""Compute where each box is from its events, and carry its verdicts to that place.

A move gives the new place, and the first also gives the place that the box had. So a clip's span
follows from the events alone, as its label does, whatever is undone or merged.
"""

import math
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.store import event_state
from whaleview.store.contents import Contents
from whaleview.store.sameness import NO_MATCH, match_sounds
from whaleview.store.schema import OTHER_AUDIO, Clips, EventKind, Events
from whaleview.store.season_schema import EVERY_CHANNEL, Recordings

_HASH_COLUMNS = ("hash", "first_hash", "channels_hash", "first_channels_hash", "edge_change")


@dataclass(frozen=True)
class Place:
    """Where a box is. Times are seconds in the recording in which it starts."""

    recording: int
    channel: int  # `EVERY_CHANNEL` if nobody chose one
    start_s: float
    end_s: float
    low_hz: float = math.nan
    high_hz: float = math.nan

    @classmethod
    def of_clip(cls, clips: Clips, row: int) -> "Place":
        channel = EVERY_CHANNEL if clips.any_channel[row] else int(clips.channel[row])
        edges = (float(clips.array(name)[row]) for name in ("start", "end", "low_hz", "high_hz"))
        return cls(int(clips.recording[row]), channel, *edges)

    @classmethod
    def of_event(cls, events: Events, index: int) -> "Place":
        names = ("call_start", "call_end", "low_hz", "high_hz")
        edges = (float(events.array(name)[index]) for name in names)
        return cls(int(events.recording[index]), int(events.channel[index]), *edges)

    def as_event(self, kind: EventKind, row: int) -> Events:
        return Events(
            1,
            kind=kind,
            clip=row,
            recording=self.recording,
            channel=self.channel,
            call_start=self.start_s,
            call_end=self.end_s,
            low_hz=self.low_hz,
            high_hz=self.high_hz,
        )

    def as_clip(self, recordings: Recordings, name: str = "") -> Clips:
        return Clips(
            1,
            name=name,
            path=recordings.path.encoded[self.recording],
            recording=self.recording,
            whole_file=0,
            channel=max(self.channel, 0),
            any_channel=self.channel == EVERY_CHANNEL,
            start=self.start_s,
            end=self.end_s,
            low_hz=self.low_hz,
            high_hz=self.high_hz,
        )


def are_one_sound(first: Place, second: Place, recordings: Recordings) -> bool:
    """Return whether boxes at these two places would be one clip."""
    scratch = Contents(clips=first.as_clip(recordings), recordings=recordings)
    return bool(match_sounds(scratch, second.as_clip(recordings))[0] != NO_MATCH)


def moved_rows(events: Events) -> Ints:
    """Return the clips that have ever been moved, in ascending order."""
    return np.unique(events.clip[events.kind.equals(EventKind.MOVE)])


def first_place(events: Events, clips: Clips, row: int) -> Place:
    """Return where a box was before anyone moved it."""
    firsts = _first_places(events, event_state.events_of(events, clips, np.array([row])))
    return Place.of_event(events, firsts[0]) if len(firsts) else Place.of_clip(clips, row)


def changes_sound(contents: Contents, row: int, place: Place) -> bool:
    """Return whether a box would be on another sound at this place than it is now.

    Any two places will do that both keep to the sound that it was first on.
    """
    recordings = contents.recordings
    present = Place.of_clip(contents.clips, row)
    if are_one_sound(present, place, recordings):
        return False
    first = first_place(contents.events, contents.clips, row)
    return not all(are_one_sound(first, one, recordings) for one in (present, place))


def at_first_places(contents: Contents, is_wanted: Mask | None = None) -> Clips:
    """Return the clips with the moved ones, or the wanted of those, where they were at first."""
    events = contents.events
    firsts = _first_places(events, np.arange(len(events)))
    if is_wanted is not None:
        firsts = firsts[is_wanted[events.clip[firsts]]]
    if not len(firsts):
        return contents.clips
    scratch = contents.snapshot()
    _put_places(scratch, firsts)
    return scratch.clips


def rows_apart_from_tables(events: Events, clips: Clips, rows: Ints) -> Ints:
    """Return those of these clips that another table's row may have been put on top of.

    They have been moved clear of where they were, or came back by a merge after being deleted.
    """
    among = event_state.events_of(events, clips, rows)
    firsts = events.take(_first_places(events, among))
    has_left = firsts.recording != clips.recording[firsts.clip]
    has_left |= firsts.call_start > clips.end[firsts.clip]
    has_left |= firsts.call_end < clips.start[firsts.clip]
    deletions = event_state.not_undone(events, among, EventKind.DELETE)
    return np.append(firsts.clip[has_left], events.clip[deletions])


def current_moves(events: Events, among: Ints) -> Ints:
    """Return the moves that were neither undone nor replaced. A merge can leave a clip several."""
    return event_state.not_replaced(events, event_state.not_undone(events, among, EventKind.MOVE))


def update_places(contents: Contents, among: Ints) -> None:
    """Put each box that these events concern where they say. They must be all of its events."""
    events = contents.events
    firsts = _first_places(events, among)
    if len(firsts):
        # Of two people's moves, neither is wrong, so the later one holds.
        latest_first = np.append(current_moves(events, among)[::-1], firsts)
        _put_places(contents, _first_for_each_clip(events, latest_first))


def _first_places(events: Events, among: Ints) -> Ints:
    chosen = among[events.kind.equals(EventKind.PLACE, among)]
    in_order = chosen[np.lexsort((events.action[chosen], events.time[chosen]))]
    return _first_for_each_clip(events, in_order)


def _first_for_each_clip(events: Events, chosen: Ints) -> Ints:
    return np.asarray(chosen[np.unique(events.clip[chosen], return_index=True)[1]])


def _put_places(contents: Contents, chosen: Ints) -> None:
    """Give the clips of these events their places. A column is written only if it differs."""
    clips = contents.clips
    places = contents.events.take(chosen)
    rows = places.clip
    has_other_audio = np.zeros(len(rows), bool)
    columns = {
        "recording": places.recording,
        "channel": np.where(places.channel == EVERY_CHANNEL, clips.channel[rows], places.channel),
        "start": places.call_start,
        "end": places.call_end,
        "low_hz": places.low_hz,
        "high_hz": places.high_hz,
    }
    for name, values in columns.items():
        old = clips.array(name)[rows]
        differs = (old != values) & ~(np.isnan(old) & np.isnan(values))
        if not differs.any():
            continue
        clips.put(name, rows[differs], values[differs])
        if name == "recording":
            clips.put("path", rows[differs], contents.recordings.path.encoded[values[differs]])
        if name not in ("low_hz", "high_hz"):
            has_other_audio |= differs
    if has_other_audio.any():
        _carry_events(contents, rows[has_other_audio])


def _carry_events(contents: Contents, rows: Ints) -> None:
    """Make these clips unread, so that what applies to them applies to the audio found next.

    What had stopped applying, because their files were replaced, must not come back with that.
    """
    clips = contents.clips
    events = contents.events
    among = event_state.events_of(events, clips, rows)
    hashes = np.where(event_state.are_for_present_audio(events, clips, among), 0, OTHER_AUDIO)
    if np.any(events.hash[among] != hashes):
        events.put("hash", among, hashes)
    changed = rows[clips.has_changed(rows)]
    if len(changed):
        clips.put("original_label", changed, UNLABELLED)
        imported = contents.imported_labels
        imported.put("label", np.isin(imported.clip, changed), UNLABELLED)
    for name in _HASH_COLUMNS:
        if clips.array(name)[rows].any():
            clips.put(name, rows, 0)
