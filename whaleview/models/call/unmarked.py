"""Finding the calls that nobody marked, to keep them out of the background.

A mixture that was fitted to them would explain the clearest calls as well as the call's own states
do, and those would then score little higher than noise.
"""

import numpy as np

from whaleview.base.arrays import Floats, Mask
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.models.call.decoding import fixed_tempo_scores

# A sound is taken for a call if it is more like the average call than this share of the calls are.
# Taking fainter ones too would also take the similar sounds that the background must explain.
CALL_QUANTILE = 0.4
REACH_FRAMES = FRAMES_PER_CALL // 2 + 2


def near_unmarked_calls(patches: Floats, slices: Floats) -> Mask:
    """Return which frames lie in or beside a sound that is surely one more call.

    `patches` is (frames, size), and `slices` is (calls, states, size). Both are centred.
    """
    total = slices.sum(axis=0)
    own = slices[:, 1:-1].reshape(len(slices), -1)
    others = total[1:-1].ravel() - own
    call_cosines = np.vecdot(own, others) / (_norm(own) * _norm(others))

    squares = np.broadcast_to(np.vecdot(patches, patches), (len(total), len(patches)))
    norms = np.sqrt(fixed_tempo_scores(squares) + 1e-9) * _norm(total[1:-1].ravel())
    is_call = fixed_tempo_scores(total @ patches.T) / norms >= np.quantile(
        call_cosines, CALL_QUANTILE
    )
    nearby = np.convolve(is_call, np.ones(2 * REACH_FRAMES + 1))
    return np.asarray(nearby[REACH_FRAMES:-REACH_FRAMES] > 0)


def _norm(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=-1) + 1e-9)
