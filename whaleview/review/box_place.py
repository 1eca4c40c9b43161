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
