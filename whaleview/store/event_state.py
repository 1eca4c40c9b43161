"""Compute each clip's current label, note, reason and bounds from its events.

An event names the events that it replaces: those that were current, in its own store, when it was
made. After a merge, two verdicts whose reviewers never saw each other's are therefore both current,
whatever their clocks say. If they differ, the clip is in conflict.
"""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.store.contents import Contents
from whaleview.store.schema import ClipOrigin, Clips, EventKind, Events
from whaleview.store.season_schema import NO_RECORDING


def events_of(events: Events, clips: Clips, rows: Ints) -> Ints:
    """Return the events that concern these clips."""
    if len(rows) == 1:
        return np.flatnonzero(events.clip == rows[0])
    wanted = np.zeros(len(clips), bool)
    wanted[rows] = True
    return np.flatnonzero(wanted[events.clip])


def valid_events(
    events: Events, clips: Clips, among: Ints, kind: str, class_name: str | None = ""
) -> Ints:
    """Return the events of one kind that were not undone, and were made for the present audio.

    Verdicts are those for one class, named as `events.class_name` has it, or with None for any.
    """
    chosen = not_undone(events, among, kind)
    if kind == EventKind.VERDICT and class_name is not None:
        chosen = chosen[events.class_name.equals(class_name, chosen)]
    rows = events.clip[chosen]
    # A verdict given before the audio was read belongs to the audio that was first found there.
    judged_hash = np.where(events.hash[chosen] == 0, clips.first_hash[rows], events.hash[chosen])
    return np.asarray(chosen[(judged_hash == clips.hash[rows]) | (clips.hash[rows] == 0)])


def current_events(
    events: Events, clips: Clips, among: Ints, kind: EventKind, class_name: str = ""
) -> Ints:
    """Return the valid events that none replaces: one for each action and clip, oldest first."""
    if not len(among):  # as for most clips
        return among
    valid = valid_events(events, clips, among, kind, class_name)
    keys, first = np.unique(_action_keys(events, valid), return_index=True)
    is_replaced = np.isin(keys, _action_keys(events, valid, "replaces"))
    current = valid[first[~is_replaced]]
    return current[np.lexsort((events.action[current], events.time[current]))]


def compute_labels(
    events: Events, clips: Clips, rows: Ints, class_name: str
) -> tuple[Ints, Mask, Mask]:
    """Return the label of each of these ascending rows, and which are in conflict or reviewed.

    The imported labels in `clips` must be those of the class.
    """
    among = events_of(events, clips, rows)
    verdicts = current_events(events, clips, among, EventKind.VERDICT, class_name)
    positions = np.searchsorted(rows, events.clip[verdicts])
    lowest = np.full(len(rows), 127, np.int8)
    highest = np.full(len(rows), -128, np.int8)
    np.minimum.at(lowest, positions, events.label[verdicts])
    np.maximum.at(highest, positions, events.label[verdicts])
    reviewed = lowest <= highest
    chosen = slice(None) if len(rows) == len(clips) else rows  # a slice copies nothing
    # An imported label was for the audio that was first found.
    original = np.where(clips.has_changed(chosen), UNLABELLED, clips.original_label[chosen])
    conflict = np.where(reviewed, lowest != highest, clips.original_disputed[chosen] != 0)
    labels = np.where(reviewed, lowest, original)
    return np.where(conflict, UNLABELLED, labels), conflict, reviewed


def are_removed(contents: Contents, drawn_rows: Ints) -> Mask:
    """Return which drawn or repeated boxes have no drawing, verdict, table or run to keep them."""
    events = contents.events
    among = events_of(events, contents.clips, drawn_rows)
    is_kept = contents.clips.original_label[drawn_rows] != UNLABELLED
    for kind in (EventKind.DRAW, EventKind.VERDICT):
        is_kept |= np.isin(drawn_rows, events.clip[not_undone(events, among, kind)])
    if not is_kept.all():
        is_kept |= np.isin(drawn_rows, contents.detections.clip)
        is_kept |= np.isin(drawn_rows, contents.imported_labels.clip)
    return np.asarray(~is_kept)


def are_obsolete(contents: Contents, rows: Ints) -> Mask:
    """Return which of these clips a scan made of audio that has since been replaced.

    A run that has found the clip again keeps it, as does a table, or anything said of what it holds
    now. It comes back if its audio does.
    """
    clips = contents.clips
    recordings = clips.recording[rows]
    is_obsolete = (clips.origin[rows] == ClipOrigin.SCAN) & (recordings != NO_RECORDING)
    if not is_obsolete.any():
        return np.asarray(is_obsolete)
    is_obsolete &= has_lost_audio(contents, rows) & (clips.original_label[rows] == UNLABELLED)
    if is_obsolete.any():
        events = contents.events
        is_about_present_audio = events.hash == clips.hash[events.clip]
        for kept in (
            events.clip[is_about_present_audio],
            contents.detections.clip,
            contents.imported_labels.clip,
        ):
            is_obsolete[is_obsolete] = ~np.isin(rows[is_obsolete], kept)
    return np.asarray(is_obsolete)


def has_lost_audio(contents: Contents, rows: Ints) -> Mask:
    """Return which clips of recordings hold other audio than at first, or lie past the end."""
    clips = contents.clips
    durations_s = contents.recordings.duration[clips.recording[rows]]
    return np.asarray(clips.has_changed(rows) | (clips.start[rows] >= durations_s))


def not_undone(events: Events, among: Ints, kind: str) -> Ints:
    """Return those of these events that are of one kind and were neither undone nor withdrawn."""
    undone = events.replaces[among[events.kind.equals(EventKind.UNDO, among)]]
    chosen = among[events.kind.equals(kind, among)]
    chosen = chosen[~np.isin(events.action[chosen], undone)]
    if kind != EventKind.VERDICT:
        return np.asarray(chosen)
    withdrawals = not_undone(events, among, EventKind.WITHDRAW)
    if len(withdrawals):
        withdrawn = _action_keys(events, withdrawals, "replaces")
        is_withdrawn = np.isin(_action_keys(events, chosen), withdrawn)
        chosen = chosen[~is_withdrawn | (events.label[chosen] != CALL)]
    return np.asarray(chosen)


def yeses_instead(events: Events, among: Ints, class_name: str) -> Ints:
    """Return the yeses for other classes that were given together with a no for this one.

    One that another kind of verdict has since replaced is left out: withdrawing it would bring
    back the verdict before it, in conflict with the later one.
    """
    verdicts = not_undone(events, among, EventKind.VERDICT)
    is_of_class = events.class_name.equals(class_name, verdicts)
    yeses = verdicts[~is_of_class & (events.label[verdicts] == CALL)]
    if not len(yeses):  # as for most clips
        return np.asarray(yeses)
    noes = verdicts[is_of_class & (events.label[verdicts] == NOT_CALL)]
    yeses = yeses[np.isin(_action_keys(events, yeses), _action_keys(events, noes))]
    while True:
        staying = np.setdiff1d(verdicts[~is_of_class], yeses)
        is_replaced = np.isin(
            _action_keys(events, yeses), _action_keys(events, staying, "replaces")
        )
        if not is_replaced.any():
            return np.asarray(yeses)
        yeses = yeses[~is_replaced]


def _action_keys(events: Events, chosen: Ints, column: str = "action") -> Ints:
    """Return a number for each event that stands for its clip and for the action in a column."""
    # Actions are random 64-bit numbers, so their sum with a clip's row is as unique as the pair.
    return np.asarray(events.array(column)[chosen] + events.clip[chosen].astype(np.uint64))
