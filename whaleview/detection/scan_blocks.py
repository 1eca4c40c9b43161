"""Cut recordings into blocks and scan each one, on this computer or on a Dask cluster.

Each block's result is kept in a checkpoint, so that an interrupted scan can carry on.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats
from whaleview.base.checkpoint import Checkpoint
from whaleview.base.errors import WhaleviewError, require_extra
from whaleview.base.parallel import each, mark_as_worker
from whaleview.base.settings import to_settings
from whaleview.importing.clip_loading import as_unreadable
from whaleview.models.classifier import Classifier
from whaleview.models.scanning import find_candidates, grain_and_margin, scan_probability

# A block is this many times as long as the margin that is read on each side of it.
BLOCK_MARGINS = 14
CONNECT_TIMEOUT_S = 15
# Rounding to whole frames moves a time by less than this, at the lowest rate.
ROUNDING_S = 0.01
# The columns of a block's calls.
START, END, SCORE, PROBABILITY, START_HZ, END_HZ, CHANNEL = range(7)


@dataclass(frozen=True)
class ScanBlock:
    """One channel of one stretch of a recording. Times count from the whole recording's start."""

    timeline: Timeline  # only the files that it reads
    timeline_start_s: float  # where those files begin
    channel: int
    read_s: tuple[float, float]  # with margins, so that its edges change no result
    own_s: tuple[float, float]  # it reports the calls whose middle lies here


@dataclass(frozen=True, eq=False)
class BlockResult:
    """The calls in one block, or why it could not be scanned."""

    calls: Floats = field(default_factory=lambda: np.zeros((0, CHANNEL + 1)))  # (calls, columns)
    unread_s: Sequence[tuple[float, float]] = ()  # the parts of `own_s` that could not be decoded
    failure: Unreadable | None = None


def cut_blocks(timeline: Timeline, channel: int, model: Classifier) -> Iterator[ScanBlock]:
    """Yield the blocks that cover one channel of a recording."""
    _, margin_samples = grain_and_margin(model)
    margin_s = margin_samples / model.rate_hz
    block_s = BLOCK_MARGINS * margin_s
    for index in range(math.ceil(timeline.duration_s / block_s)):
        start_s = index * block_s
        end_s = (index + 1) * block_s
        read_s = (max(0.0, start_s - margin_s), min(timeline.duration_s, end_s + margin_s))
        files, files_start_s = timeline.part(*read_s)
        yield ScanBlock(files, files_start_s, channel, read_s, own_s=(start_s, end_s))


def scan_block(model: Classifier, min_probability: float, block: ScanBlock) -> BlockResult:
    """Find the calls in one block. An error becomes a failure that names a file."""
    try:
        return _find_calls(model, min_probability, block)
    except Exception as error:
        # An error that names no file is put down to the first. The others are then scanned
        # again without it, so a later file that was the cause is found too.
        return BlockResult(failure=as_unreadable(block.timeline.paths[0], "scanned", error))


def run_blocks(
    blocks: Sequence[ScanBlock], model: Classifier, min_probability: float, scheduler: str | None
) -> Iterator[tuple[int, BlockResult]]:
    """Yield each block's index and result, in any order. Checkpoints go when all are done."""
    settings = (model.fingerprint, to_settings(model.card), min_probability)
    checkpoints = [Checkpoint("scans", (settings, block)) for block in blocks]
    pending = []
    for index, checkpoint in enumerate(checkpoints):
        if saved := checkpoint.load():
            yield index, BlockResult(saved["calls"])
        else:
            pending.append(index)

    scan_one = partial(scan_block, model, min_probability)
    pending_blocks = [blocks[index] for index in pending]
    if scheduler:
        results = _map_on_cluster(scan_one, pending_blocks, scheduler)
    else:
        results = enumerate(each(scan_one, pending_blocks))
    for position, result in results:
        index = pending[position]
        if result.failure is None and not result.unread_s:
            checkpoints[index].save({"calls": result.calls})
        yield index, result
    for checkpoint in checkpoints:
        checkpoint.discard()


def _find_calls(model: Classifier, min_probability: float, block: ScanBlock) -> BlockResult:
    """Search each undamaged stretch by itself, since silence would spoil the noise estimate."""
    start_s, end_s = block.read_s
    offset_s = block.timeline_start_s
    stretches = block.timeline.stretches(
        start_s - offset_s, end_s - offset_s, block.channel, model.rate_hz
    )
    calls = [BlockResult().calls]
    edges_s = [start_s]
    for stretch in stretches:
        edges_s += [offset_s + stretch.start_s, offset_s + stretch.end_s]
        if len(stretch.samples):
            calls.append(
                _own_calls(
                    model, min_probability, block, stretch.samples, offset_s + stretch.start_s
                )
            )
    edges_s.append(end_s)
    gaps_s = np.clip(edges_s, *block.own_s).reshape(-1, 2).tolist()
    unread_s = [(first_s, last_s) for first_s, last_s in gaps_s if last_s - first_s > ROUNDING_S]
    return BlockResult(np.concatenate(calls), unread_s)


def _own_calls(
    model: Classifier, min_probability: float, block: ScanBlock, samples: Floats, start_s: float
) -> Floats:
    """Return the block's calls in audio that begins at `start_s`, as (calls, columns)."""
    candidates = find_candidates(model, samples)
    probabilities = scan_probability(model.card, candidates.cues)
    middles_s = start_s + candidates.bounds_s.mean(axis=1)
    is_own = (block.own_s[0] <= middles_s) & (middles_s < block.own_s[1])
    is_call = is_own & (probabilities >= min_probability)
    calls = candidates.take(is_call)
    channels = np.full(is_call.sum(), block.channel)
    columns = [
        start_s + calls.bounds_s,
        calls.scores,
        probabilities[is_call],
        calls.hertz,
        channels,
    ]
    return np.column_stack(columns)


def _map_on_cluster(
    scan_one: Callable[[ScanBlock], BlockResult], blocks: Sequence[ScanBlock], scheduler: str
) -> Iterator[tuple[int, BlockResult]]:
    """Yield each block's index and result as the cluster finishes it."""
    require_extra("dask", "Scanning on a cluster")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WhaleviewError(f"No Dask scheduler answered at {scheduler}: {error}") from error
    with client:
        # The model is sent once, as the result of a task. Dask can compute that again if the
        # worker that holds it dies, which it cannot do for scattered data.
        shared = client.submit(partial, scan_one, pure=False)
        futures = client.map(_run_on_worker, [shared] * len(blocks), blocks, pure=False)
        index_of_key = {future.key: index for index, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=client.loop):
                yield index_of_key[future.key], future.result()
        except KilledWorker as error:
            raise WhaleviewError(f"The cluster could not finish the scan: {error}") from error


def _run_on_worker(scan_one: Callable[[ScanBlock], BlockResult], block: ScanBlock) -> BlockResult:
    mark_as_worker()
    return scan_one(block)
