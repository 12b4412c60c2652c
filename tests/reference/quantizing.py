"""Quantises small networks, and judges the results with ONNX Runtime on samples of their own."""

import re

import numpy as np
import onnx
import onnxruntime as ort
from onnx import TensorProto, numpy_helper
from workspace import WorkspaceTest

CALIBRATED, FRESH = 40, 30


def session_of(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return ort.InferenceSession(model.SerializeToString(), options)


def run_all(model, samples):
    """Each output, with a first axis for the samples."""
    session = session_of(model)
    return [np.stack(y) for y in zip(*(session.run(None, feeds) for feeds in samples), strict=True)]


def snr(got, want):
    got, want = got.astype("f8"), want.astype("f8")
    return 10 * np.log10(want.var() / (np.mean((got - want) ** 2) + 1e-30))


def all_nodes(graph):
    for n in graph.node:
        yield n
        for attribute in n.attribute:
            yield from all_nodes(attribute.g)


def constants_of(model):
    return {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}


def weight_types(model):
    """Of the stored tensors that have several axes."""
    return {TensorProto.DataType.Name(t.data_type) for t in model.graph.initializer if t.dims[1:]}


def port_encoding(account, name):
    found = re.search(rf'"{name}" is \w+, with scale (\S+) and zero point (\S+)', account)
    return float(found[1]), int(found[2])


class QuantizeTest(WorkspaceTest):
    def samples(self, net, count, first=0):
        rngs = (np.random.default_rng(k) for k in range(first, first + count))
        shapes = {name: x.shape for name, x in net.feeds().items()}
        return [{x: net.makers[x](r.standard_normal(shapes[x])) for x in shapes} for r in rngs]

    def arguments(self, model, samples):
        """Saves them. The model gets the outputs' shapes, which ONNX's checker asks for."""
        for output, y in zip(model.graph.output, run_all(model, samples[:1]), strict=True):
            code = onnx.helper.np_dtype_to_tensor_dtype(y.dtype)
            output.CopyFrom(
                onnx.helper.make_tensor_value_info(output.name, code, [None] * (y.ndim - 1))
            )
        for name in samples[0]:
            np.save(self.folder / f"{name}.npy", np.stack([feeds[name] for feeds in samples]))
        return [self.save(model), *(f"--data={name}={name}.npy" for name in samples[0])]

    def quantize(self, *arguments):
        self.account = self.onnxc("quantize", *arguments, "-o", "q.onnx").stdout
        result = onnx.load(self.folder / "q.onnx")
        onnx.checker.check_model(result, full_check=True)
        return result

    def check(self, net, *options, least=22, count=CALIBRATED):
        """Returns the result. `least` leaves room below --min-snr, since the samples are fresh."""
        model = net.model()
        result = self.quantize(*self.arguments(model, self.samples(net, count)), *options)
        self.assertEqual(list(result.graph.input), list(model.graph.input))
        self.assertEqual(list(result.graph.output), list(model.graph.output))
        fresh = self.samples(net, FRESH, first=10000)
        pairs = zip(run_all(result, fresh), run_all(model, fresh), strict=True)
        self.snr = min(snr(got, want) for got, want in pairs if want.dtype.kind == "f")
        self.assertGreater(self.snr, least, self.account)
        return result

    def float_layers(self):
        """The compiled result's layers that read another's floats, but to convert or copy them."""
        layers = self.report("info", "q.onnx")["layers"]
        floats = {layer["number"] for layer in layers if layer["output"].startswith("float")}
        names = [layer["operators"] for layer in layers if floats & set(layer["reads"])]
        return [name for name in names if name not in ("QuantizeLinear", "copy")]
