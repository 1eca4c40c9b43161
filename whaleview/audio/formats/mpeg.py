"""MP3 and MP2: a run of frames, each with a header that gives its size.

The format states no length. An encoder may add one in a Xing header, which takes the place of the
first frame. Where there is none, or it does not fit the file, the frames are counted.
"""

import math
import re
from array import array
from dataclasses import dataclass
from functools import lru_cache

from whaleview.audio.errors import Unreadable
from whaleview.audio.formats.layout import (
    AS_IT_IS,
    JOINED,
    MIXED_FORMATS,
    FileBytes,
    Layout,
    Stream,
    compared_with_header,
)

# The decoder seeks by reading every frame on the way, so counted audio is split into streams.
STREAM_FRAMES = 1024
# Other bytes often look like one frame's header, but not like this many in a row.
CONFIRMING_FRAMES = 5
DECODER_DELAY = 529
MAX_FRAME_BYTES = 2881
BLOCK_BYTES = 2**20
XING_NAMES = (b"Xing", b"Info")
# The longest that a frame can be up to the end of its Xing header and LAME tag.
XING_BYTES = 192

# Layer I is left to libsndfile: nothing records it, and quiet PCM looks like its headers.
_SYNC = re.compile(rb"\xff(?=[\xe2-\xe5\xf2-\xf5\xfa-\xfd][\x10-\xeb])")
_RATES_HZ = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_LOW_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
# By whether the version is MPEG-1, and the layer.
_KBPS = {
    (True, 2): (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 2): _LOW_KBPS,
    (False, 3): _LOW_KBPS,
}


@dataclass(frozen=True)
class MpegFormat:
    """What all the frames of one recording have in common."""

    rate_hz: int
    channels: int
    layer: int = 3

    @property
    def is_mpeg1(self) -> bool:
        return self.rate_hz >= 32000

    @property
    def frame_samples(self) -> int:
        return 1152 if self.layer == 2 or self.is_mpeg1 else 576

    @property
    def data_offset(self) -> int:
        """The size of a Layer III frame's header and side information."""
        if self.is_mpeg1:
            return 21 if self.channels == 1 else 36
        return 13 if self.channels == 1 else 21

    @property
    def warm_up_frames(self) -> int:
        """The number of frames to decode before the output is right, after a seek.

        A frame's data can begin in earlier frames (the bit reservoir), which at the lowest bit
        rate hold very little each. The filter banks then need two frames more.
        """
        reservoir_bytes = 511 if self.is_mpeg1 else 255
        lowest_kbps = _KBPS[self.is_mpeg1, 3][1]
        checksum_bytes = 2
        least_data = max(1, self.frame_bytes(lowest_kbps) - self.data_offset - checksum_bytes)
        return math.ceil(reservoir_bytes / least_data) + 2

    def frame_bytes(self, kbps: int) -> int:
        """Return the size of a frame without padding, at this bit rate."""
        return self.frame_samples * kbps * 1000 // 8 // self.rate_hz


@dataclass(frozen=True)
class XingHeader:
    """What an encoder stated about the frames that follow. A count that it left out is 0."""

    frames: int
    size: int  # in bytes, with the header's own frame
    delay: int  # the samples of silence that the encoder put before the audio
    padding: int  # and after it
    is_verified: bool  # by the checksum of a LAME tag


@dataclass(frozen=True)
class FrameRun:
    """Frames of one format that follow one another with nothing between them."""

    format: MpegFormat
    xing: XingHeader | None
    edges: "array[int]"  # where each frame of audio begins, and then where the last one ends

    @property
    def frames(self) -> int:
        return len(self.edges) - 1


def find_layout(source: FileBytes, start: int, end: int) -> Layout:
    """Locate the MPEG audio in this range of a file."""
    first = _find_run(source, start, end)
    if first is None or (first == start and _is_as_stated(source, start, end)):
        return AS_IT_IS
    runs = _read_runs(source, first, end)
    if len({(run.format.rate_hz, run.format.channels) for run in runs}) > 1:
        raise Unreadable(source.path, MIXED_FORMATS)
    return _layout_of(runs)


def _is_as_stated(source: FileBytes, start: int, end: int) -> bool:
    """Return whether a Xing header is as its encoder wrote it, and covers all the frames."""
    xing = _read_xing(source, start)
    if xing is None or not (xing.is_verified and xing.frames and xing.size):
        return False
    return start + xing.size <= end and _find_run(source, start + xing.size, end) is None


def _layout_of(runs: list[FrameRun]) -> Layout:
    streams = tuple(stream for run in runs for stream in _streams(run))
    if any(run.xing for run in runs[1:]):
        return Layout(streams, JOINED)
    xing = runs[0].xing
    frames = sum(run.frames for run in runs)
    # Some encoders count the Xing header's own frame.
    if xing is None or xing.frames == frames + 1:
        return Layout(streams)
    return compared_with_header(streams, xing.frames, frames)


@lru_cache(maxsize=4096)
def _parse_header(header: bytes) -> tuple[MpegFormat, int] | None:
    """Return the format and size of the frame that these four bytes begin, if they begin one."""
    if len(header) < 4 or not _SYNC.match(header):
        return None
    version = header[1] >> 3 & 3
    layer = 4 - (header[1] >> 1 & 3)
    rate_code = header[2] >> 2 & 3
    if rate_code == 3:
        return None
    channels = 1 if header[3] >> 6 == 3 else 2
    format_ = _shared_format(_RATES_HZ[version][rate_code], channels, layer)
    kbps = _KBPS[format_.is_mpeg1, layer][header[2] >> 4]
    padding_bytes = header[2] >> 1 & 1
    return format_, format_.frame_bytes(kbps) + padding_bytes


