"""The part of a merge that is about boxes that one store has moved or deleted."""

from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import NOT_CALL, UNLABELLED
from whaleview.store.box_places import (
    Place,
    at_first_places,
    changes_sound,
    moved_rows,
)
from whaleview.store.contents import Contents
from whaleview.store.matching import UNMATCHED, match_clips
from whaleview.store.naming import add_clips
from whaleview.store.sameness import NO_MATCH, match_sounds
from whaleview.store.schema import ClipOrigin, Clips, EventKind, Events
from whaleview.store.season_schema import Detections

WITHDRAWAL_BITS = 0x5555_5555_5555_5555
# Where a box is, and what was read there.
_BOX_COLUMNS = (
    *("origin", "path", "recording", "channel", "any_channel", "start", "end"),
    *("hash", "first_hash", "channels_hash", "first_channels_hash"),
    *("file_size", "file_modified_ns", "edge_change"),
)


def match_with_edits(
    ours: Contents, theirs: Contents, can_overlap: Mask, folder: Path
) -> tuple[Ints, Mask, int]:
    """Return what `match_clips` does and, between the two, which pairs have the very same span.

    A box that was moved or deleted is known by its history, or else by where its table or detector
    put it. Their clips and events must name our recordings.
    """
    is_our_edit = _are_edited(ours)
    is_their_edit = _are_edited(theirs)
    if not (is_our_edit.any() or is_their_edit.any()):
        rows, renamed_count = match_clips(ours.clips, theirs.clips, folder)
        return rows, rows != UNMATCHED, renamed_count
    our_rows, their_rows = _with_shared_actions(ours.events, theirs.events)
    is_wanted = (is_our_edit[our_rows] | is_their_edit[their_rows]) & can_overlap[their_rows]
    # Two people who drew at one place by chance, and one of whom moved on, have two boxes.
    our_clips, their_clips = (
        at_first_places(
            Contents(clips=one.clips, events=one.events, recordings=ours.recordings),
            one.clips.origin != ClipOrigin.DRAWN,
        )
        for one in (ours, theirs)
    )
    known = _one_to_one(our_rows[is_wanted], their_rows[is_wanted])
    rows, renamed_count = match_clips(our_clips, their_clips, folder, known)

    is_exact = rows != UNMATCHED
    edited = np.flatnonzero(is_exact)
    edited = edited[is_their_edit[edited] | is_our_edit[rows[edited]]]
    is_exact[edited] = have_same_spans(ours.clips, rows[edited], theirs.clips, edited)
    # A box at its first place is unread, so its name alone could pair it with another site's.
    is_elsewhere = our_clips.recording[rows[edited]] != their_clips.recording[edited]
    is_elsewhere &= ~np.isin(edited, known[1])
    rows[edited[is_elsewhere & ~is_exact[edited]]] = UNMATCHED
    return rows, is_exact, renamed_count


def have_same_spans(
    ours: Clips, our_rows: Ints, theirs: Clips, their_rows: Ints, with_bands: bool = False
) -> Mask:
    names = ["recording", "channel", "start", "end", *(("low_hz", "high_hz") if with_bands else ())]
    pairs = ((ours.array(name)[our_rows], theirs.array(name)[their_rows]) for name in names)
    return np.asarray(np.all([first == second for first, second in pairs], axis=0))


def take_tables_boxes(ours: Contents, theirs: Contents, rows: Ints, can_overlap: Mask) -> Mask:
    """Give a table's box to each of our detections that nobody has worked on, as an import does.

    Returns which of their clips have given theirs.
    """
    is_given = (rows != UNMATCHED) & can_overlap & (theirs.clips.origin == ClipOrigin.TABLE)
    is_given &= ~_are_edited(theirs)
    # A detector's table gives no labels, and its boxes are no better than ours.
    is_persons = np.ones(len(rows), bool)
    is_persons[theirs.detections.clip] = False
    is_persons[theirs.imported_labels.clip] = True
    is_given &= is_persons | (theirs.clips.original_label != UNLABELLED)
    is_untouched = ours.clips.origin == ClipOrigin.SCAN
    is_untouched[ours.events.clip] = False
    is_given[is_given] = is_untouched[rows[is_given]]
    given = theirs.clips.take(is_given)
    our_rows = rows[is_given]
    for name in _BOX_COLUMNS:
        ours.clips.put(name, our_rows, given.array(name))
    has_band = np.isfinite(given.low_hz + given.high_hz)
    for name in ("low_hz", "high_hz"):
        ours.clips.put(name, our_rows[has_band], given.array(name)[has_band])
    return np.asarray(is_given)


