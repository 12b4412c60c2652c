"""Ordinary files give the same result however they were saved, and wherever they lie."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import onnx
from harness import ModelTest, make_model, node, onnxc, write_case
from onnx import TensorProto, helper, numpy_helper


class DataFileTest(ModelTest):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(" año 模型 (1)")))

    def echo(self, like, saved, version=None):
        """Passes `saved` through a model whose input is `like`; gives the process and output."""
        model, data = self.folder / "mó del.onnx", self.folder / "x=1.npy"
        onnx.save(make_model([node("Identity", ["x"], ["y"])], {"x": like}), model)
        with data.open("wb") as file:
            np.lib.format.write_array(file, saved, version)
        done = onnxc("run", model, "-i", data, "--out-dir", self.folder / "sal ida")
        if done.returncode:
            return done, None
        return done, numpy_helper.to_array(onnx.load_tensor(self.folder / "sal ida/output_0.pb"))


class Arrays(DataFileTest):
    def test_every_version_and_order(self):
        codes = ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"]
        for code, endian, order, version in itertools.product(codes, "<>", "CF", (1, 2, 3)):
            with self.subTest(code=code, endian=endian, order=order, version=version):
                x = self.rng.integers(0, 2 if code == "?" else 2000, (2, 3, 4)).astype(code)
                done, y = self.echo(x, x.astype(endian + code, order=order), (version, 0))
                self.assertEqual(done.stderr, "")
                np.testing.assert_array_equal(y, x, strict=True)

    def test_scalars_and_empty_arrays(self):
        for x in (self.floats(), self.floats(0, 3), self.floats(1)):
            np.testing.assert_array_equal(self.echo(x, x)[1], x, strict=True)

    def test_strings(self):
        words = np.array([["", "año"], ["模型😀", "plain"]])
        for saved in (words, words.astype(">U9", order="F"), np.char.encode(words)):
            self.assertEqual(self.echo(words.astype(object), saved)[1].tolist(), words.tolist())

    def test_wide_data_is_converted_with_a_note(self):
        for saved, code in (
            (np.array([0.1, -np.inf, np.nan, 3e38]), "f4"),
            (np.array([0.1, 65504]), "f2"),
            (np.array([-128, 127]), "i1"),
            (np.array([0, 2**32 - 1]), "u4"),
        ):
            done, y = self.echo(saved.astype(code), saved)
            self.assertRegex(done.stderr, f"note: .* from {saved.dtype} to {np.dtype(code)}")
            np.testing.assert_array_equal(y, saved.astype(code), strict=True)

    def test_a_mismatch_names_both_sides(self):
        for saved, like, words in (
            (np.array([1e39]), np.zeros(1, "f4"), ["float32", "1e+39"]),
            (np.array([256]), np.zeros(1, "u1"), ["uint8", "256"]),
            (np.array([-1]), np.zeros(1, "u8"), ["uint64", "-1"]),
            (np.array([1.0]), np.zeros(1, "i4"), ["int32", "float64"]),
            (np.zeros(1, "u1"), np.zeros(1, "i1"), [" int8", "uint8"]),
            (np.zeros((3, 2), "f4"), np.zeros((2, 3), "f4"), ["[2, 3]", "[3, 2]"]),
            (np.zeros(6, "f4"), np.zeros((2, 3), "f4"), ["[2, 3]", "[6]"]),
            (np.zeros(1, "c8"), np.zeros(1, "f4"), ["c8"]),
            (np.array([{}]), np.zeros(1, "f4"), ['"O"']),
            (np.zeros(1, [("shape", "f4")]), np.zeros(1, "f4"), ["type"]),
        ):
            done, _ = self.echo(like, saved)
            self.assertEqual(done.returncode, 1)
            for word in [*words, "help:"]:
                self.assertIn(word, done.stderr)

    def test_other_files_are_recognised(self):
        x, path = self.floats(4), self.folder / "data.bin"
        self.echo(x, x)
        whole = (self.folder / "x=1.npy").read_bytes()
        with path.open("wb") as file:
            np.savez(file, x=x)
        for content, word in (
            (path.read_bytes(), ".npz"),
            (b"1.5,2,3,4\n", "text"),
            (b"", "empty"),
            (whole[:-1], "truncated"),
            (whole[:20], "truncated"),
            (b"\x89PNG\r\n\x1a\n\0\0", "image"),
            (x.tobytes(), "numpy.save"),
        ):
            path.write_bytes(content)
            done = onnxc("run", self.folder / "mó del.onnx", "-i", path)
            self.assertEqual(done.returncode, 1)
            self.assertIn(word, done.stderr)

    def test_a_mistyped_input_name_lists_the_inputs(self):
        self.echo(self.floats(4), self.floats(4))
        done = onnxc("run", self.folder / "mó del.onnx", "-i", f"z={self.folder}/x=1.npy")
        self.assertEqual(done.returncode, 1)
        self.assertIn('the inputs are: "x"', done.stderr)


class Containers(DataFileTest):
    def length_of(self, proto):
        model = make_model([node("SequenceLength", ["x"], ["y"])], {})
        model.graph.input.append(helper.make_tensor_sequence_value_info("x", TensorProto.FLOAT, []))
        onnx.save(model, self.folder / "m.onnx")
        (self.folder / "x.pb").write_bytes(proto.SerializeToString())
        return onnxc("run", self.folder / "m.onnx", "-i", self.folder / "x.pb")

    def test_only_a_sequence_of_tensors_is_read_as_one(self):
        x = self.floats()
        for count in (0, 2):
            done = self.length_of(numpy_helper.from_list([x] * count))
            self.assertEqual(done.stdout.split()[-1], str(count))
        for proto in (
            numpy_helper.from_array(x),
            helper.make_tensor("x", TensorProto.FLOAT, [], [1.0]),
            numpy_helper.from_list([[x], [x]]),
            numpy_helper.from_list([{1: x}]),
        ):
            self.assertIn("not a sequence of tensors", self.length_of(proto).stderr)


class CaseFolders(DataFileTest):
    def test_settings_with_a_byte_order_mark_and_crlf(self):
        feeds = {"x": self.floats(3)}
        model = make_model([node("Neg", ["x"], ["y"])], feeds)
        write_case(self.folder, model, [(feeds, [0.25 - feeds["x"]])])
        for encoding, newline, (atol, status) in itertools.product(
            ("utf-8", "utf-8-sig"), ("\n", "\r\n"), ((0.3, 0), (0.2, 1))
        ):
            text = f'{{\n  "atol": {atol}\n}}\n'
            (self.folder / "data.json").write_text(text, encoding, newline=newline)
            self.assertEqual(onnxc("verify", self.folder).returncode, status)

    def test_broken_settings_are_pointed_at(self):
        write_case(self.folder, make_model([], {"y": self.floats(1)}), [])
        for text, words in (('{"atol": NaN}', '"NaN}"'), ("{} {}", '"{}"'), ("[]", "object")):
            (self.folder / "data.json").write_text(text)
            self.assertIn(words, onnxc("verify", self.folder).stderr)

    def test_odd_paths_reach_the_compiler(self):
        feeds = {"x": self.floats(3)}
        model = make_model([node("Neg", ["x"], ["y"])], feeds)
        case = write_case(self.folder / "-o 'a' $(b); \"c\"", model, [(feeds, [-feeds["x"]])])
        environment = {"TMPDIR": str(case), "PATH": "/usr/bin:/bin"}
        done = onnxc("verify", case, "--cc", "cc", env=environment)
        self.assertEqual(done.returncode, 0, done.stderr)
