"""info, bench, the budgets, and what run shows."""

import os
import pty
import re
import subprocess

import ml_dtypes
import numpy as np
import onnx
from harness import ONNXC, make_model, node, run_ort
from workspace import BLOOM, DIGITS, DIGITS_INT8, RESNET, SEVEN, WAVES, WorkspaceTest

HOSTILE = '</script><img src=x onerror="document.title=1">\x1b[31m"é'


class InfoTest(WorkspaceTest):
    def test_macs_and_weights_follow_from_the_shapes(self):
        info = self.report("info", DIGITS)
        macs = {layer["name"]: layer["macs"] for layer in info["layers"] if layer["macs"]}
        self.assertEqual(macs, {"conv1": 64 * 16 * 9, "conv2": 16 * 32 * 9 * 16, "dense": 128 * 10})
        self.assertEqual(info["macs"], sum(macs.values()))
        self.assertIn("Conv+Relu", [layer["operators"] for layer in info["layers"]])
        self.assertEqual(info["weight_bytes"], sum(x["weight_bytes"] for x in info["layers"]))
        self.assertEqual(info["ram_bytes"], info["arena_bytes"] + 4 * (64 + 10))

    def test_cycles_add_up_and_a_clock_gives_the_time(self):
        options = ["--target", "cortex-m4", "--optimize", "ram", "--clock", "80MHz"]
        info = self.report("info", RESNET / "model.onnx", *options)
        outer = [layer["estimated_cycles"] for layer in info["layers"] if not layer["depth"]]
        self.assertAlmostEqual(info["estimated_cycles"], sum(outer), delta=len(outer))
        self.assertAlmostEqual(info["estimated_seconds"], info["estimated_cycles"] / 80e6)
        self.assertEqual(info["macs"], self.report("info", RESNET / "model.onnx")["macs"])
        self.assertNotIn("estimated_cycles", self.report("info", DIGITS, "--target", "x86-avx2"))
        self.assertIn("with its unit", self.onnxc("info", DIGITS, "--clock=80", status=2).stderr)

    def test_a_recurrent_layer_counts_every_step(self):
        feeds = {"x": self.floats(7, 1, 5)}
        constants = {"w": self.floats(1, 6, 5), "r": self.floats(1, 6, 6)}
        model = make_model(
            [node("RNN", ["x", "w", "r"], ["y"], hidden_size=6)], feeds, ["y"], constants
        )
        for goal in ("speed", "ram"):
            info = self.report("info", self.save(model), "--optimize", goal)
            self.assertEqual(info["macs"], 7 * 6 * (5 + 6))

    def test_live_bytes_are_those_that_buffers_cover(self):
        info = self.report("info", RESNET / "model.onnx", "--target", "cortex-m4")
        for layer in info["layers"]:
            covered = np.zeros(info["arena_bytes"], bool)
            for b in info["buffers"]:
                if b["first_layer"] <= layer["number"] <= b["last_layer"]:
                    covered[b["offset"] : b["offset"] + b["bytes"]] = True
            self.assertEqual(layer["live_bytes"], covered.sum())
        peak = info["layers"][info["peak_layer"] - 1]
        self.assertEqual(peak["live_bytes"], max(x["live_bytes"] for x in info["layers"]))
        joins = [x for x in info["layers"] if len(x["reads"]) == 2]
        self.assertEqual([x["operators"] for x in joins], ["Add"] * 3)

    def test_the_table_shows_quantisation_and_the_peak(self):
        text = self.onnxc("info", RESNET / "model.onnx").stdout
        self.assertRegex(text, r"input .* int8\[1, 32, 32, 3\] .* scale 1, zero point -128")
        self.assertEqual(text.count("<- peak"), 1)
        self.assertIn("an estimate", text)
        text = self.onnxc(
            "info", WAVES, "--state", "hidden=next_hidden", "--weights-file", "bin"
        ).stdout
        self.assertRegex(text, r"state 96 (.|\n)* in a file of their own")

    def test_a_product_on_a_plain_kernel_is_marked(self):
        self.assertNotIn("not tuned", self.onnxc("info", DIGITS).stdout)
        feeds = {"a": np.ones((4, 4), "i8"), "b": np.ones((4, 4), "i8")}
        model = self.save(make_model([node("MatMul", ["a", "b"], ["y"])], feeds))
        self.assertIn("matmul (not tuned)", self.onnxc("info", model).stdout)

    def test_a_heavy_layer_in_soft_float_is_marked(self):
        nodes = [node("MatMul", ["a", "a"], ["y"])]
        for dtype, target, is_marked in [
            ("f4", "cortex-m0", True),
            ("f4", "rv32imc", True),
            ("f4", "cortex-m4", False),
            ("i4", "cortex-m0", False),
        ]:
            model = self.save(make_model(nodes, {"a": np.ones((4, 4), dtype)}))
            text = self.onnxc("info", model, "--target", target).stdout
            self.assertEqual("matmul (soft float)" in text, is_marked, (dtype, target))

    def test_names_stay_text(self):
        feeds = {HOSTILE: self.floats(3)}
        model = make_model([node("Relu", [HOSTILE], ["y"], name=HOSTILE)], feeds)
        data = model.SerializeToString().replace("é".encode(), b"\xff\xfe")
        (self.folder / "m.onnx").write_bytes(data)
        self.assertNotIn("\x1b", self.onnxc("info", "m.onnx", "--html", "m.html").stdout)
        self.assertIn("</script><img", self.report("info", "m.onnx")["inputs"][0]["name"])
        page = self.rendered("m.html")
        self.assertIn("<title>m.onnx</title>", page)
        self.assertIn("<td>&lt;/script&gt;&lt;img", page)

    def rendered(self, name):
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
        profile = f"--user-data-dir={self.folder}/profile"
        return self.tool("chromium", *options, profile, (self.folder / name).as_uri())

    def test_the_page_draws_every_layer_and_buffer(self):
        info = self.report("bench", DIGITS_INT8, "--html", "m.html")
        self.assertNotRegex((self.folder / "m.html").read_text(), r"https?:|src=")
        page = self.rendered("m.html")
        self.assertEqual(page.count("<circle"), len(info["layers"]))
        self.assertEqual(page.count('<rect class="buffer'), len(info["buffers"]))
        self.assertIn(f"<b>{info['nanoseconds']:,}</b>", page)
        self.assertNotIn("NaN", page)


