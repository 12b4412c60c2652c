"""Integer layers round halfway cases to even, as ONNX does, on every target."""

import unittest

import numpy as np
from harness import ModelTest, make_model, node, run_reference

TARGETS = "generic simd128 x86-avx2 aarch64 cortex-m0 cortex-m4 cortex-m55 rv32imc".split()


def between_quantizers(layer, feeds, scales, output_scale, constants=None, dtype=np.int8):
    """`layer` reads each feed's name with a d before it, and writes `real`."""
    constants = dict(constants or {}) | {"sy": np.float32(output_scale), "zy": dtype(3)}
    nodes = []
    for name, scale in scales.items():
        given = feeds.get(name, constants.get(name))
        constants |= {f"s{name}": np.float32(scale), f"z{name}": given.dtype.type(name in feeds)}
        nodes.append(node("DequantizeLinear", [name, f"s{name}", f"z{name}"], [f"d{name}"]))
    nodes += [layer, node("QuantizeLinear", ["real", "sy", "zy"], ["y"])]
    return make_model(nodes, feeds, constants=constants)


class TiesTest(ModelTest):
    def small(self, *shape, dtype=np.int8, most=6):
        return self.rng.integers(-most, most + 1, shape).astype(dtype)

    def check(self, layer, feeds, scales, output_scales=(1, 3), **more):
        """A scale of 3 has ties too, but no multiplier is exactly its reciprocal."""
        for scale in output_scales:
            model = between_quantizers(layer, feeds, scales, scale, **more)
            for target in TARGETS:
                with self.subTest(target=target, scale=scale):
                    self.assert_matches(model, feeds, ["--target", target], run_reference, atol=0)

    def test_convolutions(self):
        for groups, dtype in [(1, np.int8), (8, np.int8), (1, np.int16)]:
            layer = node("Conv", ["dx", "dw"], ["real"], group=groups, pads=[1] * 4)
            feeds, w = {"x": self.small(1, 8, 5, 5, dtype=dtype)}, self.small(8, 8 // groups, 3, 3)
            self.check(layer, feeds, {"x": 0.5, "w": 0.5}, constants={"w": w}, dtype=dtype)

    def test_arithmetic(self):
        for operator in ["Add", "Sub", "Mul"]:
            for dtype in [np.int8, np.int16]:
                feeds = {name: self.small(100, dtype=dtype, most=20) for name in "ab"}
                layer = node(operator, ["da", "db"], ["real"])
                self.check(layer, feeds, {"a": 0.5, "b": 0.25}, dtype=dtype)

    def test_product_of_activations(self):
        feeds = {"a": self.small(2, 9, 7), "b": self.small(2, 7, 8)}
        self.check(node("MatMul", ["da", "db"], ["real"]), feeds, {"a": 0.5, "b": 0.5})

    def test_average_with_another_scale(self):
        layer = node("AveragePool", ["dx"], ["real"], kernel_shape=[2, 2], pads=[1] * 4)
        self.check(layer, {"x": self.small(1, 9, 6, 6, most=100)}, {"x": 2})

    def test_linear_resize(self):
        layer = node("Resize", ["dx", "", "factors"], ["real"], mode="linear")
        feeds, constants = {"x": self.small(1, 2, 5, 5)}, {"factors": np.float32([1, 1, 2, 2])}
        self.check(layer, feeds, {"x": 4}, [1], constants=constants)

    def test_slopes_by_channel(self):
        layer, slopes = node("PRelu", ["dx", "slopes"], ["real"]), np.float32([0.5, 0.25, 1.5])
        feeds = {"x": self.small(40, 3, most=60)}
        self.check(layer, feeds, {"x": 0.5}, [1], constants={"slopes": slopes})

    def test_softmax_of_equal_logits(self):
        feeds = {"x": np.zeros((1, 512), np.int8)}
        self.check(node("Softmax", ["dx"], ["real"]), feeds, {"x": 0.1}, [1 / 256])

    def test_softmax_of_16_bits_is_within_a_step(self):
        feeds = {"x": self.small(50, 4, dtype=np.int16, most=2000)}
        for scale in [3.83459e-06, 1 / 65535, 2.1e-6]:
            layer = node("Softmax", ["dx"], ["real"])
            model = between_quantizers(layer, feeds, {"x": 2**-12}, scale, dtype=np.uint16)
            self.assert_matches(model, feeds, oracle=run_reference, atol=1)


if __name__ == "__main__":
    unittest.main()
