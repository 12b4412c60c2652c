"""Runs generated C as a program on this machine, or under QEMU's user mode."""

import os
import random
import re
import unittest
from dataclasses import dataclass, replace
from pathlib import Path

from harness import STRICT

from .calls import Interface
from .tools import HARDENING, Failure, draw_flags, execute, harness_objects, require

CPU_FEATURES = set(Path("/proc/cpuinfo").read_text().split())
AVX512 = {"avx512f", "avx512bw", "avx512dq", "avx512vl"}
FEATURES_OF_FLAG = {
    "-mavx2": {"avx2"},
    "-mavxvnni": {"avx_vnni"},
    "-mavx512bf16": {"avx512_bf16"},
    "-march=haswell": {"avx2"},
    "-march=skylake-avx512": AVX512,
    "-march=cascadelake": AVX512 | {"avx512_vnni"},
}
SANITIZERS = """-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
    -fno-sanitize-address-use-after-scope --param asan-instrumentation-with-call-threshold=0"""
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
FORBIDDEN = re.compile(r"^(?!__(a|ub)san).*(alloc|free|printf|puts|fopen|abort|exit|assert)")


def check_symbols(compiled):
    for line in execute("cc", ["nm", "-g", compiled]).decode().splitlines():
        kind, name = line.split()[-2:]
        if kind == "U" and FORBIDDEN.search(name):
            raise Failure("cc", f"the generated code calls {name}")
        if kind != "U" and not name.startswith(("model_", "__odr")):
            raise Failure("cc", f"the generated code exports {name}")


@dataclass(frozen=True)
class Host:
    """`compiler` is a command with its flags, and `runner` an emulator. Without a runner, gcc
    builds under ASan and UBSan; the runner `env` turns them off."""

    compiler: str = "gcc -O1"
    target: str = "generic"
    runner: str = ""

    def __str__(self):
        return f"{self.target}, {self.compiler}"

    def with_drawn_flags(self, seed):
        flags = draw_flags(random.Random(f"flags {seed}"), [*HARDENING, "-fPIC"])
        return replace(self, compiler=f"{self.compiler} {flags}")

    def require(self):
        words = self.compiler.split()
        require(words[0], *self.runner.split()[:1])
        needed = set().union(*(FEATURES_OF_FLAG.get(word, ()) for word in words))
        if missing := needed - CPU_FEATURES:
            raise unittest.SkipTest(f"{self}: this CPU lacks {', '.join(sorted(missing))}")

    def command(self):
        if self.compiler == "tcc":
            return "tcc -Wall -Werror"
        is_sanitized = self.compiler.startswith("gcc") and not self.runner
        return f"{self.compiler} {STRICT} {SANITIZERS * is_sanitized}"

    def run(self, source, calls):
        """Builds beside the source, and gives a Result for each Call."""
        self.require()
        interface, command, folder = Interface(source), self.command(), source.parent
        execute("cc", [*command.split(), "-c", source, "-o", "model.o"], folder)
        check_symbols(folder / "model.o")
        glue = interface.glue(calls[0])
        harness = harness_objects(f"{command} -D_DEFAULT_SOURCE", glue, "host.c")
        linker = ["-fuse-ld=gold"] * ("-fsanitize" in command)  # much the quicker with ASan
        execute("cc", [*command.split(), *linker, "model.o", *harness, "-lm", "-o", "run"], folder)
        program = [*self.runner.split(), "./run"]
        reply = execute("run", program, folder, interface.request(calls), ENVIRONMENT)
        return interface.results(calls, reply)
