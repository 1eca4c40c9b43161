"""Each clip's label for one class, kept up to date as events are added."""

from typing import ClassVar

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, UNLABELLED
from whaleview.store import event_state
from whaleview.store.box_places import update_places
from whaleview.store.columns import Columns
from whaleview.store.contents import Contents
from whaleview.store.paged_audio import searched_classes
from whaleview.store.schema import ClipOrigin, Clips, EventKind


class _LabelColumns(Columns):
    """One row for each clip. The first class uses only `reviewed`, as /clips has the rest."""

    SCHEMA: ClassVar = {
        "original_label": (np.int8, UNLABELLED),
        "original_disputed": (np.int8, 0),
        "label": (np.int8, UNLABELLED),
        "conflict": (np.int8, 0),
        "reviewed": (np.bool_, False),
    }
    reviewed: Mask


class ClassLabels:
    """The labels for one class. Updating them also updates the computed columns of the clips."""

    def __init__(self, class_name: str, is_first: bool, columns: _LabelColumns) -> None:
        self.class_name = class_name
        self.is_first = is_first
        self._columns = columns

    @classmethod
    def compute(cls, contents: Contents, class_name: str | None = None) -> "ClassLabels":
        """Compute every clip's label for a class, by default the first."""
        first_name = contents.classes.name[0]
        class_name = class_name or first_name
        imported, disputed = contents.get_imported_labels(class_name)
        count = len(contents.clips)
        columns = _LabelColumns(count, original_label=imported, original_disputed=disputed)
        labels = cls(class_name, class_name == first_name, columns)
        labels.update(contents, np.arange(count))
        return labels

    @property
    def reviewed(self) -> Mask:
        return self._columns.reviewed

    def snapshot(self) -> "ClassLabels":
        return ClassLabels(self.class_name, self.is_first, self._columns.snapshot())

    def shown_in(self, clips: Clips) -> Clips:
        """Return the clips with this class's labels in place of the first class's."""
        if self.is_first:
            return clips
        columns = dict(self._columns.snapshot().arrays())
        del columns["reviewed"]
        return clips.with_columns(**columns)

    def update(self, contents: Contents, rows: Ints) -> None:
        """Compute the places and labels of these ascending rows again."""
        if not len(rows):
            return
        clips = contents.clips
        if len(clips) > len(self._columns):
            self._columns.extend(_LabelColumns(len(clips) - len(self._columns)))
        chosen = slice(None) if len(rows) == len(clips) else rows  # a slice is quicker
        among = event_state.events_of(contents.events, clips, rows)
        update_places(contents, among)
        _update_removed(contents, rows, among)

        def compute_into(table: Columns, labelled_clips: Clips, class_name: str) -> Mask:
            labels, conflict, reviewed = event_state.compute_labels(
                contents.events, labelled_clips, rows, class_name
            )
            table.put("label", chosen, labels)
            table.put("conflict", chosen, conflict)
            return reviewed

        reviewed = compute_into(clips, clips, "")
        if not self.is_first:
            reviewed = compute_into(self._columns, self.shown_in(clips), self.class_name)
        self._columns.put("reviewed", chosen, reviewed)


def _update_removed(contents: Contents, rows: Ints, among: Ints) -> None:
    clips = contents.clips
    chosen = slice(None) if len(rows) == len(clips) else rows
    origins = clips.origin[chosen]
    may_go = (origins == ClipOrigin.DRAWN) | (origins == ClipOrigin.REPEAT)
    is_removed = event_state.are_obsolete(contents, rows)
    may_go |= (origins == ClipOrigin.SCAN) & (clips.proposed[chosen] == 1)
    if may_go.any():
        is_removed[may_go] |= event_state.are_removed(contents, rows[may_go])
    boxes, detections = event_state.deleted_rows(contents, among)
    is_removed[np.searchsorted(rows, boxes)] = True
    is_deleted = np.zeros(len(rows), bool)
    is_deleted[np.searchsorted(rows, np.append(boxes, detections))] = True
    for name, values in (("removed", is_removed), ("deleted", is_deleted)):
        if np.any(values != clips.array(name)[chosen]):
            clips.put(name, chosen, values)


def candidate_mask(contents: Contents, class_name: str) -> Mask:
    """Return which clips a run, a table, a drawing or a verdict has tied to a class.

    A clip that is tied to no class is a candidate for the first.
    """
    clips = contents.clips
    events = contents.events
    runs = contents.runs
    detections = contents.detections
    imported = contents.imported_labels
    event_name = contents.classes.event_name(class_name)
    drawings = event_state.not_undone(events, np.arange(len(events)), EventKind.DRAW)
    said = np.append(_verdicts_for_any_class(contents), drawings)
    ties = (
        (detections.clip, np.isin(detections.run, runs.id[runs.class_name.equals(class_name)])),
        (imported.clip, imported.class_name.equals(class_name)),
        (events.clip[said], events.class_name.equals(event_name, said)),
    )
    is_candidate = np.zeros(len(clips), bool)
    is_tied = np.zeros(len(clips), bool)
    for rows, is_of_class in ties:
        is_candidate[rows[is_of_class]] = True
        is_tied[rows] = True
    if not event_name:
        is_candidate |= ~is_tied | (clips.original_label != UNLABELLED)
        is_candidate |= clips.original_disputed != 0
    return np.asarray(is_candidate & (clips.removed == 0))


def other_yeses(
    contents: Contents, class_name: str, rows: Ints, verdicts_only: bool
) -> dict[str, Mask]:
    """Return which of these ascending rows are a yes, for each other class of which any is."""
    if len(contents.classes) == 1:
        return {}
    events = contents.events
    if len(rows) < len(contents.clips):  # so that a page of clips is quick among a million
        events = events.take(event_state.events_of(events, contents.clips, rows))
    yeses = {}
    for name in contents.classes.name.tolist():
        if name == class_name:
            continue
        imported, disputed = contents.get_imported_labels(name)
        event_name = contents.classes.event_name(name)
        if not (events.class_name.equals(event_name).any() or np.any(imported[rows] == CALL)):
            continue
        clips = contents.clips.with_columns(original_label=imported, original_disputed=disputed)
        labels, _, reviewed = event_state.compute_labels(events, clips, rows, event_name)
        is_yes = (labels == CALL) & (reviewed | (not verdicts_only))
        if is_yes.any():
            yeses[name] = is_yes
    return yeses


def classes_in_use(contents: Contents) -> list[str]:
    """Return the names of the classes that have a run or a verdict, in the store's order."""
    judged, _ = contents.events.class_name.factorize(_verdicts_for_any_class(contents))
    searched = searched_classes(contents)
    return [
        name
        for name in contents.classes.name.tolist()
        if name in searched or contents.classes.event_name(name) in judged
    ]


def _verdicts_for_any_class(contents: Contents) -> Ints:
    among = np.arange(len(contents.events))
    return event_state.not_undone(contents.events, among, EventKind.VERDICT)
