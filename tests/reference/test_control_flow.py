"""If, Loop, Scan, sequences and optionals, composed in ways that ONNX's own tests leave out."""

import tempfile
from pathlib import Path

import numpy as np
import onnx.parser
from harness import (
    STRICT_CC,
    ModelTest,
    assert_close,
    generate,
    make_model,
    node,
    onnxc,
    run_onnxc,
    run_ort,
    save_array,
)
from onnx import numpy_helper


def open_outputs(graph):
    for value in graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    for attribute in (a for n in graph.node for a in n.attribute if a.HasField("g")):
        open_outputs(attribute.g)


def parse(text, opset=18):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]>\n{text}')
    open_outputs(model.graph)
    return model


def int64(value):
    return np.array(value, np.int64)


class TextTest(ModelTest):
    def check(self, text, feeds, options=(), opset=18):
        self.assert_matches(parse(text, opset), feeds, options)


class Branches(TextTest):
    def test_nested_branches_read_outer_values_and_differ_in_size(self):
        model = parse("""g (bool a, bool b, float[3, 2] x) => (float[] y) {
            twice = Add(x, x)
            chosen = If(a) <
                then_branch = t () => (float[] r) { r = If(b) <
                    then_branch = tt () => (float[] s) { s = Concat<axis = 0>(x, twice) },
                    else_branch = te () => (float[] s) { s = Neg(twice) }> },
                else_branch = e () => (float[] r) { r = ReduceMax<keepdims = 1>(x) }>
            y = Relu(chosen) }""")
        for a, b in (0, 0), (1, 0), (1, 1):
            feeds = {"a": np.array(a, bool), "b": np.array(b, bool), "x": self.floats(3, 2)}
            self.assert_matches(model, feeds, ("--cc", STRICT_CC))

    def test_branches_of_different_ranks_need_a_known_condition(self):
        model = parse("""g (float[20, 2] x) => (float[] y) {
            total = ReduceSum<keepdims = 0>(x)
            c = Cast<to = 9>(total)
            y = If(c) <then_branch = t () => (float[] r) { r = Identity(x) },
                       else_branch = e () => (float[] r) { r = Identity(total) }> }""")
        self.assert_refused(model, {"x": self.floats(20, 2)}, "rank", "--const")

    def test_a_fault_in_the_other_branch_is_no_fault(self):
        model = parse("""g (bool c, int64[1] i, float[3] x) => (float[1] y) {
            y = If(c) <then_branch = t () => (float[1] r) { r = Gather(x, i) },
                       else_branch = e () => (float[1] r) { r = ReduceMin(x) }> }""")
        feeds = {"c": np.array(False), "i": int64([7]), "x": self.floats(3)}
        self.assert_matches(model, feeds)
        self.assert_refused(model, feeds | {"c": np.array(True)}, "index")


GROWING = """g (int64 n, float[1, 2] x) => (float[] y, float[] sums) {
    go = Constant<value = bool {1}>()
    y, sums = Loop(n, go, x) <body = b (int64 i, bool c, float[k, 2] v)
        => (bool d, float[] w, float[] s) {
        d = Identity(c)
        s = ReduceSum<keepdims = 0>(v)
        row = Mul(x, s)
        bounded = Tanh(row)
        w = Concat<axis = 0>(v, bounded) }> }"""


