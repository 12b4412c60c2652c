"""A scratch folder in which tests use onnxc and a C compiler as a user would."""

import json
import subprocess
import sys

import onnx
from harness import ROOT, STRICT_CC, ModelTest, onnxc

DIGITS = ROOT / "samples/digits/digits.onnx"
DIGITS_INT8 = ROOT / "samples/digits/digits_int8.onnx"
SEVEN = ROOT / "samples/digits/seven.npy"
WAVES = ROOT / "samples/gru/waves.onnx"
BLOOM = ROOT / "samples/bloom/bloom.onnx"
CASES = ROOT / "tests/cases"
RESNET = CASES / "resnet_int8"


def c_array(kind, name, array):
    values = (float(x).hex() if kind == "float" else str(x) for x in array.flat)
    return f"static const {kind} {name}[] = {{{', '.join(values)}}};"


class WorkspaceTest(ModelTest):
    def onnxc(self, *arguments, status=0, **keywords):
        done = onnxc(*arguments, cwd=self.folder, **keywords)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def refusal(self, *arguments, status=1, **keywords):
        return self.onnxc(*arguments, status=status, **keywords).stderr

    def report(self, *arguments):
        return json.loads(self.onnxc(*arguments, "--json").stdout)

    def tool(self, *command, status=0):
        words = list(map(str, command))
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def make_case(self, *arguments, status=0):
        return self.tool(sys.executable, ROOT / "tools/make_case.py", *arguments, status=status)

    def save(self, model, name="m.onnx"):
        onnx.save(model, self.folder / name)
        return name

    def build_and_run(self, *files, status=0):
        self.tool(*STRICT_CC.split(), "-O0", *files, "-lm", "-o", "program")
        return self.tool("./program", status=status)

    def run_main(self, body, *files, before=""):
        """Builds a main with the files and all headers, and returns the numbers that it prints."""
        headers = sorted(path.name for path in self.folder.glob("*.h"))
        includes = "".join(f'#include "{name}"\n' for name in ["stdio.h", "string.h", *headers])
        main = f"{includes}{before}\nint main(void)\n{{\n{body}\nreturn 0;\n}}\n"
        (self.folder / "main.c").write_text(main)
        return [float(word) for word in self.build_and_run("main.c", *files).split()]
