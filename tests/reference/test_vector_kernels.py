"""The vector kernels agree with ONNX Runtime on every instruction set, whatever is left over after
the whole vectors, and when sizes are known only at run time."""

import re
import unittest
from itertools import cycle

import numpy as np
from attention_forms import FORMS, grouped_queries
from harness import run_reference
from nets import Net, check_compiled, check_on_helium, check_run, host_builds
from onnx import TensorProto

TARGETS = ["simd128", "x86-avx2", "x86-avx512", "aarch64", "cortex-m55", "cortex-m4"]


def with_specials(normal):
    x = normal.astype("f4")
    x.flat[1::29], x.flat[2::31], x.flat[3::37] = np.nan, np.inf, -np.inf
    return x


def maps(n, rows, width):
    x, y = n.input(rows, width), n.input(rows, width)
    yield n.Add(n.Mul(x, n.input(width)), n.input(rows, 1))
    yield n.Where(n.Xor(n.Less(x, y), n.Not(n.LessOrEqual(y, 0.5))), n.Floor(x), n.Ceil(y))
    yield n.Div(n.Round(n.Mul(x, 4.0)), n.Sqrt(n.Add(n.Abs(y), 1.0)))
    yield n.Mul(n.Gelu(x), n.Gelu(y, approximate="tanh"))
    yield n.Add(n.Softplus(x), n.Elu(y))
    yield n.Max(n.Relu(n.input(rows, width, make=with_specials)), n.Neg(y))
    yield n.Min(x, n.input(rows, width, make=with_specials))
    yield n.Sigmoid(n.Slice(x, [0], [2**31], [1], [2]))


def mixed_maps(n, rows, width):
    """Some steps have no vector form."""
    yield n.Greater(n.Sigmoid(n.input(rows, width)), 0.5)
    yield n.Cast(
        n.Round(n.Mul(n.Tanh(n.Mul(n.Sign(n.input(rows, width)), 9.0)), 99.0)), to=TensorProto.INT8
    )
    yield n.Pow(n.Exp(n.input(rows, width)), n.Atan(n.input(width)))


def searches(n, rows, width):
    with_ties = n.input(rows, width, make=lambda normal: np.round(normal).astype("f4"))
    for operator, last in [("ArgMax", 0), ("ArgMax", 1), ("ArgMin", 0)]:
        yield n.apply(operator, with_ties, axis=1, select_last_index=last)


def conversions(n, rows, width):
    x = n.input(rows, width)
    for dtype in ["i1", "u1", "i2", "u2", "i4", "?"]:
        whole = n.input(rows, width, make=lambda a, t=dtype: (a * 99).astype("i8").astype(t))
        yield n.Add(n.Cast(whole, to=TensorProto.FLOAT), x)
    for zero in [np.int8(-3), np.uint8(130)]:
        q = n.QuantizeLinear(n.Abs(n.input(rows, width)), 1 / 128, zero)
        yield q
        yield n.Tanh(n.Add(n.DequantizeLinear(q, 0.01, zero), x))
    yield n.Cast(n.Cast(x, to=TensorProto.BFLOAT16), to=TensorProto.FLOAT)


def halves(n, rows, width):
    yield n.Cast(n.input(rows, width), to=TensorProto.FLOAT16)
    yield n.Cast(n.input(rows, width, make=lambda a: a.astype("f2")), to=TensorProto.FLOAT)


def transposes(n, rows, width):
    yield n.Transpose(n.input(2, rows, width), perm=[0, 2, 1])
    yield n.Sub(n.Transpose(n.input(width, rows)), n.input(rows, width))


def reductions(n, rows, width):
    x = n.input(rows, 3, width)
    yield n.ReduceMean(x, [2])
    yield n.ReduceMax(x, [0, 2])
    yield n.ReduceMin(x, [2])
    yield n.Mul(n.ReduceSum(x, [0]), n.input(width))
    yield n.ReduceMax(x, [0, 1])


def row_kernels(n, rows, width):
    x = n.input(rows, width)
    yield n.Softmax(n.Mul(x, 30.0))
    yield n.LogSoftmax(x)
    yield n.QuantizeLinear(n.Softmax(n.input(rows, width)), 1 / 64)
    yield n.Atan(n.Softmax(n.input(rows, width)))
    yield n.LayerNormalization(n.Add(x, 3.0), n.input(width), n.input(width))


def resampling(n, rows, width):
    def enlarged():
        return n.Resize(n.input(1, 2, rows, width), "", [1, 1, 2.0, 1], mode="linear")

    yield enlarged()
    yield n.Mul(enlarged(), n.input(width))


def long_sums(n):
    yield n.ReduceMean(n.Abs(n.input(1100, 150)), [0])
    yield n.ReduceMean(n.Abs(n.input(4200, 2, 9)), [0, 2])
    yield n.LayerNormalization(n.input(2, 9001), np.ones(9001))


