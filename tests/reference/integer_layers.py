"""Seeded quantised layers of every shape, with their exact outputs.

Scales are chosen so that each requantising factor is a short binary fraction. Rounding once then
has one right answer, which numpy computes here from the definition, in int64.
"""

from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
from harness import make_model, node, saved_case
from numpy.lib.stride_tricks import sliding_window_view

TYPES = [np.int8] * 5 + [np.uint8] * 2 + [np.int16]
FACTOR_BITS = 26


@dataclass
class Layer:
    """A graph of its own, whose names all start with `name`."""

    name: str
    rng: np.random.Generator
    summary: str = ""
    nodes: list = field(default_factory=list)
    constants: dict = field(default_factory=dict)
    feeds: dict = field(default_factory=dict)
    expected: np.ndarray | None = None
    is_channels_last: bool = False
    has_nibbles: bool = False
    conv_types: tuple = tuple(TYPES)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def integers(self, dtype, shape=()):
        limits = np.iinfo(dtype)
        return np.asarray(self.rng.integers(limits.min, limits.max + 1, shape), dtype)

    def constant(self, array):
        name = f"{self.name}_c{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def apply(self, operator, *inputs, **attributes):
        output = f"{self.name}_t{len(self.nodes)}"
        self.nodes.append(node(operator, inputs, [output], **attributes))
        return output

    def dequantize(self, name, scale, zero, **attributes):
        parameters = self.constant(np.float32(scale)), self.constant(zero)
        return self.apply("DequantizeLinear", name, *parameters, **attributes)

    def feed(self, array, is_channels_last=False):
        """`array` has its channels second; the input may have them last."""
        name = f"{self.name}_x{len(self.feeds)}"
        self.feeds[name] = np.moveaxis(array, 1, -1).copy() if is_channels_last else array
        self.is_channels_last = is_channels_last
        if not is_channels_last:
            return name
        return self.apply("Transpose", name, perm=[0, array.ndim - 1, *range(1, array.ndim - 1)])

    def finish(self, real, steps, dtype, zero=None, may_clip=True):
        """Quantises with a scale of 1, perhaps after a Clip. `steps` is `real`, rounded."""
        limits = np.iinfo(dtype)
        if zero is None:
            zero = self.pick(dtype(0), dtype(limits.min), self.integers(dtype) // dtype(2))
        if may_clip and (bounds := self.pick(None, None, None, (0, 1e6), (0, 45), (-20, 90))):
            real = self.apply("Clip", real, *(self.constant(np.float32(b)) for b in bounds))
            steps = np.clip(steps, *bounds)
        self.apply("QuantizeLinear", real, self.constant(np.float32(1)), self.constant(zero))
        self.expected = np.clip(steps + int(zero), limits.min, limits.max).astype(dtype)

    def move_channels_last(self):
        rank = self.expected.ndim
        self.apply("Transpose", self.output, perm=[0, *range(2, rank), 1])
        self.expected = np.moveaxis(self.expected, 1, -1)

    @property
    def output(self):
        return self.nodes[-1].output[0]


def round_to_even(numerators, bits):
    return (numerators + (1 << bits - 1) - 1 + (numerators >> bits & 1)) >> bits


def random_window(layer, rank, most_padding):
    """ONNX's attributes, and the size of an input that they fit."""
    sizes = [layer.pick(1, 2, 3, 3, 3, 4, 5, 7) for _ in range(rank)]
    sizes = layer.pick(sizes, sizes, sizes[:1] * rank, [1] * rank)
    window = {
        "kernel_shape": sizes,
        "strides": [layer.pick(1, 1, 1, 2, 2, 3) for _ in sizes],
        "dilations": [layer.pick(1, 1, 1, 1, 2, 3) for _ in sizes],
        "pads": [min(layer.pick(0, 1, 1, 2), most_padding(size)) for size in sizes * 2],
    }
    if layer.pick(True, False, False):
        window["pads"] = [0] * 2 * rank
    spans = [(size - 1) * step + 1 for size, step in zip(sizes, window["dilations"], strict=True)]
    return window, [span + layer.pick(0, 1, 2, 4, 5, 7, 12, 18) for span in spans]


def windows_of(x, window, padding):
    """[batch, channels, outputs..., taps...]"""
    rank, pads = x.ndim - 2, window["pads"]
    x = np.pad(
        x, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)], constant_values=padding
    )
    spans = [
        (k - 1) * d + 1 for k, d in zip(window["kernel_shape"], window["dilations"], strict=True)
    ]
    views = sliding_window_view(x, spans, axis=tuple(range(2, x.ndim)))
    return views[(..., *(slice(None, None, s) for s in window["strides"] + window["dilations"]))]


