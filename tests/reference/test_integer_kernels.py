"""Each integer kernel gives the exact bits: under libtcc, and in assembly on an emulated core."""

import unittest
from itertools import count, product

import numpy as np
from harness import ROUNDS, assert_close, run_onnxc, run_ort
from integer_builds import GOALS, fault_on_core, fault_on_host
from integer_layers import (
    Layer,
    add_conv,
    exact_case,
    random_layer,
    random_window,
    side_by_side,
    windows_of,
)
from machines.cases import generated

TARGETS = ["generic", "simd128", "cortex-m0", "cortex-m4", "cortex-m55", "rv32imc"]

# Core, compiler, its flags, goal, and the number of layers.
BUILDS = [
    ("cortex-m4", "gcc", "-O2", "speed", 80),
    ("cortex-m4", "gcc", "-O0", "ram", 40),
    ("cortex-m4", "gcc", "-Os", "flash", 40),
    ("cortex-m4", "clang-19", "-O2", "flash", 20),
    ("cortex-m4", "clang-19", "-O0", "speed --wait-states 0", 40),
    ("cortex-m4", "clang-19", "-Os", "ram", 20),
    ("cortex-m7", "gcc", "-O2 -fno-omit-frame-pointer -mno-unaligned-access", "ram", 20),
    ("cortex-m55", "clang-19", "-O2", "speed", 60),
    ("cortex-m55", "clang-19", "-O0", "flash", 20),
    ("cortex-m55", "gcc", "-Os", "ram", 20),
    ("cortex-m55", "gcc", "-O0", "speed", 20),
    ("cortex-m0", "gcc", "-O2", "speed", 40),
    ("cortex-m0", "gcc", "-O0", "flash", 20),
    ("cortex-m0", "clang-19", "-Os", "ram", 20),
    ("cortex-m0", "clang-19", "-O0", "speed", 20),
    ("rv32imc", "gcc", "-O2", "speed", 40),
    ("rv32imc", "gcc", "-O0", "ram", 20),
    ("rv32imc", "clang-19", "-Os", "flash", 20),
]


def batches(size):
    """Lists of layers, no two alike."""
    for first in count(0, size):
        yield [random_layer(seed) for seed in range(first, first + size)]


def long_depthwise():
    """The most taps that the DSP assembly takes."""
    layer = Layer("long", np.random.default_rng(1))
    window = {"kernel_shape": [96], "strides": [1], "dilations": [1], "pads": [0, 0]}
    add_conv(layer, (1, 2, 120), 2, 2, window)
    return layer


def large_depthwise(seed):
    """A row's code outgrows the cache, so its last outputs get a loop of their own."""
    layer = Layer(f"large{seed}", np.random.default_rng(seed))
    window = {"kernel_shape": [5, 5], "strides": [1, 1], "dilations": [1, 1], "pads": [2] * 4}
    add_conv(layer, (1, 3, 11 + 6 * seed, 11 + 6 * seed), 3, 3, window)
    return layer


def window_beyond_input():
    layer = Layer("beyond", np.random.default_rng(1))
    window = {"kernel_shape": [3, 3], "strides": [1, 1], "dilations": [1, 1], "pads": [1] * 4}
    add_conv(layer, (1, 256, 2, 2), 2, 1, window)
    return layer


def chained_layers():
    """Deep enough for four filters to share three sums, with every way to end a tile."""
    window = {"kernel_shape": [1], "strides": [1], "dilations": [1], "pads": [0, 0]}
    shapes = product([16, 50, 131], [1, 3, 41], [7, 8, 13, 22])
    layers = []
    for seed, (depth, pixels, filters) in enumerate(shapes):
        layers.append(Layer(f"chained{seed}", np.random.default_rng(seed)))
        add_conv(layers[-1], (1, depth, pixels), filters, 1, window)
    return layers


def strip_layers():
    """Wide enough for neighbouring windows to share a widened strip."""
    layers = []
    for seed in range(30):
        layer = Layer(f"strip{seed}", np.random.default_rng(seed))
        window, sizes = random_window(layer, layer.pick(1, 2, 2), lambda size: size)
        groups = layer.pick(1, 1, 1, 2)
        shape = (layer.pick(1, 1, 2), groups * layer.pick(1, 3, 6, 9), *sizes[:-1], sizes[-1] + 20)
        add_conv(layer, shape, groups * (seed % 10 + 1), groups, window)
        layers.append(layer)
    return layers


def single_frames():
    """Depthwise, as in one hop of a streaming model."""
    layers = []
    for seed, (taps, frames) in enumerate(product([3, 15, 40], [1, 2])):
        window = {"kernel_shape": [taps], "strides": [1], "dilations": [1], "pads": [0, 0]}
        layers.append(Layer(f"frame{seed}", np.random.default_rng(seed)))
        add_conv(layers[-1], (1, 9, taps + frames - 1), 9, 9, window)
    return layers


