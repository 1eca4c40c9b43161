"""The log of unexpected errors: one text file, which the user can read and choose to send.

It has no local variables, and `~` in place of the home folder. Nothing here uses the network.
"""

import os
import re
import sys
import time
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import whaleview
from whaleview.base.streams import ESCAPING

MAX_LOG_BYTES = 1_000_000
MAX_ENTRY_CHARACTERS = 30_000
MAX_SUMMARY_CHARACTERS = 120
REPEAT_AFTER_S = 60  # an error that keeps coming must not push out the one that caused it
LOCK_WAIT_S = 2
SHOW_LOG = "Show the log's folder"  # the text of a button
ENTRY_MARK = "==== "
LIBRARIES = (
    "PySide6-Essentials pyqtgraph numpy scipy h5py pandas onnxruntime soundfile sounddevice loky"
).split()

_last_logged: dict[object, float] = {}


def log_path() -> Path:
    import platformdirs

    return platformdirs.user_log_path("whaleview", appauthor=False) / "whaleview.log"


def log_error(error: BaseException) -> bool:
    """Add an error to the log, unless it has just been added. Returns whether the log has it."""
    key = (log_path(), origin(error))
    if key in _last_logged and time.monotonic() - _last_logged[key] < REPEAT_AFTER_S:
        return True
    is_logged = add_entry("Unexpected error", details(error), time.time())
    if is_logged:
        _last_logged[key] = time.monotonic()
    return is_logged


def add_entry(title: str, text: str, when: float) -> bool:
    """Add to the log, and drop its older half if it is full. Returns whether that worked."""
    from filelock import FileLock

    if len(text) > MAX_ENTRY_CHARACTERS:
        half = MAX_ENTRY_CHARACTERS // 2
        text = f"{text[:half]}\n[...]\n{text[-half:]}"
    stamp = datetime.fromtimestamp(when).astimezone().isoformat(" ", "seconds")
    entry = _without_home(f"{ENTRY_MARK}{stamp}  {title}\n{_versions()}\n\n{text.rstrip()}\n\n")
    content = entry.encode("utf-8", ESCAPING)
    path = log_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # It is changed in place, because Windows cannot rename a file that a viewer has open.
        with FileLock(path.with_name(".lock"), LOCK_WAIT_S), path.open("a+b") as file:
            if file.tell() + len(content) > MAX_LOG_BYTES:
                file.seek(-MAX_LOG_BYTES // 2, os.SEEK_END)
                _, mark, later_entries = file.read().partition(f"\n{ENTRY_MARK}".encode())
                content = mark.lstrip() + later_entries + content
                file.truncate(0)
            file.write(content)
    except OSError:
        return False
    return True


def announcement(error: BaseException) -> str:
    """Return the line with which a message about an unexpected error begins."""
    error = unwrapped(error)
    first_line = traceback.format_exception_only(error)[0].strip().partition("\n")[0]
    return f"Something went wrong: {first_line[:MAX_SUMMARY_CHARACTERS]}"


def in_place_of_log(error: BaseException) -> str:
    """Return the end of a message about an error that could not be logged."""
    return f"{log_path()} cannot be written, so here are the details:\n\n{details(error).rstrip()}"


def details(error: BaseException) -> str:
    """Return the tracebacks of an error and of those that led to it, the earliest first."""
    chain = [error]
    while (earlier := chain[0].__cause__ or chain[0].__context__) and earlier not in chain:
        chain.insert(0, earlier)
    return "\nThat led to:\n\n".join(map(_traceback, chain))


def origin(error: BaseException) -> tuple[type, tuple[tuple[str, int], ...]]:
    """Return what tells an error from others: its type, and the lines that it came through."""
    error = unwrapped(error)
    frames = traceback.walk_tb(error.__traceback__)
    return type(error), tuple((frame.f_code.co_filename, line) for frame, line in frames)


def unwrapped(error: BaseException) -> BaseException:
    """Return the error of a signal's callback in place of psygnal's wrapping of it."""
    while _is_wrapping(error) and error.__cause__:
        error = error.__cause__
    return error


def _is_wrapping(error: BaseException) -> bool:
    return type(error).__module__.startswith("psygnal")


def _traceback(error: BaseException) -> str:
    lines = traceback.format_tb(error.__traceback__)
    # The text of psygnal's wrapping lists local variables.
    if _is_wrapping(error):
        lines.append(f"{type(error).__name__}\n")
    else:
        lines += traceback.format_exception_only(error)
    return "".join(["Traceback (most recent call last):\n", *lines])


def _versions() -> str:
    import platform
    from importlib import metadata

    libraries = []
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            libraries.append(f"{name} {metadata.version(name)}")
    return (
        f"whaleview {whaleview.__version__}, Python {sys.version.split()[0]},"
        f" {platform.platform()}, {platform.machine()}\n{', '.join(libraries)}"
    )


def _without_home(text: str) -> str:
    """Replace the home folder, also as `repr` and faulthandler spell it, with escapes."""
    home = os.path.expanduser("~")
    for folder in sorted({home, os.path.realpath(home)}, key=len, reverse=True):
        names = re.split(r"[\\/]+", folder.rstrip("\\/"))
        if len(names) > 1:
            spellings = [f"(?:{re.escape(name)}|{re.escape(ascii(name)[1:-1])})" for name in names]
            text = re.sub(r"[\\/]+".join(spellings) + r"(?!\w)", "~", text, flags=re.IGNORECASE)
    return text
