"""What quantisers write stays in integers, and agrees with ONNX Runtime."""

import re
import tempfile
from itertools import cycle, product
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from harness import ModelTest, assert_close, make_model, onnxc, run_onnxc, run_ort
from onnx import numpy_helper
from quantized_networks import FORMS, NETWORKS, Network, encoder_decoder, mobile, quantize

GOALS = ["speed", "ram", "flash"]
TYPES = [np.int8, np.uint8, np.int16, np.uint16]


def optimized(model, options=()):
    with tempfile.TemporaryDirectory() as name:
        onnx.save(model, f"{name}/model.onnx")
        output = Path(name, "model.c")
        done = onnxc(f"{name}/model.onnx", "-o", output, "--dump-ir", "optimize", *options)
    done.check_returncode()
    return done.stdout


class Quantized(Network):
    """A graph with integers at both ends, as tf2onnx writes. Scales are given as ranges."""

    def __init__(self, dtype):
        super().__init__()
        self.dtype, self.limits, self.feeds = dtype, np.iinfo(dtype), {}

    def parameters(self, span):
        steps = self.limits.max - self.limits.min
        return np.float32(span / steps), self.dtype(self.limits.min + steps * 3 // 7)

    def input(self, *shape, span=7.3, codes=None):
        name = f"x{len(self.feeds)}"
        if codes is None:
            codes = self.rng.integers(self.limits.min, self.limits.max + 1, shape)
        self.feeds[name] = codes.astype(self.dtype)
        return self("DequantizeLinear", name, *self.parameters(span))

    def every_code(self):
        return self.input(codes=np.arange(self.limits.min, self.limits.max + 1))

    def weights(self, *shape, axis=0):
        codes = self.rng.integers(-127, 128, shape, np.int8)
        scales = self.rng.uniform(0.001, 0.003, shape[axis]).astype(np.float32)
        return self("DequantizeLinear", codes, scales, np.zeros(shape[axis], np.int8), axis=axis)

    def finish(self, x, span=11.7, dtype=None, shapes=None):
        scale, zero = Quantized(dtype or self.dtype).parameters(span)
        y = self("QuantizeLinear", x, scale, zero)
        return make_model(self.nodes, self.feeds, [y], self.constants, shapes=shapes)


class FourBits(Quantized):
    def weights(self, *shape, axis=0):
        codes = self.rng.integers(-8, 8, shape).astype(ml_dtypes.int4)
        scales = self.rng.uniform(0.02, 0.05, shape[axis]).astype(np.float32)
        return self("DequantizeLinear", codes, scales, axis=axis)


def channels_last(n, x):
    return n("Transpose", x, perm=[0, 3, 1, 2])


def batch_normalization(n):
    statistics = n.random(5), n.random(5), n.random(5), n.random(5) ** 2 + 0.5
    return n("Relu", n("BatchNormalization", n.input(2, 5, 4, 3), *statistics))


def transposed_conv(n, size, stride):
    x, weights = n.input(1, 4, 5, 3), n.weights(4, 3, size, size, axis=1)
    return n.relu6(n("ConvTranspose", x, weights, n.random(3), strides=[stride, stride]))


LAYERS = {
    "conv between transposes": lambda n: n(
        "Relu", n("Conv", channels_last(n, n.input(1, 7, 6, 3)), n.weights(5, 3, 3, 3), n.random(5))
    ),
    "padded conv": lambda n: n(
        "Conv", n("Pad", n.input(1, 2, 5, 5), [0, 0, 0, 1, 0, 0, 2, 1]), n.weights(3, 2, 3, 3)
    ),
    "conv over three axes": lambda n: n("Conv", n.input(1, 2, 4, 4, 4), n.weights(3, 2, 2, 3, 2)),
    "transposed conv": lambda n: transposed_conv(n, 2, 2),
    "transposed conv of uneven phases": lambda n: transposed_conv(n, 3, 2),
    "matmul and bias": lambda n: n(
        "Add", n("MatMul", n.input(2, 3, 19), n.weights(19, 7, axis=1)), n.random(7)
    ),
    "long gemm": lambda n: n(
        "Gemm", n.input(2, 2500, span=0.3), n.weights(5, 2500), n.random(5), transB=1
    ),
    "gemm of a flattened transpose": lambda n: n(
        "Gemm", n("Flatten", channels_last(n, n.input(2, 3, 2, 5))), n.weights(4, 30), transB=1
    ),
    "matmul of activations": lambda n: n("MatMul", n.input(2, 3, 5, 7), n.input(3, 7, 6, span=1)),
    "matmul into a prime": lambda n: n("MatMul", n.input(3, 40), n.input(40, 5, span=0.5)),
    "add": lambda n: n("Relu", n("Add", n.input(3, 50), n.input(3, 50, span=3))),
    "broadcast sub": lambda n: n("Sub", n.input(3, 1, span=2), n.input(3, 50)),
    "mul": lambda n: n("Mul", n.input(3, 50), n.input(50, span=3)),
    "change of scale": lambda n: n.every_code(),
    "float constants": lambda n: n("Div", n("Sub", n.input(9, 4), n.random(4)), n.random(4) + 4),
    "batch normalisation": batch_normalization,
    "prelu": lambda n: n("PRelu", n.input(1, 4, 30), n.random(4, 1)),
    "leaky relu": lambda n: n("LeakyRelu", n.every_code(), alpha=0.1),
    "tanh": lambda n: n("Tanh", n.every_code()),
    "hard swish": lambda n: n("HardSwish", n.every_code()),
    "step": lambda n: n("ThresholdedRelu", n.every_code(), alpha=1.5),
    "max pool": lambda n: n("MaxPool", n.input(1, 3, 7, 7), kernel_shape=[3, 3], pads=[1] * 4),
    "average": lambda n: n("AveragePool", n.input(1, 3, 7, 7), kernel_shape=[3, 3], pads=[1] * 4),
    "average that hangs over": lambda n: n(
        "AveragePool",
        n.input(1, 5, 6, 8),
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1] * 4,
        ceil_mode=1,
        count_include_pad=1,
    ),
    "mean": lambda n: n("ReduceMean", n.input(2, 5, 4, 3), [1, 2], keepdims=0),
    "maximum": lambda n: n("ReduceMax", n.input(2, 5, 4), [1]),
    "layer norm between transposes": lambda n: channels_last(
        n, n("LayerNormalization", channels_last(n, n.input(2, 3, 9, 4)), n.random(9))
    ),
    "layer norm of two axes": lambda n: n(
        "LayerNormalization", n.input(3, 4, 5), n.random(4, 5), n.random(4, 5), axis=1
    ),
    "concat": lambda n: n("Concat", n.input(2, 5), n.input(2, 3, span=2), axis=1),
    "gather": lambda n: n("Gather", n.input(5, 3), [4, 0, 0]),
}


