"""Arrays, tables, images, sounds and folders reach an input as the numbers that they hold."""

import numpy as np
from harness import make_model, node
from media_files import ORANGE, ORANGE_JPEG, write_png, write_wav
from workspace import WorkspaceTest


class SampleTest(WorkspaceTest):
    def takes(self, *shape, dtype="f4"):
        """Saves a model that gives back its input. A name in the shape is an open axis."""
        like = np.zeros([1 if isinstance(size, str) else size for size in shape], dtype)
        self.save(make_model([node("Identity", ["x"], ["y"])], {"x": like}, shapes={"x": shape}))

    def run_with(self, options):
        out = self.folder / f"out{self.rng.integers(1 << 40)}"
        self.onnxc("run", "m.onnx", *options.split(), "--out-dir", out, "--out-format", "npy")
        return out

    def one(self, options):
        return np.load(self.run_with(f"-i {options}") / "output_0.npy")

    def many(self, options):
        out = self.run_with(f"--data {options}")
        count = len(list(out.iterdir()))
        return np.concatenate([np.load(out / f"{i}/output_0.npy") for i in range(count)])

    def refuses(self, options, *words):
        message = self.refusal("run", "m.onnx", *options.split())
        for word in (*words, "help:"):
            self.assertIn(word, message)

    def same(self, got, want):
        np.testing.assert_array_equal(got, want, strict=True)


class Arrays(SampleTest):
    def test_with_or_without_the_batch_axis(self):
        self.takes(1, 1, 2, 3)
        x = self.floats(4, 1, 2, 3)
        for saved in (x, x[:, None], x[:, 0], np.asfortranarray(x), x.astype(">f8")):
            np.save(self.folder / "x.npy", saved)
            np.savez_compressed(self.folder / "x.npz", saved)
            np.save(self.folder / "one.npy", saved[2])
            self.same(self.many("x.npy"), x)
            self.same(self.many("x.npz"), x)
            self.same(self.one("one.npy"), x[2:3])
        self.same(self.many("one.npy"), x[2:3])

    def test_a_column_major_array_of_several_blocks(self):
        self.takes(1, 300_000)
        x = self.floats(9, 300_000)
        np.savez(self.folder / "x.npz", np.asfortranarray(x))
        self.same(self.many("x.npz"), x)

    def test_archives_go_by_name(self):
        a, b = self.floats(3, 2), self.floats(3, 2)
        self.save(make_model([node("Sub", ["a", "b"], ["y"])], {"a": a[:1], "b": b[:1]}))
        np.savez(self.folder / "ab.npz", b=b, a=a, labels=np.arange(3))
        np.savez(self.folder / "one.npz", b=b[0], a=a[0])
        np.savez(self.folder / "pq.npz", p=a, q=b)
        self.same(self.many("ab.npz"), a - b)
        self.same(self.one("one.npz"), (a - b)[:1])
        self.same(self.many("b=pq.npz:p --data pq.npz:q"), b - a)
        self.refuses("--data pq.npz --data pq.npz", '"p", "q"', "pq.npz:p")

    def test_empty_mismatched_damaged_and_not_finite(self):
        self.takes(1, 3, 4, 4)
        x = self.floats(5, 3, 4, 4)
        spoiled = x.copy()
        spoiled[3, 1, 1, 1] = np.nan
        for saved, words in (
            (x[:0], ["no samples"]),
            (x.transpose(0, 2, 3, 1), ["[1, 3, 4, 4]", "[5, 4, 4, 3]"]),
            (spoiled, ["sample 3", "nan"]),
            (x.astype("u1"), ["uint8", "--data-std"]),
        ):
            np.save(self.folder / "x.npy", saved)
            self.refuses("--data x.npy", *words)
        np.savez(self.folder / "x.npz", x)
        data = bytearray((self.folder / "x.npz").read_bytes())
        data[500] ^= 1
        (self.folder / "x.npz").write_bytes(data)
        self.refuses("--data x.npz", "damaged")

    def test_values_are_quantised_for_a_quantised_input(self):
        constants = {"scale": np.float32(0.25), "zero": np.int8(-3)}
        nodes = [node("DequantizeLinear", ["x", "scale", "zero"], ["y"])]
        self.save(make_model(nodes, {"x": np.zeros((1, 4), "i1")}, ["y"], constants))
        np.save(self.folder / "x.npy", np.float32([[0.3, -1, 0.625, 99]]))
        self.same(self.one("x.npy"), np.float32([[0.25, -1, 0.5, 32.5]]))
        (self.folder / "x.csv").write_text("1,5,2,4\n")
        self.refuses("-i x.csv", "values or their codes")
        self.same(self.one("x.csv --data-std 1"), np.float32([[1, 5, 2, 4]]))


