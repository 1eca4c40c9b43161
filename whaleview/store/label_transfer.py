"""Carry what was said about clips over to other clips, or other files, that hold the same sound."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.store.contents import Contents
from whaleview.store.event_state import are_for_present_audio
from whaleview.store.schema import Clips, Events
from whaleview.store.season_schema import NO_RECORDING


def transfer_events(
    ours: Contents, their_clips: Clips, events: Events, rows: Ints, is_fused: Mask
) -> None:
    """Make their events be about our clips.

    An event names the audio that it was made for. Where their box was not exactly ours, an event
    for the audio that theirs has now is for the audio that ours has now.
    """
    fused = np.flatnonzero(is_fused[events.clip])
    their_rows = events.clip[fused]
    our_rows = rows[their_rows]
    hashes = events.hash[fused]
    hashes = np.where(hashes == 0, their_clips.first_hash[their_rows], hashes)
    is_valid = are_for_present_audio(events, their_clips, fused)
    events.put("hash", fused, np.where(is_valid, ours.clips.hash[our_rows], hashes))
    # Bounds count from the start of the clip's file, which may be another that overlaps ours.
    file_starts_s = np.nan_to_num(ours.recordings.timeline_starts_s())
    shifts_s = file_starts_s[their_clips.recording[their_rows]]
    shifts_s -= file_starts_s[ours.clips.recording[our_rows]]
    shifts_s[events.recording[fused] != NO_RECORDING] = 0  # a move names its own file
    for name in ("call_start", "call_end"):
        events.put(name, fused, events.array(name)[fused] + shifts_s)
    events.put("clip", slice(None), rows[events.clip])


def combine_imported_labels(
    ours: Contents, class_name: str, rows: Ints, their_labels: Ints, their_disputes: Ints
) -> None:
    """Tables that labelled one clip differently leave it disputed, whichever came first."""
    our_labels, our_disputes = (one[rows] for one in ours.get_imported_labels(class_name))
    are_both_labelled = (our_labels != UNLABELLED) & (their_labels != UNLABELLED)
    was_disputed = (our_disputes | their_disputes) != 0
    is_disputed = was_disputed | (are_both_labelled & (our_labels != their_labels))
    labels = np.where(our_labels == UNLABELLED, their_labels, our_labels)
    labels = np.where(is_disputed, UNLABELLED, labels)
    ours.set_imported_labels(rows, class_name, labels, is_disputed)


def accept_rounded_audio(contents: Contents, recordings: Ints) -> None:
    """Keep the labels of these recordings' clips, whose samples will now be rounded otherwise.

    The clips become unread, and their events belong to the audio that is next found in them.
    """
    if not len(recordings):
        return
    clips = contents.clips
    events = contents.events
    is_chosen = np.isin(clips.recording, recordings) & ~clips.has_changed()
    events.put("hash", is_chosen[events.clip] & (events.hash == clips.hash[events.clip]), 0)
    for name in ("hash", "first_hash", "channels_hash", "first_channels_hash"):
        clips.put(name, is_chosen, 0)
