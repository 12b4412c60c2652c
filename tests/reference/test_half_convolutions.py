"""Convolutions in fp16 and bf16 round where ONNX says, whichever method they take."""

import unittest

import numpy as np
from harness import assert_close, generate, make_model, node, onnxc, run_onnxc, saved_case
from integer_layers import convolve
from machines.sweeps import AVX2
from ml_dtypes import bfloat16, finfo
from onnx import TensorProto
from outside_tools import host_fault

WINDOW = {"kernel_shape": [3, 3], "strides": [1, 1], "dilations": [1, 1], "pads": [1] * 4}
AVX2_TARGET = ["--target", "x86-avx2"]


def convolution(dtype, x=None):
    """A model, its input, and its result from float64 sums."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1, 32, 12, 12)).astype(dtype) if x is None else x
    w = (rng.standard_normal((24, 32, 3, 3)) / 16).astype(dtype)
    model = make_model([node("Conv", ["x", "w"], ["y"], **WINDOW)], {"x": x}, ["y"], {"w": w})
    return model, {"x": x}, convolve(x.astype("f8"), w.astype("f8"), WINDOW, 1).astype(dtype)


class Winograd(unittest.TestCase):
    def test_results_are_within_one_rounding(self):
        for dtype in np.float16, bfloat16:
            x = convolution(dtype)[1]["x"]
            x[0, 3, 5, 6] = np.inf  # whose neighbours are summed again from the stored filters
            model, feeds, want = convolution(dtype, x)
            self.assertIn("Winograd", generate(model, AVX2_TARGET))
            (got,) = run_onnxc(model, feeds, AVX2_TARGET)
            assert_close(got, want, rtol=float(finfo(dtype).eps), atol=2e-6)

    def test_weights_that_were_narrowed_on_request_stay_small(self):
        model = convolution(np.float32)[0]
        self.assertIn("Winograd", generate(model, AVX2_TARGET))
        self.assertNotIn("Winograd", generate(model, [*AVX2_TARGET, "--store-weights", "fp16"]))


class Rounding(unittest.TestCase):
    def clipped(self, high):
        """A float32 goes to fp16 and back, is clipped, and goes there and back again."""
        x = np.random.default_rng(0).standard_normal(203).astype(np.float32) * 4
        x[:5] = np.nan, np.inf, -1e6, 1e-7, 65520
        nodes = [
            node("Cast", ["x"], ["a"], to=TensorProto.FLOAT16),
            node("Cast", ["a"], ["b"], to=TensorProto.FLOAT),
            node("Min", ["b", "high"], ["c"]),
            node("Cast", ["c"], ["d"], to=TensorProto.FLOAT16),
            node("Cast", ["d"], ["y"], to=TensorProto.FLOAT),
        ]
        with np.errstate(over="ignore"):
            want = np.minimum(x.astype("f2").astype("f4"), high).astype("f2").astype("f4")
        return make_model(nodes, {"x": x}, ["y"], {"high": high}), {"x": x}, want

    def test_only_a_rounding_that_can_change_nothing_is_dropped(self):
        for high, roundings in (np.float32(2.5), 1), (np.float32(2.3), 2):
            model, feeds, want = self.clipped(high)
            with saved_case(model, [(feeds, [want])], rtol=0, atol=0) as case:
                dump = onnxc("info", case / "model.onnx", "--dump-ir", "optimize")
                self.assertEqual((dump.stdout + dump.stderr).count("cast.float16"), roundings)
                self.assertEqual(host_fault(case, "x86-avx2", f"gcc {AVX2}"), "")
            for target in "generic", "simd128", "aarch64":
                assert_close(run_onnxc(model, feeds, ["--target", target])[0], want, rtol=0, atol=0)
