"""Small float networks written as expressions, and ways to check them on every vector target."""

import re
from collections import Counter
from functools import partial

import numpy as np
from harness import (
    assert_close,
    generate,
    make_model,
    node,
    run_onnxc,
    run_ort,
    saved_case,
)
from outside_tools import core_fault, host_fault


def host_builds():
    """Target, compiler and emulator. One that this machine can't run raises SkipTest."""
    return [
        ("simd128", "gcc", ""),
        ("aarch64", "aarch64-linux-gnu-gcc -static", "qemu-aarch64"),
        ("x86-avx2", "gcc -march=haswell", ""),
        ("x86-avx512", "gcc -march=skylake-avx512", ""),
    ]


class Net:
    """`net.Add(a, 1.0)` adds a node and gives its output's name. Operands that are no names become
    constants. An input's axis may be the name of a run-time size, which takes each of `sizes`."""

    def __init__(self, opset=20, **sizes):
        self.opset, self.sizes = opset, sizes
        self.rng = np.random.default_rng(0)
        self.nodes, self.constants, self.shapes, self.makers, self.outputs = [], {}, {}, {}, {}

    def __getattr__(self, operator):
        return partial(self.apply, operator)

    def apply(self, operator, *operands, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{k}" for k in range(outputs)]
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        self.nodes.append(node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def constant(self, value):
        array = np.asarray(value)
        name = f"c{len(self.constants)}"
        self.constants[name] = array.astype("f4") if array.dtype == np.float64 else array
        return name

    def weights(self, *shape):
        return self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))

    def input(self, *shape, make=lambda normal: normal.astype("f4")):
        """`make` turns normally distributed numbers into the input's elements."""
        name = f"x{len(self.shapes)}"
        self.shapes[name], self.makers[name] = list(shape), make
        return name

    def output(self, value, label="y"):
        self.outputs[value] = label

    def feeds(self, index=0):
        rng = np.random.default_rng(index)
        size = {name: values[index] for name, values in self.sizes.items()}
        return {
            name: self.makers[name](rng.standard_normal([size.get(d, d) for d in shape]))
            for name, shape in self.shapes.items()
        }

    def model(self):
        return make_model(
            self.nodes, self.feeds(), self.outputs, self.constants, self.opset, self.shapes
        )

    def data_sets(self, oracle=run_ort):
        model, count = self.model(), min(map(len, self.sizes.values()), default=1)
        return [(feeds, oracle(model, feeds)) for feeds in map(self.feeds, range(count))]

    def bounds(self):
        return [f"--dim={name}={min(v)}..{max(v)}" for name, v in self.sizes.items()]

    def source(self, *options):
        return generate(self.model(), [*self.bounds(), *options])

    def kernels(self, *options):
        """How many times each kind of kernel is called."""
        source = self.source(*options)
        body = source[source.index("\nint model_run_in") :]
        return Counter(re.findall(r"\b([a-z_]+)_\d+\(", body))


def check_run(net, options=(), oracle=run_ort, **tolerances):
    """Through `onnxc run`."""
    for feeds, wanted in net.data_sets(oracle):
        results = run_onnxc(net.model(), feeds, [*net.bounds(), *options])
        for label, got, want in zip(net.outputs.values(), results, wanted, strict=True):
            try:
                assert_close(got, want, **tolerances)
            except AssertionError as error:
                raise AssertionError(f"{label}, with {options}: {error}") from None


def net_case(net, oracle, tolerances):
    bounds = {name: max(values) for name, values in net.sizes.items()}
    return saved_case(net.model(), net.data_sets(oracle), bounds=bounds, **tolerances)


def with_labels(net, message):
    labels = list(net.outputs.values())
    return re.sub(r"output_(\d+)", lambda found: labels[int(found[1])], message)


def check_compiled(net, build, oracle=run_ort, **tolerances):
    """As strict C99, and under the sanitizers unless it is emulated."""
    with net_case(net, oracle, tolerances) as case:
        fault = host_fault(case, *build)
    assert not fault, with_labels(net, f"{build[0]}: {fault}")


def check_on_helium(net, compiler, oracle=run_ort, **tolerances):
    with net_case(net, oracle, tolerances) as case:
        fault = core_fault(case, "cortex-m55", compiler)
    assert not fault, with_labels(net, fault)
