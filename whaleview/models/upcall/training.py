"""Training the network, with a checkpoint so that an interrupted job does not train it again."""

import numpy as np

from whaleview.base.arrays import Array, Floats
from whaleview.base.checkpoint import Checkpoint
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.scorer import TrainingMonitor, TrainingSet
from whaleview.models.upcall.options import UpcallOptions

# Raise this when a change to the training code makes earlier networks out of date.
METHOD_VERSION = 2


def train_network(
    front_end: EqualisedFrontEnd,
    options: UpcallOptions,
    training_set: TrainingSet,
    seed: int,
    monitor: TrainingMonitor,
) -> tuple[bytes, Floats]:
    """Return the trained network as ONNX, and its emission layer."""
    settings: tuple[object, ...] = (METHOD_VERSION, front_end, options, seed)
    data: list[Array] = [training_set.clips, training_set.labels.astype(np.int8)]
    for recording in training_set.recordings:
        data += [recording.samples, recording.calls_s]
    if training_set.call_shape is not None:
        settings += (training_set.call_shape,)
        data.append(training_set.bounds_s)
    checkpoint = Checkpoint("networks", settings, *data)
    arrays = checkpoint.load()
    if not arrays:
        # PyTorch is optional, so it is imported only when there is a network to train.
        from whaleview.models.upcall.descent import descend

        network = descend(front_end, options, training_set, seed, monitor)
        arrays = {"onnx": np.frombuffer(network.onnx(), np.uint8), "emission": network.last_layer()}
        checkpoint.save(arrays)
    return arrays["onnx"].tobytes(), arrays["emission"]
