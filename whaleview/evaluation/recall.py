"""Estimating a detector's recall from a random sample of pages.

The sample is the start of the pages' order, as far as they have been finished without a gap, so
passing over a hard page cannot tilt it. Its calls are those that were boxed while the detector was
hidden. A call that was verified in the detector's own list would only ever count in its favour.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL, POSSIBLE
from whaleview.base.report import counted
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.run_probabilities import is_run_of
from whaleview.detection.run_scores import RunScores
from whaleview.detection.scan_runs import axis_starts_s
from whaleview.detection.score_scale import PROBABILITY, ScoreScale
from whaleview.detection.score_table import ScoreTable
from whaleview.evaluation.intervals import clustered_share_interval
from whaleview.evaluation.page_sample import PageSample
from whaleview.store import annotations
from whaleview.store.paged_audio import standing_pages
from whaleview.store.runs import detector_names
from whaleview.store.sameness import NO_MATCH, distinct_sounds, match_sounds
from whaleview.store.schema import ClipOrigin, EventKind
from whaleview.store.season_schema import NO_RECORDING, DetectorKind, PagePurpose, Runs
from whaleview.store.view import StoreView

QUEUE = "recall"  # that a drawing or a verdict keeps, if it was made on a page of the sample
MIN_CALLS = 10  # for a report, unless every page was finished


@dataclass(frozen=True)
class RecallEstimate:
    """The share of the calls on the sample's pages that a detector has."""

    detector: str
    pages: int
    audio_s: float  # on those pages
    calls: int
    found: int
    possible: int  # boxes that are left out
    interval: tuple[float, float]
    is_complete: bool  # whether the sample has every page
    after_a_gap: int  # finished pages that will count once those before them are
    threshold: float | None  # None if every detection counts
    scan_threshold: float  # under which the store has no detections; NaN if unknown
    trained_on: int  # of the calls
    in_conflict: int = 0  # boxes that are left out until their verdicts are settled
    site: str = ""  # empty for all
    scale: ScoreScale = field(default=PROBABILITY, compare=False)

    @property
    def recall(self) -> float:
        return self.found / self.calls if self.calls else math.nan

    @property
    def is_reportable(self) -> bool:
        """Whether the sample is large enough for a figure that others will quote."""
        return self.calls >= MIN_CALLS or (self.is_complete and self.calls > 0)

    @property
    def figure_text(self) -> str:
        low, high = self.interval
        return f"{self.recall:.0%} (95% interval {low:.0%} to {high:.0%})"

    @property
    def sample_text(self) -> str:
        pages = counted(self.pages, "page" if self.is_complete else "random page")
        return f"all {pages}" if self.is_complete and self.pages > 1 else pages

    @property
    def _threshold_text(self) -> str:
        threshold = self.scan_threshold if self.threshold is None else self.threshold
        if math.isnan(threshold):
            return ", with no threshold" if self.scale.has_scores else ""
        return f", at a threshold of {self.scale.threshold_text(threshold).removeprefix('≥ ')}"

    def sentences(self) -> list[str]:
        """Give the estimate with its counts, and then whatever qualifies it."""
        if self.calls:
            first = (
                f"Recall {self.figure_text}: {self.detector} has {self.found:,} of"
                f" {counted(self.calls, 'call')} on {self.sample_text}{self._threshold_text}."
            )
        else:
            why = f"no call on {self.sample_text}" if self.pages else "no page is finished"
            first = f"The recall of {self.detector} is not known yet: {why}."
        sentences = [first]
        if self.trained_on:
            sentences.append(
                f"The model was trained on {self.trained_on:,} of them, so it may find fewer of"
                " other calls."
            )
        if self.possible:
            sentences.append(f"This leaves out {self.possible:,} judged only possible.")
        if self.in_conflict:
            boxes = counted(self.in_conflict, "box")
            sentences.append(f"This leaves out {boxes} in conflict, to be settled in Review.")
        if self.calls and self.threshold is not None and self.threshold < self.scan_threshold:
            lowest = self.scale.threshold_text(self.scan_threshold)
            sentences.append(f"Its scan kept nothing under {lowest}, so that is the threshold.")
        if self.after_a_gap:
            pages = counted(self.after_a_gap, "more page")
            sentences.append(f"{pages} will count once the earlier ones are finished.")
        return sentences


