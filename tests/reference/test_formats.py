"""The narrow float formats, bit for bit against ml_dtypes.

ONNXC_ALL_FLOATS=1 adds a sweep of all 2^32 floats, which takes minutes.
"""

import ctypes
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from harness import STRICT_CC, code_of, make_model, node, onnxc, write_case
from outside_tools import core_fault

OPSET = 26  # has BitCast, which lets codes be compared as integers
FP8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")
FORMATS = {
    name: np.dtype(getattr(ml_dtypes, name, name))
    for name in ("bfloat16", "float16", *FP8, "float4_e2m1fn", "float8_e8m0fnu")
}
E8M0 = FORMATS["float8_e8m0fnu"]
FLOAT32_NAN = 0x7FC00000


def bits_type(dtype):
    return np.dtype(f"u{dtype.itemsize}")


def all_codes(dtype):
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(bits_type(dtype)).view(dtype)


def ties_and_neighbours(dtype):
    """Each value, each point halfway to the next, the floats beside both, and the specials."""
    values = all_codes(dtype).astype("f8")
    values = np.unique(values[np.isfinite(values) & (values >= 0)])
    values = np.append(values, 2 * values[-1] - values[-2])  # where the next would be
    points = np.concatenate([values, (values[1:] + values[:-1]) / 2, [0, 1e-45, 3.4e38]])
    points = points.astype("f4")
    points = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf)])
    points = np.append(points, np.float32([np.inf, np.nan]))
    return points if dtype == E8M0 else np.concatenate([points, -points])


def power_encodings(x):
    """The rules of Cast for float8e8m0, which ml_dtypes has only one of."""
    magnitude = np.abs(x)
    fraction, exponent = np.frexp(magnitude)
    below = (exponent + 126).astype("i2")
    below[magnitude < 2.0**-127] = -2
    below[magnitude == np.inf] = 255
    nan_code = np.isnan(x) * np.uint8(255)
    for mode, goes_up in (("up", fraction > 0.5), ("down", False), ("nearest", fraction >= 0.75)):
        codes = below + goes_up
        yield {"saturate": 1, "round_mode": mode}, codes.clip(0, 254).astype("u1") | nan_code
        yield {"saturate": 0, "round_mode": mode}, codes.clip(-1, 255).astype("u1") | nan_code


def encodings(x, name):
    """(Cast's attributes, the expected codes) for each way of casting to the format."""
    dtype = FORMATS[name]
    if dtype == E8M0:
        yield from power_encodings(x)
        return
    is_nan = np.isnan(x)
    if is_nan.any():  # Cast keeps a NaN's sign, but not its payload
        x = np.where(is_nan, np.copysign(np.float32(np.nan), x), x)
    codes = x.astype(dtype).view(bits_type(dtype))
    yield {"saturate": 0}, codes
    if name in FP8:
        largest = ml_dtypes.finfo(dtype).max
        high, low = np.array([largest, -largest], dtype).view("u1")
        yield {"saturate": 1}, np.where(x > largest, high, np.where(x < -largest, low, codes))


def encoder_nodes(source, name, attributes, output):
    dtype = FORMATS[name]
    if name == "float4_e2m1fn":
        return [
            node("Cast", [source], [f"{output}_narrow"], to=code_of(dtype)),
            node("BitCast", [f"{output}_narrow"], [f"{output}_bits"], to=code_of(ml_dtypes.uint4)),
            node("Cast", [f"{output}_bits"], [output], to=code_of("u1")),
        ]
    return [
        node("Cast", [source], [f"{output}_narrow"], to=code_of(dtype), **attributes),
        node("BitCast", [f"{output}_narrow"], [output], to=code_of(bits_type(dtype))),
    ]


def decoder_nodes(source, output):
    """Gives the float's bits, with every NaN alike."""
    return [
        node("Cast", [source], [f"{output}_wide"], to=code_of("f4")),
        node("BitCast", [f"{output}_wide"], [f"{output}_bits"], to=code_of("u4")),
        node("IsNaN", [f"{output}_wide"], [f"{output}_is_nan"]),
        node("Where", [f"{output}_is_nan", "nan", f"{output}_bits"], [output]),
    ]


