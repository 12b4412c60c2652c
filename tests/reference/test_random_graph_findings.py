"""Faults that tests/property/miscompiles.py has found, each at its smallest."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import onnx.parser
from harness import STRICT_CC, ModelTest, make_model, node, run_onnxc, run_ort

UNDER_UBSAN = [
    "--target",
    "cortex-m4",
    "--dim",
    "n=1..8",
    "--cc",
    STRICT_CC + " -O0 -fsanitize=undefined",
]


class Findings(ModelTest):
    def test_a_concat_of_one_value_twice_has_no_restrict_pointers_that_alias(self):
        nodes = [node("Neg", ["x"], ["n"]), node("Concat", ["n", "n"], ["y"], axis=0)]
        feeds = {"x": self.floats(2, 11)}
        self.assert_matches(make_model(nodes, feeds), feeds, ["--cc", STRICT_CC])

    def test_a_lookup_table_covers_a_tensor_of_run_time_size(self):
        nodes = [
            node("DequantizeLinear", ["x", "coarse"], ["real"]),
            node("QuantizeLinear", ["real", "fine"], ["y"]),
        ]
        feeds = {"x": self.rng.integers(0, 80, (5, 3), "uint8")}
        constants = {"coarse": np.float32(0.75), "fine": np.float32(0.25)}
        model = make_model(nodes, feeds, constants=constants, shapes={"x": [5, "n"]})
        self.assert_matches(model, feeds, ["--dim", "n=1..7"])

    def test_the_twin_of_a_simd_integer_kernel_draws_no_warning_from_the_optimiser(self):
        nodes = [
            node("DequantizeLinear", ["x", "scale"], ["real"]),
            node("DequantizeLinear", ["codes", "scale"], ["weights"]),
            node("Conv", ["real", "weights"], ["sums"], group=3),
            node("QuantizeLinear", ["sums", "scale", "zero"], ["y"]),
        ]
        feeds = {"x": self.rng.integers(-40, 40, (1, 3, 39, 7), "int8")}
        codes = np.int8([1, -2, 3]).reshape(3, 1, 1, 1)
        constants = {"scale": np.float32(1), "zero": np.int8(0), "codes": codes}
        model = make_model(nodes, feeds, constants=constants)
        self.assert_matches(model, feeds, ["--target", "aarch64", "--cc", STRICT_CC + " -O2"])

    def test_a_resize_that_is_not_larger_is_bounded_by_its_sizes(self):
        settings = {"axes": [2, 3, 4], "keep_aspect_ratio_policy": "not_larger", "mode": "linear"}
        nodes = [node("Resize", ["x", "", "", "sizes"], ["y"], **settings)]
        feeds, constants = {"x": self.floats(1, 13, 2, 9, 5)}, {"sizes": np.int64([1, 5, 11])}
        model = make_model(nodes, feeds, constants=constants, shapes={"x": [1, 13, "n", 9, 5]})
        self.assert_matches(model, feeds, ["--dim", "n=0..5"])

    def test_an_unrolled_loop_keeps_its_annotation_under_ubsan(self):
        nodes = [
            node("DequantizeLinear", ["x", "scale"], ["real"]),
            node("DequantizeLinear", ["codes", "scale", "offset"], ["weights"]),
            node("Conv", ["real", "weights"], ["sums"]),
            node("QuantizeLinear", ["sums", "scale", "offset"], ["y"]),
        ]
        feeds = {"x": self.rng.integers(-2, 3, (1, 19, 3, 8), "int8")}
        codes = self.rng.integers(-128, 128, (7, 19, 1, 1), "int8")
        constants = {"scale": np.float32(1 / 7), "offset": np.int8(5), "codes": codes}
        model = make_model(nodes, feeds, constants=constants, shapes={"x": [1, 19, 3, "n"]})
        self.assert_matches(model, feeds, UNDER_UBSAN)

    def test_so_does_one_whose_length_is_a_quotient(self):
        nodes = [
            node("Slice", ["x", "start", "end", "last", "step"], ["half"]),
            node("DequantizeLinear", ["half", "scale"], ["a"]),
            node("DequantizeLinear", ["other", "scale"], ["b"]),
            node("Add", ["a", "b"], ["sum"]),
            node("QuantizeLinear", ["sum", "scale"], ["y"]),
        ]
        feeds = {"x": self.rng.integers(0, 99, (3, 7), "uint8"), "other": np.uint8([[1], [2], [3]])}
        constants = {"start": [0], "end": [99], "last": [-1], "step": [2], "scale": np.float32(1)}
        model = make_model(nodes, feeds, constants=constants, shapes={"x": [3, "n"]})
        self.assert_matches(model, feeds, UNDER_UBSAN)

    def test_a_shared_relu_of_16_bits_is_exact(self):
        nodes = [
            node("DequantizeLinear", ["x", "scale", "zero"], ["real"]),
            node("Relu", ["real"], ["positive"]),
            node("QuantizeLinear", ["positive", "scale", "zero"], ["y"]),
            node("QuantizeLinear", ["positive", "scale"], ["narrow"]),
        ]
        feeds = {"x": np.arange(-(2**15), 2**15, dtype="int16")}
        constants = {"scale": np.float32(0.1), "zero": np.int16(-42)}
        self.assert_matches(make_model(nodes, feeds, ["y", "narrow"], constants), feeds)

    def test_a_conv_of_a_broadcast_input_declares_no_unused_position(self):
        nodes = [
            node("Expand", ["x", "shape"], ["wide"]),
            node("DequantizeLinear", ["wide", "scale"], ["real"]),
            node("DequantizeLinear", ["codes", "scale"], ["weights"]),
            node("Conv", ["real", "weights"], ["sums"]),
            node("QuantizeLinear", ["sums", "scale", "zero"], ["y"]),
        ]
        feeds = {"x": self.rng.integers(-5, 6, (1, 2, 6, 2, 1), "int8")}
        codes = self.rng.integers(-5, 6, (4, 2, 1, 1, 1), "int8")
        constants = {"shape": [4], "scale": np.float32(1), "zero": np.int8(0), "codes": codes}
        model = make_model(nodes, feeds, constants=constants)
        self.assert_matches(model, feeds, ["--optimize", "ram", "--cc", STRICT_CC])

    def test_a_run_time_zero_in_a_reshape_never_gives_another_shape_than_onnx(self):
        def reshape(x, *sizes):
            nodes = [
                node("Shape", ["x"], ["n"], end=1),
                node("Concat", sizes, ["shape"], axis=0),
                node("Reshape", ["x", "shape"], ["y"]),
            ]
            constants, shapes = {"six": [6], "rest": [-1]}, {"x": ["n", *x.shape[1:-1], "n"]}
            return make_model(nodes, {"x": x}, constants=constants, shapes=shapes), {"x": x}

        options, empty = ["--dim", "n=0..4"], self.floats(0, 6, 0)
        for sizes in ("n", "n", "six"), ("rest", "n"):
            self.assert_matches(*reshape(self.floats(2, 6, 2), *sizes), options)
            self.assertEqual(run_ort(*reshape(empty, *sizes))[0].shape[1], 6)
            self.assert_refused(*reshape(empty, *sizes), "status 1", options=options)
        self.assert_matches(*reshape(empty, "n", "six", "n"), options)

    def test_an_empty_buffer_is_no_alias_of_a_restrict_pointer(self):
        model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
            g (int64 n, float[0] e, float[5] x) => (float[0] f, float[5] y) {
            start = Neg(x)
            f, last = Loop(n, "", e, start) <body = b (int64 i, bool c, float[0] p, float[5] q)
                => (bool d, float[0] p2, float[5] q2) {
                d = Identity(c)
                p2 = Identity(p)
                q2 = Add(q, x) }>
            y = Abs(last) }""")
        feeds = {"n": np.array(2), "e": self.floats(0), "x": self.floats(5)}
        self.assert_matches(model, feeds, ["--cc", STRICT_CC])

    def test_an_instance_of_one_element_is_normalised_to_its_bias(self):
        feeds, bias = {"x": self.floats(7, 3, 1, 1)}, self.floats(3)
        nodes = [node("InstanceNormalization", ["x", "gain", "bias"], ["y"])]
        model = make_model(nodes, feeds, constants={"gain": self.floats(3), "bias": bias})
        (y,) = run_onnxc(model, feeds)
        np.testing.assert_array_equal(y[:, :, 0, 0], np.tile(bias, (7, 1)))

    def test_a_symmetric_resize_settles_ties_as_exact_arithmetic_does(self):
        half = Fraction(1, 2)
        roundings = {
            "round_prefer_floor": lambda x: math.ceil(x - half),
            "round_prefer_ceil": lambda x: math.floor(x + half),
            "floor": math.floor,
            "ceil": math.ceil,
        }
        feeds = {f"x{n}": np.arange(n, dtype="f4") for n in range(2, 30)}
        goals = [np.float32([0.75]), np.float32([2.5]), *np.int64([[3], [11], [13], [26]])]
        for mode, goal in product(roundings, goals):
            how = {"coordinate_transformation_mode": "half_pixel_symmetric", "nearest_mode": mode}
            is_size = goal.dtype == np.int64
            operands = ["", "", "goal"] if is_size else ["", "goal"]
            nodes = [node("Resize", [x, *operands], [f"{x}_resized"], **how) for x in feeds]
            model = make_model(nodes, feeds, [n.output[0] for n in nodes], constants={"goal": goal})
            for n, y in zip(map(len, feeds.values()), run_onnxc(model, feeds), strict=True):
                scale = Fraction(goal.item()) / (n if is_size else 1)
                length = int(n * scale)
                offset = n * half * (1 - length / (n * scale))
                want = [roundings[mode](offset + (i + half) / scale - half) for i in range(length)]
                np.testing.assert_array_equal(y, np.clip(want, 0, n - 1))
