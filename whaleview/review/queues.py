"""The definitions of the queues: which clips each holds, and in what order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.base.progress import Progress
from whaleview.evaluation import audit, suspects
from whaleview.reporting import presence
from whaleview.review.sites import clips_at_site
from whaleview.review.snapshot import ReviewSnapshot
from whaleview.store.duplicates import duplicate_rows
from whaleview.store.queries import awaits_verdict, changed_rows, reviewable

NEAR_THRESHOLD = 0.15
ALL = "all"
EVERY_CLASS = "every class"
CONFLICTS = "conflicts"
DAYS = "days"
DUPLICATES = "duplicates"


class QueueInputs:
    """What queues are computed from. Each array is computed once, and only if a queue needs it."""

    def __init__(self, snapshot: ReviewSnapshot) -> None:
        self.snapshot = snapshot
        self.store = snapshot.store
        self.threshold = snapshot.threshold
        self.labels = snapshot.store.clips.label

    def members(self, definition: "QueueDefinition") -> Ints:
        """Return a queue's clips, without the boxes whose drawing was undone."""
        rows = definition.members(self)
        return np.asarray(rows[self.store.clips.removed[rows] == 0])

    @cached_property
    def is_reviewable(self) -> Mask:
        return reviewable(self.store)

    @cached_property
    def scores(self) -> Floats:
        """The active model's, or NaN if it detects another class."""
        tables = self.snapshot.tables_for_class
        return tables[0].scores() if tables else np.full(len(self.store), np.nan)

    @cached_property
    def probabilities(self) -> Floats:
        """A detection's own, and otherwise the active model's."""
        return self.snapshot.score_tables[0].shown_probabilities()

    @cached_property
    def is_detected(self) -> Mask:
        return self.snapshot.score_tables[0].detected(self.snapshot.chosen_threshold)

    @cached_property
    def is_missed(self) -> Mask:
        return np.asarray(~self.is_detected & np.isfinite(self.probabilities))

    @cached_property
    def disagreement(self) -> Floats:
        """The range of the models' probabilities where it spans the threshold, and else 0."""
        # A scan's probabilities are on another scale, so the models are compared on the clips.
        tables = self.snapshot.tables_for_class
        if not tables:
            return np.zeros(len(self.store))
        every_model = np.array([table.model.probability(table.scores()) for table in tables])
        low = every_model.min(axis=0)
        high = every_model.max(axis=0)
        return np.where((low < self.threshold) & (high >= self.threshold), high - low, 0)

    @cached_property
    def wrong_label_logits(self) -> Floats:
        """The log odds that each label is wrong."""
        tables = self.snapshot.tables_for_class[:1]
        return suspects.wrong_label_logits(tables) if tables else self.scores

    @cached_property
    def distance_to_threshold(self) -> Floats:
        return np.asarray(np.abs(self.probabilities - self.threshold))


Members = Callable[[QueueInputs], Ints]
Order = Callable[[QueueInputs, Ints], Ints]


@dataclass(frozen=True)
class QueueDefinition:
    title: str
    members: Members
    order: Order = lambda _, rows: rows
    when_empty: str = "No clip is in this queue."
    needs_scores: bool = False  # it fills as the clips are read and scored
    needs_model: bool = False  # it is empty unless the active model detects the chosen class


def _where(test: Callable[[QueueInputs], Mask]) -> Members:
    return lambda inputs: np.flatnonzero(test(inputs))


def _ascending(key: Callable[[QueueInputs], Floats]) -> Order:
    return lambda inputs, rows: rows[np.argsort(key(inputs)[rows], kind="stable")]


def _is_audited(inputs: QueueInputs) -> Mask:
    return audit.is_audited(inputs.snapshot.score_tables[0], inputs.snapshot.chosen_threshold)


def _waiting_detections(inputs: QueueInputs) -> Ints:
    if not len(inputs.store.recordings):
        return np.zeros(0, int)
    return presence.pending(inputs.store)


