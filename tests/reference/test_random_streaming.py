"""A streamed build gives what the model gives for the whole signal, or for each window.

Floats are compared with ONNX Runtime. Integers must equal the build that is not streamed, bit for
bit, and test_integer_kernels.py ties that one to ONNX's definition.
"""

import shutil
import unittest

import numpy as np
from harness import ROUNDS, STRICT_CC, assert_close, generate, run_onnxc, run_ort
from temporal_networks import TemporalNet
from workspace import WorkspaceTest

TARGETS = ["generic", "cortex-m4", "cortex-m0", "cortex-m55", "x86-avx2", "aarch64"]
GOALS = [[], [], ["--optimize", "ram"], ["--optimize", "flash"], ["--io-in-arena"]]

# Keeps the latest window itself, and every so often compares the two builds.
ENDURANCE = """
static int8_t window[WHOLE_X_COUNT], hop[STREAM_X_COUNT];
static int8_t want[OUTPUT_COUNT], got[OUTPUT_COUNT];
uint32_t noise = 1;
int compared = 0, wrong = 0, changed = 0;

for (int call = 1; call <= 1000000; call++) {
    for (int c = 0; c < STREAM_X_COUNT; c++) {
        noise = noise * 1664525 + 1013904223;
        hop[c] = (int8_t)(noise >> 24);
        memmove(window + c * FRAMES, window + c * FRAMES + 1, FRAMES - 1);
        window[c * FRAMES + FRAMES - 1] = hop[c];
    }
    wrong += stream_run(hop, got) != 0;
    if (call % 9973 == 0 || call == 1000000) {
        changed += memcmp(want, got, sizeof got) != 0;
        wrong += whole_run(window, want) != 0 || memcmp(want, got, sizeof got) != 0;
        compared++;
    }
}
printf("%d %d %d", compared, wrong, changed);
"""


class RandomStreamingTest(WorkspaceTest):
    def check(self, net, options):
        model, batch = net.onnx_model(), net.pick(1, 1, 2)
        hop = net.stride * net.pick(1, 1, 2, 3)
        hops = max(240 // hop, 12) if net.is_endless else net.window // hop + 6
        x = net.signal(batch, hop * hops)
        [got] = run_onnxc(model, {"x": x}, [*options, "--stream", f"x:2={hop}"])
        if net.is_endless:
            want = self.whole(net, model, np.concatenate([x, net.signal(batch, hop * hops)], 2))
            self.assertGreater(got.shape[2], want.shape[2] // 4)
            want = want[..., : got.shape[2]]
        else:
            silence = np.full_like(x, net.zero * net.is_quantized, shape=(*x.shape[:2], net.window))
            x = np.concatenate([silence, x], axis=2)
            windows = [x[..., call * hop :][..., : net.window] for call in range(1, hops + 1)]
            want = self.whole(net, model, np.concatenate(windows))
            want = want.reshape(hops, batch, *want.shape[1:])
        assert_close(got, want, atol=1e-4)

    def whole(self, net, model, x):
        return (run_onnxc if net.is_quantized else run_ort)(model, {"x": x})[0]

    def sweep(self, first, count, is_quantized, options=None):
        for seed in range(first, first + count * ROUNDS):
            net = TemporalNet(seed, is_quantized, is_endless=seed % 2 == 0)
            drawn = options or ["--target", net.pick(*TARGETS), *net.pick(*GOALS)]
            with self.subTest(seed=seed, options=drawn):
                self.check(net, drawn)

    def test_floats(self):
        self.sweep(0, 40, is_quantized=False)

    def test_integers(self):
        self.sweep(100000, 40, is_quantized=True)

    def test_strict_compilers_take_the_code(self):
        self.sweep(400000, 4, False, ["--cc", STRICT_CC])
        self.sweep(500000, 4, True, ["--cc", STRICT_CC])

    @unittest.skipUnless(shutil.which("qemu-system-arm"), "needs QEMU")
    def test_integers_on_boards(self):
        self.sweep(200000, 2, True, ["--board", "mps2-an386"])
        self.sweep(300000, 2, True, ["--board", "mps3-an547"])

    def test_causal_networks_have_no_delay(self):
        for seed in range(20 * ROUNDS):
            net = TemporalNet(seed, seed % 2 == 0, is_endless=True, looks_ahead=False)
            header = generate(net.onnx_model(), ["--stream", f"x:2={net.stride}"], "model.h")
            self.assertIn("#define MODEL_DELAY 0 ", header, seed)

    def test_a_mean_is_exact_after_a_million_hops(self):
        net = TemporalNet(0, is_quantized=True, is_endless=False)
        net.nodes, net.constants, net.input_channels, net.window = [], {}, 4, 80
        x = net.DequantizeLinear("x", np.float32(1 / 16), np.int8(0))
        for dilation in [1, 34]:  # a history in order, and a ring
            x = net.Conv(x, net.parameters(4, 4, 3, depth=12), net.bias(4), dilations=[dilation])
            x = net.rounded(x)
        net.result = net.QuantizeLinear(net.GlobalAveragePool(x), np.float32(1 / 16), np.int8(0))
        name = self.save(net.onnx_model())
        self.onnxc(name, "-o", "whole.c")
        self.onnxc(name, "-o", "stream.c", "--stream", "x:2=1")
        self.assertIn("turn;", (self.folder / "stream.h").read_text())
        sizes = "enum { FRAMES = 80, OUTPUT_COUNT = 4 };"
        compared, wrong, changed = self.run_main(
            ENDURANCE, "whole.c", "stream.c", "-O1", before=sizes
        )
        self.assertEqual((compared, wrong), (101, 0))
        self.assertGreater(changed, 90)


if __name__ == "__main__":
    unittest.main()
