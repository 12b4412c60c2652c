"""The figures of `onnxc eval` are those that NumPy makes of ONNX Runtime's outputs."""

import numpy as np
import onnx
from harness import make_model, node, run_ort
from media_files import write_png
from onnx import helper
from workspace import WorkspaceTest

NAMES = ["cat", "ankle boot", "dog"]


def snr(got, exact):
    return 10 * np.log10(
        np.square(exact, dtype="f8").sum() / np.square(got - exact, dtype="f8").sum()
    )


class EvalTest(WorkspaceTest):
    def setUp(self):
        super().setUp()
        self.x, self.labels = self.floats(40, 4), self.rng.integers(0, 3, 40)
        self.weights = {"w": self.floats(4, 6), "v": self.floats(6, 3)}
        self.float = self.network([node("Tanh", ["sum"], ["hidden"])])
        self.coarse = self.network(
            [
                node("Tanh", ["sum"], ["exact"]),
                node("QuantizeLinear", ["exact", "scale", "zero"], ["codes"]),
                node("DequantizeLinear", ["codes", "scale", "zero"], ["hidden"]),
            ]
        )
        self.save(self.float, "float.onnx")
        self.save(self.coarse)
        np.save(self.folder / "x.npy", self.x)
        np.save(self.folder / "y.npy", self.labels)
        self.answers = self.values(self.coarse, "y").argmax(1)

    def network(self, middle):
        nodes = [
            node("MatMul", ["x", "w"], ["sum"]),
            *middle,
            node("MatMul", ["hidden", "v"], ["y"]),
        ]
        constants = {**self.weights, "scale": np.float32(0.75), "zero": np.int8(5)}
        return make_model(nodes, {"x": self.x[:1]}, ["y"], constants, shapes={"x": ["N", 4]})

    def values(self, model, name):
        model = onnx.load_from_string(model.SerializeToString())
        model.graph.output[0].CopyFrom(helper.make_empty_tensor_value_info(name))
        return run_ort(model, {"x": self.x})[0]

    def scores(self, options, model="m.onnx"):
        return self.report("eval", model, *options.split())

    def accuracy(self, options):
        return self.scores(options)["accuracy"]

    def refuses(self, options, *words):
        message = self.refusal("eval", "m.onnx", *options.split())
        for word in (*words, "help:"):
            self.assertIn(word, message)

    def write_folders(self, names):
        for i, label in enumerate(self.labels):
            (self.folder / "d" / names[label]).mkdir(parents=True, exist_ok=True)
            np.save(self.folder / "d" / names[label] / f"<b>{i}.npy", self.x[i])


