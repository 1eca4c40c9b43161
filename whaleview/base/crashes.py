"""Recording a crash of the whole process, and adding it to the log at the next start.

faulthandler can only write to a file that is already open, so each run has one of its own, which
an orderly end removes.
"""

import faulthandler
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import whaleview
from whaleview.base.error_log import add_entry, log_path

CRASH_NOTICE = "whaleview crashed when it was last run."
KEPT_S = 7 * 24 * 3600  # the file of a run that was killed looks like that of one still running
_REPORT = re.compile(r"^(?:Fatal Python error|Windows fatal exception): (.*)", re.MULTILINE)
# Windows reports exceptions before anything has handled them. Its own dialogs raise and handle
# many, with COM's codes. Of the faults that end a process, the codes begin with c.
_HANDLED = re.compile(r"code 0x[^c]")


@contextmanager
def recording_crashes() -> Iterator[None]:
    """Have a crash recorded, unless faulthandler has been given another place to write to."""
    with ExitStack() as stack:
        if not faulthandler.is_enabled():
            with suppress(OSError):
                stack.enter_context(_own_record())
        yield


def log_earlier_crashes() -> bool:
    """Move the records of runs that crashed to the log. Returns whether there were any."""
    has_crashed = False
    with suppress(OSError):
        for path in sorted(_folder().iterdir()):
            with suppress(OSError):  # another run has taken it, or on Windows is still using it
                has_crashed |= _log_if_crash(path)
    return has_crashed


def _folder() -> Path:
    return log_path().with_name(".running")


@contextmanager
def _own_record() -> Iterator[None]:
    _folder().mkdir(parents=True, exist_ok=True)
    path = _folder() / f"{time.time_ns()}-{os.getpid()}.txt"
    try:
        with path.open("xb", buffering=0) as file:
            file.write(f"{whaleview.__version__}\n".encode())
            # Reading the stacks of threads that are running could itself crash, at an exception
            # that Windows was going to handle.
            faulthandler.enable(file, all_threads=False)
            try:
                yield
            finally:
                faulthandler.disable()
    finally:
        with suppress(OSError):
            path.unlink()


def _log_if_crash(path: Path) -> bool:
    when = path.stat().st_mtime
    version, _, text = path.read_text("utf-8", "replace").partition("\n")
    reports = list(_REPORT.finditer(text))
    is_crash = bool(reports) and not _HANDLED.match(reports[-1][1])
    if is_crash or time.time() - when > KEPT_S:
        path.unlink()
    if is_crash:
        add_entry(f"Crash of whaleview {version}", text[reports[-1].start() :], when)
    return is_crash