class BudgetTest(WorkspaceTest):
    model = (RESNET / "model.onnx", "--target", "cortex-m4")

    def test_a_budget_that_is_met_changes_nothing(self):
        info = self.report("info", *self.model)
        budgets = ["--max-ram", info["ram_bytes"], "--max-flash", "1.5MiB"]
        info |= {"max_ram_bytes": info["ram_bytes"], "max_flash_bytes": 3 << 19}
        self.assertEqual(self.report("info", *self.model, *budgets), info)

    def test_a_slightly_tighter_budget_slows_only_some_layers(self):
        fast, small = (
            self.report("info", *self.model, f"--optimize={g}") for g in ("speed", "flash")
        )
        budget = (fast["flash_bytes"] * 3 + small["flash_bytes"]) // 4
        between = self.report("info", *self.model, "--max-flash", budget)
        self.assertEqual(between["optimize"], "speed")
        self.assertLessEqual(between["flash_bytes"], budget)
        self.assertGreater(between["flash_bytes"], small["flash_bytes"])

    def test_an_int8_model_is_not_told_to_quantise(self):
        self.assertIn("onnxc quantize", self.refusal(DIGITS, "--max-ram", "100"))
        self.assertNotIn("quanti", self.refusal(DIGITS_INT8, "--max-ram", "100"))

    def test_a_tighter_budget_gets_a_smaller_plan_with_the_same_answers(self):
        for size, goal in (("ram", "ram"), ("flash", "flash")):
            least = self.report("info", *self.model, "--optimize", goal)[f"{size}_bytes"]
            self.assertLess(least, self.report("info", *self.model)[f"{size}_bytes"])
            budget = [f"--max-{size}", least]
            self.assertLessEqual(self.report("info", *self.model, *budget)[f"{size}_bytes"], least)
            self.assertIn("to fit", self.onnxc("verify", RESNET, *self.model[1:], *budget).stderr)

    def test_a_missed_budget_names_the_layers_and_writes_nothing(self):
        message = self.refusal(DIGITS, "--max-ram", "1K", "--max-flash", "8k")
        self.assertRegex(message, r'max-ram is 1,024\n.*\n  layer \d+ "\w+" .* bytes live')
        self.assertRegex(message, r'max-flash is 8,192\n.*\n  layer \d+ "conv2" .* of weights')
        self.assertIn("--store-weights", message)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assertIn("<- peak", self.onnxc("info", DIGITS, "--max-ram", "1K", status=1).stdout)

    def test_weights_in_external_flash_do_not_count(self):
        self.onnxc(DIGITS, "--max-flash", "16K", "--weights-file", "bin")


