"""A scan's settings, and the run that stands for them in a store."""

import math
import time
from dataclasses import dataclass

import numpy as np

import whaleview
from whaleview.audio.timeline import JOIN_TOLERANCE_S
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.errors import require
from whaleview.base.intervals import Intervals
from whaleview.detection.scan_blocks import ROUNDING_S
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import BoxScorer
from whaleview.store.contents import Contents
from whaleview.store.neighbours import clips_reaching
from whaleview.store.runs import add_coverage, add_detections, add_run
from whaleview.store.season_schema import MIN_RECALL, MIN_TAUGHT_CALLS, Outcome, Recordings, Runs
from whaleview.store.view import StoreView

# This is longer than any two times in files' names are apart.
DEPLOYMENT_SPACING_S = 1e10


@dataclass(frozen=True, eq=False)
class ScanSettings:
    """How to search."""

    model: Classifier
    threshold: float  # the lowest probability to report
    channels: tuple[int, ...] = ()  # counted from 0; empty for each deployment's own
    scheduler: str | None = None  # the address of a Dask scheduler

    def __post_init__(self) -> None:
        require(0 <= self.threshold <= 1, f"A probability is from 0 to 1, not {self.threshold}.")
        require(min(self.channels, default=0) >= 0, "Channels are counted from 0.")

    def recall_warning(self) -> str:
        """Return why this model's scans cannot show an absence, if that is so."""
        calls = self.model.card.taught_calls
        if calls < MIN_TAUGHT_CALLS:
            return (
                f"{self.model.name} has learnt from only {calls:.0f} calls. Its scans cannot show"
                f" that a call was absent until it has learnt from {MIN_TAUGHT_CALLS}."
            )
        recall = self.model.card.scan_recall
        if not recall < MIN_RECALL:
            return ""
        return (
            f"{self.model.name} found only {recall:.0%} of the calls in tests on continuous audio,"
            " so its scans cannot show that a whale was absent."
        )

    def run(self) -> Runs:
        """Return the run, as a table of one row."""
        model = self.model
        bank = model.scorer.front_end.bank
        return Runs(
            1,
            detector=model.name,
            version=model.fingerprint,
            program=f"whaleview {whaleview.__version__}",
            class_name=model.card.class_name,
            threshold=self.threshold,
            usual_threshold=model.card.scan_threshold,
            recall=model.card.scan_recall,
            taught_calls=model.card.taught_calls,
            gives_way=gives_way(model),
            rate_hz=model.rate_hz,
            low_hz=bank.low_hz,
            high_hz=bank.high_hz,
            time=time.time(),
        )


def gives_way(model: Classifier) -> bool:
    """Return whether a likelier class may take a sound from this model's scans.

    One that was calibrated or tested on annotated recordings keeps every detection. A model from
    five boxes has never met its calls, and may be sure of them all.
    """
    # An adapted model keeps its weights but not its figures. A taught one's weights are a guess.
    is_calibrated = bool(model.card.scan_weights) and not isinstance(model.scorer, BoxScorer)
    return not is_calibrated and math.isnan(model.card.scan_recall)


def begin_run(contents: Contents, run: Runs, rows: Ints) -> int:
    """Add a run that is to search these recordings, or take it up again. Returns its id.

    Afterwards its coverage shows what is left to do: whatever has no row, or an outdated one.
    """
    run_id = add_run(contents, run)
    _take_over_lower_thresholds(contents, run_id)
    coverage = contents.coverage
    is_chosen = (coverage.run == run_id) & np.isin(coverage.recording, rows)
    changed = np.unique(coverage.recording[is_chosen & coverage.outcome.equals(Outcome.OUTDATED)])

    # The cause of a failure may have passed, but not for what lies beyond a cut file's end.
    is_in_file = coverage.start < contents.recordings.duration[coverage.recording] - ROUNDING_S
    is_undone = is_chosen & coverage.outcome.equals(Outcome.DAMAGED) & is_in_file
    is_fit = ~has_low_rate(contents, run_id)[coverage.recording]
    is_undone |= is_chosen & coverage.outcome.equals(Outcome.LOW_RATE) & is_fit
    # The class's band may have been changed since.
    is_undone |= is_chosen & coverage.outcome.equals(Outcome.NARROW_BAND)
    if len(changed):
        # A call that an overlapping file holds too may have its only clip in the changed one.
        overlapping = _overlapping(contents.recordings, changed)
        detections = contents.detections
        is_dropped = np.isin(detections.clip, clips_reaching(contents, changed))
        is_dropped &= detections.run == run_id
        # What is left of a call that ran on into a changed file must be searched for again.
        earlier = contents.clips.recording[detections.clip[is_dropped]]
        others = np.setdiff1d(np.append(overlapping, earlier), changed)
        is_undone |= (coverage.run == run_id) & np.isin(coverage.recording, others)
        contents.detections = detections.take(~is_dropped)
    if is_undone.any():
        contents.coverage = coverage.take(~is_undone)
    return run_id