class Layers(ModelTest):
    def assert_integer(self, n, model, options=()):
        self.assertNotRegex(optimized(model, options), "float(32|64)")
        self.assert_matches(model, n.feeds, options, atol=1)

    def test_each_is_within_a_step(self):
        for (name, build), dtype in product(LAYERS.items(), TYPES):
            with self.subTest(name, dtype=dtype):
                n = Quantized(dtype)
                self.assert_integer(n, n.finish(build(n)))

    def test_layers_with_4_bit_weights(self):
        for (name, build), dtype in product(LAYERS.items(), [np.uint8, np.int16]):
            n = FourBits(dtype)
            model = n.finish(build(n))
            if any(c.dtype == ml_dtypes.int4 for c in n.constants.values()):
                with self.subTest(name, dtype=dtype):
                    self.assert_integer(n, model)

    def test_softmax(self):
        for dtype, length in product(TYPES, [1, 10, 1500]):
            with self.subTest(dtype=dtype, length=length):
                n = Quantized(dtype)
                self.assert_integer(n, n.finish(n("Softmax", n.input(3, length, span=20)), 1.75))

    def test_norms(self):
        """Rows that are random, constant, at the limits, and flat but for one element.

        ONNX Runtime gives NaN for some constant rows, so the definition is worked out here.
        """
        for dtype, length, centres in product(TYPES, [1, 48, 3000], [True, False]):
            with self.subTest(dtype=dtype, length=length, centres=centres):
                n = Quantized(dtype)
                low, high = n.limits.min, n.limits.max
                codes = n.rng.integers(low, high + 1, (7, length))
                codes[1], codes[2] = high, np.where(codes[2] % 2, low, high)
                codes[3:] = n.parameters(1)[1]
                codes[4:, 0] = codes[3, 0] + 1, low, codes[3, 0] - 30
                x, gain, bias = n.input(codes=codes), n.random(length), n.random(length)
                scale, zero = n.parameters(7.3)
                real = (codes - zero) * float(scale)
                real -= centres * real.mean(1, keepdims=True)
                real *= gain / np.sqrt((real**2).mean(1, keepdims=True) + 1e-7)
                if centres:
                    y = n("Relu", n("LayerNormalization", x, gain, bias, epsilon=1e-7))
                    real = np.maximum(real + bias, 0)
                else:
                    y = n("RMSNormalization", x, gain, epsilon=1e-7)
                model = n.finish(y)
                model.opset_import[0].version = 23
                scale, zero = n.parameters(11.7)
                want = np.clip(np.rint(real / scale) + zero, low, high).astype(dtype)
                self.assertNotRegex(optimized(model), "float(32|64)")
                assert_close(run_onnxc(model, n.feeds)[0], want, atol=1)

    def test_quantizing_without_an_fpu_is_exact(self):
        """Around every tie, and at every magnitude."""
        for dtype, span in product(TYPES, [1e-12, 7.3, 255 / 8, 65535]):
            n = Quantized(dtype)
            ties = (np.arange(-65536, 65536, 7 if n.limits.bits > 8 else 1) + 0.5)[::3].astype("f4")
            near = (ties * n.parameters(span)[0]).view("i4") + np.int32([[-2], [-1], [0], [1], [2]])
            anything = n.rng.integers(0, 2**32, 9999, np.uint32).view("f4")
            parts = near.view("f4").ravel(), n.random(9999) * span, anything, [0, np.inf, -np.inf]
            x = np.concatenate(parts, dtype="f4")
            n.feeds = {"x": x[~np.isnan(x)]}
            with self.subTest(dtype=dtype, span=span):
                self.assert_matches(n.finish("x", span), n.feeds, ["--target", "cortex-m0"])

    def test_mixed_widths_give_the_same_bits_with_and_without_64_bit_arithmetic(self):
        forms = product(["Add", "Mul", "MatMul"], [np.int8, np.int16], [np.int8, np.uint16])
        for (operator, dtype, result), span in zip(forms, cycle([11.7, 2, 7.3])):
            with self.subTest(operator, dtype=dtype, result=result):
                n = Quantized(dtype)
                a, n.dtype, n.limits = n.input(40, 40), np.int8, np.iinfo(np.int8)
                model = n.finish(n(operator, a, n.input(40, 40, span=1)), span, result)
                (got,) = run_onnxc(model, n.feeds, ["--target", "cortex-m0"])
                assert_close(got, run_ort(model, n.feeds)[0], atol=1)
                assert_close(got, run_onnxc(model, n.feeds, ["--target", "aarch64"])[0])

    def test_resize(self):
        resizes = [("linear", [1, 1, 1, 3]), ("linear", [1, 1, 2.3, 0.7]), ("cubic", [1, 1, 2, 2])]
        for dtype, (mode, scale) in product(TYPES[:2], resizes):
            with self.subTest(dtype=dtype, mode=mode, scale=scale):
                n = Quantized(dtype)
                y = n("Resize", n.input(1, 3, 7, 9), "", np.float32(scale), mode=mode)
                self.assert_integer(n, n.finish(y, 7.3))

    def test_a_clip_of_integers_joins_the_range(self):
        n = Quantized(np.int8)
        x = n("Gemm", n.input(9, 20), n.weights(8, 20), transB=1)
        y = n("Clip", n("QuantizeLinear", x, *n.parameters(3)), np.int8(-100), np.int8(63))
        model = make_model(n.nodes, n.feeds, [y], n.constants)
        self.assertNotIn("map(", optimized(model))
        self.assert_matches(model, n.feeds, atol=1)

    def test_tables_between_widths_are_exact(self):
        for source, result in [(np.int8, np.int16), (np.int16, np.int8)]:
            n = Quantized(source)
            model = n.finish(n("Sigmoid", n.every_code()), 1.75, result)
            self.assertNotIn("float32", optimized(model))
            self.assert_matches(model, n.feeds, atol=1)
            differences = run_onnxc(model, n.feeds)[0] != run_ort(model, n.feeds)[0]
            self.assertLess(differences.mean(), 0.02)  # where the two sigmoids round apart

    def test_sizes_left_to_run_time(self):
        n = Quantized(np.int8)
        x = n("PRelu", n.input(5, 6), n.random(6))
        x = n("DequantizeLinear", n("QuantizeLinear", x, *n.parameters(9)), *n.parameters(9))
        model = n.finish(n("MatMul", x, n("Transpose", x)), 99, shapes={"x0": ["rows", 6]})
        self.assert_integer(n, model, ["--dim", "rows=1..9"])

    def test_a_bias_finer_than_the_sums_is_kept(self):
        n = Quantized(np.int8)
        x = n.input(codes=n.rng.integers(-20, -17, (9, 2)))
        y = n("Gemm", x, n.weights(8, 2), n.random(8) / 100, transB=1)
        self.assert_matches(n.finish(y, 0.2, np.int16), n.feeds, atol=1)

    def test_an_offset_that_a_run_time_size_picks(self):
        n = Quantized(np.int8)
        x = n.input(1, 6)
        n.feeds["past"] = np.zeros(3, np.float32)
        table = n.random(9, 6) * np.float32(np.arange(9)[:, None] == 3) * 2000
        position = n("Gather", table, n("Shape", "past"))
        model = n.finish(n("Add", x, position), shapes={"past": ["length"]})
        self.assert_matches(model, n.feeds, ["--dim", "length=1..8"], atol=1)

    def test_prelu_of_a_constant_by_a_varying_slope(self):
        n = Quantized(np.int8)
        x = n("DequantizeLinear", np.int8([-90, -40, 30, 70]), *n.parameters(4))
        self.assert_matches(n.finish(n("PRelu", x, n.input(4))), n.feeds, atol=1)

    def test_what_fixed_point_would_spoil_stays_in_float(self):
        uneven = np.float32([2.3, 0.7])
        cases = [
            (np.int8, lambda n: n("Resize", n.input(7, 9), "", uneven, mode="cubic"), 7.3),
            (np.int16, lambda n: n("Sin", n("Mul", n.every_code(), np.float32(300))), 2.5),
            (np.int8, lambda n: n("Mul", n.input(3, 2), np.float32([1e30, 1])), 9),
            (np.int16, lambda n: n("MatMul", n.input(2, 9000), n.input(9000, 2)), 9000),
        ]
        for dtype, build, span in cases:
            n = Quantized(dtype)
            model = n.finish(build(n), span)
            self.assertIn("float32", optimized(model))
            self.assert_matches(model, n.feeds, atol=1)


