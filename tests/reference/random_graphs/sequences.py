"""Recipes for sequences, and for loops whose values change shape.

A Graph holds only tensors of one shape each, so a recipe writes its nodes inside one If.
"""

import numpy as np
from onnx import TensorProto, helper

from .case import initializers
from .graph import is_fixed, least, most

ADD_NO_ROUNDING = ["Neg", "Abs", "Identity"]


class Script:
    """`script.Neg(x)` adds a node and gives its output's name. Operands are names, values of the
    outer graph, or integers."""

    def __init__(self, g, captures=None):
        self.g, self.nodes, self.constants = g, [], []
        self.captures = [] if captures is None else captures

    def __getattr__(self, operator):
        return lambda *operands, **attributes: self.apply(operator, *operands, **attributes)

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        if isinstance(operand, (int, list)):
            self.constants.append(self.g.constant(operand))
            return self.constants[-1].name
        self.captures.append(operand)
        return operand.name

    def apply(self, operator, *operands, outputs=1, **attributes):
        names = [next(self.g.names) for _ in range(outputs)]
        inputs = [self.name_of(x) for x in operands]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def graph(self, inputs, outputs):
        """`inputs` are pairs of a name and a type."""
        outputs = [helper.make_empty_tensor_value_info(self.Identity(y)) for y in outputs]
        inputs = [helper.make_value_info(*pair) for pair in inputs]
        return helper.make_graph(self.nodes, "body", inputs, outputs, initializers(self.constants))

    def loop(self, initial, types, build):
        """`build` takes the body, the step and the carried values. It gives their next values, and
        then any rows to stack."""
        g, body = self.g, Script(self.g, self.captures)
        scalars = [
            helper.make_tensor_type_proto(t, []) for t in (TensorProto.INT64, TensorProto.BOOL)
        ]
        inputs = [(next(g.names), kind) for kind in scalars + types]
        step, going, *carried = (name for name, _ in inputs)
        results = build(body, step, *carried)
        goes_on = body.Less(step, g.integer(0, 3)) if g.chance(0.2) else going
        given = g.given([], lambda *_: np.int64(g.integer(1, 4)))
        with_hidden_bound = self.Where(self.Less(given, 4), given, 4)
        count = g.choice(g.integer(1, 4), self.Min(given, 4), with_hidden_bound)
        graph = body.graph(inputs, [goes_on, *results])
        names = self.Loop(count, True, *initial, outputs=len(results), body=graph)
        return names if len(results) > 1 else [names]

    def finish(self, *outputs):
        branch = self.graph([], outputs)
        settings = {"then_branch": branch, "else_branch": branch}
        self.g.add_all(
            "If", [self.g.constant(True)], len(outputs), settings, self.captures, roundings=0
        )


def exact_operand(g):
    g.require(g.opset >= 16)  # from which Identity takes a sequence
    x = g.operand("Neg", range(1, 4), "f")
    g.require(x.dtype == np.float32 and all(a.size for a in x.arrays))
    return x, g.integer(0, x.rank - 1)


def tensor_type(x):
    return helper.make_tensor_type_proto(x.code, None)


def position(g, length):
    return g.indices([], length) if g.chance(0.6) else g.integer(-length, length - 1)


def part_of(script, x, axis, end):
    return script.Slice(x, [0], end, [axis])


def new_sequence(g, script, x, axis):
    """Its name, and its least length."""
    size = x.shape[axis]
    kind = g.choice("listed", "rows", "runs", "parts")
    if kind == "listed":
        parts = [part_of(script, x, axis, [n]) for n in g.integers(1, most(size), g.integer(1, 3))]
        return script.SequenceConstruct(*parts), len(parts)
    if kind == "parts" and is_fixed(size):
        sizes = g.given([2], lambda *_: np.diff([0, g.integer(0, size), size]))
        return script.SplitToSequence(x, sizes, axis=axis), 2
    if kind == "runs":
        return script.SplitToSequence(x, 2, axis=axis), (least(size) + 1) // 2
    return script.SplitToSequence(x, axis=axis), least(size)


def sequence(g):
    """Makes a sequence, edits it, and reads it back."""
    (x, axis), script = exact_operand(g), Script(g)
    s, length = new_sequence(g, script, x, axis)
    kind = helper.make_sequence_type_proto(tensor_type(x))

    def append(body, step, t):
        last = body.apply(g.choice(*ADD_NO_ROUNDING), body.SequenceAt(t, g.choice(0, -1)))
        prefix = part_of(body, x, axis, body.Add(step, [1]))
        item = g.choice(last, prefix, body.Concat(last, prefix, axis=axis))
        return [body.SequenceInsert(t, item, *g.choice([], [0], [step]))]

    for edit in g.random.choices(["insert", "erase", "map", "loop"], k=g.integer(0, 3)):
        if edit == "insert":
            item = part_of(script, script.Neg(x), axis, [g.integer(1, 3)])
            s = script.SequenceInsert(s, item, *g.choice([], [position(g, length)]))
        elif edit == "erase" and length > 1:
            s = script.SequenceErase(s, *g.choice([], [position(g, length)]))
        elif edit == "map" and g.opset >= 17:
            body, item = Script(g, script.captures), next(g.names)
            y = g.choice(body.Neg(item), body.Concat(item, body.Abs(item), axis=axis))
            graph = body.graph([(item, tensor_type(x))], [y])
            graph.output[0].type.CopyFrom(tensor_type(x))
            s = script.SequenceMap(s, body=graph)
        elif edit == "loop":
            (s,) = script.loop([s], [kind], append)
        length += {"insert": 1, "erase": -(length > 1), "map": 0, "loop": 1}[edit]
    joined = script.ConcatFromSequence(s, axis=axis)
    script.finish(joined, script.SequenceAt(s, position(g, length)), script.SequenceLength(s))


def changing_loop(g):
    """Two carried values that grow, shrink or swap, and a sum that starts as a scalar."""
    (x, axis), script = exact_operand(g), Script(g)

    def change(body, step, own, other):
        prefix = part_of(body, x, axis, body.Add(step, [1]))
        return g.choice(
            lambda: other,
            lambda: prefix,
            lambda: body.Neg(own),
            lambda: body.Concat(*g.random.sample([own, g.choice(x, prefix)], 2), axis=axis),
            lambda: body.Slice(own, [g.choice(1, -3)], [2**62], [axis]),
            lambda: body.Slice(body.Concat(own, prefix, axis=axis), [-5], [2**62], [axis]),
            lambda: body.Slice(own, [0], [2**62], [axis], [2]),
        )()

    def build(body, step, a, b, peak):
        sizes = body.Concat(body.Shape(a), body.Unsqueeze(step, [0]), axis=0)
        peak = body.Max(peak, x) if g.chance(0.3) else body.Neg(peak)
        return [change(body, step, a, b), change(body, step, b, a), peak, sizes]

    initial = x, part_of(script, x, axis, [g.integer(0, 2)]), script.ReduceMax(x, keepdims=0)
    script.finish(*script.loop(initial, [tensor_type(x)] * 3, build))


RECIPES = {sequence: 1, changing_loop: 1}
