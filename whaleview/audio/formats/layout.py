"""The description of where a file's audio lies, and the access to bytes that is used to find it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

# Each warning completes a sentence that begins with the file's name.
TRUNCATED = "is cut short, and was read as far as it goes"
DAMAGED = "is damaged, and was read with silence in place of the damage"
UNDERSTATED = "is longer than its header says, and was read to its end"
UNSTATED = "has a header that gives no length, and was read to its end"
JOINED = "holds several recordings joined end to end, and was read as one"
MIXED_FORMATS = "joins recordings of different sample rates or channel counts. Split it first"

# One read gets this much of a file's start, which holds the whole of most headers.
HEAD_BYTES = 4096
SEARCH_BYTES = 2**15
# No pattern that is searched for is longer than this, so blocks that overlap by it miss none.
LONGEST_MATCH = 16
# A file of up to this size is searched whole. A larger one is first sampled at a few places.
SMALL_BYTES = 2**18
# These are uneven, so that a file of equal parts is not sampled at the same place in each part.
SAMPLED_FRACTIONS = (0.09, 0.236, 0.382, 0.472, 0.618, 0.764, 0.854)


@dataclass(frozen=True)
class Stream:
    """A range of a file's bytes that libsndfile can decode as a file of its own."""

    start: int
    end: int
    header: bytes = b""  # a corrected header, to put before the range
    padding: int = 0  # the number of zero bytes to put after the range
    skip: int = 0  # the decoder's position at the first frame that is wanted
    frames: int | None = None  # the number that are wanted, or None if the decoder counts right
    unseekable_frames: int = 0  # the number at the end into which the decoder seeks wrongly


@dataclass(frozen=True)
class Layout:
    """The streams that hold a file's audio, in order, and what was wrong with its header."""

    streams: tuple[Stream, ...]
    warning: str = ""
    promised_ratio: float = 1.0  # of the length that the header states to a shorter true one


# The usual case: the header is right, and libsndfile can be given the file itself.
WHOLE_FILE = Stream(0, 0)
AS_IT_IS = Layout((WHOLE_FILE,))


def compared_with_header(streams: tuple[Stream, ...], stated: int, found: int) -> Layout:
    """Return the layout of audio of one length, in any unit, whose header may state another."""
    if stated == found:
        return Layout(streams)
    if stated == 0:
        return Layout(streams, UNSTATED)
    if stated < found:
        return Layout(streams, UNDERSTATED)
    return Layout(streams, TRUNCATED, stated / max(found, 1))


class FileBytes:
    """Random access to the bytes of an open file."""

    def __init__(self, path: str, file: BinaryIO, size: int) -> None:
        self.path = path
        self.size = size
        self._file = file
        self.head = file.read(HEAD_BYTES)

    def read(self, start: int, count: int) -> bytes:
        """Return `count` bytes from `start`, or fewer at the end of the file."""
        if start + count <= len(self.head):
            return self.head[start : start + count]
        if start >= self.size:
            return b""
        self._file.seek(start)
        return self._file.read(min(count, self.size - start))

    def find(self, pattern: re.Pattern[bytes], start: int, end: int) -> Iterator[int]:
        """Yield the offset of each match that begins in the range, from first to last."""
        for first in range(start, end, SEARCH_BYTES):
            yield from self._find_in_block(pattern, first, min(end, first + SEARCH_BYTES))

    def find_backwards(self, pattern: re.Pattern[bytes], start: int, end: int) -> Iterator[int]:
        """Yield the offset of each match that begins in the range, from last to first."""
        for last in range(end, start, -SEARCH_BYTES):
            yield from reversed(self._find_in_block(pattern, max(start, last - SEARCH_BYTES), last))

    def _find_in_block(self, pattern: re.Pattern[bytes], start: int, end: int) -> list[int]:
        block = self.read(start, end - start + LONGEST_MATCH)
        offsets = (start + match.start() for match in pattern.finditer(block))
        return [offset for offset in offsets if offset < end]


def sampled_offsets(start: int, end: int) -> list[int]:
    """Return a few offsets, in order, that are spread through the range."""
    return [start + int(fraction * (end - start)) for fraction in SAMPLED_FRACTIONS]
