"""Telling the bands that describe a call from those that only repeat a detector's settings."""

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.store.box_places import first_place, moved_rows
from whaleview.store.schema import ClipOrigin
from whaleview.store.season_schema import DetectorKind
from whaleview.store.view import StoreView

# A detection's band is stored to a tenth of a hertz.
ROUNDING_HZ = 0.051


def known_bands_hz(store: StoreView, rows: Ints) -> Floats:
    """Return the (boxes, 2) bands of those of these clips whose band says something of the call.

    Such a band was drawn or corrected by a person, came from a table, or was measured.
    """
    clips = store.clips
    rows = rows[clips.high_hz[rows] > clips.low_hz[rows]]
    rows = rows[~_have_whole_band(store, rows) & ~_have_taught_band(store, rows)]
    return np.stack([clips.low_hz[rows], clips.high_hz[rows]], axis=1)


def _have_whole_band(store: StoreView, rows: Ints) -> Mask:
    """A detection with no pitch track gets all that its model hears of the recording.

    A table with no bands leaves that on the clips that it takes over.
    """
    clips = store.clips
    # The item that is appended is the one that `NO_RECORDING` picks.
    limits_hz = np.append(store.recordings.rate_hz / 2, np.inf)[clips.recording[rows]]
    has_whole_band = np.zeros(len(rows), bool)
    for low_hz, high_hz in zip(store.runs.low_hz, store.runs.high_hz, strict=True):
        has_bottom = np.abs(clips.low_hz[rows] - low_hz) < ROUNDING_HZ
        has_top = np.abs(clips.high_hz[rows] - np.minimum(high_hz, limits_hz)) < ROUNDING_HZ
        has_whole_band |= has_bottom & has_top
    return np.asarray(has_whole_band & (clips.origin[rows] != ClipOrigin.DRAWN))


def _have_taught_band(store: StoreView, rows: Ints) -> Mask:
    """All that a taught model finds has the band that it was taught, which would outvote new boxes.

    A scan from an old store does not say what its model heard, so its bands are left out too.
    """
    clips = store.clips
    runs = store.runs
    detections = store.detections
    is_unmeasured = np.isfinite(runs.taught_calls) | np.isnan(runs.low_hz)
    run_ids = runs.id[is_unmeasured & runs.kind.equals(DetectorKind.MODEL)]
    # Only the first detection gives a clip its box.
    found, firsts = np.unique(detections.clip, return_index=True)
    made = found[np.isin(detections.run[firsts], run_ids)]
    has_taught_band = (clips.proposed[rows] == 1) | np.isin(rows, made)
    has_taught_band &= clips.origin[rows] == ClipOrigin.SCAN
    for index in np.flatnonzero(has_taught_band & np.isin(rows, moved_rows(store.events))):
        row = int(rows[index])
        first = first_place(store.events, clips, row)
        band_hz = (clips.low_hz[row], clips.high_hz[row])
        has_taught_band[index] = (first.low_hz, first.high_hz) == band_hz
    return np.asarray(has_taught_band)