def codec_case(folder):
    nodes, feeds, wanted = [], {}, {}
    for name, dtype in FORMATS.items():
        feeds[f"{name}_codes"] = all_codes(dtype)
        wide = all_codes(dtype).astype("f4")
        wanted[name] = np.where(np.isnan(wide), np.uint32(FLOAT32_NAN), wide.view("u4"))
        nodes += decoder_nodes(f"{name}_codes", name)
        x = feeds[f"{name}_ties"] = ties_and_neighbours(dtype)
        for k, (attributes, codes) in enumerate(encodings(x, name)):
            wanted[f"{name}_{k}"] = codes
            nodes += encoder_nodes(f"{name}_ties", name, attributes, f"{name}_{k}")
    model = make_model(nodes, feeds, wanted, {"nan": np.uint32(FLOAT32_NAN)}, opset=OPSET)
    return write_case(folder, model, [(feeds, wanted.values())])


class Formats(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.enterClassContext(np.errstate(all="ignore"))
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.case = codec_case(cls.folder / "case")

    def assert_succeeds(self, done):
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_our_e8m0_rules_agree_with_ml_dtypes(self):
        x = ties_and_neighbours(E8M0)
        x = x[~(x < 2.0**-126)]  # where ml_dtypes rounds to nearest too
        _, nearest_unsaturated = list(power_encodings(x))[-1]
        np.testing.assert_array_equal(nearest_unsaturated, x.astype(E8M0).view("u1"))

    def test_under_libtcc(self):
        self.assert_succeeds(onnxc("verify", self.case))

    def test_under_gcc(self):
        self.assert_succeeds(onnxc("verify", self.case, "--cc", STRICT_CC + " -O2"))

    def test_under_clang(self):
        self.assert_succeeds(onnxc("verify", self.case, "--cc", "clang -O2"))

    def test_on_a_cortex_m0(self):
        self.assertEqual(core_fault(self.case, "cortex-m0", flags="-O2"), "")


class AllFloats(unittest.TestCase):
    CHUNK = 1 << 14
    # The regular run takes one chunk in this many, which still visits every exponent.
    STRIDE = 1 if os.environ.get("ONNXC_ALL_FLOATS") else 509

    def build(self, folder, x):
        variants = [(name, a) for name in FORMATS for a, _ in encodings(x, name)]
        outputs = [f"y{k}" for k in range(len(variants))]
        nodes = [n for k, v in enumerate(variants) for n in encoder_nodes("x", *v, outputs[k])]
        onnx.save(make_model(nodes, {"x": x}, outputs, opset=OPSET), folder / "all.onnx")
        self.assertEqual(onnxc(folder / "all.onnx", "-o", folder / "all.c").returncode, 0)
        command = ["gcc", "-O3", "-march=native", "-shared", "-fPIC", "all.c", "-o", "all.so"]
        subprocess.run(command, cwd=folder, check=True)
        return ctypes.CDLL(str(folder / "all.so")).all_run

    def test_encoders(self):
        self.enterContext(np.errstate(all="ignore"))
        offsets = np.arange(self.CHUNK, dtype="u4")
        run = self.build(Path(self.enterContext(tempfile.TemporaryDirectory())), offsets.view("f4"))
        for start in range(0, 2**32, self.CHUNK * self.STRIDE):
            x = (offsets + np.uint32(start)).view("f4")
            wanted = [codes for name in FORMATS for _, codes in encodings(x, name)]
            got = [np.empty_like(codes) for codes in wanted]
            self.assertEqual(run(*(ctypes.c_void_p(a.ctypes.data) for a in (x, *got))), 0)
            for k, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
                self.assertTrue(np.array_equal(ours, theirs), f"encoding {k}, from {start:#x}")
