"""Bring a changed copy of a store up to date with what happened in the store meanwhile."""

import numpy as np

from whaleview.base.arrays import Mask
from whaleview.store.box_places import moved_rows
from whaleview.store.schema import EventKind, Events, Observations
from whaleview.store.season_schema import Pages
from whaleview.store.view import StoreView


def can_be_brought_up_to_date(
    draft: StoreView, origin: StoreView, store: StoreView, later_events: Events
) -> bool:
    """Return False if the draft has to be made again, from the store as it is now."""
    if len(store) != len(origin):  # a drawn box has a row that the draft may use for another clip
        return False
    # A page names a row of the recordings, and holds only for the audio that was there.
    paged = _later_pages(origin, store).recording
    if np.any(paged >= len(draft.recordings)) or any(
        np.any(draft.recordings.array(name)[paged] != origin.recordings.array(name)[paged])
        for name in ("path", "fingerprint", "file_size", "file_modified_ns")
    ):
        return False
    if not len(later_events):
        return True
    # The draft may have attached a sound to a box that has since been moved or deleted.
    is_edit = np.isin(later_events.clip, moved_rows(store.events))
    is_edit &= later_events.kind.equals(EventKind.MOVE) | later_events.kind.equals(EventKind.UNDO)
    if is_edit.any() or later_events.kind.equals(EventKind.DELETE).any():
        return False
    # A verdict names the audio that it was given for, and would not apply to another span's.
    return not _has_moved(draft, origin)[later_events.clip].any()


def brought_up_to_date(
    draft: StoreView, origin: StoreView, store: StoreView, later_events: Events
) -> StoreView:
    """Return the draft with the store's observations, classes, events and pages since `origin`.

    Clips are only ever added, so a row of the store is the same clip in the draft.
    """
    updated = draft.snapshot()
    # A class that the draft has removed comes back only if it has been used since.
    in_use = [store.class_name, *later_events.class_name.factorize()[0]]
    later_pages = _later_pages(origin, store)
    in_use += later_pages.class_name.tolist()
    updated.pages.extend(later_pages.take(~np.isin(later_pages.action, updated.pages.action)))
    is_kept = np.isin(store.classes.name.tolist(), in_use)
    is_kept[len(origin.classes) :] = True
    updated.classes.add_missing(store.classes.take(is_kept))
    updated._select_class(store.class_name)
    clips = store._contents.clips
    new_clips = updated._contents.clips
    was_observed = np.zeros(len(origin), bool)
    for name in ("hash", "first_hash", "channels_hash", "file_size", "file_modified_ns"):
        was_observed |= clips.array(name) != origin._contents.clips.array(name)
    rows = np.flatnonzero(was_observed)
    if len(rows):
        rows = rows[~_has_moved(draft, origin)[rows]]
        unread = rows[new_clips.first_hash[rows] == 0]
        new_clips.put("first_hash", unread, clips.first_hash[unread])
        # A merge or an import can change the channels that these hashes are meant to cover.
        has_same_choice = new_clips.any_channel[rows] == clips.any_channel[rows]
        has_same_first = new_clips.first_hash[rows] == clips.first_hash[rows]
        is_unknown = new_clips.first_channels_hash[rows] == 0
        unknown = rows[has_same_choice & has_same_first & is_unknown]
        new_clips.put("first_channels_hash", unknown, clips.first_channels_hash[unknown])
        observed = {name: clips.array(name)[rows] for name in Observations.SCHEMA if name != "row"}
        observed["hash"] ^= clips.edge_change[rows]  # as it was read, in the clip's own file
        observed["channels_hash"][~has_same_choice] = 0
        updated._apply_observations(Observations(len(rows), row=rows, **observed))
    if len(later_events):
        # The draft has some of them already if it was merged with a later copy of this store.
        is_in_draft = np.isin(later_events.action, updated.events.action)
        updated.events.extend(later_events.take(~is_in_draft))
    updated._update_labels(np.concatenate([rows, later_events.clip]))
    return updated


def _later_pages(origin: StoreView, store: StoreView) -> Pages:
    return store.pages.take(np.arange(len(origin.pages), len(store.pages)))


def _has_moved(draft: StoreView, origin: StoreView) -> Mask:
    """Return which of the origin's clips have another channel or span in the draft."""
    old = origin.clips
    new = draft.clips
    rows = slice(len(old))
    has_other_end = (new.end[rows] != old.end) & (old.whole_file == 0)
    has_other_span = (new.start[rows] != old.start) | has_other_end
    return np.asarray(has_other_span | (new.channel[rows] != old.channel))
