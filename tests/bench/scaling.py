"""Measures how compile time and memory grow: scaling.py [--nodes N] [FAMILY...] [-- OPTIONS]

Each family of models is compiled at a tenth of its size and at full size. Ten times the nodes or
weights may cost 15 times the time and 12 times the memory. Time is CPU time. A shared machine's
speed drifts, so each large run lies amid ten small ones, and a figure is the median of three.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reference"))
from harness import ONNXC, make_model, node

MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 15, 12


class Builder:
    def __init__(self, *shape):
        self.rng = np.random.default_rng(0)
        self.nodes, self.constants, self.functions, self.shapes = [], {}, [], {}
        self.feeds = {"x": np.zeros(shape, "f4")}

    def weights(self, *shape):
        return self.rng.standard_normal(shape, "f4")

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        self.constants[f"c{len(self.constants)}"] = operand
        return f"c{len(self.constants) - 1}"

    def __call__(self, operator, *operands, **attributes):
        output = f"v{len(self.nodes)}"
        self.nodes.append(node(operator, map(self.name_of, operands), [output], **attributes))
        return output

    def repeat(self, count, layer, x="x"):
        """Chains layers until there are `count` nodes, and gives each one's output."""
        outputs = [x]
        while len(self.nodes) < count:
            outputs.append(layer(outputs[-1]))
        return outputs[1:]

    def model(self, *outputs):
        model = make_model(self.nodes, self.feeds, outputs, self.constants, shapes=self.shapes)
        model.functions.extend(self.functions)
        return model

    def chain(self, count, layer):
        return self.model(self.repeat(count, layer)[-1])


def elementwise(count):
    b = Builder(64)
    return b.chain(count, lambda x: b("Tanh", b("Add", b("Mul", x, b.weights(64)), x)))


def dense(count):
    b = Builder(1, 16)
    return b.chain(count, lambda x: b("Relu", b("Gemm", x, b.weights(16, 16), b.weights(16))))


def residual(count):
    b = Builder(1, 8, 8, 8)

    def block(x):
        y = b("Conv", x, b.weights(8, 8, 3, 3), pads=[1] * 4)
        y = b("BatchNormalization", y, *np.abs(b.weights(4, 8)))
        return b("Relu", b("Add", x, y))

    return b.chain(count, block)


def quantized(count):
    b = Builder(1, 8, 8, 8)

    def block(x):
        scale, zero = np.float32(b.rng.uniform(0.01, 0.1)), np.int8(3)
        x = b("DequantizeLinear", b("QuantizeLinear", x, scale, zero), scale, zero)
        w = b("DequantizeLinear", (b.weights(8, 8, 3, 3) * 30).astype("i1"), np.float32(0.01))
        return b("Conv", x, w, pads=[1] * 4)

    return b.chain(count, block)


def attention(count):
    b = Builder(8, 16)

    def block(x):
        shape = b("Concat", b("Shape", x, end=1), np.int64([2, 8]), axis=0)
        q = b("Transpose", b("Reshape", b("MatMul", x, b.weights(16, 16)), shape), perm=[1, 0, 2])
        scores = b("Softmax", b("MatMul", q, b("Transpose", q, perm=[0, 2, 1])))
        y = b("Reshape", b("Transpose", b("MatMul", scores, q), perm=[1, 0, 2]), b("Shape", x))
        return b("LayerNormalization", b("Add", x, y), b.weights(16))

    return b.chain(count, block)


def views(count):
    b = Builder(4, 6)
    return b.chain(
        count, lambda x: b("Reshape", b("Transpose", b("Identity", x)), np.int64([4, 6]))
    )


