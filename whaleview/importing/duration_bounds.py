"""Bound an audio file's duration from its bytes, without starting a decoder.

Starting one takes many times as long, which matters in a folder of thousands of clips. No bound
relies on the length that a header states, since that may be too short.
"""

import math
import struct
from collections.abc import Iterator
from typing import BinaryIO

from whaleview.audio.formats.ogg import OPUS_RATE_HZ
from whaleview.audio.formats.tags import id3v2_size

HEADER_BYTES = 4096
# A FLAC or Ogg file is searched whole, which past this size is no quicker than a decoder.
MAX_SEARCHED_BYTES = 2**19
# The lowest bit rate of MPEG audio is 8 kbit/s.
MIN_MPEG_BYTES_PER_S = 1000
MAX_FLAC_BLOCK_SAMPLES = 65_535
# PCM, floating point, A-law and mu-law, in which every sample has the same size.
_UNCOMPRESSED_WAV_TAGS = (1, 3, 6, 7)
_EXTENSIBLE_WAV_TAG = 0xFFFE


def max_duration_s(path: str, size: int) -> float:
    """Return the longest that a file of `size` bytes can last, or infinity if that is unclear."""
    try:
        with open(path, "rb", buffering=0) as file:
            header = file.read(HEADER_BYTES)
            if header[:4] in (b"RIFF", b"RF64") and header[8:12] == b"WAVE":
                return _wav_bound_s(header, size)
            if header[:4] == b"FORM" and header[8:12] == b"AIFF":
                return _aiff_bound_s(header, size)
            if header[:4] == b"fLaC" and size <= MAX_SEARCHED_BYTES:
                return _flac_bound_s(header + file.read(size))
            if header[:4] == b"OggS" and size <= MAX_SEARCHED_BYTES:
                return _ogg_bound_s(header + file.read(size))
            if _is_mpeg(header, file):
                return size / MIN_MPEG_BYTES_PER_S
    except (OSError, ArithmeticError, IndexError, struct.error):
        pass  # A header that is cut short or makes no sense gives no bound.
    return math.inf


def _chunks(header: bytes, byte_order: str) -> Iterator[tuple[bytes, int]]:
    """Yield the name of each chunk of a WAV or AIFF header, and the offset of its content."""
    offset = 12
    while offset + 8 <= len(header):
        name, length = struct.unpack_from(f"{byte_order}4sI", header, offset)
        yield name, offset + 8
        offset += 8 + length + length % 2


def _wav_bound_s(header: bytes, size: int) -> float:
    """Return how long the whole file would last if it held nothing but samples."""
    for name, offset in _chunks(header, "<"):
        if name == b"fmt ":
            tag, channels, rate_hz, bits = struct.unpack_from("<HHI6xH", header, offset)
            if tag == _EXTENSIBLE_WAV_TAG:
                (tag,) = struct.unpack_from("<H", header, offset + 24)
            if tag in _UNCOMPRESSED_WAV_TAGS:
                return float(8 * size / (bits * channels * rate_hz))
    return math.inf


def _aiff_bound_s(header: bytes, size: int) -> float:
    """Return how long the whole file would last if it held nothing but samples."""
    for name, offset in _chunks(header, ">"):
        if name == b"COMM":
            # The rate is an 80-bit floating-point number, of which libsndfile keeps the whole part.
            channels, bits, exponent, mantissa = struct.unpack_from(">H4xHHQ", header, offset)
            rate_hz = int(math.ldexp(mantissa, exponent - 16383 - 63))
            return float(8 * size / (bits * channels * rate_hz))
    return math.inf


def _flac_bound_s(content: bytes) -> float:
    """Count the sync codes, since every frame starts with one and holds at most one block."""
    if content.count(b"fLaC") > 1:
        return math.inf  # Files that were joined may each have their own block size.
    block_samples = int.from_bytes(content[10:12]) or MAX_FLAC_BLOCK_SAMPLES
    rate_hz = int.from_bytes(content[18:21]) >> 4
    frame_count = content.count(b"\xff\xf8") + content.count(b"\xff\xf9")
    return frame_count * block_samples / rate_hz


def _ogg_bound_s(content: bytes) -> float:
    """Read the last page, which states how many samples have been decoded by its end."""
    if content.count(b"OggS\x00\x02") > 1:
        return math.inf  # Each stream has such a first page, and counts its samples from 0.
    first_packet = 27 + content[26]
    if content.startswith(b"\x01vorbis", first_packet):
        (rate_hz,) = struct.unpack_from("<I", content, first_packet + 12)
    elif content.startswith(b"OpusHead", first_packet):
        rate_hz = OPUS_RATE_HZ
    else:
        return math.inf
    (sample_count,) = struct.unpack_from("<6xQ", content, content.rindex(b"OggS"))
    return float(sample_count / rate_hz)


def _is_mpeg(header: bytes, file: BinaryIO) -> bool:
    """Return whether an MPEG frame with a standard bit rate comes first, after any ID3 tag."""
    if tag_bytes := id3v2_size(header):
        file.seek(tag_bytes)
        header = file.read(3)
    has_sync_word = header[0] == 0xFF and header[1] >= 0xE0
    is_free_format = header[2] >> 4 == 0
    return has_sync_word and not is_free_format
