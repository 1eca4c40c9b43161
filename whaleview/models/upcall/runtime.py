"""Running the stored network in onnxruntime."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError
from whaleview.base.parallel import blocks

# The activations of this many frames stay in a core's cache.
CACHED_FRAMES = 512


def clips_per_run(frames: int) -> int:
    """Return the largest number of clips of this length that the network is given at once."""
    return max(1, CACHED_FRAMES // frames)


class Runtime:
    """An onnxruntime session for one network. Its failures are raised as `WhaleviewError`."""

    def __init__(self, graph: bytes) -> None:
        import onnxruntime

        # Importing whaleview turns all telemetry off, unless onnxruntime had already started. In
        # that case, this still stops it from reporting on whaleview's models.
        onnxruntime.disable_telemetry_events()
        self._graph = graph
        options = onnxruntime.SessionOptions()
        # Callers already spread their blocks over the cores.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise WhaleviewError(f"The model's network cannot be loaded: {error}") from error

    def __reduce__(self) -> tuple[type["Runtime"], tuple[bytes]]:
        """Pickle only the graph. A session cannot be sent to another process."""
        return Runtime, (self._graph,)

    def hidden(self, images: Floats) -> Floats:
        """Map (clips, images, frames, bands) to hidden units: (clips, frames / 2, hidden)."""
        parts = blocks(len(images), clips_per_run(images.shape[2]))
        try:
            outputs = [self._session.run(None, {"images": images[part]})[0] for part in parts]
        except Exception as error:
            raise WhaleviewError(f"The model's network failed on this audio: {error}") from error
        return np.concatenate([output[..., 0].swapaxes(1, 2) for output in outputs])
