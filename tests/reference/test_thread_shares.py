"""Where each thread has a share of a layer, no share depends on another's having run."""

import re
import unittest
from dataclasses import dataclass

import numpy as np
from harness import generate, make_model, node, run_ort, saved_case
from integer_layers import Layer, add_conv, exact_case, side_by_side
from machines import Host
from machines.sweeps import AVX2
from outside_tools import fault_of

SHARES = r"for \(int thread = 0; thread < (\d+); thread\+\+\)"


@dataclass(frozen=True)
class Backwards(Host):
    """Runs the shares one after another, from the last."""

    def run(self, source, calls):
        backwards = r"for (int thread = \1 - 1; thread >= 0; thread--)"
        source.write_text(re.sub(SHARES, backwards, source.read_text()))
        return super().run(source, calls)


MACHINES = [
    Backwards(f"gcc -O1 {AVX2}", "x86-avx2"),
    Host(f"gcc -O1 -fopenmp {AVX2}", "x86-avx2", "env"),
]


def integer_layer(seed, shape, filters, size, stride=1, groups=1):
    # Among this many 16-bit results, some are near enough to a tie to count as one.
    layer = Layer(f"layer{seed}", np.random.default_rng(seed), conv_types=(np.int8, np.uint8))
    window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "dilations": [1, 1]}
    add_conv(layer, shape, filters, groups, window | {"pads": [size // 2] * 4})
    return layer


class Shares(unittest.TestCase):
    def test_integer_layers_that_could_overwrite_their_inputs(self):
        forms = [
            ((1, 48, 47, 41), 24, 1),
            ((2, 16, 59, 20), 16, 3, 2),
            ((1, 40, 47, 41), 40, 3, 1, 40),
            ((1, 24, 47, 33), 21, 3),
        ]
        for seed, form in enumerate(forms * 2):
            layer, threads = integer_layer(seed, *form), 2 + seed // len(forms)
            options = ["--threads", str(threads), "--io-in-arena"]
            source = generate(side_by_side([layer])[0], ["--target", "x86-avx2", *options])
            with self.subTest(layer.summary), exact_case([layer]) as case:
                self.assertRegex(source, SHARES)
                self.assertEqual(fault_of(MACHINES[seed % 3 == 2], case, options), "")

    def test_float_winograd(self):
        rng = np.random.default_rng(0)
        feeds = {"x": rng.standard_normal((2, 24, 21, 19), np.float32)}
        constants = {"w": rng.standard_normal((20, 24, 3, 3), np.float32) / 16}
        model = make_model([node("Conv", ["x", "w"], ["y"], pads=[1] * 4)], feeds, ["y"], constants)
        options = ["--threads", "3", "--io-in-arena"]
        source = generate(model, ["--target", "x86-avx2", *options])
        self.assertRegex(source, SHARES)
        self.assertIn("Winograd", source)
        with saved_case(model, [(feeds, run_ort(model, feeds))], atol=1e-5) as case:
            for machine in MACHINES:
                self.assertEqual(fault_of(machine, case, options), "")
