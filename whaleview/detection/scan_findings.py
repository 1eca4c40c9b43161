"""Carry out a plan, and gather its blocks' results as calls and coverage in recordings."""

import math
from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, tee
from typing import NamedTuple

import numpy as np

from whaleview.audio.reading import Unreadable, file_facts
from whaleview.base.arrays import Floats
from whaleview.base.progress import Progress
from whaleview.detection.scan_blocks import (
    CHANNEL,
    END,
    PROBABILITY,
    ROUNDING_S,
    START,
    BlockResult,
)
from whaleview.detection.scan_plan import ScanPlan, ScanStep
from whaleview.detection.scan_summaries import ScanSummaries
from whaleview.detection.scan_workers import run_blocks
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import BoxScorer
from whaleview.store.contents import END_TOLERANCE_S
from whaleview.store.season_schema import Outcome, RecordingState

# Calls on several channels whose middles are at most this far apart are the same call. For short
# calls it is half their length, or a bird's next syllable would count as the same one.
SAME_CALL_S = 0.5
# A probability has this many decimals, or more where they are needed to keep this many figures of
# its distance from 0 or 1. Rounded to 1, sure calls could not be ranked, nor their classes chosen.
PROBABILITY_DECIMALS = 6
PROBABILITY_FIGURES = 4


class FoundCall(NamedTuple):
    """A call, in the recording where it starts."""

    recording: int
    start: float
    end: float
    score: float
    probability: float
    low_hz: float
    high_hz: float
    channel: int


class TriedSpan(NamedTuple):
    """What came of searching a stretch of one channel of a recording."""

    start_s: float
    end_s: float
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class ScannedFile:
    """The file that was read for a recording, as it was then."""

    path: str
    size: int
    modified_ns: int
    file_hash: int = 0


@dataclass(eq=False)
class Findings:
    """Results that a store does not have yet. Recordings are given by their rows."""

    calls: list[FoundCall] = field(default_factory=list)
    spans: dict[tuple[int, int], list[TriedSpan]] = field(default_factory=dict)  # by row, channel
    files: dict[int, ScannedFile] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)  # a sentence that names the file

    def __bool__(self) -> bool:
        return bool(self.calls or self.spans)

    def extend(self, later: "Findings") -> None:
        """Add the results of later steps."""
        # The calls come first, so that an interruption cannot leave coverage without them.
        self.files |= {
            row: file
            for row, file in later.files.items()
            if file.file_hash or row not in self.files
        }
        self.calls += later.calls
        self.failures |= later.failures
        for (row, channel), spans in later.spans.items():
            for span in spans:
                self.add_span(row, channel, span)

    def add_span(self, row: int, channel: int, span: TriedSpan) -> None:
        """Add a span, as part of the last one if it continues that."""
        spans = self.spans.setdefault((row, channel), [])
        last = spans[-1] if spans else None
        if last and last.outcome == span.outcome and abs(span.start_s - last.end_s) <= ROUNDING_S:
            spans[-1] = last._replace(end_s=span.end_s)
        else:
            spans.append(span)


def search(
    plan: ScanPlan, progress: Progress, keeps_checkpoints: bool = False
) -> Generator[Findings]:
    """Yield the findings of each of a plan's steps, in order.

    A scan that keeps checkpoints has no store. Any other also caches the long-term average.
    """
    total_s = plan.remaining_s
    if not total_s:
        return
    done_s = 0.0
    progress("Scanning", 0.0)
    summaries = ScanSummaries(plan.store)
    ahead, behind = tee(plan.steps() if keeps_checkpoints else map(summaries.asking, plan.steps()))
    blocks = (block for step in ahead for block in step.blocks)
    with closing(run_blocks(blocks, plan.settings, keeps_checkpoints)) as results:
        try:
            for first in results:
                step = next(behind)
                step_results = [first, *islice(results, len(step.blocks) - 1)]
                if not keeps_checkpoints:
                    summaries.add(step, step_results)
                yield _findings(plan, step, step_results)
                done_s += step.own_s[1] - step.own_s[0]
                progress("Scanning", min(1.0, done_s / total_s))
        finally:
            summaries.save()


def _findings(plan: ScanPlan, step: ScanStep, results: Sequence[BlockResult]) -> Findings:
    timeline = step.blocks[0].timeline
    edges_s = (timeline.edges / timeline.rate_hz).tolist()
    calls = np.concatenate([result.calls for result in results])
    calls = _own_calls(step, _best_of_channels(calls, _same_call_s(plan.settings.model)))
    findings = Findings([_found_call(step, edges_s, call) for call in calls.tolist()])
    for block, result in zip(step.blocks, results, strict=True):
        failures = {failure.path: str(failure) for failure in result.failures}
        for index, span in _tried_spans(step, edges_s, result):
            row = step.rows[index]
            path = timeline.paths[index]
            findings.add_span(row, block.channel, span)
            if span.outcome == Outcome.DAMAGED and path in failures:
                findings.failures[row] = failures[path]
            is_damaged = plan.store.recordings.state[row] == RecordingState.DAMAGED
            if is_damaged and span.end_s == timeline.files[index].duration_s:
                for missing in _promised_spans(path):
                    findings.add_span(row, block.channel, missing)
    for row, path, facts in zip(step.rows, timeline.paths, timeline.files, strict=True):
        file = ScannedFile(path, facts.size, facts.modified_ns)
        findings.files[row] = replace(file, file_hash=results[0].file_hashes.get(path, 0))
    return findings


