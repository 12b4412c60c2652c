"""onnxc quantize: each kind of network stays accurate, and runs in integers."""

import itertools

import numpy as np
from harness import value_info
from nets import Net
from onnx import TensorProto, helper
from quantizing import QuantizeTest, all_nodes, run_all, snr, weight_types


def dense(net, x, inner, columns):
    return net.Add(net.MatMul(x, net.weights(columns, inner).T), 0.1 * net.weights(columns))


def batch_norm(net, x, channels):
    gain, variance = net.rng.uniform(0.5, 2, (2, channels))
    return net.BatchNormalization(x, gain, net.weights(channels), net.weights(channels), variance)


def operators(model):
    return {n.op_type for n in all_nodes(model.graph)}


class Layers(QuantizeTest):
    def test_convolutional_network(self):
        net = Net()
        x = net.Conv(
            net.input(1, 3, 8, 8), net.weights(8, 3, 3, 3), auto_pad="SAME_LOWER", strides=[2, 2]
        )
        x = net.Relu(batch_norm(net, x, 8))
        y = net.HardSwish(net.Conv(x, net.weights(8, 1, 3, 3), group=8, pads=[1] * 4))
        y = net.Mul(y, net.Sigmoid(net.Conv(net.GlobalAveragePool(y), net.weights(8, 8, 1, 1))))
        y = net.Concat(net.Add(x, y), net.Conv(x, net.weights(4, 8, 1, 1)), axis=1)
        y = net.Flatten(net.MaxPool(batch_norm(net, y, 12), kernel_shape=[2, 2], strides=[2, 2]))
        net.output(
            net.Softmax(
                net.Gemm(y, net.weights(5, 48), net.weights(1, 5), transB=1, alpha=0.5, beta=0.3)
            )
        )
        result = self.check(net)
        self.assertEqual(
            (self.float_layers(), weight_types(result) - {"FLOAT"}), ([], {"INT8"}), self.account
        )
        self.assertNotIn("BatchNormalization", operators(result))

    def test_transposed_and_one_dimensional_convolutions(self):
        for groups in (1, 2):
            with self.subTest(groups):
                net = Net()
                x = net.Conv(net.input(2, 4, 9), net.weights(6, 4, 3), dilations=[2], pads=[2, 0])
                y = net.ConvTranspose(net.Relu(x), net.weights(6, 3, 2), group=groups, strides=[2])
                net.output(batch_norm(net, y, 3 * groups))
                self.check(net)
                self.assertEqual(self.float_layers(), [])

    def test_shared_weights_are_stored_once(self):
        net = Net()
        w = net.constant(net.weights(16, 16))
        net.output(net.MatMul(net.Tanh(net.Mul(net.MatMul(net.input(1, 16), w), 0.5)), w))
        self.assertEqual(sum(t.dims == [16, 16] for t in self.check(net).graph.initializer), 1)

    def test_embedding_table(self):
        net = Net()
        ids = net.input(1, 6, make=lambda normal: (abs(normal) * 100).astype("i8") % 20)
        net.output(dense(net, net.ReduceMean(net.Gather(net.weights(20, 8), ids), [1]), 8, 4))
        self.assertEqual((weight_types(self.check(net)), self.float_layers()), ({"INT8"}, []))

    def test_four_bit_weights(self):
        net = Net()
        net.output(dense(net, net.Relu(dense(net, net.input(4, 32), 32, 32)), 32, 8))
        self.assertEqual(
            weight_types(self.check(net, "--weights=int4", "--min-snr=0", least=14)), {"INT4"}
        )

    def test_open_sizes_stay_open(self):
        net = Net(batch=[1], time=[7])
        x = net.Conv(net.input("batch", 3, "time"), net.weights(4, 3, 3))
        net.output(net.Reshape(x, net.Concat(net.Shape(x, end=1), [-1], axis=0)))
        result, other = self.check(net), [{"x0": self.floats(3, 3, 11)}]
        self.assertGreater(snr(run_all(result, other)[0], run_all(net.model(), other)[0]), 22)

    def test_declared_constants_keep_their_values_for_shape_inference(self):
        net = Net()
        x = net.Conv(net.input(1, 2, 8), net.weights(2, 2, 1))
        longer = net.Conv(x, net.weights(2, 2, 3), pads=[2, 2])
        net.output(net.Add(x, net.Slice(longer, [0], [-2], [2], [1])))
        model = net.model()
        model.graph.value_info.extend(value_info(*item) for item in net.constants.items())
        self.quantize(*self.arguments(model, self.samples(net, 8)))  # which runs ONNX's checker

    def test_half_precision_model(self):
        net = Net()
        x = net.input(1, 12, make=lambda normal: normal.astype("f2"))
        net.output(net.Relu(net.MatMul(x, net.weights(12, 6).astype("f2"))))
        self.assertEqual(weight_types(self.check(net)), {"INT8"})

    def test_a_label_is_judged_by_its_scores(self):
        net = Net()
        scores = dense(net, net.input(1, 12), 12, 5)
        net.output(net.ArgMax(scores, axis=1))
        model, samples = net.model(), self.samples(net, 60)
        result = self.quantize(*self.arguments(model, samples))
        self.assertEqual((len(result.graph.output), f'"{scores}": SNR' in self.account), (1, True))
        self.assertGreater(np.mean(run_all(result, samples)[0] == run_all(model, samples)[0]), 0.9)

    def test_joined_outputs_keep_their_own_scales(self):
        net = Net()
        x = net.input(1, 8)
        net.output(
            net.Concat(
                net.Mul(dense(net, x, 8, 4), 500.0), net.Sigmoid(dense(net, x, 8, 4)), axis=1
            )
        )
        result, fresh = self.check(net), self.samples(net, 30, first=500)
        got, want = (run_all(m, fresh)[0][..., 4:] for m in (result, net.model()))
        self.assertGreater(snr(got, want), 25)

    def test_a_decided_branch_is_quantised(self):
        net = Net()
        x, w = net.input(1, 8), net.constant(net.weights(8, 8))
        branches = {
            f"{side}_branch": helper.make_graph(
                [helper.make_node(op, inputs, [side])],
                side,
                [],
                [helper.make_tensor_value_info(side, TensorProto.FLOAT, None)],
            )
            for side, op, inputs in (("then", "MatMul", [x, w]), ("else", "Neg", [x]))
        }
        net.output(net.If(net.Equal(net.Size(x), 8), **branches))
        self.assertEqual(weight_types(self.check(net)), {"INT8"})