class Networks(ModelTest):
    def test_forms_that_onnx_runtime_writes(self):
        """Each layer may be a step off, and later layers pass that on."""
        for build, form in product(NETWORKS, FORMS):
            with self.subTest(build.__name__, form=form):
                network = build()
                model = quantize(network, form)
                scales = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
                step = float(scales[model.graph.node[-1].input[1]])
                steps = 8 if "16" in form else 2
                self.assert_matches(model, network.sample(), rtol=0, atol=(steps + 0.1) * step)
                # The operator form has no integer HardSwish or ConvTranspose.
                if form.startswith("qdq") or build not in (mobile, encoder_decoder):
                    self.assertEqual(optimized(model).count("dequantize."), 1)

    def test_every_target_and_goal_gives_the_same_bits(self):
        for build, form in zip(NETWORKS, cycle(["qdq_int8", "qdq_uint8", "qdq_int16"])):
            network = build()
            model, feeds = quantize(network, form), network.sample()
            wanted = run_onnxc(model, feeds)
            for target, goal in product(["cortex-m0", "cortex-m4", "rv32imc"], GOALS):
                with self.subTest(build.__name__, target=target, goal=goal):
                    options = ["--target", target, "--optimize", goal, "--io-in-arena"]
                    np.testing.assert_array_equal(run_onnxc(model, feeds, options), wanted)