class Loops(TextTest):
    def test_a_carried_value_grows(self):
        for steps in 0, 1, 9:
            self.check(GROWING, {"n": int64(steps), "x": self.floats(1, 2)}, ("--cc", STRICT_CC))

    def test_too_many_steps_are_a_status(self):
        feeds = {"n": int64(5), "x": self.floats(1, 2)}
        self.check(GROWING, feeds, ("--max-iterations", 5))
        model = parse(GROWING)
        self.assert_refused(model, feeds, "capacity", options=("--max-iterations", 4))

    def test_a_while_loop_without_stacked_outputs_has_no_limit(self):
        text = """g (int64 start) => (int64[] steps) {
            go = Constant<value = bool {1}>()
            zero = Constant<value = int64 {0}>()
            one = Constant<value = int64 {1}>()
            left, steps = Loop("", go, start, zero) <body = b (int64 i, bool c, int64 v, int64 k)
                => (bool d, int64[] w, int64[] m) {
                w = Sub(v, one)
                m = Add(i, one)
                d = Greater(w, zero) }> }"""
        self.check(text, {"start": int64(70000)})

    def test_carried_values_swap_and_shrink(self):
        text = """g (float[6] x, float[6] z) => (float[] p, float[] q) {
            n = Constant<value = int64 {3}>()
            go = Constant<value = bool {1}>()
            p, q = Loop(n, go, x, z) <body = b (int64 i, bool c, float[k] a, float[m] b)
                => (bool d, float[] a2, float[] b2) {
                d = Identity(c)
                first = Constant<value = int64[1] {1}>()
                end = Constant<value = int64[1] {100}>()
                a2 = Slice(b, first, end)
                b2 = Identity(a) }> }"""
        self.check(text, {"x": self.floats(6), "z": self.floats(6)})

    def test_nested_loops_with_a_run_time_dimension(self):
        text = """g (float[n, 3] x) => (float[] y) {
            shape = Shape(x)
            zero = Constant<value = int64 {0}>()
            rows = Gather(shape, zero)
            go = Constant<value = bool {1}>()
            y = Loop(rows, go) <body = outer (int64 i, bool c) => (bool d, float[] total) {
                d = Identity(c)
                start = Gather(x, i)
                total = Loop(i, c, start) <body = inner (int64 j, bool e, float[3] v)
                    => (bool f, float[] w) {
                    f = Identity(e)
                    other = Gather(x, j)
                    w = Add(v, other) }> }> }"""
        for rows in 1, 5:
            self.check(text, {"x": self.floats(rows, 3)}, ("--dim", "n=1..8"))

    def test_the_step_of_an_open_ended_loop_decides_a_size(self):
        text = """g (int64 n, int64[3, 1] x) => (int64[] y) {
            go = Constant<value = bool {1}>()
            zero = Constant<value = int64 {0}>()
            one = Constant<value = int64 {1}>()
            y = Loop(n, go, zero) <body = b (int64 i, bool c, int64 v) => (bool d, int64[] w) {
                d = Identity(c)
                earlier = Range(zero, i, one)
                table = Mul(x, earlier)
                total = ReduceSum<keepdims = 0>(table)
                w = Add(v, total) }> }"""
        self.check(text, {"n": int64(5), "x": int64([[1], [2], [4]])})

    def test_an_inner_loop_grows_as_far_as_an_open_ended_step(self):
        text = """g (int64 n, float[1] x) => (float[] y) {
            go = Constant<value = bool {1}>()
            y = Loop(n, go, x) <body = outer (int64 i, bool c, float[k] t) => (bool d, float[] u) {
                d = Identity(c)
                u = Loop(i, c, t) <body = inner (int64 j, bool e, float[m] v)
                    => (bool f, float[] w) {
                    f = Identity(e)
                    total = ReduceSum(v)
                    w = Concat<axis = 0>(v, total) }> }> }"""
        self.check(text, {"n": int64(4), "x": self.floats(1)}, ("--cc", STRICT_CC))

    def test_a_carried_value_follows_one_that_grows(self):
        text = """g (int64 n, float[2] x) => (float[] before, float[] y) {
            go = Constant<value = bool {1}>()
            before, y = Loop(n, go, x, x) <body = b (int64 i, bool c, float[k] p, float[m] q)
                => (bool d, float[] p2, float[] q2) {
                d = Identity(c)
                p2 = Neg(q)
                q2 = Concat<axis = 0>(q, x) }> }"""
        self.check(text, {"n": int64(9), "x": self.floats(2)}, ("--max-iterations", 9))

    def test_a_count_that_is_clamped_bounds_the_room(self):
        clamped = GROWING.replace(
            "y, sums = Loop(n,",
            "most = Constant<value = int64 {5}>() count = Min(n, most) y, sums = Loop(count,",
        )
        self.check(clamped, {"n": int64(99), "x": self.floats(1, 2)})
        self.assertIn("MODEL_SUMS_COUNT 5\n", generate(parse(clamped), file="model.h"))

    def test_a_short_loop_doubles_a_size(self):
        text = """g (float[1, 2] x) => (float[] y, int64[] sizes) {
            n = Constant<value = int64 {6}>()
            y, sizes = Loop(n, "", x) <body = b (int64 i, bool c, float[k, 2] v)
                => (bool d, float[] w, int64[] size) {
                d = Identity(c)
                size = Shape(v)
                minus = Neg(v)
                w = Concat<axis = 0>(v, minus) }> }"""
        self.check(text, {"x": self.floats(1, 2)}, ("--cc", STRICT_CC))

    def test_a_sum_starts_as_a_scalar(self):
        model = parse("""g (int64 n, bool go, float[40, 3] x) => (float[] y, int64[] steps) {
            zero = Constant<value = float {0}>()
            y, steps = Loop(n, go, zero) <body = b (int64 i, bool c, float[] v)
                => (bool d, float[] w, int64[] step) {
                d = Identity(c)
                step = Identity(i)
                row = Gather(x, i)
                w = Add(v, row) }> }""")
        feeds = {"n": int64(40), "go": np.array(True), "x": self.floats(40, 3)}
        for steps in 1, 2, 40:
            self.assert_matches(model, feeds | {"n": int64(steps)})
        for no_step in {"n": int64(0)}, {"go": np.array(False)}:
            self.assert_refused(model, feeds | no_step, "does not allow")

    def test_a_rank_that_keeps_changing_needs_a_known_count(self):
        model = parse("""g (int64 n, float[2] x) => (float[] y) {
            first = Constant<value = int64[1] {0}>()
            y = Loop(n, "", x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w) {
                d = Identity(c)
                w = Unsqueeze(v, first) }> }""")
        feeds = {"n": int64(3), "x": self.floats(2)}
        self.assert_refused(model, feeds, "changes rank")
        model.graph.initializer.append(numpy_helper.from_array(feeds.pop("n"), "n"))
        del model.graph.input[0]
        self.assert_matches(model, feeds)

    def test_scan_axes_and_directions(self):
        text = """g (float[2] s, float[2, 4] a, float[4, 2] b)
            => (float[] last, float[] p, float[] q) {
            last, p, q = Scan<num_scan_inputs = 2, scan_input_axes = [-1, 0],
                scan_input_directions = [1, 0], scan_output_axes = [1, 0],
                scan_output_directions = [0, 1],
                body = f (float[2] v, float[2] u, float[2] w)
                    => (float[] v2, float[] o1, float[] o2) {
                    o1 = Mul(v, u)
                    v2 = Add(o1, w)
                    o2 = Neg(v2) }>(s, a, b) }"""
        feeds = {"s": self.floats(2), "a": self.floats(2, 4), "b": self.floats(4, 2)}
        self.check(text, feeds)
        self.check(text, feeds, ("--max-iterations", 2))  # which is for open-ended loops alone

    def test_batched_scan_with_lengths(self):
        text = """g (int64[2] lengths, float[2, 3] s, float[2, 4, 3] x)
            => (float[] last, float[] y) {
            last, y = Scan<num_scan_inputs = 1, directions = [1],
                body = f (float[3] v, float[3] u) => (float[] w, float[] o) {
                    w = Add(v, u)
                    o = Neg(w) }>(lengths, s, x) }"""
        feeds = {"lengths": int64([4, 2]), "s": self.floats(2, 3), "x": self.floats(2, 4, 3)}
        self.check(text, feeds, opset=8)


