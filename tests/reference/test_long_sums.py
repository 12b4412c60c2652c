"""Sums of very many floats do not drift, and an infinity stays what it is."""

import unittest

import numpy as np
from harness import ModelTest, assert_close, generate, make_model, node, run_onnxc, run_reference

COUNT = 1 << 19
TARGETS = ["simd128", "cortex-m4"]


def in_doubles(model, feeds):
    """ONNX's reference, with every float widened."""
    constants = {
        t.name: np.frombuffer(t.raw_data, "f4").astype("f8").reshape(t.dims)
        for t in model.graph.initializer
        if t.data_type == 1
    }
    wide = {name: x.astype("f8") for name, x in feeds.items()}
    return run_reference(make_model(model.graph.node, wide, constants=constants), wide)[0]


class LongSumTest(ModelTest):
    def check(self, layer, feeds, constants=None, want=None):
        model = make_model([layer], feeds, constants=constants)
        want = in_doubles(model, feeds) if want is None else want
        for target in TARGETS:
            with self.subTest(operator=layer.op_type, target=target):
                got = run_onnxc(model, feeds, ["--target", target])[0]
                assert_close(got, want.astype("f4"), rtol=1e-4, atol=0)

    def level(self, *shape):
        """Equal terms all round the same way, which is the worst case."""
        return np.full(shape, 0.1, np.float32)

    def test_pools(self):
        feeds, want = {"x": self.level(1, 2, 512, 1024)}, self.level(1, 2, 1, 1)
        self.check(node("GlobalAveragePool", ["x"], ["y"]), feeds, want=want)
        self.check(node("AveragePool", ["x"], ["y"], kernel_shape=[512, 1024]), feeds, want=want)

    def test_products(self):
        x, w = self.level(1, COUNT), np.ones((COUNT, 2), np.float32)
        self.check(node("MatMul", ["x", "w"], ["y"]), {"x": x}, {"w": w})
        self.check(node("Gemm", ["x", "w"], ["y"], transB=1), {"x": x, "w": w.T.copy()})
        for shape in [(1, 1, COUNT), (1, COUNT, 1)]:
            feeds, want = {"x": x.reshape(shape)}, x.astype("f8").sum().reshape(1, 1, 1)
            self.check(node("Conv", ["x", "w"], ["y"]), feeds, {"w": w[:, 0].reshape(shape)}, want)

    def test_rows(self):
        x = self.level(1, COUNT)
        x[0, 0] = 2.5
        self.check(node("Softmax", ["x"], ["y"]), {"x": x})
        self.check(node("LpNormalization", ["x"], ["y"]), {"x": x})
        x[0, ::2], wide = 0.7, x.astype("f8")
        wide[0, ::2] = np.float32(0.7)
        want = (wide - wide.mean()) / np.sqrt(wide.var() + 1e-5)
        self.check(
            node("LayerNormalization", ["x", "g"], ["y"]),
            {"x": x},
            {"g": np.ones(COUNT, "f4")},
            want,
        )

    def test_running_sum(self):
        x = self.level(COUNT)
        self.check(
            node("CumSum", ["x", "axis"], ["y"]),
            {"x": x},
            {"axis": np.int64(0)},
            x.astype("f8").cumsum(),
        )

    def test_winograd_keeps_infinities_and_huge_inputs(self):
        constants = {"w": self.floats(16, 16, 3, 3) / 50, "b": self.floats(16)}
        x = self.floats(1, 16, 13, 13)
        x[0, 3, 4, 4], x[0, 5, 12, 12], x[0, 0, 9, 1:4:2] = np.inf, -np.inf, [3e38, -3e38]
        model = make_model([node("Conv", ["x", "w", "b"], ["y"])], {"x": x}, constants=constants)
        options = ["--target", "x86-avx2"]
        self.assertIn("Winograd", generate(model, options))
        self.assert_matches(model, {"x": x}, options, run_reference)


if __name__ == "__main__":
    unittest.main()
