"""Letting a path stay in the background.

Some chains run from background through a call's states to background, and may end only once the
call is over. Their emissions are log ratios against background, so the forward algorithm gives
the log ratio of "one call" to "background throughout". That is the score, and the calibration turns
it into the probability of a call. The chain's own path and posteriors say where the call is *if
there is one*. Here they are weighed against the other hypothesis, in which every frame is in the
first state.

A scorer needs only to have such a `chain`. `Classifier` does the rest, as it has the calibration.
"""

from dataclasses import replace

import numpy as np

from whaleview.models.card import Card
from whaleview.models.scorer import Frames, Scorer

BACKGROUND_STATE = 0


def assumes_call(scorer: Scorer) -> bool:
    """Return whether every path that the scorer itself gives passes through a call."""
    chain = scorer.chain
    return chain is not None and chain.is_left_right and not chain.end[BACKGROUND_STATE]


def path_threshold(card: Card, threshold: float | None = None) -> float:
    """Return the probability from which a path holds a call.

    That is where a call becomes likelier than none, or lower if clips count as calls from lower.
    """
    return min(0.5, card.threshold, 1.0 if threshold is None else threshold)


def weighed(frames: Frames, probability: float, has_call: bool) -> Frames:
    """Convert frames that assume a call to frames in which there may be none.

    `probability` is that of a call. Unless `has_call`, the path stays in the background.
    """
    lane, *other_lanes = frames.lanes
    posteriors = probability * lane.posteriors
    posteriors[BACKGROUND_STATE] += 1 - probability
    path = lane.path if has_call else np.full_like(lane.path, BACKGROUND_STATE)
    lane = replace(lane, path=path, posteriors=posteriors)
    # Evidence is each frame's expected log ratio, and that of the background is 0.
    return replace(frames, lanes=[lane, *other_lanes], evidence=probability * frames.evidence)
