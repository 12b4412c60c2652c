"""Winograd's method gives the exact bits of a direct integer convolution."""

import unittest
from itertools import count, islice

import numpy as np
from harness import ROUNDS, assert_close, generate, run_ort
from integer_builds import assert_exact, fault_on_core, fault_on_host
from integer_layers import Layer, add_conv, convolve, round_to_even, side_by_side

TARGETS = ["cortex-m0", "cortex-m4", "rv32imc"]
WINDOW = {"kernel_shape": [3, 3], "strides": [1, 1], "dilations": [1, 1], "pads": [1] * 4}
BUILDS = [
    ("cortex-m4", "gcc", "-O2"),
    ("cortex-m4", "clang-19", "-O0"),
    ("cortex-m7", "gcc", "-Os -mno-unaligned-access"),
    ("cortex-m0", "gcc", "-O2"),
    ("cortex-m0", "clang-19", "-Os"),
    ("rv32imc", "gcc", "-O2"),
]


def takes_winograd(layer, target, goal="speed"):
    model, _, _ = side_by_side([layer])
    return "winograd_1" in generate(model, ["--target", target, "--optimize", goal])


def random_layer(seed):
    layer = Layer(f"layer{seed}", np.random.default_rng(seed))
    pads = layer.pick([1] * 4, [0] * 4, [layer.pick(0, 1, 2, 3) for _ in range(4)])
    sizes = [layer.pick(4, 5, 7, 8, 11, 14) for _ in range(2)]
    shape = (layer.pick(1, 1, 2), layer.pick(5, 8, 11, 12, 16, 18, 23, 32, 36), *sizes)
    add_conv(layer, shape, layer.pick(16, 19, 30, 41, 48), 1, WINDOW | {"pads": pads})
    return layer


def layers_for(target, size, first=0):
    """Layers for which the kernel is chosen."""
    seeds = range(first, first + 100 * size)
    chosen = (layer for layer in map(random_layer, seeds) if takes_winograd(layer, target))
    layers = list(islice(chosen, size))
    assert len(layers) == size, f"{target} seldom takes Winograd's method"
    return layers


def extreme_layer(depth):
    """Its inputs and weights are at their limits, and line up for the largest sums."""
    layer = Layer("extreme", np.random.default_rng(depth))
    x = np.full((1, depth, 24, 24), 255, np.uint8)
    x[:, :, 12:] *= layer.rng.integers(0, 2, (12, 24), np.uint8)
    signs = layer.rng.integers(0, 2, (32, 1, 3, 3))
    signs[0], signs[1] = 0, 1
    weights = np.repeat(signs * 255 - 128, depth, 1).astype(np.int8)
    real = layer.apply(
        "Conv",
        layer.dequantize(layer.feed(x, True), 1, np.uint8(0)),
        layer.dequantize(layer.constant(weights), 2**-19, np.int8(0)),
        **WINDOW,
    )
    sums = convolve(x.astype(np.int64), weights.astype(np.int64), WINDOW, 1)
    layer.finish(real, round_to_even(sums, 19), np.uint8, np.uint8(128), may_clip=False)
    layer.move_channels_last()
    return layer


class IntegerWinograd(unittest.TestCase):
    def test_expected_values_are_within_a_step_of_onnx_runtime(self):
        model, feeds, expected = side_by_side([*map(random_layer, range(8)), extreme_layer(128)])
        for got, want in zip(run_ort(model, feeds), expected, strict=True):
            assert_close(got, want, atol=1)

    def test_twins_with_outputs_that_overwrite_inputs(self):
        for target, first in zip(TARGETS, count(0, 1000), strict=False):
            for layer in layers_for(target, 10 * ROUNDS, first):
                assert_exact(layer, ["--target", target, "--io-in-arena"])

    def test_batch_left_to_run_time(self):
        for layer in layers_for("cortex-m4", 4):
            ((name, x),) = layer.feeds.items()
            options = ["--target", "cortex-m4", "--io-in-arena", "--dim", "open=1..3"]
            assert_exact(layer, options, {name: ["open", *x.shape[1:]]})

    def test_largest_sums(self):
        deepest, too_deep = extreme_layer(128), extreme_layer(132)
        for target in TARGETS:
            self.assertTrue(takes_winograd(deepest, target))
            self.assertFalse(takes_winograd(too_deep, target))
        self.assertEqual(fault_on_host([deepest], "rv32imc", "gcc -O1"), "")
        for core in TARGETS[:2]:
            self.assertEqual(fault_on_core([deepest], core, "gcc", "-O2", "speed"), "")

    def test_goals_that_save_memory_do_without(self):
        (layer,) = layers_for("cortex-m4", 1)
        for goal in ["ram", "flash"]:
            self.assertFalse(takes_winograd(layer, "cortex-m4", goal))

    def test_no_undefined_behaviour(self):
        for target in ["cortex-m4", "rv32imc"]:
            self.assertEqual(fault_on_host(layers_for(target, 4), target, "gcc -O0"), "")

    def test_on_emulated_cores(self):
        for (core, compiler, flags), first in zip(BUILDS * ROUNDS, count(0, 100), strict=False):
            with self.subTest(core=core, compiler=compiler, flags=flags):
                layers = layers_for(core, 5, first)
                self.assertEqual(fault_on_core(layers, core, compiler, flags, "speed"), "")


if __name__ == "__main__":
    unittest.main()
