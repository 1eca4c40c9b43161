"""What is known of some clips for every class, and the one class that best describes each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.store import event_state
from whaleview.store.columns import Columns
from whaleview.store.competition import ClassDetections, outranked
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class ClassState:
    """What is known of some clips for one class. Each array has the shape (clips,)."""

    label: Ints
    conflict: Mask
    reviewed: Mask
    found: ClassDetections
    is_drawn: Mask
    is_listed: Mask  # by a table

    @property
    def is_detected(self) -> Mask:
        return self.found.is_detected

    @property
    def has_label(self) -> Mask:
        return np.asarray((self.label != UNLABELLED) | self.conflict)

    @property
    def is_marked(self) -> Mask:
        """Whether a person or a table, and not only a run, has tied each clip to the class."""
        return np.asarray(self.has_label | self.is_drawn | self.is_listed)


class MainClasses(Columns):
    """One row for each of some clips."""

    SCHEMA: ClassVar = {
        "class_index": (np.int16, 0),
        "label": (np.int8, UNLABELLED),
        "is_verdict": (np.bool_, False),
        "is_only_detected": (np.bool_, False),
        "is_tied": (np.bool_, False),
    }
    class_index: Ints  # the row in the store's classes
    label: Ints  # for that class; UNLABELLED with `is_verdict` is a conflict
    is_verdict: Mask
    is_only_detected: Mask  # no person has drawn, labelled or judged it, for any class
    is_tied: Mask  # to any class. If not, `class_index` is that of the first


def class_states(store: StoreView, rows: Ints) -> list[ClassState]:
    """Return what is known of these ascending rows for each of the store's classes, in order."""
    contents = store._contents
    clips = contents.clips
    is_wanted = np.zeros(len(clips), bool)
    is_wanted[rows] = True
    events = contents.events.take(event_state.events_of(contents.events, clips, rows))
    detections = contents.detections.take(np.flatnonzero(is_wanted[contents.detections.clip]))
    imported = contents.imported_labels
    drawings = events.take(event_state.not_undone(events, np.arange(len(events)), EventKind.DRAW))
    # Only the wanted rows are copied, and the store's columns are not marked as shared.
    few = clips.take(rows) if len(rows) < len(clips) else clips
    events.put("clip", slice(None), np.searchsorted(rows, events.clip))
    positions = np.arange(len(rows))

    def are_among(found: Ints) -> Mask:
        is_found = np.zeros(len(clips), bool)
        is_found[found] = True
        return np.asarray(is_found[rows])

    states = []
    for name in contents.classes.name.tolist():
        event_name = contents.classes.event_name(name)
        labels, disputed = (one[rows] for one in contents.get_imported_labels(name))
        labelled = few.with_columns(original_label=labels, original_disputed=disputed)
        runs = contents.runs.take(contents.runs.class_name.equals(name))
        state = ClassState(
            *event_state.compute_labels(events, labelled, positions, event_name),
            found=ClassDetections.of(runs, detections, rows),
            is_drawn=are_among(drawings.clip[drawings.class_name.equals(event_name)]),
            is_listed=are_among(imported.clip[imported.class_name.equals(name)]),
        )
        states.append(state)
    return states


def outranked_among(store: StoreView, rows: Ints, class_names: Sequence[str]) -> list[Mask]:
    """Return, for each of these classes, which of these ascending rows go to another of them."""
    state_of = dict(zip(store.classes.name.tolist(), class_states(store, rows), strict=True))
    states = [state_of[name] for name in class_names]
    classes = list(map(store.classes.require, class_names))
    return outranked(classes, [one.found for one in states], [one.label for one in states])


def listed_elsewhere(store: StoreView) -> Ints:
    """Return the clips that only scans tie to the selected class, and that are likelier another."""
    runs = store.runs
    run_ids = runs.id[(runs.gives_way == 1) & runs.class_name.equals(store.class_name)]
    if not len(run_ids):  # as in most large stores
        return np.zeros(0, int)
    rows = np.unique(store.detections.clip[np.isin(store.detections.run, run_ids)])
    selected = store.classes.name.tolist().index(store.class_name)
    return np.asarray(rows[_are_listed_elsewhere(store, class_states(store, rows))[selected]])


def _are_listed_elsewhere(store: StoreView, states: Sequence[ClassState]) -> list[Mask]:
    found = [state.found for state in states]
    masks = outranked(store.classes.all(), found, [state.label for state in states])
    return [mask & ~state.is_marked for mask, state in zip(masks, states, strict=True)]


def main_classes(store: StoreView, rows: Ints) -> MainClasses:
    """Describe each of these ascending rows by one class.

    That is the store's selected class, unless the clip is nothing to it, is a no for it or is
    listed under a likelier one. Then it is another for which it is a yes, or failing that the
    likeliest for which it may be.
    """
    selected = store.classes.name.tolist().index(store.class_name)
    best = np.zeros(len(rows))
    found = MainClasses(len(rows))
    is_detected = np.zeros(len(rows), bool)
    is_spoken_of = np.zeros(len(rows), bool)
    states = class_states(store, rows)
    are_elsewhere = _are_listed_elsewhere(store, states)
    for index, state in enumerate(states):
        has_label = state.has_label
        is_tied = state.is_marked | (state.is_detected & ~are_elsewhere[index])
        is_no = state.label == NOT_CALL
        if index == selected:
            ranks = np.where(is_no, 2, 6)
        else:
            ranks = np.select([is_no, state.label == CALL, has_label], [1, 5, 4], 3)
            # Of those that only wait for a verdict, the likeliest comes first.
            ranks = ranks + (ranks == 3) * np.nan_to_num(state.found.probability) / 2
        is_better = is_tied & (ranks > best)
        best[is_better] = ranks[is_better]
        found.put("class_index", is_better, index)
        found.put("label", is_better, state.label[is_better])
        found.put("is_verdict", is_better, state.reviewed[is_better])
        is_detected |= state.is_detected
        is_spoken_of |= has_label | state.is_drawn
    found.put("is_only_detected", slice(None), is_detected & ~is_spoken_of)
    found.put("is_tied", slice(None), best > 0)
    return found


def main_classes_of(store: StoreView, rows: Ints) -> MainClasses:
    """Like `main_classes`, for rows in any order."""
    ascending, positions = np.unique(rows, return_inverse=True)
    return main_classes(store, ascending).take(positions)
