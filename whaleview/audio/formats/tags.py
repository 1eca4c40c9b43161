"""The ID3 and APE tags that programs put before and after audio of any format."""

from whaleview.audio.formats.layout import FileBytes

ID3V1_BYTES = 128
ID3V2_HEADER_BYTES = 10
APE_HEADER_BYTES = 32


def skip_id3v2(source: FileBytes) -> int:
    """Return the offset after any ID3v2 tags that begin the file."""
    offset = 0
    while size := id3v2_size(source.read(offset, ID3V2_HEADER_BYTES)):
        offset += size
    return offset


def tag_size(source: FileBytes, offset: int) -> int:
    """Return the size in bytes of the tag that begins here, or 0 if none does."""
    header = source.read(offset, APE_HEADER_BYTES)
    if header.startswith(b"TAG") and offset + ID3V1_BYTES == source.size:
        return ID3V1_BYTES
    if header.startswith(b"APETAGEX"):
        return APE_HEADER_BYTES + int.from_bytes(header[12:16], "little")
    return id3v2_size(header)


def id3v2_size(header: bytes) -> int:
    """Return the size in bytes of the ID3v2 tag that these bytes begin, or 0 if they do not."""
    if len(header) < ID3V2_HEADER_BYTES or header[:4] not in (b"ID3\2", b"ID3\3", b"ID3\4"):
        return 0
    size = 0
    for byte in header[6:10]:
        if byte > 0x7F:
            return 0
        size = size << 7 | byte
    has_footer = header[5] & 0x10
    return size + ID3V2_HEADER_BYTES * (2 if has_footer else 1)
