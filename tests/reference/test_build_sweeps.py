"""Each family of kernels, on every board and application core, with gcc and clang.

The optimisation level and the hardening flags are drawn for each build. $ONNXC_SWEEP=N runs N
rounds, with other flags and layers in each; machines/sweeps.py says how to choose one board.
"""

import random
import unittest

import float_layers
import integer_layers
import test_float_kernels as floats
import test_vector_kernels as vectors
from attention_forms import FORMS
from harness import run_ort
from integer_builds import GOALS
from machines import check_model
from machines.sweeps import board_sweep, host_sweep
from nets import Net
from test_simd_integer_kernels import any_layer

FIRST_SEED = 10_000  # past the layers of the other tests


def seeds_of(build, count):
    return range(FIRST_SEED + build * count, FIRST_SEED + (build + 1) * count)


def options_of(build):
    draw = random.Random(build)
    return ["--optimize", draw.choice(GOALS), *["--io-in-arena"] * draw.randint(0, 1)]


def check_integers(machine, build, layer_of=integer_layers.random_layer, count=10):
    model, feeds, expected = integer_layers.side_by_side([*map(layer_of, seeds_of(build, count))])
    check_model(machine, model, [(feeds, expected)], options_of(build), rtol=0, atol=0)


def check_simd_integers(machine, build):
    check_integers(machine, build, any_layer, 5)


def check_floats(machine, build):
    layers = [float_layers.Layer(seed) for seed in seeds_of(build, 4)]
    model, feeds, expected = float_layers.side_by_side(layers)
    check_model(machine, model, [(feeds, expected)], options_of(build), **floats.TOLERANCES)


def check_vectors(machine, build):
    draw, net = random.Random(build), Net()
    rows, width = draw.randint(2, 20), draw.randint(2, 70)
    vectors.add_all(net, draw.sample([*vectors.FAMILIES, vectors.halves], 3), rows, width)
    net.output(draw.choice(FORMS)(net, rows, width, draw.randint(2, 20)))
    check_model(machine, net.model(), net.data_sets(run_ort), options_of(build), atol=1e-5)


class BuildSweeps(unittest.TestCase):
    def sweep(self, machines, check):
        for build, machine in machines(check.__name__):
            with self.subTest(str(machine), build=build):
                check(machine, build)

    def test_integer_kernels_on_boards(self):
        self.sweep(board_sweep, check_integers)

    def test_simd_integer_kernels_on_boards(self):
        self.sweep(board_sweep, check_simd_integers)

    def test_float_kernels_on_boards(self):
        self.sweep(board_sweep, check_floats)

    def test_vector_kernels_on_boards(self):
        self.sweep(board_sweep, check_vectors)

    def test_simd_integer_kernels_on_application_cores(self):
        self.sweep(host_sweep, check_simd_integers)

    def test_float_kernels_on_application_cores(self):
        self.sweep(host_sweep, check_floats)

    def test_vector_kernels_on_application_cores(self):
        self.sweep(host_sweep, check_vectors)