class Tables(SampleTest):
    X = np.float32([[1.5, -2, 3e-3], [4, 5.25, 6000]])

    def write(self, text, encoding="utf-8"):
        (self.folder / "x.csv").write_bytes(text.encode(encoding))

    def test_however_it_was_saved(self):
        self.takes("N", 3)
        for text in (
            "1.5,-2,3e-3\n4,5.25,6000\n",
            "\ufeff1.5,-2,0.003\r\n4,5.25,6000",
            "a,b,c\r1.5,-2,0.003\r4,5.25,6000\r",
            "Run 7;2024\n\na;b;c\n1,5;-2;0,003\n;;\n4;5,25;6000\n\n",
            '"a, in m"\t"b"\tc\n"1.5"\t-2\t0.003\t\n4\t5.25\t6000\t\n',
            "# a b c\n 1.5  -2   0.003\n 4    5.25 6000\n",
            "1.5, -2, 0.003\n\n4, 5.25, 6000\n",
            "a,,b,c\nm,,s,kg\n1.5,,-2,0.003\n4,,5.25,6000\n",
            "1.5|-2|0.003\n4|5.25|6000\n",
            ",0,1,2\n0,1.5,-2,0.003\n1,4,5.25,6000\n",
        ):
            with self.subTest(text):
                self.write(text)
                self.same(self.many("x.csv"), self.X)
                self.same(self.one("x.csv"), self.X)

    def test_columns_are_chosen_by_name_or_number(self):
        self.takes(1, 3)
        self.write("when,c,a,b\nnoon,0.003,1.5,-2\ndusk,6000,4,5.25\n")
        self.same(self.many("x.csv:a,b,c"), self.X)
        self.same(self.many("x.csv:3,4,2"), self.X)
        self.refuses("--data x.csv", "line 2", '"noon"')
        self.refuses("--data x.csv:a,b,d", '"d"')

    def test_a_row_or_a_whole_file_can_be_a_matrix(self):
        self.takes(1, 2, 3)
        for text in ("1.5,-2,0.003,4,5.25,6000\n", "1.5,-2,0.003\n4,5.25,6000\n"):
            self.write(text)
            self.same(self.many("x.csv"), self.X[None])
        self.write("1.5,4\n-2,5.25\n0.003,6000\n")
        self.refuses("-i x.csv", "3 rows of 2")

    def test_what_is_ambiguous_names_its_option(self):
        self.takes(1, 2)
        self.write("1,234;5\n")
        self.refuses("--data x.csv", '"1,234"', "--decimal-comma")
        self.same(self.many("x.csv --decimal-comma"), np.float32([[1.234, 5]]))
        self.write("0,1\n7,8\n")
        self.refuses("--data x.csv", "--first-row")
        self.same(self.many("x.csv --first-row header"), np.float32([[7, 8]]))
        self.same(self.many("x.csv --first-row data"), np.float32([[0, 1], [7, 8]]))

    def test_faults_name_their_line(self):
        self.takes(1, 3)
        for text, words in (
            ("1,2,3\n\n4,,6\n", ["line 3", "column 2"]),
            ("1,x,3\n4,5,6\n", ["line 1", '"x"']),
            ("x,2,3\n4,5,6\n", ["line 1", '"x"']),
            ("1,2,3\n#DIV/0!,5,6\n", ["line 2", "#DIV/0!"]),
            ("a,b,c\nNA,NA,NA\n4,5,6\n", ["line 2", '"NA"']),
            ("1,2,3\n4,5\n", ["line 2"]),
            ("1,2,3\n4,inf,6\n", ["line 2", "finite"]),
            ("1.234;2,5;3\n", ["decimal mark"]),
            ("a,b,c\n", ["no numbers"]),
            ("", ["no numbers"]),
        ):
            self.write(text)
            self.refuses("--data x.csv", *words)
        self.write("1,2,3\n", "utf-16")
        self.refuses("--data x.csv", "UTF-8")

    def test_integers_must_be_whole(self):
        self.takes(1, 2, dtype="i8")
        self.write("7,-9\n")
        self.same(self.one("x.csv"), np.int64([[7, -9]]))
        self.write("7,0.5\n")
        self.refuses("-i x.csv", "0.5")