class Sequences(TextTest):
    def test_run_time_positions_among_tensors_of_different_sizes(self):
        text = """g (float[2] a, float[3] b, float[4] c, int64 i, int64 j)
            => (float[] y, float[] at) {
            s = SequenceConstruct(a, b)
            t = SequenceInsert(s, c, i)
            at = SequenceAt(t, j)
            u = SequenceErase(t, j)
            y = ConcatFromSequence<axis = 0>(u) }"""
        tensors = {"a": self.floats(2), "b": self.floats(3), "c": self.floats(4)}
        for i, j in (0, 0), (2, -1), (-1, 1), (-2, 2):
            self.check(text, tensors | {"i": int64(i), "j": int64(j)})
        for i, j in (3, 0), (-3, 0), (0, 3), (0, -4):
            feeds = tensors | {"i": int64(i), "j": int64(j)}
            self.assert_refused(parse(text), feeds, "index")

    def test_a_loop_appends_growing_tensors(self):
        text = """g (int64 n, float[2, 6] x) => (float[] y) {
            go = Constant<value = bool {1}>()
            empty = SequenceEmpty<dtype = 1>()
            s = Loop(n, go, empty) <body = b (int64 i, bool c, seq(float[]) t)
                => (bool d, seq(float[]) u) {
                d = Identity(c)
                zero = Constant<value = int64[1] {0}>()
                one = Constant<value = int64[1] {1}>()
                end = Add(i, one)
                part = Slice(x, zero, end, one)
                u = SequenceInsert(t, part) }>
            y = ConcatFromSequence<axis = 1>(s) }"""
        self.check(text, {"n": int64(5), "x": self.floats(2, 6)}, ("--max-iterations", 8))

    def test_an_open_ended_loop_inserts_at_its_step(self):
        text = """g (int64 n, float[2, 6] x) => (float[] y) {
            zero = Constant<value = int64[1] {0}>()
            one = Constant<value = int64[1] {1}>()
            start = SequenceConstruct(x)
            s = Loop(n, "", start) <body = b (int64 i, bool c, seq(float[]) t)
                => (bool d, seq(float[]) u) {
                d = Identity(c)
                end = Add(i, one)
                part = Slice(x, zero, end, one)
                u = SequenceInsert(t, part, i) }>
            y = ConcatFromSequence<axis = 1>(s) }"""
        self.check(text, {"n": int64(5), "x": self.floats(2, 6)})

    def test_a_sequence_takes_in_a_carried_value_that_grows_late(self):
        text = """g (int64 n, float[1] x) => (float[] y) {
            go = Constant<value = bool {1}>()
            start = SequenceConstruct(x)
            a, b, s = Loop(n, go, x, x, start) <body = b
                (int64 i, bool c, float[k] p, float[m] q, seq(float[]) t)
                => (bool d, float[] p2, float[] q2, seq(float[]) u) {
                d = Identity(c)
                minus = Neg(x)
                p2 = Concat<axis = 0>(x, minus)
                q2 = Identity(p)
                u = SequenceInsert(t, q) }>
            last = Constant<value = int64 {-1}>()
            y = SequenceAt(s, last) }"""
        self.check(text, {"n": int64(5), "x": self.floats(1)}, ("--max-iterations", 5))

    def test_each_tensor_of_a_sequence_extends_the_one_before(self):
        text = """g (int64 n, float[1] x) => (float[] y) {
            go = Constant<value = bool {1}>()
            last = Constant<value = int64 {-1}>()
            start = SequenceConstruct(x)
            s = Loop(n, go, start) <body = b (int64 i, bool c, seq(float[]) t)
                => (bool d, seq(float[]) u) {
                d = Identity(c)
                before = SequenceAt(t, last)
                total = ReduceSum(before)
                longer = Concat<axis = 0>(before, total)
                u = SequenceInsert(t, longer) }>
            y = SequenceAt(s, last) }"""
        self.check(text, {"n": int64(7), "x": self.floats(1)})

    def test_split_and_map_a_run_time_length(self):
        text = """g (float[n, 3] x, float[3] bias) => (float[] y) {
            two = Constant<value = int64 {2}>()
            s = SplitToSequence(x, two)
            t = SequenceMap(s, bias) <body = f (float[k, 3] v, float[3] b) => (float[] w) {
                top = ReduceMax<keepdims = 0>(v)
                sum = Add(v, b)
                w = Sub(sum, top) }>
            y = ConcatFromSequence<axis = 0>(t) }"""
        for rows in 1, 4, 7:
            feeds = {"x": self.floats(rows, 3), "bias": self.floats(3)}
            self.check(text, feeds, ("--dim", "n=1..9"))

    def test_joining_listed_and_pooled_tensors(self):
        text = """g (float[n, 6] x, int64[2] sizes) => (float[] a, float[] b, int64[] count) {
            parts = SplitToSequence<axis = 1>(x, sizes)
            swapped = SequenceErase(parts)
            a = ConcatFromSequence<axis = -1, new_axis = 1>(swapped)
            rows = SplitToSequence(x)
            count = SequenceLength(rows)
            b = ConcatFromSequence<axis = 1>(rows) }"""
        feeds = {"x": self.floats(3, 6), "sizes": int64([4, 2])}
        for options in (), ("--dim", "n=1..5"):
            self.check(text, feeds, options)
        self.assert_refused(parse(text), feeds | {"sizes": int64([4, 3])}, "dimension")

    def test_a_split_into_more_parts_than_are_listed(self):
        text = """g (float[2000] x, int64[1500] sizes, int64 i) => (float[] y) {
            parts = SplitToSequence(x, sizes)
            y = SequenceAt(parts, i) }"""
        self.check(text, {"x": self.floats(2000), "sizes": int64([1, 2, 1] * 500), "i": int64(-2)})

    def test_sequences_as_inputs_and_outputs(self):
        model = parse("""g (seq(float[n]) s, float[2] x) => (seq(float[m]) t) {
            t = SequenceInsert(s, x) }""")
        tensors, x = [self.floats(size) for size in (3, 1, 5)], self.floats(2)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            onnx.save(model, folder / "m.onnx")
            (folder / "s.pb").write_bytes(numpy_helper.from_list(tensors).SerializeToString())
            save_array(folder / "x.pb", x)
            run = ("run", folder / "m.onnx", "-i", folder / "x.pb", "--out-dir", folder)
            given = ("-i", f"s={folder}/s.pb")
            for options in given, ("--const", given[1]), (*given, "--dim", "n=1..9"):
                self.assertEqual(onnxc(*run, *options).returncode, 0, options)
                result = onnx.SequenceProto.FromString((folder / "output_0.pb").read_bytes())
                wanted = run_ort(model, {"s": tensors, "x": x})[0]
                for got, want in zip(numpy_helper.to_list(result), wanted, strict=True):
                    assert_close(got, want)
            self.assertIn("--max-sequence", onnxc(*run, *given, "--max-sequence", 2).stderr)
            done = onnxc(folder / "m.onnx", "-o", folder / "m.c", "--dim", "n=1..9")
            self.assertIn("--max-sequence", done.stderr)
            self.assertIn("M_S_SHAPES_SHAPE {16, 1}", (folder / "m.h").read_text())

    def test_an_optional_from_a_branch(self):
        model = parse("""g (bool c, float[2] x) => (bool has, float[2] y) {
            o = If(c) <then_branch = t () => (optional(float[2]) r) { r = Optional(x) },
                       else_branch = e () => (optional(float[2]) r) {
                           r = Optional<type = float[2]>() }>
            has = OptionalHasElement(o)
            y = OptionalGetElement(o) }""")
        feeds = {"c": np.array(True), "x": self.floats(2)}
        self.assert_matches(model, feeds)
        with self.assertRaisesRegex(AssertionError, "does not allow"):
            run_onnxc(model, feeds | {"c": np.array(False)})


