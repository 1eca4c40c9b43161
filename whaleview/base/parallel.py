"""Run work on every core. numpy, libsndfile and onnxruntime release the GIL, so use threads."""

import math
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from whaleview.base.streams import supply_missing_streams

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread_state = threading.local()


def cores() -> int:
    """Return the number of cores that this thread's work may use."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (count or 1) - getattr(_thread_state, "free_cores", 0))


def leave_one_core_free() -> None:
    """Make this thread's work use one core fewer, for the rest of the thread's life."""
    _thread_state.free_cores = 1


def mark_as_worker() -> None:
    """Make `each` and BLAS serial on this thread, because it is already one of several workers."""
    _thread_state.is_worker = True
    _blas().limit(limits=1)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on every core, with only a few items in flight so that memory stays flat."""
    items = iter(items)
    first_two = list(islice(items, 2))
    if len(first_two) < 2 or getattr(_thread_state, "is_worker", False):
        yield from map(function, chain(first_two, items))
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(cores(), initializer=mark_as_worker) as pool:
        yield from _map_in_order(pool, function, chain(first_two, items))


def each_in_processes(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `each`, but in processes, for work that holds the GIL."""
    # Unlike the standard library's pool, loky does not run a user's script again in each worker.
    from loky import ProcessPoolExecutor

    supply_missing_streams()
    with ProcessPoolExecutor(
        cores(), initializer=_start_worker_process, initargs=(function,)
    ) as pool:
        yield from _map_in_order(pool, _call_worker_function, items)


def _map_in_order(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yield the results in the order of the items, submitting only a few items ahead."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > cores() + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _start_worker_process(function: Callable[[Any], Any]) -> None:
    """Keep the function in the process, so that a model that it holds is sent there only once."""
    supply_missing_streams()  # loky goes on to point faulthandler at stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    mark_as_worker()
    _thread_state.function = function


def _call_worker_function(item: Any) -> Any:
    return _thread_state.function(item)


def blocks(count: int, size: int) -> list[slice]:
    """Return slices of nearly equal length, none longer than `size`, that cover `count` items."""
    parts = math.ceil(count / max(1, size))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
