"""The errors that are shown to users as a sentence, with no traceback."""

import importlib.util

# For each optional extra, the module that it installs and the name that users know it by.
EXTRAS = {"train": ("torch", "PyTorch"), "dask": ("distributed", "Dask")}


class WhaleviewError(Exception):
    """A problem that the user can put right, such as a missing file or a bad table.

    Every error that whaleview raises on purpose is one of these.

    Parameters
    ----------
    *args : str
        The message: one or more sentences that name the cause.
    """


class Cancelled(BaseException):
    """The user stopped a job. Like KeyboardInterrupt, it passes through `except Exception`."""


def require(condition: object, message: str) -> None:
    """Raise `WhaleviewError` with this message unless the condition is true."""
    if not condition:
        raise WhaleviewError(message)


def require_extra(extra: str, purpose: str) -> None:
    """Raise `WhaleviewError`, saying how to install it, if an optional extra is missing."""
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
