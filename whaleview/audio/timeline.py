"""Reading files that follow one another without a gap as one long recording."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import soxr

from whaleview.audio.damage import readable_chunks
from whaleview.audio.opening import FileFacts, file_facts, opened, read_chunks
from whaleview.audio.silence import SilenceFinder
from whaleview.base.arrays import Floats, Ints, Mask

# Names give whole seconds, so a file may seem to begin this far from where the last one ended.
JOIN_TOLERANCE_S = 1.0


def is_join(gap_s: float | Floats, is_same_format: bool | Mask) -> Mask:
    """Return whether files that begin this long after others end continue their recording.

    `is_same_format` says whether the two have one rate and one number of channels.
    """
    return np.asarray((np.abs(gap_s) < JOIN_TOLERANCE_S) & is_same_format)


@dataclass(frozen=True, eq=False)
class Stretch:
    """Audio that was read without a break. Times count from its timeline's start."""

    start_s: float
    end_s: float
    samples: Floats
    silences_s: Sequence[tuple[float, float]]  # the start and end of each digital silence


@dataclass(frozen=True)
class Timeline:
    """Consecutive files of one rate and channel count. Times count from the first one's start."""

    paths: tuple[str, ...]
    files: tuple[FileFacts, ...]

    @classmethod
    def of(cls, path: str) -> "Timeline":
        """Return the timeline of a single file."""
        return cls((path,), (file_facts(path),))

    @cached_property
    def edges(self) -> Ints:
        """(files + 1,): the frame at which each file begins, and then the timeline's length."""
        return np.cumsum([0, *(file.frames for file in self.files)])

    @property
    def rate_hz(self) -> int:
        return self.files[0].rate_hz

    @property
    def duration_s(self) -> float:
        return float(self.edges[-1] / self.rate_hz)

    def part(self, start_s: float, end_s: float) -> tuple["Timeline", float]:
        """Return the timeline of the files that a span touches, and when that begins in this."""
        first = max(0, int(np.searchsorted(self.edges, start_s * self.rate_hz, "right")) - 1)
        last = int(np.searchsorted(self.edges, end_s * self.rate_hz))
        part = Timeline(self.paths[first:last], self.files[first:last])
        return part, float(self.edges[first] / self.rate_hz)

    def read(self, start_s: float, end_s: float, channel: int, rate_hz: int) -> Floats:
        """Read one channel, resampling it on the way so that a high rate costs no memory.

        The result stops short at the timeline's end, or at damage that the decoder cannot pass.
        """
        length = int(self.edges[-1])
        first = min(round(start_s * self.rate_hz), length)
        last = min(round(end_s * self.rate_hz), length)
        return self._resampled(self._chunks(first, last, channel), rate_hz)

    def stretches(
        self,
        start_s: float,
        end_s: float,
        channel: int,
        rate_hz: int,
        on_chunk: Callable[[int, Floats], object] | None = None,
    ) -> list[Stretch]:
        """Read like `read`, but carry on after damage. Sound files give a single stretch.

        `on_chunk` is given what `readable_chunks` yields, before any resampling.
        """
        first = round(start_s * self.rate_hz)
        last = round(end_s * self.rate_hz)
        edges: list[list[int]] = []  # the first frame of each stretch, and the one after its last
        finders: list[SilenceFinder] = []

        def stretch_index(placed: tuple[int, Floats]) -> int:
            position, chunk = placed
            if not edges or edges[-1][1] != position:
                edges.append([position, position])
                finders.append(SilenceFinder(self.edges, self.rate_hz))
            edges[-1][1] += len(chunk)
            finders[-1].add(position, chunk)
            if on_chunk:
                on_chunk(position, chunk)
            return len(edges) - 1

        tracks = [
            self._resampled((chunk for _, chunk in group), rate_hz)
            for _, group in groupby(self.readable_chunks(first, last, channel), stretch_index)
        ]
        return [
            Stretch(start / self.rate_hz, end / self.rate_hz, samples, finder.silences_s())
            for (start, end), samples, finder in zip(edges, tracks, finders, strict=True)
        ]

    def readable_chunks(
        self, first: int, last: int, channel: int | Sequence[int]
    ) -> Iterator[tuple[int, Floats]]:
        """Yield one channel or several of each chunk that can be decoded, after its first frame."""
        for index, path in enumerate(self.paths):
            file_start, file_end = self.edges[index : index + 2].tolist()
            start = max(first, file_start)
            count = min(last, file_end) - start
            if count <= 0:
                continue
            with opened(path) as (file, facts):
                for position, chunk in readable_chunks(
                    path, file, facts, start - file_start, count
                ):
                    yield file_start + position, np.ascontiguousarray(chunk[:, channel])

    def _resampled(self, chunks: Iterable[Floats], rate_hz: int) -> Floats:
        nothing = np.zeros(0, np.float32)
        if rate_hz == self.rate_hz:
            return np.concatenate([nothing, *chunks])
        resampler = soxr.ResampleStream(self.rate_hz, rate_hz, 1)
        pieces = [resampler.resample_chunk(chunk) for chunk in chunks]
        pieces.append(resampler.resample_chunk(nothing, last=True))
        return np.concatenate(pieces)

    def _chunks(self, first: int, last: int, channel: int) -> Iterator[Floats]:
        """Yield one channel of the frames from `first` up to `last`, a piece at a time."""
        position = first
        for index, path in enumerate(self.paths):
            file_start, file_end = self.edges[index : index + 2].tolist()
            # After a file that was read short, the next one's samples would be at the wrong time.
            if position < file_start or position >= last:
                return
            if position >= file_end:
                continue
            count = min(last, file_end) - position
            with opened(path) as (file, _):
                for chunk in read_chunks(path, file, position - file_start, count):
                    position += len(chunk)
                    # A view would keep the chunk's other channels in memory.
                    yield np.ascontiguousarray(chunk[:, channel])
