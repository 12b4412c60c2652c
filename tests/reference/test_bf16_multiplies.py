"""Products in bf16 agree with numpy: as twins under libtcc, and as AVX-512 BF16 where it runs."""

import re
from itertools import count

import numpy as np
from attention_forms import FORMS
from bf16_layers import Product, model_of, rounded
from harness import (
    ROUNDS,
    ModelTest,
    assert_close,
    generate,
    make_model,
    node,
    run_onnxc,
    run_ort,
    write_case,
)
from machines import Host
from machines.cases import check_model, run_model
from machines.tools import require
from ml_dtypes import bfloat16
from nets import Net, check_run
from test_narrow_attention import NarrowNet, assert_rounded_alike, narrow_and_spelled_out
from workspace import WorkspaceTest

TARGET = "x86-avx512+bf16"
EXACT = ["--target", TARGET]
COMPUTE = ["--compute", "bf16"]
ROUNDING = [*EXACT, *COMPUTE]
TOLERANCES = {"rtol": 1e-4, "atol": 2e-5}  # of float32's sums; rounding to bf16 is 100 times that
FLAGS = "-march=skylake-avx512 -mavx512bf16"
BUILDS = [
    Host("gcc -O0", TARGET),
    Host("gcc -O1 -march=skylake-avx512", TARGET, "env"),
    Host(f"gcc -O2 {FLAGS}", TARGET, "env"),
    Host(f"clang-19 -O2 {FLAGS}", TARGET, "env"),
]
LEAST_NORMAL = 2.0**-126


def uses_bf16(model, options):
    return re.search(r"\bbf16_[a-z]+_\d+\(", generate(model, options)) is not None


def narrow_product(seed):
    """Some have subnormal inputs, and some tiny weights."""
    return Product(seed, is_narrow=True, exponent=[0, -124, 0, -60, 124][seed % 5])


class Sweep(ModelTest):
    def check(self, layer, options, shapes=None):
        """Returns whether the layer multiplies in bf16, which the cost model decides."""
        model, feeds = model_of([layer], shapes)
        is_used = uses_bf16(model, options)
        (got,) = run_onnxc(model, feeds, [*options, "--io-in-arena"])
        np.testing.assert_allclose(got, layer.expected(is_used), **TOLERANCES, err_msg=str(layer))
        return is_used

    def test_float_layers_with_the_option(self):
        used = [self.check(Product(seed), ROUNDING) for seed in range(40 * ROUNDS)]
        self.assertGreater(np.mean(used), 0.6)

    def test_bf16_layers_without_it_keep_their_subnormals(self):
        layers = [narrow_product(seed) for seed in range(100, 100 + 40 * ROUNDS)]
        used = {layer.exponent for layer in layers if self.check(layer, EXACT)}
        self.assertLessEqual({0, -60, -124}, used)

    def test_sizes_left_to_run_time(self):
        used = []
        for seed in range(200, 200 + 24 * ROUNDS):
            layer = narrow_product(seed) if seed % 2 else Product(seed)
            name, x = next(iter(layer.feeds.items()))
            axis = layer.pick(layer.open_axes)
            shapes = {name: [*x.shape[:axis], "size", *x.shape[axis + 1 :]]}
            options = [*(EXACT if seed % 2 else ROUNDING), f"--dim=size=1..{x.shape[axis] + 7}"]
            used.append(self.check(layer, options, shapes))
        self.assertGreater(np.mean(used), 0.5)

    def test_compiled(self):
        seeds = count(1000)
        for host in BUILDS * ROUNDS:
            for make, options in (Product, COMPUTE), (narrow_product, []):
                layers = [make(next(seeds)) for _ in range(4)]
                with self.subTest(str(host), first=layers[0].name):
                    host.require()
                    used = [uses_bf16(model_of([one])[0], [*EXACT, *options]) for one in layers]
                    wanted = list(map(Product.expected, layers, used))
                    model, feeds = model_of(layers)
                    check_model(host, model, [(feeds, wanted)], options, **TOLERANCES)


def flushed(x):
    return np.where(abs(x) < LEAST_NORMAL, np.copysign(0, x), x)


def as_the_instructions(x, w):
    """x @ w by Intel's definitions of vcvtne2ps2bf16 and vdpbf16ps."""
    x, w = rounded(flushed(x)), rounded(flushed(w))
    sums = np.zeros((len(x), w.shape[1]))
    with np.errstate(all="ignore"):
        for k in range(len(w)):
            sums = flushed(sums + np.outer(x[:, k ^ 1], w[k ^ 1])).astype("f4").astype("f8")
    return sums.astype("f4")


