"""Runs generated C on QEMU's microcontroller boards."""

import random
import re
import unittest
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from harness import STRICT

from .calls import Interface
from .tools import HARDENING, HERE, Failure, draw_flags, execute, harness_objects, require

COMPILERS = ["gcc", "clang-19"]
LOOP_COUNT = 3 * 4096
HEADLESS = """-display none -serial null -monitor none -nic none
    -semihosting-config enable=on,target=native -kernel image.elf"""


@dataclass(frozen=True)
class Family:
    tools: str  # the prefix of the GNU tools
    gcc_flags: str
    clang_flags: str
    harness_flags: str
    port: str
    firmware_flags: dict  # what firmware is often built with, for each compiler


PIC_BASE = "-fpic -msingle-pic-base -mpic-register=r9 -mno-pic-data-is-text-relative"
ARM = Family(
    "arm-none-eabi-",
    "-mthumb",
    "--target=arm-none-eabi -mthumb -fshort-enums",
    "-ffixed-r9",
    "arm.S",
    {"gcc": [PIC_BASE, "-mno-unaligned-access"], "clang": ["-ffixed-r9", "-mno-unaligned-access"]},
)
RISCV = Family(
    "riscv64-unknown-elf-",
    "--specs=picolibc.specs",
    "--target=riscv32-unknown-elf",
    "",
    "riscv.S",
    {"gcc": ["-msave-restore", "-mcmodel=medany"], "clang": ["-msave-restore", "-mcmodel=medany"]},
)


@dataclass(frozen=True)
class Core:
    board: str
    family: Family
    flags: str
    qemu: str
    flash: int  # 16 MiB: flash, then RAM
    stack: int
    counters: int = 0  # the address of an Arm board's
    tick_ns: int = 0

    @property
    def gcc(self):
        return f"{self.family.tools}gcc {self.family.gcc_flags} {self.flags}"


def cortex(board, flags, flash):
    mps2, mps3 = (0x20000000, 0x40028000, 40), (0x21000000, 0x59302000, 50)
    layout = mps2 if board.startswith("mps2") else mps3
    return Core(board, ARM, f"-mcpu={flags}", f"qemu-system-arm -M {board}", flash, *layout)


HARD = "-mfloat-abi=hard"
# By onnxc's name for the target. A board's own core comes first.
CORES = {
    "cortex-m0": cortex("mps2-an385", "cortex-m0 -mfloat-abi=soft", 0x21000000),
    "cortex-m4": cortex("mps2-an386", f"cortex-m4 {HARD} -mfpu=fpv4-sp-d16", 0x21000000),
    "cortex-m7": cortex("mps2-an500", f"cortex-m7 {HARD} -mfpu=fpv5-d16", 0x60000000),
    "cortex-m55": cortex("mps3-an547", f"cortex-m55 {HARD}", 0x60000000),
    "cortex-m33": cortex("mps3-an547", f"cortex-m33 {HARD} -mfpu=fpv5-sp-d16", 0x60000000),
    "rv32imc": Core(
        "riscv32-virt",
        RISCV,
        "-march=rv32imc -mabi=ilp32",
        "qemu-system-riscv32 -M virt -cpu rv32 -m 32M -bios none",
        0x80000000,
        0x81400000,
    ),
}


@cache
def libc_headers(gcc):
    rule = execute("harness", [*gcc.split(), "-M", "-xc", "-include", "math.h", "-"]).decode()
    return next(Path(word).parent for word in rule.split() if word.endswith("/math.h"))


@dataclass(frozen=True)
class Board:
    """`target` is one of CORES, and `compiler` is gcc or a clang. gcc always links."""

    target: str
    compiler: str = "gcc"
    flags: str = "-O2"

    def __str__(self):
        return f"{self.target}, {self.compiler} {self.flags}"

    @property
    def core(self):
        return CORES[self.target]

    def with_drawn_flags(self, seed):
        """An optimisation level and some hardening."""
        own = self.core.family.firmware_flags["gcc" if self.compiler == "gcc" else "clang"]
        draw = random.Random(f"flags {seed}")
        flags = draw_flags(draw, [*HARDENING, *own])
        if PIC_BASE in flags:
            # With both, gcc 12 finds the canary through an unset register, in any C function.
            flags = flags.replace(" -fstack-protector-all", "")
        return replace(self, flags=flags)

    def command(self):
        core = self.core
        if self.compiler == "gcc":
            return core.gcc
        headers = libc_headers(core.gcc)
        return f"{self.compiler} {core.family.clang_flags} {core.flags} -isystem{headers}"

    def build(self, source, glue, is_measured=False):
        """Makes image.elf beside the source. The heap and stdio would fail to link."""
        core, folder = self.core, source.parent
        require(core.gcc.split()[0], core.qemu.split()[0], self.compiler)
        command = f"{self.command()} -ffunction-sections -fdata-sections {STRICT} {self.flags}"
        execute("cc", [*command.split(), "-c", source, "-o", "model.o"], folder)
        flags = f"""-O2 -ffreestanding -fno-tree-loop-distribute-patterns
            {core.family.harness_flags}
            -DMEASURE={is_measured:d} -DLOOP_COUNT={LOOP_COUNT} -DFPGAIO={core.counters}"""
        harness = harness_objects(f"{core.gcc} {flags}", glue, "board.c", core.family.port)
        link = f"""{core.gcc} -nostartfiles -fno-use-linker-plugin -o image.elf
            -Wl,--gc-sections,--defsym=FLASH={core.flash},--defsym=STACK={core.stack}"""
        execute("cc", [*link.split(), "-T", HERE / "link.ld", *harness, "model.o", "-lm"], folder)

    def emulate(self, folder, *options):
        """Runs image.elf on calls.bin, and gives its reply."""
        try:
            execute("run", [*self.core.qemu.split(), *HEADLESS.split(), *options], folder)
        except Failure as failure:
            if "too little memory" in failure.message:
                raise unittest.SkipTest(f"{self}: the buffers don't fit the board") from None
            message = re.sub(r"\S+ warning: nic .*\n", "", failure.message)
            raise Failure("run", message + self.culprit(folder, failure)) from None
        return (folder / "results.bin").read_bytes()

    def culprit(self, folder, failure):
        if not (address := re.search(r" at (0x\w+)", failure.message)):
            return ""
        lookup = [f"{self.core.family.tools}addr2line", "-fe", "image.elf", address[1]]
        return f"in {execute('harness', lookup, folder).decode().split()[0]}"

    def run(self, source, calls):
        """Builds beside the source, and gives a Result for each Call."""
        interface = Interface(source)
        self.build(source, interface.glue(calls[0]))
        (source.parent / "calls.bin").write_bytes(interface.request(calls))
        return interface.results(calls, self.emulate(source.parent))
