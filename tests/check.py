"""Checks and measures onnxc from outside, without its own `verify`. $ONNXC names the program."""

import argparse
import json
import os
import shlex
import sys
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "reference"))
from harness import ROOT
from machines import CORES, Board, Failure, Host, check_case
from machines.measuring import measure_case
from machines.through_run import check_through_run


def summarize(passed=0, failed=0, skipped=0):
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return bool(failed)


def outcome_of(name, check):
    try:
        check()
    except Failure as failure:
        print(f"FAIL {name}: {failure}", flush=True)
        return "failed"
    except unittest.SkipTest as reason:
        print(f"SKIP {name}: {reason}", flush=True)
        return "skipped"
    return "passed"


def run_all(checks):
    """`checks` has (name, function) pairs."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return summarize(**Counter(pool.map(lambda pair: outcome_of(*pair), checks)))


def expect_failure(check):
    try:
        check()
    except Failure:
        raise unittest.SkipTest("a known failure") from None
    raise Failure("list", "it passes, but is listed as a known failure")


def cases(arguments):
    """Answers on case folders: through libtcc, or as strict C99 with --cc."""
    host = Host(arguments.cc, arguments.target, arguments.runner)
    known = arguments.known_failures.read_text().splitlines() if arguments.known_failures else []

    def check_of(folder):
        if arguments.cc:
            check = partial(check_case, host, folder, arguments.options)
        else:
            options = ["--target", arguments.target, *arguments.options]
            check = partial(check_through_run, folder, options)
        return partial(expect_failure, check) if folder.name in known else check

    return run_all((folder.name, check_of(folder)) for folder in arguments.folders)


def check_ceilings(board, folder, options, ceilings):
    with_cycles = any("cycles" in key for key in ceilings)
    figures = measure_case(board, folder, options, with_cycles).figures
    excess = "; ".join(
        f"{key} is {figures[key]:,}, and may be {most:,}"
        for key, most in ceilings.items()
        if figures[key] > most
    )
    if excess:
        raise Failure("budget", excess)


def device_checks(folder):
    for build in json.loads((folder / "device.json").read_text()):
        board = Board(build["cpu"], build.get("cc", "gcc"), build.get("opt", "-O2"))
        check = partial(check_ceilings, ceilings=build["most"]) if "most" in build else check_case
        options = shlex.split(build.get("options", ""))
        yield f"{folder.name} ({board})", partial(check, board, folder, options)


def device(arguments):
    """Answers and ceilings on emulated cores, as each folder's device.json says."""
    return run_all(check for folder in arguments.folders for check in device_checks(folder))


def measure(arguments):
    """Instructions, flash and RAM of one case on an emulated core, and where the cycles go."""
    board = Board(arguments.core, arguments.cc, arguments.flags)
    try:
        found = measure_case(board, arguments.folder, arguments.options, arguments.cycles)
    except (Failure, unittest.SkipTest) as failure:
        return str(failure)
    for name, count in found.figures.items():
        print(f"{name:40}{count:12,}")
    if found.estimate:
        found.estimate.print_tables()
    return 0


def reference(arguments):
    """The tests in files of tests/reference, naming each one that is skipped."""
    suite = unittest.defaultTestLoader.discover(str(ROOT / "tests/reference"), arguments.pattern)
    result = unittest.TextTestRunner(sys.stdout).run(suite)
    for test, reason in result.skipped:
        print(f"SKIP {test.id()}: {reason}")
    failed = [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses
    skipped = [test for test, _ in result.skipped + result.expectedFailures]
    not_passed = {getattr(test, "test_case", test).id() for test in failed}
    not_passed |= {test.id() for test in skipped if not hasattr(test, "test_case")}
    return summarize(max(result.testsRun - len(not_passed), 0), len(failed), len(skipped))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(function):
        own = commands.add_parser(function.__name__, help=function.__doc__)
        own.set_defaults(function=function)
        return own.add_argument

    options = {"type": shlex.split, "default": [], "help": "onnxc's, as in --options='--strict'"}
    add = command(cases)
    add("folders", nargs="+", type=Path)
    add("--target", default="generic")
    add("--cc", help="a compiler with its flags; gcc builds under the sanitizers")
    add("--runner", default="", help="an emulator for what --cc builds")
    add("--options", **options)
    add("--known-failures", type=Path, metavar="FILE", help="names of cases that must fail")
    command(device)("folders", nargs="+", type=Path)
    add = command(measure)
    add("core", choices=CORES)
    add("folder", type=Path)
    add("--cc", default="gcc")
    add("--flags", default="-O2", help="as in --flags=-Os")
    add("--options", **options)
    add("--cycles", action="store_true", help="for cortex-m4 and cortex-m0")
    command(reference)("pattern", nargs="?", default="test_*.py")
    return parser.parse_args()


if __name__ == "__main__":
    given = parse_arguments()
    sys.exit(given.function(given))
