"""WAV, RIFX, RF64, Wave64 and AIFF: files made of chunks, one of which holds the samples.

Bytes that follow the stated end of that chunk are audio, unless they are chunks, tags or padding.
"""

import math
import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from whaleview.audio.errors import Unreadable
from whaleview.audio.formats import mpeg, xwav
from whaleview.audio.formats.layout import (
    AS_IT_IS,
    JOINED,
    UNSTATED,
    FileBytes,
    Layout,
    Stream,
    compared_with_header,
)
from whaleview.audio.formats.tags import tag_size

WRAP = 2**32
# A program that writes to a pipe cannot go back to fill in the size, and leaves a huge one.
STREAMING_SIZE = WRAP - 1
STREAMING_SIZE_64 = 2**62
# Longer audio is decoded as several streams, so that each one's size fits in any header.
STREAM_BYTES = 2**30
MAX_HEADER_BYTES = 2**24
# Metadata after audio of unknown length is looked for this far back from the end of the file.
TRAILER_BYTES = 2**20
PADDING_BLOCK_BYTES = 2**20
# A multiple of the bytes in one channel of a frame or packet, for all of AIFF's usual encodings.
ANY_SAMPLE_BYTES = math.lcm(3, 8, 34)
MP3_FORMAT_TAG = 0x55

_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_USUAL_METADATA = re.compile(
    rb"LIST|list|JUNK|junk|PAD |FLLR|id3 |ID3[ \2-\4]|bext|guan|wamd|cue |smpl|iXML|axml|_PMX|cart"
    rb"|acid|levl|PEAK|fact|DISP|COMM|MARK|INST|COMT|NAME|AUTH|ANNO|APPL|APETAGEX|TAG"
)
_PLAIN_CHUNK_HEADERS = {b"RIFF": struct.Struct("<4sI"), b"FORM": struct.Struct(">4sI")}
_SIZE_64 = struct.Struct("<Q")


@dataclass(frozen=True)
class Container:
    """How one format writes its chunks: a name, a size, and a body that is padded to align."""

    size_field: struct.Struct
    first_chunk: int = 12
    name_bytes: int = 4
    alignment: int = 2
    size_bias: int = 0  # what a stated size counts beyond the body
    audio_chunk: bytes = b"data"

    @property
    def chunk_header_bytes(self) -> int:
        return self.name_bytes + self.size_field.size


CONTAINERS = {
    b"RIFF": Container(struct.Struct("<I")),
    b"RIFX": Container(struct.Struct(">I")),
    b"RF64": Container(struct.Struct("<I")),
    b"FORM": Container(struct.Struct(">I"), audio_chunk=b"SSND"),
    # Wave64's names are GUIDs, which begin with the four letters of WAV's.
    b"riff": Container(_SIZE_64, first_chunk=40, name_bytes=16, alignment=8, size_bias=24),
}


class Chunk(NamedTuple):
    """A chunk's name, and where its body lies according to its header."""

    name: bytes
    start: int
    size: int


@dataclass(frozen=True)
class ChunkedHeader:
    """Everything in a file that comes before its samples."""

    container: Container
    start: int
    chunks: dict[bytes, Chunk]
    audio_start: int
    stated_size: int  # of the audio chunk's body

    @property
    def body_start(self) -> int:
        return self.chunks[self.container.audio_chunk].start

    @property
    def stated_end(self) -> int:
        return max(self.audio_start, self.body_start + self.stated_size)


def find_layout(source: FileBytes, start: int) -> Layout:
    """Locate the audio of a file whose container begins at `start`."""
    if _is_plain(source):
        return AS_IT_IS
    header = _read_header(source, start)
    if header is None:
        return AS_IT_IS
    if _format_field(source, header, 0, "H") == MP3_FORMAT_TAG:
        return mpeg.find_layout(source, header.audio_start, source.size)
    if 0 <= source.size - header.stated_end < header.container.alignment:
        return AS_IT_IS

    parts = []
    while header is not None:
        end, following = _find_audio_end(source, header)
        parts.append((header, end))
        header = _read_header(source, following) if following < source.size else None

    header, end = parts[0]
    # In Wave64 alone, libsndfile takes whatever follows the audio chunk for more audio.
    if len(parts) == 1 and end == header.stated_end and header.container != CONTAINERS[b"riff"]:
        return AS_IT_IS
    streams = tuple(stream for part in parts for stream in _streams(source, *part))
    return Layout(streams, JOINED) if len(parts) > 1 else _layout_of_one(streams, header, end)


