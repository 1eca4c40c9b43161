"""The candidates that a model proposes while it is being taught.

They are the detections of one run for each class, which every version of the model shares. That
run has no coverage, so it is never evidence of an absence, and no probabilities, so no audit
takes it for a scan. A clip that it made is `removed` once it is withdrawn, unless it has a verdict
or another detection.
"""

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.store.contents import Contents
from whaleview.store.event_state import not_undone
from whaleview.store.runs import add_detections, add_run
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import Detections, DetectorKind, Runs
from whaleview.store.view import StoreView

DETECTOR = "Find more like these"
_OTHER_WORK = (EventKind.NOTE, EventKind.REASON, EventKind.BOUNDS, EventKind.DRAW, EventKind.MOVE)


def proposals(store: StoreView) -> Detections:
    """Return the selected class's proposals. Each score is the log odds of a call."""
    return store.detections.take(_are_proposals(store, store.class_name))


def are_proposed(store: StoreView, rows: Ints) -> Mask:
    """Return which of these clips were proposed for the selected class, whether judged or not."""
    if not store.runs.kind.equals(DetectorKind.TEACHING).any():
        return np.zeros(len(rows), bool)
    return np.isin(rows, store.detections.clip[_are_proposals(store, store.class_name)])


def open_proposals(store: StoreView) -> Detections:
    """Return the proposals of which nobody has said anything, so that they may be withdrawn."""
    return store.detections.take(_are_open(store, store.class_name))


def set_proposals(contents: Contents, class_name: str, rows: Ints, logits: Floats) -> None:
    """Make these clips a class's open proposals, and withdraw its other open ones."""
    contents.detections = contents.detections.take(~_are_open(contents, class_name))
    if len(rows):
        run = Runs(
            1, kind=DetectorKind.TEACHING, detector=DETECTOR, class_name=class_name, gives_way=1
        )
        added = Detections(len(rows), run=add_run(contents, run), clip=rows, score=logits)
        add_detections(contents, added)


def withdrawn_clips(contents: Contents) -> Mask:
    """Return which clips are removed, and were never anything but a proposal."""
    is_withdrawn = (contents.clips.proposed == 1) & (contents.clips.removed == 1)
    is_withdrawn[contents.events.clip] = False
    is_withdrawn[contents.detections.clip] = False
    return np.asarray(is_withdrawn)


def _are_open(store: StoreView | Contents, class_name: str) -> Mask:
    """A verdict that was undone, or is about another class, does not keep a proposal."""
    is_open = _are_proposals(store, class_name)
    rows = store.detections.clip[is_open]
    events = store.events
    among = np.flatnonzero(np.isin(events.clip, rows))
    verdicts = not_undone(events, among, EventKind.VERDICT)
    said = [verdicts[events.class_name.equals(store.classes.event_name(class_name), verdicts)]]
    said += [not_undone(events, among, kind) for kind in _OTHER_WORK]
    is_open[is_open] = ~np.isin(rows, events.clip[np.concatenate(said)])
    return is_open


def _are_proposals(store: StoreView | Contents, class_name: str) -> Mask:
    runs = store.runs
    ids = runs.id[runs.kind.equals(DetectorKind.TEACHING) & runs.class_name.equals(class_name)]
    return np.isin(store.detections.run, ids)
