"""Merge one store into another: the union of their clips, recordings and events."""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.store.details import merge_details
from whaleview.store.matching import UNMATCHED, match_clips
from whaleview.store.naming import add_clips
from whaleview.store.paths import rebase
from whaleview.store.schema import MODEL_SETTING, Clips, Contents, Events, Recordings
from whaleview.store.store import Store
from whaleview.store.view import StoreView, require_store


@dataclass(frozen=True)
class MergeSummary:
    """What a merge did.

    Attributes
    ----------
    clips_added : int
        The source's clips that the target did not have.
    events_added : int
        The source's events that the target did not have.
    conflicts : int
        The target's clips that are now in conflict.
    clips_renamed : int
        The source's clips that were matched with a clip of the target under another file name.
    """

    clips_added: int
    events_added: int
    conflicts: int
    clips_renamed: int


def merge_into(target: Store, source: StoreView) -> MergeSummary:
    """Add another store's clips, imported columns and history to a store.

    Verdicts that disagree become conflicts. The labels do not depend on the order in which stores
    are merged, and merging one again changes nothing.

    Parameters
    ----------
    target : Store
        The store to add to. It is saved before this returns.
    source : Store or StoreView
        The store to add. It is not changed.

    Returns
    -------
    MergeSummary
        The numbers of clips and events added, of conflicts to settle and of renamed files.
    """
    require_store(target)
    require_store(source)
    source = source.snapshot()
    their_clips = source.clips.snapshot()
    their_recordings = source.recordings.snapshot()
    for table in (their_clips, their_recordings):
        table.put("path", slice(None), rebase(table.path.encoded, source.folder, target.folder))
    with target.changing() as contents:
        rows, renamed_count = match_clips(contents.clips, their_clips, target.folder)
        is_new = rows == UNMATCHED
        _combine_clips(target, contents.clips, rows[~is_new], their_clips.take(~is_new))
        new_clips = their_clips.take(is_new)
        rows[is_new] = len(contents.clips) + np.arange(len(new_clips))
        add_clips(contents.clips, new_clips)
        new_events = source.events.take(~np.isin(source.events.action, contents.events.action))
        new_events.put("clip", slice(None), rows[new_events.clip])
        _add_events(contents, new_events)
        add_recordings(contents.recordings, their_recordings)
        # A model that was adapted to the source was never tested on the target.
        settings = {name: text for name, text in source.settings.items() if name != MODEL_SETTING}
        contents.settings = settings | contents.settings
    return MergeSummary(
        clips_added=len(new_clips),
        events_added=len(new_events),
        conflicts=int(target.clips.conflict.sum()),
        clips_renamed=renamed_count,
    )


def add_recordings(ours: Recordings, theirs: Recordings) -> None:
    """Add the recordings that we lack, and update the others. They are matched by path."""
    row_of_path = {path: row for row, path in enumerate(ours.path.tolist())}
    matches = np.array([row_of_path.get(path, UNMATCHED) for path in theirs.path.tolist()], int)
    is_known = matches != UNMATCHED
    rows = matches[is_known]
    known = theirs.take(is_known)
    # A file that has grown is no longer scanned to its end.
    is_still_scanned = ours.scanned[rows] & (ours.duration[rows] == known.duration)
    ours.put("scanned", rows, known.scanned | is_still_scanned)
    ours.put("duration", rows, known.duration)
    ours.extend(theirs.take(~is_known))


def _add_events(contents: Contents, added: Events) -> None:
    """Add events, and sort all of them, so that their order does not depend on the merges'."""
    events = contents.events
    events.extend(added)
    order = np.lexsort((events.replaces, events.clip, events.action, events.time))
    contents.events = events.take(order)


def _combine_clips(target: Store, ours: Clips, rows: Ints, theirs: Clips) -> None:
    """Add what their clips know to the same clips of ours, which are in `rows`."""
    _combine_original_labels(ours, rows, theirs)
    _combine_audio(ours, rows, theirs)
    _combine_details(ours, rows, theirs)
    _repair_paths(target, ours, rows, theirs)


def _combine_original_labels(ours: Clips, rows: Ints, theirs: Clips) -> None:
    """Tables that labelled one clip differently leave it disputed, whichever came first."""
    our_labels = ours.original_label[rows]
    their_labels = theirs.original_label
    are_both_labelled = (our_labels != UNLABELLED) & (their_labels != UNLABELLED)
    was_disputed = (ours.original_disputed[rows] | theirs.original_disputed) != 0
    is_disputed = was_disputed | (are_both_labelled & (our_labels != their_labels))
    labels = np.where(our_labels == UNLABELLED, their_labels, our_labels)
    ours.put("original_label", rows, np.where(is_disputed, UNLABELLED, labels))
    ours.put("original_disputed", rows, is_disputed)


def _combine_audio(ours: Clips, rows: Ints, theirs: Clips) -> None:
    """Take what they have read and we have not, and allow any channel that either side allows."""
    is_unread = ours.first_hash[rows] == 0
    for name in ("first_hash", "hash", "end"):
        ours.put(name, rows[is_unread], theirs.array(name)[is_unread])
    # A reviewer who could use any channel may have found the call on another than the first.
    any_channel = ours.any_channel[rows] | theirs.any_channel
    # A side's hashes of all channels are of use only if they cover those that are now allowed.
    is_ours_usable = ours.any_channel[rows] == any_channel
    is_theirs_usable = theirs.any_channel == any_channel
    for name, one_channel in (("channels_hash", "hash"), ("first_channels_hash", "first_hash")):
        is_same_audio = theirs.array(one_channel) == ours.array(one_channel)[rows]
        our_hashes = np.where(is_ours_usable, ours.array(name)[rows], 0)
        their_hashes = np.where(is_theirs_usable & is_same_audio, theirs.array(name), 0)
        ours.put(name, rows, np.where(our_hashes != 0, our_hashes, their_hashes))
    ours.put("any_channel", rows, any_channel)


def _combine_details(ours: Clips, rows: Ints, theirs: Clips) -> None:
    our_details = ours.details.encoded[rows]
    their_details = theirs.details.encoded
    differs = our_details != their_details
    # Many clips often have the same details, such as the name of a site.
    merged = map(cache(merge_details), our_details[differs], their_details[differs])
    ours.put("details", rows[differs], list(merged))


def _repair_paths(target: Store, ours: Clips, rows: Ints, theirs: Clips) -> None:
    """Take their path where only theirs leads to a file, as when our store came by mail."""
    different = np.flatnonzero(ours.path.encoded[rows] != theirs.path.encoded)
    path_pairs = zip(ours.path.tolist(rows[different]), theirs.path.tolist(different), strict=True)
    is_repaired = [
        not os.path.exists(target.audio_path(our_path))
        and os.path.exists(target.audio_path(their_path))
        for our_path, their_path in path_pairs
    ]
    repaired = different[np.array(is_repaired, bool)]
    ours.put("path", rows[repaired], theirs.path.encoded[repaired])
