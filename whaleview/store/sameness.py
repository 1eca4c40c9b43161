"""Decide whether two boxes in recordings mark the same sound.

They do if they overlap enough in time and band, for their size. Times are compared on the
deployment's timeline, so the two may be in different files that overlap.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import NO_RECORDING, Recordings

NO_MATCH = -1
MIN_SHARE_OF_SHORTER = 0.5
# Analysts' boxes are loose, but a selection around a whole bout does not stand for each call.
MIN_SHARE_OF_LONGER = 0.15
MIN_SHARE_OF_NARROWER_BAND = 0.3
# Of their extents in time and band. A loose box holds a tight one, but a long tone only crosses
# a short call.
MIN_SHARE_OF_SMALLER_AREA = 0.3
# A drawn box brings a verdict and its edges, which another sound must never get.
DRAWN_SHARE_OF_LONGER = 0.3
DRAWN_SHARE_OF_WIDER_BAND = 0.2
DRAWN_SHARE_OF_SMALLER_AREA = 0.45
# A detector's band is that of the contour, which has no width for a flat tone.
BAND_MARGIN = 0.1
# A row with a single time marks some moment of a sound that lasts about this long.
POINT_S = 1.0
# Names give whole seconds, so two files that hold one sound may disagree on its time by this.
NAME_TIME_ERROR_S = 1.0
# A box is compared with at most this many on each side, so that piles of boxes stay quick.
MAX_NEIGHBOURS = 16
# Places and times are sorted as one integer, of which these low bits are the milliseconds.
TIME_BITS = 43


class ClipsAndRecordings(Protocol):
    """A store, or its contents."""

    @property
    def clips(self) -> Clips: ...
    @property
    def recordings(self) -> Recordings: ...


@dataclass(frozen=True, eq=False)
class _Boxes:
    """Some rows of a table of clips, placed on their deployments' timelines."""

    clips: Clips
    rows: Ints
    starts_s: Floats
    ends_s: Floats
    file_starts_s: Floats
    file_ends_s: Floats

    @classmethod
    def of(cls, clips: Clips, rows: Ints, recordings: Recordings) -> "_Boxes":
        rows = rows[(clips.recording[rows] != NO_RECORDING) & (clips.end[rows] >= 0)]
        recording_rows = clips.recording[rows]
        file_starts_s = np.nan_to_num(recordings.timeline_starts_s(recording_rows))
        margins_s = np.where(clips.start[rows] == clips.end[rows], POINT_S / 2, 0)
        return cls(
            clips=clips,
            rows=rows,
            starts_s=file_starts_s + clips.start[rows] - margins_s,
            ends_s=file_starts_s + clips.end[rows] + margins_s,
            file_starts_s=file_starts_s,
            file_ends_s=file_starts_s + recordings.duration[recording_rows],
        )

    def column(self, name: str, positions: Ints) -> Floats:
        return np.asarray(self.clips.array(name)[self.rows[positions]])

    def reach_s(self) -> tuple[Floats, Floats]:
        """Return the earliest and latest times at which the same sound's box can start."""
        longest_s = (self.ends_s - self.starts_s) / MIN_SHARE_OF_LONGER
        return self.starts_s - longest_s - NAME_TIME_ERROR_S, self.ends_s + NAME_TIME_ERROR_S


def match_sounds(store: ClipsAndRecordings, boxes: Clips, allowed: Mask | None = None) -> Ints:
    """Return, for each box, the row of the clip that is the same sound, or `NO_MATCH`.

    No two boxes get the same clip, and the closest pairs are made first. Boxes on two different
    chosen channels never match, because a verdict on one says nothing of the other. `allowed`
    says which of the store's clips may be matched. If either box was drawn, each must cover more
    of the other.
    """
    matches = np.full(len(boxes), NO_MATCH)
    recordings = store.recordings
    new = _Boxes.of(boxes, np.arange(len(boxes)), recordings)
    if not len(new.rows):
        return matches
    clips = store.clips
    earliest_s, latest_s = new.reach_s()
    file_starts_s = np.nan_to_num(recordings.timeline_starts_s())
    starts_s = file_starts_s[clips.recording] + clips.start
    is_near = (starts_s >= earliest_s.min()) & (starts_s <= latest_s.max() + POINT_S)
    is_near &= (clips.removed == 0) & (True if allowed is None else allowed)
    old = _Boxes.of(clips, np.flatnonzero(is_near), recordings)

    in_new, in_old, closeness = _pairs(new, old, recordings, is_strict_if_drawn=True)
    can_share_channel = new.column("channel", in_new) == old.column("channel", in_old)
    can_share_channel |= new.column("any_channel", in_new) + old.column("any_channel", in_old) > 0
    order = np.flatnonzero(can_share_channel)
    order = order[np.argsort(-closeness[order], kind="stable")]
    in_new = in_new[order]
    in_old = in_old[order]
    while len(in_new):
        # A pair that is the closest for both of its boxes is one that a greedy choice would make.
        best = np.intersect1d(
            np.unique(in_new, return_index=True)[1], np.unique(in_old, return_index=True)[1]
        )
        matches[new.rows[in_new[best]]] = old.rows[in_old[best]]
        is_open = ~np.isin(in_new, in_new[best]) & ~np.isin(in_old, in_old[best])
        in_new = in_new[is_open]
        in_old = in_old[is_open]
    return matches


