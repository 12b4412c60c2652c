"""Print schema_table.inc from the operator definitions of ONNX, ONNX Runtime and QONNX.

python compiler/frontend/generate_schemas.py > compiler/frontend/schema_table.inc
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import onnx
from onnxruntime.capi import _pybind_state as ort

# What ONNX Runtime's quantiser and optimiser write, and scikit-learn's converter.
RUNTIME_OPERATORS = set(
    """Attention BiasGelu DequantizeLinear DynamicQuantizeLSTM DynamicQuantizeMatMul
    EmbedLayerNormalization FastGelu FusedConv FusedGemm FusedMatMul
    GatherBlockQuantized Gelu GroupQueryAttention MatMulIntegerToFloat MatMulNBits
    MultiHeadAttention
    NhwcMaxPool QAttention QGemm QLinearAdd QLinearAveragePool QLinearConcat QLinearConv
    QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul QLinearReduceMean
    QLinearSigmoid QLinearSoftmax QLinearWhere QuantizeLinear QuickGelu RotaryEmbedding
    SkipLayerNormalization SkipSimplifiedLayerNormalization Tokenizer TransposeMatMul""".split()
)
# It also adds these to the default domain, below the opset where ONNX has them, if it does.
RUNTIME_ADDITIONS = set(
    """Affine Crop DynamicSlice ImageScaler LayerNormalization ParametricSoftplus ScaledTanh
    SimplifiedLayerNormalization ThresholdedRelu""".split()
)

QONNX_DOMAIN = "qonnx.custom_op.general"

ELEMENT_CODES = {name.lower(): code for name, code in onnx.TensorProto.DataType.items()}
HOLDERS = {"tensor": 0, "seq(tensor": 1, "optional(tensor": 2, "optional(seq(tensor": 3}
MAP = 4
KINDS = {1: "FLOAT", 2: "INT", 3: "STRING", 4: "TENSOR", 5: "GRAPH", 6: "FLOATS", 7: "INTS"}
KINDS |= {8: "STRINGS", 11: "SPARSE_TENSOR", 13: "TYPE"}


class Definitions:
    """C definitions, each written once however many versions share it."""

    def __init__(self) -> None:
        self.names: dict[tuple[str, str], str] = {}
        self.lines: list[str] = []

    def add(self, c_type: str, stem: str, body: str, is_array: bool = True) -> str:
        if (c_type, body) not in self.names:
            name = self.names[c_type, body] = f"{stem}_{len(self.names)}"
            self.lines.append(f"static const {c_type} {name}{'[]' * is_array} = {{{body}}};")
        return self.names[c_type, body]


def type_set(definitions: Definitions, types: Iterable[str]) -> str:
    masks = [0] * 5
    for text in types:
        element = re.findall(r"\w+", text)[-1]
        holder = MAP if "map(" in text else HOLDERS[text.rsplit("(", 1)[0]]
        masks[holder] |= 1 << ELEMENT_CODES[element]
    body = "{" + ", ".join(f"{mask:#x}" if mask else "0" for mask in masks) + "}"
    return definitions.add("TypeSet", "types", body, is_array=False)


def field(item: Any, *spellings: str) -> Any:
    """The two libraries spell some fields differently."""
    return next(getattr(item, name) for name in spellings if hasattr(item, name))


def parameters(definitions: Definitions, formals: Sequence[Any], groups: dict[str, str]) -> str:
    """Enters the type set of each new group in `groups`."""
    rows = []
    for formal in formals:
        arity = {"Single": "REQUIRED", "Optional": "OPTIONAL"}.get(formal.option.name)
        arity = arity or "REPEATED" + "_MIXED" * (
            not field(formal, "is_homogeneous", "isHomogeneous")
        )
        group = field(formal, "type_str", "typeStr")
        types = "&" + type_set(definitions, formal.types)
        groups.setdefault(group, types)
        assert groups[group] == types
        rows.append(f'{{"{formal.name}", {arity}, {list(groups).index(group)}}}')
    return definitions.add("Parameter", "parameters", ", ".join([*rows, "{0}"]))


def fallback(attribute: Any) -> str:
    proto = onnx.AttributeProto.FromString(attribute._default_value)
    if not proto.type:
        return "NULL"
    value = onnx.helper.get_attribute_value(proto)
    items = value if isinstance(value, list) else [value]
    return '"' + " ".join(v.decode() if isinstance(v, bytes) else repr(v) for v in items) + '"'


def attributes(definitions: Definitions, schema: Any) -> str:
    rows = [
        f'{{"{name}", ATTRIBUTE_{KINDS[int(a.type)]}, {str(a.required).lower()}, {fallback(a)}}}'
        for name, a in sorted(schema.attributes.items())
    ]
    return definitions.add("AttributeSchema", "attributes", ", ".join([*rows, "{0}"]))


def is_wanted(schema: Any) -> bool:
    if schema.domain == "com.microsoft":
        return schema.name in RUNTIME_OPERATORS
    return not schema.domain and schema.name in RUNTIME_ADDITIONS and schema.since_version == 1


def qonnx_schemas() -> list[Any]:
    """QONNX publishes its operators as prose, so they are declared here."""
    schema = onnx.defs.OpSchema

    def declare(name: str, inputs: str, **defaults: int | str) -> Any:
        return schema(
            name,
            QONNX_DOMAIN,
            1,
            inputs=[schema.FormalParameter(n, "T") for n in inputs.split()],
            outputs=[schema.FormalParameter("Y", "T")],
            type_constraints=[("T", ["tensor(float)"], "")],
            attributes=[
                schema.Attribute(n, onnx.helper.make_attribute(n, v)) for n, v in defaults.items()
            ],
        )

    return [declare("BipolarQuant", "X scale")] + [
        declare(name, "X scale zeropt bitwidth", signed=1, narrow=0, rounding_mode="ROUND")
        for name in ("Quant", "IntQuant")
    ]


def main() -> None:
    schemas: list[Any] = list(onnx.defs.get_all_schemas_with_history())
    schemas += filter(is_wanted, ort.get_all_operator_schema())
    schemas += qonnx_schemas()
    definitions, rows = Definitions(), []
    for s in sorted(schemas, key=lambda s: (s.name, s.domain, s.since_version)):
        groups: dict[str, str] = {}
        lists = [parameters(definitions, side, groups) for side in (s.inputs, s.outputs)]
        lists += [attributes(definitions, s), "{" + ", ".join(groups.values()) + "}"]
        head = f'"{s.domain}", "{s.name}", {s.since_version}, {s.min_input}'
        rows.append(f"    {{{head}, {', '.join(lists)}}},")
    print(f"/* Generated by generate_schemas.py from ONNX {onnx.__version__}. Do not edit. */")
    print(*definitions.lines, "", "static const Schema schemas[] = {", *rows, "};", sep="\n")


if __name__ == "__main__":
    main()
