"""Reading on past damage in the middle of a file, with every sample at its own time."""

import io
import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from whaleview.audio.decoding import CHUNK_SAMPLES, Decoder
from whaleview.audio.formats import flac, ogg
from whaleview.audio.formats.layout import FileBytes, Stream
from whaleview.audio.opening import FileFacts, read_chunks
from whaleview.base.arrays import Floats

# After a failure, decoding is tried again this much later. Each further failure lengthens the step
# by this factor, so that minutes of rubbish take only a few dozen tries.
FIRST_STEP_S = 0.1
STEP_GROWTH = 1.25
# A seek in Ogg starts decoding a little early, and lands late if that is in the damage. This much
# more is left out after the damage, which also covers the surroundings that a clip is read with.
OGG_MARGIN_S = 1.25


def readable_chunks(
    path: str, file: Decoder, facts: FileFacts, first: int, count: int
) -> Iterator[tuple[int, Floats]]:
    """Yield each (frames, channels) chunk of a range that can be decoded, after its first frame."""
    end = min(first + count, facts.frames)
    if not _must_search_first(path, file, facts):
        for chunk in read_chunks(path, file, first, end - first):
            yield first, chunk
            first += len(chunk)
        if first >= end:
            return
    for lost_first, lost_end in _lost_ranges(path, file, facts):
        if first < lost_end and lost_first < end:
            yield from _retrying(path, file, first, lost_first)
            file.restart()
            first = lost_end
    yield from _retrying(path, file, first, end)


def chunks_with_silence(
    path: str, file: Decoder, facts: FileFacts, first: int, count: int
) -> Iterator[Floats]:
    """Yield the chunks of a range as far as the last that can be decoded, with zeros for damage."""
    for position, chunk in readable_chunks(path, file, facts, first, count):
        while first < position:
            frames = min(position - first, CHUNK_SAMPLES // facts.channels)
            yield np.zeros((frames, facts.channels), np.float32)
            first += frames
        yield chunk
        first += len(chunk)


def _must_search_first(path: str, file: Decoder, facts: FileFacts) -> bool:
    """Return whether to look for damage before decoding, and not only once the decoder fails.

    An Ogg decoder passes over damage without failing. A FLAC decoder can take minutes to fail a
    seek into a long gap.
    """
    if file.format == "FLAC":
        return any(_has_long_flac_gap(path, facts, stream) for stream, _, _ in file.stream_ranges())
    return file.format == "OGG"


def _retrying(path: str, file: Decoder, first: int, end: int) -> Iterator[tuple[int, Floats]]:
    """Yield the chunks of a range with their first frames, and carry on after each failure."""
    while first < end:
        for chunk in read_chunks(path, file, first, end - first):
            yield first, chunk
            first += len(chunk)
        first = _next_readable(path, file, first, end)


def _next_readable(path: str, file: Decoder, failed: int, end: int) -> int:
    """Return the frame at which decoding works again after the one that failed, or else `end`."""

    def is_readable(frame: int) -> bool:
        return bool(list(read_chunks(path, file, frame, 1)))

    step = FIRST_STEP_S * file.rate_hz
    while failed < end - 1:
        tried = min(failed + math.ceil(step), end - 1)
        if is_readable(tried):
            return bisect_left(range(tried), True, lo=failed + 1, key=is_readable)
        failed = tried
        step *= STEP_GROWTH
    return end


def _lost_ranges(path: str, file: Decoder, facts: FileFacts) -> Iterator[tuple[int, int]]:
    """Yield, in order, the ranges of frames that the file's own numbering shows to be missing."""
    for stream, first, end in file.stream_ranges():
        if file.format == "OGG":
            scale = facts.rate_hz / ogg.OPUS_RATE_HZ if file.subtype == "OPUS" else 1
            for before, after in _ogg_gaps(path, facts, stream):
                lost_first = end - round(before * scale)
                lost_end = end - round(after * scale - OGG_MARGIN_S * facts.rate_hz)
                yield max(first, lost_first), min(end, lost_end)
        elif file.format == "FLAC":
            for lost_first, lost_end in _flac_gaps(path, facts, stream):
                if stream.skip < lost_end <= stream.skip + end - first:
                    yield first + max(0, lost_first - stream.skip), first + lost_end - stream.skip


# The facts are part of each cache's key, so that a file which changes is searched again.
@lru_cache(maxsize=256)
def _ogg_gaps(path: str, facts: FileFacts, stream: Stream) -> list[tuple[int, int]]:
    with io.FileIO(path) as file:
        return ogg.find_gaps(FileBytes(path, file, facts.size), stream)


@lru_cache(maxsize=256)
def _flac_gaps(path: str, facts: FileFacts, stream: Stream) -> list[tuple[int, int]]:
    with io.FileIO(path) as file:
        return flac.find_gaps(FileBytes(path, file, facts.size), stream)


@lru_cache(maxsize=256)
def _has_long_flac_gap(path: str, facts: FileFacts, stream: Stream) -> bool:
    with io.FileIO(path) as file:
        return flac.has_long_gap(FileBytes(path, file, facts.size), stream)
