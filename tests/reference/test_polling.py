"""PREFIX_poll: how often it is called, and cancelling."""

import numpy as np
from harness import assert_close, make_model, node, run_ort, write_case
from workspace import CASES, WorkspaceTest, c_array

MOST_MACS = 200_000
POLL = "static int polls, last; int m_poll(void) { return ++polls == last; }"
TARGETS = ["generic", "x86-avx2", "cortex-m0", "cortex-m4", "cortex-m55"]


class PollingTest(WorkspaceTest):
    def layer(self, operator, shape, weights, quantized, **attributes):
        feeds, constants = {"x": self.floats(*shape)}, {"w": self.floats(*weights) / 16}
        nodes = [node(operator, ["x", "w"], ["y"], **attributes)]
        if quantized:
            constants = {"q": self.rng.integers(-9, 9, weights, np.int8), "z": np.int8(0)}
            constants |= {"s": np.float32(1 / 32), "t": np.float32(1 / 4)}
            nodes = [
                node("QuantizeLinear", ["x", "s", "z"], ["a"]),
                node("DequantizeLinear", ["a", "s", "z"], ["b"]),
                node("DequantizeLinear", ["q", "s", "z"], ["w"]),
                node(operator, ["b", "w"], ["c"], **attributes),
                node("QuantizeLinear", ["c", "t", "z"], ["d"]),
                node("DequantizeLinear", ["d", "t", "z"], ["y"]),
            ]
        return make_model(nodes, feeds, constants=constants), feeds

    def test_one_long_layer_polls_within_itself_and_stays_right(self):
        layers = [
            ("MatMul", (1, 1100), (1100, 1001), {}),
            ("Conv", (1, 96, 5, 5), (161, 96, 3, 3), {}),
            ("Conv", (1, 32, 20, 20), (32, 32, 3, 3), {"pads": [1] * 4}),
            ("Conv", (1, 48, 40, 40), (48, 1, 5, 5), {"group": 48}),
        ]
        for k, (operator, shape, weights, attributes) in enumerate(layers * 2):
            model, feeds = self.layer(operator, shape, weights, k >= len(layers), **attributes)
            (want,) = run_ort(model, feeds)
            body = """
                static float y[M_Y_COUNT];
                if (m_run(x, y)) return 1;
                printf("%d", polls);
                for (int i = 0; i < M_Y_COUNT; i += 7) printf(" %.9g", (double)y[i]);
                last = polls / 2 + 1, polls = 0;
                if (m_run(x, y) != M_ERROR_CANCELLED || polls != last) return 2;"""
            before = POLL + c_array("float", "x", feeds["x"])
            for target in TARGETS[k % 2 :: 2]:
                with self.subTest(layer=k, target=target):
                    options = [self.save(model), "--target", target]
                    self.onnxc(*options)
                    polls, *got = self.run_main(body, "-DM_POLL", "m.c", before=before)
                    info = self.report("info", *options)
                    self.assertGreaterEqual(polls - len(info["layers"]), info["macs"] // MOST_MACS)
                    assert_close(np.float32(got), want.ravel()[::7], atol=1e-4)

    def test_filters_in_parts_on_boards(self):
        for k, (shape, weights) in enumerate(
            [((1, 96, 5, 5), (161, 96, 3, 3)), ((1, 900, 1, 1), (503, 900, 1, 1))]
        ):
            model, feeds = self.layer("Conv", shape, weights, True)
            write_case(self.folder / f"case{k}", model, [(feeds, run_ort(model, feeds))])
        for board in ("mps2-an385", "mps2-an386"):
            self.onnxc("verify", "case0", "case1", "--board", board)

    def recurrence(self):
        constants = {"w": self.floats(1, 6, 5), "r": self.floats(1, 6, 6)}
        nodes = [node("RNN", ["x", "w", "r"], ["y"], hidden_size=6)]
        return make_model(nodes, {"x": self.floats(30, 1, 5)}, constants=constants)

    def test_it_can_cancel_within_fused_rows_and_loops(self):
        body = """
            if (m_invoke()) return 1;
            printf("%d", polls);
            for (last = polls; last > 0; last = last * 2 / 3) {
                polls = 0;
                if (m_invoke() != M_ERROR_CANCELLED || polls != last) return 2;
            }"""
        for model, options, kernel in (
            (CASES / "resnet_int8/model.onnx", ["--optimize=ram"], "fused_rows"),
            (self.save(self.recurrence()), [], "loop"),
        ):
            self.onnxc(model, "-o", "m.c", "--io-in-arena", *options)
            self.assertIn(f" {kernel}_1(", (self.folder / "m.c").read_text())
            self.assertGreater(self.run_main(body, "-DM_POLL", "m.c", before=POLL)[0], 20)
