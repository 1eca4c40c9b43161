"""A small network that marks where in a recording the large one need be run.

It learnt to imitate the large network, at about a twentieth of its cost. It decides nothing else:
every score and bound still comes from the large one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Array, Floats, Mask
from whaleview.models.upcall.runtime import Runtime
from whaleview.models.upcall.strips import hidden_along, widened

PREFIX = "first_pass/"
FRAMES_PER_OUTPUT = 4
# It may mark only the middle of a faint call, so this many of the large network's steps are added
# on each side.
MARGIN_STEPS = 10


@dataclass(frozen=True, eq=False)
class FirstPass:
    """Its output is above 0 where the large network may find a call."""

    network: bytes  # ONNX, from images to hidden units
    output_layer: Floats  # (hidden + 1,): the last is the bias

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "FirstPass | None":
        """Rebuild one from a model file's arrays, if they have one."""
        if PREFIX + "onnx" not in arrays:
            return None
        output_layer = arrays[PREFIX + "output_layer"].astype(np.float32).reshape(-1)
        return cls(arrays[PREFIX + "onnx"].tobytes(), output_layer)

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, under their names in a model file."""
        network = np.frombuffer(self.network, np.uint8)
        return {PREFIX + "onnx": network, PREFIX + "output_layer": self.output_layer}

    def marked_steps(self, images: Floats) -> Mask:
        """Mark the large network's steps, one for every two of (images, frames, bands)."""
        hidden = hidden_along(self._runtime, images, FRAMES_PER_OUTPUT)
        is_marked = hidden @ self.output_layer[:-1] + self.output_layer[-1] > 0
        steps = np.repeat(is_marked, FRAMES_PER_OUTPUT // 2)
        return widened(np.pad(steps, (0, images.shape[1] // 2 - len(steps))), MARGIN_STEPS)

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self.network)
