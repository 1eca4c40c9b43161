"""The unit of a scan's work, and the three places where its result can come from: an interrupted
scan's leftovers, this computer's cores, or a Dask cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats
from whaleview.base.checkpoint import Checkpoint
from whaleview.base.errors import WhaleviewError, require_extra
from whaleview.base.parallel import each, work_alone
from whaleview.models.classifier import Classifier
from whaleview.models.scanning import find_candidates, grain_and_margin, scan_probability

BLOCK_MARGINS = 14
CONNECT_TIMEOUT_S = 15
# A block's result has these columns.
START, END, SCORE, PROBABILITY, START_HZ, END_HZ, CHANNEL = range(7)


@dataclass(frozen=True)
class Block:
    timeline: Timeline  # only the files that it reads
    timeline_start_s: float  # where those begin in the whole recording
    channel: int
    read_s: tuple[float, float]
    own_s: tuple[float, float]  # it reports the calls whose middle lies here


@dataclass(frozen=True, eq=False)
class BlockResult:
    calls: Floats  # (calls, columns), timed from the whole recording's start
    is_short: bool = False  # a file gave out before its stated end
    failure: Unreadable | None = None


def cut_blocks(timeline: Timeline, channel: int, model: Classifier) -> Iterator[Block]:
    margin_s = grain_and_margin(model)[1] / model.rate_hz
    block_s = BLOCK_MARGINS * margin_s
    for index in range(int(np.ceil(timeline.duration_s / block_s))):
        own_s = index * block_s, (index + 1) * block_s
        read_s = max(0.0, own_s[0] - margin_s), min(timeline.duration_s, own_s[1] + margin_s)
        yield Block(*timeline.part(*read_s), channel, read_s, own_s)


def scan_block(model: Classifier, min_probability: float, block: Block) -> BlockResult:
    (start_s, end_s), nothing = block.read_s, np.zeros((0, CHANNEL + 1))
    try:
        offset_s = block.timeline_start_s
        samples = block.timeline.read(
            start_s - offset_s, end_s - offset_s, block.channel, model.rate_hz
        )
    except Unreadable as error:
        return BlockResult(nothing, failure=error)
    is_short = len(samples) / model.rate_hz < end_s - start_s - 0.1
    if not len(samples):
        return BlockResult(nothing, is_short)
    found = find_candidates(model, samples)
    middles_s = start_s + found.bounds_s.mean(axis=1)
    probabilities = scan_probability(model.card, found.cues)
    kept = (
        (block.own_s[0] <= middles_s)
        & (middles_s < block.own_s[1])
        & (probabilities >= min_probability)
    )
    found = found.take(kept)
    columns = [start_s + found.bounds_s, found.scores, probabilities[kept], found.hertz]
    return BlockResult(np.column_stack([*columns, np.full(kept.sum(), block.channel)]), is_short)


def run_blocks(
    blocks: Sequence[Block], model: Classifier, min_probability: float, scheduler: str | None
) -> Iterator[tuple[int, BlockResult]]:
    """Each block's position and result, in any order. Results are kept until the last is in."""
    key = model.fingerprint, repr(model.card), min_probability
    kept, waiting = [Checkpoint("scans", (key, block)) for block in blocks], []
    for index, place in enumerate(kept):
        if arrays := place.load():
            yield index, BlockResult(arrays["calls"])
        else:
            waiting.append(index)
    work, todo = partial(scan_block, model, min_probability), [blocks[index] for index in waiting]
    results = _on_cluster(work, todo, scheduler) if scheduler else enumerate(each(work, todo))
    for position, result in results:
        if not (result.failure or result.is_short):
            kept[waiting[position]].save({"calls": result.calls})
        yield waiting[position], result
    for place in kept:
        place.discard()


def _on_cluster(
    work: "partial[BlockResult]", blocks: Sequence[Block], scheduler: str
) -> Iterator[tuple[int, BlockResult]]:
    require_extra("dask", "Scanning on a cluster")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WhaleviewError(f"No Dask scheduler answered at {scheduler}: {error}") from error
    with client:
        # As a task's result, and not scattered data, the model outlives a worker that dies.
        shared = client.submit(partial, work, pure=False)
        futures = client.map(_call, [shared] * len(blocks), blocks, pure=False)
        position_of = {future.key: position for position, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=client.loop):
                yield position_of[future.key], future.result()
        except KilledWorker as error:
            raise WhaleviewError(f"The cluster could not finish the scan: {error}") from error


def _call(work: "partial[BlockResult]", block: Block) -> BlockResult:
    work_alone()
    return work(block)
