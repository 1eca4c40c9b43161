"""Checking an ONNX network that a stranger may have written, without running it.

The `onnx` library is slow to import, so this module is imported only where it is needed.
"""

import math

import onnx
from google.protobuf.message import DecodeError

from whaleview.base.errors import WhaleviewError, require
from whaleview.models.cost import ELEMENT_OPERATIONS, Cost

OPERATORS = frozenset({"Conv", "Relu", "Add"})
MAX_NODES = 200
# This limits every kernel size, stride, dilation and padding.
MAX_GEOMETRY = 64
# onnxruntime pads the channels of a convolution to a multiple of as much as this.
CHANNEL_MULTIPLE = 16
MISFIT = "The network's layers do not fit together"

TensorShape = tuple[int, ...]


def graph_cost(network: bytes, input_shape: TensorShape) -> tuple[Cost, TensorShape]:
    """Check the network. Return the cost of one run on such an input, and the output's shape."""
    try:
        model = onnx.load_model_from_string(network)
    except DecodeError as error:
        raise WhaleviewError("The network is not valid ONNX.") from error
    _check_contents(model)
    shapes = _infer_shapes(model, input_shape)

    # Any activation may be needed until the end, so the memory is that of them all.
    values = sum(math.prod(tensor.dims) for tensor in model.graph.initializer)
    operations = 0
    for node in model.graph.node:
        clips, channels, height, width = shapes[node.output[0]]
        padded_channels = math.ceil(channels / CHANNEL_MULTIPLE) * CHANNEL_MULTIPLE
        outputs = clips * padded_channels * height * width
        values += outputs
        operations += outputs * ELEMENT_OPERATIONS
        if node.op_type == "Conv":
            operations += outputs * math.prod(shapes[node.input[1]][1:])
    return Cost(4 * values, operations), shapes[model.graph.output[0].name]


def _check_contents(model: onnx.ModelProto) -> None:
    """Accept a short series of convolutions whose weights are inside it, and nothing else."""
    graph = model.graph
    require(
        not any(tensor.data_location or tensor.external_data for tensor in graph.initializer),
        "The network keeps its weights in another file, which whaleview will not open.",
    )
    require(
        len(graph.node) <= MAX_NODES
        and not (model.functions or graph.sparse_initializer or model.training_info)
        and all(_is_plain(node) for node in graph.node),
        f"The network may use only {', '.join(sorted(OPERATORS))}, in {MAX_NODES} steps at most.",
    )
    weights = {tensor.name for tensor in graph.initializer}
    require(
        [value.name for value in graph.input] == ["images"]
        and "images" not in weights
        and len(graph.output) == 1,
        "The network must have one input, named images, and one output.",
    )
    require(
        all(set(node.input[1:]) <= weights | {""} for node in graph.node if node.op_type == "Conv"),
        "The network's convolutions must have fixed weights.",
    )


def _is_plain(node: onnx.NodeProto) -> bool:
    """Tell whether a node is a standard, allowed operator with small and simple attributes."""
    kinds = (onnx.AttributeProto.INT, onnx.AttributeProto.INTS, onnx.AttributeProto.STRING)
    has_plain_attributes = all(
        attribute.type in kinds and max(attribute.ints, default=0) <= MAX_GEOMETRY
        for attribute in node.attribute
    )
    is_allowed = node.op_type in OPERATORS and not node.domain
    return is_allowed and len(node.output) == 1 and has_plain_attributes


def _infer_shapes(model: onnx.ModelProto, input_shape: TensorShape) -> dict[str, TensorShape]:
    """Work out the shape of every tensor, by name. The shapes that the file declares are erased."""
    graph = model.graph
    del graph.value_info[:]
    graph.output[0].ClearField("type")
    graph.input[0].CopyFrom(
        onnx.helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, input_shape)
    )
    try:
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise WhaleviewError(f"{MISFIT}: {error}") from error

    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    for value in (*inferred.value_info, *inferred.output):
        shapes[value.name] = tuple(axis.dim_value for axis in value.type.tensor_type.shape.dim)
    # An axis whose length could not be worked out reads as 0.
    computed = [node.output[0] for node in graph.node] + [graph.output[0].name]
    require(
        all(len(shapes.get(name, ())) == 4 for name in computed)
        and all(length > 0 for shape in shapes.values() for length in shape),
        f"{MISFIT}.",
    )
    return shapes
