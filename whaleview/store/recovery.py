"""Repair a store's files after a crash or damage."""

from contextlib import suppress
from pathlib import Path

from whaleview.base.errors import require
from whaleview.base.files import StrPath, as_path
from whaleview.store import layout
from whaleview.store.disk import SaveFailed, StoreFiles
from whaleview.store.store import Store


def recover(path: StrPath) -> None:
    """Move into the HDF5 file what a crash left in the journal, unless the store is in use.

    A store in an older format is left alone, because saving would convert it.
    """
    files = StoreFiles(as_path(path))
    if files.journal.exists() and layout.format_version(files.path) == layout.FORMAT_VERSION:
        with suppress(SaveFailed), Store.open(path) as store:
            store.max_wait_s = 0  # whaleview itself reads the journal, so there is no need to wait


def restore(path: StrPath) -> Path | None:
    """Replace a damaged or lost store by its backup. Returns where the damaged file is kept."""
    files = StoreFiles(as_path(path))
    reason = files.lock()
    require(not reason, f"Cannot restore {path}: {reason}.")
    try:
        return files.restore()
    finally:
        files.unlock()
