"""The cues that decide whether a sound in long audio is a call.

There are four cues: the sound's score as a clip, its score in context, the song around it, and its
rise in pitch. A card's `scan_weights` has a weight for each, in that order, and then an intercept.
"""

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.models.card import Card
from whaleview.models.rise import rises_hz
from whaleview.models.song import song_around

CUE_COUNT = 4
SONG_CUE = 2
RISE_CUE = 3
# These put the song and the rise on the scale of the scores, so that one prior suits every weight.
SONG_SCALE = 10
RISE_SCALE = 1 / 40
# A larger rise is no further evidence of a call.
FULL_RISE_HZ = 140
# The cues are not measured for sounds whose log odds are lower than this.
FAINTEST_LOGIT = -2.5


def song_cue(samples: Floats, middles: Ints, rate_hz: int) -> Floats:
    """Compute the song cue around each sample position."""
    return SONG_SCALE * song_around(samples, middles, rate_hz)


def rise_cue(windows: Floats, bounds_s: Floats, rate_hz: int) -> Floats:
    """Compute the rise cue of the sound between the (calls, 2) bounds in each window."""
    return np.asarray(np.clip(rises_hz(windows, bounds_s, rate_hz), 0, FULL_RISE_HZ) * RISE_SCALE)


def has_cue_weights(card: Card) -> bool:
    """Tell whether the model's weights for the cues were fitted on recordings."""
    return len(card.scan_weights) == CUE_COUNT + 1


def bounds_or_window(bounds_s: Floats, window_s: float) -> Floats:
    """Replace missing call bounds with those of the whole window."""
    return np.where(np.isnan(bounds_s), [0, window_s], bounds_s)
