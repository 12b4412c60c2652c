"""Checks a model's answers on a Host or a Board."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from harness import ONNXC, assert_close, saved_case
from onnx import numpy_helper

from .calls import Call
from .tools import Failure, execute


def numbered(folder, pattern):
    return sorted(folder.glob(pattern), key=lambda path: (len(path.name), path.name))


def load_arrays(folder, role):
    return [numpy_helper.to_array(onnx.load_tensor(p)) for p in numbered(folder, f"{role}_*.pb")]


class StoredCase:
    """A folder with model.onnx, data sets as in ONNX's backend tests, and perhaps data.json."""

    def __init__(self, folder):
        self.model = Path(folder).resolve() / "model.onnx"
        self.data_sets = numbered(self.model.parent, "test_data_set_*")
        if not self.data_sets:
            raise Failure("case", f"{folder} has no data sets")
        path = self.model.with_name("data.json")
        self.settings = json.loads(path.read_text()) if path.exists() else {}
        self.graph = onnx.load(self.model, load_external_data=False).graph

    def inputs(self):
        constants = {tensor.name for tensor in self.graph.initializer}
        constants |= {tensor.values.name for tensor in self.graph.sparse_initializer}
        return [port for port in self.graph.input if port.name not in constants]

    def sizes_in(self, arrays):
        """Of the dimensions that data.json leaves to run time."""
        return {
            dim.dim_param: size
            for port, array in zip(self.inputs(), arrays, strict=False)
            for dim, size in zip(port.type.tensor_type.shape.dim, array.shape, strict=False)
            if dim.dim_param in self.settings.get("bounds", {})
        }

    def calls(self):
        """Their outputs are the expected ones."""
        pairs = ((load_arrays(d, "input"), load_arrays(d, "output")) for d in self.data_sets)
        return [Call(self.sizes_in(inputs), inputs, outputs) for inputs, outputs in pairs]

    def size_options(self, calls):
        dims = dict(self.settings.get("dims", {}))
        for name in calls[0].dims:
            least = min(call.dims[name] for call in calls)
            dims[name] = f"{least}..{self.settings['bounds'][name]}"
        shapes = self.settings.get("shapes", {})
        return [f"--dim={name}={size}" for name, size in dims.items()] + [
            f"--shape={name}={'x'.join(map(str, shape))}" for name, shape in shapes.items()
        ]

    def compare(self, label, got, want):
        """The default tolerances are those of ONNX's own test runner."""
        rtol = self.settings.get("rtol", 2**-6 if want.dtype.name == "bfloat16" else 1e-3)
        try:
            assert_close(got, want, rtol, self.settings.get("atol", 1e-7))
        except AssertionError as error:
            raise Failure("answer", f"{label}: {error}") from None

    def check(self, calls, results):
        for data, call, result in zip(self.data_sets, calls, results, strict=True):
            if result.status:
                raise Failure("status", f"{data.name} gives status {result.status}")
            for k, pair in enumerate(zip(result.outputs, call.outputs, strict=True)):
                self.compare(f"{data.name}/output_{k}", *pair)


@contextmanager
def generated(model, options):
    """The path of model.c in a scratch folder, from a ModelProto or a path."""
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "model.c")
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, source.with_suffix(".onnx"))
            model = source.with_suffix(".onnx")
        execute("onnxc", [ONNXC, model, "-o", source, *options])
        yield source


def check_case(machine, folder, options=()):
    """The data sets run in order, with no reset, so they can be the steps of a stream."""
    case = StoredCase(folder)
    calls = case.calls()
    options = ["--target", machine.target, *case.size_options(calls), *options]
    with generated(case.model, options) as source:
        case.check(calls, machine.run(source, calls))


def check_model(machine, model, data_sets, options=(), **settings):
    """`data_sets` has (feeds, expected outputs) pairs, and `settings` the keys of data.json."""
    with saved_case(model, data_sets, **settings) as folder:
        check_case(machine, folder, options)


def run_model(machine, model, feeds, like, options=(), dims=None):
    """The outputs, which have the types and shapes of the arrays in `like`."""
    call = Call(dims or {}, [np.asarray(x) for x in feeds.values()], [np.asarray(y) for y in like])
    with generated(model, ["--target", machine.target, *options]) as source:
        (result,) = machine.run(source, [call])
    if result.status:
        raise Failure("status", f"the model returns {result.status}")
    return result.outputs
