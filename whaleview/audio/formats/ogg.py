"""Ogg (RFC 3533). libsndfile reads only the first link of a chain, so each is a stream here."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from whaleview.audio.formats.layout import (
    AS_IT_IS,
    JOINED,
    SMALL_BYTES,
    TRUNCATED,
    FileBytes,
    Layout,
    Stream,
    sampled_offsets,
)

_PAGE_HEADER = struct.Struct("<5xBqII4xB")
_PAGE = re.compile(rb"OggS\x00[\x00-\x07]")
_FIRST_PAGE = re.compile(rb"OggS\x00\x02")
LAST_PAGE_FLAG = 4
# Opus counts its samples at this rate, whatever the rate of the audio.
OPUS_RATE_HZ = 48_000
_CHECKSUM = slice(22, 26)
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


@dataclass(frozen=True)
class OggPage:
    """The header of one page."""

    start: int
    end: int
    flags: int
    granule: int  # the samples so far, or -1 if no packet ends on this page
    serial: int  # of its logical stream
    number: int


def find_layout(source: FileBytes, start: int) -> Layout:
    """Locate each link of an Ogg file whose first page is at `start`."""
    starts = _link_starts(source, start) if _may_be_chained(source, start) else [start]
    links = [_locate(source, *link) for link in pairwise([*starts, source.size])]
    if len(links) > 1:
        return Layout(tuple(stream for link in links for stream in link.streams), JOINED)
    return links[0] if links[0].streams else AS_IT_IS


def find_gaps(source: FileBytes, stream: Stream) -> list[tuple[int, int]]:
    """Check every page of a link, and return where each run of lost pages begins and ends.

    Both are counted in granules back from the link's end, because its first granule need not be 0.
    """
    end = stream.end or source.size
    pages = list(_pages(source, source.find(_PAGE, stream.start, end)))
    pages = [page for page in pages if page.serial == pages[0].serial]
    gaps = []
    granule = 0
    next_number = None
    is_after_gap = False
    for page in pages:
        if not _has_valid_checksum(source.read(page.start, page.end - page.start)):
            continue
        is_after_gap |= next_number not in (None, page.number)
        next_number = page.number + 1
        if page.granule < 0:
            continue
        # The first page after a gap is lost too, since only the time of its end is known.
        if is_after_gap:
            gaps.append((pages[-1].granule - granule, pages[-1].granule - page.granule))
        is_after_gap = False
        granule = page.granule
    return gaps


def _has_valid_checksum(page: bytes) -> bool:
    """Check a page's CRC, which is zlib's with the bits reversed and with no inversions."""
    content = bytearray(page.translate(_REVERSED_BITS))
    stated = int.from_bytes(content[_CHECKSUM])
    content[_CHECKSUM] = bytes(4)
    computed = zlib.crc32(content, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return computed == stated


def _may_be_chained(source: FileBytes, start: int) -> bool:
    """Return whether the whole file is worth searching for the first pages of other links."""
    if source.size <= SMALL_BYTES:
        return True
    offsets = [start, *sampled_offsets(start, source.size)]
    found = [next(_pages(source, source.find(_PAGE, x, source.size)), None) for x in offsets]
    found.append(next(_pages(source, source.find_backwards(_PAGE, start, source.size)), None))
    return any(
        a.serial != b.serial or a.number > b.number for a, b in pairwise(filter(None, found))
    )


def _link_starts(source: FileBytes, start: int) -> list[int]:
    """Return where each link begins. First pages that follow one another belong to one link."""
    starts = [start]
    previous_end = start
    for page in _pages(source, source.find(_FIRST_PAGE, start, source.size)):
        if page.start != previous_end:
            starts.append(page.start)
        previous_end = page.end
    return starts


def _locate(source: FileBytes, start: int, end: int) -> Layout:
    """Find the last whole page of the link in this range. A link with no audio has no stream."""
    pages = _pages(source, source.find_backwards(_PAGE, start, end))
    timed = (page for page in pages if page.end <= end and page.granule >= 0)
    last = next(timed, None)
    if last is None or not last.granule:
        return Layout(())
    # libsndfile misplaces a seek into the last page of Vorbis by the padding of its last packet.
    previous = next(timed, last)
    stream = Stream(start, last.end, unseekable_frames=max(0, last.granule - previous.granule))
    return Layout((stream,), "" if last.flags & LAST_PAGE_FLAG else TRUNCATED)


def _pages(source: FileBytes, offsets: Iterator[int]) -> Iterator[OggPage]:
    for offset in offsets:
        content = source.read(offset, _PAGE_HEADER.size + 255)
        if len(content) >= _PAGE_HEADER.size:
            flags, granule, serial, number, segments = _PAGE_HEADER.unpack_from(content)
            header_bytes = _PAGE_HEADER.size + segments
            end = offset + header_bytes + sum(content[_PAGE_HEADER.size : header_bytes])
            yield OggPage(offset, end, flags, granule, serial, number)
