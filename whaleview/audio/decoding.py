"""Decoding a file's streams as one sequence of frames, with exact seeks."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import soundfile

from whaleview.audio.errors import Unreadable
from whaleview.audio.formats.layout import MIXED_FORMATS, Layout, Stream
from whaleview.audio.formats.mpeg import MpegFormat
from whaleview.audio.formats.stream_file import StreamSoundFile, open_stream, open_whole
from whaleview.base.arrays import Floats

# A chunk holds at most this many samples, over all its channels.
CHUNK_SAMPLES = 2**20
# A larger sample is not sound, and its square would overflow.
LARGEST_SAMPLE = 1e12


class Decoder:
    """An open audio file. Its length is that of its audio, whatever its header says."""

    def __init__(self, path: str, size: int, streams: tuple[Stream, ...]) -> None:
        self._path = path
        self._size = size
        self._streams = streams
        self._open(0)
        self.rate_hz: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.format: str = self._file.format
        # The frame at which each stream begins, and then the total. Only a file's single stream
        # can lack a count, because `with_frame_counts` fills in the others.
        self._edges = [0]
        for stream in streams:
            frames = self._file.frames if stream.frames is None else stream.frames
            self._edges.append(self._edges[-1] + frames)
        self.frames = self._edges[-1]

    @property
    def is_lossy(self) -> bool:
        return self.subtype.startswith(("MPEG", "VORBIS", "OPUS"))

    @cached_property
    def reported_frames(self) -> int:
        """The length that libsndfile gives the uncorrected file, or 0 if it refuses that."""
        if not isinstance(self._file, StreamSoundFile):
            return int(self._file.frames)
        try:
            with open_whole(self._path) as file:
                return int(file.frames)
        except soundfile.LibsndfileError:
            return 0

    def close(self) -> None:
        self._file.close()

    def stream_ranges(self) -> Iterator[tuple[Stream, int, int]]:
        """Yield each stream, its first frame in the file, and the frame after its last."""
        return zip(self._streams, self._edges, self._edges[1:], strict=False)

    def restart(self) -> None:
        """Make the next read seek afresh, and not decode its way there from the last one."""
        self._has_failed = True

    def chunks(self, first: int, count: int) -> Iterator[Floats]:
        """Yield (frames, channels) arrays until `count` frames are read, or no more can be."""
        end = min(first + count, self.frames)
        while first < end:
            index = bisect_right(self._edges, first) - 1
            last = min(end, self._edges[index + 1])
            try:
                self._seek(index, first - self._edges[index])
            except soundfile.LibsndfileError:
                self._has_failed = True
                return
            for chunk in self._decode(last - first):
                first += len(chunk)
                yield chunk
            if first < last:
                return

    def _open(self, index: int) -> None:
        self._file = open_stream(self._path, self._size, self._streams[index])
        self.subtype: str = self._file.subtype
        self._index = index
        self._position = 0
        self._has_failed = False

    def _reopen(self, index: int) -> None:
        self._file.close()
        self._has_failed = True  # unless it opens
        self._open(index)

    def _seek(self, index: int, frame: int) -> None:
        """Move to a frame of a stream.

        Where libsndfile's own seek would give wrong samples, seek to an earlier frame and decode
        from there.
        """
        if index != self._index or self._has_failed:
            self._reopen(index)
        stream = self._streams[index]
        target = stream.skip + frame
        if target == self._position:
            return
        safe = target
        if self.subtype.startswith("MPEG"):
            format_ = MpegFormat(self.rate_hz, self.channels)
            safe = max(0, target - format_.warm_up_frames * format_.frame_samples)
        elif self.subtype == "VORBIS":
            safe = max(0, min(target, self._file.frames - stream.unseekable_frames))
        if not safe <= self._position <= target:
            if soundfile.SoundFile.seekable(self._file):
                self._position = self._file.seek(safe)
            elif self._position > target:  # Some codecs, such as GSM, can only be read in order.
                self._reopen(index)
        for _ in self._decode(target - self._position):
            pass

    def _decode(self, count: int) -> Iterator[Floats]:
        """Yield up to `count` frames of the open stream, from where its decoder is."""
        while count > 0 and not self._has_failed:
            frames = min(count, CHUNK_SAMPLES // self.channels)
            # A decoder that fails has still filled the buffer up to the fault. NaN shows how far.
            chunk = np.empty((frames, self.channels), np.float32)
            chunk.fill(np.nan)
            try:
                filled = self._file.buffer_read_into(chunk, "float32")
            except soundfile.LibsndfileError:
                filled = int(np.isfinite(chunk[:, -1]).sum())
                self._has_failed = True
            if filled < frames:
                chunk = chunk[:filled]
                self._has_failed = True
            if not filled:
                return
            is_float = self.subtype in ("FLOAT", "DOUBLE")
            if is_float and not np.abs(chunk).max() < LARGEST_SAMPLE:
                raise Unreadable(self._path, "holds NaN or infinite samples")
            self._position += filled
            count -= filled
            yield chunk


def with_frame_counts(path: str, size: int, layout: Layout) -> Layout:
    """Count the frames of each of several streams, and check that they can be read as one."""
    if len(layout.streams) < 2:
        return layout
    streams = []
    formats = set()
    for stream in layout.streams:
        # The streams of an MP3 are many, and were counted and compared when they were found.
        if not stream.padding:
            with open_stream(path, size, stream) as file:
                formats.add((file.samplerate, file.channels))
                if stream.frames is None:
                    stream = replace(stream, frames=file.frames)
        streams.append(stream)
    if len(formats) > 1:
        raise Unreadable(path, MIXED_FORMATS)
    return replace(layout, streams=tuple(streams))