def has_recall_pages(store: StoreView) -> bool:
    """Return whether anyone has finished a random page for the store's class."""
    return bool(standing_pages(store, PagePurpose.RECALL, store.class_name).any())


def searching_runs(detector: DetectorScores) -> Runs:
    """Return a detector's runs. As in the audit, a model with none stands for the others' scans."""
    store = detector.store
    runs = store.runs.take(store.runs.class_name.equals(store.class_name))
    if isinstance(detector, ScoreTable):
        is_wanted = runs.kind.equals(DetectorKind.MODEL)
        is_preferred = is_run_of(runs, detector.model)
    else:
        is_wanted = runs.detector.equals(detector.name)
        is_preferred = is_wanted & runs.kind.equals(DetectorKind.TABLE)
    return runs.take(is_preferred if is_preferred.any() else is_wanted)


def sample_for(detector: DetectorScores, site: str = "") -> PageSample:
    """Return the pages that a detector searched at a site, or at all."""
    store = detector.store
    among = store.recordings.deployment.equals(site) if site else None
    return PageSample.of(store, searching_runs(detector).id, among)


def require_pages(sample: PageSample, detector: DetectorScores, site: str) -> None:
    """Raise an error that says what to do, if a detector has searched no page."""
    where = f" at {site}" if site else ""
    advice = "Scan the recordings first."
    if searching_runs(detector).kind.equals(DetectorKind.TABLE).any():
        advice = "Import its table again, and say that it searched the recordings."
    require(
        len(sample),
        f"Recall is measured on audio that {detector.name} has searched for"
        f" {detector.store.class_name}, and there is none{where}. {advice}",
    )


def estimate_recall(
    detector: DetectorScores,
    threshold: float | None = None,
    site: str = "",
    sample: PageSample | None = None,
) -> RecallEstimate:
    """Estimate a detector's recall. A `sample` from `sample_for` saves making it again."""
    store = detector.store
    runs = searching_runs(detector)
    if sample is None:
        sample = sample_for(detector, site)
    is_finished = sample.finished(store)
    count = len(sample) if is_finished.all() else int(is_finished.argmin())

    rows, page_of = _boxes_on_pages(store, sample, count)
    labels = store.clips.label[rows]
    calls = np.isin(rows, distinct_sounds(store, rows[labels == CALL]))
    is_found = _are_found(store, rows[calls], _detections(detector, runs, threshold))
    calls_by_page = np.bincount(page_of[calls], minlength=count)
    found_by_page = np.bincount(page_of[calls][is_found], minlength=count)
    is_scan = runs.kind.equals(DetectorKind.MODEL)
    return RecallEstimate(
        detector=" and ".join(detector_names(runs)) or detector.name,
        pages=count,
        audio_s=float(np.sum(sample.end_s[:count] - sample.start_s[:count])),
        calls=len(is_found),
        found=int(is_found.sum()),
        possible=int(np.sum(labels == POSSIBLE)),
        interval=clustered_share_interval(found_by_page, calls_by_page),
        is_complete=sample.is_whole and 0 < count == len(sample),
        after_a_gap=int(is_finished[count:].sum()),
        threshold=threshold,
        scan_threshold=float(np.fmin.reduce(runs.threshold[is_scan], initial=np.nan)),
        trained_on=_count_trained_on(detector, runs, rows[calls]),
        in_conflict=int(np.count_nonzero(store.clips.conflict[rows])),
        site=site,
        scale=detector.scale,
    )