class Figures(EvalTest):
    def test_every_figure(self):
        s = self.scores("--data x.npy --labels y.npy --against float.onnx")
        got, exact = self.values(self.coarse, "y"), self.values(self.float, "y")
        confusion = np.zeros((3, 3), int)
        np.add.at(confusion, (self.labels, self.answers), 1)
        self.assertEqual((s["samples"], s["confusion"]), (40, confusion.tolist()))
        self.assertEqual(s["accuracy"], np.mean(self.answers == self.labels))
        self.assertEqual(s["against_accuracy"], np.mean(exact.argmax(1) == self.labels))
        self.assertEqual(s["agreement"], np.mean(self.answers == exact.argmax(1)))
        self.assertLess(s["agreement"], 1)
        self.assertAlmostEqual(s["snr_db"], snr(got, exact), 3)
        layers = {layer["tensor"]: layer["snr_db"] for layer in s["layers"]}
        hidden = snr(self.values(self.coarse, "hidden"), self.values(self.float, "hidden"))
        self.assertAlmostEqual(layers["hidden"], hidden, 3)
        self.assertAlmostEqual(layers["y"], snr(got, exact), 3)
        first = np.flatnonzero(self.answers != self.labels)[0]
        self.assertEqual(s["mistakes"][0]["sample"], f"sample {first}")

    def test_a_layer_is_paired_through_a_reshape(self):
        nodes = [node("Transpose", ["sum"], ["turned"]), node("Sigmoid", ["turned"], ["other"])]
        self.save(self.network([*nodes, node("Transpose", ["other"], ["hidden"])]))
        got = 1 / (1 + np.exp(-self.values(self.float, "sum")))
        layers = self.scores("--data x.npy --against float.onnx")["layers"]
        (hidden,) = (layer for layer in layers if layer["tensor"] == "hidden")
        self.assertAlmostEqual(hidden["snr_db"], snr(got, self.values(self.float, "hidden")), 3)

    def test_rescaled_channels_are_no_error(self):
        self.save(self.network([node("Relu", ["sum"], ["hidden"])]), "float.onnx")
        gains = np.float32([1, 2, 4, 8, 2, 4])
        self.weights = {"w": self.weights["w"] * gains, "v": self.weights["v"] / gains[:, None]}
        self.save(self.network([node("Relu", ["sum"], ["hidden"])]))
        hidden, y = self.scores("--data x.npy --against float.onnx")["layers"]
        self.assertEqual((hidden["rescaled"], y["rescaled"]), (True, False))
        self.assertGreater(hidden["snr_db"], 100)

    def test_on_a_board_and_with_a_compiler(self):
        for place in ("--board mps2-an386", "--cc cc"):
            s = self.scores(f"--data x.npy --labels y.npy --against float.onnx --samples 4 {place}")
            got, exact = (self.values(model, "y")[::10] for model in (self.coarse, self.float))
            self.assertEqual(s["accuracy"], np.mean((self.answers == self.labels)[::10]))
            self.assertAlmostEqual(s["snr_db"], snr(got, exact), 3)
            self.assertEqual(s["measured_with"], place.split()[1])

    def test_options_change_only_the_tested_model(self):
        constants = {"w": self.floats(4, 2000)}
        self.save(
            make_model([node("MatMul", ["x", "w"], ["y"])], {"x": self.x[:1]}, ["y"], constants)
        )
        self.assertEqual(self.scores("--data x.npy --against m.onnx")["snr_db"], 300)
        s = self.scores("--data x.npy --against m.onnx --store-weights bf16")
        rounded = constants["w"].astype(helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16))
        want = snr(self.x @ rounded.astype("f4"), self.x @ constants["w"])
        self.assertAlmostEqual(s["snr_db"], want, 1)
        self.assertAlmostEqual(s["layers"][-1]["snr_db"], want, 1)
        self.assertIsNone(s["accuracy"])

    def test_integer_inputs_and_outputs_are_compared_as_values(self):
        constants = {"scale": np.float32(0.05), "zero": np.int8(7)}
        nodes = [
            node("DequantizeLinear", ["x", "scale", "zero"], ["value"]),
            node("Neg", ["value"], ["negated"]),
            node("QuantizeLinear", ["negated", "scale", "zero"], ["y"]),
        ]
        self.save(make_model(nodes, {"x": np.zeros((1, 4), "i1")}, ["y"], constants))
        self.save(make_model([node("Neg", ["x"], ["y"])], {"x": self.x[:1]}), "float.onnx")
        s = self.scores("--data x.npy --against float.onnx")
        self.assertAlmostEqual(s["snr_db"], snr(np.round(self.x / 0.05) * 0.05, self.x), 2)

    def test_one_folder_of_images_serves_a_camera_model_and_its_original(self):
        pixels = self.rng.integers(0, 256, (40, 2, 2), "u1")
        for i, image in enumerate(pixels):
            write_png(self.folder / f"d/{i}.png", image)
        camera = ["--input-type", "uint8", "--pixel-mean", "128", "--pixel-std", "64"]
        self.onnxc("quantize", "float.onnx", "--data", "d", "-o", "m.onnx", *camera)
        s = self.scores("--data d --data-mean 128 --data-std 64 --against float.onnx")
        rows = pixels.reshape(40, 4)
        got = run_ort(onnx.load(self.folder / "m.onnx"), {"x": rows})[0]
        exact = run_ort(self.float, {"x": (rows - np.float32(128)) / 64})[0]
        self.assertGreater(s["snr_db"], 20)
        self.assertAlmostEqual(s["snr_db"], snr(got, exact), delta=0.5)  # a step here and there

    def test_a_state_goes_on_in_both_models(self):
        feeds = {"x": self.x[:1], "before": self.x[:1]}
        for name, kept in (("m.onnx", 0.4), ("float.onnx", 0.5)):
            nodes = [node("Add", ["x", "before"], ["y"]), node("Mul", ["y", "kept"], ["after"])]
            self.save(make_model(nodes, feeds, ["after", "y"], {"kept": np.float32(kept)}), name)
        lags = np.subtract.outer(range(40), range(40))
        got, exact = (np.tril(kept ** np.abs(lags)) @ self.x for kept in (0.4, 0.5))
        s = self.scores("--data x.npy --against float.onnx --state before=after")
        self.assertAlmostEqual(s["snr_db"], snr(got, exact), 3)

    def test_models_that_give_a_label_or_one_score(self):
        feeds, names = {"x": self.x[:1, :3]}, {"names": np.array(NAMES, object)}
        best = node("ArgMax", ["x"], ["best"], axis=1, keepdims=0)
        want = np.mean(self.x[:, :3].argmax(1) == self.labels)
        np.save(self.folder / "x.npy", self.x[:, :3])
        np.save(self.folder / "names.npy", np.array(NAMES)[self.labels])
        self.save(make_model([best], feeds, ["best"]))
        self.assertEqual(self.accuracy("--data x.npy --labels y.npy"), want)
        self.save(make_model([best, node("Gather", ["names", "best"], ["y"])], feeds, ["y"], names))
        self.assertEqual(self.accuracy("--data x.npy --labels names.npy"), want)
        self.save(make_model([node("ReduceMax", ["x"], ["y"])], feeds))
        np.save(self.folder / "y.npy", self.labels > 0)
        self.refuses("--data x.npy --labels y.npy", "--threshold")
        want = np.mean((self.x[:, :3].max(1) > 0.5) == (self.labels > 0))
        self.assertEqual(self.accuracy("--data x.npy --labels y.npy --threshold 0.5"), want)


