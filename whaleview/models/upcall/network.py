"""The network whose outputs are the call states' emission scores, and that of its first pass."""

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from whaleview.base.arrays import Floats
from whaleview.models.upcall.states import CALL_STATES

HIDDEN = 96
FIRST_PASS_WIDTH = 16
FIRST_PASS_HIDDEN = 32
# A score is a sum over a dozen frames, so each frame's output is scaled down by this.
OUTPUT_SCALE = 0.25
# Training in 16 bits is a quarter quicker on processors that have them, and far slower on others.
# Older versions of PyTorch cannot say, and train in 32 bits.
HAS_FAST_BFLOAT16 = hasattr(torch.cpu, "get_capabilities") and bool(
    torch.cpu.get_capabilities().get("avx512_bf16")
)


class Residual(nn.Module):
    """A layer whose output is added to its input."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.inner(x))


class Network(nn.Module):
    """A network that is convolutional in time, with one output for every two input frames."""

    def __init__(self, images: int, bands: int, width: int) -> None:
        super().__init__()
        self.images = images
        self.bands = bands
        wide = width * 3 // 2
        self.body = nn.Sequential(
            _layer(images, width, (4, 6), stride=(2, 2), padding=(1, 2)),
            _layer(width, width, (3, 3), padding=(1, 1)),
            _layer(width, wide, (3, 3), stride=(1, 2), padding=(1, 1)),
            Residual(_layer(wide, wide, (3, 3), padding=(1, 1))),
            _layer(wide, HIDDEN, (1, (bands // 2 + 1) // 2)),
            *(
                Residual(_layer(HIDDEN, HIDDEN, (3, 1), padding=(gap, 0), dilation=(gap, 1)))
                for gap in (2, 4, 7)
            ),
        )
        self.dropout = nn.Dropout(0.1)
        self.emission = nn.Linear(HIDDEN, CALL_STATES)
        nn.init.zeros_(self.emission.weight)
        nn.init.zeros_(self.emission.bias)

    def forward(self, images: Tensor) -> Tensor:
        """Map (clips, images, frames, bands) to scores shaped (clips, frames / 2, call states)."""
        with torch.autocast("cpu", torch.bfloat16, enabled=HAS_FAST_BFLOAT16):
            hidden = self.body(images).squeeze(3).transpose(1, 2).float()
        return torch.mul(self.emission(self.dropout(hidden)), OUTPUT_SCALE)

    def last_layer(self) -> Floats:
        """Return the emission layer, shaped (hidden + 1, call states), with the bias last.

        It is stored outside the ONNX graph, so that adapting a model needs no PyTorch.
        """
        weights, bias = (part.detach().numpy() for part in self.emission.parameters())
        return np.asarray(np.vstack([weights.T, bias]) * OUTPUT_SCALE)

    def onnx(self) -> bytes:
        """Export every layer but the emission layer."""
        return _as_onnx(self.body, self.images, self.bands, HIDDEN)


class FirstPassNetwork(nn.Module):
    """A far smaller network, with one output for every four input frames."""

    def __init__(self, images: int, bands: int) -> None:
        super().__init__()
        self.images = images
        self.bands = bands
        width, hidden = FIRST_PASS_WIDTH, FIRST_PASS_HIDDEN
        self.body = nn.Sequential(
            _layer(images, width, (4, 5), stride=(2, 3), padding=(1, 1)),
            _layer(width, width, (4, 3), stride=(2, 2), padding=(1, 1)),
            Residual(_layer(width, width, (3, 3), padding=(1, 1))),
            _layer(width, hidden, (1, (bands // 3 + 1) // 2)),
            *(
                Residual(_layer(hidden, hidden, (3, 1), padding=(gap, 0), dilation=(gap, 1)))
                for gap in (2, 3)
            ),
        )
        self.output = nn.Linear(hidden, 1)

    def forward(self, images: Tensor) -> Tensor:
        """Map (clips, images, frames, bands) to log odds shaped (clips, frames / 4)."""
        hidden = self.body(images.float().contiguous(memory_format=torch.channels_last))
        return torch.squeeze(self.output(hidden.squeeze(3).transpose(1, 2)), 2)

    def last_layer(self) -> Floats:
        """Return the output layer, shaped (hidden + 1,), with the bias last."""
        return np.append(*(part.detach().numpy() for part in self.output.parameters()))

    def onnx(self) -> bytes:
        """Export every layer but the output layer."""
        return _as_onnx(self.body, self.images, self.bands, FIRST_PASS_HIDDEN)


def _as_onnx(body: nn.Sequential, images: int, bands: int, hidden: int) -> bytes:
    """Build the graph here, because PyTorch's exporters write the computer's paths into it."""
    nodes = []
    tensors = []
    latest = "images"
    for index, block in enumerate(body):
        layer = block.inner if isinstance(block, Residual) else block
        convolution, norm, _ = layer.children()
        fused: nn.Conv2d = fuse_conv_bn_eval(convolution, norm)  # type: ignore[type-var,assignment,arg-type]
        weight = f"w{index}"
        bias = f"b{index}"
        convolved = f"s{index}"
        rectified = f"r{index}"
        for name, values in zip((weight, bias), fused.parameters(), strict=True):
            tensors.append(numpy_helper.from_array(values.detach().numpy(), name))
        geometry = {
            "strides": fused.stride,
            "pads": [*fused.padding, *fused.padding],
            "dilations": fused.dilation,
        }
        nodes.append(helper.make_node("Conv", [latest, weight, bias], [convolved], **geometry))  # type: ignore[arg-type]
        nodes.append(helper.make_node("Relu", [convolved], [rectified]))
        if isinstance(block, Residual):
            nodes.append(helper.make_node("Add", [latest, rectified], [f"a{index}"]))
        latest = nodes[-1].output[0]
    input_shape = ("clips", images, "frames", bands)
    output_shape = ("clips", hidden, "steps", 1)
    graph = helper.make_graph(
        nodes,
        name="upcall",
        inputs=[helper.make_tensor_value_info("images", TensorProto.FLOAT, input_shape)],
        outputs=[helper.make_tensor_value_info(latest, TensorProto.FLOAT, output_shape)],
        initializer=tensors,
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


def _layer(
    inputs: int,
    outputs: int,
    kernel: tuple[int, int],
    stride: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (0, 0),
    dilation: tuple[int, int] = (1, 1),
) -> nn.Module:
    """Build a convolution, followed by batch normalisation and a rectifier."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
