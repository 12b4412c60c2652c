"""What the model's opset does not define: later float types, custom operators, newer versions."""

import ml_dtypes
import numpy as np
import onnx
from harness import assert_close, make_model, node, run_onnxc, run_reference
from workspace import WorkspaceTest

BF16, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e5m2


class LaterFloatTypes(WorkspaceTest):
    def test_they_are_computed_and_lowered_as_the_later_opset_has_it(self):
        x, w = np.round(4 * self.floats(1, 3, 4)), np.round(4 * self.floats(2, 3, 2))
        special = np.float32([np.inf, -np.inf, 1.5, 0]).astype(E5M2)
        for operator, inputs, opset, attributes in (
            ("Conv", [x.astype(BF16), w.astype(BF16)], 17, {}),
            ("MaxPool", [x.astype(BF16)], 13, {"kernel_shape": [2]}),
            ("Sin", [x.astype(BF16)], 21, {}),
            ("Transpose", [special], 19, {}),
            ("Pow", [x, np.float64([2])], 11, {}),
        ):
            with self.subTest(operator=operator):
                feeds = {f"x{k}": array for k, array in enumerate(inputs)}
                nodes = [node(operator, list(feeds), ["y"], **attributes)]
                wide = {name: array.astype("f4") for name, array in feeds.items()}
                (want,) = run_reference(make_model(nodes, wide, opset=22), wide)
                model = make_model(nodes, feeds, opset=opset)
                self.assertIn("opset", self.refusal("check", self.save(model), "--strict"))
                self.onnxc("lower", "m.onnx", "-o", "valid.onnx")
                lowered = onnx.load(self.folder / "valid.onnx")
                onnx.shape_inference.infer_shapes(lowered, check_type=True, strict_mode=True)
                for got in run_onnxc(model, feeds), run_reference(lowered, feeds):
                    assert_close(got[0], want.astype(inputs[0].dtype), rtol=0, atol=0)

    def test_equal_is_not_lowered_through_integers(self):
        feeds = {"a": np.float32([1.25, 2, np.nan]), "b": np.float32([1.5, 2, np.nan])}
        model = make_model([node("Equal", ["a", "b"], ["y"])], feeds, opset=9)
        assert_close(run_onnxc(model, feeds)[0], feeds["a"] == feeds["b"])
        self.assertIn("one is 11", self.refusal("lower", self.save(model), "-o", "valid.onnx"))


class CustomOutputs(WorkspaceTest):
    def compile(self, first, status=0):
        nodes = [first, node("Identity", ["t"], ["y"])]
        model = make_model(nodes, {"x": self.floats(2, 3, 5)}, shapes={"x": ["n", 3, 5]})
        options = ["--custom-op", f"{first.op_type}=mine", "--dim", "n=1..2", "-o", "m.c"]
        return self.onnxc(self.save(model), *options, status=status).stderr

    def test_a_known_operator_gives_its_type_and_shape(self):
        for first, kind, count in (
            (node("GlobalMaxPool", ["x"], ["t"]), "float", 6),
            (node("Concat", ["x", "x"], ["t"], axis=0), "float", 60),
            (node("ArgMax", ["x"], ["t"], axis=1), "int64_t", 10),
        ):
            with self.subTest(operator=first.op_type):
                self.assertEqual(self.compile(first), "")
                header = (self.folder / "m.h").read_text()
                self.assertIn(f"Y_COUNT {count}\n", header)
                self.assertRegex(header, rf"int mine\([^)]* {kind} \*y")

    def test_any_other_must_be_declared(self):
        for first in node("Mine", ["x"], ["t"], domain="acme"), node("NonZero", ["x"], ["t"]):
            self.assertIn("value_info", self.compile(first, status=1))


class NewerVersions(WorkspaceTest):
    def model(self, **versions):
        nodes = [node("Binarizer", ["x"], ["y"], domain="ai.onnx.ml")]
        return make_model(nodes, {"x": self.floats(2)}, **versions)

    def test_ir_version(self):
        model = self.model()
        model.ir_version = onnx.IR_VERSION
        self.onnxc("check", self.save(model))
        model.ir_version += 1
        self.assertIn(f"IR version {model.ir_version}", self.refusal("check", self.save(model)))

    def test_ml_opset(self):
        newest = onnx.defs.onnx_ml_opset_version()
        self.onnxc("check", self.save(self.model(ml=newest)))
        message = self.refusal("check", self.save(self.model(ml=newest + 1)))
        self.assertIn(f"ai.onnx.ml that onnxc knows is {newest}", message)
