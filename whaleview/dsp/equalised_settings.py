"""Choosing the settings of an `EqualisedFrontEnd` for calls of any length and band."""

import math
from collections.abc import Mapping
from typing import Any

from whaleview.base.errors import require
from whaleview.base.limits import MIN_RATE_HZ
from whaleview.dsp.call_shape import CallShape
from whaleview.dsp.filterbank import MEL_BREAK_HZ

# The noise is a window's median, so a call must fill less than half of it.
WINDOW_CALLS = 2.5
HOPS_PER_CALL = 25
# The first leaves room for the states of a call. The second limits the time that training takes.
MIN_WINDOW_HOPS = 32
MAX_WINDOW_HOPS = 256
LOW_MARGIN = 0.7
HIGH_MARGIN = 1.3
# A frame of this times the root of length over bandwidth resolves a sweep across the whole box.
FRAME_FACTOR = 2.2
RATE_PER_HIGH_HZ = 2.5
MIN_HOP_SAMPLES = 8
MAX_FRAME_SAMPLES = 16384
MIN_FILTERS = 12
MAX_FILTERS = 48


def settings_for_shape(
    shape: CallShape, window_s: float, audio_rate_hz: int, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return every setting. Those that are `given` are kept, and the others are made to suit."""
    top_hz = min(audio_rate_hz, given.get("rate_hz", audio_rate_hz)) / 2
    low_hz = given.get("low_hz", float(f"{LOW_MARGIN * shape.low_hz:.2g}"))
    high_hz = given.get("high_hz", min(float(f"{HIGH_MARGIN * shape.high_hz:.2g}"), top_hz))
    require(
        low_hz < high_hz,
        f"The calls are at {shape.low_hz:,.0f} to {shape.high_hz:,.0f} Hz, which the recipe's rate"
        " and band leave out.",
    )
    hop_s = max(shape.duration_s / HOPS_PER_CALL, window_s / MAX_WINDOW_HOPS)
    hop_s = min(hop_s, window_s / MIN_WINDOW_HOPS)
    rate_hz = min(_rounded_up(RATE_PER_HIGH_HZ * high_hz), audio_rate_hz)
    rate_hz = max(rate_hz, math.ceil(2 * high_hz), _rounded_up(MIN_HOP_SAMPLES / hop_s))
    rate_hz = given.get("rate_hz", max(rate_hz, MIN_RATE_HZ))

    longest_hop = min(given.get("frame_samples", [MAX_FRAME_SAMPLES // 2]))
    hop_samples = max(MIN_HOP_SAMPLES, min(int(hop_s * rate_hz), longest_hop))
    hop_samples = given.get("hop_samples", hop_samples)
    # Filters are narrowest at the bottom of the band. Were they all as narrow, it would be this
    # wide. A filter that is much narrower than a bin could fall between two, and hear nothing.
    low_mel, high_mel = (math.log1p(hertz / MEL_BREAK_HZ) for hertz in (low_hz, high_hz))
    width_hz = (high_mel - low_mel) * (MEL_BREAK_HZ + low_hz)
    frame_s = FRAME_FACTOR * math.sqrt(shape.duration_s / (shape.high_hz - shape.low_hz))
    frame_s = max(frame_s, 2 * hop_s, 0.6 * (given.get("filters", MIN_FILTERS) + 1) / width_hz)
    frame = max(hop_samples, min(16 * math.ceil(frame_s * rate_hz / 16), MAX_FRAME_SAMPLES))
    frame_samples = tuple(given.get("frame_samples", [frame]))
    filters = round(width_hz * min(frame_samples) / rate_hz)
    return {
        "rate_hz": rate_hz,
        "frame_samples": frame_samples,
        "hop_samples": hop_samples,
        "filters": given.get("filters", min(max(filters, MIN_FILTERS), MAX_FILTERS)),
        "low_hz": low_hz,
        "high_hz": high_hz,
    }


def _rounded_up(hertz: float) -> int:
    """Round up to one significant digit."""
    unit = int(10 ** max(0, math.floor(math.log10(hertz))))
    return unit * math.ceil(hertz / unit)
