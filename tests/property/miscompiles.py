"""Compares onnxc with unoptimised ONNX Runtime on random graphs, under ASan and UBSan.

A seed decides the graph, the target, the goal and the bounds of the run-time dimensions. Each graph
also gets extreme inputs and dimensions. A failure is shrunk to a few nodes, and kept as a case
folder. $ONNXC names the program. Run it with tests/reference in $PYTHONPATH.
"""

import argparse
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from extremes import check_extremes
from harness import write_case
from program import BUILDS, Failure, Program
from random_graphs import random_case
from random_graphs.case import TOLERANCE_IN_SLACKS

GOALS = ["speed", "ram", "flash"]
TARGETS = "generic x86-avx2 x86-avx512 aarch64 cortex-m0 cortex-m4 cortex-m55 rv32imc".split()
TARGETS += [
    "cortex-m7",
    "cortex-m33",
    "native",
]  # only this one has intrinsics, and not their twins


def bounds_of(seed, case):
    """The least and the greatest that each run-time size is allowed."""
    bounds = {}
    for size in case.dimensions:
        draw = random.Random(f"{seed} {size}")
        low = min(draw.choice([0, 1, min(size)]), *size)
        bounds[size] = low, max(size) + draw.choice([0, 0, 1, 5])
    return bounds


def configuration(seed, case):
    """onnxc's options. Seeds in a row cover each target and goal."""
    options = ["--target", TARGETS[seed % len(TARGETS)], "--optimize", GOALS[seed % len(GOALS)]]
    options += ["--max-iterations", "32"]  # loops that feed each other multiply their room
    options += ["--io-in-arena"] * (seed % 7 < 2)
    for size, (low, high) in bounds_of(seed, case).items():
        options += ["--dim", f"{case.dimensions[size]}={low}..{high}"]
    return options


def compare(y, data_set, got, dims):
    want = y.arrays[data_set]
    for axis, size in enumerate(want.shape):
        if dims.get(f"{y.name}_dim{axis}", size) != size:
            raise Failure("answer", f"{y.name} should be {want.shape}, but the sizes are {dims}")
    if y.slack:
        is_wrong = ~(np.abs(got.astype("f8") - want) <= TOLERANCE_IN_SLACKS * y.slack)
    else:
        is_wrong = got != want
    if is_wrong.any():
        at = tuple(np.argwhere(is_wrong)[0].tolist())
        raise Failure(
            "answer",
            f"data set {data_set}: {is_wrong.sum()} of {want.size} in {y.name} differ; at {at} "
            f"got {got[at]}, but expected {want[at]} with a slack of {y.slack:.2g}",
        )


def check(program, seed, case):
    program.build(case.model(), configuration(seed, case))
    calls = [
        ({name: size[k] for size, name in case.dimensions.items()}, list(feeds.values()), outputs)
        for k, (feeds, outputs) in enumerate(case.data_sets())
    ]
    for k, result in enumerate(program.run(calls)):
        if result.status:
            raise Failure("status", f"data set {k} gives status {result.status}")
        for y, got in zip(case.outputs, result.outputs, strict=True):
            compare(y, k, got, result.dims)
    check_extremes(program, seed, case, bounds_of(seed, case))


def failure_of(program, seed, case):
    try:
        check(program, seed, case)
    except Failure as failure:
        return failure
    return None


def smaller_cases(case):
    """Each without some steps. What those gave becomes an input."""
    length = len(case.steps) // 2
    while length:
        for first in reversed(range(0, len(case.steps), length)):
            yield replace(case, steps=case.steps[:first] + case.steps[first + length :])
        length //= 2


def shrink(program, seed, case, failure):
    """Removes steps for as long as the same stage fails."""
    for smaller in smaller_cases(case):
        found = failure_of(program, seed, smaller)
        if found and found.args[0] == failure.args[0] and "--const" not in found.args[1]:
            return shrink(program, seed, smaller, found)
    return case, failure


def report(seed, case, failure, folder):
    write_case(folder, case.model(), case.data_sets(), **case.settings())
    stage, message = failure.args
    print(f"FAIL seed {seed}, kept in {folder}, with", *configuration(seed, case))
    print(onnx.printer.to_text(case.model().graph))
    print(f"{stage}:", *message.splitlines()[:12], sep="\n  ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=len(TARGETS) * len(GOALS))
    parser.add_argument("--keep", type=Path, default=Path("build/miscompiles"), metavar="FOLDER")
    parser.add_argument("--build", choices=BUILDS, default="sanitized")
    arguments = parser.parse_args()
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        program = Program(folder, BUILDS[arguments.build])
        for done, seed in enumerate(range(arguments.first, arguments.first + arguments.count), 1):
            case = random_case(seed)
            if failure := failure_of(program, seed, case):
                failed += 1
                report(seed, *shrink(program, seed, case, failure), arguments.keep / str(seed))
            if done % 100 == 0 or done == arguments.count:
                print(f"{done - failed} passed, {failed} failed", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
