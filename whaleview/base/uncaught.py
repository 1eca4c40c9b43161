"""Catching the errors that Python would only print, which without a terminal nobody would see."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def catching_uncaught(handle: Callable[[BaseException], object]) -> Iterator[None]:
    """Hand over the errors of Qt's slots, threads and finalizers, each on its own thread."""

    def pass_on(error: BaseException | None) -> None:
        if error is not None and not isinstance(error, KeyboardInterrupt | SystemExit):
            handle(error)

    usual = sys.excepthook, threading.excepthook, sys.unraisablehook
    sys.excepthook = lambda _kind, error, _trace: pass_on(error)
    threading.excepthook = lambda details: pass_on(details.exc_value)
    sys.unraisablehook = lambda details: pass_on(details.exc_value)
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook, sys.unraisablehook = usual
