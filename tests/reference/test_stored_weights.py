"""--store-weights, against ONNX Runtime on weights that NumPy has rounded in the same way."""

import json
from itertools import pairwise

import ml_dtypes
import numpy as np
import onnx
from harness import (
    ModelTest,
    assert_close,
    make_model,
    node,
    onnxc,
    run_onnxc,
    run_ort,
    write_case,
)
from onnx import numpy_helper
from outside_tools import measure
from quantized_networks import Network

PLAIN = {"bf16": ml_dtypes.bfloat16, "fp16": np.float16}
SCALED = {
    "fp8e4m3fn": (448, lambda w: w.astype(ml_dtypes.float8_e4m3fn)),
    "fp8e5m2": (57344, lambda w: w.astype(ml_dtypes.float8_e5m2)),
    "int8": (127, np.rint),
    "int4": (7, np.rint),
}


def rounded(weights, storage):
    """The first axis holds the channels."""
    if storage in PLAIN:
        return weights.astype(PLAIN[storage]).astype("f4")
    largest, encode = SCALED[storage]
    depth = weights[0].size
    groups = weights.reshape(-1, 32 if storage == "int4" and depth % 32 == 0 else depth)
    scales = np.maximum(np.abs(groups).max(1, keepdims=True) / np.float32(largest), 2.0**-126)
    return (encode(groups / scales).astype("f4") * scales).reshape(weights.shape)


class StoredWeights(ModelTest):
    def test_every_format_in_every_layer(self):
        feeds = {"x": self.floats(1, 8, 4, 4), "i": np.int64([3, 0]), "v": self.floats(2, 64)}
        weights = {"c": self.floats(8, 8, 3, 3), "t": self.floats(9, 64), "m": self.floats(10, 64)}
        weights["m"][4] = 0

        def model(c, t, m):
            nodes = [
                node("Conv", ["x", "c"], ["image"], pads=[1] * 4),
                node("Gather", ["t", "i"], ["rows"]),
                node("MatMul", ["v", "m"], ["product"]),
            ]
            constants = {"c": c, "t": t, "m": m.T}
            return make_model(nodes, feeds, ["image", "rows", "product"], constants)

        for storage in [*PLAIN, *SCALED]:
            wanted = run_ort(model(*(rounded(w, storage) for w in weights.values())), feeds)
            for target in ("generic", "x86-avx2", "cortex-m4"):
                with self.subTest(storage=storage, target=target):
                    options = ["--store-weights", storage, "--target", target]
                    got = run_onnxc(model(**weights), feeds, options)
                    for ours, theirs in zip(got, wanted, strict=True):
                        assert_close(ours, theirs, rtol=1e-5, atol=2e-5)

    def test_weights_that_do_not_fit_stay_as_they_are(self):
        feeds, w = {"x": np.ones((1, 32), "f4")}, self.floats(32, 32)
        for storage, outlier in (("fp16", 1e5), ("int8", np.inf), ("fp8e5m2", np.nan)):
            w[0, 0] = outlier
            model = make_model([node("MatMul", ["x", "w"], ["y"])], feeds, constants={"w": w})
            self.assert_matches(model, feeds, ["--store-weights", storage], rtol=1e-5)

    def test_verify_shows_the_saving_and_its_cost(self):
        feeds = {"x": self.floats(1, 64)}
        constants = {"w": self.floats(64, 32)}
        model = make_model([node("MatMul", ["x", "w"], ["y"])], feeds, constants=constants)
        write_case(self.folder, model, [(feeds, run_ort(model, feeds))], atol=1)
        done = onnxc("verify", self.folder, "--store-weights", "bf16")
        self.assertIn("saves 4096 bytes", done.stderr)
        cost = np.abs(feeds["x"] @ (constants["w"] - rounded(constants["w"], "bf16"))).max()
        self.assertAlmostEqual(float(done.stdout.split("error ")[1].split()[0]), cost, 3)

    def test_narrow_weights_are_never_expanded(self):
        for layer, data, shape in (
            (node("MatMul", ["x", "w"], ["y"]), (2, 96), (96, 128)),
            (node("MatMul", ["w", "x"], ["y"]), (128, 3), (96, 128)),
            (node("MatMul", ["w", "x"], ["y"]), (2, 128, 3), (96, 128)),
            (node("Gemm", ["w", "x"], ["y"], transA=1), (96, 1), (96, 128)),
            (node("Conv", ["x", "w"], ["y"]), (1, 32, 3, 3), (96, 32, 2, 2)),
            (node("ConvTranspose", ["x", "w"], ["y"]), (1, 96, 1, 1), (96, 32, 2, 2)),
        ):
            feeds, q = {"x": self.floats(*data)}, self.rng.integers(-99, 99, shape, np.int8)
            for decoding, constants in (
                (node("Cast", ["q"], ["w"], to=1), {"q": q.astype(ml_dtypes.bfloat16)}),
                (
                    node("DequantizeLinear", ["q", "s"], ["w"], axis=0),
                    {"q": q, "s": self.floats(96)},
                ),
            ):
                with self.subTest(layer=layer.op_type, data=data, decoding=decoding.op_type):
                    model = make_model([decoding, layer], feeds, constants=constants)
                    self.assert_matches(model, feeds, atol=2e-3)
                    onnx.save(model, self.folder / "m.onnx")
                    summary = json.loads(onnxc("info", self.folder / "m.onnx", "--json").stdout)
                    self.assertLess(summary["arena_bytes"], q.size)
                    self.assertLess(summary["weight_bytes"], 3 * q.size)

    def measure(self, model, case, *options):
        source = self.folder / "model.c"
        self.assertEqual(
            onnxc(model, "-o", source, "--target", "cortex-m4", *options).returncode, 0
        )
        figures = measure(source, case, "cortex-m4")
        self.assertTrue(figures["ok"], figures)
        return figures

    def test_fp8_shrinks_flash_and_not_ram(self):
        n, x = Network(1, 512), "x"
        for inputs, outputs in pairwise([512, 192, 128, 192, 512]):
            x = n("Relu", n.gemm(x, inputs, outputs))
        model, feeds = n.model(), n.sample()
        original = write_case(
            self.folder / "original", model, [(feeds, run_ort(model, feeds))], atol=1e-5
        )
        for t in model.graph.initializer:
            if len(t.dims) == 2:
                t.raw_data = rounded(numpy_helper.to_array(t), "fp8e4m3fn").tobytes()
        case = write_case(self.folder / "case", model, [(feeds, run_ort(model, feeds))], atol=1e-5)
        before = self.measure(original / "model.onnx", original)
        after = self.measure(original / "model.onnx", case, "--store-weights", "fp8e4m3fn")
        self.assertLess(after["flash_bytes"], 0.28 * before["flash_bytes"])
        self.assertLess(after["ram_bytes"], before["ram_bytes"] + 2048)
