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
BLOCK_FRAMES = 512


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

    def features(self, patch_values: Floats) -> Floats:
        """Project (..., patch size) patches."""
        flat = patch_values.reshape(-1, len(self.centre)) @ self.projection
        flat -= self._projected_centre
        return flat.reshape(*patch_values.shape[:-1], -1)

    def log_ratios(self, ratios: Floats) -> Floats:
        """Compute each state's log ratio to the background, from padded (frames, bands) ratios.

        The result is (states, frames), without the padding.
        """
        frames = len(ratios) - 2 * PADDING
        result = np.empty((len(self.call.weights), frames), np.float32)
        for part in blocks(frames, BLOCK_FRAMES):
            features = self.features(patches(ratios[part.start : part.stop + 2 * PADDING]))
            result[:, part] = log_sum(self.call.log_joint_shared(features))
            result[:, part] -= log_sum(self.background.log_joint_shared(features))
        return result

    @cached_property
    def _projected_centre(self) -> Floats:
        return self.centre @ self.projection


def unit_mixtures(weights: Floats, means: Floats) -> Mixtures:
    """Build mixtures whose Gaussians all have unit covariance."""
    return Mixtures.from_arrays(weights, means, np.ones(means.shape))
