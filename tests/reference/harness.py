"""Builds small models, runs them through onnxc, and compares with an independent reference.

$ONNXC names the program (default build/onnxc). $ONNXC_SWEEP=N has the seeded tests draw N times as
many cases.
"""

import json
import os
import re
import subprocess
import tempfile
import unittest
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import onnx.reference
import onnxruntime as ort
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
ONNXC = os.environ.get("ONNXC", str(ROOT / "build/onnxc"))
ROUNDS = int(os.environ.get("ONNXC_SWEEP", "1"))
STRICT = "-std=c99 -pedantic -Wall -Wextra -Wvla -Werror"
STRICT_CC = f"gcc -O1 {STRICT}"

node = helper.make_node


def code_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def value_info(name, array, shape=None):
    code = code_of(array.dtype)
    return helper.make_tensor_value_info(name, code, array.shape if shape is None else shape)


def make_model(nodes, feeds, outputs=("y",), constants=None, opset=21, shapes=None, ml=3):
    """`feeds` and `constants` map names to arrays; `shapes` overrides inputs' declared shapes."""
    graph = helper.make_graph(
        nodes,
        "test",
        [value_info(name, array, (shapes or {}).get(name)) for name, array in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(a), name) for name, a in (constants or {}).items()],
    )
    opsets = {"": opset, "ai.onnx.ml": ml, "com.microsoft": 1}
    used = {""} | {n.domain for n in nodes}
    imports = [helper.make_opsetid(d, opsets.get(d, 1)) for d in sorted(used)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def run_ort(model, feeds):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return ort.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def run_reference(model, feeds):
    return onnx.reference.ReferenceEvaluator(model).run(None, feeds)


def onnxc(*arguments, **keywords):
    command = [ONNXC, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, errors="replace", check=False, **keywords)


def save_array(path, array):
    path.write_bytes(numpy_helper.from_array(np.asarray(array)).SerializeToString())


def run_onnxc(model, feeds, options=()):
    """The outputs of `onnxc run`; raises AssertionError with its messages if it fails."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(model, folder / "model.onnx")
        inputs = []
        for k, (input_name, array) in enumerate(feeds.items()):
            save_array(folder / f"input_{k}.pb", array)
            inputs += ["-i", f"{input_name}={folder}/input_{k}.pb"]
        done = onnxc("run", folder / "model.onnx", *inputs, "--out-dir", folder, *options)
        if done.returncode:
            raise AssertionError(f"exit {done.returncode}: {done.stderr}")
        paths = (folder / f"output_{k}.pb" for k in range(len(model.graph.output)))
        return [numpy_helper.to_array(onnx.load_tensor(str(path))) for path in paths]


def generate(model, options=(), file="model.c"):
    """The text of the generated source, or of another file that comes with it."""
    with tempfile.TemporaryDirectory() as name:
        onnx.save(model, f"{name}/model.onnx")
        done = onnxc(f"{name}/model.onnx", "-o", f"{name}/model.c", *options)
        if done.returncode:
            raise AssertionError(f"exit {done.returncode}: {done.stderr}")
        return Path(name, file).read_text()


def arena_bytes(model, options=()):
    return int(re.search(r"_ARENA_BYTES (\d+)", generate(model, options, "model.h"))[1])


def write_case(folder, model, data_sets, **settings):
    """A case folder, from (feeds, expected outputs) pairs and the contents of data.json."""
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps(settings))
    for index, (feeds, outputs) in enumerate(data_sets):
        data = folder / f"test_data_set_{index}"
        data.mkdir(exist_ok=True)
        for role, arrays in (("input", feeds.values()), ("output", outputs)):
            for k, array in enumerate(arrays):
                save_array(data / f"{role}_{k}.pb", array)
    return folder


@contextmanager
def saved_case(model, data_sets, **settings):
    with tempfile.TemporaryDirectory() as name:
        yield write_case(Path(name), model, data_sets, **settings)


def assert_close(got, want, rtol=1e-3, atol=1e-5):
    """Floats within the tolerances; integers within `atol`, so exact unless it is 1 or more."""
    want = np.asarray(want)
    np.testing.assert_equal(got.shape, want.shape)
    if want.dtype.kind in "OU":
        np.testing.assert_array_equal(got.astype(object), want.astype(object))
        return
    np.testing.assert_equal(got.dtype, want.dtype)
    if want.dtype.kind in "iub" and atol < 1:
        np.testing.assert_array_equal(got, want)
    else:
        rtol = 0 if want.dtype.kind in "iu" else rtol
        wide = "c16" if want.dtype.kind == "c" else "f8"
        np.testing.assert_allclose(got.astype(wide), want.astype(wide), rtol=rtol, atol=atol)


class ModelTest(unittest.TestCase):
    def setUp(self):
        self.rng = np.random.default_rng(0)

    @cached_property
    def folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def floats(self, *shape, dtype=np.float32):
        return np.asarray(self.rng.standard_normal(shape)).astype(dtype)

    def assert_matches(self, model, feeds, options=(), oracle=run_ort, **tolerances):
        wanted = oracle(model, feeds)
        for got, want in zip(run_onnxc(model, feeds, options), wanted, strict=True):
            assert_close(got, want, **tolerances)

    def assert_refused(self, model, feeds, *words, options=()):
        with self.assertRaisesRegex(AssertionError, "^exit 1") as caught:
            run_onnxc(model, feeds, options)
        for word in words:
            self.assertIn(word, str(caught.exception))
