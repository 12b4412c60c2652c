"""What users' scripts and firmware rely on. Add to these lists; change nothing that is in them."""

import os
import re
import shutil
import struct
import zlib

import numpy as np
from harness import ROOT, make_model, node
from workspace import CASES, DIGITS, SEVEN, WAVES, WorkspaceTest

OPTIONS = {
    "against": "float.onnx",
    "align": "64",
    "allow-outside-data": None,
    "arena-section": ".dtcm",
    "board": "mps2-an385 mps2-an386 mps2-an500 mps3-an547 riscv32-virt",
    "cc": "gcc",
    "channels": "rgb bgr mono",
    "classes": "cat,dog classes.txt",
    "compute": "bf16",
    "const": "x=x.npy",
    "custom-op": "Op=function domain::Op=function",
    "data": "x.npy x=x.npy",
    "data-mean": "127.5 123,116,103",
    "data-std": "255 58,57,57.4",
    "decimal-comma": None,
    "dim": "seq=16 seq=1..128",
    "dump-ir": "check lower decompose optimize plan",
    "emit-testbench": "case",
    "clock": "120MHz 32.768kHz 1ghz",
    "exclude": "conv1 Softmax",
    "first-row": "header data",
    "fit": "stretch crop pad",
    "html": "report.html",
    "input": "x.npy x=x.pb",
    "input-type": "int8 uint8 int16",
    "io-in-arena": None,
    "json": None,
    "keep-dead-channels": None,
    "keep-input": "gain",
    "labels": "y.npy set.csv:kind",
    "layout": "chw hwc",
    "link": "ops.c",
    "max-flash": "1M 1.5MB",
    "max-iterations": "9",
    "max-ram": "4096 64K 64k 64KB 64KiB",
    "max-sequence": "9",
    "max-size": "9",
    "max-string": "9",
    "memory": "dtcm=128K sram=1M:.sram_bss",
    "min-snr": "0 30 27.5dB",
    "name": "kws",
    "no-static-arena": None,
    "optimize": "speed ram flash",
    "out-format": "pb npy",
    "output": "scores",
    "output-type": "int8 uint8 int16",
    "per-layer": None,
    "pixel-mean": "127.5 123.7,116.3,103.5",
    "pixel-std": "255 58.4,57.1,57.4",
    "sample-rate": "16000",
    "samples": "9",
    "shape": "x=1x3x96x96",
    "state": "h=next_h",
    "stream": "x:1=4",
    "store-weights": "bf16 fp16 fp8e4m3fn fp8e5m2 int8 int4",
    "strict": None,
    "target": "generic native x86-avx2 x86-avx512 aarch64 cortex-m0 cortex-m4 cortex-m7 cortex-m33 "
    "cortex-m55 rv32imc simd128 x86-avx2+vnni x86-avx2+novnni x86-avx512+vnni x86-avx512+novnni "
    "x86-avx512+bf16 x86-avx512+nobf16+novnni",
    "threads": "2",
    "threshold": "0.5 -1",
    "weights": "int8 int4",
    "wait-states": "0 5",
    "weights-file": "c bin",
    "weights-section": ".qspi",
}
WRONG_USAGE = """
    info; ops m.onnx; lower m.onnx; a.onnx b.onnx; inof m.onnx; info m.onnx -o x; m.onnx -o=;
    m.onnx --nothing; m.onnx --target; m.onnx --target z80; m.onnx --strict=1; m.onnx --name 1a;
    m.onnx --optimize size; m.onnx --dim n; m.onnx --dim n=4..2; m.onnx --shape x=1x;
    m.onnx --const x; m.onnx --max-ram lots; m.onnx --max-ram 0;
    m.onnx --max-ram 64Q; m.onnx --max-flash -1; m.onnx --wait-states -1;
    m.onnx --align 24; m.onnx --arena-section a"b; m.onnx --weights-file elf; m.onnx --state h;
    m.onnx --custom-op Op=a.b; m.onnx --board uno; m.onnx --threads 0; m.onnx --out-format csv"""
INFO_KEYS = """model target optimize macs weight_bytes code_bytes code_is_estimate flash_bytes
    arena_bytes state_bytes io_bytes ram_bytes peak_layer inputs outputs layers buffers"""
LAYER_KEYS = "number depth name operators output kernel tuned reads macs weight_bytes live_bytes"


