"""onnxc quantize: its methods, what it keeps from being ruined, and its options."""

import re

import numpy as np
import onnx
from nets import Net
from onnx import TensorProto
from onnxruntime import quantization
from quantizing import (
    QuantizeTest,
    constants_of,
    port_encoding,
    run_all,
    session_of,
    snr,
    weight_types,
)
from workspace import DIGITS_INT8, SEVEN


def perceptron():
    net = Net()
    hidden = net.Relu(net.Gemm(net.input(1, 16), net.weights(24, 16), transB=1, name="first"))
    net.output(net.Gemm(hidden, net.weights(8, 24), transB=1, name="second"))
    return net


class Methods(QuantizeTest):
    def gain(self, net, *options):
        """Decibels over ONNX Runtime's quantiser, with nothing widened."""
        self.check(net, "--min-snr=0", *options, least=0, count=99)
        feeds, fresh = iter(self.samples(net, 99)), self.samples(net, 30, first=10000)
        reader = type(
            "Reader",
            (quantization.CalibrationDataReader,),
            {"get_next": lambda _: next(feeds, None)},
        )
        path = self.folder / "peer.onnx"
        with self.assertLogs(level="WARNING"):  # it asks for preprocessing
            quantization.quantize_static(self.folder / "m.onnx", path, reader(), per_channel=True)
        return self.snr - snr(run_all(onnx.load(path), fresh)[0], run_all(net.model(), fresh)[0])

    def test_channels_are_equalised(self):
        net, sizes = Net(), np.geomspace(0.03, 1, 8).reshape(8, 1, 1, 1)
        x = net.Relu(net.Conv(net.input(1, 4, 6, 6), net.weights(8, 4, 1, 1) * sizes))
        net.output(net.Conv(x, net.weights(8, 1, 3, 3) / sizes, group=8))
        self.assertGreater(self.gain(net), 6)

    def test_a_range_is_cut_to_what_the_activation_uses(self):
        net = Net()
        net.output(net.HardSigmoid(net.MatMul(net.input(8, 4), 20 * np.eye(4))))
        constants = constants_of(self.check(net, "--min-snr=0", least=0))
        self.assertLess(
            constants["v0_0_scale"] * 255, 8
        )  # it is flat beyond 2.5, and inputs reach 60

    def test_activations_share_a_table_where_that_is_harmless(self):
        net = Net()
        x = net.input(8, 8)
        for _ in range(2):
            x = net.Tanh(net.MatMul(x, 3 * net.weights(8, 8)))
        net.output(net.MatMul(x, net.weights(8, 8)))
        constants = constants_of(
            self.check(net, "--weights=int4", "--min-snr=0", least=0, count=100)
        )
        self.assertEqual(constants["v0_0_scale"], constants["v2_0_scale"])
        self.assertEqual(constants["v1_0_scale"], constants["v3_0_scale"])

    def test_rounding_makes_up_for_its_own_error(self):
        net = Net()
        mixing, w = net.weights(24, 3).T, net.weights(8, 24).T
        x = net.input(8, 24, make=lambda normal: (normal[:, :3] @ mixing + 1).astype("f4"))
        net.output(net.MatMul(x, w))
        self.check(net, "--weights=int4", "--min-snr=0", least=0)
        scales, inputs = abs(w).max(0) / 7, np.stack([f[x] for f in self.samples(net, 30)])
        self.assertGreater(self.snr, snr(inputs @ (np.rint(w / scales) * scales), inputs @ w) + 8)


class Damage(QuantizeTest):
    def spectrogram(self):
        """Its tones are loud or faint, and the logarithm makes much of the faint ones."""
        net, angles = Net(), np.outer(np.arange(1, 9), np.arange(32)) * np.pi / 16
        x = net.input(
            1,
            1,
            96,
            make=lambda normal: (normal * 10 ** (normal.flat[0].clip(-1, 1) - 1)).astype("f4"),
        )
        real, imaginary = (net.Conv(x, f(angles)[:, None], strides=[16]) for f in (np.cos, np.sin))
        power = net.Add(net.Mul(real, real), net.Mul(imaginary, imaginary))
        bands = net.Conv(power, abs(net.weights(4, 8, 1)))
        net.output(net.Conv(net.Log(net.Add(bands, 1e-6)), net.weights(6, 4, 3), name="features"))
        return net

    def test_a_power_spectrum_is_not_ruined(self):
        self.check(self.spectrogram(), "--min-snr=0", least=-100)
        self.assertLess(self.snr, 10)
        self.check(self.spectrogram())
        self.assertRegex(self.account, r"features +integers +int8")
        self.assertIn("Conv", "+".join(self.float_layers()))

    def test_the_printed_error_is_the_real_one(self):
        net = perceptron()
        result, samples = self.check(net), self.samples(net, 40)
        printed = float(re.search(r"SNR (\S+) dB", self.account)[1])
        real = snr(run_all(result, samples)[0], run_all(net.model(), samples)[0])
        self.assertAlmostEqual(printed, real, delta=0.3)

    def test_a_higher_demand_widens_more(self):
        self.check(perceptron(), "--min-snr=0")
        self.assertNotIn("int16", self.account)
        self.check(perceptron(), "--min-snr=43", least=41, count=150)
        self.assertIn("int16", self.account)
        self.assertRegex(self.account, r"on \d\d samples that calibration did not see")

    def test_a_demand_that_only_float_meets_is_refused(self):
        net = perceptron()
        arguments = self.arguments(net.model(), self.samples(net, 8))
        self.assertIn(
            "--min-snr", self.refusal("quantize", *arguments, "--min-snr=100", "-o", "q.onnx")
        )
        self.assertFalse((self.folder / "q.onnx").exists())


