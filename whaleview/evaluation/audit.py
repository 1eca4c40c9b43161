"""Estimating a detector's precision from a random sample of its detections.

The detections have a fixed, random order. The sample is the start of that order, as far as it has
been reviewed without a gap from the audit's own queue. So neither verdicts from other queues nor
skipping the hard clips can bias the estimate.
"""

from dataclasses import dataclass

import numpy as np
import xxhash

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL, POSSIBLE, UNLABELLED
from whaleview.detection.score_table import ScoreTable
from whaleview.detection.table_arguments import ScoreTables, as_score_table
from whaleview.evaluation.model_class import table_for_class
from whaleview.store.queries import reviewable
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

QUEUE = "audit"
Z_95 = 1.959964
DEFAULT_WANTED_PRECISION = 0.9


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
        The lowest threshold at which the interval lies above the wanted precision.
    after_a_gap : int
        The audit's verdicts that will count once the clips before them are judged.
    """

    detections: int
    judged: int
    possible: int
    precision: float
    interval: tuple[float, float]
    threshold_for_wanted: float | None
    after_a_gap: int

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
        if not self.judged:
            return [f"None of the {self.detections:,} detections has been audited yet."]
        low, high = self.interval
        sentences = [
            f"Precision {self.precision:.1%} (95% interval {low:.1%} to {high:.1%}), from"
            f" {self.judged:,} of {self.detections:,} detections; {self.possible:,} possible"
            " left out."
        ]
        if self.threshold_for_wanted is None:
            sentences.append(f"No threshold is yet shown to give {wanted:.0%}. Audit more clips.")
        else:
            sentences.append(
                f"For a precision of {wanted:.0%} or more, use a threshold of"
                f" {self.threshold_for_wanted:.3f}."
            )
        if self.after_a_gap:
            sentences.append(
                f"{self.after_a_gap:,} verdicts will count once the skipped clips are judged."
            )
        return sentences


def can_be_audited(score_table: ScoreTable) -> bool:
    """Return whether the model, or else some scan, has probabilities for the store's class."""
    return score_table.is_for_class or bool(np.isfinite(score_table.from_runs.shown).any())


def audited_probabilities(score_table: ScoreTable) -> Floats:
    """Return the probability of each clip that an audit is about, and NaN for the others.

    In recordings that were scanned, these are the scan's detections: the model's own if it has
    any. A call that only an analyst found says nothing of the detector's precision.
    """
    from_runs = score_table.from_runs
    if not score_table.is_for_class:
        return from_runs.shown
    scanned = from_runs.shown if np.isnan(from_runs.own).all() else from_runs.own
    clips = score_table.store.clips
    probabilities = score_table.probabilities()
    if not np.isnan(scanned).all():
        probabilities = np.where(clips.recording == NO_RECORDING, probabilities, scanned)
    return np.where(reviewable(score_table.store), probabilities, np.nan)


def is_audited(score_table: ScoreTable, threshold: float | None) -> Mask:
    """Return which clips are the detections that an audit samples."""
    probabilities = audited_probabilities(score_table)
    if threshold is not None:
        return np.asarray(probabilities >= threshold)
    return np.asarray(np.isfinite(probabilities) & score_table.detected(None))


def audit_order(score_table: ScoreTable, threshold: float | None) -> Ints:
    """Return the rows of the detections, in the order in which they are sampled."""
    return in_audit_order(score_table.store, np.flatnonzero(is_audited(score_table, threshold)))


def in_audit_order(store: StoreView, rows: Ints) -> Ints:
    """Return these rows in a random order that depends only on their names."""
    names = store.clips.name.tolist(rows)
    sort_keys = np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in names], np.uint64)
    return rows[np.argsort(sort_keys)]


def audit_labels(store: StoreView) -> Ints:
    """Return each clip's latest verdict from the audit's queue, or UNLABELLED."""
    events = store.events
    valid = store.valid_events(EventKind.VERDICT)
    newest_first = valid[events.queue.equals(QUEUE, valid)][::-1]
    rows, newest = np.unique(events.clip[newest_first], return_index=True)
    labels = np.full(len(store), UNLABELLED)
    labels[rows] = events.label[newest_first[newest]]
    return labels


def estimate_precision(
    score_table: ScoreTables,
    threshold: float | None = None,
    wanted: float = DEFAULT_WANTED_PRECISION,
    *,
    among: Mask | None = None,
    class_name: str | None = None,
) -> PrecisionEstimate:
    """Estimate a model's precision from the verdicts of the window's random audit.

    Parameters
    ----------
    score_table : ScoreTable, or a list of one
        One model's scores, from `scored`.
    threshold : float, optional
        The probability from which a clip is a detection. By default it is the model's own, and
        every detection of a scan counts.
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
    require(
        can_be_audited(score_table),
        f"{score_table.model.name} detects {score_table.model.card.class_name}, and there is no"
        f" scan for {score_table.store.class_name}. An audit needs a model or a scan for it.",
    )
    detections = audit_order(score_table, threshold)
    if among is not None:
        detections = detections[among[detections]]
    labels = audit_labels(score_table.store)[detections]
    return _estimate(labels, audited_probabilities(score_table)[detections], wanted)


def scan_precisions(store: StoreView) -> dict[str, PrecisionEstimate]:
    """Estimate the precision of each detector that has searched for the store's class.

    This needs no model, since a store holds each scan's detections.
    """
    runs = store.runs.take(store.runs.class_name.equals(store.class_name))
    labels = audit_labels(store)
    estimates = {}
    for name in runs.detector.factorize()[0]:
        found = store.detections.take(
            np.isin(store.detections.run, runs.id[runs.detector.equals(name)])
        )
        probabilities = np.full(len(store), np.nan)
        probabilities[found.clip] = found.probability
        rows = in_audit_order(store, np.unique(found.clip[store.candidates[found.clip]]))
        estimates[name] = _estimate(labels[rows], probabilities[rows], DEFAULT_WANTED_PRECISION)
    return estimates


def _estimate(labels: Ints, probabilities: Floats, wanted: float) -> PrecisionEstimate:
    """Estimate from every detection's audit verdict and probability, in the audit's order."""
    gaps = np.flatnonzero(labels == UNLABELLED)
    sample_size = int(gaps[0]) if len(gaps) else len(labels)
    judged = np.flatnonzero(labels[:sample_size] != POSSIBLE)

    # Element i of these arrays is for the threshold that keeps the i + 1 likeliest judged clips.
    probabilities = probabilities[judged]
    order = np.argsort(-probabilities)
    call_counts = np.cumsum(labels[judged][order] == CALL)
    lows, highs = wilson_interval(call_counts, np.arange(1, len(judged) + 1))
    sufficient_thresholds = probabilities[order][lows >= wanted].tolist()
    return PrecisionEstimate(
        detections=len(labels),
        judged=len(judged),
        possible=sample_size - len(judged),
        precision=float(call_counts[-1] / len(judged)) if len(judged) else np.nan,
        interval=(float(lows[-1]), float(highs[-1])) if len(judged) else (0.0, 1.0),
        threshold_for_wanted=min(sufficient_thresholds, default=None),
        after_a_gap=int(np.sum(labels[sample_size:] != UNLABELLED)),
    )


def wilson_interval(successes: Ints, trials: Ints) -> tuple[Floats, Floats]:
    """Return the lower and upper ends of the 95% Wilson intervals of these proportions."""
    centre = successes + Z_95**2 / 2
    half_width = Z_95 * np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    scale = trials + Z_95**2
    return (centre - half_width) / scale, (centre + half_width) / scale