class Recurrent(ModelTest):
    def layer(self, operator, gates, **attributes):
        weights = {"w": self.floats(1, gates * 4, 3), "r": self.floats(1, gates * 4, 4) / 2}
        feeds = {"x": self.floats(5, 2, 3)}
        nodes = [node(operator, ["x", "w", "r"], ["y"], hidden_size=4, **attributes)]
        return make_model(nodes, feeds, constants=weights), feeds

    def test_every_activation(self):
        alpha = {"activation_alpha": [0.4]}
        both = alpha | {"activation_beta": [0.7]}
        functions = {"Relu": {}, "Softplus": {}}
        functions |= dict.fromkeys(["LeakyRelu", "ThresholdedRelu", "Elu"], alpha)
        functions |= dict.fromkeys(["Affine", "ScaledTanh", "HardSigmoid"], both)
        for name, parameters in functions.items():
            with self.subTest(name):
                self.assert_matches(*self.layer("RNN", 1, activations=[name], **parameters))
                lstm = self.layer("LSTM", 4, activations=["Sigmoid", name, "Tanh"], **parameters)
                self.assert_matches(*lstm)

    def test_bad_lists_of_activations(self):
        self.assert_refused(*self.layer("RNN", 1, activations=["Swish"]), "not an activation")
        self.assert_refused(*self.layer("GRU", 3, activations=["Tanh"]), "needs 2")
