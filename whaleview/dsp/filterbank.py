"""Banks of triangular filters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require

MEL_BREAK_HZ = 700.0
MAX_FILTERS = 512


@dataclass(frozen=True)
class FilterBank:
    """Filters that are evenly spaced, and triangular, on the mel or the linear scale."""

    count: int
    low_hz: float
    high_hz: float
    scale: str = "mel"

    def __post_init__(self) -> None:
        require(self.scale in ("mel", "linear"), "The filters' scale must be mel or linear.")
        require(2 <= self.count <= MAX_FILTERS, f"Use from 2 to {MAX_FILTERS} filters.")
        require(0 <= self.low_hz < self.high_hz, "The filters' low edge must lie below the high.")

    @cached_property
    def corners_hz(self) -> Floats:
        """(count + 2,): filter i starts at corner i, peaks at i + 1 and ends at i + 2."""
        low, high = self._to_scale(np.array([self.low_hz, self.high_hz]))
        corners = np.linspace(low, high, self.count + 2)
        return MEL_BREAK_HZ * np.expm1(corners) if self.scale == "mel" else corners

    @property
    def centres_hz(self) -> Floats:
        """(count,): the frequency at which each filter peaks."""
        return self.corners_hz[1:-1]

    def response(self, frequencies_hz: Floats) -> Floats:
        """Compute the (count, frequencies) gains of the filters, which peak at 1."""
        low, high = self._to_scale(np.array([self.low_hz, self.high_hz]))
        # Each frequency's position is counted in corners, so filter i peaks at i + 1.
        position = (self._to_scale(frequencies_hz) - low) / (high - low) * (self.count + 1)
        peaks = np.arange(1, self.count + 1)[:, None]
        return np.asarray(np.maximum(0.0, 1.0 - np.abs(position - peaks)))

    def _to_scale(self, frequencies_hz: Floats) -> Floats:
        """Convert hertz to the bank's scale, without the mel scale's factor, which cancels."""
        return np.log1p(frequencies_hz / MEL_BREAK_HZ) if self.scale == "mel" else frequencies_hz
