"""Measures generated C on a board, called as firmware would call it.

instructions      of one call, the most over all calls. Exact: each run first counts a loop of
                  known length, and fails if it is off by one.
flash_bytes       code, constants and initial data, with what libc, libm and libgcc add
static_ram_bytes  data and bss, likewise
stack_bytes       down to the deepest word written during a call
io_bytes          the caller's input and output buffers
ram_bytes         the sum of the last three
"""

import struct
from dataclasses import dataclass

from . import cycles
from .boards import LOOP_COUNT
from .calls import Interface, raw_bytes
from .cases import StoredCase, generated
from .tools import Failure

RECORD = struct.Struct("<5I")  # see board.c
STAMP_READINGS = 200  # see arm.S


@dataclass
class Measurement:
    results: list
    figures: dict
    estimate: cycles.Estimate | None


def footprint(image):
    """The flash and RAM bytes of all allocated ELF sections but the harness's."""
    write, alloc, nobits = 1, 2, 8
    elf = image.read_bytes()
    table, entry_size, count, names_index = struct.unpack_from("<I10x3H", elf, 32)
    sections = [struct.unpack_from("<6I", elf, table + i * entry_size) for i in range(count)]
    names = sections[names_index][4]
    flash = ram = 0
    for name, kind, flags, _, _, size in sections:
        if flags & alloc and not elf.startswith(b".harness.", names + name):
            flash += size if kind != nobits else 0
            ram += size if flags & write else 0
    return flash, ram


def elapsed(core, record):
    """The instructions between a record's two time stamps."""
    low, high = record[2] - record[0], record[3] - record[1]
    if not core.counters:
        return (high << 32) + low
    rate = STAMP_READINGS // core.tick_ns
    wraps = round((high * 10**7 * rate - low) / 2**32)
    return ((wraps << 32) + low) // rate


def instructions_and_stack(core, folder):
    records = list(RECORD.iter_unpack((folder / "records.bin").read_bytes()))
    empty, loop, *calls = (elapsed(core, record) for record in records)
    overhead, expected = empty - 1, 2 * LOOP_COUNT + 2
    if loop - overhead != expected:
        raise Failure("harness", f"{expected} instructions were counted as {loop - overhead}")
    return max(calls) - overhead, max(record[4] for record in records)


def measure_source(board, source, calls, with_cycles=False):
    interface, folder = Interface(source, as_firmware=True), source.parent
    board.build(source, interface.glue(calls[0]), is_measured=True)
    (folder / "calls.bin").write_bytes(interface.request(calls))
    results = interface.results(calls, board.emulate(folder, "-icount", "shift=0,sleep=off"))
    instructions, stack = instructions_and_stack(board.core, folder)
    flash, static_ram = footprint(folder / "image.elf")
    ports = [] if interface.has_io_in_arena else calls[0].inputs + calls[0].outputs
    io = sum(len(raw_bytes(array)) for array in ports)
    figures = {
        "instructions": instructions,
        "flash_bytes": flash,
        "static_ram_bytes": static_ram,
        "stack_bytes": stack,
        "io_bytes": io,
        "ram_bytes": static_ram + stack + io,
    }
    if not with_cycles:
        return Measurement(results, figures, None)
    estimate = cycles.estimate(board, folder)
    if estimate.instructions != instructions:
        raise Failure("harness", f"{instructions} instructions ran, not {estimate.instructions}")
    return Measurement(results, figures | estimate.figures(), estimate)


def measure_case(board, folder, options=(), with_cycles=False):
    """Also checks the answers."""
    case = StoredCase(folder)
    calls = case.calls()
    options = ["--target", board.target, *case.size_options(calls), *options]
    with generated(case.model, options) as source:
        measurement = measure_source(board, source, calls, with_cycles)
    case.check(calls, measurement.results)
    return measurement
