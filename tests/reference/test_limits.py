"""Each limit in docs/limits.md: a model past it is refused by name, and one within it is not."""

import os
import resource
from itertools import product

import numpy as np
import onnx
from harness import ModelTest, make_model, node, onnxc, run_onnxc
from onnx import TensorProto, helper, numpy_helper

X = {"x": np.float32([1, -2])}


def cap_resources():
    """A refusal that needs more than this is not a quick one."""
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def with_functions(depth, calls_each):
    model = make_model([node(f"F{depth}", ["x"], ["y"], domain="local")], X)
    for level in range(1, depth + 1):
        callee, domain = (f"F{level - 1}", "local") if level > 1 else ("Neg", "")
        body = [node(callee, [f"v{k}"], [f"v{k + 1}"], domain=domain) for k in range(calls_each)]
        ports = ["v0"], [f"v{calls_each}"]
        model.functions.append(
            helper.make_function("local", f"F{level}", *ports, body, model.opset_import)
        )
    return model


def with_nested_branches(depth):
    """Built in place, since Python's protobuf won't copy so deep a message."""
    model = make_model([], {**X, "c": np.array(True)}, ["y0"])
    graph = model.graph
    for level in range(depth):
        branch = graph.node.add(op_type="If", input=["c"], output=[f"y{level}"])
        otherwise, graph = (
            branch.attribute.add(name=name, type=onnx.AttributeProto.GRAPH).g
            for name in ("else_branch", "then_branch")
        )
        otherwise.output.add(name="x")
        graph.output.add(name=f"y{level + 1}")
    graph.node.append(node("Neg", ["x"], [f"y{depth}"]))
    return model


def spread(name, shape):
    """Nodes that give a constant of any size, in no memory."""
    value = numpy_helper.from_array(np.int64(shape))
    return [
        node("Constant", [], [f"{name}_shape"], value=value),
        node("ConstantOfShape", [f"{name}_shape"], [name]),
    ]


