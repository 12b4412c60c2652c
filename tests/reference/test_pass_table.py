"""The table of passes, as --dump-ir and docs/optimizer.md show it."""

import re
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from harness import ROOT, make_model, onnxc
from onnx.helper import make_node

STAGES = {"check", "lower", "decompose", "optimize", "plan"}


def dump(step):
    """Runs onnxc on two elementwise operators in a row."""
    nodes = [make_node("Sin", ["x"], ["s"]), make_node("Cos", ["s"], ["y"])]
    with tempfile.TemporaryDirectory() as name:
        onnx.save(make_model(nodes, {"x": np.ones(4, np.float32)}), Path(name, "m.onnx"))
        return onnxc(Path(name, "m.onnx"), "-o", Path(name, "m.c"), "--dump-ir", step)


def listed_passes():
    refusal = dump("no_such_pass")
    assert refusal.returncode, refusal.stdout
    return set(refusal.stderr.split("it is one of:")[1].split()) - STAGES


class PassTableTest(unittest.TestCase):
    def test_the_docs_name_every_pass_and_no_other(self):
        page = (ROOT / "docs/optimizer.md").read_text()
        self.assertEqual(set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)), listed_passes())

    def test_every_pass_can_be_dumped(self):
        for name in listed_passes():
            with self.subTest(name):
                self.assertRegex(dump(name).stdout, rf"^# the main graph after {name},.*\ngraph\(")

    def test_a_dump_shows_the_graph_at_that_point(self):
        self.assertEqual(dump("cheapen").stdout.count("= map("), 2)
        first_run = dump("fuse_maps").stdout.split("# ")[1]
        self.assertIn("which changed it", first_run)
        self.assertEqual(first_run.count("= map("), 1)
