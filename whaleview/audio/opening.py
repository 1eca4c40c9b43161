"""Opening an audio file. All reading of audio goes through here, and never modifies a file."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

import soundfile

from whaleview.audio.decoding import Decoder, with_frame_counts
from whaleview.audio.errors import MissingAudio, Unreadable
from whaleview.audio.formats import find_layout
from whaleview.audio.formats.layout import SMALL_BYTES, FileBytes, Layout
from whaleview.base import filesystem
from whaleview.base.arrays import Floats
from whaleview.base.limits import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ

NO_AUDIO = "has a header but no audio"


@dataclass(frozen=True)
class FileFacts:
    """The format and true length of an audio file, and the size and time that show a change."""

    rate_hz: int
    channels: int
    frames: int
    size: int
    modified_ns: int
    warning: str = ""  # what is wrong with the file, as the rest of a sentence about it
    missing_frames: int = 0  # that its header promises after its true end

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    def with_warning(self, warning: str) -> "FileFacts":
        """Return these facts with a further warning."""
        return replace(self, warning=f"{self.warning}, and {warning}" if self.warning else warning)

    def has_format_of(self, other: "FileFacts") -> bool:
        """Return whether the two files have one rate and one number of channels."""
        return (self.rate_hz, self.channels) == (other.rate_hz, other.channels)


def file_facts(path: str) -> FileFacts:
    """Return the format and length of an audio file, or raise `Unreadable`."""
    with opened(path) as (_, facts):
        return facts


@contextmanager
def opened(path: str) -> Iterator[tuple[Decoder, FileFacts]]:
    """Open an audio file for `read_chunks`, or raise `Unreadable` with the cause."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            raise Unreadable(path, "is empty, or is not an ordinary file")
        # A small file is quick to examine, and thousands of them would only empty the cache.
        if status.st_size <= SMALL_BYTES:
            layout = _layout(path, status.st_size)
        else:
            changed_ns = filesystem.changed_ns(path, status)
            layout = _cached_layout(path, status.st_size, status.st_mtime_ns, changed_ns)
        if not layout.streams:
            raise Unreadable(path, NO_AUDIO)
        decoder = Decoder(path, status.st_size, layout.streams)
    except (soundfile.LibsndfileError, OSError, ValueError, TypeError) as error:
        raise _unreadable(path, error) from error

    try:
        if decoder.frames <= 0:
            raise Unreadable(path, NO_AUDIO)
        if not MIN_RATE_HZ <= decoder.rate_hz <= MAX_RATE_HZ or decoder.channels > MAX_CHANNELS:
            limits = f"{MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz and {MAX_CHANNELS} channels"
            raise Unreadable(path, f"is outside the limits of {limits}")
        facts = FileFacts(
            rate_hz=decoder.rate_hz,
            channels=decoder.channels,
            frames=decoder.frames,
            size=status.st_size,
            modified_ns=status.st_mtime_ns,
            warning=layout.warning,
            missing_frames=round((layout.promised_ratio - 1) * decoder.frames),
        )
        yield decoder, facts
    finally:
        decoder.close()


def read_chunks(path: str, file: Decoder, first: int, count: int) -> Iterator[Floats]:
    """Yield (frames, channels) arrays of an opened file, for `count` frames from `first`.

    They stop early at the end of the audio, or at damage that the decoder cannot pass.
    """
    try:
        yield from file.chunks(first, count)
    except OSError as error:
        raise _unreadable(path, error) from error


def _layout(path: str, size: int) -> Layout:
    with io.FileIO(path) as file:
        layout = find_layout(FileBytes(path, file, size))
    return with_frame_counts(path, size, layout)


@lru_cache(maxsize=1024)
def _cached_layout(path: str, size: int, _modified_ns: int, _changed_ns: int) -> Layout:
    return _layout(path, size)


def _unreadable(path: str, error: Exception) -> Unreadable:
    if isinstance(error, FileNotFoundError):
        return MissingAudio(path, "is missing")
    if isinstance(error, soundfile.LibsndfileError):
        return Unreadable(path, f"cannot be read as audio ({error.error_string.rstrip('.')})")
    return Unreadable(path, f"cannot be read ({error})")
