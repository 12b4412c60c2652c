"""Layers with 4-bit weights give the exact bits, and their weights stay two to a byte."""

import json
import tempfile
import unittest
from itertools import cycle

import ml_dtypes
import numpy as np
import onnx
from harness import assert_close, make_model, onnxc, run_onnxc, run_ort, saved_case
from integer_builds import GOALS, SIMD_BUILDS, SIMD_TARGETS, fault_on_core, fault_on_host
from integer_layers import nibble_layer, side_by_side
from outside_tools import core_fault, host_fault
from quantized_networks import Network

TARGETS = ["generic", "simd128", "cortex-m0", "cortex-m4", "cortex-m55", "rv32imc", *SIMD_TARGETS]
BUILDS = [
    ("cortex-m0", "gcc", "-O2", "speed"),
    ("cortex-m0", "clang-19", "-Os", "flash"),
    ("cortex-m4", "gcc", "-O2", "speed"),
    ("cortex-m55", "clang-19", "-O2", "ram"),
    ("rv32imc", "gcc", "-O2", "speed"),
]


# Rows, depth, filters, block, and whether each block has a zero point.
BLOCK_FORMS = [
    (3, 70, 37, 16, True),
    (2, 300, 33, 128, True),
    (1, 96, 40, 32, False),
    (5, 64, 128, 32, False),
    (2, 128, 3, 64, False),
]


def layers_for(index, count):
    return [nibble_layer(seed) for seed in range(index * count, (index + 1) * count)]


def dense_layer(depth, filters, dtype=np.int8):
    n, zero = Network(), dtype(0)
    codes = n.rng.integers(-8, 8, (depth, filters)).astype(ml_dtypes.int4)
    x = n("DequantizeLinear", "x", np.float32(0.1), zero)
    y = n("MatMul", x, n("DequantizeLinear", codes, np.float32(0.01)))
    y = n("QuantizeLinear", y, np.float32(0.1), zero)
    return make_model(n.nodes, {"x": np.zeros((1, depth), dtype)}, [y], n.constants)


def only_layer(model, target):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(model, file.name)
        done = onnxc("info", file.name, "--target", target, "--json")
    (layer,) = json.loads(done.stdout)["layers"]
    return layer


def block_layer(rows, depth, filters, block, has_zeros, level=4):
    """A MatMulNBits, its input, and its result if each block of that is rounded to int8."""
    n, blocks = Network(), -(-depth // block)
    x, bias, scales = n.random(rows, depth), n.random(filters), n.random(filters, blocks) / 8
    x[0, :block] = 0
    codes = n.rng.integers(0, 16, (filters, blocks, block), np.uint8)
    zeros = n.rng.integers(0, 16, (filters, blocks + blocks % 2), np.uint8)
    if rows > 1:  # the largest products
        x[1], codes[:2], zeros[:2] = -1, 15, 0
    packed = [v[..., ::2] | v[..., 1::2] << 4 for v in (codes, zeros)]
    sizes = {"K": depth, "N": filters, "bits": 4, "block_size": block, "accuracy_level": level}
    inputs = "x", packed[0], scales, packed[1] if has_zeros else "", "", bias
    y = n("Relu", n("MatMulNBits", *inputs, domain="com.microsoft", **sizes))

    parts = np.pad(x, [(0, 0), (0, blocks * block - depth)]).reshape(rows, blocks, block)
    largest = abs(parts).max(2, keepdims=True)
    rounded = np.rint(parts * (127 / np.maximum(largest, np.float32(1e-9)))) * largest / 127
    weights = (codes - (zeros[:, :blocks, None] * 1.0 if has_zeros else 8.0)) * scales[..., None]
    want = np.maximum(np.einsum("rbk,fbk->rf", rounded, weights) + bias, 0).astype(np.float32)
    return make_model(n.nodes, {"x": x}, [y], n.constants), {"x": x}, want


class Blocks(unittest.TestCase):
    def test_inputs_are_rounded_a_block_at_a_time(self):
        for form in BLOCK_FORMS:
            model, feeds, want = block_layer(*form)
            assert_close(run_ort(model, feeds)[0], want, atol=0.01 * want.max())
            for target in ["rv32imc", *SIMD_TARGETS]:
                with self.subTest(form, target=target):
                    assert_close(run_onnxc(model, feeds, ["--target", target])[0], want, atol=1e-4)

    def test_vector_instructions(self):
        for build, form in zip(SIMD_BUILDS, cycle(BLOCK_FORMS), strict=False):
            model, feeds, want = block_layer(*form)
            with self.subTest(build), saved_case(model, [(feeds, [want])], atol=1e-4) as case:
                self.assertFalse(host_fault(case, *build))

    def test_rows_left_to_run_time(self):
        for rows in 1, 4, 5:
            model, feeds, want = block_layer(rows, 70, 37, 32, True)
            model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
            options = ["--target", "x86-avx2", "--dim", "rows=1..6"]
            assert_close(run_onnxc(model, feeds, options)[0], want, atol=1e-4)

    def test_a_nan_spoils_its_row_alone(self):
        model, feeds, _ = block_layer(3, 70, 37, 32, True)
        feeds["x"][2, 40] = np.nan
        for target in "rv32imc", "x86-avx2":
            (got,) = run_onnxc(model, feeds, ["--target", target])
            self.assertEqual(np.isnan(got).sum(1).tolist(), [0, 0, 37])

    def test_on_an_emulated_core(self):
        model, feeds, want = block_layer(3, 70, 37, 32, True)
        with saved_case(model, [(feeds, [want])], atol=1e-4) as case:
            self.assertFalse(core_fault(case, "cortex-m0", "gcc", "-O2", []))

    def test_other_levels_keep_float_inputs(self):
        model, feeds, _ = block_layer(3, 64, 40, 32, True, level=1)
        got = run_onnxc(model, feeds, ["--target", "cortex-m0"])[0]
        assert_close(got, run_ort(model, feeds)[0])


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
        for target in TARGETS:
            layer = only_layer(dense_layer(256, 64), target)
            with self.subTest(target):
                self.assertEqual((layer["kernel"], layer["tuned"]), ("dense", True))
                self.assertLess(layer["weight_bytes"], 0.55 * 256 * 64)

    def test_long_sums_of_16_bit_inputs_stay_on_a_tuned_kernel(self):
        self.assertTrue(only_layer(dense_layer(4096, 8, np.int16), "cortex-m4")["tuned"])