class Edges(ModelTest):
    def dense(self, x, w):
        return make_model([node("MatMul", ["x", "w"], ["y"])], {"x": x}, constants={"w": w})

    def test_every_build_gives_the_instructions_bits(self):
        x = self.floats(24, 64) * np.float32(2.0) ** np.float32([0, -115, -121, -127] * 6)[:, None]
        x[0, 3], x[4, 8], x[8, :2] = np.nan, -np.inf, [1 + 2**-8, 1 + 3 * 2**-8]
        w = self.floats(64, 48) * np.float32([1, 2**-5, 2**20] * 16)
        model, want = self.dense(x, w), as_the_instructions(x, w)
        np.testing.assert_array_equal(run_onnxc(model, {"x": x}, ROUNDING)[0], want)
        for host in BUILDS:
            with self.subTest(str(host)):
                (got,) = run_model(host, model, {"x": x}, [want], COMPUTE)
                np.testing.assert_array_equal(got, want)

    def test_subnormal_results_are_kept_by_default(self):
        for x_scale, w_scale, bias in (2**-70, 2**-62, 0), (2**-100, 2**-32, 0), (0, 1, 2**-130):
            x = (self.floats(20, 64) * np.float32(x_scale)).astype(bfloat16)
            w = (self.floats(64, 48) * np.float32(w_scale)).astype(bfloat16)
            constants = {"w": w, "b": np.full(48, bias, bfloat16)}
            model = make_model(
                [node("Gemm", ["x", "w", "b"], ["y"])], {"x": x}, constants=constants
            )
            self.assertEqual(uses_bf16(model, EXACT), w_scale > 2**-56)
            want = (x.astype("f8") @ w.astype("f8") + bias).astype(bfloat16)
            assert_close(run_onnxc(model, {"x": x}, EXACT)[0], want, rtol=2**-7, atol=2**-133)

    def test_float_models_need_the_option(self):
        model = self.dense(self.floats(20, 64), self.floats(64, 48))
        self.assertTrue(uses_bf16(model, ROUNDING))
        self.assertTrue(uses_bf16(model, [*ROUNDING, "--store-weights", "bf16"]))
        for options in (
            EXACT,
            [*EXACT, "--store-weights", "bf16"],
            [*ROUNDING, "--store-weights=int8"],
        ):
            self.assertFalse(uses_bf16(model, options), options)

    def test_integer_operators_stay_exact(self):
        n = Net()
        a, b = (
            n.input(*s, make=lambda x: (x * 99).astype("i2").astype("u1"))
            for s in [(40, 64), (64, 48)]
        )
        n.output(n.MatMulInteger(a, b, np.uint8(255)))
        x = n.input(1, 32, 9, 9, make=lambda x: (x * 99).astype("i2").astype("u1"))
        n.output(n.ConvInteger(x, n.rng.integers(0, 256, (48, 32, 3, 3), "u1"), np.uint8(3)))
        check_run(n, ROUNDING)

    def test_a_depth_left_to_run_time(self):
        n = Net(depth=[70, 33, 1, 0], columns=[50, 16, 3, 5])
        x, w = n.input(40, "depth"), n.input("depth", "columns")
        n.output(n.MatMul(x, w))
        self.assertTrue(uses_bf16(n.model(), [*ROUNDING, *n.bounds()]))

        def product(_, feeds):
            return [(rounded(feeds[x]) @ rounded(feeds[w])).astype("f4")]

        check_run(n, ROUNDING, product, **TOLERANCES)

    def test_threads_change_no_bit(self):
        n = Net()
        n.output(n.MatMul(n.input(64, 128), n.weights(128, 384)))
        n.output(FORMS[0](n, 64, 48, 32))
        options = [*ROUNDING, "--threads=2"]
        self.assertGreaterEqual(n.source(*options).count("OX_PARALLEL(2, "), 2)
        alone = run_onnxc(n.model(), n.feeds(), [*ROUNDING, "--cc=gcc -O0"])
        shared = run_onnxc(n.model(), n.feeds(), [*options, "--cc=gcc -O0"])
        np.testing.assert_equal(shared, alone)


def attention_in_bf16(q, k, v):
    scores = rounded(q) @ rounded(k).mT
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return rounded(powers) @ rounded(v) / powers.sum(-1, keepdims=True)


def on_rounded_inputs(model, feeds):
    floats = {name: rounded(x).astype("f4") for name, x in feeds.items() if x.dtype == "f4"}
    return run_ort(model, feeds | floats)


