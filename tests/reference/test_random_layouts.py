"""Random chains of views, arithmetic and layers keep their answers through the passes that sink,
hoist, merge and fuse them."""

import math
import unittest

import numpy as np
from harness import ROUNDS
from nets import Net, check_run

TARGETS = ["x86-avx2", "simd128", "x86-avx512", "cortex-m4"]
OPEN = -1
END = 2**62


class Chain:
    """A value and its shape. At most one axis is OPEN: its size is left to run time."""

    def __init__(self, net, seed):
        self.n, self.rng = net, np.random.default_rng(seed)
        self.shape = [self.pick([1, 2, 3, 4, 6, 8, 12]) for _ in range(self.pick([2, 3, 4]))]
        if seed % 3 == 0:
            self.shape[self.axis()] = OPEN
        self.x = net.input(*["size" if d == OPEN else d for d in self.shape])
        self.earlier = []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def axis(self):
        return int(self.rng.integers(len(self.shape)))

    def step(self, operator, *operands, **attributes):
        self.x = self.n.apply(operator, self.x, *operands, **attributes)

    def resize(self, axis, change):
        if self.shape[axis] != OPEN:
            self.shape[axis] = change(self.shape[axis])

    def transpose(self):
        order = self.rng.permutation(len(self.shape)).tolist()
        self.step("Transpose", perm=order)
        self.shape = [self.shape[axis] for axis in order]

    def merge(self):
        axis = self.axis()
        pair = self.shape[axis : axis + 2]
        self.shape[axis : axis + 2] = [OPEN if OPEN in pair else math.prod(pair)]
        self.step("Reshape", list(self.shape))

    def split(self):
        axis = self.axis()
        size = self.shape[axis]
        if size != OPEN and len(self.shape) < 6:
            outer = self.pick([d for d in range(1, size + 1) if size % d == 0])
            self.shape[axis : axis + 1] = [outer, size // outer]
            self.step("Reshape", list(self.shape))

    def slice(self):
        axis = self.axis()
        size = self.shape[axis]
        if size == OPEN:
            start, end, step = self.pick([(-1, END, 1), (0, 1, 1), (0, END, 2), (-1, -END, -1)])
            self.shape[axis] = 1 if step == 1 else OPEN
        else:
            start, step = int(self.rng.integers(size)), self.pick([1, 1, 1, 2, -1])
            end = int(self.rng.integers(start, size)) + 1 if step > 0 else -END
            self.shape[axis] = len(range(size)[start:end:step])
        self.step("Slice", [start], [end], [axis], [step])

    def gather(self):
        axis = self.axis()
        if self.shape[axis] != OPEN:
            all_of = np.arange(self.shape[axis])
            indices = self.pick([np.repeat(all_of, 2), np.tile(all_of, 2), np.roll(all_of, 1)])
            self.step("Gather", indices, axis=axis)
            self.shape[axis] = len(indices)

    def activate(self):
        self.step(self.pick(["Tanh", "Neg", "LeakyRelu"]))

    def scale(self):
        shape = [d if d != OPEN and self.rng.random() < 0.4 else 1 for d in self.shape]
        self.step(self.pick(["Add", "Mul"]), self.rng.uniform(0.5, 1.5, shape))

    def partner(self):
        """An earlier value of this shape, or a transposed input."""
        if OPEN in self.shape:
            return self.n.Sigmoid(self.x)
        order = self.rng.permutation(len(self.shape))
        found = [x for x, shape in self.earlier if shape == self.shape]
        if found and self.rng.random() < 0.6:
            return self.pick(found)
        other = self.n.input(*(self.shape[axis] for axis in np.argsort(order)))
        return self.n.Transpose(other, perm=order.tolist())

    def combine(self):
        self.step(self.pick(["Sub", "Max"]), self.partner())

    def concat(self):
        axis = self.axis()
        self.step("Concat", self.partner(), axis=axis)
        self.resize(axis, lambda size: 2 * size)

    def pad(self):
        axis = self.axis()
        self.step("Pad", [1, 2], 0.0, [axis])
        self.resize(axis, lambda size: size + 3)

    def reduce(self):
        axis = self.axis()
        self.step(self.pick(["ReduceMean", "ReduceMax"]), [axis])
        self.shape[axis] = 1

    def softmax(self):
        self.step("Softmax", axis=self.axis())

    def normalize(self):
        axes = [self.axis()]
        self.step("Sub", self.n.ReduceMean(self.x, axes))
        squares = self.n.ReduceMean(self.n.Mul(self.x, self.x), axes)
        self.step("Div", self.n.Sqrt(self.n.Add(squares, 0.1)))

    def multiply(self):
        if self.shape[-1] != OPEN and len(self.shape) > 1:
            columns = self.pick([4, 6])
            self.step("MatMul", self.n.weights(columns, self.shape[-1]).T)
            self.shape[-1] = columns

    def attend(self):
        rank = len(self.shape)
        if rank > 1:
            keys = self.n.Transpose(self.partner(), perm=[*range(rank - 2), rank - 1, rank - 2])
            scores = self.n.Mul(self.n.MatMul(self.x, keys), 0.1)
            self.x = self.n.MatMul(self.n.Softmax(scores), self.partner())

    def convolve(self):
        spatial = len(self.shape) - 2
        if spatial in (1, 2) and self.shape[1] != OPEN:
            stride = self.pick([1, 1, 2])
            weights = self.n.weights(4, self.shape[1], *[3] * spatial)
            self.step("Conv", weights, pads=[2] * 2 * spatial, strides=[stride] * spatial)
            self.shape[1] = 4
            for axis in range(2, 2 + spatial):
                self.resize(axis, lambda size: (size + 1) // stride + 1)

    def grow(self):
        views = [self.transpose, self.merge, self.split, self.slice]
        others = [self.gather, self.activate, self.scale, self.combine, self.concat, self.pad]
        layers = [self.reduce, self.softmax, self.normalize, self.multiply, self.convolve]
        for _ in range(self.rng.integers(3, 12)):
            if abs(math.prod(self.shape)) < 1500:
                self.pick([*views, *views, *views, *others, *layers, self.attend])()
            self.earlier.append((self.x, list(self.shape)))
        return self.n.Identity(self.x)


def net_of(seeds):
    n = Net(size=[5, 2])
    n.output(n.Neg(n.input("size")))
    for seed in seeds:
        n.output(Chain(n, seed).grow(), f"seed {seed}")
    return n


class RandomLayouts(unittest.TestCase):
    def test_chains(self):
        for batch in range(40 * ROUNDS):
            with self.subTest(batch):
                n = net_of(range(10 * batch, 10 * batch + 10))
                check_run(n, ["--target", TARGETS[batch % len(TARGETS)]], atol=1e-4)
