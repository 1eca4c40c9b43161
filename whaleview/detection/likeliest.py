"""Choose the likeliest class of clips that models of several classes have scored."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.models.classifier import Classifier
from whaleview.store.view import StoreView


def are_in_band(store: StoreView, rows: Ints, models: Sequence[Classifier]) -> Mask:
    """Return (models, clips): False where a box lies wholly outside a model's band.

    The model's score is then that of another sound at the same time.
    """
    low_hz, high_hz = np.array([model.band_hz for model in models]).T[..., None]
    clips = store.clips
    return np.asarray(~((clips.high_hz[rows] < low_hz) | (clips.low_hz[rows] > high_hz)))


def likeliest_models(
    models: Sequence[Classifier], scores: Floats, thresholds: Sequence[float], is_in_band: Mask
) -> tuple[Ints, Mask]:
    """Return each clip's likeliest model, and whether that reaches its own threshold.

    `scores` is (models, clips), with NaN for none. One that reaches its threshold comes before any
    that does not. Log odds are compared, since the probabilities of several may have reached 1.
    """
    logits = np.array([model.card.logit(own) for model, own in zip(models, scores, strict=True)])
    is_scored = ~np.isnan(logits)
    logits = np.where(is_scored, logits, -np.inf)
    is_eligible = is_scored & is_in_band
    passes = is_eligible & (sigmoid(logits) >= np.array(thresholds)[:, None])
    return np.lexsort((logits, is_eligible, passes), axis=0)[-1], passes.any(axis=0)
