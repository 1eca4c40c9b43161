"""Files that follow one another without a gap, read as one long recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr

from whaleview.audio.clock import Clock
from whaleview.audio.reading import FileFacts, file_facts, opened, read_chunks
from whaleview.base.arrays import Floats, Ints


@dataclass(frozen=True)
class Timeline:
    paths: tuple[str, ...]
    files: tuple[FileFacts, ...]  # all of one rate and channel count

    @classmethod
    def of(cls, path: str) -> "Timeline":
        return cls((path,), (file_facts(path),))

    @cached_property
    def edges(self) -> Ints:
        """The frame at which each file begins, and last of all the tape's length."""
        return np.cumsum([0, *(file.frames for file in self.files)])

    @property
    def rate_hz(self) -> int:
        return self.files[0].rate_hz

    @property
    def duration_s(self) -> float:
        return float(self.edges[-1] / self.rate_hz)

    def part(self, start_s: float, end_s: float) -> tuple["Timeline", float]:
        """Only the files that a stretch touches, and when the first of them begins."""
        first = max(0, int(np.searchsorted(self.edges, start_s * self.rate_hz, "right")) - 1)
        last = int(np.searchsorted(self.edges, end_s * self.rate_hz))
        return Timeline(self.paths[first:last], self.files[first:last]), float(
            self.edges[first] / self.rate_hz
        )

    def read(self, start_s: float, end_s: float, channel: int, rate_hz: int) -> Floats:
        """One channel, resampled as it is read so that a high rate costs no memory.

        The result is short if a file gives out before its header says it should.
        """
        first, last = (min(round(t * self.rate_hz), int(self.edges[-1])) for t in (start_s, end_s))
        stream = soxr.ResampleStream(self.rate_hz, rate_hz, 1) if rate_hz != self.rate_hz else None
        pieces = [np.zeros(0, np.float32)]
        for path, begins, ends in zip(self.paths, self.edges, self.edges[1:], strict=False):
            count = int(min(last, ends) - first)
            if count <= 0 or first < begins:
                continue
            with opened(path) as (file, _):
                for chunk in read_chunks(path, file, int(first - begins), count):
                    samples = np.ascontiguousarray(chunk[:, channel])
                    pieces.append(stream.resample_chunk(samples) if stream else samples)
                    first += len(chunk)
        if stream:
            pieces.append(stream.resample_chunk(pieces[0], last=True))
        return np.concatenate(pieces)


def join_files(files: Mapping[str, FileFacts], clock: Clock) -> list[Timeline]:
    """Join the files of one recorder where, by their names, one begins as the last ends."""
    stamped = [(stamp, path) for path in files if (stamp := clock.stamp(path))]
    stamped.sort(key=lambda one: (one[0].recorder, one[0].time.replace(tzinfo=None)))
    runs: list[list[str]] = []
    for index, (stamp, path) in enumerate(stamped):
        earlier, before = stamped[index - 1][0], files[stamped[index - 1][1]]
        apart = stamp.time.replace(tzinfo=None) - earlier.time.replace(tzinfo=None)
        if (
            index
            and stamp.recorder == earlier.recorder
            and (files[path].rate_hz, files[path].channels) == (before.rate_hz, before.channels)
            # Names give whole seconds.
            and abs(apart.total_seconds() - before.duration_s) < 1
        ):
            runs[-1].append(path)
        else:
            runs.append([path])
    runs += [[path] for path in files.keys() - {path for _, path in stamped}]
    return [Timeline(tuple(run), tuple(files[path] for path in run)) for run in sorted(runs)]
