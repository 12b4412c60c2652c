"""Seeded networks that work along time, on tensors of [batch, channels, time]."""

import numpy as np
from harness import make_model
from nets import Net

SCALE = np.float32(1 / 16)


class TemporalNet(Net):
    """`stride` is the least hop that suits it, and `length` the frames left of a window."""

    def __init__(self, seed, is_quantized, is_endless, looks_ahead=True):
        super().__init__()
        self.rng = np.random.default_rng(seed)
        self.is_quantized, self.is_endless, self.looks_ahead = is_quantized, is_endless, looks_ahead
        self.pads = is_endless or self.chance(0.3)
        self.channels = self.pick(1, 3, 8, 20)
        self.input_channels, self.stride, self.rate = self.channels, 1, 1.0
        self.window = self.length = int(self.rng.integers(70, 110))
        self.zero = np.int8(self.pick(0, -7))
        x = self.DequantizeLinear("x", SCALE, self.zero) if is_quantized else "x"
        for _ in range(self.rng.integers(1, 6)):
            x = self.layer(x)
        x = x if is_endless else self.head(x)
        self.result = self.QuantizeLinear(x, SCALE, np.int8(3)) if is_quantized else x

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def rounded(self, x):
        if not self.is_quantized:
            return x
        zero = np.int8(self.pick(0, 5, -20))
        return self.DequantizeLinear(self.QuantizeLinear(x, SCALE, zero), SCALE, zero)

    def parameters(self, *shape, depth):
        weights = self.rng.standard_normal(shape) / np.sqrt(depth)
        if not self.is_quantized:
            return weights
        return self.DequantizeLinear(
            np.clip(weights * 61, -127, 127).astype("i1"), np.float32(1 / 61)
        )

    def bias(self, count):
        if not self.is_quantized:
            return self.weights(count)
        return self.DequantizeLinear(self.rng.integers(-300, 300, count, "i4"), SCALE / 61)

    def layer(self, x):
        kinds = [self.conv, self.conv, self.pool, self.residual, self.branches, self.dense]
        kinds += [self.transposed, self.crop, self.enlarge]
        if not self.is_quantized:
            kinds += [self.recurrent, self.across_channels, self.normalize, self.running_sum]
        return self.pick(*kinds)(x) if self.length > 24 else self.dense(x)

    def padding(self, extent):
        if not self.pads or not self.looks_ahead:
            return [extent - 1 if self.pads else 0, 0]
        before = self.pick(extent - 1, extent - 1, extent // 2, 0)
        return [before, self.pick(0, extent - 1 - before)]

    def slide(self, extent, pads, stride):
        self.length = (self.length + sum(pads) - extent) // stride + 1
        self.rate /= stride
        while self.stride * self.rate % 1 > 1e-9:
            self.stride *= 2

    def conv(self, x, same_as=None):
        size, dilation = self.pick(1, 2, 3, 5), self.pick(1, 1, 2, 5)
        stride, extent = 1 if same_as else self.pick(1, 1, 2), (size - 1) * dilation + 1
        pads = self.padding(extent)
        if same_as and self.pads:
            pads[1] = extent - 1 - pads[0]
        groups = self.pick(1, self.channels)
        filters = self.channels if groups > 1 or same_as else self.pick(2, 8, 20)
        depth = self.channels // groups
        weights = self.parameters(filters, depth, size, depth=depth * size)
        self.slide(extent, pads, stride)
        self.channels = filters
        if self.chance(0.2) and not self.is_quantized:
            x, pads = self.Pad(x, [0, 0, pads[0], 0, 0, pads[1]], self.pick(0.0, 0.5)), [0, 0]
        elif self.chance(0.25) and self.looks_ahead:
            widths, mode = [0, 0, pads[0], 0, 0, pads[1]], self.pick("reflect", "edge")
            x, pads = self.rounded(self.Pad(x, widths, mode=mode)), [0, 0]
        attributes = {"strides": [stride], "dilations": [dilation], "pads": pads, "group": groups}
        y = self.Conv(x, weights, self.bias(filters), **attributes)
        return self.rounded(self.Relu(y) if self.chance(0.5) else y)

    def pool(self, x):
        size, stride = self.pick(2, 3, 4), self.pick(1, 2)
        pads = self.padding(size)
        self.slide(size, pads, stride)
        attributes = {"kernel_shape": [size], "strides": [stride], "pads": pads}
        if self.chance(0.5):
            return self.rounded(self.MaxPool(x, **attributes))
        counts = int(self.is_quantized or self.chance(0.5))
        return self.rounded(self.AveragePool(x, count_include_pad=counts, **attributes))

    def beside(self, x):
        """x, and a convolution of it with as many frames."""
        length = self.length
        y = self.conv(x, same_as=x)
        lost = length - self.length
        return self.rounded(self.Slice(x, [lost], [1 << 40], [2])) if lost else x, y

    def residual(self, x):
        return self.rounded(self.pick(self.Add, self.Add, self.Mul)(*self.beside(x)))

    def branches(self, x):
        y = self.Concat(*self.beside(x), axis=1)
        self.channels *= 2
        return self.rounded(y)

    def dense(self, x):
        inputs, self.channels = self.channels, self.pick(2, 8)
        weights = self.parameters(inputs, self.channels, depth=inputs)
        y = self.rounded(self.MatMul(self.rounded(self.Transpose(x, perm=[0, 2, 1])), weights))
        return self.rounded(self.Transpose(self.rounded(self.Tanh(y)), perm=[0, 2, 1]))

    def transposed(self, x):
        size, stride = self.pick(2, 3, 4), self.pick(1, 2)
        inputs, self.channels = self.channels, self.pick(2, 4)
        before = self.pick(0, 1) if self.looks_ahead else 0
        weights = self.parameters(inputs, self.channels, size, depth=inputs)
        self.length = (self.length - 1) * stride + size - before
        self.rate *= stride
        y = self.ConvTranspose(
            x, weights, self.bias(self.channels), strides=[stride], pads=[before, 0]
        )
        return self.rounded(y)

    def crop(self, x):
        start, stop = self.pick(0, 3) if self.looks_ahead else 0, self.pick(1, 4)
        self.length -= start + stop
        return self.rounded(self.Slice(x, [start], [-stop], [2]))

    def enlarge(self, x):
        self.length, self.rate = 2 * self.length, 2 * self.rate
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.rounded(self.Resize(x, "", [1.0, 1.0, 2.0], **modes))

    def recurrent(self, x):
        cell, gates = self.pick((self.GRU, 3), (self.LSTM, 4), (self.RNN, 1))
        inputs, self.channels = self.channels, self.pick(2, 5)
        rows = gates * self.channels
        weights = [self.weights(rows, inputs)[None], self.weights(rows, self.channels)[None] / 2]
        steps = self.Transpose(x, perm=[2, 0, 1])
        y = cell(steps, *weights, self.weights(1, 2 * rows), hidden_size=self.channels)
        return self.Transpose(self.Squeeze(y, [1]), perm=[1, 2, 0])

    def across_channels(self, x):
        """A recurrence whose batch is time."""
        steps = self.Reshape(self.Transpose(x, perm=[1, 0, 2]), [self.channels, -1, 1])
        weights = self.weights(2, 6, 1), self.weights(2, 6, 2)
        y = self.GRU(steps, *weights, hidden_size=2, direction="bidirectional")
        shape = self.Shape(self.Transpose(x, perm=[1, 0, 2]))
        y = self.Reshape(self.ReduceSum(y, [1, 3], keepdims=0), shape)
        return self.Transpose(y, perm=[1, 0, 2])

    def normalize(self, x):
        if self.chance(0.5):
            return self.Softmax(x, axis=1)
        return self.Sub(x, self.ReduceMean(x, [1]))

    def running_sum(self, x):
        return self.Tanh(self.CumSum(self.Mul(x, 0.05), 2, exclusive=self.pick(0, 1)))

    def head(self, x):
        kind = self.pick("frames", "mean", "flatten", "last")
        if kind == "mean":
            return self.GlobalAveragePool(x)
        if kind == "flatten":
            count = self.channels * self.length
            return self.MatMul(
                self.rounded(self.Flatten(x)), self.parameters(count, 3, depth=count)
            )
        return self.Gather(x, -1, axis=2) if kind == "last" else x

    def signal(self, batch, frames):
        x = self.rng.standard_normal((batch, self.input_channels, frames))
        return (x * 30).clip(-128, 127).astype("i1") if self.is_quantized else x.astype("f4")

    def onnx_model(self):
        shape = ["batch", self.input_channels, "time" if self.is_endless else self.window]
        feeds = {"x": self.signal(1, 1)}
        return make_model(self.nodes, feeds, [self.result], self.constants, 20, {"x": shape})
