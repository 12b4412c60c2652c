"""Builds and runs generated C with the shared tools, which owe nothing to onnxc's own runners."""

import json
import os
import subprocess
from pathlib import Path

from harness import ONNXC, SHARED, STRICT, onnxc

CPU_FEATURES = set(Path("/proc/cpuinfo").read_text().split())


def run_tool(name, *arguments):
    command, environment = [SHARED / "tools" / name, *arguments], os.environ | {"ONNXC": ONNXC}
    return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)


def host_fault(case, target, compiler, runner=""):
    """What went wrong as strict C99, if anything. A runner turns the sanitizers off."""
    how = ["--via=cc", f"--cc={compiler}", f"--runner={runner}", f"--options=--target {target}"]
    done = run_tool("check-cases", *how, case)
    return f"exit {done.returncode}: {done.stdout}{done.stderr}" if done.returncode else ""


def measure(source, case, core, *options):
    """The figures of a run on an emulated core, with `ok` and `error`."""
    return json.loads(run_tool("mcu-measure", "--cpu", core, *options, source, case).stdout)


def core_fault(case, core, compiler="gcc", flags="-O1", options=()):
    """What went wrong as strict C99 on an emulated core, if anything."""
    source = case / "model.c"
    onnxc(case / "model.onnx", "-o", source, "--target", core, *options).check_returncode()
    result = measure(source, case, core, f"--cc={compiler}", f"--opt={flags} {STRICT}")
    return "" if result["ok"] else f"{core}, {compiler}: {result['error']}"
