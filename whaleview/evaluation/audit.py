"""Estimating a detector's precision from a random sample of its detections.

The detections have a fixed, random order. The sample is the start of that order, as far as it has
been reviewed without a gap from the audit's own queue. So neither verdicts from other queues nor
skipping the hard clips can bias the estimate. An audit of another detector, or at a stricter
threshold, is no random sample of these detections, so it counts only once this audit has begun.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL, POSSIBLE, UNLABELLED
from whaleview.base.report import counted
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.run_scores import RunScores
from whaleview.detection.score_scale import PROBABILITY, ScoreScale
from whaleview.detection.score_table import ScoreTable
from whaleview.detection.table_arguments import ScoreTables, as_score_table
from whaleview.evaluation.audit_verdicts import QUEUE as QUEUE
from whaleview.evaluation.audit_verdicts import AuditSetting, audits_of
from whaleview.evaluation.audit_verdicts import audit_labels as audit_labels
from whaleview.evaluation.intervals import wilson_interval
from whaleview.evaluation.model_class import checked_threshold, table_for_class
from whaleview.evaluation.run_notes import direction_notes
from whaleview.store.season_schema import DetectorKind
from whaleview.store.view import StoreView

DEFAULT_WANTED_PRECISION = 0.9
MIN_SAMPLE = 10  # for a report, unless the detector has fewer detections


@dataclass(frozen=True, repr=False)
class PrecisionEstimate:
    """An estimate of a detector's precision.

    Attributes
    ----------
    detections : int
        The clips that the sample is drawn from.
    judged : int
        The clips in the sample with a verdict of yes or no.
    possible : int
        The clips in the sample with a verdict of possible, which are left out.
    precision : float
        The share of yes among the judged clips, or NaN if there are none.
    interval : tuple of float
        Its 95% Wilson interval.
    threshold_for_wanted : float or None
        The most lenient threshold at which the interval lies above the wanted precision.
    after_a_gap : int
        The audit's verdicts that will count once the clips before them are judged.
    detector : str
        Whose detections they are.
    scale : ScoreScale
        The units of that detector's threshold.
    warnings : list of str
        A sentence if the labels show that the detector's scores run backwards.
    threshold : float or None
        The threshold that the estimate is for. None is the detector's usual one.
    audited_at : tuple of float
        The other thresholds at which the detector was audited.
    """

    detections: int
    judged: int
    possible: int
    precision: float
    interval: tuple[float, float]
    threshold_for_wanted: float | None
    after_a_gap: int
    detector: str = ""
    scale: ScoreScale = field(default=PROBABILITY, compare=False)
    warnings: Sequence[str] = ()
    threshold: float | None = None
    audited_at: Sequence[float] = ()

    @property
    def is_complete(self) -> bool:
        """Whether every detection has been audited."""
        return 0 < self.judged + self.possible == self.detections

    def __repr__(self) -> str:
        sample = f"{self.judged:,} of {self.detections:,} detections judged"
        if not self.judged:
            return f"<PrecisionEstimate: {sample}>"
        low, high = self.interval
        estimate = f"precision {self.precision:.1%} ({low:.1%} to {high:.1%})"
        return f"<PrecisionEstimate: {estimate}, {sample}>"

    def sentences(self, wanted: float = DEFAULT_WANTED_PRECISION) -> list[str]:
        """Describe the estimate, and what to do next.

        Parameters
        ----------
        wanted : float, optional
            The precision that was given to `estimate_precision`.

        Returns
        -------
        list of str
        """
        detections = counted(self.detections, "detection")
        if self.detector:
            detections += f" by {self.detector}"
        sentences = [f"None of the {detections} has been audited yet."]
        if self.after_a_gap or self.possible:
            sentences = [f"The precision of the {detections} is not known yet."]
        if self.judged:
            low, high = self.interval
            sentences = [
                f"Precision {self.precision:.1%} (95% interval {low:.1%} to {high:.1%}), from"
                f" {self.judged:,} of {detections}; {self.possible:,} possible left out."
            ]
            if self.scale.has_scores:
                sentences.append(self._threshold_sentence(wanted))
        return sentences + self.waiting_sentences()

    def waiting_sentences(self) -> list[str]:
        """Say why some of the audit's verdicts do not count, if any do not."""
        if not self.after_a_gap:
            return []
        verdicts = counted(self.after_a_gap, "verdict")
        sentences = [f"{verdicts} will count once the earlier clips in this audit are judged."]
        if self.audited_at:
            thresholds = " and ".join(map(self.scale.threshold_text, self.audited_at))
            sentences.insert(0, f"It was audited at another threshold: {thresholds}.")
        return sentences

    def _threshold_sentence(self, wanted: float) -> str:
        threshold = self.threshold_for_wanted
        if threshold is None and self.is_complete:
            return f"All are audited, and no threshold is shown to give {wanted:.0%}."
        if threshold is None:
            return f"No threshold is yet shown to give {wanted:.0%}. Audit more clips."
        scale = self.scale
        text = f"{threshold:.3f}" if scale.is_probability else f"{threshold:.6g}"
        direction = " (lower is better)" if scale.lower_is_better else ""
        return f"For a precision of {wanted:.0%} or more, use a threshold of {text}{direction}."


