"""The cues that decide whether a sound in long audio is a call.

There are three: the sound's score as a clip, its score along the recording, and the other sounds
around it. A card's `scan_weights` has a weight for each, in that order, and then an intercept.
"""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.models.card import Card

CUE_COUNT = 3
CLIP_CUE, ALONG_CUE, OTHER_SOUNDS_CUE = range(CUE_COUNT)
# The cues are not measured for sounds whose log odds are lower than this.
FAINTEST_LOGIT = -2.5


def has_cue_weights(card: Card) -> bool:
    """Tell whether the model's weights for the cues were fitted on recordings."""
    return len(card.scan_weights) == CUE_COUNT + 1


def bounds_or_window(bounds_s: Floats, window_s: float) -> Floats:
    """Replace missing call bounds with those of the whole window."""
    return np.where(np.isnan(bounds_s), [0, window_s], bounds_s)
