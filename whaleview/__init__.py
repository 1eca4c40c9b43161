"""whaleview's Python interface. docs/python.md has examples.

The public names are listed in __init__.pyi, where editors and mypy find their types. Each is
imported when it is first used, so that the command line starts at once.
"""

import os
from collections.abc import Callable
from functools import cache

# onnxruntime sends telemetry and stores a device identifier unless this is set before it starts.
# It is set here because every process runs this file before any other part of whaleview, even a
# worker that only unpickles a model. Keep it above every import from outside the standard library.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"


@cache
def _lazy_interface() -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    # This is not imported at the top, because run.py imports whaleview before it installs anything.
    import lazy_loader

    return lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    load, _, names = _lazy_interface()
    return names if name == "__all__" else load(name)


def __dir__() -> list[str]:
    _, _, names = _lazy_interface()
    return [*names, "__version__"]
