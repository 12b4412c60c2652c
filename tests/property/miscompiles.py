"""Compares onnxc with unoptimised ONNX Runtime on random graphs, here or on emulated boards.

A seed decides the graph, the target, the goal, the bounds of the run-time dimensions, and a board's
compiler flags. Each graph also gets extreme inputs and dimensions. A failure is shrunk to a few
nodes, and kept as a case folder. $ONNXC names the program.
"""

import argparse
import random
import sys
import unittest
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reference"))
from extremes import check_statuses, extreme_calls
from harness import write_case
from machines import CORES, Call, Failure, Host
from machines.cases import generated
from machines.sweeps import boards
from random_graphs import random_case
from random_graphs.case import TOLERANCE_IN_SLACKS

GOALS = ["speed", "ram", "flash"]
# On this machine only `native` runs intrinsics, and the others run their twins.
TARGETS = """generic simd128 x86-avx2 x86-avx512 aarch64 cortex-m0 cortex-m4 cortex-m55
    rv32imc""".split()
TARGETS += [
    "cortex-m7",
    "cortex-m33",
    "native",
    "x86-avx2+vnni",
    "x86-avx512+novnni",
    "x86-avx512+bf16",
]
BUILDS = {
    "sanitized": Host("gcc"),
    "gcc": Host("gcc -O2", runner="env"),  # only an optimiser shows a wrong `restrict`
    "clang": Host("clang -O2"),
    "tcc": Host("tcc"),  # many times as quick as the others
}


def machine_for(seed, arguments):
    """Seeds in a row cover each target, or each board and compiler."""
    if arguments.board:
        choices = boards(arguments.board, arguments.cc)
        board = choices[seed % len(choices)]
        flags = arguments.flags
        return replace(board, flags=flags) if flags else board.with_drawn_flags(seed)
    host = replace(BUILDS[arguments.build], target=TARGETS[seed % len(TARGETS)])
    if host.target == "native" and host.compiler != "tcc":
        return replace(host, compiler=f"{host.compiler} -march=native")
    return host


def bounds_of(seed, case):
    """The least and the greatest that each run-time size is allowed."""
    bounds = {}
    for size in case.dimensions:
        draw = random.Random(f"{seed} {size}")
        low = min(draw.choice([0, 1, min(size)]), *size)
        bounds[size] = low, max(size) + draw.choice([0, 0, 1, 5])
    return bounds


def configuration(machine, seed, case):
    """onnxc's options. Seeds in a row cover each goal, with each target or board."""
    turn = seed if isinstance(machine, Host) else seed + seed // len(boards())
    options = ["--target", machine.target, "--optimize", GOALS[turn % len(GOALS)]]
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


def check(machine, seed, case):
    calls = [
        Call({name: n[k] for n, name in case.dimensions.items()}, list(feeds.values()), outputs)
        for k, (feeds, outputs) in enumerate(case.data_sets())
    ]
    with generated(case.model(), configuration(machine, seed, case)) as source:
        header = source.with_suffix(".h").read_text()
        extremes = extreme_calls(seed, case, bounds_of(seed, case), header)
        results = machine.run(source, calls + extremes)
    for k, result in enumerate(results[: len(calls)]):
        if result.status:
            raise Failure("status", f"data set {k} gives status {result.status}")
        for y, got in zip(case.outputs, result.outputs, strict=True):
            compare(y, k, got, result.dims)
    check_statuses(extremes, results[len(calls) :])


def failure_of(machine, seed, case):
    try:
        check(machine, seed, case)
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


def shrink(machine, seed, case, failure):
    """Removes steps for as long as the same stage fails."""
    for smaller in smaller_cases(case):
        found = failure_of(machine, seed, smaller)
        if found and found.stage == failure.stage and "--const" not in found.message:
            return shrink(machine, seed, smaller, found)
    return case, failure


def report(machine, seed, case, failure, folder):
    write_case(folder, case.model(), case.data_sets(), **case.settings())
    print(f"FAIL seed {seed} on {machine}")
    print(f"kept in {folder}, with", *configuration(machine, seed, case))
    print(onnx.printer.to_text(case.model().graph))
    print(f"{failure.stage}:", *failure.message.splitlines()[:12], sep="\n  ", flush=True)


def outcome_of(seed, arguments):
    machine, case = machine_for(seed, arguments), random_case(seed)
    try:
        failure = failure_of(machine, seed, case)
    except unittest.SkipTest as reason:
        print(f"SKIP seed {seed}: {reason}", flush=True)
        return "skipped"
    if not failure:
        return "passed"
    if arguments.shrink:
        case, failure = shrink(machine, seed, case, failure)
    report(machine, seed, case, failure, arguments.keep / str(seed))
    return "failed"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--first", type=int, default=0, help="the first seed")
    add("--count", type=int, default=len(TARGETS) * len(GOALS))
    add("--keep", type=Path, default=Path("build/miscompiles"), metavar="FOLDER")
    add("--build", choices=BUILDS, default="sanitized", help="how to build for this machine")
    names = sorted({core.board for core in CORES.values()})
    add("--board", choices=["all", *names, *CORES], help="run on an emulated board or core")
    add("--cc", default="all", help="for a board: gcc, a clang such as clang-19, or all")
    add("--flags", help="for a board, in place of the seed's, as in --flags='-O2 -g'")
    add("--shrink", action=argparse.BooleanOptionalAction, default=True)
    return parser.parse_args()


def main():
    arguments, counts = parse_arguments(), Counter(passed=0, failed=0, skipped=0)
    for done, seed in enumerate(range(arguments.first, arguments.first + arguments.count), 1):
        counts[outcome_of(seed, arguments)] += 1
        if done % 100 == 0 and done < arguments.count:
            print(f"{done} done, of which {counts['failed']} failed", flush=True)
    print(", ".join(f"{n} {outcome}" for outcome, n in counts.items()))
    return bool(counts["failed"])


if __name__ == "__main__":
    sys.exit(main())
