"""Whatever goes wrong on the machine, earlier outputs stay whole and nothing is left behind."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from harness import ONNXC, ModelTest, make_model, node, onnxc

EARLIER = b"an earlier output"
NOBODY = 65534
INTERRUPTS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def heed_interrupts():
    """A background job, or one under nohup, passes ignored signals on to its children."""
    for number in INTERRUPTS:
        signal.signal(number, signal.SIG_DFL)


def wait_until(condition):
    """Gives up after a minute, so that a fault fails the test and does not hang it."""
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.01)
    raise AssertionError("it never happened")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class FaultTest(ModelTest):
    def setUp(self):
        super().setUp()
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out, self.scratch = self.root / "out", self.root / "scratch"
        self.out.mkdir()
        self.scratch.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.scratch)}
        self.outputs = [self.out / n for n in ("m.c", "m.h", "m.onnx", "output_0.pb")]
        for path in self.outputs:
            path.write_bytes(EARLIER)

        model, data = self.root / "m.onnx", self.root / "x.npy"
        self.save_model(2000)
        self.commands = {
            "compile": [model, "-o", self.out / "m.c"],
            "lower": ["lower", model, "-o", self.out / "m.onnx"],
            "run": ["run", model, "-i", data, "--out-dir", self.out],
        }

    def save_model(self, size):
        feeds, constants = {"x": self.floats(size)}, {"w": self.floats(size)}
        model = make_model([node("Add", ["x", "w"], ["y"])], feeds, constants=constants)
        onnx.save(model, self.root / "m.onnx")
        np.save(self.root / "x.npy", feeds["x"])

    def assert_untouched(self):
        self.assertEqual(
            {path: path.read_bytes()[:99] for path in self.out.iterdir()},
            dict.fromkeys(self.outputs, EARLIER),
        )
        self.assertEqual(list(self.scratch.iterdir()), [])

    def assert_failed(self, done, *words):
        self.assertEqual(done.returncode, 1, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)
        self.assert_untouched()


class Resources(FaultTest):
    def test_no_room_for_the_output(self):
        with_compiler = [*self.commands["run"], "--cc", "cc"]
        for arguments in [*self.commands.values(), with_compiler]:
            with self.subTest(arguments[0]):
                cap = limit(resource.RLIMIT_FSIZE, 4096)
                done = onnxc(*arguments, preexec_fn=cap, env=self.environment)
                self.assert_failed(done, "can't write", "free some space")

    def test_no_room_for_a_listing(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([ONNXC, "ops"], stdout=full, stderr=subprocess.PIPE, check=False)
        self.assertEqual(done.returncode, 1)

    def test_an_unwritable_folder(self):
        # Permissions don't bind root, and another user may not reach the build folder.
        program = shutil.copy(ONNXC, self.root)
        user = NOBODY if os.geteuid() == 0 else None
        self.root.chmod(0o755)
        self.out.chmod(0o555)
        for name, arguments in self.commands.items():
            with self.subTest(name):
                done = subprocess.run(
                    [program, *arguments], user=user, capture_output=True, text=True, check=False
                )
                self.assert_failed(done, "can't write", "Permission denied")

    def test_the_source_stays_if_the_header_cannot_be_written(self):
        (self.out / "m.h").unlink()
        (self.out / "m.h").mkdir()
        self.assertEqual(onnxc(*self.commands["compile"]).returncode, 1)
        self.assertEqual((self.out / "m.c").read_bytes(), EARLIER)
        self.assertEqual(sorted(self.out.iterdir()), self.outputs)

    def test_memory_runs_out(self):
        """At each stage in turn, as the cap rises until the command succeeds."""
        self.save_model(1 << 20)
        for name, arguments in self.commands.items():
            with self.subTest(name):
                for megabytes in range(10, 200):
                    done = onnxc(*arguments, preexec_fn=limit(resource.RLIMIT_AS, megabytes << 20))
                    if not done.returncode:
                        break
                    self.assert_failed(done, "memory")
                self.assertGreater(megabytes, 10)
                self.assertEqual(done.returncode, 0)
            for path in self.outputs:
                path.write_bytes(EARLIER)


class Interrupts(FaultTest):
    def start(self, *arguments):
        process = subprocess.Popen(
            [ONNXC, *arguments],
            env=self.environment,
            stderr=subprocess.DEVNULL,
            preexec_fn=heed_interrupts,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def interrupt(self, process, number=signal.SIGINT):
        process.send_signal(number)
        self.assertEqual(process.wait(60), -number)
        self.assert_untouched()

    def test_while_writing(self):
        self.save_model(1 << 23)
        process = self.start(*self.commands["compile"])
        wait_until(lambda: len(list(self.out.iterdir())) > len(self.outputs))
        self.interrupt(process)

    def test_while_a_compiler_runs(self):
        compiler, record = self.root / "slow-cc", self.root / "pid"
        compiler.write_text(f"#!/bin/sh\nsleep 100 &\necho $! > '{record}'\nwait\n")
        compiler.chmod(0o755)
        for number in INTERRUPTS:
            record.write_text("")
            process = self.start(*self.commands["run"], "--cc", compiler)
            grandchild = int(wait_until(record.read_text))
            self.interrupt(process, number)
            wait_until(lambda pid=grandchild: not is_running(pid))

    def test_while_the_model_runs(self):
        feeds = {"x": self.floats(3000, 3000)}
        nodes = [node("MatMul", ["x", "x"], ["t"]), node("MatMul", ["t", "x"], ["y"])]
        onnx.save(make_model(nodes, feeds), self.root / "m.onnx")
        np.save(self.root / "x.npy", feeds["x"])
        process = self.start(*self.commands["run"])
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        child = int(wait_until(children.read_text))
        self.interrupt(process)
        wait_until(lambda: not is_running(child))
