"""The definitions of the queues: which clips each holds, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.base.progress import Progress
from whaleview.detection.detector_scores import DetectorScores
from whaleview.evaluation import audit, side_by_side, suspects
from whaleview.reporting import presence
from whaleview.review.sites import clips_at_site
from whaleview.review.snapshot import ReviewSnapshot
from whaleview.review.teaching_order import teaching_order
from whaleview.store.duplicates import duplicate_rows
from whaleview.store.proposals import proposals
from whaleview.store.queries import (
    awaits_verdict,
    changed_rows,
    reviewable,
    training_labels,
    without_recorded_files,
)
from whaleview.store.schema import ClipOrigin
from whaleview.store.season_schema import NO_RECORDING

NEAR_THRESHOLD = 0.15
ALL = "all"
EVERY_CLASS = "every class"
CONFLICTS = "conflicts"
DAYS = "days"
DUPLICATES = "duplicates"
TEACHING = "teaching"
# Sounds within this time of each other in one file are probably alike.
STRETCH_S = 60.0


class QueueInputs:
    """What queues are computed from. Each array is computed once, and only if a queue needs it."""

    def __init__(self, snapshot: ReviewSnapshot) -> None:
        self.snapshot = snapshot
        self.store = snapshot.store
        self.detector = snapshot.detector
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
    def ranking(self) -> Floats:
        """The chosen detector's scores, higher for a call. A model's are its probabilities."""
        run = self.snapshot.chosen_run
        return run.scores() if run else self.detector.shown_values()

    @cached_property
    def likeliness(self) -> Floats:
        """`ranking`, unless the chosen detector gives no scores. Then it is the active model's."""
        has_scores = self.detector.scale.has_scores
        return self.ranking if has_scores else self.snapshot.score_tables[0].shown_values()

    @cached_property
    def is_detected(self) -> Mask:
        return self.detector.detected(self.snapshot.threshold_of(self.detector))

    @cached_property
    def is_missed(self) -> Mask:
        return np.asarray(~self.is_detected & ~np.isnan(self.ranking))

    @cached_property
    def models_disagreement(self) -> Floats:
        return self._disagreement(self.snapshot.tables_for_class)

    @cached_property
    def detectors_disagreement(self) -> Floats:
        return self._disagreement(self.snapshot.detectors if self.snapshot.runs else [])

    @cached_property
    def wrong_label_logits(self) -> Floats:
        """The log odds that each label is wrong."""
        if self.snapshot.chosen_run or self.snapshot.tables_for_class:
            return suspects.wrong_label_logits([self.detector])
        return np.full(len(self.store), np.nan)

    @cached_property
    def distance_to_threshold(self) -> Floats:
        """As a probability or, for a stored detector, as a share of its scores."""
        positions = self.detector.scale.position(self.detector.shown_values())
        return np.asarray(np.abs(positions - self.threshold_position))

    @cached_property
    def positions(self) -> Floats:
        """The chosen detector's scores, from 0 to 1. A proposal has one before it is scored."""
        positions = self.detector.scale.position(self.detector.shown_values()).copy()
        if not self.snapshot.chosen_run:
            if self.snapshot.is_taught and self.snapshot.tables_for_class:
                # A scan by an earlier version says less of a clip than this one does.
                own = self.snapshot.model.probability(self.scores)
                positions = np.where(np.isnan(own), positions, own)
            found = proposals(self.store)
            found = found.take(np.isnan(positions[found.clip]))
            positions[found.clip] = sigmoid(found.score)
        return positions

    @cached_property
    def threshold_position(self) -> float:
        threshold = self.snapshot.threshold_of(self.detector)
        return 0.0 if threshold is None else float(self.detector.scale.position(threshold))

    def by_score(self, rows: Ints, best_first: bool) -> Ints:
        """Sort clips by the scores that the list shows. Those without one come last either way."""
        sign = -self.detector.scale.sign if best_first else self.detector.scale.sign
        keys = [sign * self.detector.shown_values(rows)]
        if not self.snapshot.chosen_run:
            # A model's scores tell apart the probabilities that have reached 0 or 1.
            keys.insert(0, sign * self.scores[rows])
        elif not self.detector.scale.has_scores:
            keys = [sign * self.ranking[rows]]
        return np.asarray(rows[np.lexsort(keys)])

    def _disagreement(self, tables: Sequence[DetectorScores]) -> Floats:
        if len(tables) < 2:
            return np.full(len(self.store), np.nan)
        return side_by_side.disagreement(tables, list(map(self.snapshot.threshold_of, tables)))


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
    by_detector: bool = False  # those two needs lapse while a stored detector is chosen


