"""Short forms of the checks in machines/. A fault is what went wrong, or ""."""

from machines import Board, Failure, Host, check_case
from machines.cases import StoredCase
from machines.host import CPU_FEATURES
from machines.measuring import measure_source

__all__ = ["CPU_FEATURES", "core_fault", "fault_of", "host_fault", "measure"]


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


def measure(source, case, core):
    """The figures of C that is already generated, and `ok`. Wrong answers raise Failure."""
    stored = StoredCase(case)
    calls = stored.calls()
    measurement = measure_source(Board(core), source, calls)
    stored.check(calls, measurement.results)
    return measurement.figures | {"ok": True}
