"""The builds in which quantised layers must give their exact bits."""

from integer_layers import exact_case
from outside_tools import CPU_FEATURES, core_fault, host_fault

GOALS = ["speed", "ram", "flash"]
SIMD_TARGETS = ["x86-avx2", "x86-avx512", "aarch64"]
AVX2 = "-mavx2 -mfma -mf16c"
AVX512 = {"avx512f", "avx512bw", "avx512dq", "avx512vl"}
AARCH64 = "aarch64-linux-gnu-gcc -static"

# Target, compiler and runner, where this machine has the features that they need.
SIMD_BUILDS = [
    build
    for *build, features in [
        ("x86-avx2", f"gcc {AVX2}", "", {"avx2"}),
        ("x86-avx2", f"clang-19 -O0 {AVX2}", "env", {"avx2"}),
        ("x86-avx512", "gcc -O0 -march=skylake-avx512", "", AVX512),
        ("x86-avx512", "clang-19 -Os -march=cascadelake", "env", AVX512 | {"avx512_vnni"}),
        ("aarch64", f"{AARCH64} -O0", "qemu-aarch64", set()),
        ("aarch64", f"{AARCH64} -O2 -march=armv8.2-a+dotprod", "qemu-aarch64", set()),
    ]
    if features <= CPU_FEATURES
]


def fault_on_host(layers, *build):
    with exact_case(layers) as case:
        return host_fault(case, *build)


def fault_on_core(layers, core, compiler, flags, goal):
    with exact_case(layers) as case:
        return core_fault(case, core, compiler, flags, ["--optimize", goal, "--io-in-arena"])
