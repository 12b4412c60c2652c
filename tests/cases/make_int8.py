"""Writes the cases resnet_int8 and mobile_int8, with ONNX Runtime's quantiser and answers."""

import sys
from pathlib import Path

import numpy as np
from onnx import numpy_helper

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reference"))
from harness import run_ort, value_info, write_case
from quantized_networks import Network, mobile, quantize


class ImageNetwork(Network):
    def sample(self):
        return {"x": self.rng.integers(0, 256, self.shape).astype("f4")}


def resnet():
    """Three residual blocks, on an image of bytes with its channels last."""
    n = ImageNetwork(1, 32, 32, 3)
    planes = n("Transpose", "x", perm=[0, 3, 1, 2])
    x = n("Relu", n("Conv", planes, n.random(12, 3, 3, 3, spread=0.002), pads=[1] * 4))
    for channels, filters, stride in [(12, 12, 1), (12, 24, 2), (24, 32, 2)]:
        strides = {"strides": [stride] * 2}
        branch = n("Relu", n.conv(x, channels, filters, 3, 3, **strides))
        branch = n.conv(branch, filters, filters, 3, 3)
        x = x if stride == 1 else n.conv(x, channels, filters, 1, 1, **strides)
        x = n("Relu", n("Add", x, branch))
    n.gemm(n("Flatten", n("GlobalAveragePool", x)), 32, 10)
    return n


def take_integers(model, like):
    """The input becomes what its QuantizeLinear gave."""
    first = next(n for n in model.graph.node if n.op_type == "QuantizeLinear")
    assert first.input[0] == "t0"
    model.graph.node.remove(first)
    transpose = next(n for n in model.graph.node if n.op_type == "Transpose")
    transpose.input[0], transpose.output[0] = "input", first.output[0]
    del model.graph.value_info[:]
    model.graph.input[0].CopyFrom(value_info("input", like))


def write(name, model, feeds):
    """The tolerance is one step of the output."""
    constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
    step = float(constants[model.graph.node[-1].input[1]])
    write_case(
        Path(__file__).parent / name,
        model,
        [(feeds, run_ort(model, feeds))],
        rtol=0,
        atol=1.01 * step,
    )


if __name__ == "__main__":
    network = resnet()
    model, image = quantize(network, "qdq_int8"), (network.sample()["x"] - 128).astype(np.int8)
    take_integers(model, image)
    write("resnet_int8", model, {"input": image})
    network = mobile()
    write("mobile_int8", quantize(network, "qdq_int8"), network.sample())