def _is_plain(source: FileBytes) -> bool:
    """Return whether this is an ordinary WAV or AIFF whose samples end where the file does.

    Nearly every file is, and a folder can hold a million, so this test builds no objects.
    """
    head = source.head
    chunk_header = _PLAIN_CHUNK_HEADERS.get(head[:4])
    if chunk_header is None:
        return False
    offset = 12
    while offset + 10 <= len(head):
        name, size = chunk_header.unpack_from(head, offset)
        offset += 8
        if name in (b"data", b"SSND"):
            return bool(offset + size == source.size)
        if name == b"harp" or (name == b"fmt " and head[offset] == MP3_FORMAT_TAG):
            return False
        offset += size + size % 2
    return False


def _read_header(source: FileBytes, start: int) -> ChunkedHeader | None:
    """Read the chunks up to the audio. Return None if they do not lead there."""
    container = CONTAINERS[source.read(start, 4)]
    chunks: dict[bytes, Chunk] = {}
    offset = start + container.first_chunk
    while container.audio_chunk not in chunks:
        chunk = _read_chunk(source, container, offset)
        if chunk is None or chunk.start - start > MAX_HEADER_BYTES:
            return None
        chunks[chunk.name] = chunk
        offset = chunk.start + chunk.size + -chunk.size % container.alignment

    _, audio_start, stated_size = chunks[container.audio_chunk]
    if b"ds64" in chunks:
        stated_size = int.from_bytes(source.read(chunks[b"ds64"].start + 8, 8), "little")
    if container.audio_chunk == b"SSND":
        # The body begins with two numbers. The first is the size of a gap before the samples.
        audio_start += 8 + int.from_bytes(source.read(audio_start, 4), "big")
    if audio_start > min(source.size, start + MAX_HEADER_BYTES):
        return None
    header = ChunkedHeader(container, start, chunks, audio_start, stated_size)
    if b"harp" in chunks:
        _refuse_duty_cycle(source, header)
    return header


def _read_chunk(source: FileBytes, container: Container, offset: int) -> Chunk | None:
    """Read the header of a chunk. Return None if these bytes cannot be one."""
    count = container.chunk_header_bytes
    content = source.read(offset, count)
    if len(content) < count or not _CHUNK_NAME.match(content):
        return None
    (size,) = container.size_field.unpack_from(content, container.name_bytes)
    return Chunk(content[:4], offset + count, max(0, size - container.size_bias))


def _format_field(source: FileBytes, header: ChunkedHeader, offset: int, code: str) -> int:
    """Read a number, given its `struct` code, from a WAV's `fmt ` chunk. It is 0 in an AIFF."""
    chunk = header.chunks.get(b"fmt ")
    if chunk is None:
        return 0
    byte_order = header.container.size_field.format[0]
    content = source.read(chunk.start + offset, 4).ljust(4, b"\0")
    return int(struct.unpack_from(byte_order + code, content)[0])


def _refuse_duty_cycle(source: FileBytes, header: ChunkedHeader) -> None:
    harp = header.chunks[b"harp"]
    content = source.read(harp.start, min(harp.size, xwav.MAX_CHUNK_BYTES))
    if xwav.is_duty_cycled(content, bytes_per_s=_format_field(source, header, 8, "I")):
        raise Unreadable(
            source.path,
            "is a duty-cycled x.wav: its gaps would make every time wrong. Export each of its"
            " pieces as a WAV first",
        )


def _find_audio_end(source: FileBytes, header: ChunkedHeader) -> tuple[int, int]:
    """Return where the samples end, and where the next joined file begins or else the file ends."""
    container = header.container
    # A 32-bit size holds only the remainder of a larger one, so try each size that it could mean.
    for end in reversed(range(header.stated_end, source.size + 1, WRAP)):
        # Not every writer pads a chunk as it should.
        for padding in (-(end - header.body_start) % container.alignment, 0):
            following = _skip_metadata(source, container, end + padding, trust_names=True)
            if following is not None:
                return end, following

    end = _find_trailing_metadata(source, container, header.audio_start)
    states_a_length = header.audio_start < header.stated_end <= end
    if states_a_length and _is_padding(source, header.stated_end, end):
        return header.stated_end, source.size
    return end, source.size