class BenchTest(WorkspaceTest):
    def test_every_layer_is_listed(self):
        done = self.onnxc("bench", DIGITS_INT8, "-i", SEVEN)
        self.assertIn("libtcc neither optimises", done.stderr)
        for layer in self.report("info", DIGITS_INT8)["layers"]:
            self.assertRegex(done.stdout, rf"\n *{layer['number']}  .* {layer['kernel']} .*%")

    def test_run_time_sizes_and_state(self):
        options = ["--dim", "past=0..7", "--state", "cache=next_cache", "--cc", "cc -O0"]
        bench = self.report("bench", BLOOM, *options)
        self.assertGreaterEqual(bench["runs"], 3)
        self.assertGreaterEqual(bench["median_nanoseconds"], bench["nanoseconds"])

    def test_inputs_that_cannot_be_made_up(self):
        model = make_model(
            [node("Gather", ["t", "i"], ["y"])],
            {"i": np.zeros(2, "i8")},
            constants={"t": self.floats(1, 4)},
        )
        self.assertIn("-i FILE", self.refusal("bench", self.save(model)))


class RunTest(WorkspaceTest):
    def identity(self, array, *options, status=0):
        onnx.save_tensor(onnx.numpy_helper.from_array(array), self.folder / "x.pb")
        model = self.save(make_model([node("Identity", ["x"], ["y"])], {"x": array}))
        return self.onnxc("run", model, "-i", "x.pb", *options, status=status)

    def test_the_prediction_is_shown(self):
        (want,) = run_ort(onnx.load(DIGITS_INT8), {"image": np.load(SEVEN)})
        text = self.onnxc("run", DIGITS_INT8, "-i", SEVEN).stdout
        self.assertIn(f"largest: {want.max():.6g} at index 7", text)

    def test_a_target_that_this_machine_lacks_runs_as_its_twins(self):
        (want,) = run_ort(onnx.load(DIGITS), {"image": np.load(SEVEN)})
        old_machine = ["qemu-x86_64", "-cpu", "Nehalem", ONNXC]
        options = ["-i", SEVEN, "--cc", "gcc -O0", "--out-dir", self.folder, "--out-format", "npy"]
        for target in "x86-avx2", "x86-avx512":
            command = [*old_machine, "run", DIGITS, "--target", target, *options]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            self.assertIn(f"this machine can't run {target}", done.stderr)
            np.testing.assert_allclose(np.load(self.folder / "output_0.npy"), want, rtol=1e-4)

    def test_a_map_shows_its_keys(self):
        zip_map = node(
            "ZipMap", ["x"], ["y"], domain="ai.onnx.ml", classlabels_strings=["no", "yes"]
        )
        np.save(self.folder / "x.npy", np.float32([[0.25, 0.75]]))
        model = self.save(make_model([zip_map], {"x": self.floats(1, 2)}))
        text = self.onnxc("run", model, "-i", "x.npy").stdout
        self.assertRegex(text, r'"no" +"yes"\n.*\n +0.25 +0.75\n.* whose key is "yes"')

    def test_a_large_tensor_shows_its_corners_and_range(self):
        x = np.arange(400, dtype="f4").reshape(20, 20)
        x[9, 9] = np.nan
        lines = [line.split() for line in self.identity(x).stdout.splitlines()]
        self.assertEqual(lines[1], "0 1 2 3 ... 17 18 19".split())
        self.assertEqual(lines[8], "380 381 382 383 ... 397 398 399".split())
        self.assertEqual(lines[9], f"from 0 to 399, mean {np.nanmean(x):.6g}".split())
        self.assertEqual(lines[10], "1 of 400 are NaN".split())

    def test_npy_outputs(self):
        options = ["--out-dir", "out", "--out-format", "npy"]
        for shape in ((), (0,), (3,), (2, 3)):
            for dtype, saved in {
                "f2": "f2",
                "f8": "f8",
                "i1": "i1",
                "u8": "u8",
                "?": "?",
                ml_dtypes.bfloat16: "f4",
                ml_dtypes.int4: "i1",
            }.items():
                x = np.asarray(self.rng.integers(0, 7, shape)).astype(dtype)
                self.identity(x, *options)
                got = np.load(self.folder / "out/output_0.npy")
                np.testing.assert_array_equal(got, x.astype(saved), strict=True)
        refused = self.identity(np.array(["a"], object), *options, status=1)
        self.assertIn("--out-format pb", refused.stderr)

    def test_progress_shows_only_on_a_terminal_and_is_erased(self):
        command = ["run", DIGITS_INT8, "-i", SEVEN]
        piped = self.onnxc(*command)
        ours, theirs = pty.openpty()
        environment = os.environ | {"TERM": "xterm"}
        subprocess.run([ONNXC, *command], stdout=theirs, stderr=theirs, env=environment, check=True)
        os.close(theirs)
        shown = b""
        with open(ours, "rb", 0) as terminal, self.assertRaises(OSError):
            while True:
                shown += terminal.read(4096)
        self.assertIn(b"compiling the model...", shown)
        left = re.sub(r"[^\n]*\r\x1b\[K", "", shown.decode()).replace("\r\n", "\n")
        self.assertEqual((left, piped.stderr), (piped.stdout, ""))
