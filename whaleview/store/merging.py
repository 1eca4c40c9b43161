"""Merge one store into another: the union of their clips, recordings, runs and events."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.report import some_of
from whaleview.store import runs
from whaleview.store.box_merging import (
    have_same_spans,
    left_with_their_sounds,
    match_with_edits,
    take_tables_boxes,
    withdrawals_of_noes,
)
from whaleview.store.box_places import moved_rows, update_places
from whaleview.store.classes import Classes
from whaleview.store.contents import Contents
from whaleview.store.details import merge_details
from whaleview.store.label_transfer import combine_imported_labels, transfer_events
from whaleview.store.matching import UNMATCHED
from whaleview.store.naming import add_clips
from whaleview.store.paths import rebase
from whaleview.store.recording_joining import join_repeats
from whaleview.store.recording_merging import is_only_second_there, merge_recordings
from whaleview.store.sameness import NO_MATCH, match_sounds
from whaleview.store.schema import (
    CALLS_SETTING,
    MODEL_SETTING,
    TAUGHT_SETTING,
    Clips,
    EventKind,
    Events,
)
from whaleview.store.season_schema import NO_RECORDING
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
    verdicts_added, notes_added : int
        Those of the added events that are verdicts, and notes.
    messages : tuple of str
        Which deployments were joined or kept apart, the details on which the stores disagree, and
        the recordings for which the source's scans do not count.
    """

    clips_added: int
    events_added: int
    conflicts: int
    clips_renamed: int
    verdicts_added: int = 0
    notes_added: int = 0
    messages: tuple[str, ...] = ()


