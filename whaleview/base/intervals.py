"""Sets of time as sorted intervals, with union, intersection and difference on whole arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from whaleview.base.arrays import Floats, ranges


@dataclass(frozen=True, eq=False)
class Intervals:
    """Intervals that are sorted, not empty, and neither overlap nor touch. `of` makes them.

    `|`, `&` and `-` work as they do for sets. With no arguments, this is the empty set.
    """

    starts: Floats = field(default_factory=lambda: np.zeros(0))
    ends: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, starts: Floats, ends: Floats, max_gap: float = 0.0) -> "Intervals":
        """Return the union of any intervals, with the gaps of up to `max_gap` filled.

        Intervals that are empty, reversed or NaN add nothing.
        """
        is_real = ends > starts
        # The union depends only on how many have begun and ended, so each is sorted by itself.
        starts = np.sort(starts[is_real], kind="stable")
        ends = np.sort(ends[is_real], kind="stable")
        if not len(starts):
            return cls()
        is_gap = starts[1:] > ends[:-1] + max_gap
        return cls(starts[np.append(True, is_gap)], ends[np.append(is_gap, True)])

    @classmethod
    def union(cls, sets: Iterable["Intervals"]) -> "Intervals":
        """Return whatever is in any of these."""
        parts = [cls(), *sets]
        starts = np.concatenate([part.starts for part in parts])
        return cls.of(starts, np.concatenate([part.ends for part in parts]))

    def __len__(self) -> int:
        return len(self.starts)

    def __or__(self, other: "Intervals") -> "Intervals":
        return Intervals.union([self, other])

    def __and__(self, other: "Intervals") -> "Intervals":
        firsts = np.searchsorted(other.ends, self.starts, "right")
        counts = np.searchsorted(other.starts, self.ends, "left") - firsts
        own = np.repeat(np.arange(len(self)), counts)
        others = ranges(firsts, counts)
        return Intervals(
            np.maximum(self.starts[own], other.starts[others]),
            np.minimum(self.ends[own], other.ends[others]),
        )

    def __sub__(self, other: "Intervals") -> "Intervals":
        return self & Intervals(np.append(-np.inf, other.ends), np.append(other.starts, np.inf))

    def longer_than(self, length: float) -> "Intervals":
        """Return these intervals without the short ones, such as rounding leaves."""
        is_long = self.ends - self.starts > length
        return Intervals(self.starts[is_long], self.ends[is_long])

    def length_within(self, starts: Floats, ends: Floats) -> Floats:
        """Return how much of each of these spans is in the set. The spans may overlap."""
        if not len(self):
            return np.zeros(len(starts))
        return np.asarray(self._length_before(ends) - self._length_before(starts))

    def _length_before(self, times: Floats) -> Floats:
        lengths = self.ends - self.starts
        lengths_before = np.append(0, np.cumsum(lengths))
        last = np.maximum(np.searchsorted(self.starts, times, "right") - 1, 0)
        inside = np.clip(times - self.starts[last], 0, lengths[last])
        return np.asarray(lengths_before[last] + inside)
