"""Whatever the compiler and its flags, the C is right, or stops with an #error that says why."""

import re
import subprocess
import unittest

import numpy as np
from harness import make_model, node
from workspace import DIGITS, DIGITS_INT8, WorkspaceTest

M4 = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
CORES = {
    "cortex-m0": "-mcpu=cortex-m0 -mthumb",
    "cortex-m4": M4,
    "cortex-m55": "-mcpu=cortex-m55 -mfloat-abi=hard",
}


class BuildFlagsTest(WorkspaceTest):
    def compile(self, command):
        words = [*command.split(), "-S", "-o-", "m.c"]
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)

    def assembly(self, command):
        done = self.compile(command)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_stops(self, command, reason):
        self.assertRegex(self.compile(command).stderr, f"error: .*{reason}")

    def integer_model(self):
        constants = {
            "s": np.float32(0.07),
            "z": np.int8(1),
            "w": self.rng.integers(-9, 9, (8, 8, 3, 3), "i1"),
        }
        layer = node("QLinearConv", ["x", "s", "z", "w", "s", "z", "s", "z"], ["y"])
        return self.save(
            make_model([layer], {"x": np.zeros((1, 8, 6, 6), "i1")}, constants=constants)
        )

    def test_floats_refuse_fast_maths_and_excess_precision(self):
        self.onnxc(DIGITS, "-o", "m.c")
        for flags in ["-ffast-math", "-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations"]:
            self.assert_stops(f"gcc {flags}", "-fno-fast-math")
        self.assert_stops("gcc -mfpmath=387", "excess precision")
        self.assembly("gcc -Ofast -fno-fast-math")

    def test_integers_build_with_fast_maths(self):
        self.onnxc(self.integer_model(), "-o", "m.c", "--target", "cortex-m4")
        self.assembly(f"arm-none-eabi-gcc {M4} -Ofast")

    def test_a_build_without_the_dsp_assembly_says_so_and_passes(self):
        model = self.integer_model()
        self.onnxc(model, "-o", "m.c", "--target", "cortex-m4")
        m3 = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb"
        builds = {m3: True, "clang-19": True, f"arm-none-eabi-gcc {M4}": False}
        for compiler, says in builds.items():
            done = self.compile(f"{compiler} -std=c99 -Wall -Wextra -Wpedantic -Werror")
            self.assertEqual((done.returncode, "Slower C" in done.stderr), (0, says), done.stderr)
        self.onnxc(model, "-o", "m.c")
        self.assertEqual(self.compile(m3).stderr, "")

    def test_big_endian_and_short_int_are_refused(self):
        self.onnxc(self.integer_model(), "-o", "m.c")
        self.assert_stops(f"arm-none-eabi-gcc {M4} -mbig-endian", "little-endian")
        (self.folder / "string.h").touch()
        self.assert_stops("clang-19 --target=msp430 -ffreestanding -I.", "32 bits")

    def test_assembly_gets_no_prologue(self):
        for core in ["cortex-m0", "cortex-m4"]:
            self.onnxc(DIGITS_INT8, "-o", "m.c", "--target", core)
            for flags in ["-fstack-protector-all", "--coverage"]:
                code = self.assembly(f"arm-none-eabi-gcc {CORES[core]} -O2 {flags}")
                openings = re.findall(r"@ Naked Function.*?\n\t([a-z]+)", code, re.DOTALL)
                self.assertEqual(set(openings), {"push"}, (core, flags))

    def test_static_base_is_left_alone(self):
        for core, flags in CORES.items():
            self.onnxc(DIGITS_INT8, "-o", "m.c", "--target", core)
            code = self.assembly(
                f"arm-none-eabi-gcc {flags} -O2 -fpic -msingle-pic-base -mpic-register=r9"
            )
            self.assertNotRegex(code, r"\n\s*(?!cmp|str)[a-z.0-9]+\s+r9,|r\d-r1[0-2]}", core)

    def test_old_gcc_needs_no_saturating_builtin(self):
        self.onnxc(DIGITS_INT8, "-o", "m.c", "--target", "cortex-m4")
        gone = "-D__builtin_arm_ssat=missing -D__builtin_arm_usat=missing"
        self.assertNotIn("missing", self.assembly(f"arm-none-eabi-gcc {M4} -w -D__GNUC__=8 {gone}"))

    def test_alignment_holds_without_gnu_c(self):
        self.onnxc(DIGITS, "-o", "m.c", "--align", "256")
        self.assertRegex(self.assembly("clang-19 -fgnuc-version=0"), r"ox_arena,\d+,256")
        other = "clang-19 -fgnuc-version=0 -U__clang__"
        self.assertRegex(self.assembly(f"{other} -std=c11"), r"ox_arena,\d+,256")
        self.assertIn("--align needs", self.compile(f"{other} -std=c99").stderr)


if __name__ == "__main__":
    unittest.main()
