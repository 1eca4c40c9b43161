"""Two kinds of WAV file that libsndfile would misread without a word."""

import io
import os
import struct
from datetime import UTC, datetime
from typing import Any, BinaryIO

HEADER_BYTES = 1 << 16


def chunks(header: bytes) -> dict[bytes, tuple[int, int]]:
    """The offset and stated size of each chunk, up to the data. Empty unless this is RIFF WAVE."""
    found: dict[bytes, tuple[int, int]] = {}
    at = 12 if header[:4] == b"RIFF" and header[8:12] == b"WAVE" else len(header)
    while at + 8 <= len(header) and b"data" not in found:
        name, size = struct.unpack_from("<4sI", header, at)
        found[name] = (at + 8, size)
        at += 8 + size + size % 2
    return found


def is_duty_cycled(file: BinaryIO) -> bool:
    """Whether an x.wav's `harp` chunk lists pieces with gaps between them.

    The chunk has 56 bytes of its own, then 32 for each piece: year, month, day, hour, minute and
    second (a byte each), milliseconds (2), offset (4), length in bytes (4), and more.
    """
    found = chunks(header := file.read(HEADER_BYTES))
    if b"harp" not in found or b"fmt " not in found:
        return False
    start, size = found[b"harp"]
    file.seek(start + 56)
    table = file.read(min(max(0, size - 56), 32 << 16))
    bytes_per_s = int.from_bytes(header[found[b"fmt "][0] + 8 :][:4], "little") or 1
    expected = None
    for *clock, ms, _, length in struct.iter_unpack("<6BHII16x", table[: len(table) // 32 * 32]):
        try:
            begins = (
                datetime(2000 + clock[0], *clock[1:]).replace(tzinfo=UTC).timestamp() + ms / 1000
            )
        except ValueError:
            return True
        if expected is not None and abs(begins - expected) > 0.1:
            return True
        expected = begins + length / bytes_per_s
    return False


class RepairedWav(io.FileIO):
    """A WAV whose header was never finished, read as if it stated the file's true length."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._header = bytearray()
        header = bytearray(super().read(HEADER_BYTES))
        start, size = chunks(bytes(header)).get(b"data", (0, 1))
        length = os.fstat(self.fileno()).st_size
        if size == 0 and length > start:
            if length > 0xFFFFFFFF:
                raise ValueError("its header was never finished, and it is too large to mend")
            struct.pack_into("<I", header, 4, length - 8)
            struct.pack_into("<I", header, start - 4, length - start)
            self._header = header[:start]
        self.seek(0)

    def readinto(self, buffer: Any) -> int:
        at = self.tell()
        count = super().readinto(buffer)
        mended = self._header[at : at + count]
        memoryview(buffer)[: len(mended)] = mended
        return count
