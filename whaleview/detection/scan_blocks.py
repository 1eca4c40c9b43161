"""Cut recordings into blocks, and search one channel of one block."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.audio.timeline import Stretch, Timeline
from whaleview.base.arrays import Array, Floats
from whaleview.dsp.band_limit import RESAMPLED_SHARE, band_limit_hz
from whaleview.importing.clip_loading import as_unreadable
from whaleview.models.classifier import Classifier
from whaleview.models.scanning import (
    call_bands_hz,
    find_candidates,
    grain_and_margin,
    scan_probability,
)
from whaleview.models.upcall.scorer import UpcallScorer
from whaleview.overview.summarising import TimelineSummariser

# A block is this many times as long as the margin that is read on each side of it.
BLOCK_MARGINS = 14
# At a very low rate, such a block has too few samples to be worth its fixed costs, and is longer.
LOW_RATE_HZ = 400
LOW_RATE_FACTOR = 5
# So is a block that a network mostly skips, unless its rate would make it take much memory.
FIRST_PASS_FACTOR = 2
FIRST_PASS_RATE_HZ = 4000
# Rounding moves a time by less than this, even on a timeline of many years.
ROUNDING_S = 1e-5
# The columns of a block's calls.
START, END, SCORE, PROBABILITY, LOW_HZ, HIGH_HZ, CHANNEL = range(7)


@dataclass(frozen=True)
class ScanBlock:
    """One channel of a stretch of audio. Times count from the start of the first file."""

    timeline: Timeline  # only the files that it reads
    channel: int
    read_s: tuple[float, float]  # with margins, so that its edges change no result
    paths_to_hash: tuple[str, ...] = ()
    class_high_hz: float = 0.0  # audio that ends below this cannot show the class's absence
    # The columns of the long-term average that it is to compute, by the position of their file.
    columns: Mapping[int, range] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class BlockResult:
    """What was found in all that a block reads. What is not in `decoded_s` was not searched."""

    calls: Floats  # (calls, columns)
    decoded_s: Floats  # (stretches, 2): start and end
    silent_s: Floats  # (silences, 2)
    narrow_s: Floats  # (stretches, 2): those that lack frequencies that are needed
    file_hashes: dict[str, int] = field(default_factory=dict)  # by path
    failures: Sequence[Unreadable] = ()
    summaries: Mapping[int, Array] = field(default_factory=dict)  # for the block's `columns`


def cut_into_blocks(
    start_s: float, end_s: float, model: Classifier
) -> Iterator[tuple[tuple[float, float], tuple[float, float]]]:
    """Yield each block's own part of a span of a timeline, and the part that it must read.

    Blocks lie on one grid from the timeline's start, so a resumed scan gives the same results.
    """
    _, margin_samples = grain_and_margin(model)
    margin_s = margin_samples / model.rate_hz
    margins = BLOCK_MARGINS * _length_factor(model)
    first = math.floor((start_s + ROUNDING_S) / margin_s)
    last = max(first + 1, math.ceil((end_s - ROUNDING_S) / margin_s))
    while first < last:
        following = min(last, (first // margins + 1) * margins)
        own_end_s = end_s if following == last else following * margin_s
        yield (start_s, own_end_s), (max(0, first - 1) * margin_s, (following + 1) * margin_s)
        start_s = own_end_s
        first = following


def _length_factor(model: Classifier) -> int:
    if model.rate_hz < LOW_RATE_HZ:
        return LOW_RATE_FACTOR
    has_first_pass = isinstance(model.scorer, UpcallScorer) and model.scorer.first_pass
    return FIRST_PASS_FACTOR if has_first_pass and model.rate_hz <= FIRST_PASS_RATE_HZ else 1


def scan_block(model: Classifier, min_probability: float, block: ScanBlock) -> BlockResult:
    """Find the calls in one block. A file that raises an error is named, and the rest searched."""
    try:
        summariser = TimelineSummariser(block.timeline, block.columns)
        result = _search(model, min_probability, block, *block.read_s, summariser.add)
        return replace(result, summaries=summariser.columns())
    except Exception:
        return _search_around_failures(model, min_probability, block)


def _search_around_failures(
    model: Classifier, min_probability: float, block: ScanBlock
) -> BlockResult:
    """Try each file alone, and then search the sound ones together, for calls across joins."""
    timeline = block.timeline
    edges_s = np.clip(timeline.edges / timeline.rate_hz, *block.read_s).tolist()
    failures = []

    def attempt(first: int, last: int) -> BlockResult | None:
        try:
            return _search(model, min_probability, block, edges_s[first], edges_s[last + 1])
        except Exception as error:
            failures.append(as_unreadable(timeline.paths[first], "scanned", error))
            return None

    alone = [attempt(index, index) for index in range(len(timeline.paths))]
    results = []
    for is_sound, group in groupby(range(len(alone)), lambda index: alone[index] is not None):
        first, *others = group
        if is_sound:
            results.append(attempt(first, others[-1]) if others else alone[first])
    return replace(_joined([result for result in results if result]), failures=failures)


def _search(
    model: Classifier,
    min_probability: float,
    block: ScanBlock,
    start_s: float,
    end_s: float,
    on_chunk: Callable[[int, Floats], object] | None = None,
) -> BlockResult:
    """Search each undamaged stretch by itself, since a gap would spoil the noise estimate."""
    stretches = block.timeline.stretches(start_s, end_s, block.channel, model.rate_hz, on_chunk)
    return _joined([_search_stretch(model, min_probability, one, block) for one in stretches])


def _search_stretch(
    model: Classifier, min_probability: float, stretch: Stretch, block: ScanBlock
) -> BlockResult:
    span_s = (stretch.start_s, stretch.end_s)
    result = BlockResult(
        calls=np.zeros((0, CHANNEL + 1)),
        decoded_s=np.array([span_s]),
        silent_s=np.reshape(stretch.silences_s, (-1, 2)),
        narrow_s=np.zeros((0, 2)),
    )
    if not len(stretch.samples) or span_s in stretch.silences_s:
        return result
    # The file may have been resampled or filtered, so its rate alone does not show its band.
    limit_hz = band_limit_hz(stretch.samples[None], model.rate_hz) / RESAMPLED_SHARE
    if min(block.timeline.rate_hz, 2 * limit_hz) < model.lowest_rate_hz:
        return replace(result, narrow_s=result.decoded_s)
    if limit_hz < min(block.class_high_hz, model.band_hz[1]):
        result = replace(result, narrow_s=result.decoded_s)
    candidates = find_candidates(model, stretch.samples, min_probability)
    probabilities = scan_probability(model.card, candidates.cues)
    is_call = probabilities >= min_probability
    calls = candidates.take(is_call)
    columns = [
        stretch.start_s + calls.bounds_s,
        calls.scores,
        probabilities[is_call],
        np.minimum(
            call_bands_hz(model, stretch.samples, calls.bounds_s), block.timeline.rate_hz / 2
        ),
        np.full(is_call.sum(), block.channel),
    ]
    return replace(result, calls=np.column_stack(columns))


def _joined(parts: Sequence[BlockResult]) -> BlockResult:
    no_spans = np.zeros((0, 2))
    return BlockResult(
        calls=np.concatenate([np.zeros((0, CHANNEL + 1)), *(part.calls for part in parts)]),
        decoded_s=np.concatenate([no_spans, *(part.decoded_s for part in parts)]),
        silent_s=np.concatenate([no_spans, *(part.silent_s for part in parts)]),
        narrow_s=np.concatenate([no_spans, *(part.narrow_s for part in parts)]),
    )
