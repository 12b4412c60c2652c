"""What onnxc says that it compiles, against ONNX's definitions and its backend cases."""

import unittest
from pathlib import Path

import numpy as np
import onnx
from harness import ROOT, onnxc, run_onnxc, run_ort


def listed_versions():
    """As (domain, operator, version)."""
    found = set()
    for section in onnxc("ops").stdout.split("\n## ")[1:]:
        domain, _, _, _, *rows = section.splitlines()
        for row in rows:
            _, name, versions, *_ = (cell.strip() for cell in row.split("|"))
            found |= {(domain, name, int(v)) for v in versions.split(", ") if v != "refused"}
    return found


def backend_case(name):
    """The model, its inputs and its one stored output."""
    case = Path(onnx.__file__).parent / "backend/test/data/node" / name
    *inputs, stored = (
        onnx.numpy_helper.to_array(onnx.load_tensor(path))
        for path in sorted(case.glob("test_data_set_0/*.pb"))
    )
    return onnx.load(case / "model.onnx"), inputs, stored


class OperatorTableTest(unittest.TestCase):
    def test_the_docs_are_in_step(self):
        written = (ROOT / "docs/operators.md").read_text()
        self.assertEqual(written, onnxc("ops").stdout, "run: build/onnxc ops > docs/operators.md")

    def test_every_version_of_every_operator_but_two(self):
        schemas = onnx.defs.get_all_schemas_with_history()
        defined = {(s.domain or "ai.onnx", s.name, s.since_version) for s in schemas}
        missing = {name for _, name, _ in defined - listed_versions()}
        self.assertEqual(missing, {"Gradient", "ImageDecoder"})

    def test_onnx_runtime_fails_the_excused_resize_cases(self):
        for mode in "linear", "cubic":
            model, inputs, stored = backend_case(
                f"test_resize_downsample_scales_{mode}_align_corners"
            )
            feeds = {v.name: array for v, array in zip(model.graph.input, inputs, strict=True)}
            (want,) = run_ort(model, feeds)
            self.assertFalse(np.allclose(want, stored, rtol=1e-3, atol=1e-7))
            np.testing.assert_allclose(run_onnxc(model, feeds)[0], want, rtol=1e-5)
