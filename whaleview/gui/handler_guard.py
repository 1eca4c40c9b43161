"""Keeping the errors of the methods that Qt calls away from PySide, which can crash on them.

When Python has caused the call, as with `show` or `close`, PySide holds the error back to raise it
from there. On Python 3.11 it then crashes on any error that was raised in C, such as a TypeError.
"""

import re
import sys
from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any

from PySide6.QtCore import QObject, QRectF, QSize, Qt

# After an error these return False, which Qt takes to mean "not handled".
EVENT_HANDLER = re.compile(r"event|eventFilter|\w+Event")
# What Qt calls to lay out and paint, each with the result that means "nothing to show".
EMPTY_RESULTS: dict[str, object] = {
    **dict.fromkeys(("paint", "data", "headerData", "initStyleOption")),
    "rowCount": 0,
    "columnCount": 0,
    "flags": Qt.ItemFlag.NoItemFlags,
    "sizeHint": QSize(),
    "boundingRect": QRectF(),
}


def guard_handlers(base: type[QObject] = QObject) -> None:
    """Have the handlers of whaleview's classes report their errors to `sys.excepthook`."""
    for subclass in base.__subclasses__():
        guard_handlers(subclass)
    if not base.__module__.startswith("whaleview."):
        return
    for name, method in list(vars(base).items()):
        is_handler = name in EMPTY_RESULTS or EVENT_HANDLER.fullmatch(name)
        if is_handler and isfunction(method) and not hasattr(method, "__wrapped__"):
            setattr(base, name, _guarded(method, EMPTY_RESULTS.get(name, False)))


def _guarded(method: Callable[..., Any], result_on_error: object) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            return result_on_error

    return call
