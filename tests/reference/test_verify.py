"""verify passes right code, fails wrong code, and tests the code that ships."""

import json

import numpy as np
import onnx
from harness import make_model, node, run_ort, save_array, write_case
from onnx import TensorProto, helper, numpy_helper
from workspace import WorkspaceTest


def requantized(x, y, scale):
    return [
        node("QuantizeLinear", [x, scale, "zero"], [f"{y}_q"]),
        node("DequantizeLinear", [f"{y}_q", scale, "zero"], [y]),
    ]


class CaseTest(WorkspaceTest):
    def case(self, model, sets, **settings):
        return write_case(self.folder / "case", model, sets, **settings)

    def bench(self, *options, status=0):
        self.onnxc("case/model.onnx", "-o", "m.c", "--emit-testbench", "case", *options)
        return self.build_and_run("m.c", "m_test.c", status=status)

    def change(self, file, change):
        path = self.folder / "case/test_data_set_0" / file
        save_array(path, change(numpy_helper.to_array(onnx.load_tensor(path))))


class ToleranceTest(CaseTest):
    def detector(self):
        """Large boxes beside small scores."""
        nodes = [node("Sigmoid", ["x"], ["s"]), node("Mul", ["s", "size"], ["b"])]
        nodes += requantized("b", "boxes", "coarse") + requantized("s", "scores", "fine")
        numbers = {"size": 640, "coarse": 2.51, "fine": 1 / 256}
        constants = {k: np.float32(v) for k, v in numbers.items()} | {"zero": np.int8(-128)}
        return make_model(nodes, {"x": self.floats(1, 8)}, ["boxes", "scores"], constants)

    def test_each_output_is_allowed_one_of_its_own_steps(self):
        self.make_case(self.save(self.detector()), "case")
        for status in (0, 1):
            self.change("output_1.pb", lambda scores: scores + np.float32(1 / 256))
            self.onnxc("verify", "case", status=status)
            self.bench(status=status)

    def test_a_shared_atol_does_not_pass_inverted_scores(self):
        model, feeds = self.detector(), {"x": self.floats(1, 8)}
        self.case(model, [(feeds, run_ort(model, feeds))], atol=2.53)
        self.onnxc("verify", "case")
        self.change("output_1.pb", lambda scores: 1 - scores)
        self.assertIn('output "scores"', self.refusal("verify", "case"))

    def deep_model(self):
        """Its scales make near ties common, and float sums tip them either way."""
        constants = {"zero": np.int8(0), "s": np.float32(0.1), "ws": np.float32(0.05)}
        nodes = requantized("x", "t0", "s")
        for k in range(3):
            constants[f"w{k}"] = self.rng.integers(-4, 5, (64, 64), np.int8)
            nodes += [
                node("DequantizeLinear", [f"w{k}", "ws", "zero"], [f"f{k}"]),
                node("MatMul", [f"t{k}", f"f{k}"], [f"m{k}"]),
                *requantized(f"m{k}", f"t{k + 1}", "s"),
            ]
        nodes.append(node("Sigmoid", ["t3"], ["y"]))
        return make_model(nodes, {"x": self.floats(32, 64)}, constants=constants)

    def test_rounding_that_builds_up_is_judged_by_layer(self):
        model = self.deep_model()
        self.make_case(self.save(model), "case")
        self.assertIn("layer by layer", self.onnxc("verify", "case").stdout)
        self.bench()
        weights = next(t for t in model.graph.initializer if t.name == "w1")
        wrong = numpy_helper.to_array(weights).copy()
        wrong[0, 0] += 3
        weights.CopyFrom(numpy_helper.from_array(wrong, "w1"))
        self.save(model, "case/model.onnx")
        self.assertIn('tensor "t2_q"', self.refusal("verify", "case"))

    def test_drift_has_a_bound(self):
        self.make_case(self.save(self.deep_model()), "case")
        self.change("output_0.pb", lambda y: 1 - y)
        self.bench(status=1)
        self.assertIn('output "y"', self.refusal("verify", "case"))

    def test_what_is_not_used_is_reported(self):
        x = self.floats(2)
        model = make_model([node("Neg", ["x"], ["y"])], {"x": x})
        case = self.case(model, [({"x": x}, [-x])], atol=0, rtol=0, dims={}, shapes={}, bounds={})
        self.assertEqual(self.onnxc("verify", case).stderr, "")
        settings = {"atoll": 1, "outputs": {"z": {}, "y": {"rtoll": 1}}}
        (case / "data.json").write_text(json.dumps(settings))
        strays = ["input_1.pb", "output_1.pb", "outptu_0.pb"]
        for name in strays:
            save_array(case / "test_data_set_0" / name, x)
        message = self.onnxc("verify", case).stderr
        for word in ('"atoll"', '"z"', '"rtoll"', *strays):
            self.assertIn(word, message)


