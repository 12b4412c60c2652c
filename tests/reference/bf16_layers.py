"""Seeded convolutions and matmuls, with what numpy makes of their operands rounded to bf16."""

import numpy as np
from float_layers import Layer, random_window
from harness import make_model, node
from ml_dtypes import bfloat16
from onnx import TensorProto

DEPTHS = [15, 16, 24, 33, 48, 70, 129]
WIDTHS = [16, 24, 33, 48, 70, 150]


def rounded(array):
    return array.astype("f4").astype(bfloat16).astype("f8")


def convolution(x, w, groups, kernel_shape, strides, dilations, pads):
    """Both have their channels first, and the result has them last."""
    rank = len(kernel_shape)
    x = np.pad(x, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)])
    extents = [(size - 1) * gap + 1 for size, gap in zip(kernel_shape, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, extents, tuple(range(2, rank + 2)))
    windows = windows[..., *(slice(None, None, step) for step in [*strides, *dilations])]
    summed = [1, *range(rank + 2, 2 * rank + 2)], list(range(1, rank + 2))
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate([np.tensordot(*part, summed) for part in parts], -1)


class Product(Layer):
    """With `is_narrow` the operands are bf16 already. The input is 2^exponent times its usual size,
    and the weights make up for that."""

    def __init__(self, seed, is_narrow=False, exponent=0):
        self.rng = np.random.default_rng(seed)
        self.name, self.is_narrow, self.exponent = f"layer{seed}", is_narrow, exponent
        self.nodes, self.feeds, self.constants, self.open_axes = [], {}, {}, []
        y, self.multiply = self.pick([self.conv, self.conv, self.dense, self.matmul])()
        self.bias = self.floats(self.multiply(rounded).shape[-1]) * self.chance(0.7)
        self.has_relu = self.chance(0.3)
        y = self.apply("Add", y, self.constant(self.bias)) if self.bias.any() else y
        self.nodes.append(node("Relu" if self.has_relu else "Identity", [y], [self.name]))

    def expected(self, is_rounded):
        y = self.multiply(rounded if is_rounded else np.float64) + self.bias
        return (y.clip(0) if self.has_relu else y).astype("f4")

    def operand(self, add, shape, scale, order=None):
        """Its name and its numbers. It is stored with its axes in `order`."""
        array = self.floats(shape, scale).astype(bfloat16 if self.is_narrow else "f4")
        name = add(np.ascontiguousarray(array.transpose(order)) if order else array)
        name = self.apply("Cast", name, to=TensorProto.FLOAT) if self.is_narrow else name
        name = self.apply("Transpose", name, perm=np.argsort(order)) if order else name
        return name, array

    def input(self, shape, order=None):
        return self.operand(self.feed, shape, 2.0**self.exponent, order)

    def weights(self, add, shape, depth, order=None):
        return self.operand(add, shape, depth**-0.5 * 2.0**-self.exponent, order)

    def conv(self):
        rank, groups = self.pick([1, 2, 2, 2, 3]), self.pick([1, 1, 1, 2, 3])
        window = random_window(self, rank)
        sizes, gaps = window["kernel_shape"], window["dilations"]
        space = [
            (size - 1) * gap + 2 + int(self.rng.integers([40, 8, 3][rank - 1]))
            for size, gap in zip(sizes, gaps, strict=True)
        ]
        channels, last = self.pick([3, 4, 7, *DEPTHS[:5]]), [0, *range(2, rank + 2), 1]
        order = self.pick([last, last, None])
        self.open_axes = list(range(rank + 1)) if order else [0, *range(2, rank + 2)]
        x_name, x = self.input([self.pick([1, 1, 2]), groups * channels, *space], order)
        shape = [groups * self.pick(WIDTHS[:5]), channels, *sizes]
        w_name, w = self.weights(self.constant, shape, np.prod(shape[1:]))
        y = self.apply("Conv", x_name, w_name, group=groups, **window)
        return (
            self.apply("Transpose", y, perm=last),
            lambda cast: convolution(cast(x), cast(w), groups, **window),
        )

    def dense(self):
        depth, order = self.pick([*DEPTHS, 600, 9001]), self.pick([None, None, None, [1, 0]])
        self.open_axes = [1 if order else 0]
        x_name, x = self.input(
            [self.pick([1, 2, 5, 13, 40][: 2 if depth > 600 else 5]), depth], order
        )
        shape = [depth, self.pick(WIDTHS)]
        w_name, w = self.weights(self.constant, shape, depth, self.pick([None, [1, 0]]))
        return self.apply("MatMul", x_name, w_name), lambda cast: cast(x) @ cast(w)

    def matmul(self):
        batch, depth = [self.pick([1, 2, 3]) for _ in range(2)], self.pick(DEPTHS)
        self.open_axes = [2]
        x_name, x = self.input([*batch, self.pick([24, 33, 70]), depth])
        shape = [self.pick([1, batch[0]]), batch[1], depth, self.pick(WIDTHS)]
        add, order = (
            self.pick([self.feed, self.feed, self.constant]),
            self.pick([None, [0, 1, 3, 2]]),
        )
        w_name, w = self.weights(add, shape, depth, order)
        return self.apply("MatMul", x_name, w_name), lambda cast: cast(x) @ cast(w)


def model_of(layers, shapes=None):
    """One model of all the layers, and its feeds."""
    feeds = {name: array for layer in layers for name, array in layer.feeds.items()}
    constants = {name: array for layer in layers for name, array in layer.constants.items()}
    nodes = [n for layer in layers for n in layer.nodes]
    return make_model(nodes, feeds, [layer.name for layer in layers], constants, 22, shapes), feeds
