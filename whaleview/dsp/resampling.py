"""Changing the sample rate."""

import numpy as np
import soxr

from whaleview.base.arrays import Floats


def resample(samples: Floats, from_hz: float, to_hz: float) -> Floats:
    """Resample a (samples,) or (clips, samples) array. The result is float32."""
    samples = np.asarray(samples, np.float32)
    if from_hz == to_hz:
        return samples
    if samples.ndim > 1:
        return np.stack([resample(clip, from_hz, to_hz) for clip in samples])
    # A recorder's DC offset would become a click at each end, so it is taken out and put back.
    offset = samples.mean()
    return np.asarray(soxr.resample(samples - offset, from_hz, to_hz) + offset)
