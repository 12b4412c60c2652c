"""Each recipe of random_graphs by itself, over attributes, ranks, types and opsets 7 to 25."""

import tempfile
import unittest
from itertools import islice, product
from pathlib import Path

import numpy as np
import onnx
from harness import ROUNDS, onnxc, write_case
from random_graphs import FAMILIES, OPSETS, Case, Graph, layers, movement, single_case, windows

CASES = 20 * ROUNDS
WITH_MANY_ATTRIBUTES = {
    *(windows.conv, windows.conv_transpose, windows.pool, windows.resize),
    *(movement.pad, movement.slice_axes, layers.reduce, layers.einsum, layers.recurrent),
}
MOVERS = [
    *(movement.transpose, movement.reshape, movement.change_rank, movement.slice_axes),
    *(movement.split, movement.concat, movement.repeat, movement.pad, movement.center_crop_pad),
    *(movement.blocks, movement.gather, movement.elements, movement.tuples, movement.trilu),
    *(movement.one_hot, movement.reverse_sequence),
]
RARE_TYPES = "string bfloat16 uint16 bool float8e4m3fn float8e5m2fnuz float4e2m1 int4 uint2".split()


def takes(step, opset, type_name):
    schema = onnx.defs.get_schema(step.node.op_type, opset)
    allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
    only_moves = all(a.name != "reduction" for a in step.node.attribute)
    return only_moves and f"tensor({type_name})" in allowed[schema.outputs[0].type_str]


def retyped(recipe, seed, type_name):
    """A case that only moves elements holds for any stand-ins for them that keep zero; or None."""
    g = Graph(seed, OPSETS[-1], varies=seed % 2 / 2, exotic=0)
    if not g.attempt(recipe) or not all(takes(step, g.opset, type_name) for step in g.steps):
        return None
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, type_name.upper()))
    stand_ins = np.array(["", "a", "bb", "é"] if type_name == "string" else range(4)).astype(dtype)
    for v in {v for step in g.steps for v in step.operands + step.results if v.dtype == "float32"}:
        v.arrays = [stand_ins[(a.ravel() * 8).astype(int) % 4].reshape(a.shape) for a in v.arrays]
    return Case(g.steps, g.opset)


class Sweeps(unittest.TestCase):
    def assert_pass(self, cases):
        """`cases` maps names to cases."""
        with tempfile.TemporaryDirectory() as root:
            for name, case in cases.items():
                write_case(Path(root, name), case.model(), case.data_sets(), **case.settings())
            done = onnxc("verify", *(Path(root, name) for name in cases))
        self.assertIn(f"\n{len(cases)} passed, 0 failed", done.stdout, done.stderr)

    def test_every_recipe(self):
        for recipe in (recipe for family in FAMILIES for recipe in family.RECIPES):
            with self.subTest(recipe.__name__):
                count = CASES * (8 if recipe in WITH_MANY_ATTRIBUTES else 1)
                drawn = ((f"seed_{seed}", single_case(recipe, seed)) for seed in range(20 * count))
                cases = dict(islice((pair for pair in drawn if pair[1]), count))
                self.assertEqual(len(cases), count)
                self.assert_pass(cases)

    def test_movement_in_types_that_onnx_runtime_lacks(self):
        for type_name in RARE_TYPES:
            with self.subTest(type_name):
                draws = product(MOVERS, range(CASES // 4))
                drawn = {f"{r.__name__}_{seed}": retyped(r, seed, type_name) for r, seed in draws}
                self.assert_pass({name: case for name, case in drawn.items() if case})
