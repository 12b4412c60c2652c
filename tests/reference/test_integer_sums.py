"""Dynamically quantised layers, and quantised ones with float results, stay in integers."""

from itertools import count

import numpy as np
from harness import ROUNDS, ModelTest, generate, make_model, node, run_onnxc
from integer_builds import GOALS, SIMD_BUILDS, SIMD_TARGETS, fault_on_core, fault_on_host
from integer_layers import Layer, convolve, random_weights, random_window, side_by_side


def quantized_input(layer, shape):
    """Its name, the name of a zero point that is given at run time, and their difference."""
    dtype = layer.pick(np.uint8, np.uint8, np.int8)
    x, zero = layer.integers(dtype, shape), layer.integers(dtype)
    return layer.feed(x), layer.feed(zero), x.astype(np.int64) - zero


def matmul_integer(layer):
    depth, width = layer.pick(1, 5, 16, 64, 130, 700), layer.pick(1, 3, 16, 37, 64, 150)
    x, zero, centred = quantized_input(layer, (*layer.pick((1,), (2,), (23,), (2, 5)), depth))
    weights, zeros = random_weights(layer, (width, depth), np.uint8)
    layer.apply("MatMulInteger", x, layer.constant(weights.T), zero, layer.constant(zeros))
    return centred @ (weights.T.astype(np.int64) - zeros)


def conv_integer(layer):
    window, sizes = random_window(layer, layer.pick(1, 2, 2), lambda size: size)
    groups, depth = layer.pick(1, 1, 1, 2), layer.pick(1, 3, 8, 20)
    x, zero, centred = quantized_input(layer, (layer.pick(1, 1, 2), groups * depth, *sizes))
    shape = (groups * layer.pick(1, 6, 19), depth, *window["kernel_shape"])
    weights, zeros = random_weights(layer, shape, np.uint8)
    operands = x, layer.constant(weights), zero, layer.constant(zeros[0])
    layer.apply("ConvInteger", *operands, group=groups, **window)
    return convolve(centred, weights.astype(np.int64) - zeros[0], window, groups)


def random_layer(seed):
    """Scales are powers of two, so that a float result has one right answer too."""
    kind = (matmul_integer, conv_integer)[seed % 2]
    layer = Layer(f"{kind.__name__}{seed}", np.random.default_rng(seed))
    layer.expected = kind(layer).astype(np.int32)
    if layer.pick(True, True, False):
        real = layer.apply("Cast", layer.output, to=1)
        layer.apply("Relu", layer.apply("Mul", real, layer.constant(np.float32(0.25))))
        layer.expected = np.maximum(layer.expected.astype(np.float32) / 4, 0)
    return layer


class IntegerSums(ModelTest):
    def test_twins(self):
        targets = [*SIMD_TARGETS, "cortex-m55"]
        for seed in range(120 * ROUNDS):
            layer = random_layer(seed)
            model, feeds, (want,) = side_by_side([layer])
            options = ["--target", targets[seed // 6 % len(targets)], "--io-in-arena"]
            with self.subTest(layer.name):
                (got,) = run_onnxc(model, feeds, [*options, "--optimize", GOALS[seed % 3]])
                np.testing.assert_array_equal(got, want, strict=True)

    def test_intrinsics(self):
        seeds = count()
        for build in SIMD_BUILDS * ROUNDS:
            layers = [random_layer(next(seeds)) for _ in range(4)]
            with self.subTest(build=build[1]):
                self.assertEqual(fault_on_host(layers, *build), "")

    def test_helium(self):
        layers = [random_layer(seed) for seed in range(8 * ROUNDS)]
        self.assertEqual(fault_on_core(layers, "cortex-m55", "clang-19", "-O2", "speed"), "")

    def dense_layer(self, source):
        """A float result, from a matrix that `source` has quantised as q, scale and zero."""
        nodes = [
            *source,
            node("DequantizeLinear", ["q", "scale", "zero"], ["a"]),
            node("DequantizeLinear", ["w", "scales"], ["b"], axis=1),
            node("Gemm", ["a", "b", "bias"], ["sum"]),
            node("Sin", ["sum"], ["y"]),
        ]
        weights = self.rng.integers(-128, 128, (40, 21)).astype(np.int8)
        return nodes, {"w": weights, "scales": self.floats(21) / 300, "bias": self.floats(21)}

    def test_float_results_with_any_number_of_rows(self):
        nodes, constants = self.dense_layer(
            [node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"])]
        )
        for target in [*SIMD_TARGETS, "cortex-m55"]:
            options = ["--target", target, "--dim", "rows=1..70"]
            for rows in (1, 70):
                feeds = {"x": self.floats(rows, 40)}
                model = make_model(nodes, feeds, constants=constants, shapes={"x": ["rows", 40]})
                self.assert_matches(model, feeds, options)
            self.assertIn("void dense_", generate(model, options))

    def test_a_scale_for_each_row_stays_float(self):
        nodes, constants = self.dense_layer([])
        nodes[0] = node("DequantizeLinear", ["q", "scale"], ["a"], axis=0)
        feeds = {"q": self.rng.integers(0, 256, (3, 40), np.uint8), "scale": self.floats(3) / 100}
        model = make_model(nodes, feeds, constants=constants)
        self.assert_matches(model, feeds, ["--target", "x86-avx2"])
