"""Which data an input gets, and what size it has when nothing says."""

import numpy as np
import onnx
from harness import make_model, node, value_info, write_case
from onnx import numpy_helper
from workspace import WorkspaceTest

X, GAIN = np.float32([1, 2]), np.float32([5])


class InputMatchingTest(WorkspaceTest):
    def tensor(self, file, array, name=""):
        onnx.save_tensor(numpy_helper.from_array(array, name), self.folder / file)

    def result(self, options):
        self.onnxc("run", "m.onnx", *options.split(), "--out-dir", "out")
        return numpy_helper.to_array(onnx.load_tensor(self.folder / "out/output_0.pb")).tolist()

    def test_only_a_batch_is_taken_as_one(self):
        nodes = [node("Neg", ["x"], ["y"])]
        for name in (None, "N", "batch_size", "Batch", "unk__12", "s0", "x_dynamic_axes_1"):
            self.onnxc(self.save(make_model(nodes, {"x": X}, shapes={"x": [name]})))
        for name in ("seq", "T", "S", "num_samples"):
            self.save(make_model(nodes, {"x": X}, shapes={"x": [name]}))
            self.assertIn(f'--dim "{name}"=', self.refusal("m.onnx"))

    def with_default(self):
        model = make_model([node("Mul", ["x", "gain"], ["y"])], {"x": X}, ["y"], {"gain": GAIN - 3})
        model.graph.input.insert(0, value_info("gain", GAIN))
        return model

    def test_a_default_can_be_overridden(self):
        self.save(self.with_default())
        self.tensor("x.pb", X)
        self.tensor("g.pb", GAIN)
        self.tensor("named.pb", GAIN, "gain")
        for options in ("-i x.pb", "-i x.pb --keep-input gain"):
            self.assertEqual(self.result(options), [2, 4])
        for options in ("-i g.pb -i x.pb", "-i x.pb -i gain=g.pb", "-i x.pb -i named.pb"):
            self.assertEqual(self.result(options), [5, 10])
        self.assertEqual(self.result("-i x.pb --const gain=g.pb"), [5, 10])

    def test_some_data_sets_override_a_default(self):
        sets = [({"x": X}, [2 * X]), ({"gain": GAIN, "x": X}, [5 * X]), ({"x": X}, [2 * X])]
        self.onnxc("verify", write_case(self.folder / "case", self.with_default(), sets))
        command = ["case/model.onnx", "-o", "m.c", "--emit-testbench", "case"]
        self.assertIn("--keep-input", self.refusal(*command))
        self.onnxc(*command, "--keep-input", "gain")
        self.assertIn("3 passed", self.build_and_run("m.c", "m_test.c"))

    def test_names_in_files(self):
        model = make_model([node("Sub", ["a", "b"], ["y"])], {"a": X, "b": X})
        self.save(model)
        for file, array, name in (
            ("a", 5 * X, "a"),
            ("b", X, "b"),
            ("c", 3 * X, "b"),
            ("d", X, "d"),
        ):
            self.tensor(f"{file}.pb", array, name)
        self.assertEqual(self.result("-i b.pb -i a.pb"), [4, 8])
        self.assertEqual(self.result("-i d.pb -i a.pb"), [4, 8])
        self.assertEqual(self.result("-i a=b.pb -i b=a.pb"), [-4, -8])
        self.assertEqual(self.result("-i c.pb -i b.pb"), [2, 4])  # both say "b"
        self.make_case("m.onnx", "case", "-i", "b.pb", "-i", "a.pb")
        self.tensor("case/test_data_set_0/input_0.pb", X, "b")
        self.tensor("case/test_data_set_0/input_1.pb", 5 * X, "a")
        self.onnxc("verify", "case")