class CommandLineTest(WorkspaceTest):
    def test_every_option_and_value_is_still_taken(self):
        words = []
        for name, values in OPTIONS.items():
            words += [f"--{name}={v}" for v in values.split()] if values else [f"--{name}"]
        self.assertRegex(self.onnxc(*words, "--version").stdout, r"^onnxc \d+\.\d+\.\d+\n$")

    def test_every_way_to_write_an_argument(self):
        shutil.copy(DIGITS, self.folder / "-m.onnx")
        for k, words in enumerate(("-o {} --name n", "-o={} --name=n", "--name n -o{}")):
            self.onnxc(*words.format(f"{k}.c").split(), "--", "-m.onnx")
            self.assertIn("n_run", (self.folder / f"{k}.h").read_text())
        env = os.environ | {"POSIXLY_CORRECT": "1"}
        self.onnxc("run", DIGITS, "-i", SEVEN, "--out-dir", "out", env=env)
        self.assertTrue((self.folder / "out/output_0.pb").exists())

    def test_every_option_is_pinned_and_documented(self):
        listed = set(re.findall(r"^  --([\w-]+)", self.onnxc("--help").stdout, re.M))
        self.assertEqual(listed, set(OPTIONS))
        manual = self.onnxc("--man").stdout.replace("\\-", "-")
        for text in (manual, (ROOT / "docs/command-line.md").read_text()):
            self.assertEqual([name for name in OPTIONS if f"--{name}" not in text], [])

    def test_help_on_one_command(self):
        text = self.onnxc("verify", "--help").stdout
        self.assertEqual(("--per-layer" in text, "--html" in text), (True, False))
        self.assertEqual(self.onnxc("help", "verify").stdout, text)

    def test_wrong_usage_gives_2(self):
        for line in ["", *WRONG_USAGE.split(";")]:
            with self.subTest(line):
                done = self.onnxc(*line.split(), status=2)
                self.assertEqual((done.stdout, "help" in done.stderr), ("", True))

    def test_refusals_give_1(self):
        for command in ("compile", "check", "info", "run", "bench", "verify"):
            self.assertIn("missing", self.refusal(command, "missing"))

    def test_an_option_of_another_command_is_warned_of(self):
        self.assertIn("--json has no effect", self.onnxc("check", DIGITS, "--json").stderr)

    def test_file_names(self):
        self.onnxc(DIGITS)
        self.onnxc(DIGITS, "-o", "a.c", "--weights-file", "bin")
        case = CASES / "add_2x3"
        self.onnxc(
            case / "model.onnx", "-o", "b.c", "--weights-file", "c", "--emit-testbench", case
        )
        self.onnxc("run", DIGITS, "-i", SEVEN, "--out-dir", ".")
        want = "a.c a.h a_weights.bin b.c b.h b_test.c b_weights.c digits.c digits.h output_0.pb"
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), want.split())

    def test_verify_closes_with_a_count(self):
        text = self.onnxc("verify", CASES / "add_2x3", "missing", status=1).stdout
        self.assertEqual(text.splitlines()[-1], "1 passed, 1 failed")

    def test_verify_runs_the_data_sets_after_a_gap(self):
        case = shutil.copytree(CASES / "add_2x3", self.folder / "case")
        wrong = shutil.copytree(case / "test_data_set_0", case / "test_data_set_10")
        shutil.copy(wrong / "input_0.pb", wrong / "output_0.pb")
        self.assertIn("test_data_set_10, output", self.refusal("verify", case))

    def test_each_input_needs_its_own_option(self):
        self.assertIn("its own -i", self.refusal("run", DIGITS, "-i", SEVEN, SEVEN, status=2))


class JsonTest(WorkspaceTest):
    def assert_has(self, report, keys):
        self.assertLessEqual(set(keys.split()), set(report))

    def test_info(self):
        nodes = [
            node("Relu", ["x"], ["a"]),
            node("Softmax", ["a"], ["b"]),
            node("QuantizeLinear", ["b", "s", "z"], ["y"]),
        ]
        constants = {"s": np.float32(0.25), "z": np.int8(3)}
        model = make_model(
            nodes, {"x": self.floats(2, 5)}, constants=constants, shapes={"x": ["n", 5]}
        )
        info = self.report("info", self.save(model), "--dim", "n=1..4")
        self.assert_has(info, INFO_KEYS)
        self.assert_has(info["layers"][0], LAYER_KEYS)
        self.assert_has(info["buffers"][0], "offset bytes first_layer last_layer scratch")
        want = {"name": "y", "type": "int8", "shape": [4, 5], "varies": True, "state": False}
        want |= {"bytes": 20, "scale": 0.25, "zero_point": 3}
        self.assertEqual({key: info["outputs"][0][key] for key in want}, want)

    def test_bench(self):
        for options, unit, more in (
            ([], "nanoseconds", "median_nanoseconds runs"),
            (["--board", "mps2-an386"], "instructions", "stack_bytes"),
        ):
            bench = self.report("bench", CASES / "add_2x3/model.onnx", *options)
            self.assert_has(bench, f"{INFO_KEYS} measured_with {unit} {more}")
            self.assert_has(bench["layers"][0], f"{LAYER_KEYS} {unit}")