def _skip_metadata(
    source: FileBytes, container: Container, start: int, *, trust_names: bool
) -> int | None:
    """Follow chunks and tags to the end of the file or to a joined file, and return that offset.

    Return None if they lead anywhere else, which shows that the bytes are audio. With
    `trust_names`, a chunk of a usual name settles the question, even if what follows is damaged.
    """
    offset = start
    is_settled = False
    while source.size - offset >= 8:
        if CONTAINERS.get(source.read(offset, 4)) == container:
            return offset
        if size := tag_size(source, offset):
            end = offset + size
            is_settled |= trust_names
        elif chunk := _read_chunk(source, container, offset):
            end = chunk.start + chunk.size
            is_settled |= trust_names and _USUAL_METADATA.fullmatch(chunk.name) is not None
            if source.read(end, 1) == b"\0":
                end += -chunk.size % container.alignment
        elif offset > start and _is_padding(source, offset, source.size):
            break
        else:
            return source.size if is_settled else None
        if end > source.size and not is_settled:
            return None
        offset = end
    return source.size


def _find_trailing_metadata(source: FileBytes, container: Container, audio_start: int) -> int:
    """Return where the metadata at the end of the file begins, or the end if there is none."""
    first = max(audio_start, source.size - TRAILER_BYTES)
    for offset in source.find(_USUAL_METADATA, first, source.size - 7):
        if _skip_metadata(source, container, offset, trust_names=False) is not None:
            return offset
    return source.size


def _is_padding(source: FileBytes, start: int, end: int) -> bool:
    """Return whether the range repeats one byte, as space that was never written does."""
    filler = source.read(start, 1)
    if end > start and source.read(end - 1, 1) != filler:
        return False
    for offset in range(start, end, PADDING_BLOCK_BYTES):
        block = source.read(offset, min(PADDING_BLOCK_BYTES, end - offset))
        if block != filler * len(block):
            return False
    return True


def _layout_of_one(streams: tuple[Stream, ...], header: ChunkedHeader, end: int) -> Layout:
    stated = header.stated_end - header.audio_start
    found = end - header.audio_start
    if header.stated_size == STREAMING_SIZE and found < WRAP:
        return Layout(streams)
    if stated >= STREAMING_SIZE_64:
        return Layout(streams, UNSTATED)
    return compared_with_header(streams, stated, found)


def _streams(source: FileBytes, header: ChunkedHeader, end: int) -> list[Stream]:
    """Divide the samples into streams of whole frames, each under a header of the right size."""
    if b"COMM" in header.chunks:
        channels = int.from_bytes(source.read(header.chunks[b"COMM"].start, 2), "big")
        block_bytes = channels * ANY_SAMPLE_BYTES
    else:
        block_bytes = _format_field(source, header, 12, "H")
    step = STREAM_BYTES - STREAM_BYTES % max(1, block_bytes)
    original = source.read(header.start, header.audio_start - header.start)
    streams = []
    for first in range(header.audio_start, max(end, header.audio_start + 1), step):
        last = min(end, first + step)
        streams.append(Stream(first, last, _with_sizes(original, header, last - first)))
    return streams


def _with_sizes(original: bytes, header: ChunkedHeader, audio_bytes: int) -> bytes:
    """Return the header's bytes as they would be before this much audio."""
    container = header.container
    field = container.size_field
    body_start = header.body_start - header.start
    total = len(original) + audio_bytes
    file_size = total - container.chunk_header_bytes + container.size_bias
    body_size = total - body_start + container.size_bias
    corrected = bytearray(original)
    if b"ds64" in header.chunks:
        at = header.chunks[b"ds64"].start - header.start
        corrected[at : at + 16] = _SIZE_64.pack(file_size) + _SIZE_64.pack(body_size)
    else:
        field.pack_into(corrected, container.name_bytes, file_size)
        field.pack_into(corrected, body_start - field.size, body_size)
    return bytes(corrected)
