"""The integer kernels that only x86 has give the exact bits, at the limits of their methods too.

test_simd_integer_kernels.py sweeps them among the rest.
"""

import re
import unittest
from itertools import cycle, islice

import numpy as np
from harness import ROUNDS, generate
from integer_builds import SIMD_BUILDS, assert_exact, fault_on_host
from integer_layers import Layer, add_conv, convolve, round_to_even, side_by_side

TARGETS = ["x86-avx2", "x86-avx512+novnni"]
BUILDS = [build for build in SIMD_BUILDS if build[0].startswith("x86")]
MARKS = {"F(2x2": "F2", "F(4x4": "F4", "ox_vi_pick": "matched", "ox_add_pair": "paired"}


def window(size, stride=1, pads=None):
    shape = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "dilations": [1, 1]}
    return shape | {"pads": pads or [size // 2] * 4}


def method(layer, target="x86-avx2", goal="speed"):
    source = generate(side_by_side([layer])[0], ["--target", target, "--optimize", goal])
    found = re.search("|".join(map(re.escape, MARKS)), source)
    return MARKS[found[0]] if found else "plain"


def square_layer(seed):
    layer = Layer(f"square{seed}", np.random.default_rng(seed))
    pads = layer.pick([1] * 4, [0] * 4, [layer.pick(0, 1, 2, 3) for _ in range(4)])
    sizes = [layer.pick(4, 6, 7, 10, 13, 16, 33) for _ in range(2)]
    shape = (layer.pick(1, 1, 2), layer.pick(13, 16, 23, 32, 40), *sizes)
    add_conv(layer, shape, layer.pick(8, 16, 19, 32, 41, 72), 1, window(3, pads=pads))
    return layer


def layers_by(wanted, count, target="x86-avx2"):
    chosen = (layer for layer in map(square_layer, range(400)) if method(layer, target) == wanted)
    layers = list(islice(chosen, count))
    assert len(layers) == count, f"{target} seldom takes {wanted}"
    return layers


def layer_of(x, weights, zero=0):
    """A convolution of uint8 inputs, whose largest sum just fits its output."""
    layer, shape = Layer("given", np.random.default_rng(0)), window(weights.shape[-1])
    sums = convolve(x.astype(np.int64), weights.astype(np.int64) - zero, shape, 1)
    bits = int(abs(sums).max()).bit_length() - 7
    factor = 2**20 - 1  # a power of two would make ties, which take a path of their own
    real = layer.apply(
        "Conv",
        layer.dequantize(layer.feed(x, True), 1, np.uint8(0)),
        layer.dequantize(
            layer.constant(weights), factor / 2 ** (20 + bits), weights.dtype.type(zero)
        ),
        **shape,
    )
    steps = round_to_even(sums * factor, 20 + bits)
    layer.finish(real, steps, np.uint8, np.uint8(128), may_clip=False)
    layer.move_channels_last()
    return layer


def extreme_layer(depth, dtype=np.int8, zero=0):
    """Its inputs and weights are at their limits, and line up for the largest transforms."""
    rng, limits = np.random.default_rng(depth), np.iinfo(dtype)
    x = np.full((1, depth, 16, 16), 255, np.uint8)
    x[:, :, 6:] *= rng.integers(0, 2, (10, 16), np.uint8)
    signs = rng.integers(0, 2, (16, 1, 3, 3))
    signs[0], signs[1] = 0, 1
    weights = np.repeat(np.where(signs, limits.max, limits.min), depth, 1).astype(dtype)
    return layer_of(x, weights, zero)


class Winograd(unittest.TestCase):
    def test_twins(self):
        for target in TARGETS:
            for wanted in "F2", "F4":
                for layer in layers_by(wanted, 4 * ROUNDS, target):
                    assert_exact(layer, ["--target", target, "--io-in-arena"])

    def test_intrinsics(self):
        layers = layers_by("F2", 2) + layers_by("F4", 3)
        for build in BUILDS:
            with self.subTest(build):
                self.assertEqual(fault_on_host(layers, *build), "")

    def test_sizes_left_to_run_time(self):
        layers = [layer for layer in layers_by("F4", 9) if layer.is_channels_last]
        for layer, axis in zip(layers, cycle(range(3)), strict=False):
            ((name, x),) = layer.feeds.items()
            shapes = {name: [*x.shape[:axis], "open", *x.shape[axis + 1 :]]}
            bounds = f"open={min(x.shape[axis], 3)}..{x.shape[axis] + 9}"
            assert_exact(layer, ["--target", "x86-avx2", "--dim", bounds], shapes)

    def test_threads(self):
        layer = extreme_layer(32)
        self.assertEqual(fault_on_host([layer], "x86-avx2 --threads 2", "gcc -fopenmp", "env"), "")

    def test_large_squares_give_way_before_anything_overflows(self):
        for layer, wanted in [
            (extreme_layer(114), "F4"),  # 114 * 9 * 128 * 255 is just below 2^25
            (extreme_layer(115), "F2"),
            (extreme_layer(32, np.uint8, 28), "F4"),  # 144 * 227 is just below 2^15
            (extreme_layer(32, np.uint8, 27), "F2"),
        ]:
            self.assertEqual(method(layer), wanted)
            self.assertEqual(fault_on_host([layer], *BUILDS[0]), "")

    def test_goals_that_save_memory_do_without(self):
        for goal in "ram", "flash":
            self.assertEqual(method(extreme_layer(32), goal=goal), "plain")


class MatchedPairs(unittest.TestCase):
    def layer(self, weights):
        x = np.full((1, weights.shape[1], 19, 20), 255, np.uint8)
        x[:, :, 2:] = np.random.default_rng(0).integers(0, 256, x[:, :, 2:].shape)
        return layer_of(x, weights.astype(np.int8)[..., None, None])

    def test_no_pair_saturates(self):
        rng = np.random.default_rng(0)
        typical = np.clip(rng.normal(0, 40, (75, 150)), -128, 127)
        at_the_limit = rng.choice([-65, -64, -63, -1, 0, 1, 1, 63, 64, 65], (32, 96))
        # Only the first panel is looked at when the kernel is chosen.
        unmatchable = np.concatenate(
            [typical[:64], np.full((9, 150), 127), np.full((9, 150), -128)]
        )
        idle = np.concatenate([typical[:64], np.zeros((64, 150))])
        for weights in typical, at_the_limit, unmatchable, idle:
            layer = self.layer(weights)
            for target in TARGETS:
                self.assertEqual(method(layer, target), "matched")
                assert_exact(layer, ["--target", target])
            self.assertEqual(fault_on_host([layer], *BUILDS[0]), "")

    def test_weights_that_never_pair_take_wider_inputs(self):
        self.assertEqual(method(self.layer(np.full((32, 64), 127))), "plain")


class PairedDepthwise(unittest.TestCase):
    def test_every_small_window(self):
        layers = []
        for seed, (rows, columns) in enumerate(np.ndindex(5, 7)):
            layer = Layer(f"window{seed}", np.random.default_rng(seed))
            steps = {
                name: [layer.pick(1, 1, 2), layer.pick(1, 1, 2)]
                for name in ("strides", "dilations")
            }
            shape = window(1, pads=[layer.pick(0, 1) for _ in range(4)]) | steps
            channels = layer.pick(4, 16, 21)
            shape["kernel_shape"] = [rows + 1, columns + 1]
            add_conv(layer, (1, channels, 10, layer.pick(13, 22)), channels, channels, shape)
            layers.append(layer)
        self.assertGreater([method(layer) for layer in layers].count("paired"), 25)
        self.assertEqual(fault_on_host(layers, *BUILDS[1]), "")
