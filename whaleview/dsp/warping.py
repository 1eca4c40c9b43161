"""Short-time Gaussianization: each value is replaced by the normal quantile of its rank."""

from statistics import NormalDist

import numpy as np

from whaleview.base.arrays import Floats


def gaussianize(features: Floats, window: int) -> Floats:
    """Gaussianize (clips, frames, dimensions) features, among the `window` frames around each."""
    frames = features.shape[1]
    window = min(window, frames)
    firsts = np.clip(np.arange(frames) - window // 2, 0, frames - window)
    # Counting those below and those not above gives ties their middle rank, so silence maps to 0.
    twice_rank = np.zeros(features.shape, np.int16 if window < 2**14 else np.int32)
    for offset in range(window):
        # If the window is the whole clip, every frame has the same one, and no copy is needed.
        others = features[:, offset, None] if window == frames else features[:, firsts + offset]
        twice_rank += others < features
        twice_rank += others <= features
    quantiles = [NormalDist().inv_cdf(rank / (2 * window)) for rank in range(1, 2 * window)]
    return np.array([0.0, *quantiles], np.float32)[twice_rank]
