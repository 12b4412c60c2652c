"""Factors and weights near the ends of float's range, which must survive moving and narrowing."""

import numpy as np
from harness import ModelTest, assert_close, generate, make_model, node, run_onnxc, run_reference


class RangeTest(ModelTest):
    def sized(self, size, *shape):
        return self.floats(*shape) * np.float32(size)

    def check(self, nodes, feeds, constants, options=(), error=1e-4, opset=21):
        model = make_model(nodes, feeds, constants=constants, opset=opset)
        (want,), (got,) = run_reference(model, feeds), run_onnxc(model, feeds, options)
        self.assertTrue(np.isfinite(want).all() and want.all())
        assert_close(got, want, atol=error * float(np.abs(want).max()))
        return model


class MovedFactors(RangeTest):
    extremes = (1e-25, 1e20, 1e25), (1e25, 1e-22, 1e-25)  # the data, the weights, the factor

    def test_a_product_after_a_layer(self):
        for x, w, s in self.extremes:
            for layer, shapes in ("MatMul", [(2, 8), (8, 4)]), ("Conv", [(1, 3, 5), (4, 3, 2)]):
                with self.subTest(layer=layer, factor=s):
                    nodes = [node(layer, ["x", "w"], ["t"]), node("Mul", ["t", "s"], ["y"])]
                    constants = {"w": self.sized(w, *shapes[1]), "s": np.float32(s)}
                    self.check(nodes, {"x": self.sized(x, *shapes[0])}, constants)

    def test_gemm_s_alpha(self):
        for x, w, s in self.extremes:
            nodes = [node("Gemm", ["x", "w"], ["y"], alpha=s)]
            self.check(nodes, {"x": self.sized(x, 2, 8)}, {"w": self.sized(w, 8, 4)})

    def test_the_scales_of_quantised_weights(self):
        nodes = [
            node("DequantizeLinear", ["q", "w"], ["d"]),
            node("MatMul", ["x", "d"], ["t"]),
            node("Mul", ["t", "s"], ["y"]),
        ]
        for x, w, s in self.extremes:
            constants = {"q": np.int8(self.sized(20, 8, 4)), "w": np.float32(w), "s": np.float32(s)}
            self.check(nodes, {"x": self.sized(x, 2, 8)}, constants)

    def test_factors_that_only_overflow_together(self):
        nodes = [node("MatMul", ["x", "w"], ["a"]), node("Mul", ["a", "s"], ["b"])]
        nodes.append(node("Mul", ["b", "s"], ["y"]))
        constants = {"w": self.floats(8, 4), "s": np.float32(1e25)}
        self.check(nodes, {"x": self.sized(1e-30, 2, 8)}, constants)

    def test_batch_normalization(self):
        nodes = [node("BatchNormalization", ["x", "g", "b", "m", "v"], ["y"], epsilon=0.0)]
        for x, gain, variance in (1e-20, 1e30, 1e-24), (1e25, 1e-30, 1e36):
            sizes = {"g": gain, "b": 0, "m": x, "v": variance}
            constants = {name: np.full(3, size, "f4") for name, size in sizes.items()}
            feeds = {"x": self.sized(x, 2, 3, 4)}
            want = np.float32((feeds["x"].astype("f8") - x) / variance**0.5 * gain)
            (got,) = run_onnxc(make_model(nodes, feeds, constants=constants), feeds)
            assert_close(got, want, atol=0)

    def test_attention(self):
        feeds = {name: self.sized(1 if name == "v" else 1e19, 1, 2, 9, 16) for name in "qkv"}
        written_out = [
            node("Mul", ["q", "s"], ["a"]),
            node("Mul", ["k", "s"], ["b"]),
            node("Transpose", ["b"], ["t"], perm=[0, 1, 3, 2]),
            node("MatMul", ["a", "t"], ["scores"]),
            node("Softmax", ["scores"], ["p"]),
            node("MatMul", ["p", "v"], ["y"]),
        ]
        for nodes in written_out, [node("Attention", ["q", "k", "v"], ["y"], scale=2e-38)]:
            with self.subTest(last=nodes[-1].op_type):
                self.check(nodes, feeds, {"s": np.float32(1e-19)}, opset=23)


class TinyStoredWeights(RangeTest):
    nodes = (node("MatMul", ["x", "w"], ["y"]),)

    def test_every_format(self):
        errors = {"fp16": 1e-3, "bf16": 0.01, "int8": 0.02, "fp8e4m3fn": 0.1, "fp8e5m2": 0.2}
        for storage, error in (errors | {"int4": 0.3}).items():
            for size in 1e-8, 1e-39:
                with self.subTest(storage=storage, size=size):
                    feeds, w = {"x": self.sized(1e8, 4, 64)}, self.sized(size, 64, 32)
                    self.check(self.nodes, feeds, {"w": w}, ["--store-weights", storage], error)

    def test_one_faint_output_keeps_its_precision_and_is_still_narrowed(self):
        feeds, w = {"x": self.floats(4, 64)}, self.floats(64, 32)
        w[:, 5] *= 1e-9
        model = make_model(self.nodes, feeds, constants={"w": w})
        for target in "generic", "x86-avx2", "cortex-m4":
            options = ["--store-weights", "fp16", "--target", target]
            (got,) = run_onnxc(model, feeds, options)
            assert_close(got[:, 5], feeds["x"] @ w[:, 5], atol=1e-11)
            self.assertIn("static const uint16_t", generate(model, options))

    def test_the_faint_weights_of_one_large_input(self):
        for size in 1e-8, 1e-20:
            x, w = self.floats(4, 64), self.floats(64, 32)
            x[:, 5] /= size
            w[5] *= size
            self.check(self.nodes, {"x": x}, {"w": w}, ["--store-weights", "fp16"], 1e-3)
