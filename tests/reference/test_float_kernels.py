"""The float kernels agree with ONNX Runtime: as twins under libtcc, and in each target's code."""

import json
import tempfile
import unittest
from itertools import count, product

import numpy as np
from float_layers import NARROW_FLOATS, Layer, side_by_side
from harness import (
    ROUNDS,
    STRICT,
    ModelTest,
    generate,
    make_model,
    node,
    onnxc,
    run_onnxc,
    run_ort,
    saved_case,
)
from machines import Host
from onnx import TensorProto, save
from outside_tools import core_fault, host_fault

LAYERS_PER_BUILD = 14
TOLERANCES = {"rtol": 1e-4, "atol": 2e-5}
TARGETS = "generic simd128 x86-avx2 x86-avx512 aarch64 cortex-m0 cortex-m4 cortex-m55".split()
GOALS = ["speed", "speed", "ram", "flash"]
# The most for each weight, with its share of the scales.
STORED_BITS = {
    "bf16": 16.1,
    "fp16": 16.1,
    "fp8e4m3fn": 8.2,
    "fp8e5m2": 8.2,
    "int8": 8.2,
    "int4": 5.1,
}

# Target, compiler, and what runs its programs.
HOST_BUILDS = [
    ("generic", "gcc", ""),
    ("simd128", "gcc", ""),
    ("x86-avx2", "gcc -mavx2 -mfma -mf16c", ""),
    ("x86-avx512", "gcc -march=skylake-avx512", ""),
    ("aarch64", "aarch64-linux-gnu-gcc -static", "qemu-aarch64"),
]
BOARD_BUILDS = [("cortex-m4", "gcc"), ("cortex-m55", "gcc"), ("cortex-m55", "clang-19")]


