"""Using every core. numpy, libsndfile and onnxruntime release the GIL, so threads will do."""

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

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def work_alone() -> None:
    """Make `each` serial on this thread, which is already one of several."""
    _thread.alone = True
    _blas().limit(limits=1)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on every core, with only a few items in flight so that memory stays flat."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or getattr(_thread, "alone", False):
        yield from map(function, chain(first, items))
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(cores(), initializer=work_alone) as pool:
        yield from _in_order(pool, function, chain(first, items))


def each_in_processes(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `each`, for work that holds the GIL. loky, unlike the standard library's pool, does not
    run a user's script again in each worker."""
    from loky import ProcessPoolExecutor

    with ProcessPoolExecutor(cores(), initializer=_take_on, initargs=(function,)) as pool:
        yield from _in_order(pool, _call_taken_on, items)


def _in_order(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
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


def _take_on(function: Callable[[Any], Any]) -> None:
    """Runs once in each process, so that a model is sent there once."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    work_alone()
    _thread.function = function


def _call_taken_on(item: Any) -> Any:
    return _thread.function(item)


def blocks(count: int, size: int) -> list[slice]:
    """Slices of nearly equal length, none longer than `size`, that cover `count` items."""
    parts = -(-count // max(1, size))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
