"""--memory: an arena in several banks."""

import numpy as np
import onnx
from harness import assert_close, run_ort
from workspace import CASES, DIGITS, RESNET, SEVEN, WAVES, WorkspaceTest, c_array


def banks(**sizes):
    return [f"--memory={name}={size}" for name, size in sizes.items()]


class BanksTest(WorkspaceTest):
    def test_two_distant_banks_on_a_board_give_the_same_bits(self):
        model = [RESNET / "model.onnx", "--target", "cortex-m4"]
        size = self.report("info", *model, "--optimize=ram")["arena_bytes"] * 7 // 8
        options = banks(dtcm=f"{size}:.dtcm", sram=f"{size}:.sram")
        used = [bank["bytes"] for bank in self.report("info", *model, *options)["memories"]]
        self.assertTrue(all(0 < count <= size for count in used), used)

        run = ["run", *model, "-i", RESNET / "test_data_set_0/input_0.pb", "--board", "mps2-an386"]
        link = "gcc -Wl,--section-start=.dtcm=0x20300000,--section-start=.sram=0x20000000"
        self.onnxc(*run, "--out-dir", "whole")
        self.onnxc(*run, *options, "--cc", link, "--out-dir", "split")
        whole, split = (self.folder / name / "output_0.pb" for name in ("whole", "split"))
        self.assertEqual(whole.read_bytes(), split.read_bytes())

    def test_every_form_of_entry_point(self):
        for case in RESNET, CASES / "detector_nms":
            size = self.report("info", case / "model.onnx", "--io-in-arena")["arena_bytes"]
            options = banks(tiny=40, fast=size // 3, slow=size, spare=64)
            for form in [], ["--io-in-arena"], ["--io-in-arena", "--no-static-arena"]:
                self.onnxc("verify", case, *options, *form)

    def test_the_header_and_a_state(self):
        state = ["--state", "hidden=next_hidden"]
        self.onnxc(WAVES, *state, *banks(a=112, b="1K"))
        x = self.floats(1, 1, 1)
        want, _ = run_ort(onnx.load(WAVES), {"sample": x, "hidden": np.zeros((1, 1, 24), "f4")})
        body = """
            static int64_t a[WAVES_ARENA_A_BYTES / 8] __attribute__((aligned(64)));
            static int64_t b[WAVES_ARENA_B_BYTES / 8] __attribute__((aligned(64)));
            static waves_state state;
            float y[3];
            if (sizeof a > 112 || waves_run_in(a, b, &state, x, y)) return 1;
            printf("%.9g %.9g %.9g", (double)y[0], (double)y[1], (double)y[2]);"""
        got = self.run_main(body, "-fsanitize=address", "waves.c", before=c_array("float", "x", x))
        assert_close(np.float32(got), want.ravel())

    def test_a_roomy_first_bank_takes_everything(self):
        first, second = self.report("info", DIGITS, *banks(dtcm="1M", sram="1M"))["memories"]
        self.assertGreater(first["bytes"], 0)
        self.assertEqual(second["bytes"], 0)

    def test_scratch_goes_in_the_fastest_bank(self):
        options = ["--target", "cortex-m4", *banks(dtcm="2K", sram="1M")]
        buffers = self.report("info", RESNET / "model.onnx", *options)["buffers"]
        small = [b["memory"] for b in buffers if b["scratch"] and b["bytes"] <= 512]
        self.assertEqual(set(small), {"dtcm"})

    def test_a_tight_fit_still_uses_the_fastest_bank(self):
        model = [RESNET / "model.onnx", "--target", "cortex-m4", "--optimize=flash"]
        options = banks(dtcm=256, sram=self.report("info", *model)["arena_bytes"])
        first, _ = self.report("info", *model, *options)["memories"]
        self.assertGreater(first["bytes"], 0)
        self.onnxc("verify", RESNET, *model[1:], *options)

    def test_refusals(self):
        self.assertIn("too small", self.refusal("run", DIGITS, "-i", SEVEN, *banks(a=64, b=64)))
        for wrong in "a", "a=0", "1a=4K", "a=4K:", 'a=4K:"', "a b=4K":
            self.refusal(DIGITS, "--memory", wrong, status=2)
        self.refusal(DIGITS, *banks(a="1M", A="1M"), status=2)
