"""Generated code in firmware: state, placement, hooks, test benches, custom operators."""

import re

import numpy as np
import onnx
from harness import (
    STRICT_CC,
    assert_close,
    make_model,
    node,
    run_ort,
    value_info,
    write_case,
)
from workspace import BLOOM, CASES, DIGITS, DIGITS_INT8, SEVEN, WAVES, WorkspaceTest, c_array

PRINT = 'for (int k = 0; k < {1}; k++) printf("%.9g ", (double){0}[k]);'


class StateTest(WorkspaceTest):
    def test_a_gru_carries_on_and_resets(self):
        samples, model, want = self.floats(5), onnx.load(WAVES), []
        for x in [*samples, None, samples[0]]:
            if x is None or not want:
                hidden = np.zeros((1, 1, 24), "f4")
            if x is not None:
                scores, hidden = run_ort(model, {"sample": x.reshape(1, 1, 1), "hidden": hidden})
                want += list(scores.flat)
        self.onnxc(WAVES, "--state", "hidden=next_hidden")
        step = f"waves_run(&x[i], y); {PRINT.format('y', 3)}"
        body = (
            f"float y[3]; int i; for (i = 0; i < 5; i++) {{ {step} }} waves_reset(); i = 0; {step}"
        )
        got = self.run_main(body, "waves.c", before=c_array("float", "x", samples))
        assert_close(np.float32(got), np.float32(want))

    def test_a_cache_grows_until_it_is_full(self):
        tokens, model, want = np.array([70, 108, 97, 115]), onnx.load(BLOOM), []
        cache = np.zeros((2, 2, 4, 0, 6), "f4")
        for token in tokens:
            logits, cache = run_ort(model, {"token": token[None], "cache": cache})
            want += list(logits.flat)
        self.onnxc(BLOOM, "--state", "cache=next_cache", "--dim", "past=0..3")
        body = f"""
            static int64_t arena[BLOOM_ARENA_BYTES / 8 + 1] __attribute__((aligned(64)));
            static bloom_state state, before;
            float y[128];
            bloom_reset_in(&state);
            for (int i = 0; i < 4; i++) {{
                if (bloom_run_in(arena, &state, &tokens[i], y)) return 1;
                {PRINT.format("y", 128)}
            }}
            before = state;
            if (bloom_run_in(arena, &state, tokens, y) != BLOOM_ERROR_CAPACITY) return 2;
            if (memcmp(&before, &state, sizeof state) || state.past != 4) return 3;
            printf("%d", (int)sizeof state);"""
        *got, size = self.run_main(body, "bloom.c", before=c_array("int64_t", "tokens", tokens))
        assert_close(np.float32(got), np.float32(want), atol=1e-4)
        info = self.report("info", BLOOM, "--state", "cache=next_cache", "--dim", "past=0..3")
        self.assertEqual(info["state_bytes"], size)

    def save_accumulator(self, next_scale):
        nodes = [
            node("DequantizeLinear", ["sum", "scale", "zero"], ["real"]),
            node("Add", ["real", "x"], ["y"]),
            node("QuantizeLinear", ["y", "next_scale", "zero"], ["next"]),
        ]
        feeds = {"x": self.floats(2), "sum": np.zeros(2, "i1")}
        scales = {"scale": np.float32(0.5), "next_scale": np.float32(next_scale)}
        return self.save(make_model(nodes, feeds, ["y", "next"], scales | {"zero": np.int8(-20)}))

    def test_a_quantised_state_starts_at_its_zero_point(self):
        self.assertEqual(self.onnxc(self.save_accumulator(0.5), "--state", "sum=next").stderr, "")
        step = f"m_run(x, y); {PRINT.format('y', 2)}"
        got = self.run_main(f"float x[] = {{1, -2}}, y[2];\n{step}\n{step}", "m.c")
        self.assertEqual(got, [1, -2, 2, -4])

    def test_pairs_that_do_not_match(self):
        self.assertIn('"sample", "hidden"', self.refusal(WAVES, "--state", "h=next_hidden"))
        self.assertIn("can't be the next", self.refusal(WAVES, "--state", "hidden=scores"))
        done = self.onnxc(BLOOM, "--state", "cache=next_cache", "--dim", "past=1..3")
        self.assertIn("after a reset", done.stderr)


