"""Trees on cores without an FPU, where floats are compared and summed as integers."""

import math
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import test_classical_models as classical
from harness import onnxc, run_ort, saved_case
from outside_tools import core_fault

TINIEST, LARGEST = 1e-45, float(np.finfo("f4").max)
EDGES = np.float32([0, TINIEST, 0.5, np.nextafter(np.float32(0.5), 1), LARGEST, np.inf])
NANS = np.uint32([0x7FC00000, 0xFFC00000, 0x7F800001, 0xFF800001, 0xFFFFFFFF]).view("f4")
NUMBERS = np.concatenate([EDGES, -EDGES])


class IntegerTreeTest(classical.TreeTest):
    OPTIONS = ["--target", "cortex-m0"]

    def edge_cases(self):
        """Every test at the ends of the floats, with NaNs that go either way or only one."""
        x = self.rng.choice(np.concatenate([NUMBERS, NANS]), (200, 4))
        for thresholds in (NUMBERS, EDGES, np.float32([np.nan, -0.0, 0.5])):
            for only in (None, "BRANCH_LEQ", "BRANCH_LT"):
                forest = self.forest("target", 2) | {"n_targets": 2}
                modes = forest["nodes_modes"]
                forest["nodes_values"] = self.rng.choice(thresholds, len(modes)).tolist()
                if only:
                    forest["nodes_modes"] = [m if m == "LEAF" else only for m in modes]
                    del forest["nodes_missing_value_tracks_true"]
                yield x, forest

    def stumps(self, weights):
        """Each tree votes its weight for a feature of at most 0, and minus that for others."""
        trees, numbers = np.divmod(np.arange(3 * len(weights)), 3)
        return {
            "n_targets": 1,
            "nodes_treeids": trees.tolist(),
            "nodes_nodeids": numbers.tolist(),
            "nodes_featureids": trees.tolist(),
            "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"] * len(weights),
            "nodes_values": [0.0] * len(trees),
            "nodes_truenodeids": [1, 0, 0] * len(weights),
            "nodes_falsenodeids": [2, 0, 0] * len(weights),
            "target_treeids": trees[numbers > 0].tolist(),
            "target_nodeids": numbers[numbers > 0].tolist(),
            "target_ids": [0, 0] * len(weights),
            "target_weights": np.outer(weights, [1, -1]).ravel().tolist(),
        }

    def test_edges_of_the_floats(self):
        for x, forest in self.edge_cases():
            self.check("TreeEnsembleRegressor", x, **forest)

    def test_sums_are_rounded_once(self):
        spread = self.floats(12) * 2.0 ** self.rng.integers(-8, 8, 12)
        for weights in (spread, [1, 2**-24, 2**-23, 2**-30], [3, 3, 2**-20, 2**-20]):
            weights = np.float32(weights)
            signs = self.rng.choice([-1, 1], (100, len(weights)))
            want = np.float32([[math.fsum(row)] for row in -signs * weights.astype("f8")])
            x, forest = signs.astype("f4"), self.stumps(weights)
            self.check("TreeEnsembleRegressor", x, oracle=[want], rtol=0, atol=0, **forest)

    def test_weights_that_no_unit_serves(self):
        x = np.float32([[0, 0], [0, 1], [1, 0]])
        for weights in ([1e20, 1e-20], [np.inf, 1], [3e38, 3e38], [1e-44, 1e-40], [0, 0]):
            self.check("TreeEnsembleRegressor", x, atol=0, **self.stumps(np.float32(weights)))

    def test_choosing_the_best(self):
        x = self.rng.choice(np.concatenate([NUMBERS, NANS[:2]]), (300, 3))
        for op, search in (("ArgMax", np.argmax), ("ArgMin", np.argmin)):
            for last, want in enumerate([search(x, 1), 2 - search(x[:, ::-1], 1)]):
                settings = {"axis": 1, "keepdims": 0, "select_last_index": last}
                self.check(op, x, oracle=[want], domain="", **settings)

    def test_on_emulated_cores(self):
        for core, (x, forest) in zip(["cortex-m0", "rv32imc"], self.edge_cases(), strict=False):
            model, feeds, _ = self.build("TreeEnsembleRegressor", x, **forest)
            with saved_case(model, [(feeds, run_ort(model, feeds))]) as case:
                self.assertEqual(core_fault(case, core, flags="-O2"), "")

    def test_a_classifier_calls_no_float_routine(self):
        forest = self.forest("class", 3) | {"classlabels_int64s": [0, 1, 2]}
        model, _, _ = self.build("TreeEnsembleClassifier", self.floats(1, 4), outputs=2, **forest)
        with tempfile.TemporaryDirectory() as name:
            onnx.save(model, Path(name) / "model.onnx")
            for goal, calls_one in (("speed", False), ("flash", True)):
                onnxc("model.onnx", "-o", "model.c", *self.OPTIONS, "--optimize", goal, cwd=name)
                command = "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O2 -S model.c -o -"
                assembly = subprocess.check_output(command.split(), cwd=name, text=True)
                self.assertEqual("__aeabi_f" in assembly, calls_one)


if __name__ == "__main__":
    unittest.main()
