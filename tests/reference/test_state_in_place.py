"""A state grows where it lies, and a call that fails leaves it as it was."""

import unittest

import numpy as np
from harness import assert_close, make_model, node, run_onnxc, run_ort
from nets import Net
from workspace import WorkspaceTest, c_array

CACHE = ["--dim", "past=0..15", "--state", "past.*=present.*"]


def decoder():
    """Attention over two caches. A second token is looked up last, so a call can fail late."""
    net = Net()
    new = net.Gather(net.weights(5, 3, 1, 8), "token")
    net.nodes.append(appended("key", new))
    net.nodes.append(appended("value", net.Sin(new)))
    scores = net.Softmax(net.MatMul(new, net.Transpose("present.key", perm=[0, 1, 3, 2])))
    total = net.ReduceSum(net.MatMul(scores, "present.value"), keepdims=0)
    late = net.Add(net.Cast(net.Less(total, -1e9), to=7), "other")
    y = net.Add(total, net.Gather(net.weights(5), late))
    feeds = {"token": np.zeros(1, "i8"), "other": np.zeros(1, "i8")}
    feeds |= {f"past.{name}": np.zeros((1, 3, 0, 8), "f4") for name in ["key", "value"]}
    shapes = {name: [1, 3, "past", 8] for name in feeds if "." in name}
    outputs = [y, "present.key", "present.value"]
    return make_model(net.nodes, feeds, outputs, net.constants, shapes=shapes), feeds


def appended(name, new):
    return node("Concat", [f"past.{name}", new], [f"present.{name}"], axis=2)


class StateInPlaceTest(WorkspaceTest):
    def test_a_cache_takes_its_size_once(self):
        report = self.report("info", self.save(decoder()[0]), *CACHE)
        cache_bytes = 2 * 3 * 16 * 8 * 4
        self.assertEqual(report["state_bytes"], cache_bytes + 4)
        self.assertLess(report["arena_bytes"], cache_bytes / 4)

    def test_a_call_that_fails_after_appending_changes_nothing(self):
        model, feeds = decoder()
        tokens, want = [3, 1, 4, 1, 0, 2], []
        for token in tokens:
            feeds["token"] = np.array([token])
            y, feeds["past.key"], feeds["past.value"] = run_ort(model, feeds)
            want += [2, y[0]]
        self.onnxc(self.save(model), *CACHE)
        printed = self.run_main(
            "int64_t wrong = 2, right = 0, outside = 9; float y;"
            "for (int i = 0; i < 6; i++) {"
            'printf("%d ", m_run(&wrong, &outside, &y));'
            'm_run(&tokens[i], &right, &y); printf("%f ", y); }',
            "m.c",
            before=c_array("int64_t", "tokens", np.array(tokens)),
        )
        np.testing.assert_allclose(printed, want, atol=1e-4)

    def test_run_takes_and_gives_a_cache_as_the_model_has_it(self):
        model, feeds = decoder()
        feeds |= {"past.key": self.floats(1, 3, 4, 8), "past.value": self.floats(1, 3, 4, 8)}
        self.assert_matches(model, feeds, CACHE)

    def test_a_pattern_that_matches_nothing_is_refused(self):
        message = self.refusal(self.save(decoder()[0]), "--state", "cache*=present*")
        self.assertIn("matches no input", message)

    def test_a_failed_hop_leaves_a_stream_as_it_was(self):
        net = Net()
        x = net.Conv("x", net.weights(2, 2, 3), pads=[2, 0])
        x = net.ReduceSum(net.Conv(x, net.weights(1, 2, 2), dilations=[40], pads=[40, 0]), [1])
        late = net.Add(net.Cast(net.Less(x, -1e9), to=7), "index")
        y = net.Add(x, net.Gather(np.zeros(1), late))
        feeds = {"x": self.floats(1, 2, 100), "index": np.zeros(1, "i8")}
        model = make_model(net.nodes, feeds, [y], net.constants, shapes={"x": [1, 2, "time"]})
        self.onnxc(self.save(model), "--stream", "x:2=1")
        printed = self.run_main(
            "int64_t inside = 0, outside = 9; float y, noise[] = {5, 5};"
            "for (int t = 0; t < 100; t++) {"
            "if (m_run(noise, &outside, &y) != M_ERROR_INDEX) return 1;"
            'm_run(x + 2 * t, &inside, &y); printf("%f ", y); }',
            "m.c",
            before=c_array("float", "x", feeds["x"][0].T),
        )
        np.testing.assert_allclose(printed, run_ort(model, feeds)[0].flat, atol=1e-4)

    def test_a_float_state_between_quantisers_is_kept_in_integers(self):
        net = Net()
        scale = 0.25, np.int8(-3)
        total = net.Add(net.DequantizeLinear(net.QuantizeLinear("h", *scale), *scale), "x")
        following = net.DequantizeLinear(net.QuantizeLinear(total, *scale), *scale)
        feeds = {"x": self.floats(6), "h": self.floats(6)}
        model = make_model(net.nodes, feeds, [net.Neg(total), following], net.constants)
        options = ["--state", f"h={following}"]
        self.assertEqual(self.report("info", self.save(model), *options)["state_bytes"], 6)
        for got, want in zip(run_onnxc(model, feeds, options), run_ort(model, feeds), strict=True):
            assert_close(got, want)


if __name__ == "__main__":
    unittest.main()