class PlacementTest(WorkspaceTest):
    def setUp(self):
        super().setUp()
        self.image = c_array("float", "image", np.load(SEVEN))
        self.want = [
            run_ort(onnx.load(m), {"image": np.load(SEVEN)})[0] for m in (DIGITS, DIGITS_INT8)
        ]

    def test_two_models_with_weight_files_share_an_arena(self):
        options = ["--no-static-arena", "--weights-file", "c", "--align", "64"]
        self.onnxc(DIGITS, "-o", "a.c", *options)
        self.onnxc(DIGITS_INT8, "-o", "b.c", *options)
        body = f"""
            static union {{ char a[A_ARENA_BYTES], b[B_ARENA_BYTES]; }} arena
                __attribute__((aligned(64)));
            float y[20];
            if (a_run_in(&arena, image, y) || b_run_in(&arena, image, y + 10)) return 1;
            {PRINT.format("y", 20)}"""
        got = self.run_main(body, "a.c", "a_weights.c", "b.c", "b_weights.c", before=self.image)
        assert_close(np.float32(got), np.concatenate(self.want, None))
        symbols = self.tool("nm", "program")
        self.assertNotIn("ox_arena", symbols)
        addresses = re.findall(r"(\w+) R [ab]_layer", symbols)
        self.assertEqual({int(address, 16) % 64 for address in addresses}, {0})

    def test_sections(self):
        options = [DIGITS, "--weights-section", ".qspi", "--arena-section", ".bss.dtcm"]
        self.onnxc(*options)
        self.tool("gcc", "-c", "digits.c")
        sizes = dict(re.findall(r"(\S+) +(\d+) +0\n", self.tool("size", "-A", "digits.o")))
        info = self.report("info", *options)
        self.assertEqual(int(sizes[".bss.dtcm"]), info["arena_bytes"])
        self.assertIn(int(sizes[".qspi"]) - info["weight_bytes"], range(256))  # alignment

    def test_a_binary_file_is_checked(self):
        self.onnxc(DIGITS_INT8, "-o", "other.c", "--weights-file", "bin")
        self.onnxc(DIGITS, "--weights-file", "bin")
        before = f"""{self.image}
            static unsigned char file[1 << 16] __attribute__((aligned(64)));
            static uint32_t load(const char *path)
            {{ return (uint32_t)fread(file, 1, sizeof file, fopen(path, "rb")); }}"""
        body = f"""
            float y[10];
            uint32_t n = load("other_weights.bin");
            printf("%d %d ", digits_run(image, y), digits_set_weights(file, sizeof file));
            n = load("digits_weights.bin");
            printf("%d %d ", digits_set_weights(file, n - 1), digits_check_weights(file, n));
            if (digits_set_weights(file, n) || digits_run(image, y)) return 1;
            file[n - 1] ^= 1;
            printf("%d ", digits_check_weights(file, n));
            {PRINT.format("y", 10)}"""
        got = self.run_main(body, "digits.c", "other.c", before=before)
        self.assertEqual(got[:5], [5, 5, 5, 0, 5])
        assert_close(np.float32([got[5:]]), self.want[0])

    def test_placed_code_runs_in_memory_too(self):
        for kind in ("c", "bin"):
            for cc in ([], ["--cc", "cc -O0"]):
                options = ["--weights-file", kind, "--weights-section", ".w", "--no-static-arena"]
                self.onnxc("verify", CASES / "mnist_qdq_int8", *options, *cc)

    def test_hooks_see_each_layer_and_are_otherwise_absent(self):
        self.onnxc(DIGITS_INT8, "-o", "m.c")
        hooks = f"""{self.image}
            void m_layer_begin(int layer) {{ printf("%d ", layer); }}
            void m_layer_end(int layer) {{ printf("%d ", -layer); }}"""
        body = "float y[10]; m_run(image, y);"
        self.assertEqual(self.run_main(body, "m.c", before=hooks), [])
        numbers = [layer["number"] for layer in self.report("info", DIGITS_INT8)["layers"]]
        got = self.run_main(body, "m.c", "-DM_PROFILE", before=hooks)
        self.assertEqual(got, [sign * n for n in numbers for sign in (1, -1)])


class WarningTest(WorkspaceTest):
    def test_dimensions_named_like_variables(self):
        feeds = {"x": self.floats(2, 2, 2), "unused": self.floats(2)}
        names = ["status", "memory", "unused"]
        self.save(make_model([node("Relu", ["x"], ["y"])], feeds, shapes={"x": names}))
        self.onnxc("m.onnx", *(f"--dim={name}=1..4" for name in names))
        self.tool(*STRICT_CC.split(), "-c", "m.c")

    def test_gcc_15_is_told_that_rows_of_bytes_have_no_nul(self):
        feeds, mask = {"x": self.floats(2)}, np.float32([0, -np.inf])
        model = make_model([node("Add", ["x", "mask"], ["y"])], feeds, constants={"mask": mask})
        write_case(self.folder, model, [(feeds, run_ort(model, feeds))])
        self.onnxc("model.onnx", "--weights-file", "c", "--emit-testbench", ".")
        for file in ("model_weights.c", "model_test.c"):
            text = self.tool("gcc", "-E", "-U__GNUC__", "-D__GNUC__=15", file)
            before_rows = text[: text.index("unsigned char bytes[1][8]")]
            self.assertIn('ignored "-Wunterminated-string-initialization"', before_rows)
        self.tool("gcc", "model.c", "model_weights.c", "model_test.c", "-lm", "-o", "program")
        self.tool(self.folder / "program")


