#!/usr/bin/env python3
"""Writes a case folder for `onnxc verify`, with ONNX Runtime's results as the reference.

Given a model, it makes the folder. Given only a folder, it adds the inner tensors that
`onnxc verify --per-layer` needs. Needs: pip install onnx onnxruntime
"""

import argparse
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

try:
    import numpy as np
    import onnx
    import onnx.reference
    import onnxruntime
    from onnx import numpy_helper
    from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors
except ImportError as missing:
    sys.exit(f"error: {missing}\n  help: pip install onnx onnxruntime")

Feeds = dict[str, Any]
Json = dict[str, Any]
Files = dict[Path, bytes]

# For each operator that rounds to integers, the index of the input that is its output's scale.
OUTPUT_SCALES = {
    "QuantizeLinear": 1,
    **dict.fromkeys(["QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"], 6),
    **dict.fromkeys(["QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"], 3),
    **dict.fromkeys(["QLinearAveragePool", "QLinearGlobalAveragePool"], 3),
    "QGemm": 7,
}
MOVES = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose")
NUDGE = 2**-13  # tips a value that is nearly halfway between two steps to the other side
DRIFT_MARGIN = 3


def graph_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in constants]


def element_type(value: onnx.ValueInfoProto) -> np.dtype:
    return onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)


def open_reference(model: onnx.ModelProto, fused: bool = False) -> Any:
    """Unless fused, it computes just what the model says."""
    options = onnxruntime.SessionOptions()
    if fused:  # without this, its 8-bit sums saturate on some x86 cores
        options.add_session_config_entry("session.x64quantprecision", "1")
    else:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options)
    except (ort_errors.InvalidGraph, ort_errors.Fail) as error:
        sys.exit(f"error: {error}\n  help: `onnxc lower` may be able to write a valid model")
    except ort_errors.NotImplemented:
        warnings.warn("ONNX Runtime lacks a kernel, so onnx.reference stands in", stacklevel=1)
        return onnx.reference.ReferenceEvaluator(model)


def plain(data: Any) -> Any:
    if isinstance(data, list) and data and isinstance(data[0], dict):  # ZipMap
        return np.array([list(row.values()) for row in data], np.float32)
    return data


def serialized(data: Any) -> bytes:
    proto = (
        numpy_helper.from_list(data) if isinstance(data, list) else numpy_helper.from_array(data)
    )
    return proto.SerializeToString()


def run(reference: Any, sets: list[Feeds]) -> list[list[Any]]:
    return [[plain(data) for data in reference.run(None, feeds)] for feeds in sets]


def load(path: Path) -> np.ndarray:
    if path.suffix == ".npy":
        return np.load(path)
    return numpy_helper.to_array(onnx.load_tensor(str(path)))


def made_up(value: onnx.ValueInfoProto, sizes: dict[str, int], rng: np.random.Generator) -> Any:
    dtype = element_type(value)
    shape = [d.dim_value or sizes.get(d.dim_param, 1) for d in value.type.tensor_type.shape.dim]
    if dtype in (np.int8, np.uint8):
        return rng.integers(0, 256, shape).astype(dtype)
    if dtype.kind in "iub":  # probably indices or a mask
        return np.ones(shape, dtype)
    return rng.random(shape).astype(dtype)


def given(value: onnx.ValueInfoProto, path: Path) -> np.ndarray:
    array, dtype = load(path), element_type(value)
    if array.dtype.kind in "iu" and dtype.kind in "iu":
        if (array.astype(dtype) != array).any():
            sys.exit(f'error: input "{value.name}" is {dtype}, but {path} has values beyond that')
    elif not np.can_cast(array.dtype, dtype, "same_kind"):
        sys.exit(f'error: input "{value.name}" is {dtype}, but {path} holds {array.dtype}')
    return array.astype(dtype)


def gather_feeds(values: list[onnx.ValueInfoProto], paths: list[Path]) -> Feeds:
    """A .pb file that names an input feeds that one, and the others go in order."""
    names = [value.name for value in values]
    claims = ["" if path.suffix == ".npy" else onnx.load_tensor(str(path)).name for path in paths]
    pairs = list(zip(claims, paths, strict=True))
    chosen = {name: path for name, path in pairs if name in names and claims.count(name) == 1}
    rest = [path for name, path in pairs if name not in chosen]
    chosen.update(zip([name for name in names if name not in chosen], rest, strict=False))
    return {value.name: given(value, chosen[value.name]) for value in values}