def merge_into(target: Store, source: StoreView) -> MergeSummary:
    """Add another store's clips, recordings, runs, imported columns and history to a store.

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
    theirs = source._contents.snapshot()
    for table in (theirs.clips, theirs.recordings, theirs.copies):
        table.put("path", slice(None), rebase(table.path.encoded, source.folder, target.folder))
    with target.changing() as contents:
        clip_count = len(contents.clips)
        _merge_settings(contents, theirs)
        class_names = _merge_classes(contents, theirs)
        _merge_runs(contents, theirs, class_names)
        paged_classes = [class_names[name] for name in theirs.pages.class_name.tolist()]
        theirs.pages.put("class_name", slice(None), paged_classes)
        recording_rows, is_same_audio, notes = merge_recordings(contents, theirs, target.folder)
        can_overlap = _move_to_our_recordings(contents, theirs.clips, recording_rows, is_same_audio)
        event_files = np.append(recording_rows, NO_RECORDING)[theirs.events.recording]
        theirs.events.put("recording", slice(None), event_files)
        rows, is_exact, renamed_count = match_with_edits(
            contents, theirs, can_overlap, target.folder
        )
        exact = theirs.clips.take(is_exact)
        _combine_audio(contents.clips, rows[is_exact], exact)
        _repair_paths(target.folder, contents.clips, rows[is_exact], exact)
        _match_overlapping(contents, theirs.clips, rows, can_overlap)
        is_exact |= take_tables_boxes(contents, theirs, rows, can_overlap)
        is_new = rows == UNMATCHED
        is_fused = ~is_new & ~is_exact
        _combine_details(contents.clips, rows[~is_new], theirs.clips.take(~is_new))
        rows[is_new] = clip_count + np.arange(np.count_nonzero(is_new))
        add_clips(contents.clips, theirs.clips.take(is_new))
        _merge_imported_labels(contents, theirs, rows, class_names)
        new_events = theirs.events.take(_are_new(contents, theirs.events, rows))
        transfer_events(contents, theirs.clips, new_events, rows, is_fused)
        _rename_classes(new_events, class_names, contents.classes)
        our_events = contents.events.snapshot()
        our_clips = contents.clips.snapshot()
        _add_events(contents, new_events)
        _move_boxes(contents, theirs, rows)
        notes += _withdraw_noes(contents, our_clips, our_events, theirs, rows, class_names)
        _add_detections(contents, our_clips, theirs, rows)
        join_repeats(contents)  # they may still have clips that we have found to repeat others
    return MergeSummary(
        clips_added=len(target) - clip_count,
        events_added=len(new_events),
        conflicts=int(target.clips.conflict.sum()),
        clips_renamed=renamed_count,
        verdicts_added=_count(new_events, EventKind.VERDICT),
        notes_added=_count(new_events, EventKind.NOTE),
        messages=tuple(notes),
    )


def _are_new(ours: Contents, their_events: Events, rows: Ints) -> Mask:
    """Return which of their events we lack. `rows` has our row for each of their clips.

    A store that took only one folder's work has an action on that folder's files alone.
    """
    recordings = ours.clips.recording
    own_rows = len(ours.recordings) + np.arange(len(recordings))
    files = np.where(recordings == NO_RECORDING, own_rows, recordings).astype(np.uint64)
    their_keys = their_events.action + files[rows[their_events.clip]]
    return ~np.isin(their_keys, ours.events.action + files[ours.events.clip])


def _count(events: Events, kind: EventKind) -> int:
    """Count an action once for each clip, however many classes or earlier events it concerns."""
    chosen = events.kind.equals(kind)
    return len(np.unique(events.action[chosen] + events.clip[chosen].astype(np.uint64)))


def _merge_settings(ours: Contents, theirs: Contents) -> None:
    """Take the settings that we lack."""
    # A model that was made from the source was never tested on the target.
    models = (MODEL_SETTING, TAUGHT_SETTING)
    settings = {name: text for name, text in theirs.settings.items() if name not in models}
    if len(ours.deployments):
        settings.pop("time_zone", None)  # it would become that of our own sites too
        settings.pop(CALLS_SETTING, None)  # it would change our own days' categories
    ours.settings = settings | {name: text for name, text in ours.settings.items() if text}


def _merge_classes(ours: Contents, theirs: Contents) -> dict[str, str]:
    """Add the classes that we lack, and return our name for each of theirs."""
    names = {}
    for sound_class in theirs.classes.all():
        found = ours.classes.find(sound_class.name)
        if found is None:
            ours.classes.extend(Classes.of(sound_class))
        names[sound_class.name] = (found or sound_class).name
    return names


def _merge_runs(ours: Contents, theirs: Contents, class_names: dict[str, str]) -> None:
    """Add their runs, and give their coverage and detections the ids that those have here."""
    for row, their_id in enumerate(theirs.runs.id.tolist()):
        run = theirs.runs.take(np.array([row]))
        run.put("class_name", 0, class_names.get(run.class_name[0], run.class_name[0]))
        our_id = runs.add_run(ours, run)
        if our_id != their_id:
            for table in (theirs.coverage, theirs.detections):
                table.put("run", table.run == their_id, our_id)


def _move_to_our_recordings(
    ours: Contents, their_clips: Clips, recording_rows: Ints, is_same_audio: Mask
) -> Mask:
    """Give their clips our recordings' rows and paths. Returns which are in audio that we share."""
    in_recording = np.flatnonzero(their_clips.recording != NO_RECORDING)
    their_recordings = their_clips.recording[in_recording]
    rows = recording_rows[their_recordings]
    their_clips.put("recording", in_recording, rows)
    their_clips.put("path", in_recording, ours.recordings.path.encoded[rows])
    is_shared = np.zeros(len(their_clips), bool)
    is_shared[in_recording] = is_same_audio[their_recordings]
    return is_shared


def _match_overlapping(ours: Contents, their_clips: Clips, rows: Ints, can_overlap: Mask) -> None:
    """Fill in `rows` for their boxes that mark the same sound as one of ours."""
    is_free = np.ones(len(ours.clips), bool)
    is_free[rows[rows != UNMATCHED]] = False
    waiting = np.flatnonzero((rows == UNMATCHED) & can_overlap & (their_clips.removed == 0))
    matches = match_sounds(ours, their_clips.take(waiting), allowed=is_free)
    rows[waiting[matches != NO_MATCH]] = matches[matches != NO_MATCH]