# Equal formats are one object, so that the loop over a day's frames can compare them with `is`.
_shared_format = lru_cache(maxsize=None)(MpegFormat)


def _find_run(source: FileBytes, start: int, end: int) -> int | None:
    """Return the first offset in the range at which several frames of one format begin."""
    if _begins_run(source, start):
        return start
    return next((x for x in source.find(_SYNC, start, end) if _begins_run(source, x)), None)


def _begins_run(source: FileBytes, offset: int) -> bool:
    formats = set()
    for _ in range(CONFIRMING_FRAMES):
        frame = _parse_header(source.read(offset, 4))
        if frame is None:
            return False
        format_, size = frame
        formats.add(format_)
        offset += size
    return len(formats) == 1


def _read_runs(source: FileBytes, first: int, end: int) -> list[FrameRun]:
    """Follow the frames from `first`, passing over tags and damage between them."""
    runs = []
    start: int | None = first
    while start is not None:
        run = _read_run(source, start, end)
        runs.append(run)
        run_end = run.edges[-1]
        if _begins_run(source, run_end):
            start = run_end
            continue
        # If the last frame was cut short, whatever was joined to it begins inside it.
        last_frame = run.edges[-2] if run.frames else start
        start = _find_run(source, last_frame + 1, end)
        if start is not None and start < run_end and run.frames:
            run.edges.pop()
    return runs


def _read_run(source: FileBytes, start: int, end: int) -> FrameRun:
    """Follow the whole frames from `start`, up to a change of format or another Xing header."""
    first = _parse_header(source.read(start, 4))
    assert first is not None
    format_, first_size = first
    xing = _read_xing(source, start)
    offset = start + first_size if xing else start
    edges = array("q", [offset])
    name_offset = format_.data_offset
    block = b""
    block_start = offset
    while True:
        at = offset - block_start
        if at + XING_BYTES > len(block) and block_start + len(block) < end:
            block = source.read(offset, BLOCK_BYTES)
            block_start = offset
            at = 0
        frame = _parse_header(block[at : at + 4])
        if frame is None or frame[0] is not format_:
            break
        offset += frame[1]
        if offset > end or block.startswith(XING_NAMES, at + name_offset):
            break
        edges.append(offset)
    return FrameRun(format_, xing, edges)


def _read_xing(source: FileBytes, offset: int) -> XingHeader | None:
    """Read the Xing header of the frame at this offset, and the LAME tag that may follow it."""
    content = source.read(offset, XING_BYTES).ljust(XING_BYTES, b"\0")
    frame = _parse_header(content[:4])
    if frame is None or not content.startswith(XING_NAMES, frame[0].data_offset):
        return None
    position = frame[0].data_offset + 8
    flags = content[position - 1]
    # Each flag says whether a field is there: frames, bytes, a seek table and the quality.
    fields = []
    for bit, field_bytes in enumerate((4, 4, 100, 4)):
        size = field_bytes if flags >> bit & 1 else 0
        fields.append(int.from_bytes(content[position : position + size]))
        position += size

    tag = content[position : position + 36]
    delay, padding = divmod(int.from_bytes(tag[21:24]), 2**12) if tag[0] else (0, 0)
    # LAME's checksum covers what precedes it. FFmpeg's covers 190 bytes, with zeros in its place.
    covered = content[: position + 34]
    by_ffmpeg = (covered + b"\0\0" + content[position + 36 :])[:190]
    checksum = int.from_bytes(tag[34:])
    is_verified = checksum == _crc16(covered) or checksum == _crc16(by_ffmpeg)
    return XingHeader(fields[0], fields[1], delay, padding, is_verified)


def _streams(run: FrameRun) -> list[Stream]:
    """Divide a run into streams, leaving out the silence that a Xing header says was added."""
    frame_samples = run.format.frame_samples
    first_sample = 0
    end_sample = run.frames * frame_samples
    if run.xing is not None:
        first_sample = run.xing.delay + DECODER_DELAY
        if run.xing.frames == run.frames:
            end_sample -= max(0, run.xing.padding - DECODER_DELAY)

    streams = []
    for first in range(0, run.frames, STREAM_FRAMES):
        last = min(run.frames, first + STREAM_FRAMES)
        warm_up = max(0, first - run.format.warm_up_frames)
        wanted = range(
            max(first_sample, first * frame_samples), min(end_sample, last * frame_samples)
        )
        if wanted:
            stream = Stream(
                start=run.edges[warm_up],
                end=run.edges[last],
                # libsndfile stops at a length that it estimates from the size of the file and of
                # its first frame. This much padding makes that estimate too long, never too short.
                padding=(last - warm_up + 1) * MAX_FRAME_BYTES,
                skip=wanted.start - warm_up * frame_samples,
                frames=len(wanted),
            )
            streams.append(stream)
    return streams


def _crc16(content: bytes) -> int:
    """Compute the checksum of a LAME tag, which is CRC-16/ARC."""
    crc = 0
    for byte in content:
        low = (crc ^ byte) & 0xFF
        crc = crc >> 8 ^ low << 6 ^ low << 7
        if low.bit_count() % 2:
            crc ^= 0xC001
    return crc