class Labels(EvalTest):
    def test_however_they_were_saved(self):
        want = np.mean(self.answers == self.labels)
        rows = [",".join(map(repr, row.tolist())) for row in self.x]
        np.save(self.folder / "hot.npy", np.eye(3)[self.labels])
        np.savez(self.folder / "set.npz", x=self.x, y=self.labels[:, None].astype("f4"))
        for name, lines in {
            "y.txt": ["label", *map(str, self.labels)],
            "from1.txt": [str(label + 1) for label in self.labels],
            "names.csv": ["kind", "", *(NAMES[label] for label in self.labels)],
            "classes.txt": NAMES,
            "all.csv": [
                "kind,a,b,c,d",
                *(f"{NAMES[k]},{row}" for k, row in zip(self.labels, rows, strict=True)),
            ],
        }.items():
            (self.folder / name).write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
        self.write_folders(NAMES)
        for options in (
            "x.npy --labels hot.npy",
            "set.npz --labels set.npz:y",
            "x.npy --labels y.txt",
            "x.npy --labels from1.txt --classes 1,2,3",
            "x.npy --labels names.csv --classes classes.txt",
            "all.csv --labels all.csv:kind --classes classes.txt",
            "all.csv --labels all.csv:1 --classes classes.txt",
            "d --classes classes.txt",
        ):
            with self.subTest(options):
                self.assertEqual(self.accuracy(f"--data {options}"), want)
        self.assertEqual(
            self.accuracy("--data d"), np.mean(self.answers == np.int64([1, 0, 2])[self.labels])
        )
        self.refuses("--data x.npy --labels from1.txt", "label 3", "0 to 2")
        self.refuses("--data x.npy --labels all.csv", "5 columns")
        self.refuses("--data d --classes cat,dog,emu", '"ankle boot"')

    def test_a_table_is_matched_to_files_by_name(self):
        (self.folder / "d").mkdir()
        for i, row in enumerate(self.x):
            np.save(self.folder / f"d/s{i}.npy", row)
        rows = [f"s{i}.npy;{self.labels[i]}\n" for i in self.rng.permutation(40)]
        (self.folder / "d/index.csv").write_text("".join(["file;label\n", *rows]))
        options = "--data d --labels d/index.csv:label"
        self.assertEqual(self.accuracy(options), np.mean(self.answers == self.labels))
        (self.folder / "d/index.csv").write_text("".join(["file;label\n", *rows[1:]]))
        self.refuses(options, "no row for")

    def test_mismatches(self):
        self.refuses("--data x.npy", "--labels", "--against")
        np.save(self.folder / "y.npy", self.labels[1:])
        self.refuses("--data x.npy --labels y.npy", "39 labels", "40 samples")
        np.save(self.folder / "y.npy", self.labels + 0.5)
        self.refuses("--data x.npy --labels y.npy", "whole number")
        self.write_folders(["a", "b", "b"])
        self.refuses("--data d", "3 classes", "--classes")
        self.save(make_model([node("Neg", ["x"], ["y"])], {"x": self.x[:1]}), "other.onnx")
        self.refuses("--data x.npy --against other.onnx", "[1, 3]", "[1, 4]")


class Reports(EvalTest):
    def test_names_stay_text(self):
        self.write_folders(["<img src=x>", "<script>\x1b[2J", "é\udcff"])
        text = self.onnxc(
            "eval", "m.onnx", "--data", "d", "--against", "float.onnx", "--html", "m.html"
        )
        self.assertNotIn("\x1b", text.stdout + text.stderr)
        self.assertIn(f"accuracy   {100 * np.mean(self.answers == self.labels):.2f}%", text.stdout)
        self.assertNotRegex((self.folder / "m.html").read_text(), r"https?:|<img")
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--dump-dom", "--user-data-dir=p"]
        page = self.tool("chromium", *options, (self.folder / "m.html").as_uri())
        self.assertIn("<td>d/&lt;img src=x&gt;/&lt;b&gt;", page)
        self.assertEqual(
            page.count("<circle"), len(self.scores("--data d --against float.onnx")["layers"])
        )
        self.assertEqual(
            page.count('<rect class="right'), len(set(self.labels[self.answers == self.labels]))
        )
        self.assertNotIn("NaN", page)