def _move_boxes(ours: Contents, theirs: Contents, rows: Ints) -> None:
    update_places(ours, np.arange(len(ours.events)))
    # They may have read the audio at the place that they moved a box to.
    moved = np.flatnonzero(np.isin(rows, moved_rows(ours.events)))
    moved = moved[have_same_spans(ours.clips, rows[moved], theirs.clips, moved)]
    moved = moved[~theirs.clips.has_changed(moved)]
    if len(moved):
        _combine_audio(ours.clips, rows[moved], theirs.clips.take(moved))


def _withdraw_noes(
    merged: Contents,
    our_clips: Clips,
    our_events: Events,
    theirs: Contents,
    rows: Ints,
    class_names: dict[str, str],
) -> list[str]:
    """Take back each no that was for another sound than its box is on now, and say so."""
    if not len(moved_rows(merged.events)):
        return []
    only_ours = our_events.take(~np.isin(our_events.action, theirs.events.action))
    only_theirs = theirs.events.take(~np.isin(theirs.events.action, our_events.action))
    _rename_classes(only_theirs, class_names, merged.classes)
    added = Events.concatenate(
        [
            withdrawals_of_noes(merged, only_ours, our_clips, np.arange(len(our_clips))),
            withdrawals_of_noes(merged, only_theirs, theirs.clips, rows),
        ]
    )
    keys = merged.events.action + merged.events.clip.astype(np.uint64)
    added = added.take(~np.isin(added.action + added.clip.astype(np.uint64), keys))
    if not len(added):
        return []
    _add_events(merged, added)
    names = some_of(merged.clips.name.tolist(np.unique(added.clip)))
    return [f"A no does not count where a colleague moved its box to another sound: {names}."]


def _add_detections(ours: Contents, before: Clips, theirs: Contents, rows: Ints) -> None:
    own = left_with_their_sounds(ours, ours.detections, before, np.arange(len(before)))
    is_left = own.clip != ours.detections.clip
    if is_left.any():
        ours.detections = ours.detections.take(~is_left)
        runs.add_detections(ours, own.take(is_left))
    runs.add_detections(ours, left_with_their_sounds(ours, theirs.detections, theirs.clips, rows))


def _rename_classes(events: Events, class_names: dict[str, str], our_classes: Classes) -> None:
    for their_name, our_name in class_names.items():
        if their_name != our_name:
            is_renamed = events.class_name.equals(their_name)
            events.put("class_name", is_renamed, our_classes.event_name(our_name))


def _add_events(contents: Contents, added: Events) -> None:
    """Add events, and sort all of them, so that their order does not depend on the merges'."""
    events = contents.events
    events.extend(added)
    order = np.lexsort((events.replaces, events.clip, events.action, events.time))
    contents.events = events.take(order)


def _merge_imported_labels(
    ours: Contents, theirs: Contents, rows: Ints, class_names: dict[str, str]
) -> None:
    for their_name, our_name in class_names.items():
        their_rows: Ints = np.arange(len(rows))
        if theirs.classes.event_name(their_name):
            imported = theirs.imported_labels
            their_rows = imported.clip[imported.class_name.equals(their_name)]
        labels, disputes = (one[their_rows] for one in theirs.get_imported_labels(their_name))
        combine_imported_labels(ours, our_name, rows[their_rows], labels, disputes)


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
    for name in ("low_hz", "high_hz"):
        is_unknown = np.isnan(ours.array(name)[rows])
        ours.put(name, rows[is_unknown], theirs.array(name)[is_unknown])


def _repair_paths(folder: Path, ours: Clips, rows: Ints, theirs: Clips) -> None:
    """Take their path where only theirs leads to a file, as when our store came by mail."""
    is_different = ours.path.encoded[rows] != theirs.path.encoded
    different = np.flatnonzero(is_different & (ours.recording[rows] == NO_RECORDING))
    path_pairs = zip(ours.path.tolist(rows[different]), theirs.path.tolist(different), strict=True)
    is_repaired = [is_only_second_there(folder, *paths) for paths in path_pairs]
    repaired = different[np.array(is_repaired, bool)]
    ours.put("path", rows[repaired], theirs.path.encoded[repaired])