class Images(SampleTest):
    def setUp(self):
        super().setUp()
        self.rgb = self.rng.integers(0, 256, (5, 6, 3), "u1")
        write_png(self.folder / "a.png", self.rgb)

    def test_layouts_and_orders(self):
        chw = self.rgb.transpose(2, 0, 1)
        for shape, options, want in (
            ((1, 5, 6, 3), "", self.rgb[None]),
            (("N", 3, "h", "w"), "", chw[None]),
            ((3, 5, 6), "--channels bgr", chw[::-1]),
            ((1, "a", "b", "c"), "--layout hwc --channels rgb", self.rgb[None]),
        ):
            self.takes(*shape, dtype="u1")
            self.same(self.one(f"a.png {options}"), want)
        self.refuses("-i a.png", "--layout")

    def test_scaling_is_never_guessed(self):
        self.takes(1, 3, 5, 6)
        self.refuses("-i a.png", "--data-std 255")
        want = ((self.rgb - [120, 110, 100]) / [50, 60, 70]).transpose(2, 0, 1)[None]
        self.same(self.one("a.png --data-mean 120,110,100 --data-std 50,60,70"), want.astype("f4"))
        self.refuses("-i a.png --data-std 1,2", "2 channels")

    def test_grey_however_it_was_saved(self):
        grey, opaque = self.rgb[..., 0], np.full((5, 6), 255, "u1")
        for shape in ((1, 1, 5, 6), (1, 5, 6, 1), (1, 5, 6), (5, 6), (1, 30)):
            self.takes(*shape, dtype="u1")
            for saved in (
                grey,
                np.dstack([grey] * 3),
                np.dstack([grey, opaque]),
                grey * np.uint16(257),
            ):
                write_png(self.folder / "g.PNG", saved)
                self.same(self.one("g.PNG"), grey.reshape(shape))
        self.refuses("-i a.png", "--channels mono")
        brightness = self.rgb @ [0.299, 0.587, 0.114]
        np.testing.assert_allclose(
            self.one("a.png --channels mono")[0], brightness.ravel(), atol=0.51
        )
        write_png(self.folder / "g.png", np.dstack([grey, grey]))
        self.refuses("-i g.png", "transparent")

    def test_sizes(self):
        self.takes(1, 5, 2, 3, dtype="u1")
        self.refuses("-i a.png", "6 pixels wide", "--fit")
        self.same(self.one("a.png --fit crop"), self.rgb[None, :, 2:4])
        (self.folder / "o.jpg").write_bytes(ORANGE_JPEG)
        np.testing.assert_allclose(
            self.one("o.jpg --fit stretch"), np.tile(ORANGE, (1, 5, 2, 1)), atol=1
        )
        (self.folder / "o.jpg").write_bytes(ORANGE_JPEG[:40])
        self.refuses("-i o.jpg", "can't decode")


