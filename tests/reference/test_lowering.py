"""Lowering: every operator version that lacks an integer or bool type which a later one takes."""

import re
from collections import defaultdict
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from harness import (
    ModelTest,
    assert_close,
    generate,
    make_model,
    node,
    onnxc,
    run_onnxc,
    run_ort,
    run_reference,
)
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors
from workspace import CASES

PACKED = {"int2", "uint2", "int4", "uint4"}


def dtype_of(name):
    return np.dtype(helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name.upper())))


def missing_types(schema, later_schemas):
    """The integer and bool types that a later version takes in one of this one's places."""
    missing = set()
    for side in ("inputs", "outputs"):
        for later in later_schemas:
            for old, new in zip(getattr(schema, side), getattr(later, side), strict=False):
                # The first Scan has an extra input. Dropout's mask has a test of its own.
                if old.name not in ("sequence_lens", "mask"):
                    missing |= set(new.types) - set(old.types)
    return sorted(t[7:-1] for t in missing if re.fullmatch(r"tensor\((u?int\d+|bool)\)", t))


def gaps():
    """(schema, the last opset of that version, type name) for the whole table."""
    versions = defaultdict(list)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: s.since_version):
        versions[schema.domain, schema.name].append(schema)
    for schemas in versions.values():
        for i, schema in enumerate(schemas[:-1]):
            for name in missing_types(schema, schemas[i + 1 :]):
                yield schema, schemas[i + 1].since_version - 1, name


def extremes(dtype):
    """[2, 6]: the type's limits, and odd neighbours past 2^24 and 2^53 as far as it has them."""
    if dtype.kind == "b":
        return np.array([[0, 1, 1, 0, 1, 1], [0, 0, 1, 0, 1, 0]], bool)
    low, high = int(ml_dtypes.iinfo(dtype).min), int(ml_dtypes.iinfo(dtype).max)
    values = [low, high, 2**24 + 1, 2**53 + 1, -(2**53) - 1, 1]
    values += [low + 1, high - 1, 2**24, 2**53, -(2**24) - 1, 0]
    return np.array([min(max(v, low), high) for v in values], dtype).reshape(2, 6)


def divide(a, b):
    quotients = [
        abs(p) // abs(q) * (1 if (p < 0) == (q < 0) else -1)
        for p, q in zip(a.ravel().tolist(), b.ravel().tolist(), strict=True)
    ]
    return np.array(quotients, a.dtype).reshape(a.shape)


def body(nodes, inputs, outputs):
    def infos(names):
        return [helper.make_empty_tensor_value_info(name) for name in names]

    return helper.make_graph(nodes, "body", infos(inputs), infos(outputs))


