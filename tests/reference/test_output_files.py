"""No command destroys a file, and a failed write names its cause."""

import os
import resource
import signal

import numpy as np
import onnx
from harness import make_model, node, save_array, write_case
from workspace import WorkspaceTest


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 28, 1 << 28))


class OutputFilesTest(WorkspaceTest):
    def setUp(self):
        super().setUp()
        self.x, self.w = self.floats(1, 64), self.floats(64, 64)
        nodes = [node("MatMul", ["x", "w"], ["y"])]
        self.model = make_model(nodes, {"x": self.x}, constants={"w": self.w})
        self.save(self.model)
        save_array(self.folder / "x.pb", self.x)

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def assert_spares(self, words, *arguments):
        before = self.contents()
        self.assertIn(words, self.refusal(*arguments))
        self.assertEqual(self.contents(), before)

    def test_the_model_under_any_name(self):
        os.link(self.folder / "m.onnx", self.folder / "hard")
        os.symlink("m.onnx", self.folder / "soft")
        for name in ("m.onnx", "./m.onnx", "hard", "soft"):
            for command in ("info m.onnx --html", "bench m.onnx --html", "lower m.onnx -o"):
                self.assert_spares('the input "m.onnx"', *command.split(), name)

    def test_external_data(self):
        path, data = self.folder / "m.onnx", "m_weights.bin"
        onnx.save(self.model, path, save_as_external_data=True, location=data)
        self.assert_spares("destroy the input", "m.onnx", "--weights-file", "bin")
        self.assert_spares("destroy the input", "lower", "m.onnx", "-o", data)

    def test_data_files(self):
        save_array(self.folder / "output_0.pb", self.x)
        for given in ("-i output_0.pb", "-i x=output_0.pb", "--const x=output_0.pb"):
            self.assert_spares("the input", "run", "m.onnx", *given.split(), "--out-dir", ".")

    def test_case_data_that_is_read_last(self):
        write_case(self.folder / "case", self.model, [({"x": self.x}, [self.x @ self.w])])
        os.symlink("case/test_data_set_0/output_0.pb", self.folder / "m_weights.bin")
        self.assert_spares("the input", "m.onnx", "--weights-file=bin", "--emit-testbench=case")

    def test_a_linked_source_that_onnxc_wrote(self):
        self.onnxc("m.onnx")
        self.assert_spares("the input", "m.onnx", "--link", "m.c")

    def test_handwritten_c(self):
        for name in ("own.c", "own.h", "own_weights.c"):
            (self.folder / name).write_text("int mine;\n")
            self.assert_spares("did not write", "m.onnx", "-o", "own.c", "--weights-file", "c")
            self.assert_spares("did not write", "info", "m.onnx", "--html", name)
            (self.folder / name).write_text("")
        write_case(self.folder / "case", self.model, [({"x": self.x}, [self.x @ self.w])])
        for _ in range(2):  # over empty files, and then over its own
            self.onnxc("m.onnx", "-o", "own.c", "--weights-file=c", "--emit-testbench=case")

    def test_symbolic_links_are_written_through(self):
        (self.folder / "real").mkdir()
        (self.folder / "real/a.c").touch()
        os.symlink("real/a.c", self.folder / "m.c")
        os.symlink("real/step", self.folder / "m.h")
        os.symlink("new.h", self.folder / "real/step")
        self.onnxc("m.onnx")
        for link, file in (("m.c", "a.c"), ("m.h", "new.h")):
            self.assertTrue((self.folder / link).is_symlink())
            self.assertIn("m_run", (self.folder / "real" / file).read_text())

    def test_lack_of_space_is_not_blamed_on_the_path(self):
        for options in ([], ["--weights-file=c"], ["--weights-file=bin"]):
            message = self.refusal("m.onnx", *options, preexec_fn=limit_file_size)
            self.assertIn("free some space", message)

    def test_too_many_weights_are_refused_before_they_are_read(self):
        weights = self.model.graph.initializer[0]
        weights.ClearField("raw_data")
        weights.dims[1], weights.data_location = 10_000_000, onnx.TensorProto.EXTERNAL
        weights.external_data.add(key="location", value="w.bin")
        self.save(self.model)
        with open(self.folder / "w.bin", "wb") as hole:
            hole.truncate(4 * 64 * 10_000_000)
        message = self.refusal("m.onnx", "--weights-file=bin", preexec_fn=limit_memory)
        self.assertIn("limit of 2 GiB for a binary file", message)

    def test_make_case_leaves_the_model_in_its_folder_alone(self):
        path = self.folder / "model.onnx"
        onnx.save(self.model, path, save_as_external_data=True, location="w.bin")
        before = path.read_bytes()
        self.make_case("m.onnx", ".", status=1)
        self.make_case("model.onnx", ".")
        self.assertEqual(path.read_bytes(), before)
        self.onnxc("verify", ".")

    def test_make_case_spares_its_inputs(self):
        np.save(self.folder / "x.npy", self.x)
        self.make_case("m.onnx", "case", "-i", "x.npy")
        data = self.folder / "case/test_data_set_0"
        (data / "tensors/0.pb").unlink()
        os.link(data / "input_0.pb", data / "tensors/0.pb")
        before = self.contents()
        self.make_case("case", status=1)
        self.assertEqual(self.contents(), before)
