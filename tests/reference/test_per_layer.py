"""verify --per-layer, and the script that writes its references."""

import shutil

import numpy as np
import onnx
from harness import make_model, node
from onnx import numpy_helper
from workspace import CASES, DIGITS, DIGITS_INT8, RESNET, SEVEN, WorkspaceTest


def weights_by_node(model):
    """The initializer behind the weights of each Conv and Gemm."""
    tensors = {t.name: t for t in model.graph.initializer}
    sources = {n.output[0]: n.input[0] for n in model.graph.node if n.op_type == "DequantizeLinear"}
    nodes = (n for n in model.graph.node if n.op_type in ("Conv", "Gemm"))
    return {n.name: tensors[sources.get(n.input[1], n.input[1])] for n in nodes}


def flip_weight(tensor):
    """The lowest becomes the highest, which a Relu is the least likely to hide."""
    array = numpy_helper.to_array(tensor).copy()
    array.flat[array.argmin()] = array.max()
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


class PerLayerTest(WorkspaceTest):
    def assert_blames_each(self, names, *options):
        path = self.folder / "case/model.onnx"
        original = path.read_bytes()
        self.assertNotIn("differs", self.onnxc("verify", "--per-layer", "case", *options).stdout)
        for name in names:
            with self.subTest(name):
                model = onnx.load_from_string(original)
                flip_weight(weights_by_node(model)[name])
                onnx.save(model, path)
                done = self.onnxc("verify", "--per-layer", "case", *options, status=1)
                self.assertRegex(done.stderr, rf'the first to differ is layer \d+ "{name}"')
                self.assertEqual(done.stdout.count("<- differs"), 1)

    def test_float_layers(self):
        self.make_case(DIGITS, "case", "-i", SEVEN)
        self.assert_blames_each(["conv1", "conv2", "dense"])

    def test_integer_layers(self):
        self.make_case(DIGITS_INT8, "case")
        self.assert_blames_each(["conv1", "conv2", "dense"], "--target", "cortex-m4")

    def test_layers_that_run_row_by_row(self):
        shutil.copytree(RESNET, self.folder / "case")
        self.make_case("case")
        self.assert_blames_each(["n3", "n10"], "--optimize", "ram")

    def test_a_layer_within_a_function_is_a_suspect(self):
        shutil.copytree(CASES / "local_functions", self.folder / "case")
        self.make_case("case")
        model = onnx.load(self.folder / "case/model.onnx")
        flip_weight(next(t for t in model.graph.initializer if t.name == "w1"))
        onnx.save(model, self.folder / "case/model.onnx")
        message = self.refusal("verify", "--per-layer", "case")
        self.assertRegex(message, r'tensor "u".*\n  it may instead be layer \d+ "#0" \(Gemm')

    def test_a_wrong_expectation_is_not_blamed_on_a_layer(self):
        self.make_case(DIGITS, "case", "-i", SEVEN)
        wrong = numpy_helper.from_array(np.zeros((1, 10), "f4"))
        onnx.save_tensor(wrong, self.folder / "case/test_data_set_0/output_0.pb")
        self.assertIn("every layer agrees", self.refusal("verify", "--per-layer", "case"))

    def test_missing_references(self):
        self.assertIn("onnxc-make-case", self.refusal("verify", "--per-layer", CASES / "add_2x3"))
        self.assertIn("onnxc-make-case", self.refusal("verify", DIGITS))
        self.make_case(DIGITS, "case")
        self.make_case(DIGITS, "case", status=1)
        for number, status, words in ((1, 1, "has no float32 tensor"), (0, 0, "none of the")):
            (self.folder / f"case/test_data_set_{number}/tensors/index.json").write_text("{}")
            self.assertIn(words, self.refusal("verify", "--per-layer", "case", status=status))

    def test_wide_integers_are_taken_only_if_they_fit(self):
        self.save(make_model([node("Abs", ["x"], ["y"])], {"x": np.zeros(1, "i1")}))
        for value, status in ((128, 1), (127, 0)):
            np.save(self.folder / "x.npy", np.int64([value]))
            self.make_case("m.onnx", "case", "-i", "x.npy", status=status)

    def test_large_floats_leave_integers_exact(self):
        x = np.float32([1e7, 2e7])
        nodes = [node("Neg", ["x"], ["y"]), node("ArgMax", ["x"], ["label"])]
        self.save(make_model(nodes, {"x": x}, ["y", "label"]))
        np.save(self.folder / "x.npy", x)
        self.make_case("m.onnx", "case", "-i", "x.npy")
        self.onnxc("verify", "case")
        wrong = numpy_helper.from_array(np.int64([0]))
        onnx.save_tensor(wrong, self.folder / "case/test_data_set_0/output_1.pb")
        self.onnxc("verify", "case", status=1)