class LimitTest(ModelTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "model" / "m.onnx"
        self.path.parent.mkdir()

    def compile(self, model, *options):
        if model is not None:
            self.path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return onnxc(self.path, "-o", self.folder / "m.c", *options, preexec_fn=cap_resources)

    def assert_compiles(self, model, *options):
        done = self.compile(model, *options)
        self.assertEqual(done.returncode, 0, done.stderr)

    def assert_stops(self, model, *words):
        done = self.compile(model)
        self.assertEqual(done.returncode, 1, done.stderr)
        for word in [*words, "help:"]:
            self.assertIn(word, done.stderr)


class Limits(LimitTest):
    def test_list_of_sizes(self):
        nodes = [node("Expand", ["one", "count"], ["shape"]), node("Expand", ["x", "shape"], ["y"])]
        constants = {"one": np.int64([1]), "count": np.int64([2**31 - 1])}
        self.assert_stops(make_model(nodes, X, constants=constants), "limit of 1000000")

    def test_file_size(self):
        self.path.touch()
        os.truncate(self.path, 1 << 31)
        self.assert_stops(None, "limit of 2 GiB")

    def test_unpacked_size(self):
        empty_nodes = b"\x0a\x00" * (1 << 20)
        self.assert_stops(b"\x3a\x80\x80\x80\x01" + empty_nodes, "24 times its size")

    def test_subgraph_nesting(self):
        self.assert_compiles(with_nested_branches(32))
        self.assert_stops(with_nested_branches(33), "limit of 32")

    def test_call_depth(self):
        self.assertEqual(run_onnxc(with_functions(64, 1), X)[0].tolist(), [-1, 2])
        self.assert_stops(with_functions(65, 1), "limit of 64")

    def test_function_expansion(self):
        self.assert_stops(with_functions(40, 2), "limit of 1000000 nodes")

    def test_rank(self):
        def negation(rank):
            return make_model([node("Neg", ["x"], ["y"])], {"x": np.ones([1] * rank, "f4")})

        self.assert_compiles(negation(10))
        self.assert_stops(negation(11), "rank 11", "limit of 10")
        axes = {"axes": np.arange(10)}
        model = make_model([node("Unsqueeze", ["x", "axes"], ["y"])], X, constants=axes)
        self.assert_stops(model, "rank 11", "limit of 10")

    def test_tensor_size(self):
        negation = [node("Neg", ["x"], ["y"])]
        self.assert_compiles(make_model(negation, X, shapes={"x": [2**31 - 1]}))
        for shape in ([2**31], [2**32, 2**32], [2**62, 4]):
            self.assert_stops(make_model(negation, X, shapes={"x": shape}), "limit of 2147483647")

    def test_size_of_a_broadcast(self):
        """It takes no storage, but an int must be able to count what a loop runs over."""

        def total(shape, axes):
            nodes = [node("Expand", ["x", "shape"], ["e"]), node("ReduceSum", ["e", "axes"], ["y"])]
            constants = {"shape": np.int64(shape), "axes": np.int64(axes)}
            return make_model(nodes, {"x": np.float32([1])}, constants=constants)

        self.assert_compiles(total([2**16, 2**16], [1]))
        for shape, axes in (([2**16, 2**16], [0, 1]), ([1, 2**32], [1]), ([2**30] * 3, [0])):
            self.assert_stops(
                total(shape, axes), "ReduceSum" if len(axes) > 1 else "Expand", "2147483647"
            )

    def test_the_largest_images_take_no_longer(self):
        """Where an output may overwrite its input is worked out, not tried pixel by pixel."""
        pools = [node("MaxPool", [f"v{k}"], [f"v{k + 1}"], kernel_shape=[2, 2]) for k in range(9)]
        for dtype, target in product((np.float32, np.uint8), ("generic", "cortex-m55")):
            for shape in ([1, 1, 2**26, 16], [1, 1, 16, 2**26], [2**22, 1, 16, 16]):
                model = make_model(pools, {"v0": dtype([1])}, ["v9"], shapes={"v0": shape})
                self.assert_compiles(model, "--target", target, "--optimize", "ram")

    def test_an_arena_too_large_to_link_gets_a_note(self):
        nodes = [node("Softmax", ["x"], ["s"], axis=0), node("Softmax", ["s"], ["y"])]
        for rows, options, is_noted in (
            (2**15, [], True),
            (2**15, ["--no-static-arena"], False),
            (2**10, [], False),
        ):
            done = self.compile(make_model(nodes, X, shapes={"x": [rows, 2**15]}), *options)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertEqual("--no-static-arena" in done.stderr, is_noted, done.stderr)

    def test_sparse_growth(self):
        model = make_model([node("Gather", ["w", "x"], ["y"])], {"x": np.int64([5])})
        values, indices = helper.make_tensor("w", 1, [1], [1]), helper.make_tensor("", 7, [1], [5])
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**30]))
        self.assert_stops(model, "limit of 256 MiB")

    def test_long_folding_is_left_to_run_time(self):
        nodes = [*spread("c", [1, 1, 40_000, 40_000]), node("ReduceSum", ["c"], ["s"], keepdims=0)]
        self.assert_compiles(make_model([*nodes, node("Add", ["x", "s"], ["y"])], X))

    def test_long_folding_of_a_shape(self):
        nodes = [
            *spread("c", [2000, 2000]),
            node("MatMul", ["c", "c"], ["p"]),
            node("ReduceMax", ["p"], ["m"], keepdims=0),
            node("Cast", ["m"], ["axis"], to=TensorProto.INT64),
            node("CumSum", ["x", "axis"], ["y"]),
        ]
        self.assert_stops(make_model(nodes, X), "limit of 1000000000 steps")


class ExternalData(LimitTest):
    def model_with(self, **settings):
        model = make_model([node("Add", ["x", "w"], ["y"])], X)
        w = model.graph.initializer.add(name="w", data_type=1, dims=[2])
        w.data_location = TensorProto.EXTERNAL
        for key, value in settings.items():
            w.external_data.add(key=key, value=str(value))
        return model

    def test_it_stays_inside_the_folder(self):
        home = self.path.parent
        outside = self.folder / "model.bin"  # its path starts with the folder's
        outside.write_bytes(bytes(8))
        (home / "link").symlink_to(outside)
        (home / "up").symlink_to(self.folder)
        for location in ("../model.bin", outside, "link", "up/model.bin"):
            self.assert_stops(self.model_with(location=location), "outside", "--allow-outside-data")
            self.assert_compiles(self.model_with(location=location), "--allow-outside-data")

    def test_offsets_and_lengths_are_checked(self):
        (self.path.parent / "w.bin").write_bytes(bytes(16))
        os.mkfifo(self.path.parent / "pipe")
        self.assert_compiles(self.model_with(location="./w.bin", offset=8, length=8))
        self.assert_stops(self.model_with(location="pipe"), '"pipe"')
        for offset in (9, -1, 2**63 - 1, 2**64, "eight", "8 bytes"):
            self.assert_stops(self.model_with(location="w.bin", offset=offset), "offset")
        self.assert_stops(self.model_with(location="w.bin", length=4), "8 bytes", "holds 4")