def convolve(x, weights, window, groups):
    rank = x.ndim - 2
    views = windows_of(x, window, 0)
    outputs = views.shape[2 : 2 + rank]
    views = views.reshape(len(x), groups, weights.shape[1], np.prod(outputs), -1)
    filters = weights.reshape(groups, len(weights) // groups, weights.shape[1], -1)
    return np.einsum("ngcpt,gfct->ngfp", views, filters).reshape(len(x), -1, *outputs)


def random_nibbles(layer, shape, dtype):
    """4-bit weights: signed, unsigned around 8, or with any zero points."""
    codes, zeros = layer.rng.integers(0, 16, shape), np.full(shape[0], 8)
    if layer.pick(True, False, False) and dtype != np.int16:
        zeros = layer.rng.integers(0, 16, shape[0])
    if layer.pick(True, False):
        return codes.astype(ml_dtypes.uint4), zeros.astype(ml_dtypes.uint4)
    return (codes - 8).astype(ml_dtypes.int4), (zeros - 8).astype(ml_dtypes.int4)


def random_weights(layer, shape, dtype):
    """Symmetric as a rule; sometimes with -128, with zero points, or all at the limits."""
    zeros = np.zeros(shape[0], np.int8)
    symmetric = np.maximum(layer.integers(np.int8, shape), -127)
    style = layer.pick("symmetric", "symmetric", "symmetric", "full", "extreme", "offset")
    if style == "offset" and dtype != np.int16:
        return layer.integers(np.uint8, shape), layer.integers(np.uint8, shape[0])
    if style == "extreme":
        return np.where(symmetric < 0, -127, 127).astype(np.int8), zeros
    return (layer.integers(np.int8, shape) if style == "full" else symmetric), zeros


def add_conv(layer, shape, filters, groups, window):
    dtype = layer.pick(*layer.conv_types)
    x, x_zero = layer.integers(dtype, shape), layer.integers(dtype) // dtype(2)
    weights, zeros = (random_nibbles if layer.has_nibbles else random_weights)(
        layer, (filters, shape[1] // groups, *window["kernel_shape"]), dtype
    )
    if is_faint := layer.pick(*[False] * 7, True):  # which takes a factor above one half
        x = (x % 3 + x_zero).astype(dtype)
        weights, zeros = (weights % 3).astype(np.int8) - np.int8(1), np.zeros(filters, np.int8)
    along_filters = (-1, *[1] * (x.ndim - 2))
    centred = weights.astype(np.int64) - zeros.astype(np.int64).reshape(*along_filters, 1)
    sums = convolve(x.astype(np.int64) - x_zero, centred, window, groups)
    spread = sums.std() + 1
    bias = (layer.rng.uniform(-1, 1, filters) * spread).astype(np.int32)
    if not is_faint and layer.pick(*[False] * 5, True):
        bias[-1] = 2**25
    typical = min(np.iinfo(dtype).max / 3 / spread, 3) * 2**FACTOR_BITS
    factors = (typical * layer.rng.uniform(0.5, 1, layer.pick(1, filters, filters))).astype("f4")
    if layer.pick(True, False, False):  # as some quantisers choose them, with many ties
        factors = 2 ** np.floor(np.log2(factors))
    factors = np.broadcast_to(np.ceil(factors), filters)
    scales = factors / 2**FACTOR_BITS

    is_channels_last = layer.pick(True, True, True, False)
    real = layer.apply(
        "Conv",
        layer.dequantize(layer.feed(x, is_channels_last), 1, x_zero),
        layer.dequantize(layer.constant(weights), scales, zeros, axis=0),
        layer.dequantize(layer.constant(bias), scales, np.zeros(filters, np.int32), axis=0),
        group=groups,
        **window,
    )
    sums += bias.reshape(along_filters)
    steps = round_to_even(sums * factors.astype(np.int64).reshape(along_filters), FACTOR_BITS)
    layer.finish(real, steps, dtype)
    layer.move_channels_last()
    layer.summary = f"{dtype.__name__}{list(shape)}, {filters} filters, {groups} groups, {window}"


def dense(layer):
    window, sizes = random_window(layer, layer.pick(1, 2, 2, 2), lambda size: size)
    groups = layer.pick(1, 1, 1, 1, 1, 2, 3)
    shape = (layer.pick(1, 1, 1, 2), groups * layer.pick(1, 2, 3, 4, 5, 8, 13, 16), *sizes)
    add_conv(layer, shape, groups * layer.pick(1, 2, 3, 4, 7, 8, 10, 17), groups, window)


def pointwise(layer):
    """Also fully connected, where there is one pixel."""
    window = {"kernel_shape": [1], "strides": [1], "dilations": [1], "pads": [0, 0]}
    shape = (1, layer.pick(3, 8, 19, 32, 64, 66, 100, 131, 300), layer.pick(1, 1, 1, 2, 3, 4, 11))
    add_conv(layer, shape, layer.pick(1, 2, 3, 5, 8, 12, 21, 32), 1, window)


def depthwise(layer):
    window, sizes = random_window(layer, layer.pick(1, 2, 2, 2), lambda size: size)
    channels = layer.pick(2, 3, 4, 7, 8, 19, 40)
    shape = (layer.pick(1, 1, 1, 2), channels, *sizes)
    add_conv(layer, shape, channels * layer.pick(1, 1, 1, 2, 3), channels, window)


def pool(layer):
    window, sizes = random_window(layer, layer.pick(1, 2, 2), lambda size: size // 2)
    unpadded = {"pads": [0] * 2 * len(sizes)}
    undilated = {"dilations": [1] * len(sizes)}
    window |= layer.pick(
        undilated, undilated, unpadded, unpadded | undilated | {"kernel_shape": sizes}
    )
    dtype = layer.pick(*TYPES)
    x = layer.integers(dtype, (layer.pick(1, 1, 2), layer.pick(1, 3, 4, 8, 13, 22), *sizes))
    zero = layer.integers(dtype)
    real = layer.dequantize(layer.feed(x, layer.pick(True, True, False)), 1, zero)
    centred, taps = x.astype(np.int64) - zero, tuple(range(x.ndim, 2 * x.ndim - 2))
    if layer.pick(True, False):
        steps = windows_of(centred, window, -(2**20)).max(taps)
        real = layer.apply("MaxPool", real, **window)
    else:
        counts_padding = layer.pick(0, 1)
        counts = windows_of(np.ones_like(centred), window, counts_padding).sum(taps)
        steps = np.rint(windows_of(centred, window, 0).sum(taps) / counts)
        real = layer.apply("AveragePool", real, count_include_pad=counts_padding, **window)
    layer.finish(real, steps, dtype, zero, may_clip=False)
    layer.move_channels_last()
    layer.summary = f"{dtype.__name__}{list(x.shape)}, {window}"


def arithmetic(layer):
    dtype, operator = layer.pick(*TYPES), layer.pick("Add", "Add", "Sub", "Mul")
    shape = (layer.pick(1, 3, 7), layer.pick(1, 2, 5), layer.pick(1, 3, 8, 17, 64))
    shapes = [shape, layer.pick(shape, shape, shape, shape[2:], (shape[0], 1, 1), (1,))]
    reals, terms = [], []
    bits = 8 if operator != "Mul" else 12 if dtype != np.int16 else 15
    for operand in layer.pick(shapes, shapes[::-1]):
        x, zero = layer.integers(dtype, operand), layer.integers(dtype)
        factor = int(layer.rng.integers(30, 300))
        reals.append(layer.dequantize(layer.feed(x), factor / 2**bits, zero))
        terms.append((x.astype(np.int64) - zero) * factor)
    total = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}[operator](*terms)
    steps = round_to_even(total, 2 * bits if operator == "Mul" else bits)
    layer.finish(layer.apply(operator, *reals), steps, dtype)
    layer.summary = f"{operator} of {dtype.__name__}{shapes}"


def table(layer):
    dtype = layer.pick(np.int8, np.uint8)
    x, zero = layer.integers(dtype, layer.pick(1, 7, 64, 203)), layer.integers(dtype)
    real = layer.apply("Abs", layer.dequantize(layer.feed(x), 0.75, zero))
    layer.finish(real, np.rint(abs(x.astype(np.int64) - zero) * 0.75), dtype)
    layer.summary = f"{dtype.__name__}{list(x.shape)}"


KINDS = [dense, depthwise, pointwise, dense, depthwise, pool, dense, pointwise, arithmetic, table]
KINDS += [*KINDS[:-1], arithmetic]


def random_layer(seed):
    kind = KINDS[seed % len(KINDS)]
    layer = Layer(f"{kind.__name__}{seed}", np.random.default_rng(seed))
    kind(layer)
    return layer


def nibble_layer(seed):
    kind = [dense, pointwise, dense, pointwise, depthwise][seed % 5]
    layer = Layer(f"{kind.__name__}{seed}", np.random.default_rng(seed), has_nibbles=True)
    kind(layer)
    return layer


def side_by_side(layers, shapes=None):
    """One model that holds all the layers, its inputs, and its outputs."""
    feeds = {name: x for layer in layers for name, x in layer.feeds.items()}
    constants = {name: c for layer in layers for name, c in layer.constants.items()}
    nodes = [n for layer in layers for n in layer.nodes]
    model = make_model(nodes, feeds, [layer.output for layer in layers], constants, shapes=shapes)
    return model, feeds, [layer.expected for layer in layers]


def exact_case(layers):
    model, feeds, expected = side_by_side(layers)
    return saved_case(model, [(feeds, expected)], rtol=0, atol=0)