class Sounds(SampleTest):
    def setUp(self):
        super().setUp()
        self.pcm = self.rng.integers(-32768, 32768, (40, 2), "i2")
        self.left = self.pcm[:, 0].copy()
        write_wav(self.folder / "s/a.wav", self.left)

    def test_scaling_and_depth(self):
        self.takes(1, 40)
        self.refuses("-i s/a.wav", "--data-std 32768")
        write_wav(self.folder / "wide.wav", self.left.astype("i4") << 16)
        write_wav(self.folder / "twice.wav", np.stack([self.left] * 2, 1))
        for name in ("s/a.wav", "wide.wav", "twice.wav"):
            self.same(self.one(f"{name} --data-std 32768"), self.left[None] / np.float32(32768))

    def test_channels(self):
        write_wav(self.folder / "b.wav", self.pcm)
        for shape, want in (((1, 2, 40), self.pcm.T), ((1, 40, 2), self.pcm)):
            self.takes(*shape, dtype="i2")
            self.same(self.one("b.wav"), want[None])
        self.takes(40)
        self.refuses("-i b.wav --data-std 1", "--channels mono")
        self.same(self.one("b.wav --data-std 1 --channels mono"), self.pcm.mean(1, "f4"))

    def test_rates_and_lengths(self):
        self.takes(1, 50, dtype="i2")
        self.refuses("-i s/a.wav --fit pad", "--sample-rate")
        self.refuses("-i s/a.wav --sample-rate 8000", "16000 Hz", "8000")
        self.refuses("-i s/a.wav --sample-rate 16000", "--fit pad")
        self.same(
            self.one("s/a.wav --sample-rate 16000 --fit pad"), np.pad(self.left, (0, 10))[None]
        )
        self.takes(1, 40, dtype="i2")
        write_wav(self.folder / "s/b.wav", self.left, 8000)
        self.refuses("--data s", "b.wav", "8000 Hz")
        write_wav(self.folder / "s/b.wav", self.left[:0])
        self.refuses("--data s", "b.wav", "empty")
        self.takes(1, 49, 10)
        self.refuses("-i s/a.wav", "spectrogram")


class Folders(SampleTest):
    def test_files_go_in_numeric_order_and_others_are_skipped(self):
        self.takes(1, 2)
        x = self.floats(12, 2)
        (self.folder / "d").mkdir()
        self.refuses("--data d", "no samples")
        for i, row in enumerate(x):
            np.save(self.folder / f"d/{i}.npy", row)
        for name in ("README.txt", "._0.npy", "Thumbs.db"):
            (self.folder / "d" / name).write_text("no sample")
        self.same(self.many("d"), x)
        self.assertIn("d/11.npy\n", self.onnxc("run", "m.onnx", "-i", "x=d").stdout)
        self.assertGreater(self.report("bench", "m.onnx", "--data", "d")["runs"], 0)
        (self.folder / "d/cat").mkdir()
        np.save(self.folder / "d/cat/0.npy", x[0])
        self.refuses("--data d", "no label")

    def test_samples_of_many_sizes(self):
        self.takes("length")
        (self.folder / "d").mkdir()
        parts = [self.floats(length) for length in (3, 7, 2)]
        for i, part in enumerate(parts):
            np.save(self.folder / f"d/{i}.npy", part)
        for options in ("d", "d --dim length=1..8"):
            self.same(self.many(options), np.concatenate(parts))
        self.assertIn("--dim", self.onnxc("run", "m.onnx", "--data", "d").stderr)

    def test_a_state_goes_on_from_sample_to_sample(self):
        x = self.floats(4, 2)
        self.save(make_model([node("Add", ["x", "sum"], ["y"])], {"x": x[:1], "sum": x[:1]}))
        np.save(self.folder / "x.npy", x)
        self.same(self.many("x.npy --state sum=y"), x.cumsum(0))
