"""Where a box or a selection lies on a site's timeline."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BoxPlace:
    """Times are the timeline's own. The channel counts from 0."""

    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float

    def touches_span(self, start_s: float, end_s: float) -> bool:
        """A box with no length touches the span that starts with it."""
        return self.start_s < end_s and (self.end_s > start_s or self.start_s >= start_s)

    def touches_band(self, low_hz: float, high_hz: float) -> bool:
        return self.low_hz < high_hz and self.high_hz > low_hz
