"""Branches that don't fit the given sizes, loops that count, and ranks that never matter."""

import numpy as np
from harness import STRICT_CC, ModelTest, generate
from test_control_flow import parse

FITS = "r = Neg(x)"
MISFITS = [
    "r = Gemm(x, x)",
    "r = MatMul(x, w)",
    "r = Add(x, w)",
    "s = Constant<value_ints = [5]>() r = Reshape(x, s)",
    "r = Concat<axis = 0>(x, w)",
    "r = Softmax<axis = 1>(x)",
]


def branches(then, otherwise, condition="c"):
    return f"""If({condition}) <then_branch = t () => (float[] r) {{ {then} }},
                               else_branch = e () => (float[] r) {{ {otherwise} }}>"""


class BranchesThatDoNotFit(ModelTest):
    def model(self, then, otherwise):
        return parse(f"""g (bool c, bool d, float[n] x, float[m, k] w) => (float[] y) {{
            y = {branches(then, otherwise)} }}""")

    def feeds(self, c, d=False):
        return {"c": np.array(c), "d": np.array(d), "x": self.floats(3), "w": self.floats(2, 2)}

    def assert_gives_negation(self, model, feeds, options=()):
        self.assert_matches(model, feeds, options, oracle=lambda *_: [-feeds["x"]])

    def test_only_taking_one_fails(self):
        for misfit in MISFITS:
            for fits, model in (True, self.model(FITS, misfit)), (False, self.model(misfit, FITS)):
                with self.subTest(misfit=misfit, then_fits=fits):
                    self.assert_gives_negation(model, self.feeds(fits))
                    self.assert_refused(model, self.feeds(not fits), "warning", "dimension")

    def test_a_branch_whose_own_branches_both_misfit(self):
        inner = branches("q = MatMul(x, w)", "q = Add(x, w)", "d").replace("[] r", "[] q")
        self.assert_gives_negation(
            self.model(FITS, f"r = {inner}"), self.feeds(True), ["--cc", STRICT_CC]
        )

    def test_one_branch_must_fit(self):
        self.assert_refused(self.model(*MISFITS[:2]), self.feeds(True), "error: node 0 (")

    def test_what_onnxc_can_not_compile_is_still_refused(self):
        other = "a = Cast<to = 7>(x) r = Unsqueeze(x, a)"
        with self.assertRaisesRegex(AssertionError, "must be known when compiling"):
            generate(self.model(FITS, other), ["--dim", "n=1", "--dim", "m=2", "--dim", "k=2"])


class CountedLoops(ModelTest):
    def model(self, start, update, test, kind="int64"):
        return parse(
            f"""g (float[n] x) => (float[] y)
            <bool yes = {{1}}, {kind} first = {{{start}}}> {{
            shape = Shape(x)
            size = Squeeze(shape)
            given = Cast<to = {7 if kind == "int64" else 1}>(size)
            last, same, y = Loop("", yes, first, given)
                <body = b (int64 i, bool c, {kind} k, {kind} end)
                => (bool more, {kind} next, {kind} kept, float[] row)
                <{kind} one = {{1}}, {kind} two = {{2}}, {kind} zero = {{0}}> {{
                next = {update}
                kept = Identity(end)
                {test}
                row = Cast<to = 1>(k) }}> }}"""
        )

    def test_the_counter_s_end_is_the_bound(self):
        for steps, *loop in (
            (700, 0, "Add(k, one)", "more = Less(next, size)"),
            (700, 0, "Add(k, one)", "more = Less(next, end)", "float"),
            (701, 0, "Add(one, k)", "more = GreaterOrEqual(end, next)"),
            (351, 0, "Add(k, two)", "more = Less(k, end)"),
            (300, 600, "Sub(k, two)", "more = Greater(next, zero)"),
            (701, 0, "Identity(k)", "more = Less(i, size)"),
            (700, 0, "Add(k, one)", "done = Equal(next, end) more = Not(done)"),
            (700, 0, "Add(k, one)", "below = Less(next, end) more = And(c, below)"),
        ):
            with self.subTest(loop=loop):
                model, options = self.model(*loop), ["--dim", "n=1..700"]
                for size in 700, 5:
                    self.assert_matches(model, {"x": self.floats(size)}, options)
                self.assertIn(f"Y_COUNT {steps}\n", generate(model, options, "model.h"))

    def test_a_constant_end_gives_a_fixed_shape(self):
        feeds = {"x": self.floats(9)}
        for is_fixed, *loop in (
            (True, 0, "Add(k, one)", "more = Less(next, size)"),
            (True, 20, "Add(k, one)", "more = Less(next, size)"),
            (True, 0, "Add(k, two)", "more = LessOrEqual(k, end)", "float"),
            (True, 7, "Sub(k, two)", "more = Greater(next, zero)"),
            (True, 0, "Add(k, one)", "done = Equal(next, end) go = Not(done) more = And(c, go)"),
            (False, 0, "Add(k, one)", "a = Cast<to=3>(k) b = Cast<to=7>(a) more = Less(b, end)"),
            (False, 0, "Add(k, one)", "a = Less(k, end) b = Less(two, k) more = And(a, b)"),
            (
                False,
                0,
                "Add(k, one)",
                "a = Less(k, end) s = Mul(k, k) b = Less(s, end) more = And(a, b)",
            ),
        ):
            with self.subTest(loop=loop):
                model, options = self.model(*loop), ["--dim", "n=9"]
                self.assert_matches(model, feeds, options)
                self.assertEqual("iterations" not in generate(model, options, "model.h"), is_fixed)

    def test_a_counter_that_moves_away_gives_no_bound(self):
        model = self.model(0, "Sub(k, one)", "more = Less(next, end)")
        self.assert_refused(model, {"x": self.floats(3)}, "--max-iterations")


class SqueezeWithoutAxes(ModelTest):
    options = ("--dim", "t=1..9")

    def model(self, rest, shape="1, t, 3"):
        return parse(f"""g (float[{shape}] x, float[3] v) => (float[] y) <int64[1] line = {{-1}}> {{
            s = Squeeze(x) {rest} }}""")

    def test_readers_that_give_the_same_either_way(self):
        for rest, shape in (
            ("y = Add(x, s)", "1, t, 3"),
            ("a = Mul(s, v) b = Tanh(a) y = Sub(b, x)", "1, t, 3"),
            ("a = Relu(s) y = Reshape(a, line)", "3, 1, t"),
            ("a = Mul(s, s) y = ReduceSum<keepdims = 0>(a)", "t, 3, t"),
        ):
            for t in 1, 3:
                with self.subTest(rest=rest, t=t):
                    sizes = map(int, shape.replace("t", str(t)).split(","))
                    feeds = {"x": self.floats(*sizes), "v": self.floats(3)}
                    self.assert_matches(self.model(rest, shape), feeds, self.options)

    def test_readers_that_see_the_rank_are_refused(self):
        for rest, shape in (
            ("y = Add(s, v)", "1, t, 3"),
            ("y = Add(x, s)", "1, 3, t"),
            ("a = Softmax<axis = 0>(s) y = Add(x, a)", "1, t, 3"),
            ("a = Shape(s) y = Cast<to = 1>(a)", "1, t, 3"),
        ):
            with self.subTest(rest=rest):
                feeds = {"x": self.floats(1, 3, 3), "v": self.floats(3)}
                model = self.model(rest, shape)
                self.assert_refused(model, feeds, "Squeeze its axes", options=self.options)
