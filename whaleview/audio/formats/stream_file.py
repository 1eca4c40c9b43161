"""Opening one stream of a file with libsndfile."""

import os
from typing import TYPE_CHECKING

import soundfile

from whaleview.audio.formats.layout import WHOLE_FILE, Stream

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class SequentialSoundFile(soundfile.SoundFile):
    """A `SoundFile` that seeks only when it is told to.

    soundfile follows each read of a seekable file with a seek to where the read ended. That upsets
    an MP3 decoder's state, and fails at the end of a FLAC file whose header is wrong.
    """

    def seekable(self) -> bool:
        return False


class StreamFile:
    """A stream's header, bytes and padding, presented as a file."""

    def __init__(self, path: str, stream: Stream) -> None:
        self._file = open(path, "rb")  # noqa: SIM115 (`close` closes it)
        self._stream = stream
        self._padding_start = len(stream.header) + stream.end - stream.start
        self._size = self._padding_start + stream.padding
        self._position = 0

    def close(self) -> None:
        self._file.close()

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        end = min(self._size, self._position + len(view))
        content = self._stream.header[self._position : end]
        position = self._position + len(content)
        if position < min(end, self._padding_start):
            self._file.seek(self._stream.start + position - len(self._stream.header))
            content += self._file.read(min(end, self._padding_start) - position)
        if end > self._padding_start:
            content = content.ljust(end - self._position, b"\0")
        view[: len(content)] = content
        self._position += len(content)
        return len(content)


class StreamSoundFile(SequentialSoundFile):
    """A `SoundFile` that owns the `StreamFile` which it reads."""

    def __init__(self, stream_file: StreamFile) -> None:
        self._stream_file = stream_file
        try:
            super().__init__(stream_file)
        except soundfile.LibsndfileError:
            stream_file.close()
            raise

    def close(self) -> None:
        super().close()
        self._stream_file.close()


def open_stream(path: str, size: int, stream: Stream) -> soundfile.SoundFile:
    """Open one stream of the file at `path`, which is `size` bytes long."""
    is_unaltered = not stream.header and not stream.padding
    if stream is WHOLE_FILE or (is_unaltered and stream.start == 0 and stream.end == size):
        return open_whole(path)
    return StreamSoundFile(StreamFile(path, stream))


def open_whole(path: str) -> soundfile.SoundFile:
    """Open a file as it is. libsndfile then reads it with no help from Python, which is quicker."""
    return SequentialSoundFile(path if os.name == "nt" else os.fsencode(path))
