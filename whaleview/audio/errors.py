"""The errors that name an audio file which cannot be read."""

import os

from whaleview.base.errors import WhaleviewError


class Unreadable(WhaleviewError):
    """An audio file cannot be used. `why` completes a sentence that begins with its name."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(path, why)
        self.path = path
        self.why = why

    def __str__(self) -> str:
        return f"{printable(self.path)}: {self.why}"


class MissingAudio(Unreadable):
    """There is no file at the path. It may only have moved."""


class RateTooLow(Unreadable):
    """The audio is whole, and can be shown and judged, but a model needs a higher sample rate."""


def printable(name: str) -> str:
    """Return a file name as text that can be printed, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
