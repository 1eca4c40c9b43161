"""FLAC (RFC 9639). Each frame is numbered, so the first and the last give the length."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soundfile

from whaleview.audio.formats.layout import (
    AS_IT_IS,
    JOINED,
    SMALL_BYTES,
    FileBytes,
    Layout,
    Stream,
    compared_with_header,
    sampled_offsets,
)
from whaleview.audio.formats.stream_file import SequentialSoundFile

# The signature, the header of the STREAMINFO block, and that block.
HEADER_BYTES = 42
MAX_FRAME_HEADER_BYTES = 16
# 65,535 samples of 32 bits on each of 8 channels, with room for their headers.
MAX_FRAME_BYTES = 2**21 + 2**10
# A stream is sampled for long gaps at this interval.
LONG_GAP_BYTES = 2**19
LENGTH_MASK = (1 << 36) - 1

_SIGNATURE = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")
_SYNC = re.compile(rb"\xff[\xf8\xf9]")
# By the code in a frame's header. Codes 6 and 7 mean that the size follows in one or two bytes.
_BLOCK_SIZES = (0, 192, 576, 1152, 2304, 4608, 0, 0, *(256 << n for n in range(8)))
_RATE_BYTES = {12: 1, 13: 2, 14: 2}


@dataclass(frozen=True)
class FlacHeader:
    """The signature and STREAMINFO, without the other metadata, and where the frames begin."""

    content: bytes
    audio_start: int

    @property
    def block_size(self) -> int:
        return int.from_bytes(self.content[10:12])

    @property
    def channels(self) -> int:
        return (self.content[20] >> 1 & 7) + 1

    @property
    def stated_length(self) -> int:
        return int.from_bytes(self.content[18:26]) & LENGTH_MASK

    def stating(self, length: int) -> bytes:
        """Return a complete header with this length. It has no seek table, which may be stale."""
        fields = int.from_bytes(self.content[18:26]) & ~LENGTH_MASK | length & LENGTH_MASK
        return b"fLaC\x80" + self.content[5:18] + fields.to_bytes(8) + self.content[26:]


@dataclass(frozen=True)
class FlacFrame:
    """Where a frame begins in the file, and which samples it holds."""

    offset: int
    first_sample: int
    end_sample: int


def find_layout(source: FileBytes, start: int) -> Layout:
    """Locate the audio of a FLAC file whose signature is at `start`."""
    header = _read_header(source, start)
    if header is None:
        return AS_IT_IS
    last = next(_frames_backwards(source, header, source.size), None)
    starts = [start]
    if last is not None and _may_be_joined(source, header, last):
        starts += source.find(_SIGNATURE, header.audio_start, source.size)
    if len(starts) > 1:
        parts = [_locate(source, *part) for part in pairwise([*starts, source.size])]
        return Layout(tuple(stream for part in parts for stream in part.streams), JOINED)
    if last is not None and _is_intact(source, header, last):
        return AS_IT_IS
    layout = _locate(source, start, source.size)
    return layout if layout.warning or not layout.streams else AS_IT_IS


def find_gaps(source: FileBytes, stream: Stream) -> list[tuple[int, int]]:
    """Search a whole stream, and return the ranges of samples for which it has no frame."""
    header = _header_of(source, stream)
    if header is None:
        return []
    frames = _frames(source, header, header.audio_start, stream.end or source.size)
    gaps = []
    covered = 0
    # Other bytes can look like a frame with any number, so the file's order is not relied on.
    for first, end in sorted((frame.first_sample, frame.end_sample) for frame in frames):
        if first > covered:
            gaps.append((covered, first))
        covered = max(covered, end)
    return gaps


def has_long_gap(source: FileBytes, stream: Stream) -> bool:
    """Sample a stream, and return whether it has a long run of bytes in which no frame begins."""
    header = _header_of(source, stream)
    if header is None:
        return False
    reach = _most_bytes(header, header.block_size)
    end = stream.end or source.size
    return any(
        next(_frames(source, header, offset, offset + reach), None) is None
        for offset in range(header.audio_start, end - reach, LONG_GAP_BYTES)
    )


def _header_of(source: FileBytes, stream: Stream) -> FlacHeader | None:
    if stream.header:
        return FlacHeader(stream.header, stream.start)
    return _read_header(source, next(source.find(_SIGNATURE, 0, source.size), 0))


def _most_bytes(header: FlacHeader, samples: int) -> int:
    """Return a size that no frame of this many samples exceeds."""
    return samples * header.channels * 5 + 2**10


def _read_header(source: FileBytes, start: int) -> FlacHeader | None:
    content = source.read(start, HEADER_BYTES)
    if len(content) < HEADER_BYTES or not _SIGNATURE.match(content):
        return None
    offset = start + 4
    is_last = False
    while not is_last:
        block = source.read(offset, 4)
        if len(block) < 4 or not any(block):  # The file ends, or the rest was never written.
            break
        is_last = block[0] >= 0x80
        offset += 4 + int.from_bytes(block[1:])
    return FlacHeader(content, offset)


def _is_intact(source: FileBytes, header: FlacHeader, last: FlacFrame) -> bool:
    """Return whether the frames run from 0 to the stated length, and the last ends the file."""
    first = _read_frame(source, header, header.audio_start)
    return (
        first is not None
        and first.first_sample == 0
        and last.end_sample == header.stated_length
        and _has_valid_crc16(source.read(last.offset, MAX_FRAME_BYTES))
    )


def _may_be_joined(source: FileBytes, header: FlacHeader, last: FlacFrame) -> bool:
    """Return whether the whole file is worth searching for the signature of another."""
    if source.size <= SMALL_BYTES or 0 < header.stated_length < last.end_sample:
        return True
    if any(source.find(_SIGNATURE, last.offset, source.size)):
        return True
    offsets = sampled_offsets(header.audio_start, last.offset)
    frames = [next(_frames(source, header, offset, source.size), last) for offset in offsets]
    return any(a.first_sample > b.first_sample for a, b in pairwise([*frames, last]))


def _locate(source: FileBytes, start: int, end: int) -> Layout:
    """Find the first and last frames that can be decoded, of one FLAC stream in this range."""
    header = _read_header(source, start)
    if header is None:
        return Layout(())

    def first_whole(frames: Iterator[FlacFrame]) -> FlacFrame | None:
        return next((frame for frame in frames if _decodes(source, header, frame, end)), None)

    first = first_whole(_frames(source, header, header.audio_start, end))
    last = first_whole(_frames_backwards(source, header, end))
    if first is None or last is None:
        return Layout(())
    # A stream that was cut out of a longer one keeps its frames' numbers, and its times count from
    # the first. In one whose first frames were overwritten, they still count from 0.
    is_overwritten = first.offset > header.audio_start and last.end_sample == header.stated_length
    skip = 0 if is_overwritten else first.first_sample
    length = max(0, last.end_sample - skip)
    # libFLAC's seeks fail if they come upon an unfinished frame, so that is left out.
    unfinished = next(_frames(source, header, last.offset + 1, end), None)
    if unfinished is not None and unfinished.first_sample == last.end_sample:
        end = unfinished.offset
    corrected = header.stating(last.end_sample)
    stream = Stream(first.offset, end, corrected, skip=skip, frames=length)
    return compared_with_header((stream,), header.stated_length, length)


def _frames(source: FileBytes, header: FlacHeader, start: int, end: int) -> Iterator[FlacFrame]:
    offsets = source.find(_SYNC, start, end)
    return filter(None, (_read_frame(source, header, offset) for offset in offsets))


def _frames_backwards(source: FileBytes, header: FlacHeader, end: int) -> Iterator[FlacFrame]:
    offsets = source.find_backwards(_SYNC, header.audio_start, end)
    return filter(None, (_read_frame(source, header, offset) for offset in offsets))


def _read_frame(source: FileBytes, header: FlacHeader, offset: int) -> FlacFrame | None:
    """Read the header of a frame. Return None if these bytes are not one."""
    content = source.read(offset, MAX_FRAME_HEADER_BYTES).ljust(MAX_FRAME_HEADER_BYTES, b"\0")
    size_code, rate_code = divmod(content[2], 16)
    channel_code = content[3] >> 4
    channels = channel_code + 1 if channel_code < 8 else 2
    # The number is coded as UTF-8 codes a character: leading ones count its bytes.
    leading_ones = 8 - (content[4] ^ 0xFF).bit_length()
    if not _SYNC.match(content) or not size_code or channels != header.channels:
        return None
    if leading_ones in (1, 8):
        return None
    number = content[4] & (0x7F >> leading_ones)
    position = 4 + max(1, leading_ones)
    for byte in content[5:position]:
        number = number << 6 | byte & 0x3F

    samples = _BLOCK_SIZES[size_code]
    if not samples:
        size_bytes = size_code - 5
        samples = int.from_bytes(content[position : position + size_bytes]) + 1
        position += size_bytes
    position += _RATE_BYTES.get(rate_code, 0)
    if _crc8(content[:position]) != content[position]:
        return None
    counts_samples = content[1] & 1
    first_sample = number if counts_samples else number * header.block_size
    return FlacFrame(offset, first_sample, first_sample + samples)


def _decodes(source: FileBytes, header: FlacHeader, frame: FlacFrame, end: int) -> bool:
    """Return whether the frame is whole. Only decoding it shows where it ends."""
    samples = frame.end_sample - frame.first_sample
    most_bytes = _most_bytes(header, samples)
    content = header.stating(samples) + source.read(
        frame.offset, min(most_bytes, end - frame.offset)
    )
    try:
        with SequentialSoundFile(io.BytesIO(content)) as file:
            buffer = np.empty((samples, file.channels), np.float32)
            return bool(file.buffer_read_into(buffer, "float32") == samples)
    except soundfile.LibsndfileError:
        return False


def _crc8(content: bytes) -> int:
    """Compute the checksum of a frame's header, with the polynomial x^8 + x^2 + x + 1."""
    remainder = int.from_bytes(content) << 8
    while high := remainder >> 8:
        remainder = (remainder & 0xFF) ^ high ^ high << 1 ^ high << 2
    return remainder


def _has_valid_crc16(frame: bytes) -> bool:
    """Return whether a frame, with its checksum, is a multiple of x^16 + x^15 + x^2 + 1.

    That is (x + 1)(x^15 + x + 1). The first factor divides it if its parity is even. Modulo the
    second, x^(15 n) equals x^n + 1 where n is a power of two, which folds the frame onto itself in
    a few dozen steps, where a loop over its bytes would take longer than decoding it.
    """
    remainder = int.from_bytes(frame)
    if remainder.bit_count() % 2:
        return False
    while remainder.bit_length() > 15:
        n = 1 << (((remainder.bit_length() - 1) // 15).bit_length() - 1)
        high = remainder >> 15 * n
        remainder ^= high << 15 * n ^ high << n ^ high
    return remainder == 0
