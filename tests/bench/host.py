"""Races generated code against the faster of ONNX Runtime and OpenVINO, in one run.

    host.py --openvino PREFIX [--threads N] [--build 'OPTIONS: COMPILER']... CASE_DIR...

Prints a Markdown table. The contenders take turns, so that all meet the same noise, and each
keeps its best time. A wrong answer of ours ends the run. Use the Python that has ONNX Runtime.
"""

import argparse
import ctypes
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reference"))
from harness import assert_close, onnxc
from openvino_rival import OpenVino

NATIVE = "--target native: gcc -O3 -march=native"
TURN_SECONDS = 0.01
SPIN_SECONDS = 0.1  # that idle threads may keep their cores
ALIGNMENT = 64

REPEATER = """#include "model.c"
void repeat_model(long repeats, void **ports)
{{
    while (repeats--)
        model_run({arguments});
}}
"""


def shared_library(compiler, source, library, *flags):
    command = [*shlex.split(compiler), "-shared", "-fPIC", "-fno-semantic-interposition"]
    subprocess.run([*command, source, "-o", library, *flags, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def build_rivals(folder):
    prefix = Path(sys.prefix)
    flags = [f"-I{prefix}/include/onnxruntime/core/session", f"-L{prefix}/lib"]
    flags += [f"-Wl,-rpath,{prefix}/lib", "-lonnxruntime", "--param=avoid-fma-max-bits=0"]
    source = Path(__file__).with_name("host_rivals.c")
    return shared_library("gcc -O2 -march=native", source, folder / "rivals.so", *flags)


def aligned_zeros(like):
    room = np.zeros(like.nbytes + ALIGNMENT, np.uint8)
    start = -room.ctypes.data % ALIGNMENT
    return room[start : start + like.nbytes].view(like.dtype).reshape(like.shape)


class Case:
    """A case folder's first data set."""

    def __init__(self, folder):
        self.model = folder / "model.onnx"
        graph = onnx.load(self.model, load_external_data=False).graph
        constants = {tensor.name for tensor in graph.initializer}
        inputs = [value.name for value in graph.input if value.name not in constants]
        self.names = [name.encode() for name in inputs + [value.name for value in graph.output]]
        self.inputs = self.load(folder, "input", len(inputs))
        self.expected = self.load(folder, "output", len(graph.output))
        settings = json.loads((folder / "data.json").read_text())
        self.tolerances = {"rtol": settings.get("rtol", 1e-3), "atol": settings.get("atol", 1e-7)}
        self.sizes = [
            f"--shape={name}={'x'.join(map(str, array.shape))}"
            for name, array in zip(inputs, self.inputs, strict=True)
            if array.ndim
        ]
        self.ports = [aligned_zeros(array) for array in self.inputs + self.expected]

    @staticmethod
    def load(folder, role, count):
        paths = (folder / f"test_data_set_0/{role}_{k}.pb" for k in range(count))
        return [numpy_helper.to_array(onnx.load_tensor(str(path))) for path in paths]

    def macs(self):
        return json.loads(onnxc("info", self.model, "--json", *self.sizes).stdout)["macs"]

    def check(self, repeat):
        for port, array in zip(self.ports, self.inputs + [0] * len(self.expected), strict=True):
            port[...] = array
        repeat(1)
        for got, want in zip(self.ports[len(self.inputs) :], self.expected, strict=True):
            assert_close(got, want, **self.tolerances)


def generated_code(case, build, threads, folder):
    """A function that runs the model a number of times."""
    options, compiler = build.split(":")
    options += f" --threads {threads}"
    compiler += " -fopenmp" * (threads > 1)
    done = onnxc(case.model, "-o", folder / "model.c", *shlex.split(options), *case.sizes)
    if done.returncode:
        sys.exit(done.stderr)
    arguments = ", ".join(f"ports[{k}]" for k in range(len(case.ports)))
    (folder / "repeat.c").write_text(REPEATER.format(arguments=arguments))
    library = shared_library(compiler, folder / "repeat.c", folder / "model.so")
    (folder / "model.c").unlink()
    ports = (ctypes.c_void_p * len(case.ports))(*(port.ctypes.data for port in case.ports))
    return lambda repeats: library.repeat_model(ctypes.c_long(repeats), ports)


def onnx_runtime(case, threads, rivals):
    rivals.load_model(bytes(case.model), ctypes.c_size_t(len(case.inputs)), threads)
    for name, port in zip(case.names, case.ports, strict=True):
        code = helper.np_dtype_to_tensor_dtype(port.dtype)
        data = ctypes.c_void_p(port.ctypes.data), ctypes.c_size_t(port.nbytes)
        rivals.add_port(name, code, *data, port.ctypes.shape, ctypes.c_size_t(port.ndim))
    return lambda repeats: rivals.repeat_onnx_runtime(ctypes.c_long(repeats))


def best_times(contenders, turns, pause):
    """Seconds for one repeat of each. Half of each turn warms the caches."""
    best = [float("inf")] * len(contenders)
    for _ in range(turns):
        for k, repeat in enumerate(contenders):
            repeats = max(int(TURN_SECONDS / best[k]), 1)
            time.sleep(pause)
            repeat(repeats)
            start = time.perf_counter()
            repeat(repeats)
            best[k] = min(best[k], (time.perf_counter() - start) / repeats)
    return best


def race(case, rivals, openvino, folder, args):
    """Each build's seconds, the peers', and the peak's multiply-adds a second. A peer that refuses
    the model has no time."""
    ours = [
        generated_code(case, build, args.threads, Path(tempfile.mkdtemp(dir=folder)))
        for build in args.build
    ]
    for repeat in ours:
        case.check(repeat)

    def multiply_adds(repeats):
        rivals.repeat_multiply_adds(ctypes.c_long(repeats))

    peers = [onnx_runtime(case, args.threads, rivals), openvino.load(case, args.threads)]
    contenders = [multiply_adds, *ours, *filter(None, peers)]
    bare, *times = best_times(contenders, args.turns, SPIN_SECONDS * (args.threads > 1))
    rate = args.threads * ctypes.c_long.in_dll(rivals, "macs_per_repeat").value / bare
    return times[: len(ours)], times[len(ours) :], rate


def processor():
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    fields = ["model name", "cpu family", "model", "CPU implementer", "CPU part"]
    return ", ".join(f"{name} {facts[name]}" for name in fields if name in facts)


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", type=Path, metavar="CASE_DIR")
    parser.add_argument("--openvino", type=Path, required=True, help="where it is installed")
    parser.add_argument("--build", action="append", help=f"may be repeated (default: {NATIVE})")
    parser.add_argument("--threads", type=int, default=1, help="for every contender")
    parser.add_argument("--turns", type=int, default=40)
    args = parser.parse_args()
    args.build = args.build or [NATIVE]

    titles = (f"`{build}`: µs, speed, share of peak" for build in args.build)
    print_row("model", "ONNX Runtime, µs", "OpenVINO, µs", *titles)
    print_row(*["---"] * (3 + len(args.build)))
    ratios, peak = [], 0
    with tempfile.TemporaryDirectory() as name:
        rivals = build_rivals(Path(name))
        openvino = OpenVino(args.openvino, rivals)
        for folder in args.cases:
            case = Case(folder)
            times, theirs, rate = race(case, rivals, openvino, name, args)
            peak = max(peak, rate)
            ratios.append([min(theirs) / ours for ours in times])
            least = case.macs() / rate
            peers = [*(f"{seconds * 1e6:,.0f}" for seconds in theirs), "refuses it"][:2]
            cells = (f"{t * 1e6:,.0f}, {min(theirs) / t:.2f}×, {least / t:.0%}" for t in times)
            print_row(folder.name, *peers, *cells)
    means = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print_row("geometric mean", "", "", *(f"{mean:.2f}×" for mean in means))
    print(f"\nProcessor: {processor()}. Threads: {args.threads}.")
    print(f"Peak: {peak / 1e9:.1f} billion float multiply-adds a second.")


if __name__ == "__main__":
    main()