def can_be_audited(score_table: DetectorScores) -> bool:
    """Return whether the detector, or else some scan, has detections for the store's class."""
    if not isinstance(score_table, ScoreTable):
        return True
    return score_table.is_for_class or bool(np.isfinite(score_table.from_runs.shown).any())


def audit_order(score_table: DetectorScores, threshold: float | None) -> Ints:
    """Return the rows of the detections, in the order in which they are sampled."""
    rows = np.flatnonzero(score_table.audited(threshold).is_detection)
    return in_audit_order(score_table.store, rows)


def in_audit_order(store: StoreView, rows: Ints) -> Ints:
    """Return these rows in a random order that depends only on their names."""
    return rows[np.argsort(store.name_hashes[rows])]


def estimate_precision(
    score_table: ScoreTables,
    threshold: float | None = None,
    wanted: float = DEFAULT_WANTED_PRECISION,
    *,
    among: Mask | None = None,
    class_name: str | None = None,
) -> PrecisionEstimate:
    """Estimate a detector's precision from the verdicts of the window's random audit.

    Parameters
    ----------
    score_table : ScoreTable or RunScores, or a list of one
        One detector's scores, from `scored`.
    threshold : float, optional
        The probability from which a clip is a detection. By default it is the model's own, and
        every detection of a scan counts. For a stored detector it is in that detector's units, and
        by default every detection counts.
    wanted : float, optional
        The precision for which to find a threshold.
    among : array of bool, shape (clips,), optional
        The clips that the estimate is about, such as one site's. By default it is all.
    class_name : str, optional
        The class whose labels to use. By default it is the store's selected class, which must then
        be the one that the model detects. For another class, the store's scans for it are audited.

    Returns
    -------
    PrecisionEstimate
    """
    score_table = table_for_class(as_score_table(score_table), class_name)
    checked_threshold(score_table, threshold)
    if isinstance(score_table, ScoreTable):
        require(
            can_be_audited(score_table),
            f"{score_table.name} detects {score_table.model.card.class_name}, and there is no"
            f" scan for {score_table.store.class_name}. An audit needs a model or a scan for it,"
            " or one of the store's detectors.",
        )
    return _estimate(score_table, threshold, wanted, among)


def scan_precisions(store: StoreView) -> dict[str, list[PrecisionEstimate]]:
    """Give the audits of each detector that has searched for the store's class.

    Each is at the threshold at which it was done. This needs no model, since a store holds each
    scan's detections.
    """
    runs = store.runs
    is_searching = runs.class_name.equals(store.class_name)
    names, _ = runs.detector.factorize(is_searching & ~runs.kind.equals(DetectorKind.TEACHING))
    return {name: _audits_as_done(RunScores(store, name)) for name in names}


