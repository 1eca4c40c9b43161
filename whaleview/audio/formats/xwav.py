"""The `harp` chunk of an x.wav, in which a HARP recorder lists the pieces of its recording."""

import struct
from datetime import UTC, datetime

# The chunk has 56 bytes of its own, then 32 for each piece: year, month, day, hour, minute and
# second (a byte each), milliseconds (2), offset (4), length in bytes (4), and more.
TABLE_OFFSET = 56
_PIECE = struct.Struct("<6BHII16x")
MAX_CHUNK_BYTES = TABLE_OFFSET + _PIECE.size * 2**16
LONGEST_GAP_S = 0.1


def is_duty_cycled(harp_chunk: bytes, bytes_per_s: int) -> bool:
    """Return whether the chunk lists pieces with gaps between them."""
    table = harp_chunk[TABLE_OFFSET:]
    table = table[: len(table) - len(table) % _PIECE.size]
    previous_end_s = None
    for year, *clock, milliseconds, _, length in _PIECE.iter_unpack(table):
        try:
            start = datetime(2000 + year, *clock).replace(tzinfo=UTC)
        except ValueError:
            return True
        start_s = start.timestamp() + milliseconds / 1000
        if previous_end_s is not None and abs(start_s - previous_end_s) > LONGEST_GAP_S:
            return True
        previous_end_s = start_s + length / max(1, bytes_per_s)
    return False