def constants_of(model: onnx.ModelProto) -> dict[str, np.ndarray]:
    """The small ones, which scales are among."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            tensors[node.output[0]] = node.attribute[0].t
    return {name: numpy_helper.to_array(t) for name, t in tensors.items() if len(t.dims) < 2}


def varying_nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    """Those that depend on an input."""
    constants = {"", *(tensor.name for tensor in model.graph.initializer)}
    for node in model.graph.node:
        if constants.issuperset(node.input) and node.op_type not in ("If", "Loop"):
            constants.update(node.output)
        else:
            yield node


def nudged(model: onnx.ModelProto, sign: int) -> onnx.ModelProto:
    """A copy whose quantised layers round their close calls to one side."""
    copy, constants = onnx.ModelProto(), constants_of(model)
    copy.CopyFrom(model)
    for node in list(varying_nodes(copy)):
        at = OUTPUT_SCALES.get(node.op_type, len(node.input))
        if at < len(node.input) and node.input[at] in constants:
            scale, node.input[at] = constants[node.input[at]], f"{node.output[0]} nudged scale"
            nudge = NUDGE if scale.itemsize > 2 else 2**-10
            scale = np.asarray(scale * (1 + sign * nudge), scale.dtype)
            copy.graph.initializer.append(numpy_helper.from_array(scale, node.input[at]))
    return copy


def jittered(feeds: Feeds, rng: np.random.Generator) -> Feeds:
    return {
        name: np.asarray(x * rng.uniform(1 - NUDGE, 1 + NUDGE, x.shape), x.dtype)
        if x.dtype.kind == "f"
        else x
        for name, x in feeds.items()
    }


def other_right_answers(model: onnx.ModelProto, sets: list[Feeds]) -> Iterator[list[list[Any]]]:
    """The results of runs that differ from the reference only in how they round."""
    operators = {node.op_type for node in model.graph.node}
    try:
        yield run(open_reference(model, fused=True), sets)
    except (SystemExit, ort_errors.Fail, ort_errors.RuntimeException, ort_errors.InvalidArgument):
        warnings.warn("ONNX Runtime can't run the model with its fused kernels", stacklevel=1)
    if operators & OUTPUT_SCALES.keys():
        for sign in (-1, 1):
            yield run(open_reference(nudged(model, sign)), sets)
    if "DynamicQuantizeLinear" in operators:  # it has no scale to nudge
        rng = np.random.default_rng(0)
        yield run(open_reference(model), [jittered(feeds, rng) for feeds in sets])


def tensors_of(results: list[list[Any]], output: int) -> list[np.ndarray]:
    """All that one output holds, over the data sets."""
    groups = (r[output] if isinstance(r[output], list) else [r[output]] for r in results)
    return [tensor for group in groups for tensor in group if isinstance(tensor, np.ndarray)]


def holds_floats(tensors: list[np.ndarray]) -> bool:
    return any("float" in tensor.dtype.name for tensor in tensors)


def step_of(model: onnx.ModelProto, name: str) -> float:
    """The distance between neighbouring values of a quantised tensor, and 0 for any other."""
    node = next((node for node in model.graph.node if name in node.output), None)
    if node is None:
        return 0
    if node.op_type in MOVES:
        return step_of(model, node.input[0])
    if node.op_type == "DequantizeLinear":
        return 1.01 * float(np.max(constants_of(model).get(node.input[1], 0)))
    return float(node.op_type in OUTPUT_SCALES)


def distance(got: list[np.ndarray], want: list[np.ndarray], rtol: float) -> float:
    """The least atol with which they agree."""
    if [t.shape for t in got] != [t.shape for t in want]:
        return np.inf
    largest = 0.0
    for a, b in zip(got, want, strict=True):
        if b.dtype.kind in "bOU":
            largest = largest if np.array_equal(a, b) else np.inf
            continue
        x, y = a.astype(float), b.astype(float)
        finite = np.isfinite(x) & np.isfinite(y)
        errors = np.abs(x[finite] - y[finite]) - rtol * np.abs(y[finite])
        largest = max(largest, errors.max(initial=0))
    return largest


def tolerance(want: list[np.ndarray], others: list[list[np.ndarray]], step: float) -> Json:
    """One step if it is quantised, and otherwise room for rounding at the output's own scale."""
    rtol, atol = 0.0, step
    if holds_floats(want):
        rtol = 2**-6 if want[0].itemsize < 4 else 1e-3
        sizes = np.abs(np.concatenate([tensor.astype(float).ravel() for tensor in want]))
        peak = sizes[sizes < 1e30].max(initial=0)  # a mask's stand-in for infinity is no guide
        atol = max(step, rtol / 100 * peak, 1e-7)
    entry: Json = {"rtol": rtol, "atol": float(f"{atol:.3g}")}
    spread = max((distance(got, want, rtol) for got in others), default=0)
    if spread > entry["atol"]:
        is_measure = np.isfinite(spread) and (rtol or step)  # a label is never nearly right
        entry["drift"] = float(f"{DRIFT_MARGIN * spread:.3g}") if is_measure else None
    return entry