def _own_calls(step: ScanStep, calls: Floats) -> Floats:
    """Return the calls that this step reports, of all those in the audio that it read."""
    middles_s = (calls[:, START] + calls[:, END]) / 2
    start_s, end_s = step.own_s
    is_own = calls[:, END] > start_s if step.is_first else middles_s >= start_s
    is_own &= calls[:, START] < end_s if step.is_last else middles_s < end_s
    return np.asarray(calls[is_own])


def _same_call_s(model: Classifier) -> float:
    # The window of a model that searches by itself holds about two calls.
    calls_in_window = 2 if isinstance(model.scorer, BoxScorer) else 1
    return min(SAME_CALL_S, model.card.window_s / calls_in_window / 2)


def _best_of_channels(calls: Floats, same_call_s: float) -> Floats:
    """Keep only the likeliest of the calls that several channels give for the same time."""
    middles_s = (calls[:, START] + calls[:, END]) / 2
    order = np.lexsort((calls[:, CHANNEL], middles_s))
    calls = calls[order]
    middles_s = middles_s[order]
    firsts = np.searchsorted(middles_s, middles_s - same_call_s)
    ends = np.searchsorted(middles_s, middles_s + same_call_s)
    best = [
        index
        for index, (first, end) in enumerate(zip(firsts, ends, strict=True))
        if first + calls[first:end, PROBABILITY].argmax() == index
    ]
    return calls[best]


def _found_call(step: ScanStep, edges_s: Sequence[float], call: Sequence[float]) -> FoundCall:
    index = _file_at(edges_s, call[START])
    return found_call(step.rows[index], edges_s[index], call)


def found_call(recording: int, file_start_s: float, call: Sequence[float]) -> FoundCall:
    """Place one of a block's calls in the recording that starts at this time of the block's."""
    start_s, end_s, score, probability, low_hz, high_hz, channel = call
    return FoundCall(
        recording=recording,
        start=round(start_s - file_start_s, 3),
        end=round(end_s - file_start_s, 3),
        score=round(score, 4),
        probability=_rounded_probability(probability),
        low_hz=round(low_hz, 1),
        high_hz=round(high_hz, 1),
        channel=int(channel),
    )


def _rounded_probability(probability: float) -> float:
    distance = min(probability, 1 - probability)
    if not distance:
        return probability
    decimals = PROBABILITY_FIGURES - 1 - math.floor(math.log10(distance))
    return round(probability, max(PROBABILITY_DECIMALS, decimals))


def _tried_spans(
    step: ScanStep, edges_s: Sequence[float], result: BlockResult
) -> Iterator[tuple[int, TriedSpan]]:
    """Divide a step's own time by file and outcome. Each span comes after its file's index."""
    files = step.blocks[0].timeline.files
    decoded_s = result.decoded_s.tolist()
    silent_s = result.silent_s.tolist()
    first_s, last_s = step.own_s
    cuts_s = {*edges_s, *(time_s for span_s in decoded_s + silent_s for time_s in span_s)}
    inner_s = sorted(time_s for time_s in cuts_s if first_s < time_s < last_s)
    for start_s, end_s in pairwise([first_s, *inner_s, last_s]):
        if end_s - start_s <= ROUNDING_S:
            continue
        middle_s = (start_s + end_s) / 2
        index = _file_at(edges_s, middle_s)
        duration_s = files[index].duration_s
        start_in_file_s = max(0.0, round(start_s - edges_s[index], 6))
        end_in_file_s = round(end_s - edges_s[index], 6)
        if end_in_file_s > duration_s - ROUNDING_S:
            end_in_file_s = duration_s
        is_lossy_end = start_in_file_s > max(ROUNDING_S, duration_s - END_TOLERANCE_S)
        if not is_lossy_end and not any(first <= middle_s < end for first, end in decoded_s):
            outcome = Outcome.DAMAGED
        elif step.has_low_rate:
            outcome = Outcome.LOW_RATE
        elif any(first <= middle_s < end for first, end in silent_s):
            outcome = Outcome.SILENT
        elif any(first <= middle_s < end for first, end in result.narrow_s.tolist()):
            outcome = Outcome.NARROW_BAND
        else:
            outcome = Outcome.SEARCHED
        yield index, TriedSpan(start_in_file_s, end_in_file_s, outcome)


def _promised_spans(path: str) -> Iterator[TriedSpan]:
    """Yield the part of a cut file that only its header has, if there is one."""
    with suppress(Unreadable):
        facts = file_facts(path)
        if facts.missing_frames:
            end_s = (facts.frames + facts.missing_frames) / facts.rate_hz
            yield TriedSpan(facts.duration_s, end_s, Outcome.DAMAGED)


def _file_at(edges_s: Sequence[float], time_s: float) -> int:
    return bisect_right(edges_s, time_s, 1, len(edges_s) - 1) - 1
