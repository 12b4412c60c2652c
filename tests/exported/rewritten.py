"""Other families' models, after ONNX Runtime's quantisers and optimiser."""

import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import float16, optimizer
from recipes import RECIPES


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def output_step(model):
    constants = {t.name: t for t in model.graph.initializer}
    outputs = {value.name for value in model.graph.output}
    last = [
        n for n in model.graph.node if n.op_type == "DequantizeLinear" and outputs & {*n.output}
    ]
    return max((onnx.numpy_helper.to_array(constants[n.input[1]]).max() for n in last), default=0)


def through_file(rewrite):
    """From a function that writes the new model to a path."""

    def apply(exported, **options):
        with tempfile.TemporaryDirectory() as folder:
            rewrite(exported, f"{folder}/model.onnx", **options)
            model = onnx.load(f"{folder}/model.onnx")
        return replace(exported, model=model, step=1.01 * output_step(model))

    return apply


@through_file
def static(exported, path, **options):
    quantization.quantize_static(exported.model, path, Calibration(exported.feeds), **options)


@through_file
def dynamic(exported, path, **options):
    quantization.quantize_dynamic(exported.model, path, **options)


@through_file
def optimised(exported, path):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = path
    ort.InferenceSession(exported.model.SerializeToString(), options)


def four_bits(exported):
    quantiser = MatMulNBitsQuantizer(exported.model, block_size=16)
    quantiser.process()
    return replace(exported, model=quantiser.model.model)


def fused_layers(exported, kind):
    fused = optimizer.optimize_model(exported.model, kind, 4, 16, opt_level=0)
    fused.topological_sort()
    return replace(exported, model=fused.model)


def half(exported):
    """ONNX Runtime computes most of it in float32, so the step is that of the largest output."""
    outputs = ort.InferenceSession(exported.model.SerializeToString()).run(None, exported.feeds[0])
    model = float16.convert_float_to_float16(exported.model, keep_io_types=True)
    return replace(exported, model=model, step=max(np.abs(y).max() for y in outputs) * 2**-9)


UNSIGNED = {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8}
REWRITES = {
    "qdq": partial(static, per_channel=True),
    "qdq_uint8": partial(static, **UNSIGNED),
    "qdq_int16": partial(static, activation_type=QuantType.QInt16),
    "qoperator": partial(static, quant_format=QuantFormat.QOperator, **UNSIGNED),
    "dynamic": partial(dynamic, per_channel=True, reduce_range=True),
    "dynamic_uint8": partial(dynamic, weight_type=QuantType.QUInt8),
    "optimised": optimised,
    "4bit": four_bits,
    "fused_bert": partial(fused_layers, kind="bert"),
    "fused_gpt2": partial(fused_layers, kind="gpt2"),
    "fp16": half,
}


def add(source, *rewrites):
    def export():
        exported = RECIPES[source]()
        for rewrite in rewrites:
            exported = REWRITES[rewrite](exported)
        return exported

    RECIPES["_".join([source, *rewrites])] = export


add("resnet_open_script", "qdq")
add("resnet_open_script", "qoperator")
add("resnet_open_script", "dynamic_uint8")
add("resnet_open_script", "optimised")
add("resnet_open_script", "fp16")
add("mobilenet_script", "qdq")
add("mobilenet_script", "qdq_uint8", "optimised")
add("mobilenet_script", "qdq_int16")
add("efficientnet_script", "qdq")
add("efficientnet_script", "qoperator")
add("shufflenet_script", "qdq_uint8")
add("squeezenet_script", "optimised")
add("inception_script", "qoperator")
add("yolo_head_script", "qdq_uint8")
add("vocoder_script", "qdq")
add("crnn_reader_script", "dynamic")
add("vit_script", "qdq")
add("vit_script", "optimised")
add("bert_script", "dynamic")
add("bert_script", "dynamic", "optimised")
add("bert_script", "fused_bert")
add("distilbert_script", "optimised")
add("gpt2_script", "fused_gpt2")
add("gpt2_step_script", "dynamic")
add("llama_script", "4bit")
add("llama_script", "optimised")
add("whisper_script", "dynamic")
add("deeplab_script", "qdq")
add("deeplab_script", "qoperator")
add("cropped_skips_script", "qdq_uint8")
add("style_transfer_script", "qdq_uint8")
add("densenet_script", "qdq_uint8")
add("regnet_script", "qoperator")
add("convnext_dynamo", "qdq")
add("video_resnet_script", "qdq")
add("ssd_script", "optimised")
add("feature_pyramid_script", "qdq_uint8")
add("log_mel_keywords_script", "dynamic_uint8")
add("voice_detector_script", "qdq")
add("wav2vec2_script", "dynamic_uint8")
add("electra_script", "dynamic_uint8")
add("distilbert_script", "qdq")
add("distilbert_script", "qoperator")
add("distilbert_dynamo", "fused_bert")
add("t5_script", "optimised")
add("qwen2_step_dynamo", "4bit")
add("sk_mlp", "dynamic")
