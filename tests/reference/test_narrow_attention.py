"""Models in bf16 and fp16 keep their fused attention, which rounds where ONNX does."""

import unittest
from itertools import cycle, product

import ml_dtypes
import numpy as np
from attention_forms import FORMS
from harness import code_of, run_onnxc, run_ort
from nets import Net

TYPES = [ml_dtypes.bfloat16, np.float16]
TARGETS = ["generic", "x86-avx2", "cortex-m4", "x86-avx512", "aarch64", "cortex-m55", "simd128"]


class NarrowNet(Net):
    """Its floats have a narrow type. With `is_spelled_out` they are float32 instead, and pass
    through that type after each operator, which gives ONNX Runtime a model that it can run."""

    def __init__(self, dtype, is_spelled_out=False, **sizes):
        super().__init__(22, **sizes)
        self.dtype, self.is_spelled_out = dtype, is_spelled_out

    def narrowed(self, array):
        if array.dtype.kind != "f":
            return array
        largest = float(ml_dtypes.finfo(self.dtype).max)
        array = np.where(np.isinf(array), array, array.clip(-largest, largest)).astype(self.dtype)
        return array.astype("f4") if self.is_spelled_out else array

    def constant(self, value):
        return super().constant(self.narrowed(np.asarray(value)))

    def input(self, *shape, make=lambda normal: normal):
        return super().input(*shape, make=lambda normal: self.narrowed(make(normal)))

    def apply(self, operator, *operands, **attributes):
        if operator == "Cast" and not self.is_spelled_out:
            attributes["to"] = code_of(self.dtype)
        y = super().apply(operator, *operands, **attributes)
        if not self.is_spelled_out or operator in ("IsNaN", "Equal"):
            return y
        return super().apply("Cast", super().apply("Cast", y, to=code_of(self.dtype)), to=1)


def narrow_and_spelled_out(form, dtype, *sizes):
    nets = NarrowNet(dtype), NarrowNet(dtype, is_spelled_out=True)
    for n in nets:
        n.output(form(n, *sizes))
    return nets


def assert_rounded_alike(got, want, message):
    """Sums in another order tip a few roundings. Leaving a rounding out would change many."""
    step = float(ml_dtypes.finfo(got.dtype).eps)
    got = got.astype("f4")
    np.testing.assert_allclose(got, want, rtol=0, atol=2 * step * abs(want).max(), err_msg=message)
    np.testing.assert_array_less(np.mean(got != want), 0.05, message)


def with_biases(n, queries, keys, size):
    """Exporters put a projection's bias first in its Add."""
    q, k, v = (n.Add(n.weights(size), n.input(2, rows, size)) for rows in (queries, keys, keys))
    return n.MatMul(n.Softmax(n.MatMul(q, n.Transpose(k, perm=[0, 2, 1]))), v)


class NarrowAttention(unittest.TestCase):
    def test_every_form_is_fused_and_rounds_as_the_model_says(self):
        cases = product([*FORMS, with_biases], TYPES, [(21, 19, 10), (1, 23, 33)])
        for (form, dtype, sizes), target in zip(cases, cycle(TARGETS)):
            with self.subTest(form.__name__, dtype=dtype.__name__, sizes=sizes, target=target):
                n, reference = narrow_and_spelled_out(form, dtype, *sizes)
                kernels = n.kernels("--target", target)
                self.assertEqual((kernels["attention"], kernels["copy"]), (1, 0))
                (got,) = run_onnxc(n.model(), n.feeds(), ["--target", target])
                (want,) = run_ort(reference.model(), reference.feeds())
                assert_rounded_alike(got, want, target)
