"""Make recordings that hold the same audio one recording, with all their clips and verdicts."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.store import runs
from whaleview.store.contents import Contents
from whaleview.store.dating import date_recordings
from whaleview.store.label_transfer import (
    accept_rounded_audio,
    combine_imported_labels,
    transfer_events,
)
from whaleview.store.sameness import NO_MATCH, match_sounds
from whaleview.store.schema import ClipOrigin
from whaleview.store.season_schema import NO_RECORDING, Copies, Outcome


def join_recordings(contents: Contents, originals: Ints) -> Ints:
    """Turn recordings into copies. `originals` has, for each, the row that it repeats or its own.

    Returns each recording's new row.
    """
    recordings = contents.recordings
    clips = contents.clips
    is_kept = originals == np.arange(len(originals))
    copies = np.flatnonzero(~is_kept)
    is_rounded = recordings.fingerprint[copies] != recordings.fingerprint[originals[copies]]
    accept_rounded_audio(contents, copies[is_rounded])
    _join_deployments(contents, copies, originals[copies])
    waiting = copies
    while len(waiting):
        # One copy of each recording at a time, since the clips of two copies repeat each other too.
        turn = waiting[np.unique(originals[waiting], return_index=True)[1]]
        waiting = np.setdiff1d(waiting, turn)
        is_moved = np.isin(clips.recording, turn)
        clips.put("recording", is_moved, originals[clips.recording[is_moved]])
        clips.put("path", is_moved, recordings.path.encoded[clips.recording[is_moved]])
        is_allowed = np.isin(clips.recording, originals[turn]) & ~is_moved
        _join_clips(contents, np.flatnonzero(is_moved & (clips.removed == 0)), is_allowed)

    names = ("path", "file_hash", "file_size", "file_modified_ns")
    columns = {name: recordings.array(name)[copies] for name in names}
    contents.copies.extend(Copies(len(copies), recording=copies, **columns))
    coverage = contents.coverage
    is_of_copy = ~is_kept[coverage.recording]
    searched = coverage.take(is_of_copy & ~coverage.outcome.equals(Outcome.OUTDATED))
    contents.coverage = coverage.take(~is_of_copy)
    runs.add_coverage(contents, searched.with_columns(recording=originals[searched.recording]))

    new_rows = (np.cumsum(is_kept) - 1)[originals]
    for table in (clips, contents.events, contents.copies, contents.coverage, contents.pages):
        table.put("recording", slice(None), np.append(new_rows, NO_RECORDING)[table.recording])
    contents.recordings = recordings.take(is_kept)
    date_recordings(contents)
    return np.asarray(new_rows)


def join_repeats(contents: Contents) -> None:
    """Hand on whatever has been added to clips since they were found to repeat others."""
    is_repeat = contents.clips.origin == ClipOrigin.REPEAT
    waiting = np.flatnonzero(is_repeat)
    # A clip takes in only one other at a time.
    while len(joined := _join_clips(contents, waiting, ~is_repeat)):
        waiting = np.setdiff1d(waiting, joined)


def _join_deployments(contents: Contents, copies: Ints, originals: Ints) -> None:
    """A deployment that holds copies of another's files is that one, which takes its details."""
    ranks = contents.recordings.deployment.ranks()
    for index in np.unique(ranks[copies] * len(ranks) + ranks[originals], return_index=True)[1]:
        source = contents.recordings.deployment[copies[index]]
        target = contents.recordings.deployment[originals[index]]
        table = contents.deployments
        is_source = table.name.equals(source)
        is_target = table.name.equals(target)
        if source != target and is_source.any() and is_target.any():
            for column, values in table.take(is_source).arrays().items():
                if not table.array(column)[is_target][0]:
                    table.put(column, is_target, values)
            recordings = contents.recordings
            recordings.put("deployment", recordings.deployment.equals(source), target)
            contents.deployments = table.take(~is_source)


def _join_clips(contents: Contents, moved: Ints, is_allowed: Mask) -> Ints:
    """Hand what is known of clips to allowed ones with their sound. Returns the former."""
    if not len(moved):
        return moved
    clips = contents.clips
    matches = match_sounds(contents, clips.take(moved), is_allowed)
    repeats = moved[matches != NO_MATCH]
    rows = np.arange(len(clips))
    rows[repeats] = matches[matches != NO_MATCH]
    is_repeat = rows != np.arange(len(clips))
    transfer_events(contents, clips, contents.events, rows, is_repeat)

    detections = contents.detections
    found = detections.take(is_repeat[detections.clip])
    contents.detections = detections.take(~is_repeat[detections.clip])
    runs.add_detections(contents, found.with_columns(clip=rows[found.clip]))
    for name in contents.classes.name.tolist():
        labels, disputes = contents.get_imported_labels(name)
        imported = contents.imported_labels
        labelled = repeats
        if contents.classes.event_name(name):
            labelled = np.intersect1d(repeats, imported.clip[imported.class_name.equals(name)])
        combine_imported_labels(
            contents, name, rows[labelled], labels[labelled], disputes[labelled]
        )
    imported = contents.imported_labels
    contents.imported_labels = imported.take(~is_repeat[imported.clip])
    clips.put("original_label", repeats, UNLABELLED)
    clips.put("original_disputed", repeats, 0)
    clips.put("origin", repeats, ClipOrigin.REPEAT)
    clips.put("removed", repeats, 1)
    return np.asarray(repeats)
