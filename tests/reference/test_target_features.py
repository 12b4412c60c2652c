"""A target is an instruction set with features."""

import json
import subprocess

from harness import ONNXC, onnxc
from machines.host import AVX512, CPU_FEATURES
from machines.tools import require
from workspace import CASES, WorkspaceTest

MODEL = CASES / "resnet_int8/model.onnx"


class TargetFeatures(WorkspaceTest):
    def resolved(self, target):
        return json.loads(self.onnxc("info", MODEL, "--json", "--target", target).stdout)["target"]

    def source(self, target):
        self.onnxc(MODEL, "-o", "m.c", "--target", target)
        return (self.folder / "m.c").read_text()

    def test_a_name_spells_out_what_is_not_the_default(self):
        for given, want in (
            ("x86-avx2+vnni", "x86-avx2+vnni"),
            ("x86-avx2+vnni+novnni", "x86-avx2"),
            ("x86-avx512+vnni", "x86-avx512"),
            ("x86-avx512+bf16+novnni", "x86-avx512+novnni+bf16"),
        ):
            self.assertEqual(self.resolved(given), want)

    def test_vnni_multiplies_bytes(self):
        for target, has_vnni in (
            ("x86-avx2", False),
            ("x86-avx2+vnni", True),
            ("x86-avx512", True),
            ("x86-avx512+novnni", False),
        ):
            source = self.source(target)
            self.assertIn(f"for target {target}.", source.splitlines()[0])
            self.assertEqual("dpbusd" in source, has_vnni, target)

    def test_native_names_what_this_machine_has(self):
        if AVX512 <= CPU_FEATURES:
            want = "x86-avx512" + "+novnni" * ("avx512_vnni" not in CPU_FEATURES)
            want += "+bf16" * ({"avx512_bf16", "AuthenticAMD"} <= CPU_FEATURES)
        elif "avx2" in CPU_FEATURES:
            want = "x86-avx2" + "+vnni" * ("avx_vnni" in CPU_FEATURES)
        else:
            self.skipTest("this CPU lacks avx2")
        self.assertEqual(self.resolved("native"), want)
        self.assertEqual(self.source("native"), self.source(want))

    def test_an_unknown_feature_gets_a_list(self):
        for target, words in (
            ("x86-avx2+sse9", "the features of x86-avx2 are: vnni;"),
            ("x86-avx2+", "the features of x86-avx2 are: vnni;"),
            ("x86-avx2+vnnix", "the features of x86-avx2 are: vnni;"),
            ("x86-avx512+fp16", "the features of x86-avx512 are: vnni, bf16;"),
            ("cortex-m4+vnni", "cortex-m4 has no features"),
            ("x86+vnni", "it is one of: native, generic"),
        ):
            done = onnxc("info", MODEL, "--target", target)
            self.assertEqual(done.returncode, 2, target)
            self.assertIn(words, done.stderr)

    def test_cc_leaves_out_a_feature_that_the_machine_lacks(self):
        require("qemu-x86_64")
        haswell = ["qemu-x86_64", "-cpu", "Haswell", ONNXC]
        case = CASES / "mlp_dynamic_int8"
        command = [*haswell, "verify", case, "--target", "x86-avx2+vnni", "--cc", "gcc -O0"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertIn("this machine lacks vnni", done.stderr)
