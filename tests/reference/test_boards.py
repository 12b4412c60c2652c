"""--board, against the answers of ONNX Runtime and the figures of an outside tool."""

import os
import re
import shutil

from harness import make_model, node, write_case
from outside_tools import measure
from workspace import CASES, DIGITS_INT8, RESNET, SEVEN, WAVES, WorkspaceTest

MNIST = CASES / "mnist_qdq_int8"
BOARDS = {
    "mps2-an385": "cortex-m0",
    "mps2-an386": "cortex-m4",
    "mps2-an500": "cortex-m7",
    "mps3-an547": "cortex-m55",
    "riscv32-virt": "rv32imc",
}


class BoardTest(WorkspaceTest):
    def test_each_board_agrees_with_an_outside_measurement(self):
        for board, target in BOARDS.items():
            with self.subTest(board):
                text = self.onnxc("verify", MNIST, "--board", board).stdout.replace(",", "")
                figures = re.search(
                    r"(\d+) instructions; .*?(\d+) .*?(\d+) .*?(\d+) of stack", text
                )
                instructions, flash, ram, stack = map(int, figures.groups())
                self.onnxc(MNIST / "model.onnx", "--target", target)
                want = measure(self.folder / "model.c", MNIST, target)
                self.assertTrue(want["ok"], want)
                self.assertAlmostEqual(instructions, want["instructions"], delta=8)  # the call
                self.assertAlmostEqual(flash, want["flash_bytes"], delta=32)  # alignment
                self.assertEqual(ram, want["static_ram_bytes"] + want["io_bytes"])
                self.assertIn(stack - want["stack_bytes"], range(64))  # the caller's frame

    def test_info_agrees_with_the_linked_image(self):
        options = ["--target", "cortex-m4"]
        self.onnxc("verify", RESNET, *options, "--board", "mps2-an386")
        info = self.report("info", RESNET / "model.onnx", *options)
        self.onnxc(RESNET / "model.onnx", *options)
        flags = "-O2 -mcpu=cortex-m4 -mthumb -nostartfiles -Wl,-e,model_run".split()
        self.tool("arm-none-eabi-gcc", *flags, "model.c", "-lm", "-o", "image")
        symbols = re.findall(r"(\w+) \w (\w+)[.\n]", self.tool("arm-none-eabi-nm", "-S", "image"))
        sizes = {name: int(size, 16) for size, name in symbols}
        self.assertEqual(sizes["ox_arena"], info["arena_bytes"])
        weights = sum(size for name, size in sizes.items() if re.match(r"layer\d", name))
        self.assertEqual(weights, info["weight_bytes"])

    def test_the_layers_add_up_to_the_whole(self):
        bench = self.report("bench", DIGITS_INT8, "--board", "mps2-an386", "-i", SEVEN)
        counts = {layer["instructions"]: layer["name"] for layer in bench["layers"]}
        total = sum(layer["instructions"] for layer in bench["layers"])
        self.assertAlmostEqual(total, bench["instructions"], delta=8 * len(bench["layers"]))
        self.assertEqual(counts[max(counts)], "conv2")
        info = self.report("info", DIGITS_INT8, "--board", "mps2-an386")
        self.assertEqual(
            (info["flash_bytes"], info["code_is_estimate"]), (bench["flash_bytes"], False)
        )

    def test_riscv_asks_for_no_core_that_qemu_10_refuses(self):
        """There, an rv32 core without the A extension does not start."""
        name = "qemu-system-riscv32"
        refusal = 'case "$*" in *a=off*) exit 1;; esac'
        (self.folder / name).write_text(f'#!/bin/sh\n{refusal}\nexec {shutil.which(name)} "$@"\n')
        (self.folder / name).chmod(0o755)
        x = self.floats(4)
        write_case(
            self.folder / "case",
            make_model([node("Neg", ["x"], ["y"])], {"x": x}),
            [({"x": x}, [-x])],
        )
        env = os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        self.onnxc("verify", "case", "--board", "riscv32-virt", env=env)

    def test_state_and_placement(self):
        self.make_case(WAVES, "case")
        options = "--state hidden=next_hidden --weights-file bin --no-static-arena --io-in-arena"
        self.onnxc(
            "verify", "case", "--board", "mps3-an547", "--target", "cortex-m33", *options.split()
        )
        text = self.onnxc("bench", WAVES, "--board", "riscv32-virt", "--weights-file", "c").stdout
        self.assertIn("as linked for riscv32-virt", text)

    def test_clang_needs_no_flags(self):
        for board in ("mps3-an547", "riscv32-virt"):
            self.onnxc("verify", CASES / "conv_untyped", "--board", board, "--cc", "clang-19")

    def test_a_fault_is_a_message(self):
        self.save(make_model([node("Relu", ["x"], ["y"])], {"x": self.floats(4)}))
        (self.folder / "trap.c").write_text("int trap() { __builtin_trap(); }\n")
        options = ["--custom-op", "Relu=trap", "--link", "trap.c", "--board"]
        for board in ("mps2-an386", "riscv32-virt"):
            self.assertIn(f"fault on {board}", self.refusal("bench", "m.onnx", *options, board))

    def test_another_target_is_warned_of(self):
        options = ["--board", "mps2-an386", "--target", "cortex-m55"]
        done = self.onnxc("verify", CASES / "add_2x3", *options)
        self.assertIn("not those of a cortex-m55", done.stderr)

    def test_missing_tools_name_their_packages(self):
        command = ["verify", CASES / "add_2x3", "--board", "mps2-an386"]
        environment = os.environ | {"PATH": str(self.folder)}
        self.assertIn("apt install gcc-arm-none-eabi", self.refusal(*command, env=environment))
        (self.folder / "arm-none-eabi-gcc").symlink_to(shutil.which("arm-none-eabi-gcc"))
        self.assertIn("apt install qemu-system-arm", self.refusal(*command, env=environment))
        without_library = f'#!/bin/sh\nexec {shutil.which("arm-none-eabi-gcc")} -nostdinc "$@"\n'
        (self.folder / "arm-none-eabi-gcc").unlink()
        (self.folder / "arm-none-eabi-gcc").write_text(without_library)
        (self.folder / "arm-none-eabi-gcc").chmod(0o755)
        self.assertIn("libnewlib-arm-none-eabi", self.refusal(*command, env=environment))
