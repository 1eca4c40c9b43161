"""Changing the sample rate."""

import numpy as np
import soxr

from whaleview.base.arrays import Floats


def resample(samples: Floats, from_hz: float, to_hz: float) -> Floats:
    """(samples,) or (clips, samples) at the new rate, as float32."""
    samples = np.asarray(samples, np.float32)
    if from_hz == to_hz:
        return samples
    if samples.ndim > 1:
        return np.stack([resample(clip, from_hz, to_hz) for clip in samples])
    # Without this, a recorder's DC offset would become a click at each end.
    offset = samples.mean()
    return np.asarray(soxr.resample(samples - offset, from_hz, to_hz) + offset)