class OldOpsets(QuantizeTest):
    def test_opset_9(self):
        net = Net(opset=9)
        x = net.Pad(net.input(1, 2, 4, 4), pads=[0, 0, 1, 1, 0, 0, 0, 1], value=0.5)
        x = net.Clip(net.Conv(x, net.weights(4, 2, 2, 2)), min=-1.0, max=1.5)
        x = net.Upsample(net.Dropout(x, ratio=0.3), [1.0, 1.0, 2.0, 1.5])
        a, b = net.Split(net.Slice(x, starts=[1], ends=[6], axes=[2]), axis=1, outputs=2)
        net.output(net.Softmax(a, axis=2))
        net.output(net.Squeeze(net.ReduceMean(net.Unsqueeze(b, axes=[0]), axes=[2]), axes=[2]))
        net.output(net.TopK(net.ReduceSum(b, axes=[1]), k=2, outputs=2)[0])
        self.check(net)

    def test_resize(self):
        for opset, mode, scale in itertools.product((10, 11), ("nearest", "linear"), (0.6, 1.7)):
            with self.subTest(opset=opset, mode=mode, scale=scale):
                net = Net(opset=opset)
                x = net.Conv(net.input(1, 2, 7, 7), net.weights(2, 2, 1, 1))
                roi = [np.zeros(0)] * (opset - 10)
                net.output(net.Resize(x, *roi, [1.0, 1.0, scale, scale], mode=mode))
                self.check(net, count=8)

    def test_opset_18(self):
        net = Net(opset=18)
        x = net.Conv(net.input(1, 2, 4, 2), net.weights(4, 2, 1, 1))
        net.output(net.DFT(x))
        net.output(net.GridSample(x, net.rng.uniform(-1, 1, (1, 3, 3, 2)), mode="bicubic"))
        self.check(net)


