"""Large matrices that meet a row or two are read as several streams, with the same results."""

import unittest

import numpy as np
from harness import assert_close, generate, make_model, node, run_onnxc, run_ort
from integer_builds import SIMD_BUILDS, SIMD_TARGETS, fault_on_host
from integer_layers import Layer, add_conv, side_by_side

POINTWISE = {"kernel_shape": [1], "strides": [1], "dilations": [1], "pads": [0, 0]}


def integer_layer(seed, pixels, depth, filters):
    layer = Layer(f"layer{seed}", np.random.default_rng(seed), conv_types=(np.int8, np.uint8))
    add_conv(layer, (1, depth, pixels), filters, 1, POINTWISE)
    return layer


class Streams(unittest.TestCase):
    def test_floats(self):
        rng = np.random.default_rng(0)
        # The last is deep enough to be summed in parts.
        for rows, depth, columns in (1, 1001, 150), (2, 2047, 70), (1, 20003, 19):
            feeds = {"x": rng.standard_normal((rows, depth), np.float32)}
            weights = {"w": rng.standard_normal((depth, columns), np.float32) / depth**0.5}
            model = make_model([node("MatMul", ["x", "w"], ["y"])], feeds, ["y"], weights)
            for target in "x86-avx2", "x86-avx512", "aarch64":
                with self.subTest(depth=depth, target=target):
                    self.assertIn("k += share", generate(model, ["--target", target]))
                    (got,) = run_onnxc(model, feeds, ["--target", target])
                    assert_close(got, run_ort(model, feeds)[0], atol=2e-5)

    def test_integers(self):
        forms = [(1, 301, 256), (1, 257, 300), (1, 600, 63), (2, 128, 515)]
        layers = [integer_layer(seed, *form) for seed, form in enumerate(forms)]
        model, feeds, wanted = side_by_side(layers)
        for target in SIMD_TARGETS:
            with self.subTest(target):
                self.assertIn("[stream]", generate(model, ["--target", target]))
                got = run_onnxc(model, feeds, ["--target", target])
                for y, want in zip(got, wanted, strict=True):
                    np.testing.assert_array_equal(y, want, strict=True)
        self.assertEqual(fault_on_host(layers, *SIMD_BUILDS[0]), "")