def recalls_by_site(
    detector: DetectorScores, threshold: float | None = None
) -> list[RecallEstimate]:
    """Estimate the recall at all the sites and, if that leaves pages out, at each that has any."""
    store = detector.store
    overall = estimate_recall(detector, threshold)
    if not overall.after_a_gap or len(store.deployments) < 2:
        return [overall]
    paged = store.pages.recording[standing_pages(store, PagePurpose.RECALL, store.class_name)]
    sites = filter(None, store.recordings.deployment.factorize(paged)[0])
    return [overall, *(estimate_recall(detector, threshold, site) for site in sites)]


def stored_recalls(store: StoreView) -> list[RecallEstimate]:
    """Estimate the recall of all that each detector of the store's class has reported."""
    names = detector_names(store.runs, store.class_name) if has_recall_pages(store) else []
    return [one for name in names for one in recalls_by_site(RunScores(store, name))]


def boxed_unaided(store: StoreView) -> Ints:
    """Return the clips that someone has drawn or judged while the detector was hidden."""
    events = store.events
    marks = np.flatnonzero(events.queue.equals(QUEUE))
    undone = events.replaces[events.kind.equals(EventKind.UNDO)]
    return np.unique(events.clip[marks[~np.isin(events.action[marks], undone)]])


def _boxes_on_pages(store: StoreView, sample: PageSample, count: int) -> tuple[Ints, Ints]:
    """Return the boxes on the first pages, and for each the page that holds its middle."""
    clips = store.clips
    rows = boxed_unaided(store)
    rows = rows[clips.are_exported(rows) & store.reviewed[rows]]
    rows = rows[clips.recording[rows] != NO_RECORDING]
    if not count:
        return rows[:0], rows[:0]
    marked_s = annotations.call_bounds_s(store, rows).mean(axis=1)
    middles_s = np.where(np.isnan(marked_s), (clips.start[rows] + clips.end[rows]) / 2, marked_s)
    # A box may have become the clip of a file that overlaps or precedes its page's.
    file_starts_s = axis_starts_s(store.recordings)
    middles_s += file_starts_s[clips.recording[rows]]
    starts_s = file_starts_s[sample.recording[:count]] + sample.start_s[:count]
    ends_s = file_starts_s[sample.recording[:count]] + sample.end_s[:count]
    order = np.argsort(starts_s, kind="stable")
    pages = order[np.searchsorted(starts_s[order], middles_s, "right") - 1]
    is_on_page = (starts_s[pages] <= middles_s) & (middles_s < ends_s[pages])
    channels = clips.channel[rows].clip(None, sample.is_searched.shape[1] - 1)
    is_on_page &= sample.is_searched[pages, channels] | (clips.any_channel[rows] == 1)
    return rows[is_on_page], pages[is_on_page]


def _detections(detector: DetectorScores, runs: Runs, threshold: float | None) -> Mask:
    """Return which clips the runs found. What a model would make of a drawn box is no detection."""
    store = detector.store
    if not isinstance(detector, ScoreTable):
        return detector.audited(threshold).is_detection
    found = store.detections.take(np.isin(store.detections.run, runs.id))
    is_detection = np.zeros(len(store), bool)
    if threshold is not None:
        found = found.take(found.probability >= threshold)
    is_detection[found.clip] = True
    return np.asarray(is_detection & (store.clips.removed == 0))


def _count_trained_on(detector: DetectorScores, runs: Runs, calls: Ints) -> int:
    """Count the calls that the model of these runs has learnt from, as after adapting it."""
    if not isinstance(detector, ScoreTable) or not is_run_of(runs, detector.model).any():
        return 0
    return int(np.count_nonzero(detector.seen(calls)))


def _are_found(store: StoreView, calls: Ints, is_detection: Mask) -> Mask:
    """Return which calls are detections, or the same sound as one on any channel."""
    is_found = is_detection[calls]
    is_free = is_detection.copy()
    is_free[calls] = False
    others = store.clips.take(calls[~is_found])
    others.put("any_channel", slice(None), 1)
    # No verdict passes here, so a box that is too loose to have joined its detection still counts.
    others.put("origin", slice(None), ClipOrigin.TABLE)
    is_found[~is_found] = match_sounds(store, others, allowed=is_free) != NO_MATCH
    return np.asarray(is_found)
