"""The network whose outputs are the call states' emission scores."""

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from whaleview.base.arrays import Floats
from whaleview.models.upcall.states import CALL_STATES

HIDDEN = 96
# A score is a sum over a dozen frames, so each frame's share is kept small.
FRAME_SHARE = 0.25


class Residual(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.inner(x))


class Network(nn.Module):
    """Convolutional in time, with one output for every two input frames."""

    def __init__(self, images: int, bands: int, width: int) -> None:
        super().__init__()
        self.images, self.bands = images, bands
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
        """(clips, images, frames, bands) -> (clips, frames / 2, call states)."""
        hidden = self.body(images).squeeze(3).transpose(1, 2)
        return torch.mul(self.emission(self.dropout(hidden)), FRAME_SHARE)

    def last_layer(self) -> Floats:
        """(hidden + 1, call states). It is stored apart, so that adapting needs no PyTorch."""
        weights, bias = (part.detach().numpy() for part in self.emission.parameters())
        return np.asarray(np.vstack([weights.T, bias]) * FRAME_SHARE)

    def onnx(self) -> bytes:
        """The body. PyTorch's exporters would write this computer's paths into the file."""
        nodes, tensors, latest = [], [], "images"
        for index, block in enumerate(self.body):
            convolution, norm, _ = (
                block.inner if isinstance(block, Residual) else block
            ).children()
            fused: nn.Conv2d = fuse_conv_bn_eval(convolution, norm)  # type: ignore[type-var,assignment,arg-type]
            weight, bias, summed, active, added = (f"{name}{index}" for name in "wbsra")
            for name, values in zip((weight, bias), fused.parameters(), strict=True):
                tensors.append(numpy_helper.from_array(values.detach().numpy(), name))
            geometry = {
                "strides": fused.stride,
                "pads": [*fused.padding, *fused.padding],
                "dilations": fused.dilation,
            }
            nodes.append(helper.make_node("Conv", [latest, weight, bias], [summed], **geometry))  # type: ignore[arg-type]
            nodes.append(helper.make_node("Relu", [summed], [active]))
            if isinstance(block, Residual):
                nodes.append(helper.make_node("Add", [latest, active], [added]))
            latest = nodes[-1].output[0]
        ends = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in (
                ("images", ("clips", self.images, "frames", self.bands)),
                (latest, ("clips", HIDDEN, "steps", 1)),
            )
        ]
        graph = helper.make_graph(nodes, "upcall", ends[:1], ends[1:], tensors)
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
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
