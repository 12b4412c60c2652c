"""Short forms of the checks in machines/, which return what went wrong, or ""."""

import json
import os
import subprocess

from harness import ONNXC, SHARED
from machines import Board, Failure, Host, check_case
from machines.host import CPU_FEATURES

__all__ = ["CPU_FEATURES", "core_fault", "fault_of", "host_fault", "measure"]


def run_tool(name, *arguments):
    command, environment = [SHARED / "tools" / name, *arguments], os.environ | {"ONNXC": ONNXC}
    return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)


def fault_of(machine, case, options=()):
    try:
        check_case(machine, case, options)
    except Failure as failure:
        return f"{machine}: {failure}"
    return ""


def host_fault(case, target, compiler, runner=""):
    """Options may follow the target's name. A runner turns the sanitizers off."""
    target, *options = target.split()
    compiler += "" if " -O" in compiler else " -O1"
    return fault_of(Host(compiler, target, runner), case, options)


def core_fault(case, core, compiler="gcc", flags="-O1", options=()):
    return fault_of(Board(core, compiler, flags), case, options)


def measure(source, case, core, *options):
    """The figures of a run on an emulated core, with `ok` and `error`."""
    return json.loads(run_tool("mcu-measure", "--cpu", core, *options, source, case).stdout)