class HeaderTest(WorkspaceTest):
    def assert_declares(self, options, functions, facts=""):
        """C++ refuses a second declaration of a C function with other types."""
        self.onnxc(*options, "-o", "m.c")
        names = re.findall(r"(m_\w+)\(", functions)
        uses = "".join(f"auto use_{name} = &{name};\n" for name in names)
        checks = "".join(f"static_assert({fact});\n" for fact in facts.split(";") if fact)
        source = f'#include "m.h"\n{uses}extern "C" {{ {functions} }}\n{checks}int main() {{}}\n'
        (self.folder / "use.cpp").write_text(source)
        self.tool("gcc", "-c", "m.c")
        self.tool("g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "use.cpp", "m.o")
        self.assertEqual(set(self.tool("nm", "-gj", "--defined-only", "m.o").split()), set(names))

    def test_plain(self):
        self.assert_declares(
            [DIGITS],
            "int m_run(const float *, float *); int m_run_in(void *, const float *, float *);",
            "M_OK == 0; M_ERROR_DIMENSION == 1; M_ERROR_INDEX == 2; M_ERROR_CAPACITY == 3;"
            "M_ERROR_VALUE == 4; M_ERROR_WEIGHTS == 5; M_ERROR_CUSTOM == 6; M_IMAGE_COUNT == 64;"
            "M_IMAGE_BYTES == 256; M_IMAGE_RANK == 4; M_ARENA_BYTES % M_ARENA_ALIGN == 0;"
            "M_WEIGHT_BYTES > 0; M_LAYERS > 0",
        )

    def test_sizes_and_quantisation(self):
        constants = {"s": np.float32(0.25), "z": np.int8(-3)}
        nodes = [node("DequantizeLinear", ["x", "s", "z"], ["y"])]
        model = make_model(
            nodes, {"x": np.zeros((1, 2), "i1")}, ["y"], constants, shapes={"x": ["n", 2]}
        )
        self.assert_declares(
            [self.save(model), "--dim", "n=1..9", "--no-static-arena"],
            "int m_run_in(void *, m_dims *, const int8_t *, float *);"
            "constexpr int s[] = M_X_SHAPE;",
            "M_X_SCALE == 0.25f; M_X_ZERO_POINT == -3; s[0] == 9 && s[1] == 2;"
            "sizeof(m_dims::n) == 4; sizeof(m_dims::y_dim0) == 4",
        )

    def test_state_arena_and_weights_file(self):
        self.assert_declares(
            [WAVES, "--state", "hidden=next_hidden", "--io-in-arena", "--weights-file", "bin"],
            """int m_invoke(void); void *m_input(int); void *m_output(int); void m_reset(void);
            int m_invoke_in(void *, m_state *); void m_reset_in(m_state *);
            void *m_input_in(void *, int); void *m_output_in(void *, int);
            int m_set_weights(const void *, uint32_t);
            int m_check_weights(const void *, uint32_t);""",
            "sizeof(m_state::hidden) == 96; M_WEIGHTS_FILE_VERSION == 1; M_WEIGHTS_FILE_ALIGN > 0",
        )


class WeightsFileTest(WorkspaceTest):
    def weights_file(self, table):
        nodes = [node("Gather", ["table", "i"], ["y"])]
        self.save(make_model(nodes, {"i": np.zeros(1, "i8")}, constants={"table": table}))
        self.onnxc("m.onnx", "--weights-file", "bin")
        return (self.folder / "m_weights.bin").read_bytes()

    def test_version_1(self):
        table = self.floats(100)
        data = self.weights_file(table)
        magic, version, identity, size, crc, zeros = struct.unpack_from("<8s4IQ", data)
        self.assertEqual((magic, version, size, zeros), (b"ONNXCWTS", 1, len(data), 0))
        self.assertEqual((data[32:], crc), (table.tobytes(), zlib.crc32(table.tobytes())))
        header = (self.folder / "m.h").read_text()
        self.assertIn(f"M_WEIGHTS_FILE_ID {identity:#010x}u", header)
        self.assertIn(f"M_WEIGHTS_FILE_BYTES {size}\n", header)

    def test_new_values_keep_the_identity_and_a_new_shape_does_not(self):
        first, retrained, larger = (self.weights_file(self.floats(n))[12:16] for n in (9, 9, 10))
        self.assertEqual((first == retrained, first == larger), (True, False))
