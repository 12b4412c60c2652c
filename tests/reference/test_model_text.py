"""Text from a model stays text, wherever onnxc writes it."""

import json
import subprocess
import unicodedata
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
from harness import STRICT_CC, ModelTest, make_model, node, onnxc, run_onnxc
from onnx import helper

# If one of these gets out, it is a syntax error in C, a tag in HTML or a code on the terminal.
AWKWARD = [
    "*/ @ /*",
    "/* @",
    "*\\\n/ @",
    "*??/\n/ @ ??=",
    '"; @ "',
    "\n#error @\r#error @",
    "ends with \\",
    "%s%n%1$s ${x} %call f()",
    "\x1b[2J\x07\x7f\x9b\u202e\u2028",
    "</script></title><injected onload='@'>&amp;\" injected=\"",
    "$(touch stray) `touch stray`; -o stray",
    "é模型😀",
    "x" * 5000,
]
C_WORDS = """int main return arena dims sizes status memory NULL errno y1 memcpy expf size_t int32_t
    OX_LAYER ox_sizes model_run MODEL_ARENA_BYTES SIZE_MAX M_PI
    weight Arena __LINE__ _Bool class 0 _ a.b a_b A_B""".split()


def model_named(names):
    """Each name is an input's, a node's, a dimension's, a weight's, an output's and a label."""
    feeds = {name: np.float32([[k, 1]]) for k, name in enumerate(names)}
    nodes, constants = [], {}
    for name in names:
        constants[f"w{name}"] = np.float32([1, 2])
        nodes += [
            node("Add", [name, f"w{name}"], [f"t{name}"], name=name, doc_string=name),
            node("ArgMax", [f"t{name}"], [f"{name} out"], name=f"n{name}", axis=1),
        ]
    encoder = {"keys_int64s": range(len(names)), "values_strings": names}
    nodes.append(node("LabelEncoder", ["keys"], ["labels"], domain="ai.onnx.ml", **encoder))
    model = make_model(
        nodes,
        (feeds := {**feeds, "keys": np.arange(len(names))}),
        ["labels", *(f"{name} out" for name in names)],
        constants,
        shapes={name: [name, 2] for name in names},
        ml=2,
    )
    model.doc_string = model.producer_name = model.graph.name = "".join(names)
    helper.set_model_props(model, {name: name for name in names})
    return model, feeds


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names += [tag, *(name for name, _ in attrs)]

    def handle_data(self, data):
        self.text += data


class ModelText(ModelTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "<injected> *\x1b.onnx"

    def save(self, names):
        """With a byte that is not UTF-8 in each é. Gives options that bound every dimension."""
        content = model_named(names)[0].SerializeToString()
        self.path.write_bytes(content.replace("é".encode(), b"\xff!"))
        stored = (name.replace("é", "\udcff!") for name in names)
        return [word for name in stored for word in ("--dim", f"{name}=1..3")]

    def assert_printable(self, done):
        for character in set(done.stdout + done.stderr) - {"\n"}:
            self.assertNotIn(unicodedata.category(character), ("Cc", "Zl"), repr(character))
            self.assertNotIn(character, "\u202e\ufffd")
        self.assertNotRegex(done.stdout + done.stderr, r"(?m)^ *#error")

    def test_c_and_cpp_compile(self):
        for names in (AWKWARD, C_WORDS):
            for options in ([], ["--io-in-arena", "--target", "cortex-m4"]):
                source = self.folder / "model.c"
                done = onnxc(self.path, "-o", source, *self.save(names), *options)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertTrue(source.read_bytes().isascii())
                subprocess.run([*STRICT_CC.split(), "-fsyntax-only", source], check=True)
                cpp = ["g++", "-fsyntax-only", "-Wall", "-Werror", "-xc++"]
                subprocess.run([*cpp, source.with_suffix(".h")], check=True)

    def test_strings_come_back_unchanged(self):
        for options in ([], ["--cc", STRICT_CC]):
            model, feeds = model_named(AWKWARD)
            self.assertEqual(run_onnxc(model, feeds, options)[0].tolist(), AWKWARD)
        self.assertFalse(Path("stray").exists())

    def test_listings_hold_no_control_codes(self):
        bounds = self.save(AWKWARD)
        stages = ("check", "lower", "decompose", "optimize", "plan")
        dumps = ([self.path, "-o", self.folder / "m.c", "--dump-ir", stage] for stage in stages)
        for arguments in (*dumps, ["info", self.path]):
            with self.subTest(arguments[-1]):
                done = onnxc(*arguments, *bounds)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assert_printable(done)

    def test_refusals_hold_no_control_codes(self):
        x = {"x": self.floats(2, 2)}
        for text in AWKWARD:
            for model in (
                make_model([node(text, ["x"], ["y"], name=text)], x),
                make_model([node("Relu", ["x"], ["y"], domain=text)], x),
                make_model([node("Relu", [text], ["y"])], x),
                make_model([node("Relu", ["x"], ["y"], **{text: 1})], x),
                make_model([node("Gelu", ["x"], ["y"], approximate=text)], x),
                make_model([node("Einsum", ["x"], ["y"], equation=text)], x),
                make_model([node("Relu", ["x"], ["y"])], x, shapes={"x": [2, text]}),
                make_model([node("Relu", [text], ["y"])], {text: x["x"]}, shapes={text: [2, None]}),
            ):
                onnx.save(model, self.path)
                done = onnxc(self.path, "-o", self.folder / "m.c")
                self.assertEqual(done.returncode, 1)
                self.assert_printable(done)

    def test_json_holds_the_names(self):
        done = onnxc("info", self.path, "--json", *self.save(AWKWARD))
        self.assertNotIn("\x1b", done.stdout)
        names = [port["name"] for port in json.loads(done.stdout)["inputs"]]
        self.assertLessEqual({name for name in AWKWARD if name.isascii()}, set(names))
        self.assertIn("\\xff!模型😀", names)
        self.assertNotIn("\ufffd", done.stdout, "it is not UTF-8")

    def test_the_report_has_no_tags_from_the_model(self):
        page = self.folder / "report.html"
        done = onnxc("info", self.path, "--html", page, *self.save(AWKWARD))
        self.assertEqual(done.returncode, 0, done.stderr)
        tags = Tags(page.read_text())
        self.assertFalse({"injected", "onload"} & set(tags.names))
        self.assertIn("injected onload='@'", tags.text)
