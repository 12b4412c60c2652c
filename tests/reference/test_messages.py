"""A user who does what a message says gets further."""

import re
import shlex

import numpy as np
from harness import make_model, node, run_ort
from workspace import WorkspaceTest


def ones(*shape):
    return np.ones(shape, np.float32)


def suggestions(message):
    """The options that the last help offers: fixed sizes, and then any ranges."""
    offer = message.rsplit("as in ", 1)[1].strip().removesuffix(" to choose at run time")
    return [shlex.split(options) for options in offer.split(", or ")]


def spectrum(length="samples"):
    nodes = [node("Conv", ["x", "w"], ["y"], strides=[100])]
    shapes = {"x": [1, 1, length]}
    return make_model(
        nodes, {"x": ones(1, 1, 400)}, constants={"w": ones(2, 1, 400)}, shapes=shapes
    )


class MessageTest(WorkspaceTest):
    def follow(self, model, *options):
        self.save(model)
        message = self.refusal("m.onnx", *options)
        for offer in suggestions(message):
            self.onnxc("m.onnx", *options, *offer)
        return message

    def run_on(self, feeds, *options, status=0):
        for name, array in feeds.items():
            np.save(self.folder / f"{name}.npy", array)
            options += ("-i", f"{name}={name}.npy")
        options += ("--out-dir", "out", "--out-format", "npy")
        done = self.onnxc("run", "m.onnx", *options, status=status)
        return done.stderr if status else np.load(self.folder / "out/output_0.npy")

    def test_suggested_sizes_compile(self):
        message = self.follow(spectrum())
        self.assertIn('400 for "samples"', message)
        self.assertEqual(len(suggestions(message)), 2)

    def test_a_size_that_does_not_fit_leads_to_one_that_does(self):
        for size in ("16", "1..128"):
            message = self.follow(spectrum(), "--dim", f"samples={size}")
            self.assertIn('400 for "samples"', message)

    def test_the_only_size_is_found(self):
        nodes = [node("Flatten", ["x"], ["f"]), node("MatMul", ["f", "w"], ["y"])]
        feeds, constants = {"x": ones(1, 29, 29)}, {"w": ones(29 * 29, 2)}
        model = make_model(nodes, feeds, constants=constants, shapes={"x": [1, "h", "w"]})
        self.assertEqual(suggestions(self.follow(model)), [["--dim", "h=29", "--dim", "w=29"]])

    def test_each_dimension_gets_its_own_size(self):
        model = spectrum()
        model.graph.node.append(node("Concat", ["y", "state"], ["z"], axis=2))
        feeds, shapes = {"state": ones(1, 2, 3)}, {"state": [1, "channels", 3]}
        model.graph.input.extend(make_model([], feeds, shapes=shapes).graph.input)
        model.graph.output[0].name = "z"
        self.assertIn("channels=2", suggestions(self.follow(model))[0])

    def test_no_size_is_promised_where_none_fits(self):
        nodes = [node("MatMul", ["x", "w"], ["y"])]
        constants, shapes = {"w": ones(4, 2)}, {"x": [1, "t", 3]}
        self.save(make_model(nodes, {"x": ones(1, 1, 3)}, constants=constants, shapes=shapes))
        self.assertNotIn("found to fit", self.refusal("m.onnx"))
        self.assertNotIn("other sizes", self.refusal("m.onnx", "--dim", "t=4"))

    def test_a_size_that_is_refused_at_run_time_is_named(self):
        self.save(spectrum())
        bounds = ("--dim", "samples=100..800")
        note = self.onnxc("m.onnx", *bounds).stderr
        self.assertRegex(note, r'(?s)"samples".*such as 100\n.*Conv.*400, 401, 402')
        self.assertEqual(self.onnxc("m.onnx", "--dim", "samples=400..800").stderr, "")
        message = self.run_on({"x": ones(1, 1, 399)}, *bounds, status=1)
        self.assertRegex(message, r'"samples" is 399\n.*Conv')
        message = self.run_on({"x": ones(1, 1, 900)}, *bounds, status=1)
        self.assertIn('--dim "samples"=100..900', message)

    def test_a_formula_follows_from_its_names(self):
        nodes = [
            node("Concat", ["cache", "new"], ["all"], axis=1),
            node("Mul", ["all", "m"], ["y"]),
        ]
        feeds = {"m": self.floats(1, 6), "cache": self.floats(1, 5), "new": self.floats(1, 1)}
        for formula in ("past + 1", "past+seq", "2*seq + past - 1"):
            shapes = {"m": [1, formula], "cache": [1, "past"], "new": [1, "seq"]}
            model = make_model(nodes, feeds, shapes=shapes)
            self.save(model)
            for past in ("past=5", "past=0..9"):
                options = ("--dim", past, "--dim", "seq=1")
                mask = self.report("info", "m.onnx", *options)["inputs"][0]
                self.assertEqual(mask["shape"], [1, int(past[-1]) + 1])
                got = self.run_on(feeds, *options)
                np.testing.assert_array_equal(got, run_ort(model, feeds)[0])
            self.assertNotIn(formula, self.refusal("m.onnx"))
        self.run_on({**feeds, "m": ones(1, 7)}, *options, status=1)

    def test_a_constant_can_be_numbers(self):
        nodes = [node("Reshape", ["x", "to"], ["r"]), node("Mul", ["r", "gain"], ["y"])]
        feeds = {"x": self.floats(6), "to": np.int64([3, 2]), "gain": np.array(0.1, np.float32)}
        model = make_model(nodes, feeds)
        self.save(model)
        got = self.run_on({"x": feeds["x"]}, "--const", "to=3,2", "--const", "gain=0.1")
        np.testing.assert_array_equal(got, run_ort(model, feeds)[0])
        for wrong in ("to=6", "to=1.5,4", "to=1e30,1", "gain=1e60"):
            self.assertIn("can't", self.refusal("m.onnx", "--const", wrong))

    def test_a_repeated_error_is_shown_once(self):
        nodes = [node("Unheard", ["x"], [f"y{i}"]) for i in range(5)]
        nodes.append(node("Other", ["x"], ["y"]))
        message = self.refusal(self.save(make_model(nodes, {"x": ones(1)})))
        self.assertEqual(re.findall(r"error: node (\d)", message), ["0", "5"])
        self.assertIn("4 more, up to node 4", message)

    def test_large_weights_suggest_a_file(self):
        table = np.arange(8 << 20, dtype=np.float32)
        nodes = [node("Gather", ["table", "i"], ["y"])]
        self.save(make_model(nodes, {"i": np.int64([0])}, constants={"table": table}))
        (self.folder / "taken.c").mkdir()  # so that no time goes into writing the C
        self.assertIn("--weights-file bin", self.refusal("m.onnx", "-o", "taken.c"))
        self.assertEqual(self.onnxc("m.onnx", "--weights-file", "bin").stderr, "")

    def test_a_long_run_suggests_a_compiler(self):
        # The index is out of range, which ends the run before the product.
        nodes = [node("Gather", ["x", "i"], ["g"]), node("MatMul", ["g", "g"], ["y"])]
        for size in (8, 800):
            feeds = {"x": ones(1, size, size), "i": np.int64([5])}
            self.save(make_model(nodes, feeds))
            self.assertEqual("--cc" in self.run_on(feeds, status=1), size == 800)

    def test_zephyr_needs_no_infinity_from_its_library(self):
        nodes = [node("ReduceMax", ["x"], ["y"])]
        self.onnxc(self.save(make_model(nodes, {"x": ones(9)})))
        (self.folder / "math.h").touch()
        self.tool("gcc", "-I.", "-c", "m.c", status=1)
        self.tool("gcc", "-I.", "-D__ZEPHYR__", "-Werror", "-c", "m.c")
