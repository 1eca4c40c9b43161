"""Keeping the calls that nobody marked out of the background.

A mixture that was fitted to them would explain the clearest calls as well as the call's own states
do, and those would then score no higher than noise.
"""

import numpy as np

from whaleview.base.arrays import Floats, Mask
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.models.call.decoding import fixed_tempo_scores

# A sound is taken for a call if it is as like the average call as this share of the calls fail to be.
QUANTILE = 0.6
MODE = 1


def near_likely_calls(patches: Floats, slices: Floats) -> Mask:
    """Return which frames lie near a sound that is as like the marked calls as they are alike.

    `patches` is (frames, size), and `slices` is (calls, states, size). Both are centred.
    """
    total = slices.sum(axis=0)
    others = (total - slices)[:, 1:-1].reshape(len(slices), -1)
    own = slices[:, 1:-1].reshape(len(slices), -1)
    agreement = np.vecdot(own, others) / (np.linalg.norm(others, axis=1) + 1e-9)
    matches = fixed_tempo_scores(total @ patches.T) / (np.linalg.norm(total[1:-1]) + 1e-9)
    if MODE:
        agreement /= np.linalg.norm(own, axis=1) + 1e-9
        squares = np.broadcast_to(np.vecdot(patches, patches), (len(total), len(patches)))
        matches /= np.sqrt(fixed_tempo_scores(squares)) + 1e-9
    is_likely = matches >= np.quantile(agreement, QUANTILE)
    return np.asarray(
        np.convolve(is_likely, np.ones(FRAMES_PER_CALL + 5))[FRAMES_PER_CALL // 2 + 2 :][
            : len(patches)
        ]
        > 0
    )