def tolerances(model: onnx.ModelProto, sets: list[Feeds], results: list[list[Any]]) -> Json:
    others, outputs = list(other_right_answers(model, sets)), {}
    for k, value in enumerate(model.graph.output):
        rivals = [tensors_of(other, k) for other in others]
        outputs[value.name] = tolerance(tensors_of(results, k), rivals, step_of(model, value.name))
    # The plain pair is for tools that know no other. It must leave exact outputs exact.
    entries = outputs.values()
    atol = max(entry["atol"] for entry in entries)
    return {
        "rtol": max(1e-3, *(entry["rtol"] for entry in entries)),
        "atol": atol if all(entry["atol"] for entry in entries) else min(atol, 0.99),
        "outputs": outputs,
    }


def new_case(options: argparse.Namespace) -> Files:
    model, folder, rng = onnx.load(options.model), options.folder, np.random.default_rng(0)
    inputs, paths, copy = graph_inputs(model), options.input, folder / "model.onnx"
    sizes = {name: int(size) for name, size in (text.rsplit("=", 1) for text in options.dim)}
    count, is_in_place = max(len(inputs), 1), copy.exists() and copy.samefile(options.model)
    if len(paths) % count:
        sys.exit(f"error: give -i FILE for each of {[v.name for v in inputs]}, in that order")
    taken = [*folder.glob("test_data_set_*"), *folder.glob("data.json")]
    if taken or (copy.exists() and not is_in_place):
        sys.exit(f"error: {folder} already holds a case\n  help: remove it, or name another")
    sets = [gather_feeds(inputs, paths[k : k + count]) for k in range(0, len(paths), count)] or [
        {value.name: made_up(value, sizes, rng) for value in inputs} for _ in range(3)
    ]
    results = run(open_reference(model), sets)
    settings = json.dumps(tolerances(model, sets, results))
    files = {folder / "data.json": f"{settings}\n".encode()}
    if not is_in_place:
        files[copy] = model.SerializeToString()
    data_sets = {folder / f"test_data_set_{k}": feeds for k, feeds in enumerate(sets)}
    for (data_set, feeds), outputs in zip(data_sets.items(), results, strict=True):
        for role, arrays in (("input", feeds.values()), ("output", outputs)):
            files |= {data_set / f"{role}_{k}.pb": serialized(a) for k, a in enumerate(arrays)}
    print(f"{folder}: {len(sets)} {'given' if paths else 'made-up'} data set(s), with {settings}")
    return files


def beyond_numpy(model: onnx.ModelProto) -> set[str]:
    """The tensors in bf16 or a newer type, which ONNX Runtime can't hand over."""
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    return {v.name for v in inferred if v.type.tensor_type.elem_type >= onnx.TensorProto.BFLOAT16}


def expose_tensors(model: onnx.ModelProto) -> None:
    """Makes an output of each tensor that depends on an input."""
    skipped = {"", *(value.name for value in model.graph.output)}
    if isinstance(open_reference(model), onnxruntime.InferenceSession):
        skipped |= beyond_numpy(model)
    names = [name for node in varying_nodes(model) for name in node.output if name not in skipped]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)


def model_files(path: Path) -> list[Path]:
    """The model, and the files of its external data."""
    graph = onnx.load(path, load_external_data=False).graph
    entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
    return [path, *{path.parent / entry.value for entry in entries if entry.key == "location"}]


def write(files: Files, inputs: list[Path]) -> None:
    for path in filter(Path.exists, files):
        if any(map(path.samefile, inputs)):
            sys.exit(f"error: writing {path} would destroy an input\n  help: name another folder")
    for path, contents in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)


def add_tensors(folder: Path) -> None:
    model = onnx.load(folder / "model.onnx")
    inputs = [*model_files(folder / "model.onnx"), *folder.glob("test_data_set_*/*.pb")]
    required = graph_inputs(model)
    expose_tensors(model)
    reference, names = open_reference(model), [value.name for value in model.graph.output]
    for data_set in sorted(folder.glob("test_data_set_*")):
        paths = sorted(data_set.glob("input_*.pb"), key=lambda path: (len(path.name), path))
        values = list(model.graph.input) if len(paths) == len(model.graph.input) else required
        results = zip(names, reference.run(None, gather_feeds(values, paths)), strict=True)
        tensors = {n: t for n, t in results if isinstance(t, np.ndarray)}
        index = {name: f"{k}.pb" for k, name in enumerate(tensors)}
        files = {data_set / "tensors" / index[name]: serialized(t) for name, t in tensors.items()}
        files[data_set / "tensors/index.json"] = f"{json.dumps(index, indent=1)}\n".encode()
        write(files, inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "-i",
        "--input",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=".npy or .pb, for each input in turn; further ones make further data sets",
    )
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        metavar="NAME=N",
        help="an open size, for the inputs that are made up without -i (default: 1)",
    )
    options = parser.parse_args()
    warnings.formatwarning = lambda message, *_: f"note: {message}\n"
    if not options.model and not options.folder.is_dir():
        parser.error("give a model and a new folder, or a case folder")
    try:
        if options.model:
            write(new_case(options), [*model_files(options.model), *options.input])
        add_tensors(options.folder)
    except Exception as error:  # those of ONNX Runtime and protobuf share no narrower base
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