def run_of(store: StoreView | Contents, run_id: int) -> Runs:
    """Return one run, as a table of one row."""
    return store.runs.take(store.runs.id == run_id)


def lowest_rate_hz(store: StoreView | Contents, run_id: int) -> float:
    """Return the rate that holds the band of a run's class, or else the band that it analyses."""
    run = run_of(store, run_id)
    high_hz = store.classes.require(run.class_name[0]).high_hz
    return 2 * float(run.high_hz[0] if math.isnan(high_hz) else high_hz)


def has_low_rate(store: StoreView | Contents, run_id: int) -> Mask:
    """Return which recordings cannot hold the band of a run's class."""
    return np.asarray(store.recordings.rate_hz < lowest_rate_hz(store, run_id))


def axis_starts_s(recordings: Recordings) -> Floats:
    """Place every recording on one axis, on which only files of one deployment can overlap."""
    starts_s = recordings.timeline_starts_s() + DEPLOYMENT_SPACING_S * recordings.deployment.ranks()
    is_undated = np.isnan(starts_s)
    lengths_s = recordings.duration[is_undated] + JOIN_TOLERANCE_S
    starts_s[is_undated] = -DEPLOYMENT_SPACING_S - np.cumsum(lengths_s)
    return starts_s


def _overlapping(recordings: Recordings, rows: Ints) -> Ints:
    """Return the recordings that share more time with these than rounded names explain."""
    starts_s = axis_starts_s(recordings)
    ends_s = starts_s + recordings.duration
    shared_s = Intervals.of(starts_s[rows], ends_s[rows]).length_within(starts_s, ends_s)
    return np.flatnonzero(shared_s > JOIN_TOLERANCE_S)


def _take_over_lower_thresholds(contents: Contents, run_id: int) -> None:
    """Give a run what the same model has done at lower thresholds, as if it had done it itself.

    An absence needs one run for the whole day, so merely skipping that audio would rule it out.
    """
    runs = contents.runs
    run = run_of(contents, run_id)
    is_lower = runs.threshold < run.threshold[0]
    for name in ("kind", "version", "class_name"):
        is_lower &= runs.array(name) == run.array(name)[0]
    for lower_id in runs.id[is_lower]:
        coverage = contents.coverage.take(contents.coverage.run == lower_id)
        is_outdated = coverage.outcome.equals(Outcome.OUTDATED)
        detections = contents.detections
        is_taken = (detections.run == lower_id) & (detections.probability >= run.threshold[0])
        recordings = contents.clips.recording[detections.clip]
        is_taken &= ~np.isin(recordings, coverage.recording[is_outdated])
        # Where this run's own results are outdated, it must first drop them and search again.
        own = contents.coverage.take(contents.coverage.run == run_id)
        changed = own.recording[own.outcome.equals(Outcome.OUTDATED)]
        coverage = coverage.take(~is_outdated & ~np.isin(coverage.recording, changed))
        detections = detections.take(is_taken)
        for table in (coverage, detections):
            table.put("run", slice(None), run_id)
        add_coverage(contents, coverage)
        add_detections(contents, detections)