def all_alive(count):
    """Every layer's output is read again at the end."""
    b = Builder(1, 8)
    outputs = b.repeat(count // 2, lambda x: b("MatMul", x, b.weights(8, 8)))
    y = outputs.pop()
    for x in reversed(outputs):
        y = b("Softmax", b("Add", y, x)) if len(b.nodes) % 16 == 0 else b("Add", y, x)
    return b.model(y)


def fan_out(count):
    b = Builder(1, 8)
    branches = b.repeat(count - 1, lambda _: b("MatMul", "x", b.weights(8, 8)))
    return b.model(b("Concat", *branches, axis=1))


def many_ports(count):
    b = Builder(8)
    b.feeds = {f"x{k}": b.feeds["x"] for k in range(count // 10)}
    return b.model(
        *[b.repeat(10 * k + 10, lambda x: b("Sin", x), x)[-1] for k, x in enumerate(b.feeds)]
    )


def folding(count):
    b = Builder(1, 8)
    return b.chain(count, lambda x: b("MatMul", x, b("Exp", b("Transpose", b.weights(8, 8)))))


def branches(count):
    b = Builder(8)

    def branch(operator, x):
        output = helper.make_empty_tensor_value_info("r")
        return helper.make_graph([node(operator, [x], ["r"])], operator, [], [output])

    def block(x):
        flag = b("Less", b("ReduceSum", x), np.float32(0))
        return b("If", flag, then_branch=branch("Sin", x), else_branch=branch("Softmax", x))

    return b.chain(count * 3 // 5, block)


def tables(count):
    """Each quantised activation is worked out when compiling."""
    b = Builder(64)

    def block(x):
        scale, zero = np.float32(b.rng.uniform(0.01, 0.1)), np.int8(3)
        x = b("DequantizeLinear", b("QuantizeLinear", x, scale, zero), scale, zero)
        return b("Tanh", b("Add", x, b("Sigmoid", x)))

    return b.chain(count, block)


def open_sizes(count):
    b = Builder(4, 16)
    b.shapes = {"x": ["n", 16]}

    def block(x):
        y = b("Reshape", b("MatMul", x, b.weights(16, 16)), np.int64([-1, 2, 8]))
        return b("Reshape", b("Softmax", y), b("Shape", x))

    return b.chain(count, block)


def functions(count):
    b = Builder(8)
    body = [node("Softmax", ["a"], ["t"]), node("Add", ["a", "t"], ["b"])]
    imports = [helper.make_opsetid("", 21)]
    b.functions.append(helper.make_function("local", "F", ["a"], ["b"], body, imports))
    return b.chain(count // 2, lambda x: b("F", x, domain="local"))


def weights(count):
    """10 kB for each node of the others, so 200 MB by default."""
    width = round((count * 10_000 / 4 / 10) ** 0.5)
    b = Builder(1, width)
    return b.chain(20, lambda x: b("Relu", b("Gemm", x, b.weights(width, width), transB=1)))


FAMILIES = {
    family.__name__: family
    for family in (elementwise, dense, residual, quantized, attention, views, all_alive, fan_out,
                   many_ports, folding, branches, tables, open_sizes, functions, weights)
}  # fmt: skip


# A child's peak memory starts at its parent's, so a small process runs the compiler and reports.
METER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)"""


def metered_command(model, stem, options):
    onnx.save(model, f"{stem}.onnx")
    command = [sys.executable, "-Sc", METER, ONNXC, f"{stem}.onnx", "-o", f"{stem}.c", *options]
    is_open = model.graph.input[0].type.tensor_type.shape.dim[0].dim_param
    return command + ["--dim", "n=1..32"] * bool(is_open)


def measure_round(small, large):
    """The large model's seconds and their growth, then its megabytes and theirs."""
    commands = [small] * 5 + [large] + [small] * 5
    costs = [np.array(subprocess.check_output(command).split(), float) for command in commands]
    seconds, megabytes = costs.pop(5)
    small_seconds, small_megabytes = np.mean(costs, axis=0)
    return seconds, seconds / small_seconds, megabytes, megabytes / small_megabytes


def measure(family, nodes, options, runs):
    with tempfile.TemporaryDirectory() as folder:
        small = metered_command(family(nodes // 10), f"{folder}/small", options)
        large = metered_command(family(nodes), f"{folder}/large", options)
        return np.median([measure_round(small, large) for _ in range(runs)], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", default=FAMILIES)
    parser.add_argument("--nodes", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=3)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]

    print("| family | seconds | growth | MB | growth |\n|---|--:|--:|--:|--:|")
    is_linear = True
    for name in arguments.families:
        figures = measure(FAMILIES[name], arguments.nodes, options, arguments.runs)
        seconds, time, megabytes, memory = figures
        print(
            f"| {name} | {seconds:.2f} | {time:.1f} | {megabytes:.0f} | {memory:.1f} |", flush=True
        )
        is_linear &= time <= MOST_TIME_GROWTH and memory <= MOST_MEMORY_GROWTH
    return not is_linear


if __name__ == "__main__":
    sys.exit(main())
