"""Recipes for operators that move elements."""

import math

import numpy as np
from onnx import numpy_helper

from .graph import is_fixed, least, most

RANKED = range(1, 6)
FAR = 2**63 - 1


def transpose(g):
    x = g.operand("Transpose", RANKED)
    g.add("Transpose", x, perm=g.random.sample(range(x.rank), x.rank) if g.chance(0.9) else None)


def factors(g, size):
    first = g.choice(*(n for n in range(1, size + 1) if size % n == 0))
    return [first, size // first]


def reshape(g):
    """Merges some axes, and may split them again in another way."""
    x = g.operand("Reshape", RANKED)
    first = g.integer(0, x.rank - 1)
    end = g.integer(first + 1, x.rank)
    merged, rest = x.shape[first:end], x.shape[end:]
    g.require(all(map(is_fixed, rest)))
    middle = factors(g, math.prod(filter(is_fixed, merged)))
    if not all(map(is_fixed, merged)) or g.chance(0.3):
        middle[g.integer(0, 1)] = -1
    kept = [n if is_fixed(n) and g.chance(0.5) else 0 for n in x.shape[:first]]
    g.add("Reshape", x, shape=kept + g.choice(middle, [-1]) + rest)


def change_rank(g):
    operator = g.choice("Flatten", "Squeeze", "Unsqueeze")
    x = g.operand(operator, range(operator != "Unsqueeze", 5))
    if operator == "Flatten":
        g.add(operator, x, axis=g.choice(g.axis(x), x.rank))
    elif operator == "Unsqueeze":
        added = g.integer(1, 2)
        g.add(operator, x, axes=g.axes(x.rank + added, added)[:added])
    else:
        ones = [g.spelled(i, x.rank) for i, n in enumerate(x.shape) if n == 1]
        g.add(operator, x, axes=g.random.sample(ones, g.integer(1, len(ones))))


def slice_axes(g):
    x = g.operand("Slice", RANKED)
    axes = g.axes(x.rank)[:3]
    steps = [g.choice(1, 1, 1, 2, 3, -1, -2) if g.opset >= 10 else 1 for _ in axes]
    starts, ends = [], []
    for axis, step in zip(axes, steps, strict=True):
        n = most(x.shape[axis])
        low = g.choice(0, g.integer(0, n // 2), -g.integer(1, n))
        high = g.choice(FAR if step > 0 else n + 3, -1, n, g.integer(n // 2, n))
        starts.append(low if step > 0 else high)
        ends.append(high if step > 0 else g.choice(low, -FAR))
    if g.chance(0.1):
        starts = g.input([len(axes)], lambda s, _: np.array(starts) + g.rng.integers(0, 2, s))
    g.add("Slice", x, starts=starts, ends=ends, axes=axes, steps=steps)


def split(g):
    x = g.operand("Split", RANKED)
    axis, parts = g.axis(x), g.integer(2, 3)
    size = x.shape[axis]
    if is_fixed(size) and g.chance(0.6):
        cuts = [0, *sorted(g.integers(0, size, parts - 1)), size]
        g.add("Split", x, outputs=parts, axis=axis, split=np.diff(cuts).tolist())
    else:
        g.add("Split", x, outputs=parts, axis=axis, num_outputs=parts)


def concat(g):
    x = g.operand("Concat", RANKED)
    axis = g.integer(0, x.rank - 1)

    def shape_with(v, size):
        return [*v.shape[:axis], size, *v.shape[axis + 1 :]]

    def suits(v):
        return (v.dtype, v.rank, shape_with(v, 0)) == (x.dtype, x.rank, shape_with(x, 0))

    parts = [x]
    for _ in range(g.integer(1, 3)):
        found = g.chance(0.7) and g.choice(*filter(suits, [x, *g.pool]))
        parts.append(found or g.given(shape_with(x, g.size(5)), lambda s, _: g.numbers(s, x.dtype)))
    g.add("Concat", *g.random.sample(parts, len(parts)), axis=g.spelled(axis, x.rank))


def repeat(g):
    x = g.operand("Tile", range(1, 5))
    if g.chance(0.5):
        g.add("Tile", x, repeats=[g.choice(1, 1, 2, 3) for _ in x.shape])
    else:
        shape = [g.integer(1, 4) if n == 1 else 1 for n in x.shape]
        g.add("Expand", x, shape=g.choice([], [2]) + shape)


def pad(g):
    x = g.operand("Pad", RANKED)
    mode = g.choice("constant", "constant", "reflect", "edge", *["wrap"] * (g.opset >= 19))
    axes = g.maybe(g.axes(x.rank)) if g.opset >= 18 else None
    sizes = [least(x.shape[axis]) for axis in axes or range(x.rank)]
    crops = mode == "constant" and g.chance(0.3)
    pads = [g.choice(0, g.integer(-(n > 2 and crops), min(n - 1, 3))) for n in sizes * 2]
    fill = g.maybe(np.array(3, x.dtype))
    g.add("Pad", x, mode=mode, pads=pads, axes=axes, constant_value=fill, value=fill)


def center_crop_pad(g):
    x = g.operand("CenterCropPad", RANKED)
    axes = g.axes(x.rank)
    g.add("CenterCropPad", x, shape=g.integers(1, 7, len(axes)), axes=axes)


def blocks(g):
    x, size = g.operand("DepthToSpace", [4]), g.choice(2, 2, 3)
    if g.chance(0.5):
        x = g.add("Tile", x, repeats=[1, 1, size, size])
        g.add("SpaceToDepth", x, blocksize=size)
    else:
        g.require(is_fixed(x.shape[1]))
        x = g.add("Pad", x, pads=[0] * 5 + [-x.shape[1] % size**2, 0, 0])
        g.add("DepthToSpace", x, blocksize=size, mode=g.maybe("CRD"))


def gather(g):
    x = g.operand("Gather", RANKED)
    axis, shape = g.axis(x), [g.size(4) for _ in range(g.integer(0, 2))]
    indices = g.indices(shape, x.shape[axis], g.choice("int32", "int64"), g.opset >= 11)
    g.add("Gather", x, indices, axis=axis)


def reduction_of_scatter(g):
    return g.choice(None, *["add", "mul"] * (g.opset >= 16), *["min", "max"] * (g.opset >= 18))


def elements(g):
    x = g.operand("GatherElements", RANKED, "fiu")
    axis, reduction = g.axis(x), reduction_of_scatter(g)
    shape = [g.choice(n, g.integer(1, least(n))) for n in x.shape]
    shape[axis] = g.size(4) if reduction else 1  # which of two equal indices wins is left open
    indices = g.indices(shape, x.shape[axis], g.choice("int32", "int64"))
    if g.chance(0.5):
        g.add("GatherElements", x, indices, axis=axis)
    else:
        g.add("ScatterElements", x, indices, g.data(shape, x.dtype), axis=axis, reduction=reduction)


def tuples(g):
    x = g.operand("GatherND", RANKED, "fiu")
    scatters, reduction = g.chance(0.5), reduction_of_scatter(g)
    batch = 0 if scatters or g.opset < 12 else g.integer(0, x.rank - 1)
    length, rows = g.integer(1, x.rank - batch), g.size(4) if reduction else 1
    ends = np.array([least(n) for n in x.shape[batch : batch + length]])
    shape = [*x.shape[:batch], rows, length]
    indices = g.given(shape, lambda s, _: g.rng.integers(-ends, ends, s))
    if scatters:
        updates = g.data([rows, *x.shape[length:]], x.dtype)
        g.add("ScatterND", x, indices, updates, reduction=reduction)
    else:
        g.add("GatherND", x, indices, batch_dims=batch)


def trilu(g):
    x = g.operand("Trilu", range(2, 5))
    g.add("Trilu", x, g.maybe(g.indices([], 4)), upper=g.maybe(0))


def one_hot(g):
    depth, shape = g.integer(1, 6), g.new_shape(g.integer(1, 2))
    indices, values = g.indices(shape, depth + 1, from_end=g.opset >= 11), np.float32([-1, 2])
    g.add("OneHot", indices, depth=depth, values=values, axis=g.integer(-1, len(shape)))


def reverse_sequence(g):
    x, time = g.operand("ReverseSequence", range(2, 5)), g.integer(0, 1)
    lengths = g.given(
        [x.shape[1 - time]], lambda s, _: g.rng.integers(least(x.shape[time]), size=s) + 1
    )
    g.add("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


def shape_chain(g):
    """Sizes that are computed in the graph, as exporters write them."""
    x = g.operand("Transpose", range(1, 5))
    sizes, order = g.add("Shape", x), g.random.sample(range(x.rank), x.rank)
    parts = [g.add("Gather", sizes, indices=[axis]) for axis in order]
    kind = g.choice("Reshape", "ConstantOfShape", "Expand", "Range", "Slice")
    if kind == "Reshape":
        parts = [g.add("Mul", *parts[:2]), *parts[2:]] if x.rank > 1 else parts
        shape = g.add("Concat", *parts, axis=0)
        y = g.add(kind, x, shape=shape)
        # A 0 that arrives at run time and copies a size gives a status; see operator-notes.md.
        g.require(all(a.shape == tuple(s) for a, s in zip(y.arrays, shape.arrays, strict=True)))
    elif kind == "ConstantOfShape":
        g.add(kind, sizes, value=numpy_helper.from_array(np.array([2]).astype(x.dtype)))
    elif kind == "Expand":
        g.add(kind, g.partner(x), shape=sizes)
    elif kind == "Range":
        limit = g.add("Gather", sizes, indices=-1)
        g.add(kind, start=g.integer(-1, 0), limit=limit, delta=g.integer(1, 2))
    else:
        half = g.add("Div", parts[0], B=[2])
        g.add(kind, x, starts=half, ends=parts[0], axes=order[:1])


def data_dependent(g):
    operator = g.choice("NonZero", "Compress")
    x = g.operand(operator, range(1, 4))
    g.require(not x.slack and not g.in_loop)
    axis = g.axis(x)
    g.add(operator, x, condition=g.data([x.shape[axis]], "bool"), axis=axis)


RECIPES = {
    transpose: 6,
    reshape: 5,
    change_rank: 3,
    slice_axes: 5,
    split: 2,
    concat: 5,
    repeat: 2,
    pad: 3,
    center_crop_pad: 0.3,
    blocks: 1,
    gather: 2,
    elements: 1,
    tuples: 1,
    trilu: 0.5,
    one_hot: 0.2,
    reverse_sequence: 0.3,
    shape_chain: 2,
    data_dependent: 0.5,
}
