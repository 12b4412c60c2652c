"""Cast, QuantizeLinear and DequantizeLinear, for every element type."""

import ml_dtypes
import numpy as np
from harness import (
    STRICT_CC,
    ModelTest,
    assert_close,
    code_of,
    make_model,
    node,
    run_onnxc,
    run_ort,
    run_reference,
)
from onnx import TensorProto, helper

NOT_NUMBERS = {"UNDEFINED", "STRING", "COMPLEX64", "COMPLEX128"}
TYPES = {
    code: np.dtype(helper.tensor_dtype_to_np_dtype(code))
    for name, code in TensorProto.DataType.items()
    if name not in NOT_NUMBERS
}
E8M0 = np.dtype(ml_dtypes.float8_e8m0fnu)
STORAGE = [t for t in TYPES.values() if t.itemsize <= 2 and t != E8M0 and t.kind != "b"]
STORAGE = [t for t in STORAGE if "float16" not in t.name]


def is_float(dtype):
    return "float" in dtype.name


def samples(dtype):
    """An odd count, so that packed types end inside a byte."""
    if dtype.kind == "b":
        return np.array([True, False, True])
    if dtype == E8M0:
        return np.array([0.25, 1, 2], dtype)
    if is_float(dtype):
        return np.array([0, -0.0, 0.3, 0.5, 0.75, 1, 1.3], dtype)
    info = ml_dtypes.iinfo(dtype)
    return np.array([0, 1, info.min, info.min + 1, info.max - 1, info.max, info.max // 3], dtype)


def expected_cast(x, dtype):
    """Each step is exact but the last. Saturation is on, as by default."""
    if not is_float(dtype):
        whole = x.astype("f8") if is_float(x.dtype) else x
        return whole != 0 if dtype.kind == "b" else whole.astype("i8").astype(dtype)
    if dtype.itemsize >= 4:
        return x.astype(dtype)
    largest = float(ml_dtypes.finfo(dtype).max) if dtype.itemsize == 1 else np.inf
    with np.errstate(over="ignore"):
        return np.clip(x.astype("f8"), -largest, largest).astype(dtype)


class Casts(ModelTest):
    def test_every_pair_of_types(self):
        targets = [t for t in TYPES.values() if t != E8M0]
        for source in TYPES.values():
            x = samples(source)
            nodes = [node("Cast", ["x"], [t.name], to=code_of(t)) for t in targets]
            model = make_model(nodes, {"x": x}, [t.name for t in targets], opset=25)
            for target, got in zip(targets, run_onnxc(model, {"x": x}), strict=True):
                with self.subTest(source=source.name, target=target.name):
                    self.assertEqual(got.dtype, target)
                    self.assertEqual(got.tobytes(), expected_cast(x, target).tobytes())

    def test_a_double_rounds_once(self):
        x = np.array([1 + 2.0**-8 + 2.0**-40, 1 + 2.0**-11 + 2.0**-40])
        for to, index, want in (("BFLOAT16", 0, 1 + 2.0**-7), ("FLOAT16", 1, 1 + 2.0**-10)):
            model = make_model([node("Cast", ["x"], ["y"], to=getattr(TensorProto, to))], {"x": x})
            self.assertEqual(float(run_onnxc(model, {"x": x})[0][index]), want)

    def test_a_long_integer_rounds_once(self):
        x = np.array([2**60 + 2**52 + 1, -(2**60 + 2**52 + 1), 2**60 + 2**52, 2**30 + 2**22 + 1])
        want = [2**60 + 2**53, -(2**60 + 2**53), 2**60, 2**30 + 2**23]
        model = make_model([node("Cast", ["x"], ["y"], to=TensorProto.BFLOAT16)], {"x": x})
        self.assertEqual(run_onnxc(model, {"x": x})[0].astype("f8").tolist(), want)

    def test_fnuz_infinities_saturate_from_opset_24(self):
        x = np.array([np.inf, -np.inf, 1e9], np.float32)
        for opset, want in ((19, [np.nan, np.nan, 240]), (23, [np.nan, np.nan, 240]),
                            (24, [240, -240, 240])):  # fmt: skip
            cast = node("Cast", ["x"], ["y"], to=TensorProto.FLOAT8E4M3FNUZ)
            got = run_onnxc(make_model([cast], {"x": x}, opset=opset), {"x": x})[0]
            np.testing.assert_array_equal(got.astype("f8"), want)

    def test_complex_is_refused(self):
        feeds = {"x": self.floats(2)}
        cast = node("Cast", ["x"], ["y"], to=TensorProto.COMPLEX64)
        self.assert_refused(make_model([cast], feeds), feeds, "complex", "help:")

    def test_an_undefined_type_is_refused(self):
        feeds = {"x": self.floats(2)}
        cast = node("Cast", ["x"], ["y"], to=TensorProto.UNDEFINED)
        self.assert_refused(make_model([cast], feeds), feeds, "no element type")


class Strings(ModelTest):
    def cast(self, x, to, options=()):
        model = make_model([node("Cast", ["x"], ["y"], to=to)], {"x": x})
        return model, run_onnxc(model, {"x": x}, options)[0]

    def test_numbers_are_written_as_onnx_runtime_writes_them(self):
        special = [0, -0.0, np.nan, np.inf, -np.inf, 1e8, 99999999.5, 1e-4, 9.99999995e-5, 100]
        anything = self.rng.integers(0, 2**63, 200).view("f8")
        for x in (
            np.concatenate([special, anything, [5e-324, 12345678.5, 12345677.5]]),
            np.concatenate([special, self.floats(50) * 1e3]).astype("f4"),
            *(samples(np.dtype(t)) for t in ("i1", "i8", "u8", "f2", "?")),
        ):
            model, got = self.cast(x, TensorProto.STRING)
            assert_close(got, run_ort(model, {"x": x})[0])

    def test_floats_are_read_with_correct_rounding(self):
        texts = [repr(float(v)) for v in self.rng.integers(0, 2**63, 200).view("f8")]
        texts += "1E8 -0 .5 5. +INF -inf NaN 1e999 1e-999 2.4703282292062327e-324".split()
        texts += "2.4703282292062328e-324 1.7976931348623158e308 1.7976931348623159e308".split()
        texts += ["9007199254740993", "9007199254740993.00000000000000000001", " 000.00120 "]
        texts += ["2.2250738585072011e-308", "9007199254740993" + "0" * 800 + "1e-801"]
        _, got = self.cast(np.array(texts, object), TensorProto.DOUBLE, ["--cc", STRICT_CC])
        self.assertEqual(got.tobytes(), np.array([float(t) for t in texts]).tobytes())

    def test_integers_are_read_exactly(self):
        x = np.array(["-9223372036854775808", "9007199254740993", "100.5", "-1e3", "0"], object)
        _, got = self.cast(x, TensorProto.INT64)
        self.assertEqual(got.tolist(), [-(2**63), 2**53 + 1, 100, -1000, 0])

    def test_what_is_no_number_gives_a_status(self):
        for text, to in (("Hello", 1), ("", 1), ("1e", 1), ("1.5x", 7), ("1e20", 7)):
            with self.assertRaisesRegex(AssertionError, "^exit 1"):
                self.cast(np.array(["1", text], object), to)

    def test_text_is_never_cut(self):
        with self.assertRaisesRegex(AssertionError, "capacity"):
            self.cast(np.array([123456]), TensorProto.STRING, ["--max-string", 5])


class Quantization(ModelTest):
    # Scale shapes for x[5, 6], with the attributes that go with them.
    GRANULARITIES = (
        ((), {}),
        ((6,), {}),
        ((5,), {"axis": -2}),
        ((5, 2), {"axis": 1, "block_size": 3}),
        ((5, 2), {"axis": -1, "block_size": 4}),
        ((3, 6), {"axis": 0, "block_size": 2}),
        ((5, 1), {"axis": 1, "block_size": 128}),
    )

    def test_every_storage_type_and_granularity(self):
        for dtype in STORAGE:
            feeds = {"x": self.floats(5, 6) * 3}
            nodes, constants, outputs = [], {}, []
            for k, (shape, attributes) in enumerate(self.GRANULARITIES):
                constants[f"s{k}"] = self.rng.uniform(0.2, 1, shape).astype("f4")
                zero = self.rng.integers(0, 1 if is_float(dtype) else 2, shape)
                constants[f"z{k}"] = np.asarray(zero).astype(dtype)
                rest = [f"s{k}", f"z{k}"]
                nodes.append(node("QuantizeLinear", ["x", *rest], [f"q{k}"], **attributes))
                nodes.append(node("DequantizeLinear", [f"q{k}", *rest], [f"y{k}"], **attributes))
                outputs += [f"q{k}", f"y{k}"]
            with self.subTest(dtype.name):
                model = make_model(nodes, feeds, outputs, constants, opset=25)
                self.assert_matches(model, feeds, oracle=run_reference, rtol=0, atol=0)

    def test_the_division_has_the_precision_asked_for(self):
        x = self.floats(4000) * 900
        results = set()
        for scale_type, precision in (("f4", 0), ("f2", 0), ("f4", 10), ("f4", 16), ("f4", 11)):
            constants = {"s": np.array(0.3, scale_type), "z": np.int16(3)}
            quantize = node("QuantizeLinear", ["x", "s", "z"], ["y"], precision=precision)
            got = run_onnxc(
                make_model([quantize], {"x": x}, constants=constants, opset=23), {"x": x}
            )
            working = TYPES[precision] if precision else scale_type
            steps = x.astype(working) / constants["s"].astype(working)
            assert_close(got[0], (np.rint(steps.astype("f8")) + 3).astype("i2"))
            results.add(got[0].tobytes())
        self.assertGreater(len(results), 2)

    def test_scales_must_match_the_blocks(self):
        feeds = {"x": np.zeros((2, 8), "i1")}
        dequantize = node("DequantizeLinear", ["x", "s"], ["y"], block_size=2)
        model = make_model([dequantize], feeds, constants={"s": np.ones((2, 3), "f4")})
        self.assert_refused(model, feeds, "blocks", "3", "4")