def is_reportable(estimate: PrecisionEstimate) -> bool:
    """Return whether the sample is large enough for a figure that others will quote."""
    return estimate.judged >= MIN_SAMPLE or (estimate.is_complete and estimate.judged > 0)


def _audits_as_done(run: RunScores) -> list[PrecisionEstimate]:
    estimates = {}
    for setting, rows in audits_of(run.store, run.name).items():
        estimate = _estimate(run, setting.threshold, DEFAULT_WANTED_PRECISION, None)
        if not setting.has_threshold and not is_reportable(estimate) and run.scale.has_scores:
            # Verdicts that do not give their threshold show that it was at least this lenient.
            scores = run.scale.sign * run.audited(None).values[rows]
            if np.isfinite(scores).any():
                worst = float(run.scale.sign * scores[np.isfinite(scores)].min())
                at_worst = _estimate(run, worst, DEFAULT_WANTED_PRECISION, None)
                estimate = at_worst if at_worst.judged >= MIN_SAMPLE else estimate
        estimates[estimate.threshold] = estimate
    return list(estimates.values())


def _estimate(
    score_table: DetectorScores, threshold: float | None, wanted: float, among: Mask | None
) -> PrecisionEstimate:
    store = score_table.store
    audited = score_table.audited(threshold)
    is_detection = audited.is_detection if among is None else audited.is_detection & among
    labels = audit_labels(store)
    has_verdict = labels != UNLABELLED
    audits = audits_of(store, score_table.name, audited.detector)
    sample = np.flatnonzero(is_detection & has_verdict)
    verdict_count = len(sample)
    if verdict_count and (gaps := is_detection & ~has_verdict).any():
        hashes = store.name_hashes
        sample = sample[hashes[sample] < hashes[gaps].min()]
        # As after an audit of one site, the first few may have a verdict by chance.
        is_by_chance = len(sample) < min(MIN_SAMPLE, verdict_count / 2)
        if is_by_chance or not _has_begun(score_table, is_detection, sample, audits):
            sample = sample[:0]
    judged = sample[labels[sample] != POSSIBLE]

    # Element i of these arrays is for the threshold that keeps the i + 1 likeliest judged clips.
    judged = judged[np.argsort(-score_table.scale.sign * audited.values[judged])]
    values = audited.values[judged]
    call_counts = np.cumsum(labels[judged] == CALL)
    lows, highs = wilson_interval(call_counts, np.arange(1, len(judged) + 1))
    # No threshold can keep only some of the clips that have one score.
    is_last_of_ties = np.diff(values, append=np.inf) != 0
    sufficient = values[(lows >= wanted) & is_last_of_ties & score_table.scale.has_scores]
    return PrecisionEstimate(
        detections=int(is_detection.sum()),
        judged=len(judged),
        possible=len(sample) - len(judged),
        precision=float(call_counts[-1] / len(judged)) if len(judged) else np.nan,
        interval=(float(lows[-1]), float(highs[-1])) if len(judged) else (0.0, 1.0),
        threshold_for_wanted=float(sufficient[-1]) if len(sufficient) else None,
        after_a_gap=verdict_count - len(sample),
        detector=audited.detector,
        scale=score_table.scale,
        warnings=tuple(direction_notes(score_table)),
        threshold=threshold,
        audited_at=[
            one.threshold
            for one in audits
            if one.threshold is not None and one.threshold != threshold
        ],
    )


def _has_begun(
    score_table: DetectorScores, is_detection: Mask, sample: Ints, audits: dict[AuditSetting, Ints]
) -> bool:
    """Return whether a clip of the sample was drawn from all of these detections, or from more."""
    for setting, rows in audits.items():
        if not np.isin(sample, rows).any():
            continue
        if not setting.has_threshold:
            return True
        if score_table.audited(setting.threshold).is_detection[is_detection].all():
            return True
    return False