def _where(test: Callable[[QueueInputs], Mask]) -> Members:
    return lambda inputs: np.flatnonzero(test(inputs))


def _ascending(key: Callable[[QueueInputs], Floats]) -> Order:
    return lambda inputs, rows: rows[np.argsort(key(inputs)[rows], kind="stable")]


def _is_audited(inputs: QueueInputs) -> Mask:
    return inputs.detector.audited(inputs.snapshot.chosen_threshold).is_detection


def _waiting_detections(inputs: QueueInputs) -> Ints:
    if not len(inputs.store.recordings):
        return np.zeros(0, int)
    return presence.pending(inputs.store)


def _would_teach(inputs: QueueInputs) -> Ints:
    store = inputs.store
    is_open = inputs.is_reviewable & awaits_verdict(store) & np.isfinite(inputs.positions)
    is_open &= (inputs.labels == UNLABELLED) & (store.clips.origin != ClipOrigin.DRAWN)
    return without_recorded_files(store, np.flatnonzero(is_open))


def _in_teaching_order(inputs: QueueInputs, rows: Ints) -> Ints:
    clips = inputs.store.clips
    recordings = clips.recording[rows].astype(int)
    stretches = (recordings << 32) + (clips.start[rows] // STRETCH_S).astype(int)
    stretches = np.where(recordings == NO_RECORDING, -1 - rows, stretches)
    return rows[teaching_order(inputs.positions[rows], inputs.threshold_position, stretches)]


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
        # As in the confusion matrix, a yes for another class counts as a no.
        _where(lambda inputs: (training_labels(inputs.store) == NOT_CALL) & inputs.is_detected),
        _ascending(lambda inputs: -inputs.ranking),
        when_empty="No clip labelled 0 reaches the threshold.",
        by_detector=True,
        needs_scores=True,
        needs_model=True,
    ),
    "false negatives": QueueDefinition(
        "False negatives",
        _where(lambda inputs: (inputs.labels == CALL) & inputs.is_missed),
        _ascending(lambda inputs: inputs.ranking),
        when_empty="No clip labelled 1 falls short of the threshold.",
        by_detector=True,
        needs_scores=True,
        needs_model=True,
    ),
    "suspects": QueueDefinition(
        "Likely wrong labels",
        _where(lambda inputs: inputs.wrong_label_logits > 0),
        _ascending(lambda inputs: -inputs.wrong_label_logits),
        by_detector=True,
        needs_scores=True,
        needs_model=True,
    ),
    "near": QueueDefinition(
        "Near the threshold",
        _where(lambda inputs: inputs.distance_to_threshold <= NEAR_THRESHOLD),
        _ascending(lambda inputs: inputs.distance_to_threshold),
        by_detector=True,
        needs_scores=True,
        needs_model=True,
    ),
    TEACHING: QueueDefinition(
        "Teach the detector most",
        _would_teach,
        _in_teaching_order,
        when_empty="No candidate is waiting. Box some more calls, and press Find more like these.",
        by_detector=True,
        needs_scores=True,
        needs_model=True,
    ),
    "models disagree": QueueDefinition(
        "Models disagree",
        _where(lambda inputs: ~np.isnan(inputs.models_disagreement)),
        _ascending(lambda inputs: -inputs.models_disagreement),
        when_empty="This needs two models that disagree. Add one from the Model menu.",
        needs_scores=True,
        needs_model=True,
    ),
    "detectors disagree": QueueDefinition(
        "Detectors disagree",
        _where(lambda inputs: ~np.isnan(inputs.detectors_disagreement)),
        _ascending(lambda inputs: -inputs.detectors_disagreement),
        when_empty="This needs another program's detections, which disagree with a model's or with"
        " each other. Add its table from the File menu.",
        needs_scores=True,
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
        by_detector=True,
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


def fixed_queue(title: str, rows: Ints) -> QueueDefinition:
    return QueueDefinition(title, lambda _: rows)


def day_queue(title: str, rows: Ints) -> QueueDefinition:
    """Define a queue of one day's clips: those without a verdict first, and the likeliest first."""

    def order(inputs: QueueInputs, listed: Ints) -> Ints:
        keys = (-inputs.likeliness[listed], ~awaits_verdict(inputs.store, listed))
        return np.asarray(listed[np.lexsort(keys)])

    return QueueDefinition(title, lambda inputs: rows[inputs.store.candidates[rows]], order)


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
