"""Training the network, or finding one that an interrupted run had already finished."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.checkpoint import Checkpoint
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.scorer import TrainingMonitor, TrainingSet
from whaleview.models.upcall.options import UpcallOptions

# Raise this when a change to the training code makes earlier networks out of date.
METHOD_VERSION = 1


def train_network(
    front_end: EqualisedFrontEnd,
    options: UpcallOptions,
    training_set: TrainingSet,
    seed: int,
    monitor: TrainingMonitor,
) -> tuple[bytes, Floats]:
    """The ONNX network and the emission layer."""
    recorded = [part for one in training_set.recordings for part in (one.samples, one.calls_s)]
    settings = METHOD_VERSION, front_end, options, seed
    checkpoint = Checkpoint(
        "networks", settings, training_set.clips, training_set.labels.astype(np.int8), *recorded
    )
    if not (arrays := checkpoint.load()):
        from whaleview.models.upcall.descent import descend

        network = descend(front_end, options, training_set, seed, monitor)
        arrays = {"onnx": np.frombuffer(network.onnx(), np.uint8), "emission": network.last_layer()}
        checkpoint.save(arrays)
    return arrays["onnx"].tobytes(), arrays["emission"]
