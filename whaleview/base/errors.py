"""The errors that are shown to users as a sentence, with no traceback."""

import importlib.util

# For each optional extra, the module that it installs and the name that users know it by.
EXTRAS = {"train": ("torch", "PyTorch"), "dask": ("distributed", "Dask")}
# What whaleview-setup.exe writes in the package's INSTALLER file, where pip writes "pip".
WINDOWS_INSTALLER = "whaleview-setup"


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
    if not is_installed:
        raise WhaleviewError(f"{purpose} needs {title}, an optional extra. {_remedy(extra)}")


def _remedy(extra: str) -> str:
    from importlib.metadata import distributions  # slow to import

    packages = distributions(name="whaleview")
    if any(package.read_text("INSTALLER") == WINDOWS_INSTALLER for package in packages):
        return (
            "The Windows installer leaves it out, and it cannot be added to this copy. It needs "
            "whaleview set up from its source code, as the README describes."
        )
    return (
        "To install it, run this in whaleview's folder with its environment active: "
        f'pip install ".[{extra}]"'
    )
