"""Layers that compute with their input's run-time size: the code must grow linearly."""

import numpy as np
from harness import STRICT_CC, ModelTest, generate, make_model, node, run_onnxc

RANGE = ["--dim", "w=1..16000"]
CONSTANTS = {f"n{k}": np.int64([k]) for k in (0, 1, 2, 3, 7)} | {
    "end": np.int64([2**62]),
    "windows": np.int64([1, 2, -1, 7]),
    "line": np.int64([1, 2, -1]),
    "taps": np.float32(np.arange(12).reshape(2, 2, 3) - 6) / 20,
}


class Chain:
    """Adds nodes by their operator's name. Tensors are [1, 2, w]."""

    def __init__(self):
        self.nodes = []

    def __getattr__(self, operator):
        def add(*inputs, **attributes):
            self.nodes.append(node(operator, inputs, [f"t{len(self.nodes)}"], **attributes))
            return self.nodes[-1].output[0]

        return add

    def width(self, x):
        return self.Shape(x, start=2)

    def padded(self, x, count):
        return self.Pad(x, self.Concat("n0", count, axis=0), "", "n2")


def cropped_skip(g, x):
    y = g.Conv(x, "taps")
    start = g.Div(g.Sub(g.width(x), g.width(y)), "n2")
    return g.Add(y, g.Slice(x, start, g.Add(start, g.width(y)), "n2"))


def padded_windows(g, x):
    wide = g.padded(x, g.Mod(g.Sub("n7", g.Mod(g.width(x), "n7")), "n7"))
    y = g.Reshape(g.Softmax(g.Reshape(wide, "windows")), "line")
    return g.Add(x, g.Slice(y, "n0", g.width(x), "n2"))


def merged_patches(g, x):
    x = padded_windows(g, x)
    x = g.padded(x, g.Mod(g.width(x), "n2"))
    return g.Add(g.Slice(x, "n0", "end", "n2", "n2"), g.Slice(x, "n1", "end", "n2", "n2"))


def trimmed(g, x):
    """No algebra shortens w - w / 7 - w % 3."""
    w = g.width(x)
    return g.Tanh(g.Slice(x, g.Div(w, "n7"), g.Sub(w, g.Mod(w, "n3")), "n2"))


def stack(layer, count, x, last=lambda g, y: g.Identity(y)):
    g, y = Chain(), "x"
    for _ in range(count):
        y = layer(g, y)
    y = last(g, y)
    return make_model(g.nodes, {"x": x}, [y], CONSTANTS, shapes={"x": [1, 2, "w"]})


LAYERS = cropped_skip, padded_windows, merged_patches, trimmed


class SizeGrowth(ModelTest):
    def test_twelve_layers_are_right(self):
        for layer in LAYERS:
            for width in 97, 4099, 16000:
                with self.subTest(layer=layer.__name__, width=width):
                    x = self.floats(1, 2, width)
                    options = RANGE + ["--cc", STRICT_CC] * (width == 97 and layer is trimmed)
                    self.assert_matches(stack(layer, 12, x), {"x": x}, options, atol=1e-3)

    def test_the_code_grows_linearly(self):
        x = self.floats(1, 2, 50)
        for layer in LAYERS:
            with self.subTest(layer=layer.__name__):
                six, twelve = (len(generate(stack(layer, n, x), RANGE)) for n in (6, 12))
                self.assertLess(twelve, 2.5 * six)

    def test_arithmetic_on_a_size_alone(self):
        def shrink(g, x):
            size = g.width(x)
            for _ in range(30):
                size = g.Sub(size, g.Div(size, "n7"))
            return g.Slice(x, "n0", size, "n2")

        x = self.floats(1, 2, 9000)
        self.assert_matches(stack(shrink, 1, x), {"x": x}, RANGE)

    def test_messages_stay_short(self):
        x = self.floats(1, 2, 50)
        for count in range(1, 8):
            model = stack(trimmed, count, x, lambda g, y: g.Gemm(y, y))
            with self.assertRaisesRegex(AssertionError, "^exit 1") as caught:
                run_onnxc(model, {"x": x}, RANGE)
            self.assertLess(len(str(caught.exception)), 400)