def symmetric_average():
    """Neither its divisor nor its zero point depends on how many inputs a window has."""
    layer = Layer("average", np.random.default_rng(1))
    window = {"kernel_shape": [3, 3], "strides": [1, 1], "dilations": [1, 1], "pads": [1] * 4}
    x, zero = layer.integers(np.int8, (1, 5, 6, 6)), np.int8(0)
    real = layer.dequantize(layer.feed(x), 1, zero)
    real = layer.apply("AveragePool", real, count_include_pad=1, **window)
    steps = np.rint(windows_of(x, window, 0).mean((4, 5)))
    layer.finish(real, steps, np.int8, zero, may_clip=False)
    return layer


class IntegerKernels(unittest.TestCase):
    def assert_exact(self, layers, options, shapes=None):
        model, feeds, expected = side_by_side(layers, shapes)
        outputs = run_onnxc(model, feeds, options)
        for layer, got, want in zip(layers, outputs, expected, strict=True):
            message = f"{layer.name}: {layer.summary}, with {options}"
            np.testing.assert_array_equal(got, want, message, strict=True)

    def test_expected_values_are_within_a_step_of_onnx_runtime(self):
        model, feeds, expected = side_by_side(next(batches(100)))
        for got, want in zip(run_ort(model, feeds), expected, strict=True):
            assert_close(got, want, atol=1)

    def test_twins_of_every_target_and_goal(self):
        for _, layers in zip(range(2 * ROUNDS), batches(60), strict=False):
            for target in TARGETS:
                for goal in GOALS:
                    self.assert_exact(layers, ["--target", target, "--optimize", goal])

    def test_outputs_that_overwrite_inputs(self):
        """Alone in the arena, a layer overlaps its input as closely as its kernel allows."""
        for seed in range(200 * ROUNDS):
            options = ["--target", TARGETS[seed // 20 % len(TARGETS)], "--io-in-arena"]
            self.assert_exact([random_layer(seed)], [*options, "--optimize", GOALS[seed % 3]])

    def test_sizes_left_to_run_time(self):
        for seed in range(100 * ROUNDS):
            layer = random_layer(seed)
            (name, x), *others = layer.feeds.items()
            axis = seed // 3 % 3
            if others or axis >= x.ndim - 1 or (axis and not layer.is_channels_last):
                continue
            shapes = {name: [*x.shape[:axis], "open", *x.shape[axis + 1 :]]}
            options = ["--target", TARGETS[seed // 20 % len(TARGETS)], "--io-in-arena"]
            bounds = f"open={x.shape[axis] if axis else 1}..{x.shape[axis] + 5}"
            self.assert_exact([layer], [*options, "--dim", bounds], shapes)

    def test_no_undefined_behaviour(self):
        for target, layers in zip(TARGETS * ROUNDS, batches(20), strict=False):
            self.assertEqual(fault_on_host(layers, target, "gcc -O0"), "")

    def test_on_emulated_cores(self):
        seeds = count()
        for core, compiler, flags, goal, size in BUILDS * ROUNDS:
            layers = [random_layer(next(seeds)) for _ in range(size)]
            with self.subTest(core=core, compiler=compiler, flags=flags, first=layers[0].name):
                self.assertEqual(fault_on_core(layers, core, compiler, flags, goal), "")

    def assert_exact_on_m4(self, layers, marks):
        """Each mark in the C shows that a kind of kernel was chosen."""
        options = ["--target", "cortex-m4"]
        with exact_case(layers) as case, generated(case / "model.onnx", options) as source:
            code = source.read_text()
        self.assertEqual([mark for mark in marks if mark not in code], [])
        self.assert_exact(layers, options)
        self.assertEqual(fault_on_core(layers, "cortex-m4", "gcc", "-O2", "speed"), "")
        goal = "speed --wait-states 0"
        self.assertEqual(fault_on_core(layers, "cortex-m7", "clang-19", "-O2", goal), "")

    def test_chained_filters(self):
        tiles = ["4 at a time, with three sums", "8 at a time, with three sums"]
        links = ["w, 0);", "w, 1);"]
        self.assert_exact_on_m4(chained_layers(), [*tiles, *links, "ox_stage_words(staged"])

    def test_wide_strips(self):
        self.assert_exact_on_m4(strip_layers(), ["int16_t *slots = to", "ox_widen_four(slots"])
        for layer in strip_layers():
            self.assert_exact([layer], ["--target", "cortex-m4", "--io-in-arena"])

    def test_depthwise_layers_of_one_frame_and_of_long_rows(self):
        layers = [*single_frames(), *map(large_depthwise, range(3))]
        self.assert_exact_on_m4(layers, ["sum = scaling[2 * c]", "have a loop of their own"])

    def test_rare_layers_build_without_warnings(self):
        layers = [long_depthwise(), window_beyond_input(), symmetric_average()]
        self.assertEqual(fault_on_core(layers, "cortex-m4", "clang-19", "-O0", "speed"), "")
