"""Recipes for sizes that are computed, from dimensions and from data, and then put to use."""

import numpy as np
from onnx import TensorProto

from .graph import least


def number(g, n):
    return g.constant([n], "int64")


def measured(g, x):
    """One of x's sizes, or a count of its elements, as a vector of one."""
    kind = g.choice("Shape", "Shape", "Shape", "count", "position")
    if kind == "Shape" or g.in_loop:
        return g.add("Gather", g.add("Shape", x), indices=[g.axis(x)])
    flags = g.input([g.size(6)], lambda s, _: g.numbers(s, np.dtype("bool")))
    flags = g.add("Cast", flags, to=TensorProto.INT32)
    n = g.add("ReduceSum" if kind == "count" else "ArgMax", flags)
    return g.add("Cast", n, to=TensorProto.INT64)


def through_float(g, n):
    real = g.add("Cast", n, to=TensorProto.FLOAT)
    real = g.add("Mul", real, g.constant(g.choice(0.25, 0.5, 1.5, -0.75), "float32"))
    real = g.add(g.choice("Floor", "Ceil", "Round", "Identity"), real)
    return g.add("Cast", real, to=TensorProto.INT64)


def computed(g, x, depth=3):
    if not depth or g.chance(0.15):
        return measured(g, x)
    a = computed(g, x, depth - 1)

    def other():
        return (
            computed(g, x, depth - 2)
            if depth > 1 and g.chance(0.4)
            else number(g, g.integer(-3, 6))
        )

    def chosen():
        test = g.add(g.choice("Less", "Greater", "Equal"), a, other())
        return g.add("Where", test, *g.random.sample([a, other()], 2))

    return g.choice(
        lambda: g.add(
            g.choice("Add", "Sub", "Sub", "Min", "Max"), *g.random.sample([a, other()], 2)
        ),
        lambda: g.add("Mul", a, number(g, g.choice(-1, 2, 3))),
        lambda: g.add(g.choice("Div", "Mod"), a, number(g, g.choice(2, 3, 4, -2)), fmod=g.maybe(1)),
        lambda: g.add(g.choice("Neg", "Abs", "Sign"), a),
        lambda: through_float(g, a),
        chosen,
    )()


def within(g, n, low, high):
    return g.add("Min", g.add("Max", n, number(g, low)), number(g, high))


def computed_size(g):
    x = g.operand("Tile", range(1, 4), "f")
    g.require(g.opset >= 13)
    axis, n = g.integer(0, x.rank - 1), computed(g, x)

    def along(size, others):
        parts = [size if k == axis else number(g, others) for k in range(x.rank)]
        return g.add("Concat", *parts, axis=0)

    def scalar(v):
        return g.add("Squeeze", v, axes=[0])

    def pad():
        before, after = (within(g, v, -(least(x.shape[axis]) > 2), 4) for v in (n, computed(g, x)))
        g.add("Pad", x, pads=g.add("Concat", along(before, 0), along(after, 0), axis=0))

    def split():
        whole = g.add("Gather", g.add("Shape", x), indices=[axis])
        first = g.add("Min", g.add("Abs", n), whole)
        sizes = g.add("Concat", first, g.add("Sub", whole, first), axis=0)
        g.add("Split", x, sizes, axis=axis, outputs=2)

    def cut():
        end = g.choice(computed(g, x), g.add("Add", n, number(g, g.integer(1, 4))))
        g.add("Slice", x, n, end, axes=[axis], steps=[g.choice(1, 1, 2, -1)])

    g.choice(
        cut,
        cut,
        pad,
        split,
        lambda: g.add("Range", scalar(n), scalar(computed(g, x)), delta=g.choice(1, 2, -1, -3)),
        lambda: g.add("Tile", x, along(within(g, n, 0, 3), 1)),
        lambda: g.add("ConstantOfShape", along(g.add("Abs", n), 2)),
        lambda: g.add("TopK", x, within(g, n, 1, least(x.shape[axis])), axis=axis, outputs=2),
    )()


RECIPES = {computed_size: 1}