class Recurrences(QuantizeTest):
    def recurrence(self, op, steps=5, states=False, peepholes=False, **attributes):
        gates, hidden = {"RNN": 1, "GRU": 3, "LSTM": 4}[op], 8
        ways = 1 + (attributes.get("direction") == "bidirectional")
        net, count = Net(time=[5]), 1 + (op == "LSTM")
        w, r = (net.weights(ways * gates * hidden, n).reshape(ways, -1, n) for n in (4, hidden))
        more = [net.input(ways, 2, hidden) if states else "" for _ in range(count)]
        more += [net.weights(ways, 3 * hidden)] if peepholes else []
        bias = net.rng.normal(0, 0.3, (ways, 2 * gates * hidden))
        outputs = net.apply(
            op,
            net.input(steps, 2, 4),
            w,
            r,
            bias,
            "",
            *more,
            outputs=1 + count,
            hidden_size=hidden,
            **attributes,
        )
        for y in outputs:
            net.output(y)
        result = self.check(net)
        self.assertEqual(
            (op in operators(result), weight_types(result) - {"FLOAT"}), (False, {"INT8"})
        )
        return result

    def test_each_cell_runs_in_integers_with_its_state(self):
        for op, attributes in (
            ("RNN", {}),
            ("GRU", {}),
            ("GRU", {"linear_before_reset": 1}),
            ("LSTM", {}),
        ):
            with self.subTest(op, **attributes):
                result = self.recurrence(op, **attributes)
                (scan,) = (n for n in result.graph.node if n.op_type == "Scan")
                body = helper.get_node_attr_value(scan, "body")
                types = {v.type.tensor_type.elem_type for v in (*body.input, *body.output)}
                self.assertLessEqual(types, {TensorProto.INT8, TensorProto.INT16})
                self.assertEqual(self.float_layers(), [])

    def test_variants(self):
        for op, keywords in (
            ("GRU", {"direction": "bidirectional", "states": True}),
            (
                "GRU",
                {
                    "activations": ["HardSigmoid", "Tanh"],
                    "activation_alpha": [0.3],
                    "activation_beta": [0.4],
                },
            ),
            ("LSTM", {"direction": "reverse", "states": True, "steps": "time"}),
            ("LSTM", {"peepholes": True, "clip": 1.0}),
            ("LSTM", {"input_forget": 1, "steps": 1, "states": True}),
            ("RNN", {"activations": ["Relu"], "steps": "time"}),
        ):
            with self.subTest(op, **keywords):
                self.recurrence(op, **keywords)


class Transformers(QuantizeTest):
    def test_written_out_block(self):
        net = Net(opset=13)
        x = dense(net, net.input(1, 6, 8), 8, 8)
        d = net.Sub(x, net.ReduceMean(x, axes=[-1]))
        y = net.Div(d, net.Sqrt(net.Add(net.ReduceMean(net.Pow(d, 2.0), axes=[-1]), 1e-5)))
        y = net.Add(net.Mul(y, net.rng.uniform(0.2, 2, 8)), 0.2 * net.weights(8))
        q, k, v = (dense(net, y, 8, 8) for _ in range(3))
        scores = net.Div(net.MatMul(q, net.Transpose(k, perm=[0, 2, 1])), 8.0)
        scores = net.Add(scores, np.triu(np.full((6, 6), -np.inf), 1))
        x = net.Add(x, net.MatMul(net.Softmax(scores), v))
        gate = dense(net, x, 8, 16)
        net.output(net.Mul(net.Mul(gate, net.Sigmoid(gate)), dense(net, x, 8, 16)))
        self.assertEqual(
            operators(self.check(net)) & {"LayerNormalization", "Sqrt"}, {"LayerNormalization"}
        )
        self.assertLessEqual(set(self.float_layers()), {"LayerNormalization"})

    def test_written_out_rms_normalization(self):
        net = Net()
        x = dense(net, net.input(1, 4, 8), 8, 8)
        root = net.Sqrt(net.Add(net.ReduceMean(net.Mul(x, x), [-1]), 1e-6))
        net.output(net.Mul(net.rng.uniform(0.5, 2, 8), net.Mul(x, net.Div(1.0, root))))
        self.assertEqual(
            operators(self.check(net)) & {"RMSNormalization", "Mul"}, {"RMSNormalization"}
        )

    def test_attention_with_a_cache(self):
        net = Net(opset=23)
        x, pasts = net.input(1, 2, 3, 4), [net.input(1, 2, 5, 4) for _ in range(2)]
        q, k, v = (dense(net, x, 4, 4) for _ in range(3))
        for y in net.Attention(
            q, k, v, np.arange(8) != np.ones((3, 1)), *pasts, is_causal=1, outputs=3
        ):
            net.output(y)
        self.assertNotIn("Attention", operators(self.check(net)))

    def test_masked_fill(self):
        net = Net()
        x = dense(net, net.input(1, 6, 8), 8, 8)
        scores = net.MatMul(net.Mul(x, 0.2), net.Transpose(x, perm=[0, 2, 1]))
        hidden = np.triu(np.ones((6, 6), bool))  # the first row is hidden whole
        net.output(net.MatMul(net.Softmax(net.Where(hidden, -1e9, scores)), x))
        self.check(net)
        self.assertEqual(self.float_layers(), [], self.account)

    def test_attention_operator(self):
        net = Net(opset=23)
        x = net.input(1, 5, 8)
        q, k, v = (dense(net, x, 8, width) for width in (16, 8, 8))
        net.output(net.Attention(q, k, v, q_num_heads=4, kv_num_heads=2, is_causal=1))
        self.check(net)
        self.assertEqual(self.float_layers(), [])
