"""Patterns from real exports that have been refused or miscompiled."""

import numpy as np
from harness import ModelTest, generate, make_model, node
from onnx import TensorProto, helper

BATCH = {"options": ["--dim", "n=1..4"]}


def subgraph(nodes, inputs, outputs):
    given = [
        helper.make_tensor_value_info(name, code, None if name == "so_far" else [])
        for name, code in inputs.items()
    ]
    return helper.make_graph(
        nodes, "body", given, map(helper.make_empty_tensor_value_info, outputs)
    )


class HabitTest(ModelTest):
    def check(self, nodes, constants, x, opset=18):
        model = make_model(nodes, {"x": x}, ["y"], constants, opset, {"x": ["n", *x.shape[1:]]})
        self.assert_matches(model, {"x": x}, **BATCH)

    def test_quantised_activation_with_a_run_time_size(self):
        nodes = [
            node("DequantizeLinear", ["x", "scale", "zero"], ["real"]),
            node("LeakyRelu", ["real"], ["active"], alpha=0.25),
            node("QuantizeLinear", ["active", "finer", "zero"], ["y"]),
        ]
        constants = {"scale": np.float32(0.1), "finer": np.float32(0.07), "zero": np.int8(3)}
        self.check(nodes, constants, np.arange(-128, 128, dtype="i1").reshape(2, -1))

    def test_size_from_float_constants(self):
        nodes = [
            node("Pow", ["area", "half"], ["root"]),
            node("Cast", ["root"], ["side"], to=TensorProto.INT64),
            node("Shape", ["x"], ["batch"], end=1),
            node("Concat", ["batch", "side", "side"], ["shape"], axis=0),
            node("Reshape", ["x", "shape"], ["y"]),
        ]
        self.check(nodes, {"area": np.float32([9]), "half": np.float32(0.5)}, self.floats(2, 9))

    def test_loop_that_adds_an_axis_each_step(self):
        steps = [
            node("Gather", ["shape", "i"], ["size"]),
            node("Range", ["zero", "size", "one"], ["positions"]),
            node("Mul", ["so_far", "size"], ["starts"]),
            node("Unsqueeze", ["starts", "last"], ["column"]),
            node("Add", ["column", "positions"], ["next"]),
            node("Identity", ["go"], ["go_on"]),
        ]
        inputs = {"i": TensorProto.INT64, "go": TensorProto.BOOL, "so_far": TensorProto.INT64}
        nodes = [
            node("Shape", ["x"], ["shape"]),
            node(
                "Loop",
                ["three", "", "zero"],
                ["at"],
                body=subgraph(steps, inputs, ["go_on", "next"]),
            ),
            node("Reshape", ["x", "last"], ["flat"]),
            node("Gather", ["flat", "at"], ["y"]),
        ]
        constants = {"zero": 0, "one": 1, "three": 3, "last": [-1]}
        self.check(nodes, constants, self.floats(2, 3, 4))

    def test_size_that_data_decides_has_a_capacity(self):
        nodes = [
            node("ReduceSum", ["x"], ["total"], keepdims=0),
            node("Range", ["zero", "total", "one"], ["y"]),
        ]
        feeds = {"x": np.int64([[3, 40], [500, 7]])}
        model = make_model(nodes, feeds, constants={"zero": 0, "one": 1})
        self.assert_matches(model, feeds)
        self.assert_matches(model, feeds, ["--max-size", "550"])
        self.assert_refused(model, feeds, "capacity", "--max-size", options=["--max-size", "549"])
        self.assert_refused(model, {"x": feeds["x"] * 2}, "room for 1024", "capacity")

    def test_sizes_from_powers_and_running_sums_have_bounds(self):
        nodes = [
            node("Cast", ["x"], ["counts"], to=TensorProto.FLOAT),
            node("CumSum", ["counts", "zero"], ["ends"]),
            node("Gather", ["ends", "last"], ["end"]),
            node("Pow", ["end", "power"], ["grown"]),
            node("Cast", ["grown"], ["size"], to=TensorProto.INT64),
            node("ConstantOfShape", ["size"], ["y"]),
        ]
        constants = {"zero": 0, "last": [-1], "power": np.float32(1.5)}
        self.check(nodes, constants, np.uint8([255, 255, 255, 254]))

    def test_sizes_from_signs_and_remainders_have_bounds(self):
        feeds = {"x": np.int64([-(2**40) - 3])}
        for first in (
            node("Sign", ["x"], ["n"]),
            node("Mod", ["x", "divisor"], ["n"]),
            node("Mod", ["x", "divisor"], ["n"], fmod=1),
        ):
            nodes = [first, node("Abs", ["n"], ["size"]), node("ConstantOfShape", ["size"], ["y"])]
            model = make_model(nodes, feeds, constants={"divisor": [-5]})
            self.assert_matches(model, feeds)
            self.assertRegex(generate(model, file="model.h"), r"Y_COUNT [1-5]\n")

    def test_corners_aligned_to_a_fractional_length(self):
        settings = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
        nodes = [node("Resize", ["x", "", "scales"], ["y"], **settings)]
        constants, x = {"scales": np.float32([1, 1, 0.6, 2])}, self.floats(1, 1, 4, 4)
        for opset in 13, 18, 19, 21:
            self.check(nodes, constants, x, opset=opset)

    def test_unbind(self):
        nodes = [
            node("SplitToSequence", ["x", "one"], ["rows"], keepdims=0),
            node("ConcatFromSequence", ["rows"], ["y"], axis=1, new_axis=1),
        ]
        self.check(nodes, {"one": 1}, self.floats(3, 5))

    def test_split_into_a_run_time_number_of_parts(self):
        nodes = [
            node("SplitToSequence", ["data", "x"], ["parts"]),
            node("SequenceAt", ["parts", "one"], ["y"]),
        ]
        self.check(nodes, {"data": self.floats(6, 2), "one": 1}, np.int64([1, 3, 2]))

    def test_runtime_operator_without_its_import(self):
        feeds = {"x": self.floats(5)}
        model = make_model([node("Gelu", ["x"], ["y"], domain="com.microsoft")], feeds)
        del model.opset_import[1]
        self.assert_matches(model, feeds)