def recipes(x, version):
    """For each operator, a function that gives its inputs, attributes and expected outputs."""
    other, t, code = x[::-1].copy(), x.dtype, helper.np_dtype_to_tensor_dtype(x.dtype)
    i64, one = (lambda *v: np.array(v, "i8")), np.float32(1)

    def either(first_as_input, name, values, want, **attributes):
        if version >= first_as_input:
            return [x, i64(*values)], attributes, want
        return [x], {name: values, **attributes}, want

    def clip():
        if version >= 11:
            return [x, x[1, 0], x[1, 1]], {}, [np.clip(x, x[1, 0], x[1, 1])]
        return [x], {"min": 1.0, "max": 2.0**62}, [np.maximum(x, 1).clip(max=min(2**62, x.max()))]

    def pad():
        fill = x[0, 1]
        want = [np.pad(x, ((1, 0), (0, 2)), constant_values=fill)]
        if version >= 11:
            return [x, i64(1, 0, 0, 2), fill], {}, want
        name = "pads" if version > 1 else "paddings"
        return [x], {name: [1, 0, 0, 2], "value": float(fill)}, want

    def power():
        if t not in (np.int32, np.int64):  # only ever an exponent
            return [np.float32([-2, 3]), np.array([7, 2], t)], {}, [np.float32([-128, 9])]
        base = np.array([-1289 if t == np.int32 else -(2**21) + 1], t)
        return [base, np.array([3], t)], {}, [base**3]

    def quantize():
        if t == np.int32:
            return [np.float32([7, 900]), np.int32(2)], {}, [np.uint8([4, 255])]
        return [np.float32([-1e6, 1e6, 0]), one, x[0, 5]], {}, [x[0, [0, 1, 5]]]

    def reduce(function):
        return either(18, "axes", [0], [function(x, 0, keepdims=True)])

    def top_k():
        order = [sorted(range(6), key=lambda i, r=row: -r[i])[:3] for row in x.tolist()]
        want = [np.take_along_axis(x, i64(*order), 1), i64(*order)]
        return ([x, i64(3)], {}, want) if version >= 10 else ([x], {"k": 3}, want)

    def branches():
        graphs = (body([node("Constant", [], [n], value=tensor)], [], [n]) for n in "ab")
        return [np.array(True)], dict(zip(("then_branch", "else_branch"), graphs, strict=True)), [x]

    def loop():
        nodes = [node("Identity", ["go"], ["again"]), node("Identity", ["v"], ["w"])]
        graph = body(nodes, ["i", "go", "v"], ["again", "w"])
        return [np.array(2), np.array(True), x], {"body": graph}, [x]

    def scan():
        graph = body([node("Identity", ["v"], ["w"])], ["v"], ["w"])
        inputs = [None, x[None]] if version < 9 else [x[None]]
        return inputs, {"body": graph, "num_scan_inputs": 1}, [x[None]]

    def encode():
        if version == 1:
            return [x[1, 5:]], {"classes_strings": ["a"]}, [np.array(["a"], object)]
        attributes = {"keys_int64s": [int(x[0, 1])], "values_int64s": [7], "default_int64": 0}
        return [x], attributes, [np.where(x == x[0, 1], 7, 0)]

    tensor = numpy_helper.from_array(x)
    image = x.reshape(1, 1, 2, 6)
    even = (other.astype("i8") // 16 * 2 | 2).astype(t)  # neither 0 nor -1
    return {
        "Abs": lambda: ([x], {}, [np.abs(x)]),
        "Add": lambda: ([x, other], {}, [x + other]),
        "Cast": lambda: ([x], {"to": 6 if version > 1 else "INT32"}, [x.astype("i4")]),
        "CastLike": lambda: ([x.astype("i4"), x], {}, [x]),
        "Clip": clip,
        "Concat": lambda: ([x, other], {"axis": 1}, [np.hstack([x, other])]),
        "Constant": lambda: ([], {"value": tensor}, [x]),
        "ConstantOfShape": lambda: (
            [i64(3)],
            {"value": helper.make_tensor("v", code, [1], [int(x[0, 1])])},
            [x[0, [1, 1, 1]]],
        ),
        "DequantizeLinear": lambda: ([x, one, x[0, 5]], {}, [x.astype("f4") - 1]),
        "Div": lambda: ([x, even], {}, [divide(x, even)]),
        "Equal": lambda: ([x, other], {}, [x == other]),
        "Flatten": lambda: ([x], {"axis": 0}, [x.reshape(1, 12)]),
        "Gemm": lambda: ([x, other, x[:, :2].copy()], {"transB": 1}, [x @ other.T + x[:, :2]]),
        "Greater": lambda: ([x, other], {}, [x > other]),
        "Identity": lambda: ([x], {}, [x]),
        "If": branches,
        "LabelEncoder": encode,
        "Less": lambda: ([x, other], {}, [x < other]),
        "Loop": loop,
        "MatMul": lambda: ([x, other.T.copy()], {}, [x @ other.T]),
        "Max": lambda: ([x, other, x[:, ::-1].copy()], {}, [np.max([x, other, x[:, ::-1]], 0)]),
        "MaxPool": lambda: ([image], {"kernel_shape": [2, 1]}, [image.max(2, keepdims=True)]),
        "Min": lambda: ([x, other], {}, [np.minimum(x, other)]),
        "Mul": lambda: ([x, other], {}, [x * other]),
        "Neg": lambda: ([x], {}, [-x]),
        "OptionalGetElement": lambda: ([x], {}, [x]),
        "OptionalHasElement": lambda: ([x], {}, [np.array(True)]),
        "PRelu": lambda: ([x, other], {}, [np.where(x < 0, x * other, x)]),
        "Pad": pad,
        "Pow": power,
        "QuantizeLinear": quantize,
        "ReduceMax": lambda: reduce(np.max),
        "ReduceMin": lambda: reduce(np.min),
        "Relu": lambda: ([x], {}, [np.maximum(x, 0)]),
        "Reshape": lambda: either(5, "shape", [3, 4], [x.reshape(3, 4)]),
        "Scan": scan,
        "Shape": lambda: ([x], {}, [i64(2, 6)]),
        "Size": lambda: ([x], {}, [np.array(12)]),
        "Split": lambda: ([x], {"axis": 1, "split": [2, 4]}, [x[:, :2], x[:, 2:]]),
        "Squeeze": lambda: ([image], {}, [x]),
        "Sub": lambda: ([x, other], {}, [x - other]),
        "Tile": lambda: ([x, x[0, 5], x[1, 5]], {}, [x]),
        "TopK": top_k,
        "Transpose": lambda: ([x], {}, [x.T]),
        "Unsqueeze": lambda: either(13, "axes", [0], [x[None]]),
        "Upsample": lambda: (
            [image],
            {"height_scale": 2.0, "width_scale": 1.0},
            [image.repeat(2, 2)],
        ),
    }


def gap_model(schema, opset, dtype):
    """The model, its feeds and its expected outputs. Matrices are fed; the rest are constants."""
    inputs, attributes, wanted = recipes(extremes(dtype), schema.since_version)[schema.name]()
    names = ["" if a is None else f"x{k}" for k, a in enumerate(inputs)]
    arrays = {name: np.asarray(a) for name, a in zip(names, inputs, strict=True) if name}
    feeds = {name: a for name, a in arrays.items() if name == "x0" or a.ndim > 1}
    feeds = {} if schema.name == "ConstantOfShape" else feeds
    outputs = [f"y{k}" for k in range(len(wanted))]
    model = make_model(
        [node(schema.name, names, outputs, domain=schema.domain, **attributes)],
        feeds,
        outputs,
        {name: a for name, a in arrays.items() if name not in feeds},
        **({"ml": opset} if schema.domain else {"opset": opset}),
    )
    return model, feeds, wanted


def run_elsewhere(model, feeds):
    try:
        return run_ort(model, feeds)
    except (ort_errors.NotImplemented, ort_errors.Fail, RuntimeError):
        return run_reference(model, feeds)


def has_float_arithmetic(source):
    return re.search(r"\b(float|double)\b(?!\.h)", re.sub(r"/\*.*?\*/", "", source, flags=re.S))


class LoweringTest(ModelTest):
    def lower(self, model, *options):
        """The finished process, and the lowered model if there is one. That must be valid."""
        source, target = self.folder / "in.onnx", self.folder / "out.onnx"
        if isinstance(model, Path):
            source = model
        else:
            onnx.save(model, source)
        target.unlink(missing_ok=True)
        done = onnxc("lower", source, "-o", target, *options)
        self.assertEqual(target.exists(), done.returncode == 0, done.stderr)
        if done.returncode:
            return done, None
        onnx.checker.check_model(str(target), full_check=True)
        return done, onnx.load(target)

    def assert_exact(self, got, wanted):
        for g, want in zip(got, wanted, strict=True):
            want = np.asarray(want)
            self.assertEqual((g.dtype, g.tolist()), (want.dtype, want.tolist()))


class SchemaWalk(LoweringTest):
    # Where an exact form must exist: from these opsets on, for types of 8 to 64 bits.
    FORMS_SINCE = {
        **dict.fromkeys(["Clip", "Max", "Min", "Relu"], 9),
        **dict.fromkeys(["Add", "Div", "Flatten", "Mul", "Pad", "Sub"], 6),
        **dict.fromkeys(["Constant", "Equal", "MaxPool", "ReduceMax", "ReduceMin"], 1),
    }
    # Other runtimes begin at this opset.
    OLDEST_RUNNABLE = 7

    def check_gap(self, schema, opset, name):
        model, feeds, wanted = gap_model(schema, opset, dtype_of(name))
        self.assert_exact(run_onnxc(model, feeds), wanted)
        if all(a.dtype.kind != "f" for a in [*feeds.values(), *wanted]):
            self.assertFalse(has_float_arithmetic(generate(model)))

        done, lowered = self.lower(model)
        self.assertIn("warning", done.stderr)
        if lowered is None:
            lowest = int(re.search(r"lowest opset that has one is (\d+)", done.stderr)[1])
            self.assertGreater(lowest, opset)
            self.assertTrue(name in PACKED or opset < self.FORMS_SINCE.get(schema.name, 99))
            return
        self.assertLessEqual(
            {(i.domain, i.version) for i in model.opset_import},
            {(i.domain, i.version) for i in lowered.opset_import},
        )
        self.assert_exact(run_onnxc(lowered, feeds, ["--strict"]), wanted)
        if (schema.domain or opset >= self.OLDEST_RUNNABLE) and name not in PACKED:
            self.assert_exact(run_elsewhere(lowered, feeds), wanted)

    def test_every_gap(self):
        for schema, opset, name in gaps():
            with self.subTest(f"{schema.name}-{schema.since_version} on {name}"):
                self.check_gap(schema, opset, name)

    def test_the_lowest_opset_is_named(self):
        for operator, opset, name, lowest in (
            ("Max", 8, "int64", 9),
            ("Add", 5, "int8", 6),
            ("MatMul", 8, "int32", 9),
            ("Transpose", 13, "int2", 25),
        ):
            model, _, _ = gap_model(onnx.defs.get_schema(operator, opset), opset, dtype_of(name))
            self.assertIn(f"has one is {lowest};", self.lower(model)[0].stderr)


class StoredModels(LoweringTest):
    def test_lowered_models_give_the_same_answers(self):
        patterns = (
            "bf16_mul*",
            "bool_bitwise_not",
            "int_*",
            "fp8_*",
            "local_functions",
            "external_data",
        )
        folders = [f for pattern in patterns for f in sorted(CASES.glob(pattern))]
        self.assertEqual(len(folders), 14)
        for folder in folders:
            with self.subTest(folder.name):
                self.check_folder(folder)

    def check_folder(self, folder):
        original = onnx.load(folder / "model.onnx")
        _, lowered = self.lower(folder / "model.onnx")
        data = {
            role: [
                numpy_helper.to_array(onnx.load_tensor(str(p)))
                for p in sorted(folder.glob(f"*_0/{role}_*"))
            ]
            for role in ("input", "output")
        }
        feeds = dict(zip((i.name for i in original.graph.input), data["input"], strict=True))
        for got, want in zip(run_elsewhere(lowered, feeds), data["output"], strict=True):
            assert_close(got, want)

        weights = {t.name: numpy_helper.to_array(t) for t in lowered.graph.initializer}
        for t in original.graph.initializer:
            self.assertEqual(weights[t.name].tobytes(), numpy_helper.to_array(t).tobytes())
            if "mistyped" not in folder.name:
                self.assertEqual(weights[t.name].dtype, numpy_helper.to_array(t).dtype)

        is_invalid = re.match("int_(?!max_cast)|bool|.*mistyped", folder.name) is not None
        self.assertEqual(onnxc("check", "--strict", folder / "model.onnx").returncode, is_invalid)

    def test_traps_survive_a_round_trip(self):
        for folder in sorted((CASES / "traps").iterdir()):
            with self.subTest(folder.name):
                self.assertIsNotNone(self.lower(folder / "model.onnx")[1])


class Repairs(LoweringTest):
    def test_names_and_metadata_are_kept(self):
        feeds = {"x": extremes(np.dtype("i8"))}
        relu = node("Relu", ["x"], ["y"], name="floor", doc_string="why")
        model = make_model([relu, node("Neg", ["y"], ["y/Max"])], feeds, ["y/Max"], opset=13)
        model.producer_name, model.doc_string, model.graph.doc_string = "me", "model", "graph"
        helper.set_model_props(model, {"labels": "a,b"})
        done, lowered = self.lower(model)
        self.assertEqual(done.stderr.count("warning"), 1)
        self.assertEqual((lowered.producer_name, lowered.doc_string), ("me", "model"))
        self.assertEqual(lowered.graph.doc_string, "graph")
        self.assertEqual(lowered.metadata_props, model.metadata_props)
        self.assertIn(("floor", "why"), [(n.name, n.doc_string) for n in lowered.graph.node])
        self.assert_exact(run_elsewhere(lowered, feeds), [-np.maximum(feeds["x"], 0)])

    def test_a_constant_that_is_also_read_as_integers_keeps_both_meanings(self):
        bounds = np.array([-1.5, 2.5], "f2")
        feeds = {"x": np.array([-3, 0, 3], "f2"), "n": np.array([1], "u2")}
        nodes = [
            node("Constant", [], ["low"], value=numpy_helper.from_array(bounds.view("u2")[0])),
            node("Clip", ["x", "low", "high"], ["y"]),
            node("Add", ["n", "high"], ["z"]),
        ]
        model = make_model(nodes, feeds, ["y", "z"], {"high": bounds.view("u2")[1]})
        wanted = [feeds["x"].clip(*bounds), feeds["n"] + bounds.view("u2")[1]]
        self.assert_exact(run_onnxc(model, feeds), wanted)
        self.assert_exact(run_reference(self.lower(model)[1], feeds), wanted)

    def test_other_mismatches_are_errors(self):
        feeds = {"x": np.ones(2, "f2"), "bits": np.ones(2, "u2")}
        for operand, constants in (("bits", {}), ("c", {"c": np.ones(2, "i2")})):
            model = make_model([node("Mul", ["x", operand], ["y"])], feeds, constants=constants)
            self.assert_refused(model, feeds, '"x" is float16', f'"{operand}" is', "int16")

    def test_bitwise_operators_on_bool(self):
        x = extremes(np.dtype("?"))
        feeds = {"a": x[0], "b": x[1]}
        nodes = [node(f"Bitwise{op}", ["a", "b"], [op]) for op in ("And", "Or", "Xor")]
        model = make_model(nodes, feeds, ["And", "Or", "Xor"], opset=18)
        wanted = [x[0] & x[1], x[0] | x[1], x[0] ^ x[1]]
        self.assert_exact(run_onnxc(model, feeds), wanted)
        self.assert_exact(run_ort(self.lower(model)[1], feeds), wanted)

    def test_integer_exponents_of_floats(self):
        for name in ("int8", "uint16", "int32", "int64"):
            feeds = {"x": np.float32([2, -1]), "n": np.array([9, 3], name)}
            model = make_model([node("Pow", ["x", "n"], ["y"])], feeds, opset=11)
            self.assert_exact(run_onnxc(model, feeds), [np.float32([512, -1])])
            done, lowered = self.lower(model)
            if name == "int64":
                self.assertIn("has one is 12;", done.stderr)
            else:
                self.assert_exact(run_ort(lowered, feeds), [np.float32([512, -1])])

    def test_a_bool_mask_from_an_old_dropout(self):
        feeds = {"x": self.floats(3)}
        model = make_model([node("Dropout", ["x"], ["y", "mask"])], feeds, ["y", "mask"], opset=9)
        model.graph.output[1].CopyFrom(helper.make_tensor_value_info("mask", TensorProto.BOOL, [3]))
        for version in (model, self.lower(model)[1]):
            self.assert_exact(run_onnxc(version, feeds), [feeds["x"], np.ones(3, bool)])

    def test_repairs_inside_functions_and_subgraphs(self):
        feeds = {"x": extremes(np.dtype("i4")), "c": np.array(True)}
        branch = body([node("Relu", ["a"], ["r"], name="relu")], [], ["r"])
        inner = node("If", ["flag"], ["b"], name="pick", then_branch=branch, else_branch=branch)
        imports = [helper.make_opsetid("", 13)]
        calls = [node("F", [i, "c"], [o], domain="local") for i, o in (("x", "t"), ("t", "y"))]
        model = make_model(calls, feeds, opset=13)
        model.functions.append(
            helper.make_function("local", "F", ["a", "flag"], ["b"], [inner], imports)
        )
        self.assert_exact(run_ort(self.lower(model)[1], feeds), [np.maximum(feeds["x"], 0)])
        messages = self.lower(model, "--strict")[0].stderr
        repeats = sum(map(int, re.findall(r"that of (\d+) more", messages)))
        self.assertEqual(messages.count("error:") + repeats, 4, messages)

    def test_a_function_gives_what_identity_would_not_take(self):
        """At opset 13, a sequence. An input that it only hands on does need an Identity."""
        feeds = {"x": self.floats(2)}
        nodes = [
            node("F", ["x"], ["pair", "same"], domain="local"),
            node("ConcatFromSequence", ["pair"], ["y"], axis=0),
        ]
        model = make_model(nodes, feeds, ["y", "same"], opset=13)
        inner = [node("SequenceConstruct", ["a", "a"], ["b"])]
        model.functions.append(
            helper.make_function("local", "F", ["a"], ["b", "a"], inner, model.opset_import)
        )
        wanted = [np.tile(feeds["x"], 2), feeds["x"]]
        self.assert_exact(run_onnxc(model, feeds), wanted)
        self.assert_exact(run_ort(self.lower(model)[1], feeds), wanted)

    def test_a_custom_operator_is_kept(self):
        model = make_model([node("Mine", ["x"], ["y"], domain="local")], {"x": self.floats(2)})
        model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, [2]))
        _, lowered = self.lower(model, "--custom-op", "Mine=mine")
        self.assertEqual(lowered.graph.node, model.graph.node)

    def test_check_reports_every_independent_problem(self):
        feeds = {"f": self.floats(2), "n": np.ones(2, "i4")}
        nodes = [
            node("Add", ["f", "n"], ["a"], name="clash"),
            node("Exp", ["a"], ["b"], name="downstream"),
            node("Sqrt", ["n"], ["c"], name="no_integers"),
            node("Relu", ["n"], ["d"], name="repairable"),
            node("Elu", ["f"], ["e"], name="misspelt", alfa=1.0),
        ]
        onnx.save(make_model(nodes, feeds, "bcde", opset=13), self.folder / "m.onnx")
        messages = onnxc("check", self.folder / "m.onnx").stderr
        self.assertEqual(
            re.findall(r'(error|warning): node \d "(\w+)"', messages),
            [
                ("error", "clash"),
                ("error", "no_integers"),
                ("warning", "repairable"),
                ("error", "misspelt"),
            ],
        )


class FloatDetours(LoweringTest):
    def test_exact_casts_cancel(self):
        for operator, opset, name in (
            ("Clip", 11, "int32"),
            ("Clip", 10, "int16"),
            ("Relu", 13, "int8"),
            ("Min", 11, "uint32"),
            ("Less", 8, "int32"),
            ("Pad", 10, "int16"),
            ("MaxPool", 11, "uint8"),
            ("Flatten", 8, "bool"),
        ):
            with self.subTest(operator):
                model, _, _ = gap_model(
                    onnx.defs.get_schema(operator, opset), opset, dtype_of(name)
                )
                self.assertFalse(has_float_arithmetic(generate(self.lower(model)[1])))

    def test_a_lossy_cast_stays(self):
        feeds = {"x": np.int32([2**24 + 1, -5])}
        nodes = [
            node("Cast", ["x"], ["f"], to=1),
            node("Relu", ["f"], ["r"]),
            node("Cast", ["r"], ["y"], to=6),
        ]
        self.assert_exact(run_onnxc(make_model(nodes, feeds), feeds), [np.int32([2**24, 0])])
