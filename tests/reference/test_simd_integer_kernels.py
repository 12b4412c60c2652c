"""The integer kernels of application cores give the exact bits, as intrinsics and as twins.

test_integer_kernels.py covers Helium.
"""

import unittest
from itertools import count

import numpy as np
from harness import ROUNDS, generate
from integer_builds import GOALS, SIMD_BUILDS, SIMD_TARGETS, assert_exact, fault_on_host
from integer_layers import (
    Layer,
    add_conv,
    convolve,
    random_layer,
    random_window,
    round_to_even,
    side_by_side,
)


def wide_layer(seed):
    """Enough channels for several vectors and panels, and enough pixels for several bands."""
    layer = Layer(f"wide{seed}", np.random.default_rng(seed))
    size, stride = layer.pick(1, 3), layer.pick(1, 1, 2)
    window = {
        "kernel_shape": [size] * 2,
        "strides": [stride] * 2,
        "dilations": [1, 1],
        "pads": [size // 2] * 4,
    }
    shape = (1, layer.pick(16, 32, 48, 70, 96), layer.pick(1, 7, 20), layer.pick(1, 6, 16))
    if layer.pick(True, False):
        add_conv(layer, shape, shape[1], shape[1], window)
    else:
        add_conv(layer, shape, layer.pick(16, 24, 64, 75, 144), 1, window)
    return layer


def volume_layer(seed):
    layer = Layer(f"volume{seed}", np.random.default_rng(seed))
    window, sizes = random_window(layer, 3, lambda size: size)
    groups = layer.pick(1, 1, 2)
    shape = (layer.pick(1, 2), groups * layer.pick(1, 3), *sizes)
    add_conv(layer, shape, groups * layer.pick(1, 5), groups, window)
    return layer


def mixed_layer(seed):
    """Inputs and outputs of different types, and weights with zero points."""
    layer = Layer(f"mixed{seed}", np.random.default_rng(seed))
    types = np.int8, np.uint8, np.int16, np.uint16
    window, sizes = random_window(layer, 2, lambda size: size)
    groups, depth, filters = layer.pick((1, 5, 21), (19, 1, 19))
    x = layer.integers(layer.pick(*types), (1, groups * depth, *sizes))
    weights = layer.integers(np.uint8, (filters, depth, *window["kernel_shape"]))
    x_zero, zero = layer.integers(x.dtype), np.uint8(120)
    sums = convolve(x.astype(np.int64) - x_zero, weights.astype(np.int64) - zero, window, groups)
    output_type = layer.pick(*types)
    bits = max(int(np.log2(sums.std() + 1)) - 8 * output_type().itemsize + 2, 2)
    operands = (layer.feed(x, True), 1, x_zero), (layer.constant(weights), 2.0**-bits, zero)
    real = layer.apply("Conv", *(layer.dequantize(*o) for o in operands), group=groups, **window)
    layer.finish(real, round_to_even(sums, bits), output_type)
    return layer


def any_layer(seed):
    for period, kind in ((7, wide_layer), (11, mixed_layer), (23, volume_layer)):
        if seed % period == 0:
            return kind(seed)
    return random_layer(seed)


class SimdIntegerKernels(unittest.TestCase):
    def test_twins_while_overwriting_their_inputs(self):
        for seed in range(270 * ROUNDS):
            options = [
                "--target",
                SIMD_TARGETS[seed % len(SIMD_TARGETS)],
                "--optimize",
                GOALS[seed // 3 % 3],
            ]
            assert_exact(any_layer(seed), [*options, "--io-in-arena"])

    def test_sizes_left_to_run_time(self):
        for seed in range(150 * ROUNDS):
            layer = any_layer(seed)
            (name, x), *others = layer.feeds.items()
            axis = seed // 3 % 3
            if others or axis >= x.ndim - 1 or (axis and not layer.is_channels_last):
                continue
            shapes = {name: [*x.shape[:axis], "open", *x.shape[axis + 1 :]]}
            bounds = f"open={x.shape[axis] if axis else 1}..{x.shape[axis] + 5}"
            options = [
                "--target",
                SIMD_TARGETS[seed % len(SIMD_TARGETS)],
                "--io-in-arena",
                "--dim",
                bounds,
            ]
            assert_exact(layer, options, shapes)

    def test_threads(self):
        window = {"kernel_shape": [3, 3], "strides": [1, 1], "dilations": [1, 1], "pads": [1] * 4}
        layers = [Layer(f"large{seed}", np.random.default_rng(seed)) for seed in range(2)]
        add_conv(layers[0], (1, 24, 17, 19), 21, 1, window)
        add_conv(layers[1], (1, 70, 45, 41), 70, 70, window)
        target = "x86-avx2 --threads 2"
        source = generate(side_by_side(layers)[0], ["--target", *target.split()])
        self.assertIn("OX_PARALLEL(2, ", source)
        self.assertEqual(fault_on_host(layers, target, "gcc -fopenmp", "env"), "")

    def test_intrinsics(self):
        seeds = count()
        for build in SIMD_BUILDS * ROUNDS:
            layers = [any_layer(next(seeds)) for _ in range(20)]
            with self.subTest(build=build[1], first=layers[0].name):
                self.assertEqual(fault_on_host(layers, *build), "")
