"""The vector functions stay within the errors that docs/vector-maths.md gives.

The reference is NumPy or libm in float64. $ONNXC_SWEEP=N tries N times as many floats, and prints
the largest errors.
"""

import math
import re
import unittest

import numpy as np
from harness import ROOT, ROUNDS, run_onnxc
from machines import Host
from nets import Net, check_compiled, check_on_helium, host_builds

TINY = float(np.finfo("f4").tiny)
EDGES = [0, 1e-45, TINY, 0.7, 0.875, 1, 4, 9, 11, 87.3, 88, 88.72283, 88.72284, 103.9, 104, 105]
EDGES += [*np.arange(1, 5300) * np.pi / 2, 8192, 3.4e38, np.inf, np.nan]

# Each function's operator, and its exact value.
FUNCTIONS = {
    "exp": ("Exp", np.exp),
    "log": ("Log", np.log),
    "tanh": ("Tanh", np.tanh),
    "erf": ("Erf", np.vectorize(math.erf)),
    "sigmoid": ("Sigmoid", lambda x: 1 / (1 + np.exp(-x))),
    "sin": ("Sin", np.sin),
    "cos": ("Cos", np.cos),
    "elu": ("Elu", lambda x: np.where(x < 0, np.expm1(x), x)),
    "softplus": ("Softplus", lambda x: np.logaddexp(x, 0)),
}


def documented_bounds():
    rows = re.findall(
        r"^\| `(\w+)` \| ([\d.]+) \| \d\.\d", (ROOT / "docs/vector-maths.md").read_text(), re.M
    )
    return {name: float(bound) for name, bound in rows}


def sample(step, start=0):
    """Evenly spaced bit patterns, and both signs of each place where a formula changes."""
    patterns = np.arange(start, 2**32, step, dtype="u8").astype("u4")
    return np.concatenate([patterns.view("f4"), np.float32(EDGES), -np.float32(EDGES)])


def net_of(x):
    n = Net()
    given = n.input(len(x), make=lambda _: x)
    for name, (operator, _) in FUNCTIONS.items():
        n.output(n.apply(operator, given), name)
    return n


def exact_values(x):
    with np.errstate(all="ignore"):
        return [exact(x.astype("f8")) for _, exact in FUNCTIONS.values()]


def largest_error(name, got, want):
    """In units in the last place. NaNs and infinities must be just where they belong."""
    with np.errstate(all="ignore"):
        rounded = want.astype("f4")
    is_finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~is_finite], rounded[~is_finite], name)
    got, want = got[is_finite], want[is_finite]
    errors = np.abs(got - want) / np.ldexp(1.0, np.frexp(np.maximum(np.abs(want), TINY))[1] - 24)
    if name == "sigmoid":
        errors[(got == 0) & (want < TINY)] = 0
    return errors.max()


def rounded_oracle(_, feeds):
    with np.errstate(over="ignore"):
        return [y.astype("f4") for y in exact_values(*feeds.values())]


class VectorMaths(unittest.TestCase):
    def test_errors_on_this_machine(self):
        for target, compiler, emulator in host_builds():
            if not emulator:
                with self.subTest(target):
                    Host(compiler, target).require()
                    self.check_errors(target, compiler)

    def check_errors(self, target, compiler):
        worst, step = dict.fromkeys(FUNCTIONS, 0.0), 4099
        for start in range(0, step, -(-step // ROUNDS)):
            n = net_of(sample(step, start))
            wanted = exact_values(*n.feeds().values())
            results = run_onnxc(n.model(), n.feeds(), ["--target", target, "--cc", compiler])
            for name, got, want in zip(FUNCTIONS, results, wanted, strict=True):
                worst[name] = np.maximum(worst[name], largest_error(name, got, want))
        for name, error in worst.items():
            if ROUNDS > 1:
                print(f"{target:12} {name:10} {error:.2f} ULP")
            self.assertLessEqual(error, documented_bounds()[name], f"{name} on {target}")

    def test_errors_on_emulated_cores(self):
        tolerances = {"rtol": max(documented_bounds().values()) * 2.0**-23, "atol": TINY}
        x = sample(2**17 + 29)
        for build in host_builds():
            if build[2]:
                check_compiled(net_of(x), build, rounded_oracle, **tolerances)
        normal = x[(x == 0) | ~(np.abs(x) < TINY)]
        for compiler in ["gcc", "clang-19"]:
            check_on_helium(net_of(normal), compiler, rounded_oracle, **tolerances)
