"""Which clips count as calls of the selected class, and which still wait for a verdict."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL
from whaleview.reporting.presence.calendar import Calendar
from whaleview.store.sameness import distinct_sounds
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView


def verified_calls(
    store: StoreView, calendar: Calendar, label: int = CALL, among: Ints | None = None
) -> Ints:
    """Return a row for each sound with this verdict. A table's label may be a detector's guess.

    A humpback's song is a humpback too, so a class for a whole species includes its call types.
    """
    has_verdict = _has_verdict(store, label)
    selected = store.classes.require(store.class_name)
    for other in store.classes.all():
        if other.name != selected.name and selected.includes(other):
            has_verdict |= _has_verdict(store.for_class(other.name), label)
    has_verdict[calendar.replaced_clips(store)] = False
    rows = np.flatnonzero(has_verdict) if among is None else among[has_verdict[among]]
    return distinct_sounds(store, rows)


def pending(store: StoreView, calendar: Calendar | None = None) -> Ints:
    """Return the rows that are up for review and have no verdict, or have verdicts that conflict.

    Clips in recordings that are left out of the effort need no verdict. A calendar knows of the
    clips whose audio has been replaced since their verdict.
    """
    clips = store.clips
    is_waiting = ~store.reviewed | (clips.conflict == 1)
    if calendar is not None:
        is_waiting[calendar.replaced_clips(store)] = True
    rows = np.flatnonzero(is_waiting & store.candidates)
    recordings = clips.recording[rows]
    is_left_out = recordings != NO_RECORDING
    is_left_out[is_left_out] = store.recordings.left_out[recordings[is_left_out]] == 1
    return np.asarray(rows[~is_left_out])


def _has_verdict(store: StoreView, label: int) -> Mask:
    clips = store.clips
    return np.asarray(store.reviewed & (clips.label == label) & (clips.removed == 0))
