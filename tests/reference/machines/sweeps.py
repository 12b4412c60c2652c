"""The builds in which the kernel sweeps run.

$ONNXC_BOARD and $ONNXC_CC narrow them, as in ONNXC_BOARD=mps3-an547 ONNXC_CC=clang-19.
"""

import os
from itertools import product

from harness import ROUNDS

from .boards import COMPILERS, CORES, Board
from .host import Host

AVX2 = "-mavx2 -mfma -mf16c"
AARCH64_GCC = "aarch64-linux-gnu-gcc -static"
AARCH64_CLANG = "clang-19 --target=aarch64-linux-gnu -static -Wno-unused-command-line-argument"
DOT_PRODUCT = "-march=armv8.2-a+dotprod"
APPLICATION_CORES = [
    Host("gcc", "generic", "env"),
    Host("gcc", "simd128", "env"),
    Host("clang-19", "simd128"),
    Host(f"gcc {AVX2}", "x86-avx2", "env"),
    Host(f"clang-19 {AVX2}", "x86-avx2"),
    Host(f"gcc {AVX2} -mavxvnni", "x86-avx2+vnni", "env"),
    Host("gcc -march=skylake-avx512", "x86-avx512+novnni", "env"),
    Host("clang-19 -march=cascadelake", "x86-avx512"),
    Host(f"{AARCH64_GCC} {DOT_PRODUCT}", "aarch64", "qemu-aarch64"),
    Host(AARCH64_CLANG, "aarch64", "qemu-aarch64"),
]


def targets_on(name):
    """The core of a board, a core by its own name, or "all"."""
    if name == "all":
        return list(CORES)
    return [next(target for target, core in CORES.items() if name in (target, core.board))]


def boards(name="all", compiler="all"):
    compilers = COMPILERS if compiler == "all" else [compiler]
    return [Board(target, cc) for target, cc in product(targets_on(name), compilers)]


def with_drawn_flags(machines, sweep):
    """Yields a seed and a machine: each machine once in each round, with flags of its own."""
    for seed, machine in enumerate(machines * ROUNDS):
        yield seed, machine.with_drawn_flags(f"{sweep} {seed // len(machines)} {machine}")


def board_sweep(sweep):
    chosen = boards(os.environ.get("ONNXC_BOARD", "all"), os.environ.get("ONNXC_CC", "all"))
    return with_drawn_flags(chosen, sweep)


def host_sweep(sweep):
    return with_drawn_flags(APPLICATION_CORES, sweep)
