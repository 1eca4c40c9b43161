"""The cues that decide whether a sound in long audio is a call.

Four are of the sound itself: its score as a clip, its score along the recording, its length, and a
second opinion. Two are of its context: the other sounds and the near misses around it. A card's
`scan_weights` has a weight for each, in that order, and then an intercept. Training learns them.
"""

import numpy as np

from whaleview.base.arrays import Floats, Mask
from whaleview.models.card import Card
from whaleview.models.other_sounds import MAX_CONTRAST, other_sounds, reach_s
from whaleview.models.scorer import FrontEnd

CUE_COUNT = 6
CLIP_CUE, ALONG_CUE, LENGTH_CUE, OPINION_CUE, OTHER_SOUNDS_CUE, NEAR_MISSES_CUE = range(CUE_COUNT)
CONTEXT_CUES = slice(OTHER_SOUNDS_CUE, CUE_COUNT)
# Sounds whose log odds are lower than this are not candidates.
FAINTEST_LOGIT = -2.5
# More near misses than this count no further, so that a clear call is found among any number.
MAX_NEAR_MISSES = 8
# Both cues of the context have about the same range, so that one prior suits their weights.
MAX_NEAR_MISSES_CUE = 2.0
# A second opinion counts for no more than this in log odds, so that it cannot veto a clear call.
MAX_DISAGREEMENT = 5


def has_cue_weights(card: Card) -> bool:
    """Tell whether the model's weights for the cues were fitted on recordings."""
    return len(card.scan_weights) == CUE_COUNT + 1


def bounds_or_window(bounds_s: Floats, window_s: float) -> Floats:
    """Replace missing call bounds with those of the whole window."""
    return np.where(np.isnan(bounds_s), [0, window_s], bounds_s)


def length_cue(bounds_s: Floats, window_s: float) -> Floats:
    """Return the log of each length in half windows, which is near 0 for a typical call."""
    return np.log(2 * (bounds_s[:, 1] - bounds_s[:, 0]) / window_s)


def second_opinion_cue(logits: Floats, second_logits: Floats | None) -> Floats:
    """Return how much surer a second method is than the first, or 0 if there is none."""
    if second_logits is None:
        return np.zeros(len(logits))
    return np.clip(second_logits - logits, -MAX_DISAGREEMENT, MAX_DISAGREEMENT)


def best_context(card: Card) -> Floats:
    """Return the values of the context's two cues that would give the highest probability."""
    weights = card.scan_weights[CONTEXT_CUES] if has_cue_weights(card) else (0, 0)
    return np.where(np.greater(weights, 0), [MAX_CONTRAST, MAX_NEAR_MISSES_CUE], 0.0)


def context_cues(
    samples: Floats,
    front_end: FrontEnd,
    window_s: float,
    bounds_s: Floats,
    logits: Floats,
    chosen: slice | Mask = slice(None),
) -> Floats:
    """Measure the (chosen, 2) context of some of the audio's candidates, given them all.

    A near miss is another candidate that is less likely than not. A song whose units resemble the
    call has many, even if it is too faint to count as other sounds. The likelier candidates count
    in neither cue, so the calls of a bout do not count against each other.
    """
    is_call = logits > 0
    band_hz = (front_end.bank.low_hz, front_end.bank.high_hz)
    others = other_sounds(
        samples, front_end.rate_hz, band_hz, window_s, bounds_s[chosen], bounds_s[is_call]
    )
    middles_s = bounds_s.mean(axis=1)
    spans_s = middles_s[chosen, None] + reach_s(window_s) * np.array([-1, 1])
    first, last = np.searchsorted(np.sort(middles_s[~is_call]), spans_s).T
    near_misses = last - first - ~is_call[chosen]
    share = np.minimum(near_misses / MAX_NEAR_MISSES, 1)
    return np.column_stack([others, MAX_NEAR_MISSES_CUE * share])
