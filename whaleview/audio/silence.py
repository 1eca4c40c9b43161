"""Finding digital silence: samples that all have one value, as from a dead channel."""

from itertools import pairwise

import numpy as np

from whaleview.base.arrays import Floats, Ints

# Quiet audio of few bits can hold one value for a moment, but not for this long.
MIN_SILENCE_S = 5.0
# A chunk is first tried at this many places within the shortest silence, which is far quicker.
PROBES = 16
EDGE_FRAMES = 64


class SilenceFinder:
    """Takes one channel of consecutive files, in chunks and in order, before any resampling.

    Silence lasts `MIN_SILENCE_S` or more, or else fills a shorter file.
    """

    def __init__(self, file_edges: Ints, rate_hz: int) -> None:
        """`file_edges` has the frame at which each file begins, and then the last one's end."""
        self._rate_hz = rate_hz
        self._files = list(pairwise(file_edges.tolist()))
        self._long_frames = round(MIN_SILENCE_S * rate_hz)
        self._fewest_frames = min(self._long_frames, int(np.diff(file_edges).min()))
        self._runs: list[tuple[int, int]] = []  # the first frame and the end of equal samples
        self._run_start = 0
        self._position = 0
        self._value = np.float32(np.nan)

    def add(self, position: int, chunk: Floats) -> None:
        """Take the next chunk, which begins at this frame."""
        if position != self._position or chunk[0] != self._value:
            self._runs.append((self._run_start, self._position))
            self._run_start = position
        last_frames = chunk[-EDGE_FRAMES:]
        if self._may_hold_silence(chunk):
            starts = np.append(self._run_start, position + _changes(chunk))
            runs = np.stack([starts[:-1], starts[1:]], axis=1)
            self._runs += map(tuple, runs[np.diff(starts) >= self._fewest_frames].tolist())
            self._run_start = int(starts[-1])
        else:
            self._runs.append((self._run_start, position + int(_changes(chunk[:EDGE_FRAMES])[0])))
            self._run_start = position + len(chunk) - len(last_frames)
            self._run_start += int(_changes(last_frames)[-1])
        self._position = position + len(chunk)
        self._value = chunk[-1]

    def silences_s(self) -> list[tuple[float, float]]:
        """Return the start and end of each silence so far, from the first file's start."""
        silences = []
        for first, end in [*self._runs, (self._run_start, self._position)]:
            if end - first >= self._long_frames:
                silences.append((first, end))
            elif end - first >= self._fewest_frames:
                silences += [file for file in self._files if first <= file[0] and file[1] <= end]
        return [(first / self._rate_hz, end / self._rate_hz) for first, end in silences]

    def _may_hold_silence(self, chunk: Floats) -> bool:
        """Return False only if the chunk varies near both ends, and has no silence in between."""
        if not len(_changes(chunk[:EDGE_FRAMES])) or not len(_changes(chunk[-EDGE_FRAMES:])):
            return True
        step = max(1, self._fewest_frames // PROBES)
        probes = chunk[::step]
        longest = np.diff(_changes(probes), prepend=0, append=len(probes)).max()
        return bool(longest >= self._fewest_frames // step)


def _changes(samples: Floats) -> Ints:
    """Return the index of each sample that differs from the one before it."""
    return np.flatnonzero(samples[1:] != samples[:-1]) + 1
