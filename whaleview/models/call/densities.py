"""The Gaussian mixtures of a taught call's states and of the background."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.parallel import blocks
from whaleview.models.call.patches import PADDING, patches
from whaleview.models.chain import log_sum
from whaleview.models.gaussians import Mixtures

# This many frames are scored at once, which keeps their Gaussians' values in the processor's cache.
BLOCK_FRAMES = 1024
# Below this a sum of float32 values loses precision.
MIN_TOTAL = 1e-30


@dataclass(frozen=True, eq=False)
class CallDensities:
    """Mixtures over a projection of the patches, in which every Gaussian has unit covariance."""

    centre: Floats  # (patch size,)
    projection: Floats  # (patch size, dimensions)
    call: Mixtures  # the state before the call, the call's own, and the state after it
    background: Mixtures  # one state

    def __post_init__(self) -> None:
        require(
            self.projection.shape == (len(self.centre), self.call.dimensions)
            and self.background.dimensions == self.call.dimensions
            and len(self.call.weights) > 2
            and len(self.background.weights) == 1,
            "The projection and the mixtures do not fit each other.",
        )

    @property
    def call_states(self) -> int:
        """The number of states that the call itself passes through."""
        return len(self.call.weights) - 2

    def terms(self, patch_values: Floats) -> Floats:
        """Project (..., patch size) patches, and give each a row of a 1 and then its features."""
        weights, offsets = self._to_terms
        terms = patch_values.reshape(-1, len(weights)) @ weights
        terms += offsets
        return terms

    def log_ratios(self, ratios: Floats) -> Floats:
        """Compute each state's log ratio to the background, from padded (frames, bands) ratios.

        The result is (states, frames), without the padding.
        """
        frames = len(ratios) - 2 * PADDING
        result = np.empty((len(self.call.weights), frames), np.float32)
        for part in blocks(frames, BLOCK_FRAMES):
            terms = self.terms(patches(ratios[part.start : part.stop + 2 * PADDING]))
            result[:, part] = _log_sum(self.call.log_joint_shared(terms))
            result[:, part] -= _log_sum(self.background.log_joint_shared(terms))
        return result

    @cached_property
    def _to_terms(self) -> tuple[Floats, Floats]:
        weights = np.pad(self.projection, ((0, 0), (1, 0)))
        return weights, np.append([1], -self.centre @ self.projection).astype(np.float32)


def _log_sum(logs: Floats) -> Floats:
    """Compute `log_sum` in a third of the time, which is safe while the logs are of modest size."""
    with np.errstate(over="ignore", under="ignore"):
        totals = np.exp(logs).sum(axis=0)
    if totals.min() > MIN_TOTAL and totals.max() < np.inf:
        return np.asarray(np.log(totals))
    return log_sum(logs)


def unit_mixtures(weights: Floats, means: Floats) -> Mixtures:
    """Build mixtures whose Gaussians all have unit covariance."""
    return Mixtures.from_arrays(weights, means, np.ones(means.shape))