class Attention(ModelTest):
    def outputs(self, n, like, options):
        """Under libtcc, and then from each build."""
        self.assertIn("bf16_attention_", n.source(*EXACT, *options))
        yield lambda: run_onnxc(n.model(), n.feeds(), [*EXACT, *options])
        for host in BUILDS:
            yield lambda host=host: run_model(host, n.model(), n.feeds(), like, options)

    def test_both_products_round_their_operands(self):
        n, wanted = Net(), []
        for queries, keys, size in (32, 21, 16), (17, 40, 33), (70, 9, 48):
            q, k, v = n.input(2, queries, size), n.input(2, keys, size), n.input(2, keys, size + 3)
            n.output(n.MatMul(n.Softmax(n.MatMul(q, n.Transpose(k, perm=[0, 2, 1]))), v))
            wanted.append(attention_in_bf16(*map(n.feeds().get, [q, k, v])).astype("f4"))
        for build, run in enumerate(self.outputs(n, wanted, COMPUTE)):
            with self.subTest(build=build):
                for got, want in zip(run(), wanted, strict=True):
                    # A few powers round the other way, each by up to 2^-8 of itself.
                    self.assertLess(np.mean(abs(got - want) > 2e-5), 0.05)
                    assert_close(got, want, rtol=0, atol=2**-8 * abs(want).max())

    def test_every_form_at_run_time_sizes(self):
        for form in FORMS[:-1]:  # the last has no rows of features to pair
            with self.subTest(form.__name__):
                n = Net(length=[35, 2])
                n.output(form(n, "length", "length", 18))
                self.assertIn("bf16_attention_", n.source(*ROUNDING))
                check_run(n, ROUNDING, on_rounded_inputs, rtol=0, atol=0.02)

    def test_bf16_models_need_no_option_and_keep_their_subnormals(self):
        def scaled(n, scale):
            q = n.input(2, 40, 32, make=lambda normal: normal * scale / 4)
            k = n.input(2, 21, 32, make=lambda normal: normal / scale)
            v = n.input(2, 21, 18, make=lambda normal: normal * scale)
            return n.MatMul(n.Softmax(n.MatMul(q, n.Transpose(k, perm=[0, 2, 1]))), v)

        for scale in 1.0, 2.0**-125:
            n, reference = narrow_and_spelled_out(scaled, bfloat16, scale)
            (want,) = run_ort(reference.model(), reference.feeds())
            for build, run in enumerate(self.outputs(n, [want.astype(bfloat16)], [])):
                with self.subTest(scale=scale, build=build):
                    assert_rounded_alike(run()[0], want, "")


class Intrinsics(WorkspaceTest):
    def test_they_compile_where_they_can_not_run(self):
        n = NarrowNet(bfloat16)
        n.output(n.MatMul(FORMS[0](n, 33, 21, 18), n.weights(42, 48)))
        for host, options in zip(BUILDS[1:], [[], COMPUTE, []], strict=True):
            with self.subTest(str(host)):
                require(host.compiler.split()[0])
                source = n.source(*EXACT, *options)
                self.assertRegex(source, r"(?s)bf16_attention_1.*bf16_dense_1")
                self.onnxc(self.save(n.model()), "-o", "m.c", *EXACT, *options)
                self.tool(*host.command().split(), "-fsyntax-only", "m.c")


class Commands(WorkspaceTest):
    def setUp(self):
        super().setUp()
        self.x, self.w = self.floats(1, 20, 64), self.floats(64, 48)
        nodes = [node("MatMul", ["x", "w"], ["y"])]
        self.model = make_model(nodes, {"x": self.x}, constants={"w": self.w})
        self.exact = self.x.astype("f8") @ self.w
        self.error = rounded(self.x) @ rounded(self.w) - self.exact

    def test_verify_shows_the_error(self):
        write_case(self.folder, self.model, [({"x": self.x}, [self.exact.astype("f4")])], atol=1)
        shown = re.search(r"largest error (\S+)", self.onnxc("verify", ".", *ROUNDING).stdout)
        self.assertAlmostEqual(float(shown[1]) / abs(self.error).max(), 1, delta=0.01)

    def test_eval_shows_the_noise_in_all_and_by_layer(self):
        np.save(self.folder / "x.npy", self.x)
        path = self.save(self.model)
        scores = self.report("eval", path, "--data", "x.npy", "--against", path, *ROUNDING)
        want = 10 * np.log10(np.sum(self.exact**2) / np.sum(self.error**2))
        for found in scores, scores["layers"][0]:
            self.assertAlmostEqual(found["snr_db"], want, delta=0.1)

    def test_a_note_says_when_the_option_changes_nothing(self):
        for options, words in (
            (["--target", "x86-avx512"], "changes nothing on target x86-avx512,"),
            (["--target", "cortex-m4"], "changes nothing on target cortex-m4,"),
            ([*EXACT, "--optimize", "ram"], "changes nothing without --optimize speed"),
        ):
            self.assertIn(
                words, self.onnxc("info", self.save(self.model), *options, *COMPUTE).stderr
            )
            self.assertEqual(
                generate(self.model, [*options, *COMPUTE]), generate(self.model, options)
            )
        self.assertEqual(self.onnxc("info", "m.onnx", *ROUNDING).stderr, "")
