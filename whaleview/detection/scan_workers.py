"""Search blocks on this computer or on a Dask cluster, with only a few in flight at once."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import tee

import numpy as np

from whaleview.base.checkpoint import Checkpoint
from whaleview.base.errors import WhaleviewError, require_extra
from whaleview.base.parallel import each, mark_as_worker
from whaleview.detection import scan_blocks
from whaleview.detection.scan_blocks import CHANNEL, BlockResult, ScanBlock
from whaleview.detection.scan_runs import ScanSettings
from whaleview.importing.recording_files import hash_or_zero

CONNECT_TIMEOUT_S = 15
# Results are taken in order, so this many blocks wait for each of a cluster's threads.
BLOCKS_PER_THREAD = 8

# A block, and its result if that is already known.
Task = tuple[ScanBlock, BlockResult | None]


def run_blocks(
    blocks: Iterable[ScanBlock], settings: ScanSettings, keeps_checkpoints: bool
) -> Generator[BlockResult]:
    """Yield each block's result, in order.

    Checkpoints let a scan that has no store carry on. They are deleted when all blocks are done.
    """
    if not keeps_checkpoints:
        yield from _run_tasks(((block, None) for block in blocks), settings)
        return
    model = settings.model
    key = (model.fingerprint, model.card.intercept, settings.threshold)
    ahead, behind = tee((block, Checkpoint("scans", (key, block))) for block in blocks)
    tasks = ((block, _saved_result(block, checkpoint)) for block, checkpoint in ahead)
    finished = []
    for result, (block, checkpoint) in zip(_run_tasks(tasks, settings), behind, strict=True):
        # What could not be read is tried again, since the cause may have passed.
        is_whole = len(result.decoded_s) == 1 and np.allclose(
            result.decoded_s, block.read_s, rtol=0, atol=1 / block.timeline.rate_hz
        )
        if is_whole:
            arrays = {
                "calls": result.calls,
                "silent_s": result.silent_s,
                "narrow_s": result.narrow_s,
            }
            checkpoint.save({name: array for name, array in arrays.items() if len(array)})
        finished.append(checkpoint)
        yield result
    for checkpoint in finished:
        checkpoint.discard()


def _saved_result(block: ScanBlock, checkpoint: Checkpoint) -> BlockResult | None:
    saved = checkpoint.load()
    if saved is None:
        return None
    return BlockResult(
        calls=saved.get("calls", np.zeros((0, CHANNEL + 1))),
        decoded_s=np.array([block.read_s]),
        silent_s=saved.get("silent_s", np.zeros((0, 2))),
        narrow_s=saved.get("narrow_s", np.zeros((0, 2))),
    )


def _run_tasks(tasks: Iterable[Task], settings: ScanSettings) -> Iterator[BlockResult]:
    run_one = partial(_run_task, settings)
    if settings.scheduler:
        return _map_on_cluster(run_one, tasks, settings.scheduler)
    return each(run_one, tasks)


def _run_task(settings: ScanSettings, task: Task) -> BlockResult:
    block, saved = task
    result = saved or scan_blocks.scan_block(settings.model, settings.threshold, block)
    return replace(result, file_hashes={path: hash_or_zero(path) for path in block.paths_to_hash})


def _map_on_cluster(
    run_one: Callable[[Task], BlockResult], tasks: Iterable[Task], scheduler: str
) -> Iterator[BlockResult]:
    require_extra("dask", "Scanning on a cluster")
    from distributed import Client, Future, KilledWorker

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WhaleviewError(f"No Dask scheduler answered at {scheduler}: {error}") from error
    with client:
        # The model is sent once, as the result of a task. Dask can compute that again if the
        # worker that holds it dies, which it cannot do for scattered data.
        shared = client.submit(partial, run_one, pure=False)
        pending: deque[Future] = deque()
        most_pending = 0
        try:
            for task in tasks:
                pending.append(client.submit(_run_on_worker, shared, *task, pure=False))
                if len(pending) > most_pending:
                    # Workers may join while the scan runs.
                    most_pending = BLOCKS_PER_THREAD * max(1, sum(client.nthreads().values()))
                while len(pending) > most_pending:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except KilledWorker as error:
            raise WhaleviewError(f"The cluster could not finish the scan: {error}") from error


def _run_on_worker(
    run_one: Callable[[Task], BlockResult], block: ScanBlock, saved: BlockResult | None
) -> BlockResult:
    mark_as_worker()
    return run_one((block, saved))
