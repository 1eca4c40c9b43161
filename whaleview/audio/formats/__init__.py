"""Finding where a file's audio really lies, whatever its header says.

libsndfile believes headers, and recorders, editors and `cat` all leave wrong ones. Each module
here compares one family of formats' header with the bytes that follow it, and returns a `Layout`:
pieces of the file that libsndfile decodes correctly.
"""

from whaleview.audio.formats import chunked, flac, mpeg, ogg
from whaleview.audio.formats.layout import AS_IT_IS, FileBytes, Layout
from whaleview.audio.formats.tags import skip_id3v2


def find_layout(source: FileBytes) -> Layout:
    """Recognise the file's format by its first bytes, and locate its audio."""
    start = skip_id3v2(source) if source.head.startswith(b"ID3") else 0
    signature = source.read(start, 4)
    if signature in chunked.CONTAINERS:
        return chunked.find_layout(source, start)
    if signature == b"fLaC":
        return flac.find_layout(source, start)
    if signature == b"OggS":
        return ogg.find_layout(source, start)
    # An MP3 that was cut can begin with any bytes, so libsndfile goes by its name too.
    if start or signature.startswith(b"\xff") or source.path.lower().endswith(".mp3"):
        return mpeg.find_layout(source, start, source.size)
    return AS_IT_IS