def left_with_their_sounds(
    merged: Contents, detections: Detections, clips: Clips, rows: Ints
) -> Detections:
    """Return one side's detections, with the merged store's clips in place of that side's.

    One store may have moved a box away while a run in the other found the sound that it was on.
    That detection gets a clip of its own, since a verdict on the box says nothing of it.
    """
    rows = rows.copy()
    for own_row in _on_other_sounds(merged, clips, rows, detections.clip):
        name = merged.clips.name[rows[own_row]]
        box = Place.of_clip(clips, own_row).as_clip(merged.recordings, name)
        box.put("origin", 0, ClipOrigin.SCAN)
        rows[own_row] = match_sounds(merged, box)[0]
        if rows[own_row] == NO_MATCH:
            rows[own_row] = len(merged.clips)
            add_clips(merged.clips, box)
    return detections.with_columns(clip=rows[detections.clip])


def withdrawals_of_noes(merged: Contents, unseen: Events, clips: Clips, rows: Ints) -> Events:
    """Take back one side's noes on boxes that the other, unaware, has moved to another sound.

    Such a no could hide a call. `unseen` are that side's events that the other lacked.
    """
    noes = unseen.take(unseen.kind.equals(EventKind.VERDICT) & (unseen.label == NOT_CALL))
    noes = noes.take(np.isin(noes.clip, _on_other_sounds(merged, clips, rows, noes.clip)))
    # With no random part, it is the same event in whichever store the two are merged.
    actions = noes.action ^ np.uint64(WITHDRAWAL_BITS)
    return Events(
        len(noes),
        kind=EventKind.WITHDRAW,
        action=actions,
        replaces=noes.action,
        clip=rows[noes.clip],
        **{name: noes.array(name) for name in ("time", "reviewer", "class_name", "label")},
    )


def _on_other_sounds(merged: Contents, clips: Clips, rows: Ints, among: Ints) -> list[int]:
    """Return those of one side's clips, among these, that the merge has put on another sound."""
    found = np.flatnonzero(np.isin(rows, moved_rows(merged.events)))
    found = found[np.isin(found, among)]
    found = found[~have_same_spans(merged.clips, rows[found], clips, found, with_bands=True)]
    return [
        own_row
        for own_row in found.tolist()
        if changes_sound(merged, int(rows[own_row]), Place.of_clip(clips, own_row))
    ]


def _are_edited(contents: Contents) -> Mask:
    kinds = contents.events.kind
    is_edited = np.zeros(len(contents.clips), bool)
    is_edited[
        contents.events.clip[kinds.equals(EventKind.MOVE) | kinds.equals(EventKind.DELETE)]
    ] = True
    return is_edited


def _with_shared_actions(ours: Events, theirs: Events) -> tuple[Ints, Ints]:
    """Return our row and theirs for each action that both have, on one clip only."""
    (our_actions, our_rows), (their_actions, their_rows) = map(_single_actions, (ours, theirs))
    _, in_ours, in_theirs = np.intersect1d(our_actions, their_actions, return_indices=True)
    return our_rows[in_ours], their_rows[in_theirs]


def _single_actions(events: Events) -> tuple[Ints, Ints]:
    actions, first, action_of = np.unique(events.action, return_index=True, return_inverse=True)
    rows = events.clip[first]
    is_single = np.ones(len(actions), bool)
    is_single[action_of[events.clip != rows[action_of]]] = False
    return actions[is_single], rows[is_single]


def _one_to_one(our_rows: Ints, their_rows: Ints) -> tuple[Ints, Ints]:
    kept = np.lexsort((their_rows, our_rows))
    for rows in (our_rows, their_rows):
        kept = kept[np.unique(rows[kept], return_index=True)[1]]
    return our_rows[kept], their_rows[kept]
