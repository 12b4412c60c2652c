"""A quantised state starts at what stands for zero, and keeps its value between calls."""

import unittest

import numpy as np
from harness import make_model, node
from workspace import WorkspaceTest


class QuantizedStateTest(WorkspaceTest):
    def outputs(self, nodes, h, constants, inputs):
        model = make_model(nodes, {"x": np.zeros(1, "f4"), "h": h}, ["y", "next"], constants)
        self.onnxc(self.save(model), "--state", "h=next")
        calls = (f'x = {x}; m_run(&x, &y); printf("%f ", y);' for x in inputs)
        return self.run_main("float x, y;" + "".join(calls), "m.c")

    def test_zero_point_is_found_behind_a_concat(self):
        nodes = [
            node("QuantizeLinear", ["x", "s", "z"], ["q"]),
            node("Concat", ["h", "q"], ["all"], axis=0),
            node("DequantizeLinear", ["all", "s", "z"], ["real"]),
            node("ReduceSum", ["real"], ["y"]),
            node("Slice", ["all", "one", "three"], ["next"]),
        ]
        constants = {"s": np.float32(0.5), "z": np.int8(-20), "one": [1], "three": [3]}
        self.assertEqual(
            self.outputs(nodes, np.zeros(2, "i1"), constants, [1, 2, 4, 8]), [1, 3, 7, 14]
        )

    def test_other_scale_and_type_are_requantised(self):
        nodes = [
            node("DequantizeLinear", ["h", "s1", "z1"], ["real"]),
            node("Add", ["real", "x"], ["y"]),
            node("QuantizeLinear", ["y", "s2", "z2"], ["next"]),
        ]
        for z2 in [np.int8(-7), np.uint8(100)]:
            constants = {"s1": np.float32(0.25), "z1": np.int8(5), "s2": np.float32(0.5), "z2": z2}
            self.assertEqual(
                self.outputs(nodes, np.zeros(1, "i1"), constants, [1, 2, -4]), [1, 3, -1]
            )

    def test_class_labels_are_part_of_the_weights_identity(self):
        identities = set()
        for labels in [["cat", "dog"], ["dog", "cat"]]:
            nodes = [
                node("MatMul", ["x", "w"], ["scores"]),
                node("ZipMap", ["scores"], ["y"], domain="ai.onnx.ml", classlabels_strings=labels),
            ]
            model = make_model(
                nodes, {"x": np.zeros((1, 3), "f4")}, constants={"w": self.floats(3, 2)}
            )
            self.onnxc(self.save(model), "--weights-file", "bin")
            identities.add((self.folder / "m_weights.bin").read_bytes()[12:16])
        self.assertEqual(len(identities), 2)


if __name__ == "__main__":
    unittest.main()
