"""Recipes for products, reductions, normalisations and sequence layers."""

import numpy as np

from .graph import is_fixed, least
from .oracle import is_float, largest

RANKED = range(1, 6)


def modest(g, x):
    """ONNX Runtime takes some integer sums through double, so they must not overflow."""
    g.require(is_float(x.dtype) or largest(x.arrays) < 100)
    return x


def matmul(g):
    x = modest(g, g.operand("MatMul", range(1, 5)))
    width, batch = g.size(g.choice(5, 20, 40)), [g.choice(n, 1) for n in x.shape[:-2]]
    shape = g.choice([x.shape[-1], width], [*batch, x.shape[-1], width], x.shape[-1:])
    if x.rank > 1 and g.chance(0.2):
        other = g.add("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        g.add("MatMul", *g.random.sample([x, other], 2))
    else:
        y = g.add("MatMul", x, g.weights(shape, x.dtype, 0.3))
        if g.chance(0.4):
            g.add("Add", y, g.weights(y.shape[-1:], x.dtype))


def gemm(g):
    x, flips_a, flips_b = g.operand("Gemm", [2], "f"), g.integer(0, 1), g.integer(0, 1)
    rows, inner, width = x.shape[flips_a], x.shape[1 - flips_a], g.size(24)
    weights = g.weights([width, inner] if flips_b else [inner, width], x.dtype, 0.3)
    bias = g.weights(g.choice([width], [width], [], [rows, 1], [rows, width]), x.dtype)
    factors = {"alpha": g.maybe(0.5), "beta": g.maybe(g.choice(0.0, 2.0))}
    g.add("Gemm", x, weights, g.maybe(bias), transA=flips_a, transB=flips_b, **factors)


def einsum(g):
    x = modest(g, g.operand("Einsum", range(1, 5)))
    batch = x.shape[: g.choice(0, 0, g.integer(0, x.rank))]
    dots, own = "..." * bool(batch), g.random.sample("abcAB", x.rank - len(batch))
    sizes = {letter: g.size(4) for letter in "xyZ"} | dict(
        zip(own, x.shape[len(batch) :], strict=True)
    )
    terms, operands = [dots + "".join(own)], [x]
    for _ in range(g.integer(0, 2)):
        letters = g.random.choices(list(sizes), k=g.integer(0, 3))  # twice the same is a diagonal
        shared = [g.choice(n, 1) for n in batch]
        terms.append("".join(letters) + dots)
        operands.append(g.weights([sizes[letter] for letter in letters] + shared, x.dtype))
    used = sorted(set("".join(terms)) - {"."})
    result = g.random.sample(used, g.integer(0, len(used)))
    result.insert(g.integer(0, len(result)), dots)
    arrow = g.choice("", "->" + "".join(result), "->" + "".join(result))
    equation = g.choice(",", ", ").join(terms) + arrow
    g.add("Einsum", *operands, equation=equation, by_reference=g.chance(0.5))


def reduce(g):
    name = g.choice(*"Sum Sum Mean Mean Max Max Min Prod L1 L2 SumSquare LogSum LogSumExp".split())
    kinds = "f" if name in ("Prod", "LogSum", "LogSumExp") else "fiub"
    x = modest(g, g.operand("Reduce" + name, RANKED, kinds))
    x = g.add("Exp", x) if name == "LogSum" else x
    axes = g.axes(x.rank) if g.chance(0.85) else None
    y = g.add("Reduce" + name, x, axes=axes, keepdims=g.maybe(0), noop_with_empty_axes=g.maybe(1))
    if y.rank == x.rank and g.chance(0.3):
        g.add("Sub", x, y)


def rank_elements(g):
    operator = g.choice("ArgMax", "ArgMin", "TopK", "Hardmax")
    x = g.operand(operator, RANKED)
    g.require(not g.in_loop)
    axis = g.axis(x)
    if operator == "TopK":
        k = g.integer(1, least(x.shape[axis]))
        g.add(operator, x, outputs=2, axis=axis, k=k, K=[k], largest=g.maybe(0))
    else:
        g.add(operator, x, axis=axis, keepdims=g.maybe(0), select_last_index=g.maybe(1))


def cumulate(g):
    x = modest(g, g.operand("CumSum", RANKED))
    g.add("CumSum", x, axis=g.axis(x), exclusive=g.maybe(1), reverse=g.maybe(1))


def softmax(g):
    operator = g.choice("Softmax", "Softmax", "LogSoftmax")
    x = g.operand(operator, RANKED)
    g.add(operator, x, axis=g.choice(g.axis(x), x.rank - 1))


def layer_norm(g):
    operator = g.choice("LayerNormalization", "LayerNormalization", "RMSNormalization")
    x = g.operand(operator, RANKED)
    axis = g.choice(g.axis(x), -1)
    gain, bias = (g.weights(x.shape[axis:], x.dtype) for _ in range(2))
    is_short = min(a.size for a in gain.arrays) < 4  # ONNX Runtime's variance may then cancel
    settings = {"B": g.maybe(bias), "axis": axis, "epsilon": g.maybe(0.1)}
    g.add(operator, x, gain, by_reference=is_short and all(a.size for a in x.arrays), **settings)


def channel_norm(g):
    operator = g.choice("Batch", "Batch", "Instance", "Group") + "Normalization"
    x = g.operand(operator, range(3, 6))
    channels = x.shape[1]
    inputs = [g.weights([channels], x.dtype) for _ in range(2)]
    if operator == "BatchNormalization":
        inputs.append(g.weights([channels], x.dtype))
        inputs.append(g.given([channels], lambda s, _: g.rng.uniform(0.5, 2, s).astype(x.dtype)))
    groups = g.choice(*(n for n in (1, 2, 3, 4) if not (np.array(channels) % n).any()))
    # Over one element the result is the bias, which ONNX Runtime loses between two large terms.
    is_lone = operator == "InstanceNormalization" and any(max(a.shape[2:]) == 1 for a in x.arrays)
    g.add(operator, x, *inputs, by_reference=is_lone, num_groups=groups, epsilon=g.maybe(0.1))


def other_norm(g):
    operator = g.choice("LRN", "LpNormalization", "MeanVarianceNormalization")
    x = g.operand(operator, [4])
    settings = {"size": g.choice(1, 3, 5), "alpha": 0.3, "beta": g.maybe(0.6), "bias": g.maybe(2.0)}
    g.add(operator, x, axis=g.axis(x), p=g.maybe(1), **settings)


def loss(g):
    operator = g.choice("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    x = g.operand(operator, range(2, 5))
    labels = g.indices(x.shape[:1] + x.shape[2:], x.shape[1], from_end=False)
    weights = g.given(x.shape[1:2], lambda s, _: g.rng.uniform(0.5, 2, s).astype(x.dtype))
    settings = {"reduction": g.choice(None, "none", "sum"), "ignore_index": g.maybe(1)}
    g.add(operator, x, labels, g.maybe(weights), **settings)


def spelled_attention(g):
    """Attention as exporters write it before opset 23."""
    queries = g.operand("Softmax", (3, 4))
    steps, (*batch, _, size) = g.size(20), queries.shape
    keys, values = (g.data([*batch, steps, size], queries.dtype) for _ in range(2))
    keys = g.add("Transpose", keys, perm=[*range(len(batch)), len(batch) + 1, len(batch)])
    scores = g.add(
        g.choice("Mul", "Div"), g.add("MatMul", queries, keys), g.constant(0.75, keys.dtype)
    )
    if g.chance(0.4):
        scores = g.add("Add", scores, g.partner(scores))
    elif g.chance(0.5):
        scores = g.add("Where", g.partner(scores, "bool"), scores, g.constant(-30, keys.dtype))
    g.add("MatMul", g.add("Softmax", scores, axis=scores.rank - 1), values)


def attention(g):
    queries = g.operand("Attention", [4])
    batch, heads, steps, size = queries.shape
    g.require(is_fixed(heads))
    shared, past, width = g.choice(1, heads), g.maybe(g.size(5)), g.integer(1, 9)

    def cache(length):
        return [g.data([batch, shared, length, n], queries.dtype) for n in (size, width)]

    inputs = cache(steps) + [None] + (cache(past) if past else [])
    if not past and g.chance(0.5):
        inputs[2] = g.data([steps, steps], queries.dtype)
    settings = {"is_causal": g.maybe(1), "scale": g.maybe(0.3), "softcap": g.maybe(2.0)}
    g.add("Attention", queries, *inputs, outputs=3 if past else 1, by_reference=True, **settings)


def rotary_embedding(g):
    size, heads, steps = 2 * g.integer(1, 6), g.integer(1, 3), g.size(6)
    batch, rotated = g.size(2), g.choice(size, 2)
    x = g.data(g.choice([batch, heads, steps, size], [batch, steps, heads * size]), "float32")
    positions = g.maybe(g.indices([batch, steps], 9, from_end=False))
    shape = [9, rotated // 2] if positions else [batch, steps, rotated // 2]
    tables = [g.weights(shape, x.dtype) for _ in range(2)]
    settings = {"num_heads": heads, "rotary_embedding_dim": rotated, "interleaved": g.maybe(1)}
    g.add("RotaryEmbedding", x, *tables, positions, **settings)


def recurrent(g):
    operator, gates, activations = g.choice(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    x = g.operand(operator, [3])
    steps, batch, features = x.shape
    g.require(is_fixed(features) and x.dtype == np.float32)
    direction, hidden = g.choice("forward", "reverse", "bidirectional"), g.integer(1, 9)
    ways = 1 + (direction == "bidirectional")

    def weights(*shape):
        return g.weights([ways, *shape], x.dtype, 0.4)

    lengths = g.given([batch], lambda s, _: g.rng.integers(1, least(steps) + 1, s, "int32"))
    optional = {
        "B": weights(2 * gates * hidden),
        "sequence_lens": lengths,
        "initial_h": weights(batch, hidden),
        "initial_c": weights(batch, hidden),
        "P": weights(3 * hidden),
        "clip": 0.8,
        "linear_before_reset": 1,
        "input_forget": 1,
        "activations": g.random.choices(["Tanh", "Sigmoid", "Softsign"], k=ways * activations),
    }
    inputs = x, weights(gates * hidden, features), weights(gates * hidden, hidden)
    settings = {name: g.maybe(setting) for name, setting in optional.items()}
    settings |= {"hidden_size": hidden, "direction": direction}
    g.add(operator, *inputs, outputs=g.integer(1, 2 + (operator == "LSTM")), **settings)


RECIPES = {
    matmul: 5,
    gemm: 2,
    einsum: 1,
    reduce: 5,
    rank_elements: 1.5,
    cumulate: 0.5,
    softmax: 2,
    layer_norm: 2,
    channel_norm: 2,
    other_norm: 0.5,
    loss: 0.2,
    spelled_attention: 1,
    attention: 0.5,
    rotary_embedding: 0.3,
    recurrent: 0.7,
}
