"""What --stream does with particular models, what it says about them, and what it refuses."""

import json
import unittest

import numpy as np
import onnx
from harness import (
    ROOT,
    assert_close,
    generate,
    make_model,
    run_onnxc,
    run_ort,
    run_reference,
    write_case,
)
from nets import Net
from workspace import WorkspaceTest


def model_of(net, outputs, **inputs):
    """Each input is given by its shape, in which a name is an open axis."""
    feeds = {name: np.zeros(1, "f4") for name in inputs}
    return make_model(net.nodes, feeds, outputs, net.constants, 20, inputs)


def two_convolutions(pads=(0, 0), stride=1, length="time"):
    net = Net()
    x = net.Conv("x", net.weights(4, 2, 3), pads=pads, strides=[stride])
    y = net.Conv(net.Relu(x), net.weights(3, 4, 3), pads=pads, dilations=[2])
    return model_of(net, [y], x=[1, 2, length])


class StreamingTest(WorkspaceTest):
    def assert_streams(self, model, feeds, *streams, frames, axis=-1):
        options = [word for stream in streams for word in ("--stream", stream)]
        got, want = run_onnxc(model, feeds, options)[0], run_ort(model, feeds)[0]
        assert_close(got, want.take(range(frames), axis), atol=1e-4)

    def test_look_ahead_makes_the_output_late_and_silent_until_then(self):
        model, x = two_convolutions(pads=(1, 1)), self.floats(1, 2, 12)
        self.onnxc(self.save(model), "--stream", "x:2=1")
        hops = ", ".join(str(float(value)) for value in x[0].T.flat)
        printed = self.run_main(
            f"static const float x[] = {{{hops}}}; float y[3];"
            'printf("%d ", M_DELAY);'
            "for (int round = 0; round < 2; round++, m_reset())"
            'for (int t = 0; t < 12; t++) { m_run(x + 2 * t, y); printf("%f ", y[0]); }',
            "m.c",
        )
        want = np.concatenate([np.zeros(4), run_ort(model, {"x": x})[0][0, 0, :8]])
        self.assertEqual(printed[0], 4)
        np.testing.assert_allclose(printed[1:], np.tile(want, 2), atol=1e-5)

    def test_stft_with_and_without_centring(self):
        for centred, frames in [(False, 17), (True, 18)]:
            net = Net()
            x = net.Pad("x", [0, 16, 0, 16], mode="reflect") if centred else "x"
            spectrum = net.STFT(net.Unsqueeze(x, [2]), 8, np.hanning(32), 32)
            model = model_of(net, [net.ReduceSumSquare(spectrum, [3], keepdims=0)], x=[1, "time"])
            self.assert_streams(model, {"x": self.floats(1, 160)}, "x:1=16", frames=frames, axis=1)

    def test_inputs_of_two_rates_on_one_clock(self):
        net = Net()
        fast = net.Conv("sound:0", net.weights(2, 1, 6), strides=[4], pads=[2, 0])
        y = net.Mul(net.Add(fast, "motion"), "gain")
        shapes = {"sound:0": [1, 1, "samples"], "motion": [1, 2, "frames"], "gain": [2, 1]}
        model = model_of(net, [y], **shapes)
        feeds = {"sound:0": self.floats(1, 1, 48), "motion": self.floats(1, 2, 12)}
        feeds["gain"] = self.floats(2, 1)
        self.assert_streams(model, feeds, "sound:0:2=8", "motion:-1=2", frames=12)

    def test_the_last_state_and_the_last_frame_are_those_so_far(self):
        net = Net()
        weights, first = [net.weights(1, 9, 2), net.weights(1, 9, 3)], "first"
        steps, last = net.GRU("x", *weights, "", "", first, hidden_size=3, outputs=2)
        model = model_of(net, [last, net.Gather(steps, -1)], x=["time", 1, 2], first=[1, 1, 3])
        feeds = {"x": self.floats(10, 1, 2), "first": self.floats(1, 1, 3)}
        self.assert_matches(model, feeds, ["--stream", "x:0=2"])

    def test_a_quantised_recurrence_gives_the_same_bits(self):
        net = Net()
        y = net.GRU("x", net.weights(1, 24, 4), net.weights(1, 24, 8), hidden_size=8)
        signals = self.floats(12, 20, 1, 4)
        np.save(self.folder / "x.npy", signals)
        name = self.save(model_of(net, [y], x=["time", 1, 4]))
        self.onnxc("quantize", name, "--data", "x.npy", "-o", "q.onnx")
        model, feeds = onnx.load(self.folder / "q.onnx"), {"x": signals[0]}
        for stream in ["x:0=1", "x:0=4"]:
            got = run_onnxc(model, feeds, ["--stream", stream])
            np.testing.assert_array_equal(got, run_onnxc(model, feeds))

    def test_a_window_computes_each_frame_once(self):
        name = self.save(two_convolutions(length=100))
        report = self.report("info", name, "--stream", "x:2=1")
        self.assertEqual((report["macs"], report["recomputed"]), (4 * 2 * 3 + 3 * 4 * 3, []))

    def test_causal_padding_is_streamed_where_no_output_sees_it(self):
        net = Net()
        x = net.Conv("x", net.weights(4, 2, 3), pads=[2, 0])
        x = net.Conv(net.Relu(x), net.weights(3, 4, 3), pads=[4, 0], dilations=[2])
        model = model_of(net, [net.Gather(x, -1, axis=2)], x=[1, 2, 50])
        self.assertEqual(self.report("info", self.save(model), "--stream", "x:2=1")["macs"], 60)

    def test_info_says_what_is_recomputed_and_why(self):
        name = self.save(two_convolutions(pads=(1, 1), length=40))
        text = self.onnxc("info", name, "--stream", "x:2=1").stdout
        self.assertRegex(text, r"Recomputed.*node 0 \(Conv.*\n.*padding in time")

    def test_a_bad_hop_is_told_the_good_ones(self):
        for length in ["time", 100]:
            name = self.save(two_convolutions(stride=3, length=length))
            message = self.refusal(name, "--stream", "x:2=7")
            self.assertIn("use a multiple of 3, such as 6 or 9", message)

    def test_a_stride_does_not_count_in_a_layer_that_is_recomputed(self):
        model = two_convolutions(pads=(1, 1), stride=3, length=30)
        x = self.floats(1, 2, 30)
        [got] = run_onnxc(model, {"x": x}, ["--stream", "x:2=2"])
        assert_close(got[-1], run_ort(model, {"x": x})[0])

    def test_what_needs_the_whole_of_an_endless_signal_is_refused(self):
        def backwards(net):
            weights = net.weights(1, 2, 2), net.weights(1, 2, 2)
            return net.RNN("x", *weights, hidden_size=2, direction="reverse")

        def length(net):
            return net.Cast(net.Gather(net.Shape("x"), 0), to=1)

        cases = [
            (lambda net: net.Sub("x", net.ReduceMean("x", [0])), "whole length of time"),
            (backwards, "backwards"),
            (lambda net: net.Slice("x", [0], [40], [0]), "fixed stretch"),
            (lambda net: net.Div("x", length(net)), "length of the signal"),
            (lambda net: net.Mul("x", net.Gather("x", -1)), "only the end decides"),
        ]
        for build, words in cases:
            net = Net()
            name = self.save(model_of(net, [build(net)], x=["time", 1, 2]))
            message = self.refusal(name, "--stream", "x:0=1")
            self.assertIn(words, message)
            self.assertIn("give the axis a length with --dim", message)
            self.onnxc(name, "--stream", "x:0=1", "--dim", "time=64")

    def test_mistakes_in_the_option(self):
        name = self.save(two_convolutions())
        self.assertIn("INPUT:AXIS=HOP", self.refusal(name, "--stream", "x=4", status=2))
        self.assertIn('the inputs are: "x"', self.refusal(name, "--stream", "y:2=4"))
        self.assertIn("has 3 axes", self.refusal(name, "--stream", "x:3=4"))

    def test_verify_takes_whole_signals_and_single_hops(self):
        model, x = two_convolutions(pads=(2, 1)), self.floats(1, 2, 20)
        [y] = run_ort(model, {"x": x})
        write_case(self.folder / "whole", model, [({"x": x}, [y])] * 2)
        late = np.concatenate([np.zeros((1, 3, 2), "f4"), y], 2)
        hops = [({"x": x[..., t : t + 2]}, [late[..., t : t + 2]]) for t in range(0, 20, 2)]
        write_case(self.folder / "hops", model, hops)
        self.onnxc("verify", "whole", "hops", "--stream", "x:2=2")
        y[0, 0, 9] += 1
        write_case(self.folder / "whole", model, [({"x": x}, [y])])
        self.onnxc("verify", "whole", "--stream", "x:2=2", status=1)

    def test_verify_takes_a_window_that_is_no_whole_number_of_hops(self):
        model, x = two_convolutions(length=30), self.floats(1, 2, 30)
        write_case(self.folder / "case", model, [({"x": x}, run_ort(model, {"x": x}))])
        self.onnxc("verify", "case", "--stream", "x:2=4")

    def test_eval_scores_the_last_window_of_each_signal(self):
        net = Net()
        y = net.ReduceMean(net.Conv("x", net.weights(3, 2, 3)), [2], keepdims=0)
        model, signals = model_of(net, [y], x=[1, 2, 12]), self.floats(20, 1, 2, 30)
        np.save(self.folder / "x.npy", signals)
        labels = [run_ort(model, {"x": x[..., -12:]})[0].argmax() for x in signals]
        np.save(self.folder / "labels.npy", labels)
        data = ["--data", "x.npy", "--labels", "labels.npy", "--stream", "x:2=2"]
        self.assertEqual(self.report("eval", self.save(model), *data)["accuracy"], 1)

    def test_a_history_of_dequantised_values_holds_the_integers(self):
        net = Net()
        y = net.ReduceMax(net.Sin(net.CumSum(net.DequantizeLinear("x", 0.1), 1)), [1])
        model = make_model(net.nodes, {"x": np.zeros((1, 100), "i1")}, [y], net.constants)
        self.assertIn("int8_t history_1[100]", generate(model, ["--stream", "x:1=1"], "model.h"))

    def test_histories_of_narrow_types(self):
        def delayed_sum(net, x):
            padded = net.Pad(x, [0, 0, 300, 0, 0, 0])
            return net.Add(x, net.Slice(padded, [0], [-300], [2]))

        x = {"x": self.floats(1, 3, 400)}
        for code in [onnx.TensorProto.INT4, onnx.TensorProto.FLOAT16]:
            net = Net()
            if code == onnx.TensorProto.INT4:
                narrow = net.DequantizeLinear(net.QuantizeLinear("x", 0.5, output_dtype=code), 0.5)
                y = delayed_sum(net, narrow)
            else:
                y = net.Cast(delayed_sum(net, net.Cast("x", to=code)), to=1)
            model = make_model(net.nodes, x, [y], net.constants, shapes={"x": [1, 3, "time"]})
            self.assert_matches(model, x, ["--stream", "x:2=1"], oracle=run_reference, atol=1e-3)

    def test_the_sample_spots_its_words(self):
        sample = ROOT / "samples/spotter"
        (self.folder / "words.wav").symlink_to(sample / "words.wav")
        self.onnxc(sample / "spotter.onnx", "-o", "spotter.c", "--stream", "pcm:1=160")
        printed = self.build_and_run(sample / "main.c", "spotter.c", "-I.")
        self.assertEqual(printed.split()[2::3], ["yes", "stop", "no", "go"])

    def test_bench_accounts_for_every_instruction(self):
        options = ["--stream", "x:2=1", "--board", "mps2-an386", "--json"]
        report = json.loads(self.onnxc("bench", self.save(two_convolutions()), *options).stdout)
        in_layers = sum(layer["instructions"] for layer in report["layers"])
        self.assertGreater(report["other_instructions"], 0)
        self.assertEqual(in_layers + report["other_instructions"], report["instructions"])


if __name__ == "__main__":
    unittest.main()
