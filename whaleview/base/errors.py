"""The errors that are shown to users as a sentence, with no traceback."""

import importlib.util

EXTRAS = {"train": ("torch", "PyTorch"), "dask": ("distributed", "Dask")}


class WhaleviewError(Exception):
    """Something that the user can put right. The message names the cause."""


class Cancelled(BaseException):
    """The user stopped a job. Like KeyboardInterrupt, it passes through `except Exception`."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise WhaleviewError(message)


def require_extra(extra: str, purpose: str) -> None:
    module, title = EXTRAS[extra]
    try:
        is_installed = importlib.util.find_spec(module) is not None
    except ImportError:
        is_installed = False
    require(
        is_installed,
        f"{purpose} needs {title}, an optional extra. To install it, run this in whaleview's "
        f'folder with its environment active: pip install ".[{extra}]"',
    )
