"""What drive.c is told about a model, and what it replies."""

import io
import re
import struct
from dataclasses import dataclass

import numpy as np
from harness import code_of
from onnx import TensorProto, numpy_helper

from .tools import Failure

GLUE = """#include "drive.h"

int {entry}({parameters});
void *model_input(int), *model_input_in(void *, int);
void *model_output(int), *model_output_in(void *, int);

int call_model(void)
{{
    return {entry}({arguments});
}}

void *place_in_arena(int port)
{{
    (void)port;
    return {place};
}}
"""


@dataclass
class Call:
    dims: dict
    inputs: list
    outputs: list  # only their types and shapes are used


@dataclass
class Result:
    status: int
    dims: dict
    outputs: list


def numbers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def raw_bytes(array):
    """As in ONNX's raw_data, where types of less than a byte are packed."""
    return numpy_helper.from_array(np.asarray(array)).raw_data


def read_array(stream, like):
    like = np.asarray(like)
    raw = stream.read(len(raw_bytes(like)))
    tensor = TensorProto(data_type=code_of(like.dtype), dims=like.shape, raw_data=raw)
    return numpy_helper.to_array(tensor)


class Interface:
    """How the model in `source` is called: in a dirty arena, unless it keeps state or `as_firmware`
    asks for the static one. Buffers have only their elements' alignment, unless `as_firmware`."""

    def __init__(self, source, as_firmware=False):
        self.header = source.with_suffix(".h").read_text(errors="replace")
        self.fields = re.findall(r"^ +int32_t (\w+);", self.header, re.M)
        self.has_io_in_arena = "\nint model_invoke" in self.header
        self.is_static = as_firmware or "model_reset(" in self.header
        self.least_alignment = 16 if as_firmware else 1

    def macro(self, name):
        return int(re.search(rf"#define MODEL_{name} (\d+)", self.header)[1])

    def glue(self, call):
        """The C that joins drive.c to this model. Many models share one text."""
        suffix, arena = ("", []) if self.is_static else ("_in", ["arguments.arena"])
        arguments, inputs = arena + ["arguments.dims"] * bool(self.fields), len(call.inputs)
        if self.has_io_in_arena:
            entry, first = f"model_invoke{suffix}", "".join(f"{word}, " for word in arena)
            place = f"port < {inputs} ? model_input{suffix}({first}port)"
            place += f" : model_output{suffix}({first}port - {inputs})"
        else:
            entry, place = f"model_run{suffix}", "NULL"
            arguments += [f"arguments.ports[{k}]" for k in range(inputs + len(call.outputs))]
        parameters = ", ".join(["void *"] * len(arguments)) or "void"
        arguments = ", ".join(arguments)
        return GLUE.format(entry=entry, parameters=parameters, arguments=arguments, place=place)

    def buffer(self, array):
        return numbers(max(array.itemsize, self.least_alignment), len(raw_bytes(array)))

    def request(self, calls):
        arena = 0 if self.is_static else self.macro("ARENA_BYTES")
        parts = [numbers(len(calls))]
        for call in calls:
            parts.append(numbers(len(self.fields), len(call.inputs), len(call.outputs)))
            parts.append(numbers(*(call.dims.get(name, -1) for name in self.fields)))
            parts.append(numbers(self.macro("ARENA_ALIGN"), arena))
            parts += [self.buffer(array) + raw_bytes(array) for array in call.inputs]
            parts += [self.buffer(array) for array in call.outputs]
        return b"".join(parts)

    def results(self, calls, reply):
        stream, results = io.BytesIO(reply), []
        head = np.zeros(1 + len(self.fields), "int32")
        try:
            for call in calls:
                status, *sizes = read_array(stream, head).tolist()
                outputs = [read_array(stream, like) for like in call.outputs]
                results.append(Result(status, dict(zip(self.fields, sizes, strict=True)), outputs))
        except ValueError:
            raise Failure("run", "it ended early") from None
        return results
