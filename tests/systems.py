"""Which tests run on which system. In CI, any skip that is not made here is a failure."""

import ctypes
import sys

import pytest

IS_WINE = sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")
WINE_LACKS = "Wine lacks"


def select(config, items):
    """Drop the tests of other systems, and skip under Wine those that only Windows can run."""
    others = [
        item
        for item in items
        if any(sys.platform not in mark.args for mark in item.iter_markers("only_on"))
    ]
    config.hook.pytest_deselected(items=others)
    dropped = set(others)
    items[:] = [item for item in items if item not in dropped]
    if IS_WINE:
        for item in items:
            for mark in item.iter_markers("wine_lacks"):
                item.add_marker(pytest.mark.skip(f"{WINE_LACKS}: {mark.args[0]}"))
