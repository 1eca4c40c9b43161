"""Estimating a detector's precision from a random sample of its detections.

Each clip has a fixed, random place in line. The sample is the start of that line, as far as it has
been reviewed without a gap from the audit's own queue. So neither verdicts from other queues nor
skipping the hard clips can tilt the estimate.
"""

from dataclasses import dataclass

import numpy as np
import xxhash

from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import CALL, POSSIBLE, UNLABELLED
from whaleview.detection.score_table import ScoreTable
from whaleview.store import event_state
from whaleview.store.schema import EventKind

QUEUE = "audit"
Z_95 = 1.959964


@dataclass(frozen=True)
class Audit:
    detections: int
    judged: int  # as a call or not
    possible: int
    precision: float
    interval: tuple[float, float]
    threshold_for_wanted: float | None  # the lowest at which the interval lies above the wish
    after_a_gap: int  # audit verdicts that will count once the clips before them are judged

    def sentences(self, wanted: float) -> list[str]:
        if not self.judged:
            return [f"None of the {self.detections:,} detections has been audited yet."]
        low, high = self.interval
        lines = [
            (
                f"Precision {self.precision:.1%} (95% interval {low:.1%} to {high:.1%}), from"
                f" {self.judged:,} of {self.detections:,} detections; {self.possible:,} possible"
                " left out."
            ),
            (
                f"No threshold is yet shown to give {wanted:.0%}. Audit more clips."
                if self.threshold_for_wanted is None
                else (
                    f"For a precision of {wanted:.0%} or more, use a threshold of"
                    f" {self.threshold_for_wanted:.3f}."
                )
            ),
        ]
        gap = [f"{self.after_a_gap:,} verdicts will count once the skipped clips are judged."]
        return lines + gap * bool(self.after_a_gap)


def line_up(score_table: ScoreTable, threshold: float) -> Ints:
    """The detections, in random order."""
    rows = np.flatnonzero(score_table.probabilities() >= threshold)
    places = [
        xxhash.xxh3_64_intdigest(name.encode())
        for name in score_table.store.clips.name.tolist(rows)
    ]
    return rows[np.argsort(np.array(places, np.uint64))]


def audit_labels(score_table: ScoreTable) -> Ints:
    """Each clip's latest verdict from the audit's queue."""
    events, clips = score_table.store.events, score_table.store.clips
    live = event_state.valid_events(events, clips, np.arange(len(events)), EventKind.VERDICT)
    live = live[events.queue.equals(QUEUE, live)][::-1]
    rows, latest = np.unique(events.clip[live], return_index=True)
    labels = np.full(len(clips), UNLABELLED)
    labels[rows] = events.label[live[latest]]
    return labels


def estimate_precision(score_table: ScoreTable, threshold: float, wanted: float) -> Audit:
    line = line_up(score_table, threshold)
    labels = audit_labels(score_table)[line]
    size = int(np.argmax(np.append(labels, UNLABELLED) == UNLABELLED))
    judged = np.flatnonzero(labels[:size] != POSSIBLE)
    later = int(np.sum(labels[size:] != UNLABELLED))
    if not len(judged):
        return Audit(len(line), 0, size, np.nan, (0.0, 1.0), None, later)
    probabilities = score_table.probabilities(line[judged])
    order = np.argsort(-probabilities)
    calls, counts = np.cumsum(labels[judged][order] == CALL), np.arange(1, len(judged) + 1)
    low, high = wilson(calls, counts)
    enough = np.flatnonzero(low >= wanted)
    cut = float(probabilities[order][enough[-1]]) if len(enough) else None
    interval = float(low[-1]), float(high[-1])
    return Audit(
        len(line),
        len(judged),
        size - len(judged),
        float(calls[-1] / counts[-1]),
        interval,
        cut,
        later,
    )


def wilson(successes: Ints, trials: Ints) -> tuple[Floats, Floats]:
    centre = successes + Z_95**2 / 2
    reach = Z_95 * np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    return (centre - reach) / (trials + Z_95**2), (centre + reach) / (trials + Z_95**2)