class Options(QuantizeTest):
    def test_exclude(self):
        net = perceptron()
        constants = constants_of(self.check(net, "--exclude", "first"))
        np.testing.assert_array_equal(constants["c0"], net.constants["c0"])
        self.assertNotIn("c1", constants)

    def test_the_same_input_gives_the_same_bytes(self):
        self.assertEqual(self.check(perceptron()), self.check(perceptron()))

    def test_integer_inputs_and_outputs(self):
        net = perceptron()
        samples, (name,) = self.samples(net, 40), net.outputs
        for given, taken in (("int8", "uint8"), ("uint8", "int16"), ("int16", "int8")):
            with self.subTest(given=given, taken=taken):
                result = self.quantize(
                    *self.arguments(net.model(), samples),
                    f"--input-type={given}",
                    f"--output-type={taken}",
                )
                scale, zero = port_encoding(self.account, "x0")
                limits = np.iinfo(given)
                codes = [
                    {
                        "x0": (np.rint(f["x0"] / scale) + zero)
                        .clip(limits.min, limits.max)
                        .astype(given)
                    }
                    for f in samples
                ]
                (got,), (scale, zero) = run_all(result, codes), port_encoding(self.account, name)
                self.assertEqual((got.dtype, result.graph.output[0].name), (taken, name))
                self.assertGreater(
                    snr((got.astype("f4") - zero) * scale, run_all(net.model(), samples)[0]), 25
                )
                self.onnxc("q.onnx", "-o", "q.c")
                self.assertNotRegex((self.folder / "q.c").read_text(), r"\bfloat\b(?!\.h)")

    def test_camera(self):
        for pads, mean, std, is_last in (
            (0, [120, 60, 150], [58, 40, 70], False),
            (1, [120, 60, 150], [58, 40, 70], True),
            (1, [127.5], [127.5], False),
        ):
            with self.subTest(pads=pads, mean=mean):
                net, shape = Net(), (1, 6, 6, 3) if is_last else (1, 3, 6, 6)
                x = net.input(*shape)
                x = net.Transpose(x, perm=[0, 3, 1, 2]) if is_last else x
                net.output(net.Conv(x, net.weights(4, 3, 3, 3), pads=[pads] * 4))
                pixels = self.rng.integers(0, 256, (20, *shape), "u1")
                m, s = (np.reshape(v, -1 if is_last else (-1, 1, 1)) for v in (mean, std))
                samples = [{"x0": ((p - m) / s).astype("f4")} for p in pixels]
                numbers = [
                    f"--pixel-{k}={','.join(map(str, v))}"
                    for k, v in (("mean", mean), ("std", std))
                ]
                result = self.quantize(
                    *self.arguments(net.model(), samples), "--input-type=uint8", *numbers
                )
                got, want = (
                    run_all(result, [{"x0": p} for p in pixels]),
                    run_all(net.model(), samples),
                )
                self.assertGreater(snr(got[0], want[0]), 33)
                subtracts = any(n.op_type == "Add" for n in result.graph.node)
                self.assertEqual(subtracts, bool(pads) and len(mean) > 1)

    def test_state_is_fed_back_and_kept_in_integers(self):
        net = Net()
        x, packed = net.input(1, 1, 4), net.input(2, 1, 8)
        h, c = net.Split(packed, num_outputs=2, outputs=2)
        w, r = (net.weights(32, n)[None] for n in (4, 8))
        _, h, c = net.LSTM(x, w, r, "", "", h, c, hidden_size=8, outputs=3)
        net.output(net.MatMul(h, net.weights(3, 8).T))
        net.output(state := net.Concat(h, c, axis=0))
        model, steps = net.model(), self.samples(net, 60)
        name, data, _ = self.arguments(model, steps)
        result = self.quantize(name, data, f"--state={packed}={state}")
        code = result.graph.input[1].type.tensor_type.elem_type
        self.assertIn(code, (TensorProto.INT8, TensorProto.INT16))
        self.assertEqual(port_encoding(self.account, packed), port_encoding(self.account, state))

        def follow(m, kept):
            session = session_of(m)
            for feeds in steps:
                y, kept = session.run(None, {x: feeds[x], packed: kept})
                yield y

        zeros = np.zeros((2, 1, 8), onnx.helper.tensor_dtype_to_np_dtype(code))
        self.assertGreater(
            snr(np.stack([*follow(result, zeros)]), np.stack([*follow(model, zeros.astype("f4"))])),
            24,
        )
        self.assertEqual((self.float_layers(), weight_types(result)), ([], {"INT8"}))

    def test_refusals(self):
        net = perceptron()
        arguments = ["quantize", *self.arguments(net.model(), self.samples(net, 8)), "-o", "q.onnx"]
        for options, words in (
            ("--exclude=third", '"third"'),
            ("--pixel-std=255", "--input-type uint8"),
            ("--pixel-std=255 --input-type=uint8", "pixels from"),
            ("--input-type=int8 --min-snr=60", 'input "x0" alone'),
            ("--exclude=Gemm", "no layer"),
        ):
            with self.subTest(options):
                self.assertIn(words, self.refusal(*arguments, *options.split()))
        self.assertIn(
            "quantised already",
            self.refusal("quantize", DIGITS_INT8, "--data", SEVEN, "-o", "q.onnx"),
        )
