"""Running the stored network in onnxruntime."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.parallel import blocks

OPERATORS = frozenset({"Conv", "Relu", "Add"})
MAX_NODES, MAX_REACH = 200, 64
# This many frames' activations stay in a core's cache.
CACHED_FRAMES = 512


class Runtime:
    def __init__(self, graph: bytes) -> None:
        import onnxruntime

        self._graph = graph
        options = onnxruntime.SessionOptions()
        # Callers already spread their blocks over the cores.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __reduce__(self) -> tuple[type["Runtime"], tuple[bytes]]:
        """A session cannot be sent to another process, but can be made again there."""
        return Runtime, (self._graph,)

    def hidden(self, images: Floats) -> Floats:
        """(clips, images, frames, bands) -> (clips, frames / 2, hidden)."""
        parts = [
            self._session.run(None, {"images": images[part]})[0]
            for part in blocks(len(images), CACHED_FRAMES // images.shape[2])
        ]
        return np.concatenate([part[..., 0].swapaxes(1, 2) for part in parts])


def check_graph(graph: bytes) -> None:
    """Accept a short chain of convolutions whose weights are inside it, and nothing else."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(graph)
    except DecodeError as error:
        raise WhaleviewError("The network is not valid ONNX.") from error
    tensors, nodes = model.graph.initializer, model.graph.node
    require(
        not any(tensor.data_location or tensor.external_data for tensor in tensors),
        "The network keeps its weights in another file, which whaleview will not open.",
    )
    plain = (onnx.AttributeProto.INT, onnx.AttributeProto.INTS, onnx.AttributeProto.STRING)
    require(
        len(nodes) <= MAX_NODES
        and not (model.functions or model.graph.sparse_initializer or model.training_info)
        and all(node.op_type in OPERATORS and not node.domain for node in nodes)
        and all(
            setting.type in plain and max(setting.ints, default=0) <= MAX_REACH
            for node in nodes
            for setting in node.attribute
        ),
        f"The network may use only {', '.join(sorted(OPERATORS))}, in {MAX_NODES} steps at most.",
    )
