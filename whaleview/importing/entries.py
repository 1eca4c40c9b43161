"""Describe the clips that should be in a store, and bring its labels and details into line."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from whaleview.base.arrays import Mask
from whaleview.base.labels import DEFAULT_CLASS, UNLABELLED
from whaleview.store.contents import Contents
from whaleview.store.naming import add_clips
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import NO_RECORDING
from whaleview.tables.vocabulary import Meaning

# A key of a clip's details.
LABEL_TEXT = "label_text"
_WHOLE_FILE_S = (0.0, math.nan)
# `json.dumps` would make one of these for every row.
_ENCODER = json.JSONEncoder(ensure_ascii=False)


@dataclass(slots=True)
class ClipEntry:
    """A clip that should be in the store, and what a table says about it."""

    name: str
    path: str  # relative to the store's folder
    channel: int | None  # None if nobody chose one
    span_s: tuple[float, float] | None = None  # None for the whole file
    label: int = UNLABELLED
    details: str = ""  # a JSON object, or empty
    band_hz: tuple[float, float] = (math.nan, math.nan)
    class_name: str = DEFAULT_CLASS  # that the label is about
    other_labels: tuple[Meaning, ...] = ()  # for further classes
    recording: int = NO_RECORDING
    row: int | None = None  # in the store, once it is there
    is_new: bool = False  # its clip was made from it
    has_other_box: bool = False  # its clip is the same sound, in a box that came from elsewhere


def span_name(file_name: str, start_s: float, channel: int | None) -> str:
    """Name a clip after its recording, its start and any channel but the first."""
    name = f"{file_name}@{start_s:.2f}"
    if channel:
        name += f"ch{channel + 1}"
    return name


def details_text(details: dict[str, str]) -> str:
    """Return a clip's details as the store holds them."""
    return _ENCODER.encode(details) if details else ""


def as_clips(entries: Sequence[ClipEntry]) -> Clips:
    """Return a clip for each entry. `update_clips` gives them their labels."""
    times_s = chain.from_iterable([entry.span_s or _WHOLE_FILE_S for entry in entries])
    spans_s = np.fromiter(times_s, float).reshape(-1, 2)
    is_whole = np.isnan(spans_s[:, 1])
    return Clips(
        len(entries),
        name=[entry.name for entry in entries],
        path=[entry.path for entry in entries],
        channel=[entry.channel or 0 for entry in entries],
        any_channel=[entry.channel is None for entry in entries],
        start=spans_s[:, 0],
        end=spans_s[:, 1],
        whole_file=is_whole,
        origin=np.where(is_whole, ClipOrigin.FILE, ClipOrigin.TABLE),
        low_hz=[entry.band_hz[0] for entry in entries],
        high_hz=[entry.band_hz[1] for entry in entries],
        recording=[entry.recording for entry in entries],
        details=[entry.details for entry in entries],
    )


def add_entries(contents: Contents, entries: Sequence[ClipEntry], clips: Clips) -> None:
    """Add the clips that were made from these entries, and set each entry's row."""
    for row, entry in enumerate(entries, len(contents.clips)):
        entry.row = row
        entry.is_new = True
    add_clips(contents.clips, clips)


def update_clips(contents: Contents, entries: Sequence[ClipEntry]) -> None:
    """Give each entry's clip, if it has one, the entry's label and details."""
    of_class = defaultdict(list)
    for entry in entries:
        if entry.row is not None:
            of_class[entry.class_name].append(entry)
            for other in entry.other_labels:
                of_class[other.class_name].append(replace(entry, label=other.label))
    for class_name, chosen in of_class.items():
        is_labelled = _update_labels(contents, contents.classes.ensure(class_name), chosen)
        _update_details(contents.clips, chosen, is_labelled.tolist())


def _update_labels(contents: Contents, class_name: str, entries: Sequence[ClipEntry]) -> Mask:
    """Set the labels for one class, and return which clips now have one or are disputed.

    A row for the very same clip corrects its label. One with another box is a second opinion.
    """
    rows = np.array([entry.row for entry in entries])
    labels = np.array([entry.label for entry in entries])
    old_labels, old_disputes = (column[rows] for column in contents.get_imported_labels(class_name))
    is_given = labels != UNLABELLED
    disagrees = is_given & (old_labels != UNLABELLED) & (labels != old_labels)
    is_disputed = disagrees & np.array([entry.has_other_box for entry in entries])
    # Reading one of two tables of spans again does not settle their dispute.
    is_span = np.array([entry.span_s is not None for entry in entries])
    is_disputed |= (old_disputes != 0) & (is_span | ~is_given)
    labels = np.where(is_disputed, UNLABELLED, np.where(is_given, labels, old_labels))
    is_changed = (labels != old_labels) | (is_disputed != old_disputes)
    if contents.classes.event_name(class_name):
        imported = contents.imported_labels
        is_changed |= ~np.isin(rows, imported.clip[imported.class_name.equals(class_name)])
    if is_changed.any():
        contents.set_imported_labels(
            rows[is_changed], class_name, labels[is_changed], is_disputed[is_changed]
        )
    return np.asarray(is_disputed | (labels != UNLABELLED))


def _update_details(clips: Clips, entries: Sequence[ClipEntry], is_labelled: list[bool]) -> None:
    """Put in a table's values. Columns that it lacks are kept, as they came from elsewhere."""
    details = clips.details
    changed = {}
    for entry, has_label in zip(entries, is_labelled, strict=True):
        if entry.is_new or entry.row is None or entry.details == details[entry.row]:
            continue
        if not details[entry.row] and not entry.has_other_box:
            changed[entry.row] = entry.details
            continue
        old = clips.details_of(entry.row)
        given = json.loads(entry.details or "{}")
        # A row with another box only adds columns, so that two tables never undo each other.
        if entry.has_other_box:
            if has_label:
                given.pop(LABEL_TEXT, None)
            new = old | {name: text for name, text in given.items() if name not in old}
        else:
            new = dict(old)
            if entry.label != UNLABELLED:
                new.pop(LABEL_TEXT, None)  # it only stands in for a label that was not understood
            new |= given
        if new != old:
            changed[entry.row] = details_text(new)
    if changed:
        clips.put("details", np.array(list(changed)), list(changed.values()))