QUEUES = {
    ALL: QueueDefinition(
        "All clips",
        _where(lambda inputs: inputs.is_reviewable),
        when_empty="No clip is up for review in this class. Scan with a model for it, draw a box in"
        " the context view, or choose the queue Clips of every class.",
    ),
    "unreviewed": QueueDefinition(
        "Unreviewed",
        _where(lambda inputs: inputs.is_reviewable & ~inputs.store.reviewed),
        when_empty="Every clip has a verdict for this class.",
    ),
    "false positives": QueueDefinition(
        "False positives",
        _where(lambda inputs: (inputs.labels == NOT_CALL) & inputs.is_detected),
        _ascending(lambda inputs: -inputs.probabilities),
        when_empty="No clip labelled 0 reaches the threshold.",
        needs_scores=True,
        needs_model=True,
    ),
    "false negatives": QueueDefinition(
        "False negatives",
        _where(lambda inputs: (inputs.labels == CALL) & inputs.is_missed),
        _ascending(lambda inputs: inputs.probabilities),
        when_empty="No clip labelled 1 falls below the threshold.",
        needs_scores=True,
        needs_model=True,
    ),
    "suspects": QueueDefinition(
        "Likely wrong labels",
        _where(lambda inputs: inputs.wrong_label_logits > 0),
        _ascending(lambda inputs: -inputs.wrong_label_logits),
        needs_scores=True,
        needs_model=True,
    ),
    "near": QueueDefinition(
        "Near the threshold",
        _where(lambda inputs: inputs.distance_to_threshold <= NEAR_THRESHOLD),
        _ascending(lambda inputs: inputs.distance_to_threshold),
        needs_scores=True,
        needs_model=True,
    ),
    "models disagree": QueueDefinition(
        "Models disagree",
        _where(lambda inputs: inputs.disagreement > 0),
        _ascending(lambda inputs: -inputs.disagreement),
        when_empty="This needs two models that disagree. Add one from the Model menu.",
        needs_scores=True,
        needs_model=True,
    ),
    CONFLICTS: QueueDefinition(
        "Reviewers disagree",
        _where(lambda inputs: inputs.store.clips.conflict == 1),
        when_empty="There is no conflict to settle. Conflicts come from merging stores.",
    ),
    "possible": QueueDefinition("Possible", _where(lambda inputs: inputs.labels == POSSIBLE)),
    "changed": QueueDefinition(
        "Changed",
        lambda inputs: changed_rows(inputs.store),
        when_empty="No label has been changed yet.",
    ),
    DUPLICATES: QueueDefinition(
        "Duplicates", lambda inputs: duplicate_rows(inputs.store.clips), needs_scores=True
    ),
    audit.QUEUE: QueueDefinition(
        "Random audit",
        _where(_is_audited),
        lambda inputs, rows: audit.in_audit_order(inputs.store, rows),
        needs_scores=True,
        needs_model=True,
    ),
    DAYS: QueueDefinition(
        "Day by day",
        _waiting_detections,
        when_empty="No detection is waiting, except on days that are DETECTED.",
    ),
    "unreadable": QueueDefinition(
        "Audio problems",
        lambda inputs: np.array(sorted(inputs.snapshot.unreadable_rows), int),
        needs_scores=True,
    ),
    EVERY_CLASS: QueueDefinition(
        "Clips of every class", lambda inputs: np.arange(len(inputs.store))
    ),
}


def day_queue(title: str, rows: Ints) -> QueueDefinition:
    """Define a queue of one day's clips: those without a verdict first, and the likeliest first."""
    return QueueDefinition(
        title,
        lambda inputs: rows[inputs.store.candidates[rows]],
        _ascending(
            lambda inputs: 2 * ~awaits_verdict(inputs.store) - np.nan_to_num(inputs.probabilities)
        ),
    )


def queue_sizes(snapshot: ReviewSnapshot, site: str, progress: Progress) -> dict[str, int]:
    """Count each queue at a site, but for Day by day, which says itself what is left."""
    inputs = QueueInputs(snapshot)
    is_at_site = clips_at_site(snapshot.store, site)
    sizes: dict[str, int] = {}
    for key, definition in QUEUES.items():
        progress("Counting the queues", len(sizes) / len(QUEUES))
        if key != DAYS:
            sizes[key] = int(np.count_nonzero(is_at_site[inputs.members(definition)]))
    return sizes
