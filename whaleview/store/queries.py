"""Select a store's clips by their labels and classes."""

import re
from collections import Counter

import numpy as np

from whaleview.base.arrays import Ints, Mask, look_up
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.store.clip_classes import listed_elsewhere
from whaleview.store.details import decode_details
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

_NOTE_COLUMN = re.compile("note|reason|comment|remark", re.IGNORECASE)
_NOTE_COLUMN_IN_JSON = re.compile(_NOTE_COLUMN.pattern.encode(), re.IGNORECASE)


def training_labels(store: StoreView) -> Ints:
    """Return every clip's label for training and evaluating, with `implied_noes` as no."""
    return np.where(implied_noes(store), NOT_CALL, store.clips.label)


def implied_noes(store: StoreView, verdicts_only: bool = False) -> Mask:
    """Return which clips have no label for the store's class, and are a yes for another.

    A yes for "humpback" does not rule out "humpback song", nor the reverse.
    """
    if len(store.classes) == 1:
        return np.zeros(len(store), bool)
    own_class = store.classes.require(store.class_name)
    is_other = np.zeros(len(store), bool)
    may_be_own = np.zeros(len(store), bool)
    for name, is_yes in store.other_yeses(np.arange(len(store)), verdicts_only).items():
        other = store.classes.require(name)
        if own_class.includes(other) or other.includes(own_class):
            may_be_own |= is_yes
        else:
            is_other |= is_yes
    clips = store.clips
    return np.asarray(is_other & ~may_be_own & (clips.label == UNLABELLED) & (clips.conflict == 0))


def labelled_rows(labels: Ints) -> Ints:
    """Return the clips that these labels give as a call or as not a call."""
    return np.flatnonzero(np.isin(labels, (NOT_CALL, CALL)))


def changed_rows(store: StoreView) -> Ints:
    """Return the reviewed clips that are in conflict, or no longer have their imported label."""
    clips = store.clips
    differs = (clips.label != clips.original_label) | (clips.conflict == 1)
    return np.flatnonzero(store.reviewed & differs)


def reviewable(store: StoreView) -> Mask:
    """Return which clips to list for the store's class.

    These are its candidates that are not likelier another class, and the clips that are whole
    files, which suit any class.
    """
    is_listed = store.candidates
    is_listed[listed_elsewhere(store)] = False
    return np.asarray(is_listed | (store.clips.whole_file == 1))


def recordings_of_clips(store: StoreView, rows: Ints) -> Ints:
    """Return each clip's recording. A whole file has none of its own, but may be one or a copy."""
    found = store.clips.recording[rows]
    files = np.flatnonzero(store.clips.whole_file[rows] == 1)
    if len(files) and len(store.recordings):
        paths = np.append(store.recordings.path.encoded, store.copies.path.encoded)
        owners = np.append(np.arange(len(store.recordings)), store.copies.recording)
        order = np.argsort(paths, kind="stable")
        positions, is_found = look_up(paths[order], store.clips.path.encoded[rows[files]])
        found[files[is_found]] = owners[order[positions[is_found]]]
    return np.asarray(found)


def without_recorded_files(store: StoreView, rows: Ints) -> Ints:
    """Return these rows, without the whole files that have become recordings."""
    is_recorded = store.clips.whole_file[rows] == 1
    is_recorded[is_recorded] = recordings_of_clips(store, rows[is_recorded]) != NO_RECORDING
    return np.asarray(rows[~is_recorded])


def bare_recorded_files(store: StoreView, rows: Ints) -> Ints:
    """Return those of these rows that are whole files, and now nothing but a recording.

    They have no label for the store's class, no detection of it, no note and no bounds.
    """
    files = np.setdiff1d(rows, without_recorded_files(store, rows))
    if not len(files):
        return files
    clips = store.clips
    runs = store.runs
    is_of_class = np.isin(store.detections.run, runs.id[runs.class_name.equals(store.class_name)])
    used = [store.detections.clip[is_of_class]]
    for kind in (EventKind.NOTE, EventKind.REASON, EventKind.BOUNDS):
        used.append(store.events.clip[store.current_events(kind, files)])
    is_bare = (clips.label[files] == UNLABELLED) & (clips.conflict[files] == 0)
    return np.asarray(files[is_bare & ~np.isin(files, np.concatenate(used))])


def have_note_with(store: StoreView, text: str) -> Mask:
    """Return which clips have the text in a note or a reason, a reviewer's or a table's."""
    wanted = text.casefold()
    is_found = np.zeros(len(store), bool)
    for kind in (EventKind.NOTE, EventKind.REASON):
        events = store.current_events(kind)
        has_text = [wanted in note.casefold() for note in store.events.text.tolist(events)]
        is_found[store.events.clip[events[np.array(has_text, bool)]]] = True
    rows = store.clips.details.filled()
    details = store.clips.details.encoded[rows].tolist()
    matching = {
        encoded
        for encoded in filter(_NOTE_COLUMN_IN_JSON.search, set(details))
        for name, value in decode_details(encoded).items()
        if wanted in value.casefold() and _NOTE_COLUMN.search(name)
    }
    if matching:
        is_found[rows[[encoded in matching for encoded in details]]] = True
    return is_found


def awaits_verdict(store: StoreView, rows: Ints | slice = slice(None)) -> Mask:
    """Return which of these clips have no verdict, or have verdicts that conflict."""
    return np.asarray(~store.reviewed[rows] | (store.clips.conflict[rows] == 1))


def imported_label_counts(store: StoreView) -> Counter[str]:
    """Count the clips that tables have labelled, for each class."""
    counts: Counter[str] = Counter()
    for name in store.classes.name.tolist():
        labels, _ = store._contents.get_imported_labels(name)
        counts[name] = int(np.count_nonzero(labels != UNLABELLED))
    return counts
