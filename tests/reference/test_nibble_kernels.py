"""Layers with 4-bit weights give the exact bits, and their weights stay two to a byte."""

import json
import tempfile
import unittest

import ml_dtypes
import numpy as np
import onnx
from harness import assert_close, make_model, onnxc, run_onnxc
from integer_builds import GOALS, SIMD_BUILDS, SIMD_TARGETS, fault_on_core, fault_on_host
from integer_layers import nibble_layer, side_by_side
from quantized_networks import Network

TARGETS = ["generic", "simd128", "cortex-m0", "cortex-m4", "cortex-m55", "rv32imc", *SIMD_TARGETS]
BUILDS = [
    ("cortex-m0", "gcc", "-O2", "speed"),
    ("cortex-m0", "clang-19", "-Os", "flash"),
    ("cortex-m4", "gcc", "-O2", "speed"),
    ("cortex-m55", "clang-19", "-O2", "ram"),
    ("rv32imc", "gcc", "-O2", "speed"),
]


def layers_for(index, count):
    return [nibble_layer(seed) for seed in range(index * count, (index + 1) * count)]


def dense_layer(depth, filters):
    n, zero = Network(), np.int8(0)
    codes = n.rng.integers(-8, 8, (depth, filters)).astype(ml_dtypes.int4)
    x = n("DequantizeLinear", "x", np.float32(0.1), zero)
    y = n("MatMul", x, n("DequantizeLinear", codes, np.float32(0.01)))
    y = n("QuantizeLinear", y, np.float32(0.1), zero)
    return make_model(n.nodes, {"x": np.zeros((1, depth), np.int8)}, [y], n.constants)


class NibbleKernels(unittest.TestCase):
    def test_every_target_under_libtcc(self):
        for index, target in enumerate(TARGETS):
            layers = layers_for(index, 25)
            model, feeds, wanted = side_by_side(layers)
            got = run_onnxc(model, feeds, ["--target", target, "--optimize", GOALS[index % 3]])
            for layer, y, want in zip(layers, got, wanted, strict=True):
                with self.subTest(layer.summary, target=target):
                    assert_close(y, want)

    def test_emulated_cores(self):
        for index, build in enumerate(BUILDS):
            with self.subTest(build):
                self.assertFalse(fault_on_core(layers_for(index, 10), *build))

    def test_vector_instructions(self):
        self.assertFalse(fault_on_host(layers_for(0, 5), *SIMD_BUILDS[0]))

    def test_weights_stay_packed(self):
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(dense_layer(256, 64), file.name)
            for target in TARGETS:
                done = onnxc("info", file.name, "--target", target, "--json")
                (layer,) = json.loads(done.stdout)["layers"]
                with self.subTest(target):
                    self.assertEqual((layer["kernel"], layer["tuned"]), ("dense", True))
                    self.assertLess(layer["weight_bytes"], 0.55 * 256 * 64)
