"""Waiting for a program that has a store open, as Windows replaces no file that is being read."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from whaleview.base import filesystem
from whaleview.base.hdf5_handles import own_open_files
from whaleview.base.progress import Progress
from whaleview.store.disk import StoreInUse

Result = TypeVar("Result")

PAUSE_S = 0.1
# A shorter wait, as for a virus scanner, is not worth a message.
UNMENTIONED_WAIT_S = 1.0
# Verdicts are safe in the journal, but an import or a scan's results have no other place.
JOURNAL_WAIT_S = 5.0
LEAST_CHANGE_WAIT_S = 300.0
STAGE = "Waiting for another program"

_log = logging.getLogger(__name__)


def retry_while_in_use(save: Callable[[], Result], path: Path, limit_s: float) -> Result:
    """Try a save again until it is no longer refused, and say why that is taking time."""
    began_s = time.monotonic()
    is_mentioned = False
    while True:
        try:
            return save()
        except StoreInUse as error:
            if own_open_files(path):  # it cannot be closed while this waits
                raise StoreInUse(
                    f"Cannot save {path} while this program has it open with h5py. Close that"
                    " file, and try again."
                ) from error
            waited_s = time.monotonic() - began_s
            if waited_s >= limit_s:
                raise
        if waited_s >= UNMENTIONED_WAIT_S and not is_mentioned:
            is_mentioned = True
            _log.warning(
                "%s is open in another program, so it cannot be saved yet. Close it there."
                " Waiting for up to %.0f seconds.",
                path,
                limit_s,
            )
        time.sleep(PAUSE_S)


def wait_until_free(path: Path, progress: Progress, limit_s: float = math.inf) -> None:
    """Return once a save is worth another try, or the time is up."""
    deadline_s = time.monotonic() + limit_s
    while True:
        time.sleep(PAUSE_S)
        progress(STAGE, 1.0)
        if not filesystem.is_in_use(path) or time.monotonic() >= deadline_s:
            return