def distinct_sounds(store: ClipsAndRecordings, rows: Ints, apart: Ints | None = None) -> Ints:
    """Return these rows, without those that repeat the sound of an earlier one.

    A sound can have two clips if it is on two channels, or in files that were only later found to
    overlap. Tables' rows on one channel of one file are different sounds, unless their times are
    the very same, or one is among `apart`, for which its table no longer speaks.
    """
    boxes = _Boxes.of(store.clips, rows, store.recordings)
    first, second, closeness = _pairs(boxes, boxes, store.recordings)
    is_repeat = closeness == 1
    for positions in (first, second):
        is_repeat |= boxes.column("origin", positions) != ClipOrigin.TABLE
        if apart is not None:
            is_repeat |= np.isin(boxes.rows[positions], apart)
    for name in ("recording", "channel"):
        is_repeat |= boxes.column(name, first) != boxes.column(name, second)
    is_repeat &= boxes.rows[first] < boxes.rows[second]
    return rows[~np.isin(rows, boxes.rows[second[is_repeat]])]


def _pairs(
    first: _Boxes, second: _Boxes, recordings: Recordings, is_strict_if_drawn: bool = False
) -> tuple[Ints, Ints, Floats]:
    """Return the positions of the pairs that are one sound, whatever their channels.

    The third array is each pair's overlap in time as a share of their union.
    """
    in_first, in_second = _nearby_pairs(first, second, recordings)
    starts_s = np.stack([first.starts_s[in_first], second.starts_s[in_second]])
    ends_s = np.stack([first.ends_s[in_first], second.ends_s[in_second]])
    shorter_s, longer_s = np.sort(ends_s - starts_s, axis=0)
    overlaps_s = ends_s.min(axis=0) - starts_s.max(axis=0)
    closeness = overlaps_s / (ends_s.max(axis=0) - starts_s.min(axis=0))

    middles_s = (starts_s + ends_s).mean(axis=0) / 2
    is_in_two_files = first.column("recording", in_first) != second.column("recording", in_second)
    for boxes, positions in ((first, in_first), (second, in_second)):
        is_in_two_files &= middles_s > boxes.file_starts_s[positions] + NAME_TIME_ERROR_S
        is_in_two_files &= middles_s < boxes.file_ends_s[positions] - NAME_TIME_ERROR_S
    overlaps_s = np.minimum(overlaps_s + NAME_TIME_ERROR_S * is_in_two_files, shorter_s)
    is_same = overlaps_s >= MIN_SHARE_OF_SHORTER * shorter_s
    origins = np.stack([first.column("origin", in_first), second.column("origin", in_second)])
    is_strict = is_strict_if_drawn & np.any(origins == ClipOrigin.DRAWN, axis=0)
    is_same &= (
        overlaps_s >= np.where(is_strict, DRAWN_SHARE_OF_LONGER, MIN_SHARE_OF_LONGER) * longer_s
    )

    lows_hz = np.stack([first.column("low_hz", in_first), second.column("low_hz", in_second)])
    highs_hz = np.stack([first.column("high_hz", in_first), second.column("high_hz", in_second)])
    lows_hz *= 1 - BAND_MARGIN
    highs_hz *= 1 + BAND_MARGIN
    shared_hz = highs_hz.min(axis=0) - lows_hz.max(axis=0)
    # An unknown band is NaN, and so is never too far away.
    widths_hz = highs_hz - lows_hz
    is_same &= ~(shared_hz < MIN_SHARE_OF_NARROWER_BAND * widths_hz.min(axis=0))
    is_same &= ~(is_strict & (shared_hz < DRAWN_SHARE_OF_WIDER_BAND * widths_hz.max(axis=0)))
    area_share = np.where(is_strict, DRAWN_SHARE_OF_SMALLER_AREA, MIN_SHARE_OF_SMALLER_AREA)
    is_same &= ~(
        overlaps_s * shared_hz < area_share * ((ends_s - starts_s) * widths_hz).min(axis=0)
    )
    return in_first[is_same], in_second[is_same], closeness[is_same]


def _nearby_pairs(first: _Boxes, second: _Boxes, recordings: Recordings) -> tuple[Ints, Ints]:
    """Return the positions of the pairs that are in one place, and close enough to be compared."""
    recording_rows = np.concatenate([one.clips.recording[one.rows] for one in (first, second)])
    distinct, recording_of_box = np.unique(recording_rows, return_inverse=True)
    # A recording with no time or deployment is a place of its own.
    is_placed = np.isfinite(recordings.name_time[distinct])
    is_placed &= ~recordings.deployment.equals("", distinct)
    own_places = len(distinct) + np.arange(len(distinct))
    places = np.where(is_placed, recordings.deployment.ranks(distinct), own_places)
    places = np.unique(places, return_inverse=True)[1][recording_of_box]
    first_places, second_places = np.split(places, [len(first.rows)])

    keys = _sort_keys(second_places, second.starts_s)
    order = np.argsort(keys, kind="stable")
    earliest_s, latest_s = first.reach_s()
    begins, middles, ends = (
        np.searchsorted(keys[order], _sort_keys(first_places, times_s))
        for times_s in (earliest_s, first.starts_s, latest_s)
    )
    begins = np.maximum(begins, middles - MAX_NEIGHBOURS)
    counts = np.minimum(ends, middles + MAX_NEIGHBOURS) - begins
    in_first = np.repeat(np.arange(len(counts)), counts)
    offsets = np.arange(len(in_first)) - (np.cumsum(counts) - counts)[in_first]
    return in_first, order[begins[in_first] + offsets]


def _sort_keys(places: Ints, times_s: Floats) -> Ints:
    milliseconds = np.clip(times_s * 1000 + 2 ** (TIME_BITS - 1), 0, 2**TIME_BITS - 1)
    return np.asarray((places.astype(np.int64) << TIME_BITS) + milliseconds.astype(np.int64))
