"""Calls compilers and emulators."""

import atexit
import shutil
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
OBJECTS = tempfile.TemporaryDirectory(prefix="onnxc-harness-")
atexit.register(OBJECTS.cleanup)
SECONDS = 300  # only a hang takes so long
LEVELS = ["-O0", "-Os", "-O2", "-O3"]
HARDENING = [
    "-fstack-protector-all",
    "-fno-omit-frame-pointer",
    "-ftrivial-auto-var-init=pattern",
    "-fno-inline",
]


class Failure(AssertionError):
    def __init__(self, stage, message):
        super().__init__(f"{stage}: {message}")
        self.stage, self.message = stage, message


def execute(stage, command, folder=None, given=b"", environment=None):
    """The standard output of a command that must succeed."""
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, cwd=folder, env=environment, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Failure(stage, "it does not end") from None
    if done.returncode:
        raise Failure(stage, f"exit {done.returncode}: {done.stderr.decode(errors='replace')}")
    return done.stdout


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            raise unittest.SkipTest(f"{program} is not installed")


@cache
def harness_object(compiler, text, suffix=".c"):
    """Compiles a part of the harness, once for all models. link.ld knows it by its name."""
    source = Path(tempfile.mkdtemp(dir=OBJECTS.name), f"harness-part{suffix}")
    source.write_text(text)
    execute("harness", [*compiler.split(), f"-I{HERE}", "-c", source], source.parent)
    return source.with_suffix(".o")


def harness_objects(compiler, glue, *files):
    parts = [((HERE / name).read_text(), Path(name).suffix) for name in ["drive.c", *files]]
    return [harness_object(compiler, *part) for part in [*parts, (glue, ".c")]]


def draw_flags(draw, choices):
    """Each choice is in a quarter of the builds."""
    return " ".join([draw.choice(LEVELS), *(flag for flag in choices if draw.random() < 0.25)])
