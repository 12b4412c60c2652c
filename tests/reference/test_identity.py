"""What the header says of its source, and --output."""

import hashlib

import numpy as np
import onnx
from harness import make_model, node, run_ort, write_case
from workspace import WorkspaceTest

HOSTILE = 'a "cat"\\ */ ??/\n#error é%s'


class IdentityTest(WorkspaceTest):
    def scaling(self, factors):
        return make_model(
            [node("Mul", ["x", "w"], ["y"])], {"x": factors}, constants={"w": factors}
        )

    def text_of(self, macro):
        body = f'for (const char *c = {macro}; *c; c++) printf("%d ", (unsigned char)*c);'
        return bytes(map(int, self.run_main(body))).decode()

    def test_the_hash_version_options_and_metadata(self):
        model = self.scaling(self.floats(4))
        model.model_version = 2**40 + 7
        entries = {"class labels": HOSTILE, "class-labels": "other", "": "none", "7": "x" * 3000}
        onnx.helper.set_model_props(model, entries)
        self.onnxc(self.save(model), "--target", "cortex-m4", "--io-in-arena")
        digest = hashlib.sha256((self.folder / "m.onnx").read_bytes()).hexdigest()
        self.assertEqual(self.text_of("M_SOURCE_HASH"), digest)
        self.assertEqual(self.text_of("M_OPTIONS"), "--target cortex-m4 --io-in-arena")
        self.assertEqual(self.run_main('printf("%lld", M_SOURCE_VERSION);'), [2**40 + 7])
        for key, value in zip(
            ["CLASS_LABELS", "CLASS_LABELS_1", "", "7"], entries.values(), strict=True
        ):
            self.assertEqual(self.text_of(f"M_METADATA_{key}"), value)

    def test_external_data_counts(self):
        digests = []
        for _ in range(2):
            factors = self.floats(4)
            (self.folder / "w.bin").unlink(missing_ok=True)
            external = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
            onnx.save(self.scaling(factors), self.folder / "m.onnx", **external)
            self.onnxc("m.onnx")
            data = (self.folder / "m.onnx").read_bytes() + factors.tobytes()
            digests.append(self.text_of("M_SOURCE_HASH"))
            self.assertEqual(digests[-1], hashlib.sha256(data).hexdigest())
        self.assertNotEqual(*digests)


class OutputTest(WorkspaceTest):
    def setUp(self):
        super().setUp()
        self.feeds = {"x": self.floats(2, 8)}
        nodes = [
            node("MatMul", ["x", "w"], ["a"]),
            node("Neg", ["x"], ["b"]),
            node("Abs", ["b"], ["c"]),
        ]
        self.model = make_model(
            nodes, self.feeds, ["a", "b", "c"], constants={"w": self.floats(8, 8)}
        )

    def test_the_other_outputs_cost_nothing(self):
        info = self.report("info", self.save(self.model), "--output", "c", "--output", "b")
        self.assertEqual([port["name"] for port in info["outputs"]], ["b", "c"])
        self.assertEqual((info["macs"], info["weight_bytes"]), (0, 0))
        self.assertIn('"a", "b", "c"', self.refusal("m.onnx", "--output", "d"))

    def test_a_dropped_node_need_not_compile(self):
        self.model.graph.node[0].op_type = "Unheard"
        self.refusal(self.save(self.model))
        self.onnxc("lower", "m.onnx", "--output", "c", "-o", "cut.onnx")
        (got,) = run_ort(onnx.load(self.folder / "cut.onnx"), self.feeds)
        np.testing.assert_array_equal(got, np.abs(self.feeds["x"]))

    def test_a_case_with_every_output_still_verifies(self):
        a, b, c = run_ort(self.model, self.feeds)
        write_case(self.folder / "right", self.model, [(self.feeds, [a + 1, b, c])])
        self.assertEqual(self.onnxc("verify", "right", "--output", "c").stderr, "")
        write_case(self.folder / "wrong", self.model, [(self.feeds, [a, c, b])])
        self.onnxc("verify", "wrong", "--output", "c", status=1)
