"""The builds in which quantised layers must give their exact bits."""

import numpy as np
from harness import run_onnxc
from integer_layers import exact_case, side_by_side
from machines.sweeps import AARCH64_GCC, AVX2, DOT_PRODUCT
from outside_tools import core_fault, host_fault

GOALS = ["speed", "ram", "flash"]
SIMD_TARGETS = ["x86-avx2", "x86-avx512", "aarch64", "x86-avx2+vnni", "x86-avx512+novnni"]

# Target, compiler and runner. One that this machine can't run raises SkipTest when it is tried.
SIMD_BUILDS = [
    ("x86-avx2", f"gcc {AVX2}", ""),
    ("x86-avx2", f"clang-19 -O0 {AVX2}", "env"),
    ("x86-avx512", "gcc -O0 -march=skylake-avx512", ""),
    ("x86-avx512", "clang-19 -Os -march=cascadelake", "env"),
    ("aarch64", f"{AARCH64_GCC} -O0", "qemu-aarch64"),
    ("aarch64", f"{AARCH64_GCC} -O2 {DOT_PRODUCT}", "qemu-aarch64"),
    ("x86-avx2+vnni", f"gcc -O0 {AVX2}", "env"),
    ("x86-avx2+vnni", f"clang-19 {AVX2} -mavxvnni", "env"),
    ("x86-avx512+novnni", "gcc -march=skylake-avx512", "env"),
]


def assert_exact(layer, options, shapes=None):
    """Under libtcc."""
    model, feeds, (want,) = side_by_side([layer], shapes)
    (got,) = run_onnxc(model, feeds, options)
    message = f"{layer.name}: {layer.summary}, with {options}"
    np.testing.assert_array_equal(got, want, message, strict=True)


def fault_on_host(layers, *build):
    with exact_case(layers) as case:
        return host_fault(case, *build)


def fault_on_core(layers, core, compiler, flags, goal):
    """More options may follow the goal."""
    options = ["--optimize", *goal.split(), "--io-in-arena"]
    with exact_case(layers) as case:
        return core_fault(case, core, compiler, flags, options)
