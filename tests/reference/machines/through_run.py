"""Checks a case through `onnxc run`, which also takes sequences, optionals and strings."""

import tempfile
from pathlib import Path

import onnx
from harness import ONNXC
from onnx import numpy_helper

from .cases import StoredCase, numbered
from .tools import Failure, execute


def tensors_in(path, kind):
    """A sequence of maps, as ZipMap gives, is stored as one tensor."""
    if kind.HasField("optional_type"):
        optional = onnx.OptionalProto.FromString(path.read_bytes())
        own = [optional.tensor_value] * optional.HasField("tensor_value")
        return [*own, *optional.sequence_value.tensor_values]
    if kind.sequence_type.elem_type.HasField("tensor_type"):
        return onnx.SequenceProto.FromString(path.read_bytes()).tensor_values
    return [onnx.load_tensor(path)]


def check_through_run(folder, options=()):
    case = StoredCase(folder)
    for data in case.data_sets:
        with tempfile.TemporaryDirectory() as out:
            inputs = [word for path in numbered(data, "input_*.pb") for word in ("-i", path)]
            execute("onnxc", [ONNXC, "run", case.model, *inputs, "--out-dir", out, *options])
            for path, port in zip(numbered(data, "output_*.pb"), case.graph.output, strict=True):
                label = f"{data.name}/{path.stem}"
                got, want = (tensors_in(p, port.type) for p in (Path(out, path.name), path))
                if len(got) != len(want):
                    raise Failure("answer", f"{label}: {len(got)} tensors, not {len(want)}")
                for pair in zip(got, want, strict=True):
                    case.compare(label, *map(numpy_helper.to_array, pair))