class ShippedCodeTest(CaseTest):
    def assert_needs(self, model, feeds, option):
        self.case(model, [(feeds, run_ort(model, feeds))])
        self.assertIn(option, self.refusal("verify", "case"))
        self.onnxc("verify", "case", option, "300")

    def test_a_loop_gets_no_more_room(self):
        info = helper.make_tensor_value_info
        body = helper.make_graph(
            [node("Identity", ["go"], ["on"]), node("Cast", ["i"], ["o"], to=TensorProto.FLOAT)],
            "body",
            [info("i", TensorProto.INT64, []), info("go", TensorProto.BOOL, [])],
            [info("on", TensorProto.BOOL, []), info("o", TensorProto.FLOAT, [])],
        )
        feeds = {"n": np.array(300)}
        model = make_model([node("Loop", ["n", ""], ["y"], body=body)], feeds)
        self.assert_needs(model, feeds, "--max-iterations")

    def test_a_string_gets_no_more_room(self):
        feeds = {"x": np.array(["a" * 100], object)}
        model = make_model([node("Identity", ["x"], ["y"])], feeds)
        self.assert_needs(model, feeds, "--max-string")

    def test_a_sequence_gets_no_more_room(self):
        model = make_model([node("SequenceLength", ["x"], ["y"])], {})
        model.graph.input.append(helper.make_tensor_sequence_value_info("x", 1, [2]))
        data = self.case(model, [({}, [np.array(20)])]) / "test_data_set_0/input_0.pb"
        data.write_bytes(numpy_helper.from_list([self.floats(2)] * 20).SerializeToString())
        self.assertIn("--max-sequence", self.refusal("verify", "case"))
        self.onnxc("verify", "case", "--max-sequence", "20")

    def test_state_is_carried_from_its_reset_value(self):
        nodes = [
            node("DequantizeLinear", ["h", "s", "zero"], ["sum"]),
            node("Add", ["sum", "x"], ["y"]),
            node("QuantizeLinear", ["y", "s", "zero"], ["next"]),
        ]
        one, constants = np.float32([1]), {"s": np.float32(0.5), "zero": np.int8(-7)}
        model = make_model(nodes, {"h": np.int8([0]), "x": one}, ["next", "y"], constants)
        sets = [({"x": one}, [one * total]) for total in (1, 2, 3)]
        sets += [
            ({"h": np.int8([13]), "x": one}, [np.int8([15]), one * 11]),
            ({"x": one}, [one * 12]),
        ]
        self.case(model, sets)
        for options in ([], ["--board", "mps2-an386"]):
            self.onnxc("verify", "case", "--state", "h=next", *options)
        self.bench("--state", "h=next")
        self.change("input_0.pb", lambda x: x + 1)
        self.assertIn("test_data_set_2", self.refusal("verify", "case", "--state", "h=next"))

    def test_a_state_that_grows_is_carried(self):
        nodes = [node("Concat", ["h", "x"], ["next"], axis=0), node("ReduceSum", ["next"], ["y"])]
        one = np.float32([1])
        model = make_model(nodes, {"x": one, "h": one}, ["y", "next"], shapes={"h": ["past"]})
        self.case(model, [({"x": one}, [one * total]) for total in (1, 2, 3)])
        options = ["--state", "h=next", "--dim", "past=0..4"]
        self.onnxc("verify", "case", *options)
        self.bench(*options)

    def test_twins_are_owned_up_to(self):
        x = self.floats(4)
        self.case(make_model([node("Neg", ["x"], ["y"])], {"x": x}), [({"x": x}, [-x])])
        for options, has_twins in (
            ("", False),
            ("--target x86-avx2", True),
            ("--target native --cc gcc", False),
            ("--target cortex-m4 --cc gcc", True),
            ("--board mps2-an386", False),
            ("--board mps2-an386 --target cortex-m55", True),
        ):
            text = self.onnxc("verify", "case", *options.split()).stdout
            self.assertEqual("twins" in text, has_twins, options)