class DeadChannels(ModelTest):
    def network(self, is_padded):
        """Of 8 channels, 1 is never read, 2 is always clamped, and 3 is a constant."""
        n = Quantized(np.int8)
        first = self.rng.integers(-127, 128, (8, 3, 1, 1), np.int8)
        last = self.rng.integers(-127, 128, (4, 8, 3, 3), np.int8)
        bias = n.random(8)
        last[:, 1], bias[2], first[3], bias[3] = 0, -1000, 0, 1.5
        scale, zero = np.float32(0.004), np.int8(0)
        x = n("Conv", n.input(1, 3, 6, 6), n("DequantizeLinear", first, scale, zero), bias)
        x = n("QuantizeLinear", n("Relu", x), *n.parameters(9))
        x = n("MaxPool", n("DequantizeLinear", x, *n.parameters(9)), kernel_shape=[2, 2])
        x = n("Conv", x, n("DequantizeLinear", last, scale, zero), pads=[int(is_padded)] * 4)
        return n.finish(x, 30), n.feeds

    def channels(self, model, options=()):
        return int(re.search(r"(\d+)\] = pool", optimized(model, options))[1])

    def test_removal_changes_no_bit(self):
        """A constant channel matters where padding stands in for it."""
        for is_padded, kept in [(False, 5), (True, 6)]:
            model, feeds = self.network(is_padded)
            self.assertEqual(self.channels(model), kept)
            self.assertEqual(self.channels(model, ["--keep-dead-channels"]), 8)
            self.assert_matches(model, feeds, atol=1)
            np.testing.assert_array_equal(
                run_onnxc(model, feeds), run_onnxc(model, feeds, ["--keep-dead-channels"])
            )
