"""Make the standard streams safe to write to, whatever the program was started from."""

import errno
import io
import os
import sys
from typing import Any

# A file's name need not be valid Unicode. What cannot be encoded is written as an escape.
ESCAPING = "backslashreplace"


def supply_missing_streams() -> None:
    """Put the null device in place of each stream that is None, as all are under pythonw.

    Libraries that whaleview uses, such as loky and tqdm, take them for granted.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            null = open(os.devnull, mode, encoding="utf-8", errors=ESCAPING)  # noqa: SIM115
            setattr(sys, name, null)


def prepare_streams() -> None:
    """Have pipes and files get the same bytes on every system: UTF-8, with line ends untouched."""
    supply_missing_streams()
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not getattr(sys, f"__{name}__"):  # the caller has chosen where output goes
            continue
        if stream.isatty():
            stream.reconfigure(errors=ESCAPING)
        else:
            stream.flush()
            output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(output, "utf-8", ESCAPING, "", line_buffering=True))


class _Output(io.FileIO):
    """Drops what is written once the reader has gone, so that the command still ends its work."""

    _has_failed = False  # any other failure is raised once, and not again as Python exits

    def write(self, data: Any, /) -> int:
        try:
            return len(data) if self._has_failed else super().write(data)
        except OSError as error:
            self._has_failed = True
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
                raise
            return len(data)
