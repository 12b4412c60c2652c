"""QONNX's quantisers, against their definitions worked out in numpy."""

import re
from itertools import product

import numpy as np
from harness import ModelTest, assert_close, make_model, node, run_onnxc
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from quantized_networks import Network
from test_integer_passes import optimized

DOMAIN = "qonnx.custom_op.general"
ROUNDINGS = {
    "ROUND": np.rint,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "UP": lambda x: np.sign(x) * np.ceil(abs(x)),
    "DOWN": np.trunc,
    "HALF_UP": lambda x: np.sign(x) * np.floor(abs(x) + 0.5),
    "HALF_DOWN": lambda x: np.sign(x) * np.ceil(abs(x) - 0.5),
}


class Quant(OpRun):
    op_domain = DOMAIN

    def _run(self, x, scale, zero, bits, signed=1, narrow=0, rounding_mode="ROUND"):
        steps, levels = x / scale + zero, 2 ** int(bits)
        if signed and levels == 2:
            codes = np.where(steps >= 0, 1, -1)
        else:
            bounds = (narrow - levels // 2, levels // 2 - 1) if signed else (0, levels - 1 - narrow)
            codes = ROUNDINGS[rounding_mode](np.clip(steps, *bounds))
        return (((codes - zero) * scale).astype(np.float32),)


class BipolarQuant(OpRun):
    op_domain = DOMAIN

    def _run(self, x, scale):
        return (np.where(x >= 0, scale, -scale),)


def by_definition(model, feeds):
    return ReferenceEvaluator(model, new_ops=[Quant, BipolarQuant]).run(None, feeds)


def quant(n, x, scale, bits, zero=0, **attributes):
    parameters = np.float32(scale), np.float32(zero), np.float32(bits)
    return n("Quant", x, *parameters, domain=DOMAIN, **attributes)


def normalized(n, x, channels):
    statistics = [n.random(channels) for _ in range(3)]
    return n("BatchNormalization", x, *statistics, n.random(channels) ** 2 + 0.5)


class Qonnx(ModelTest):
    def test_every_form_of_activation_and_weight(self):
        x = np.arange(-300, 300, dtype=np.float32).reshape(3, -1) / 16  # with many ties
        forms = [
            {"bits": bits, "zero": zero, "signed": signed, "narrow": narrow}
            for bits, zero, signed, narrow in product([1, 3, 8, 12, 24], [0, 1], [0, 1], [0, 1])
        ]
        forms += [{"bits": 5, "rounding_mode": mode} for mode in ROUNDINGS]
        forms += [{"bits": 4, "zero": zero} for zero in (2, -20, 0.5, [[0], [1], [2]])]
        for source, scale in product(["x", x], [0.25, [[0.125], [0.3], [2]]]):
            n = Network()
            outputs = [quant(n, source, scale, **form) for form in forms]
            outputs.append(n("BipolarQuant", source, np.float32(scale), domain=DOMAIN))
            model = make_model(n.nodes, {"x": x}, outputs, n.constants)
            self.assert_matches(model, {"x": x}, oracle=by_definition, rtol=1e-6)

    def test_each_domain_that_brevitas_has_used(self):
        feeds = {"x": np.float32([-3, 0.3, 0.8, 9])}
        constants = {"s": np.float32(0.5), "z": np.float32(0), "b": np.float32(3)}
        for domain, name in product(["", "onnx.brevitas", DOMAIN], ["Quant", "IntQuant"]):
            nodes = [node(name, ["x", "s", "z", "b"], ["y"], domain=domain)]
            model = make_model(nodes, feeds, constants=constants)
            del model.opset_import[1:]
            assert_close(run_onnxc(model, feeds)[0], np.float32([-2, 0.5, 1, 1.5]))

    def test_a_network_of_few_bits_is_exact_on_integer_kernels(self):
        n = Network()
        feeds = {"x": n.random(4, 3, 9, 9)}
        weights = quant(n, n.random(8, 3, 3, 3), n.random(8, 1, 1, 1) ** 2 + 0.2, 4, narrow=1)
        y = n("Conv", quant(n, "x", 0.03, 8), weights, quant(n, n.random(8), 0.01, 16))
        y = quant(n, n("Relu", normalized(n, y, 8)), 0.7, 3, signed=0)
        y = n("Flatten", n("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2]))
        weights = n("BipolarQuant", n.random(72, 50), np.float32(0.1), domain=DOMAIN)
        y = quant(n, normalized(n, n("MatMul", y, weights), 50), 0.4, 4)
        y = n("Gemm", y, quant(n, n.random(10, 50), 0.3, 3), n.random(10), transB=1)
        model = make_model(n.nodes, feeds, [y], n.constants)
        self.assertEqual(len(re.findall(r"= conv\(", text := optimized(model))), 3)
        self.assertNotIn("dequantize", text)
        for target in "generic", "cortex-m0", "cortex-m55":
            self.assert_matches(model, feeds, ["--target", target], by_definition)

    def test_a_bit_width_that_varies_is_refused(self):
        n = Network()
        feeds = {"x": n.random(4), "bits": np.array(4, np.float32)}
        y = n("Quant", "x", np.float32(1), np.float32(0), "bits", domain=DOMAIN)
        self.assert_refused(make_model(n.nodes, feeds, [y], n.constants), feeds, "bit width")
