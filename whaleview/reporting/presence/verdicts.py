"""Which clips count as calls of the selected class, and which still wait for a verdict."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.reporting.presence.calendar import Calendar
from whaleview.store.box_places import rows_apart_from_tables
from whaleview.store.queries import awaits_verdict, recordings_of_clips
from whaleview.store.sameness import distinct_sounds
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView


def verified_calls(
    store: StoreView, calendar: Calendar, label: int = CALL, among: Ints | None = None
) -> Ints:
    """Return a row for each sound with this verdict. A table's label may be a detector's guess.

    A humpback's song is a humpback too, so a class for a whole species includes its call types.
    A verdict on a whole file adds nothing to the same verdict on a sound in that file.
    """
    has_verdict = _has_verdict(store, label)
    for call_type in _call_types(store):
        has_verdict |= _has_verdict(call_type, label)
    has_verdict[calendar.replaced_clips(store)] = False
    rows = np.flatnonzero(has_verdict) if among is None else among[has_verdict[among]]
    rows = _without_files_around(store, rows, has_verdict)
    return distinct_sounds(store, rows, rows_apart_from_tables(store.events, store.clips, rows))


def pending(store: StoreView, calendar: Calendar | None = None) -> Ints:
    """Return the rows that are up for review and have no verdict, or have verdicts that conflict.

    Clips in recordings that are left out of the effort need no verdict. Nor does a whole file that
    has become a recording, unless something says that it may hold a call. A calendar knows of the
    clips whose audio has been replaced since their verdict. A sound that may be a humpback's song
    may be a humpback, so a class for a whole species also waits for its call types.
    """
    clips = store.clips
    is_waiting = _are_waiting(store, calendar)
    is_candidate = store.candidates
    for call_type in _call_types(store):
        is_candidate |= call_type.candidates & _are_waiting(call_type, calendar)
    rows = np.flatnonzero(is_waiting & is_candidate)
    recordings = recordings_of_clips(store, rows)
    is_in_recording = recordings != NO_RECORDING
    is_excused = is_in_recording & (clips.whole_file[rows] == 1)
    files = rows[is_excused]
    is_excused[is_excused] = (
        np.isin(clips.label[files], (UNLABELLED, NOT_CALL))
        & (clips.conflict[files] == 0)
        & ~np.isin(files, store.detections.clip)
    )
    is_excused[is_in_recording] |= store.recordings.left_out[recordings[is_in_recording]] == 1
    return np.asarray(rows[~is_excused])


def _call_types(store: StoreView) -> list[StoreView]:
    """Return the store for each other class that the selected one includes."""
    selected = store.classes.require(store.class_name)
    return [
        store.for_class(other.name)
        for other in store.classes.all()
        if other.name != selected.name and selected.includes(other)
    ]


def _are_waiting(store: StoreView, calendar: Calendar | None) -> Mask:
    is_waiting = awaits_verdict(store)
    if calendar is not None:
        is_waiting[calendar.replaced_clips(store)] = True
    return is_waiting


def _without_files_around(store: StoreView, rows: Ints, has_verdict: Mask) -> Ints:
    """Return these rows, without the whole files in which a span has the verdict."""
    clips = store.clips
    files = rows[clips.whole_file[rows] == 1]
    if not len(files):
        return rows
    spans = np.flatnonzero(has_verdict & (clips.whole_file == 0))
    if not len(spans):
        return rows
    recordings = recordings_of_clips(store, files)
    has_span = (recordings != NO_RECORDING) & np.isin(recordings, clips.recording[spans])
    loose = spans[clips.recording[spans] == NO_RECORDING]
    has_span |= np.isin(clips.path.encoded[files], clips.path.encoded[loose])
    return np.asarray(rows[~np.isin(rows, files[has_span])])


def _has_verdict(store: StoreView, label: int) -> Mask:
    clips = store.clips
    return np.asarray(store.reviewed & (clips.label == label) & (clips.removed == 0))
