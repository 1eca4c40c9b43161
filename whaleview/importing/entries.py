"""What tables say of clips, and how that is put into a store."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import msgspec
import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.base.parallel import blocks
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns, TextColumn
from whaleview.store.contents import Contents
from whaleview.store.details import decode_details
from whaleview.store.schema import Clips
from whaleview.tables.layout import ENDS, STARTS
from whaleview.tables.roles import Role
from whaleview.tables.row_labels import RowLabels
from whaleview.tables.table import BAND, NO_CHANNEL, Table

# A key of a clip's details.
LABEL_TEXT = "label_text"
ROWS_PER_STEP = 500
# A clip's own columns hold what these say.
_SPAN_ROLES = (Role.FILE, *STARTS, *ENDS, *BAND, Role.CHANNEL, Role.FILE_OFFSET, Role.SELECTION)


class Entries(Columns):
    """One row for each row of a table that has found its audio."""

    SCHEMA: ClassVar = {
        "class_name": (SHORT_TEXT, ""),
        "label": (np.int8, UNLABELLED),
        "is_unknown": (np.bool_, False),
        "details": (FREE_TEXT, ""),
        "detector": (SHORT_TEXT, ""),
        "score": (np.float64, np.nan),
        "lower_is_better": (np.int8, 0),
        "clip": (np.int64, -1),
        "channel": (np.int16, NO_CHANNEL),
        "is_new": (np.bool_, False),
        "has_other_box": (np.bool_, False),
    }
    class_name: TextColumn  # that the label is about, or that the clip is to be reviewed as
    label: Ints
    is_unknown: Mask  # its text was not understood, so it may be of any class
    details: TextColumn  # a JSON object, or empty
    detector: TextColumn  # empty unless the row is a detection
    score: Floats
    lower_is_better: Ints
    clip: Ints  # the row in the store, once it is there
    channel: Ints  # that the row or the user has chosen, if any
    is_new: Mask  # its clip was made from it
    has_other_box: Mask  # its clip is the same sound, in a box that came from elsewhere

    @classmethod
    def of(cls, table: Table, rows: Ints, labels: RowLabels) -> "Entries":
        """Take the classes, labels, scores and other cells of these rows of a table."""
        meanings = labels.meanings
        distinct = cls(
            len(meanings),
            class_name=[one.class_name for one in meanings],
            label=[one.label for one in meanings],
            is_unknown=[not one.is_known for one in meanings],
        )
        details = _details(table, rows, labels)
        entries = distinct.take(labels.of_row[rows])
        return entries.with_columns(details=details, score=table.scores[rows])


def span_name(file_name: str, start_s: float, channel: int | None) -> str:
    """Name a clip after its recording, its start and any channel but the first."""
    name = f"{file_name}@{start_s:.2f}"
    if channel:
        name += f"ch{channel + 1}"
    return name


def update_clips(contents: Contents, entries: Entries) -> None:
    """Give each entry's clip its label and details. No clip may have two entries for one class."""
    class_names, class_of_entry = entries.class_name.factorize()
    for index, class_name in enumerate(class_names):
        chosen = entries if len(class_names) == 1 else entries.take(class_of_entry == index)
        is_labelled = _update_labels(contents, contents.classes.ensure(class_name), chosen)
        _update_details(contents.clips, chosen, is_labelled)


def _details(table: Table, rows: Ints, labels: RowLabels) -> Array:
    """The details keep all else that a row says, including a label that is unknown."""
    sheet = table.sheet
    layout = table.layout
    if layout.has_times:
        dropped = {"view", "beginfile"} if Role.SELECTION in layout.roles else set()
        used = [one for one in layout.headers(*_SPAN_ROLES) if sheet.key_of(one) != "beginpath"]
    else:
        dropped = set()
        used = layout.headers(Role.FILE, Role.LABEL)
    used = [one for one in used if one not in layout.headers(Role.FILE)[:-1]]  # its folder
    kept = [
        position
        for position, header in enumerate(sheet.header)
        if not (header in used or sheet.keys[position] in dropped or position in sheet.unnamed)
    ]
    names = [sheet.header[position] for position in kept]
    pairs = zip(labels.texts, labels.meanings, strict=True)
    unknown = np.array(["" if meaning.is_known else text for text, meaning in pairs], object)
    details = np.empty(len(rows), object)
    for part in blocks(len(rows), ROWS_PER_STEP):
        columns = [sheet.columns[position][rows[part]].tolist() for position in kept]
        cells = list(zip(*columns, unknown[labels.of_row[rows[part]]], strict=True))
        encoded = {row: _encode_row(names, row) for row in set(cells)}
        details[part] = [encoded[row] for row in cells]
    return details


def _encode_row(names: Sequence[str], cells: Sequence[str]) -> bytes:
    """The last cell is the text of a label that is unknown, if there is one."""
    details = dict(zip(names, cells, strict=False))
    if cells[-1]:
        details[LABEL_TEXT] = cells[-1]
    return _encode(details)


def _encode(details: Mapping[str, str]) -> bytes:
    return msgspec.json.encode(details) if details else b""


def _update_labels(contents: Contents, class_name: str, entries: Entries) -> Mask:
    """Set the labels for one class, and return which clips now have one or are disputed.

    A row for the very same clip corrects its label. One with another box is a second opinion.
    """
    rows = entries.clip
    labels = entries.label
    old_labels, old_disputes = (column[rows] for column in contents.get_imported_labels(class_name))
    is_given = labels != UNLABELLED
    disagrees = is_given & (old_labels != UNLABELLED) & (labels != old_labels)
    is_disputed = disagrees & entries.has_other_box
    # Reading one of two tables of spans again does not settle their dispute.
    is_disputed |= (old_disputes != 0) & ((contents.clips.whole_file[rows] == 0) | ~is_given)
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


def _update_details(clips: Clips, entries: Entries, is_labelled: Mask) -> None:
    """Put in a table's values. Columns that it lacks are kept, as they came from elsewhere."""
    old_details = clips.details.encoded[entries.clip]
    new_details = entries.details.encoded.copy()
    differs = new_details != old_details
    for index in np.flatnonzero(differs & ((old_details != b"") | entries.has_other_box)).tolist():
        old = decode_details(old_details[index])
        given = decode_details(new_details[index])
        # A row with another box only adds columns, so that two tables never undo each other.
        if entries.has_other_box[index]:
            if is_labelled[index]:
                given.pop(LABEL_TEXT, None)
            new = old | {name: text for name, text in given.items() if name not in old}
        else:
            new = dict(old)
            if entries.label[index] != UNLABELLED:
                new.pop(LABEL_TEXT, None)  # it only stands in for a label that was not understood
            new |= given
        differs[index] = new != old
        new_details[index] = _encode(new)
    if differs.any():
        clips.put("details", entries.clip[differs], new_details[differs])
