"""What an instruction costs on a Cortex-M4 or M0+, from Arm's Technical Reference Manuals.

Where the manual gives a range, a division costs 7 and a taken branch the least that its target
allows. An instruction that an IT block skips is charged in full. The M0+ has the fast multiplier.
Bus contention, and the stalls of wide instructions that straddle words, are left out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

CONDITION = "(eq|ne|cs|cc|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
KINDS = {  # the first match counts; all else is "other"
    "branch": f"(b|bl|bx|blx|cbn?z|tbb|tbh){CONDITION}",
    "it": "it[te]*",
    "load many": "v?(ldm|pop).*|ldrd.*",
    "store many": "v?(stm|push).*|strd.*",
    "load": "v?ldr.*",
    "store": "v?str.*",
    "divide": "[su]div.*",
    "multiply": "(mul|ml[as]|[su]m[ula]|smm).*",
    "widen": "([su]xt|pkh).*",
    "float divide": "v(div|sqrt).*",
    "float multiply-add": "v(n?ml[as]|fn?m[as]).*",
    "float": "v(add|sub|n?mul|cvt).*",
}
M4_SLOW_KINDS = {"divide": 7, "float divide": 14, "float multiply-add": 3}
REGISTER = re.compile(r"\b(?:[rsd]\d+|sp|lr|pc)\b")


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    function: str
    name: str
    operands: str
    kind: str

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def registers(self) -> list[str]:
        return REGISTER.findall(self.operands)

    @property
    def address_registers(self) -> list[str]:
        """The base of a load or store, then any index."""
        if "[" in self.operands:
            return REGISTER.findall(self.operands.partition("[")[2])
        return ["sp"] if self.operands.startswith("{") else self.registers[:1]

    @property
    def words(self) -> int:
        """How many a load or store moves."""
        listed = self.operands.partition("[")[0].rpartition("{")[2]
        ranges = re.findall(r"\b([a-z])(\w+)(?:-[a-z](\d+))?", listed)
        return sum(
            (int(last) - int(first) + 1 if last else 1) * (2 if bank == "d" else 1)
            for bank, first, last in ranges
        )

    @property
    def is_access(self) -> bool:
        return self.kind.startswith(("load", "store"))

    @property
    def results(self) -> list[str]:
        """The registers written, but for those of a load of many."""
        if self.is_access:
            moves_base = "!" in self.operands or "]," in self.operands
            loaded = self.registers[:1] if self.kind == "load" else []
            return loaded + (self.address_registers[:1] if moves_base else [])
        if self.kind == "branch" or re.match("v?cmp|cmn|tst|teq", self.name):
            return []
        return self.registers[: 2 if re.match("[su]m(ull|lal|aal)", self.name) else 1]


# Prices. Each function gives what an instruction costs after `before`, by cause. The refill after
# a taken branch is charged to its target.

Prices = Iterator[tuple[str, int]]


def m4_access(before: Instruction, this: Instruction) -> Prices:
    waits = any(register in before.results for register in this.address_registers)
    if waits and not before.is_access:
        yield "stall", 1  # nothing forwards a result to the address generator
    if this.kind.endswith("many") or this.words > 1:
        yield this.kind, 1 + this.words
    elif this.kind == "store" and len(this.address_registers) == 1:
        yield this.kind, 2 if waits and before.is_access else 1
    else:
        yield this.kind, 1 if before.kind == "load" and not waits else 2


def m4_refill(branch: Instruction, target: Instruction) -> int:
    if branch.name.startswith("tb"):
        return 5
    if branch.is_access:
        return 3
    is_direct = "<" in branch.operands  # objdump names the target
    straddles_words = target.size == 4 and target.address % 4 == 2
    return (1 if is_direct else 2) + straddles_words


def float_sources(this: Instruction) -> list[str]:
    """What it needs at once. A multiply-add reads its sum late."""
    return this.registers if this.kind == "store" or "cmp" in this.name else this.registers[1:]


def m4_prices(before: Instruction, this: Instruction) -> Prices:
    if before.end != this.address:
        yield "branch", m4_refill(before, this)
    if before.kind.startswith("float") and before.results[0] in float_sources(this):
        yield "stall", 1
    if this.is_access:
        yield from m4_access(before, this)
    elif this.kind == "it":
        yield this.kind, int(before.size == 4)  # it folds onto a narrow instruction
    elif this.name.startswith("vmov") and len(this.registers) > 2:
        yield this.kind, 2
    else:
        yield this.kind, M4_SLOW_KINDS.get(this.kind, 1)


def m0plus_prices(before: Instruction, this: Instruction) -> Prices:
    if before.end != this.address:
        yield "branch", 2 if before.is_access else 1
    yield this.kind, 1 + this.words if this.is_access else 2 if this.name == "bl" else 1