def add_all(n, families, *sizes):
    for family in families:
        for k, value in enumerate(family(n, *sizes)):
            n.output(value, f"{family.__name__}[{k}] of {sizes}")


FAMILIES = [
    maps,
    mixed_maps,
    searches,
    conversions,
    transposes,
    reductions,
    row_kernels,
    resampling,
]


def add_attention(n, shapes):
    for form, shape in zip(cycle(FORMS), shapes):
        n.output(form(n, *shape), f"{form.__name__} of {shape}")


def fixed_net(families=(*FAMILIES, halves)):
    n = Net()
    add_all(n, families, 19, 83)
    add_all(n, [long_sums])
    add_attention(n, [(32, 21, 16), (1, 37, 70), (17, 17, 12), (3, 5, 8), (9, 7, 5), (2, 9, 4)])
    add_attention(n, [(3, 19, 75), (4, 9, 37)])
    return n


def open_net():
    n = Net(rows=[18, 1, 16], width=[71, 16, 2])
    add_all(n, [maps, searches, transposes, reductions, row_kernels], "rows", "width")
    add_attention(n, [("rows", "width", 6), (1, "width", 9), ("rows", "rows", 4)])
    return n


def kernels_by_form(net, target):
    """The kinds of the kernels that use vectors, and of those that don't."""
    kernels = re.findall(
        r"^OX_KERNEL void ([a-z_]+)_\d+\((.*?)^}", net.source(f"--target={target}"), re.M | re.S
    )
    vector = {kind for kind, text in kernels if re.search("ox_(v|row)", text)}
    return vector, {kind for kind, text in kernels if not re.search("ox_(v|row)", text)}


class VectorKernels(unittest.TestCase):
    def test_the_nets_reach_every_kernel(self):
        kinds = {"map", "transpose", "reduce", "softmax", "normalize", "resample", "attention"}
        self.assertLessEqual(kinds, kernels_by_form(fixed_net(), "x86-avx512")[0])

    def test_the_smallest_maps_here_use_vectors(self):
        for target in ["simd128", "x86-avx2"]:
            n = Net()
            add_all(n, [maps, halves], 5, 9)
            self.assertEqual(kernels_by_form(n, target), ({"map"}, set()))

    def test_a_tiny_map_is_a_plain_loop_unless_that_calls_libm(self):
        for operator, size, is_plain in [("Neg", 16, True), ("Neg", 17, False), ("Exp", 3, False)]:
            n = Net()
            n.output(n.apply(operator, n.input(size)))
            self.assertEqual("ox_vf" not in n.source("--target=simd128"), is_plain)

    def test_portable_twins(self):
        for target, sizes in zip(TARGETS, cycle([(16, 32), (5, 9), (33, 17)])):
            n = Net()
            add_all(n, [*FAMILIES, halves], *sizes)
            add_attention(n, [(*sizes, 7)] * len(FORMS) + [(1, *sizes)] * len(FORMS))
            check_run(n, ["--target", target, "--io-in-arena"])

    def test_fixed_sizes(self):
        for build in host_builds():
            with self.subTest(build=build[1]):
                check_compiled(fixed_net(), build)

    def test_run_time_sizes(self):
        for build in host_builds():
            with self.subTest(build=build[1]):
                check_compiled(open_net(), build)

    def test_a_few_queries_share_their_passes(self):
        for target, queries in [("x86-avx2", 3), ("x86-avx512", 4), ("aarch64", 2)]:
            n = Net()
            add_attention(n, [(queries, 19, 70)] * len(FORMS))
            self.assertIn(f"float totals[{queries}]", n.source(f"--target={target}"))
            check_run(n, ["--target", target, "--io-in-arena"])

    def test_attention_on_threads(self):
        n = Net()
        n.output(grouped_queries(n, 96, 96, 32))
        self.assertIn("thread < 4", n.source("--threads=4"))
        check_run(n, ["--threads=4"])
        check_run(n, ["--threads=4", "--cc=gcc -fopenmp"])

    def test_a_nan_wins_reductions(self):
        n = Net()
        x = n.input(40, 21, make=with_specials)
        for y in [
            n.ReduceMax(x, [1]),
            n.ReduceMin(x, [1]),
            n.ReduceMax(x, [0]),
            n.ArgMin(x, axis=1),
        ]:
            n.output(y)
        n.output(n.ArgMax(x, axis=1, select_last_index=1))
        for build in host_builds():
            with self.subTest(build=build[1]):
                check_compiled(n, build, run_reference)
        check_on_helium(n, "clang-19", run_reference)

    def test_helium(self):
        check_on_helium(fixed_net(), "clang-19")
        check_on_helium(fixed_net(FAMILIES), "gcc")