class TestbenchTest(WorkspaceTest):
    def bench(self, case, *options, status=0):
        self.onnxc(case / "model.onnx", "-o", "m.c", "--emit-testbench", case, *options)
        return self.build_and_run("m.c", "m_test.c", status=status)

    def test_it_passes_on_right_answers(self):
        for case, *options in (
            (CASES / "mnist_qdq_int8", "--io-in-arena"),
            (CASES / "bf16_mul",),
            (CASES / "sk_forest_zipmap", "--dim", "X_dim0=1..64"),
            (CASES / "gru_stream", "--state", "state_in=state_out"),
        ):
            with self.subTest(case.name):
                self.assertRegex(self.bench(case, *options), r"^m: [1-9] passed, 0 failed\n$")

    def test_it_fails_on_wrong_values_and_sizes(self):
        x = np.float32([0, 2, 0, np.nan])
        nodes = [node("NonZero", ["x"], ["places"]), node("Neg", ["x"], ["y"])]
        model = make_model(nodes, {"x": x}, ["places", "y"])
        right, nudged = [np.int64([[1, 3]]), -x], [np.int64([[1, 3]]), -1.01 * x]
        sets = [({"x": x}, outputs) for outputs in (right, nudged, [np.int64([[1]]), -x])]
        text = self.bench(write_case(self.folder / "case", model, sets), status=1)
        want = ["data set 1: wrong values in y: 1", "data set 2: places_dim1 is off by: 1"]
        self.assertEqual(text.splitlines(), [*want, "m: 1 passed, 2 failed"])

    def test_another_model_s_case_is_refused(self):
        message = self.refusal(DIGITS, "--emit-testbench", CASES / "mnist_qdq_int8")
        self.assertIn("but its data is", message)
        self.assertEqual(list(self.folder.iterdir()), [])


class CustomOperatorTest(WorkspaceTest):
    source = """#include "m.h"
        int affine(const float *x, const int32_t *shape, int rank, float *y, const int32_t *y_shape,
                   int y_rank, float gain, const char *mode, const int64_t *offsets,
                   const int32_t *offsets_shape, int offsets_rank, int64_t step)
        {
            for (int i = 0; i < y_shape[0] * y_shape[1]; i++)
                y[i] = gain * x[i * step] + offsets[i % offsets_shape[0]];
            return *mode != 'e' || rank != 2 || y_rank != 2 || offsets_rank != 1 || shape[1] != 6;
        }"""

    def model(self, mode="even"):
        attributes = {"gain": 1.5, "mode": mode, "offsets": [1, 2, 3], "step": 2}
        nodes = [
            node("Abs", ["x"], ["a"]),
            node("Affine", ["a"], ["b"], "mine", domain="acme", **attributes),
            node("Neg", ["b"], ["y"]),
        ]
        self.x = self.floats(2, 6)
        np.save(self.folder / "x.npy", self.x)
        (self.folder / "affine.c").write_text(self.source)
        model = make_model(nodes, {"x": self.x})
        model.graph.value_info.append(value_info("b", self.x[:, ::2]))
        return self.save(model)

    def test_it_runs_here_and_on_a_board(self):
        options = ["-i", "x.npy", "--link", "affine.c", "--out-dir", ".", "--out-format", "npy"]
        for name, *place in (("Affine",), ("acme::Affine", "--board", "mps2-an386"), ("mine",)):
            self.onnxc("run", self.model(), "--custom-op", f"{name}=affine", *options, *place)
            want = -(1.5 * np.abs(self.x[:, ::2]) + np.float32([1, 2, 3]))
            assert_close(np.load(self.folder / "output_0.npy"), want)

    def test_failures(self):
        run = ["run", self.model("odd"), "-i", "x.npy"]
        self.assertIn("--custom-op", self.refusal(*run))
        self.assertIn("does not have", self.refusal(*run, "--custom-op", "Other=affine"))
        run += ["--custom-op", "Affine=affine"]
        self.assertIn("--link", self.refusal(*run))
        run += ["--link", "affine.c"]
        self.assertIn("custom operator's function failed", self.refusal(*run))
        self.assertIn("different prototypes", self.refusal(*run, "--custom-op", "Neg=affine"))
