"""Reading on past a file's edge, into the files that precede and follow it without a gap."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.errors import Unreadable, printable
from whaleview.audio.opening import FileFacts, file_facts
from whaleview.audio.spans import JoinedFile, Span
from whaleview.audio.timeline import Timeline, is_join
from whaleview.base.arrays import Floats

DAMAGED_THERE = "is damaged there"


@dataclass(frozen=True, eq=False)
class JoinedAudio:
    """A span's own file, with those of its joined files that are still there and still fit."""

    timeline: Timeline
    own_index: int  # in the timeline's files
    warning: str  # the rest of a sentence about the span's own file, if another was left out

    @classmethod
    def of(cls, span: Span, facts: FileFacts) -> "JoinedAudio":
        """Open the span's other files. `facts` are those of its own."""
        earlier = [file for file in reversed(span.joined) if file.start_s < 0]
        later = [file for file in span.joined if file.start_s > 0]
        before, problem_before = _fitting_files(earlier, facts, edge_s=0.0)
        after, problem_after = _fitting_files(later, facts, edge_s=facts.duration_s)
        paths, files = zip(*reversed(before), (span.path, facts), *after, strict=True)
        return cls(Timeline(paths, files), len(before), problem_before or problem_after)

    @property
    def own_first(self) -> int:
        """The frame of the timeline at which the span's own file begins."""
        return int(self.timeline.edges[self.own_index])

    @property
    def own_start_s(self) -> float:
        return self.own_first / self.timeline.rate_hz

    def read_before(self, count: int, channels: Sequence[int], end: int = 0) -> tuple[Floats, str]:
        """Return up to `count` frames that end at this frame of the own file, and any warning.

        The samples have the shape (frames, channels).
        """
        position = self.own_first + end
        first = max(0, position - count)
        chunks = []
        for start, chunk in reversed(self._readable(first, position, channels)):
            if start + len(chunk) != position:
                break
            chunks.append(chunk)
            position = start
        warning = self._damage_warning(position - 1) if position > first else ""
        return _concatenated(chunks[::-1], channels), warning

    def read_after(self, count: int, channels: Sequence[int], first: int) -> tuple[Floats, str]:
        """Return up to `count` frames from this frame of the own file, as `read_before` does."""
        position = self.own_first + first
        last = position + count
        chunks = []
        for start, chunk in self._readable(position, last, channels):
            if start != position:
                break
            chunks.append(chunk)
            position += len(chunk)
        is_short = position < last and self.own_index + 1 < len(self.timeline.paths)
        warning = self._damage_warning(position) if is_short else ""
        return _concatenated(chunks, channels), warning

    def _readable(self, first: int, last: int, channels: Sequence[int]) -> list[tuple[int, Floats]]:
        """Return the chunks that can be decoded and hold numbers, each after its first frame."""
        try:
            chunks = list(self.timeline.readable_chunks(first, last, list(channels)))
        except Unreadable:
            return []
        return [(start, chunk) for start, chunk in chunks if np.isfinite(chunk).all()]

    def _damage_warning(self, frame: int) -> str:
        index = int(np.searchsorted(self.timeline.edges[1:-1], frame, "right"))
        return _warning(self.timeline.paths[index], DAMAGED_THERE)


def _fitting_files(
    outwards: Sequence[JoinedFile], own: FileFacts, edge_s: float
) -> tuple[list[tuple[str, FileFacts]], str]:
    """Open files in order away from one edge, until one cannot be read or no longer joins on."""
    fitting: list[tuple[str, FileFacts]] = []
    for file in outwards:
        try:
            facts = file_facts(file.path)
        except Unreadable as error:
            return fitting, _warning(file.path, error.why)
        start_s = edge_s - facts.duration_s if file.start_s < 0 else edge_s
        if not is_join(file.start_s - start_s, facts.has_format_of(own)):
            return fitting, _warning(file.path, "does not continue the same recording")
        fitting.append((file.path, facts))
        edge_s = start_s if file.start_s < 0 else start_s + facts.duration_s
    return fitting, ""


def _warning(path: str, why: str) -> str:
    name = printable(os.path.basename(path))
    return f"adjoins {name}, which {why}, so a call at that edge may be cut"


def _concatenated(chunks: Sequence[Floats], channels: Sequence[int]) -> Floats:
    return np.concatenate([np.zeros((0, len(channels)), np.float32), *chunks])
