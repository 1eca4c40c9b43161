"""Compute each clip's current label, note, reason and bounds from its events.

An event names the events that it replaces: those that were current, in its own store, when it was
made. After a merge, two verdicts whose reviewers never saw each other's are therefore both current,
whatever their clocks say. If they differ, the clip is in conflict.
"""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.store.contents import Contents
from whaleview.store.schema import OTHER_AUDIO, ClipOrigin, Clips, EventKind, Events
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
    return np.asarray(chosen[are_for_present_audio(events, clips, chosen)])


def are_for_present_audio(events: Events, clips: Clips, chosen: Ints) -> Mask:
    rows = events.clip[chosen]
    # A verdict given before the audio was read belongs to the audio that was first found there.
    judged_hash = np.where(events.hash[chosen] == 0, clips.first_hash[rows], events.hash[chosen])
    may_be = (clips.hash[rows] == 0) & (judged_hash != OTHER_AUDIO)
    return np.asarray((judged_hash == clips.hash[rows]) | may_be)


def current_events(
    events: Events, clips: Clips, among: Ints, kind: EventKind, class_name: str = ""
) -> Ints:
    """Return the valid events that none replaces: one for each action and clip, oldest first."""
    if not len(among):  # as for most clips
        return among
    return not_replaced(events, valid_events(events, clips, among, kind, class_name))


def not_replaced(events: Events, valid: Ints) -> Ints:
    """Return those of these events that none of them replaces, as `current_events` does."""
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
    is_gone = (clips.removed[chosen] & clips.deleted[chosen]) == 1
    original = np.where(
        clips.has_changed(chosen) | is_gone, UNLABELLED, clips.original_label[chosen]
    )
    is_disputed = (clips.original_disputed[chosen] != 0) & ~is_gone
    conflict = np.where(reviewed, lowest != highest, is_disputed)
    labels = np.where(reviewed, lowest, original)
    return np.where(conflict, UNLABELLED, labels), conflict, reviewed


def are_removed(contents: Contents, drawn_rows: Ints) -> Mask:
    """Return which of these boxes have no drawing, verdict, table or run to keep them."""
    events = contents.events
    among = events_of(events, contents.clips, drawn_rows)
    is_kept = contents.clips.original_label[drawn_rows] != UNLABELLED
    for kind in (EventKind.DRAW, EventKind.VERDICT):
        is_kept |= np.isin(drawn_rows, events.clip[not_undone(events, among, kind)])
    if not is_kept.all():
        is_kept |= np.isin(drawn_rows, contents.detections.clip)
        is_kept |= np.isin(drawn_rows, contents.imported_labels.clip)
    return np.asarray(~is_kept)


def deleted_rows(contents: Contents, among: Ints) -> tuple[Ints, Ints]:
    """Return the deleted boxes, and the deleted detections, among the clips of these events.

    A box comes back with a drawing or a verdict that its deletion does not name. A detection stays
    deleted only while it has a verdict of no for every class that anything says it may be.
    """
    events = contents.events
    rows = np.unique(events.clip[not_undone(events, among, EventKind.DELETE)])
    if not len(rows):
        return rows, rows
    among = among[np.isin(events.clip[among], rows)]
    rows = np.setdiff1d(rows, events.clip[not_undone(events, among, EventKind.DRAW)])
    detections = contents.detections.take(np.isin(contents.detections.clip, rows))
    judged = events.clip[not_undone(events, among, EventKind.VERDICT)]
    boxes = np.setdiff1d(rows, np.append(detections.clip, judged))
    found = np.unique(detections.clip)
    runs = contents.runs
    for name in contents.classes.name.tolist() if len(found) else ():
        event_name = contents.classes.event_name(name)
        verdicts = current_events(events, contents.clips, among, EventKind.VERDICT, event_name)
        is_no = events.label[verdicts] == NOT_CALL
        imported, disputed = contents.get_imported_labels(name)
        is_of_class = np.isin(detections.run, runs.id[runs.class_name.equals(name)])
        needs_no = np.isin(found, detections.clip[is_of_class])
        needs_no |= (imported[found] > NOT_CALL) | (disputed[found] != 0)
        is_settled = ~needs_no | np.isin(found, events.clip[verdicts[is_no]])
        found = found[is_settled & ~np.isin(found, events.clip[verdicts[~is_no]])]
    return boxes, found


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
    """Return those of these events that are of one kind and were not undone or taken back."""
    undone = events.replaces[among[events.kind.equals(EventKind.UNDO, among)]]
    chosen = among[events.kind.equals(kind, among)]
    chosen = chosen[~np.isin(events.action[chosen], undone)]
    if kind not in (EventKind.VERDICT, EventKind.DRAW) or not len(chosen):
        return np.asarray(chosen)
    deletions = among[events.kind.equals(EventKind.DELETE, among)]
    if len(deletions):
        deletions = deletions[~np.isin(events.action[deletions], undone)]
        deleted = _action_keys(events, deletions, "replaces")
        chosen = chosen[~np.isin(_action_keys(events, chosen), deleted)]
    withdrawals = not_undone(events, among, EventKind.WITHDRAW)
    if len(withdrawals):
        # A withdrawal is of a yes, unless its label is no.
        is_of_no = events.label[withdrawals] == NOT_CALL
        for label, of_label in ((CALL, ~is_of_no), (NOT_CALL, is_of_no)):
            withdrawn = _action_keys(events, withdrawals[of_label], "replaces")
            is_withdrawn = np.isin(_action_keys(events, chosen), withdrawn)
            chosen = chosen[~is_withdrawn | (events.label[chosen] != label)]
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
