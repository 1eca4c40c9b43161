"""What the list, the queues, the audit and evaluation ask of a detector, which is only scores."""

from dataclasses import dataclass
from typing import Protocol, Self

from whaleview.base.arrays import Array, Floats, Mask
from whaleview.detection.score_scale import ScoreScale
from whaleview.store.view import StoreView

EVERY_ROW = slice(None)


@dataclass(frozen=True, eq=False)
class AuditedDetections:
    """The clips that an audit samples."""

    detector: str  # whose detections they are
    is_detection: Mask  # (clips,)
    values: Floats  # (clips,), in the detector's own units


class DetectorScores(Protocol):
    """One named detector's scores for the clips of a store.

    `ScoreTable` gives a model's, and `RunScores` those that the store holds. "Scores" are higher
    for a call. "Values" are the same in the units that users see and set thresholds in.
    """

    store: StoreView

    @property
    def name(self) -> str: ...

    @property
    def scale(self) -> ScoreScale: ...

    @property
    def usual_threshold(self) -> float | None:
        """The value from which a clip is a detection, or None if every reported clip is one."""

    def snapshot(self, store: StoreView) -> Self:
        """Return the scores as they are now, beside this snapshot of their store."""

    def scores(self, rows: Array | slice = EVERY_ROW) -> Floats:
        """Return scores that rank the clips. NaN is not known yet, and -inf is not reported."""

    def seen(self, rows: Array | slice = EVERY_ROW) -> Mask:
        """Return which clips the detector is known to have been trained on."""

    def held_out_scores(self, rows: Array | slice = EVERY_ROW) -> Floats:
        """Return `scores`, but for a training clip its out-of-fold score or NaN."""

    def as_values(self, scores: Floats) -> Floats:
        """Convert scores to the detector's own units."""

    def held_out_logits(self) -> Floats:
        """Return each labelled clip's log odds of a call, found without its label, or NaN."""

    def shown_values(self, rows: Array | slice = EVERY_ROW) -> Floats:
        """Return the values that the list shows, with NaN for none."""

    def detected(self, threshold: float | None, rows: Array | slice = EVERY_ROW) -> Mask:
        """Return which clips count as calls at a threshold, or with None by default."""

    def audited(self, threshold: float | None) -> AuditedDetections:
        """Return the detections that an audit at this threshold is about."""
