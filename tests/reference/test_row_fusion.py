"""--optimize ram: chains of layers that run through row buffers, and the order of nodes."""

import numpy as np
from harness import (
    ROUNDS,
    STRICT_CC,
    ModelTest,
    arena_bytes,
    generate,
    make_model,
    node,
    run_onnxc,
    run_reference,
)
from nets import Net, check_run

RAM = ("--optimize", "ram", "--io-in-arena")


class Network:
    """A random chain of convolutions, pools, residual blocks and joins."""

    def __init__(self, rng, is_quantized):
        self.rng, self.is_quantized = rng, is_quantized
        self.nodes, self.constants = [], {}

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = array
        return name

    def add(self, op, *inputs, **attributes):
        self.nodes.append(node(op, inputs, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def rounded(self, x):
        if not self.is_quantized:
            return x
        zero = np.int8(self.rng.integers(-20, 20))
        scaling = self.constant(np.float32(1 / 32)), self.constant(zero)
        return self.add("DequantizeLinear", self.add("QuantizeLinear", x, *scaling), *scaling)

    def conv(self, x, channels, filters, size, stride=1, dilation=1, pads=None, groups=1):
        shape = (filters, channels // groups, size, min(size, 3))
        scale = np.float32(2.0 ** -round(6 + np.log2(np.prod(shape[1:])) / 2))
        weights = self.rng.integers(-100, 100, shape, np.int8)
        if self.is_quantized:
            w = self.add("DequantizeLinear", self.constant(weights), self.constant(scale))
        elif self.rng.integers(2):
            w = self.add("Cast", self.constant((weights * scale).astype(np.float16)), to=1)
        else:
            w = self.constant(weights * scale)
        reach = (size - 1) * dilation
        top, bottom = pads or (reach // 2, reach - reach // 2)
        left, right = (shape[3] - 1) // 2, shape[3] // 2
        attributes = {"strides": [stride, 1], "dilations": [dilation, 1], "group": groups}
        return self.rounded(self.add("Conv", x, w, pads=[top, left, bottom, right], **attributes))

    def block(self, x, channels):
        def pick(*choices):
            return int(self.rng.choice(choices))

        kind, wide, stride = pick(0, 1, 2, 3, 4), pick(8, 12), pick(1, 1, 2)
        if kind == 0:
            y = self.rounded(self.add("Relu", self.conv(x, channels, wide, pick(1, 3, 5), stride)))
            y = self.conv(y, wide, channels, pick(2, 3), dilation=pick(1, 2))
            shortcut = x if stride == 1 else self.conv(x, channels, channels, 1, stride)
            return self.rounded(self.add("Add", y, shortcut)), channels
        if kind == 1:
            y = self.conv(x, channels, wide, 1)
            y = self.conv(y, wide, wide, 3, pick(1, 2, 3), groups=wide, pads=(pick(0, 1, 3), 2))
            return self.conv(y, wide, 3, 1), 3
        if kind == 2:
            y = self.conv(x, channels, wide, 3)
            op, top = str(self.rng.choice(["MaxPool", "AveragePool"])), pick(0, 1)
            window = {"kernel_shape": [2, 2], "strides": [stride, 1], "pads": [top, 0, 1, 1]}
            return self.conv(self.rounded(self.add(op, y, **window)), wide, 2, 1), 2
        if kind == 3:
            parts = self.conv(x, channels, 5, 1), self.conv(x, channels, 7, 3)
            return self.conv(self.rounded(self.add("Concat", *parts, axis=1)), 12, 4, 3), 4
        y = self.conv(x, channels, wide, 3)
        gate = self.rounded(self.add("Sigmoid", y))
        return self.conv(self.rounded(self.add("Mul", y, gate)), wide, 2, 3), 2


def random_network(seed):
    rng = np.random.default_rng(seed)
    net, channels = Network(rng, is_quantized=seed % 2), int(rng.integers(1, 4))
    feeds = {"x": rng.standard_normal((1, channels, rng.integers(20, 40), 6), np.float32)}
    x = net.rounded("x")
    for _ in range(rng.integers(1, 4)):
        x, channels = net.block(x, channels)
    return make_model(net.nodes, feeds, [x], net.constants), feeds, net.is_quantized


class RowFusion(ModelTest):
    def test_random_chains(self):
        count, fused = 40 * ROUNDS, 0
        for seed in range(count):
            model, feeds, is_quantized = random_network(seed)
            target = ("--target", ["generic", "cortex-m4", "cortex-m55"][seed % 3])
            options = (*RAM, *target) if seed % 5 else ("--optimize", "ram", *target)
            with self.subTest(seed):
                fused += "fused_rows_1(" in generate(model, options)
                if not is_quantized:
                    self.assert_matches(model, feeds, options, atol=1e-4)
                    continue
                # Rounding differences build up over layers, but fusing must add none.
                whole = run_onnxc(model, feeds, target)
                np.testing.assert_array_equal(run_onnxc(model, feeds, options), whole)
        self.assertGreater(fused, count * 0.6)

    def test_residual_block_needs_little_more_than_its_input(self):
        net = Network(self.rng, is_quantized=False)
        x = net.add("Transpose", "x", perm=[0, 3, 1, 2])
        y = net.add("Add", x, net.conv(net.conv(x, 8, 32, 3), 32, 8, 3))
        feeds = {"x": self.floats(1, 100, 10, 8)}
        y = net.add("Transpose", y, perm=[0, 2, 3, 1])
        model = make_model(net.nodes, feeds, [y], net.constants)
        self.assertLess(arena_bytes(model, RAM), 1.3 * feeds["x"].nbytes)
        self.assert_matches(model, feeds, (*RAM, "--cc", STRICT_CC), atol=1e-4)

    def test_layers_share_weights_that_must_be_decoded(self):
        net = Network(self.rng, is_quantized=False)

        def widened(*shape):
            return net.add("Cast", net.constant(self.floats(*shape, dtype=np.float16) / 16), to=11)

        first, second = widened(32, 32, 3, 3), widened(32, 32, 3, 3)
        y = "x"
        for weights in widened(32, 1, 3, 3), first, first, second, second, widened(1, 32, 3, 3):
            y = net.add("Conv", y, weights, pads=[1, 1, 1, 1])
        feeds = {"x": self.floats(1, 1, 64, 8, dtype=np.float64)}
        model = make_model(net.nodes, feeds, [y], net.constants)
        self.assertIn("fused_rows_1(", generate(model, RAM))
        self.assert_matches(model, feeds, RAM, oracle=run_reference)

    def test_wide_branches_run_one_after_the_other(self):
        nodes = [node("MatMul", ["x", f"up{i}"], [f"wide{i}"]) for i in range(4)]
        nodes += [node("MatMul", [f"wide{i}", "down"], [f"y{i}"]) for i in range(4)]
        weights = {f"up{i}": self.floats(4, 4096) for i in range(4)}
        weights["down"] = self.floats(4096, 2) / 64
        feeds = {"x": self.floats(1, 4)}
        model = make_model(nodes, feeds, [f"y{i}" for i in range(4)], weights)
        self.assertLess(arena_bytes(model, ()), 2 * 4096 * 4)
        self.assert_matches(model, feeds, atol=1e-4)


def widened(n, channels=32):
    """32 x 12 pixels of 4 bytes for each channel, from a small input."""
    x = n.input(1, 2, 32, 12)
    return n.Relu(n.Conv(x, n.weights(channels, 2, 3, 3), pads=[1] * 4))


class WhatChainsPassThrough(ModelTest):
    def check(self, n, y, most_bytes, **tolerances):
        n.output(y)
        self.assertLess(arena_bytes(n.model(), ["--optimize=ram"]), most_bytes)
        check_run(n, ["--optimize=ram", "--cc", STRICT_CC], **tolerances)

    def test_padding_of_channels_and_columns(self):
        n = Net()
        x = widened(n)
        shortcut = n.Pad(x, np.int64([0, 1, 0, 2, 0, 3, 0, 0]), 0.5)
        y = n.Add(n.Conv(x, n.weights(36, 32, 3, 3), pads=[1, 2, 1, 2]), shortcut)
        self.check(n, n.Conv(y, n.weights(1, 36, 1, 1)), 16_000)

    def test_slices_within_a_row(self):
        n = Net()
        a, b = n.Split(widened(n), axis=1, num_outputs=2, outputs=2)
        y = n.Mul(n.Conv(a, n.weights(16, 16, 3, 3), pads=[1] * 4), b)
        self.check(n, n.Conv(y, n.weights(1, 16, 1, 1)), 16_000)

    def test_global_pools_and_reductions(self):
        endings = {
            "average": lambda n, x: n.GlobalAveragePool(x),
            "max": lambda n, x: n.Add(n.GlobalMaxPool(x), n.input(1, 32, 1, 1)),
            "window": lambda n, x: n.Tanh(n.AveragePool(x, kernel_shape=[32, 12])),
            "mean": lambda n, x: n.ReduceMean(x, np.int64([2, 3]), keepdims=0),
            "rows alone": lambda n, x: n.ReduceMax(x, np.int64([2])),
            "all": lambda n, x: n.ReduceSum(x),
            "within rows": lambda n, x: n.ReduceSum(x, np.int64([1])),
        }
        for name, ending in endings.items():
            with self.subTest(name):
                n = Net()
                self.check(n, ending(n, widened(n)), 8000)

    def test_totals_that_span_several_rows(self):
        n = Net()
        x = n.Reshape(n.Tanh(n.MatMul(n.input(400, 2), n.weights(2, 16))), np.int64([100, 64]))
        self.check(n, n.ReduceMean(x, np.int64([0])), 1000)

    def test_squares_are_summed_as_they_are_made(self):
        n = Net()
        x, axis = n.input(400, 16), np.int64([0])
        squares, mean = n.Mul(x, x), n.ReduceMean(x, axis)
        self.check(n, n.Sub(n.ReduceMean(squares, axis), n.Mul(mean, mean)), 1000)

    def test_an_integer_average_keeps_its_bits(self):
        for scale in 1 / 32, 1 / 100:
            n = Net()

            def rounded(x, scale, n=n):
                scaling = np.float32(scale), np.int8(-7)
                return n.DequantizeLinear(n.QuantizeLinear(x, *scaling), *scaling)

            w = n.DequantizeLinear(self.rng.integers(-99, 99, (64, 2, 1, 1), np.int8), 0.01)
            x = rounded(n.Relu(n.Conv(rounded(n.input(1, 2, 32, 12), 1 / 32), w)), 1 / 32)
            self.check(n, rounded(n.GlobalAveragePool(x), scale), 8000, atol=1.01 * scale)
            fused, whole = (run_onnxc(n.model(), n.feeds(), options) for options in (RAM, ()))
            np.testing.assert_array_equal(fused, whole)

    def test_frames_of_a_spectrogram(self):
        def stft(n):
            return n.STFT(n.input(1, 2000, 1), np.int64(40), np.hanning(128))

        def gathered(n):
            at = np.arange(47)[:, None] * 40 + np.arange(128)
            frames = n.Mul(n.Gather(n.input(1, 2000), at, axis=1), np.hanning(128))
            return n.DFT(n.Unsqueeze(frames, np.int64([3])), onesided=1)

        def parts_apart(n, z):
            re, im = (n.Gather(z, np.int64(part), axis=3) for part in (0, 1))
            return n.Add(n.Mul(re, re), n.Mul(im, im))

        def summed(n, z):
            return n.ReduceSumSquare(z, np.int64([3]), keepdims=0)

        for spectrum, power in (stft, parts_apart), (stft, summed), (gathered, summed):
            with self.subTest(spectrum=spectrum.__name__, power=power.__name__):
                n = Net()
                y = n.MatMul(power(n, spectrum(n)), np.abs(n.weights(65, 8)))
                self.check(n, n.Log(y), 4000, atol=1e-4)
