"""Training the network, or finding one that an interrupted run had already finished."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.checkpoint import Kept
from whaleview.base.errors import require
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.scorer import Lesson, Monitor

# Raise this when a change to the training code makes earlier networks out of date.
METHOD_VERSION = 1


@dataclass(frozen=True)
class UpcallOptions:
    epochs: float = 12.0
    width: int = 32

    def __post_init__(self) -> None:
        require(self.epochs > 0, "epochs must be above 0.")
        require(4 <= self.width <= 128, "width must be from 4 to 128.")


def train_network(
    front_end: EqualisedFrontEnd,
    options: UpcallOptions,
    lesson: Lesson,
    seed: int,
    monitor: Monitor,
) -> tuple[bytes, Floats]:
    """The ONNX network and the emission layer."""
    recorded = [part for one in lesson.recordings for part in (one.samples, one.calls_s)]
    settings = METHOD_VERSION, front_end, options, seed
    kept = Kept("networks", settings, lesson.clips, lesson.labels.astype(np.int8), *recorded)
    if not (arrays := kept.load()):
        from whaleview.models.upcall.descent import descend

        network = descend(front_end, options, lesson, seed, monitor)
        arrays = {"onnx": np.frombuffer(network.onnx(), np.uint8), "emission": network.last_layer()}
        kept.save(arrays)
    return arrays["onnx"].tobytes(), arrays["emission"]