def options_for(seed):
    goal = GOALS[seed // len(TARGETS) % len(GOALS)]
    return ["--target", TARGETS[seed % len(TARGETS)], "--optimize", goal, "--io-in-arena"]


def with_layers(builds, first_seed):
    """Pairs each build with layers of its own."""
    seeds = count(first_seed)
    for build in builds * ROUNDS:
        yield build, [Layer(next(seeds)) for _ in range(LAYERS_PER_BUILD)]


def case_of(layers):
    model, feeds, expected = side_by_side(layers)
    return saved_case(model, [(feeds, expected)], **TOLERANCES)


def host_compiler(target):
    """Turns the target's own code on, or skips the test if this machine could not run it."""
    compiler = next(build[1] for build in HOST_BUILDS if build[0] == target)
    Host(compiler, target).require()
    return compiler


class Sweep(unittest.TestCase):
    def assert_agree(self, layers, options, shapes=None):
        model, feeds, expected = side_by_side(layers, shapes)
        for layer, got, want in zip(
            layers, run_onnxc(model, feeds, options), expected, strict=True
        ):
            self.assertEqual(got.shape, want.shape)
            np.testing.assert_allclose(got, want, **TOLERANCES, err_msg=f"{options} {layer}")

    def test_twins_of_every_target_and_goal(self):
        """Alone in the arena, a layer overlaps its input as closely as its kernel allows."""
        for seed in range(420 * ROUNDS):
            self.assert_agree([Layer(seed)], options_for(seed))

    def test_sizes_left_to_run_time(self):
        for seed in range(140 * ROUNDS):
            layer = Layer(seed)
            name, x = next(iter(layer.feeds.items()))
            if layer.open_axes:
                axes = {layer.pick(layer.open_axes), layer.pick(layer.open_axes)}
                shape = [f"size{axis}" if axis in axes else n for axis, n in enumerate(x.shape)]
                bounds = [f"--dim=size{axis}=1..{x.shape[axis] + 7}" for axis in axes]
                self.assert_agree([layer], options_for(seed) + bounds, {name: shape})

    def test_application_cores(self):
        """As strict C99, and under the sanitizers where they run."""
        for (target, _, runner), layers in with_layers(HOST_BUILDS, 1000):
            with self.subTest(target=target, first=layers[0].name), case_of(layers) as case:
                self.assertEqual(host_fault(case, target, host_compiler(target), runner), "")

    def test_microcontrollers(self):
        for (core, compiler), layers in with_layers(BOARD_BUILDS, 2000):
            with self.subTest(core=core, first=layers[0].name), case_of(layers) as case:
                self.assertEqual(core_fault(case, core, compiler), "")


class Edges(ModelTest):
    def test_infinity_reaches_only_the_windows_that_hold_it(self):
        """Through spare lanes, folded steps and Winograd's transforms."""
        for channels, filters, groups in [(3, 8, 1), (33, 3, 1), (32, 32, 1), (5, 5, 5)]:
            x = self.floats(1, 12, 12, channels)
            x[0, 5, 6, 0] = np.inf
            nodes = [
                node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
                node("Conv", ["planes", "w"], ["y"], pads=[1] * 4, group=groups),
            ]
            weights = {"w": self.floats(filters, channels // groups, 3, 3)}
            model = make_model(nodes, {"x": x}, constants=weights)
            wanted = np.isfinite(run_ort(model, {"x": x})[0])
            for target in TARGETS:
                (got,) = run_onnxc(model, {"x": x}, ["--target", target])
                np.testing.assert_array_equal(np.isfinite(got), wanted, f"{channels} on {target}")

    def test_whole_numbers_are_summed_exactly(self):
        """ConvInteger needs this, and Winograd's method would round sums so near to 2^24."""
        x = self.rng.integers(200, 256, (1, 48, 12, 12))
        w = self.rng.integers(100, 128, (32, 48, 3, 3))
        windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), axis=(2, 3))
        wanted = np.einsum("ncyxij,fcij->nfyx", windows, w)
        options = ["--target", "x86-avx2"]

        def convolution(operator, image, filters):
            nodes = [node(operator, ["x", "w"], ["y"])]
            return make_model(nodes, {"x": image}, constants={"w": filters})

        fractional = convolution("Conv", x.astype("f4"), w.astype("f4") + 0.5)
        self.assertIn("Winograd", generate(fractional, options))
        for operator, x_type, w_type in [("Conv", "f4", "f4"), ("ConvInteger", "u1", "i1")]:
            model = convolution(operator, x.astype(x_type), w.astype(w_type))
            (got,) = run_onnxc(model, {"x": x.astype(x_type)}, options)
            np.testing.assert_array_equal(got, wanted, operator)

    def test_residuals_at_each_run_time_size(self):
        constants = {"w": self.floats(24, 24, 3, 3) / 15, "v": self.floats(24, 24) / 5}
        nodes = [
            node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
            node("Conv", ["planes", "w"], ["filtered"], pads=[1] * 4),
            node("Transpose", ["filtered"], ["pixels"], perm=[0, 2, 3, 1]),
            node("Add", ["pixels", "x"], ["sum"]),
            node("MatMul", ["sum", "v"], ["mixed"]),
            node("Add", ["mixed", "x"], ["y"]),
        ]
        for width in range(1, 15):
            feeds = {"x": self.floats(1, 5, width, 24)}
            model = make_model(nodes, feeds, constants=constants, shapes={"x": [1, 5, "w", 24]})
            options = ["--target", TARGETS[width % len(TARGETS)], "--io-in-arena", "--dim=w=1..14"]
            self.assert_matches(model, feeds, options, **TOLERANCES)

    def large_layers(self):
        """Too large for the caches, and each worth several threads."""
        feeds = {"image": self.floats(1, 40, 33, 35), "rows": self.floats(500, 600)}
        feeds |= {"a": self.floats(4, 50, 60), "b": self.floats(4, 60, 70) / 8}
        constants = {"square": self.floats(50, 40, 3, 3) / 19, "each": self.floats(40, 1, 3, 3)}
        constants |= {"wide": self.floats(600, 330) / 24, "point": self.floats(24, 40, 1, 1) / 6}
        nodes = [
            node("Conv", ["image", "square"], ["winograd"], pads=[1] * 4),
            node("Conv", ["image", "square"], ["strided"], pads=[1] * 4, strides=[2, 2]),
            node("Conv", ["image", "each"], ["depthwise"], pads=[1] * 4, group=40),
            node("Conv", ["image", "point"], ["pointwise"]),
            node("MatMul", ["rows", "wide"], ["blocked"]),
            node("MatMul", ["a", "b"], ["batched"]),
        ]
        return make_model(nodes, feeds, [n.output[0] for n in nodes], constants), feeds

    def test_threads_change_no_bit_and_need_no_openmp(self):
        model, feeds = self.large_layers()
        options = ["--target", "x86-avx2", "--threads", "3"]
        self.assertGreaterEqual(generate(model, options).count("OX_PARALLEL(3, "), 6)
        compiler = f"{host_compiler('x86-avx2')} -O1 {STRICT}"
        alone = run_onnxc(model, feeds, [*options, "--cc", compiler])
        shared = run_onnxc(model, feeds, [*options, "--cc", f"{compiler} -fopenmp"])
        for one, many, want in zip(alone, shared, run_ort(model, feeds), strict=True):
            np.testing.assert_allclose(one, want, **TOLERANCES)
            np.testing.assert_array_equal(many, one)


class NarrowWeights(ModelTest):
    def test_every_code_decodes_exactly(self):
        """Finite codes take a quicker way than those that share a tensor with a NaN."""
        nodes, constants, expected = [], {}, []
        for dtype in NARROW_FLOATS:
            codes = np.arange(256 ** np.dtype(dtype).itemsize).astype(
                f"u{np.dtype(dtype).itemsize}"
            )
            values = codes.view(dtype)
            with np.errstate(invalid="ignore"):
                sizes = np.abs(values.astype("f4"))
            for chosen in (values, values[sizes < np.inf], values[sizes <= 240]):
                k = len(expected)
                constants[f"codes{k}"] = np.resize(chosen, (1, max(chosen.size, 2048)))
                nodes.append(node("Cast", [f"codes{k}"], [f"w{k}"], to=TensorProto.FLOAT))
                nodes.append(node("MatMul", ["x", f"w{k}"], [f"y{k}"]))
                with np.errstate(invalid="ignore"):
                    expected.append(constants[f"codes{k}"].astype("f4"))
        feeds = {"x": np.ones((1, 1), "f4")}
        model = make_model(nodes, feeds, [f"y{k}" for k in range(len(expected))], constants)
        twins = [("cortex-m4", False), ("aarch64", False)]
        for target, is_compiled in twins + [(target, True) for target in TARGETS[:3]]:
            with self.subTest(target):
                compiler = ["--cc", f"{host_compiler(target)} -O0"] if is_compiled else []
                outputs = run_onnxc(model, feeds, ["--target", target, *compiler])
                for got, want in zip(outputs, expected, strict=True):
                    np.testing.assert_array_equal(got, want)

    def test_weights_that_pass_through_a_narrow_float_are_rounded_to_it(self):
        codes = self.rng.integers(-128, 128, (1, 4096)).astype("i1")
        for dtype in NARROW_FLOATS[:2]:
            scales = np.exp2(self.rng.uniform(-22, 5, 4096)).astype(dtype)
            nodes = [
                node("DequantizeLinear", ["codes", "scales"], ["narrow"]),
                node("Cast", ["narrow"], ["w"], to=TensorProto.FLOAT),
                node("MatMul", ["x", "w"], ["y"]),
            ]
            feeds = {"x": np.ones((1, 1), "f4")}
            model = make_model(nodes, feeds, constants={"codes": codes, "scales": scales})
            wanted = (codes * scales.astype("f4")).astype(dtype).astype("f4")
            for target in TARGETS:
                (got,) = run_onnxc(model, feeds, ["--target", target])
                np.testing.assert_array_equal(got, wanted, target)

    def test_they_stay_narrow_in_flash_and_take_no_ram(self):
        feeds = {"x": self.floats(1, 128, 4, 4)}
        constants = {"filters": self.floats(128, 128, 3, 3), "matrix": self.floats(512, 256)}
        nodes = [
            node("Conv", ["x", "filters"], ["image"]),
            node("Flatten", ["image"], ["row"]),
            node("MatMul", ["row", "matrix"], ["y"]),
        ]
        count = sum(array.size for array in constants.values())
        with tempfile.TemporaryDirectory() as name:
            save(make_model(nodes, feeds, constants=constants), path := f"{name}/model.onnx")
            for target, (stored, bits) in product(TARGETS, STORED_BITS.items()):
                options = ["--target", target, "--store-weights", stored]
                sizes = json.loads(onnxc("info", path, "--json", *options).stdout)
                self.assertLess(sizes["weight_bytes"] * 8 / count, bits, options)
                self.assertLess(sizes["arena_bytes"], feeds["x"].nbytes * 2, options)
