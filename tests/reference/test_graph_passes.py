"""Each pass keeps ONNX Runtime's answer, leaves just the kernels that it should, and leaves alone
what only resembles its pattern."""

import numpy as np
from attention_forms import FORMS, mixed, products
from harness import ModelTest
from nets import Net, check_run

TARGET = "--target=x86-avx2"
END = 2**62


class PassTest(ModelTest):
    def check(self, n, *outputs, **counts):
        """`counts` gives the calls of some kinds of kernel; `copy` includes transposes."""
        for value in outputs:
            n.output(value)
        check_run(n, [TARGET])
        calls = n.kernels(TARGET)
        calls["copy"] += calls["transpose"]
        self.assertEqual({kind: calls[kind] for kind in counts}, counts)


def image(n, channels=8, height=6, width=10):
    """Channels last at the edges, so that any transpose is the compiler's own."""
    return n.Transpose(n.input(1, height, width, channels), perm=[0, 3, 1, 2])


def pixels(n, x):
    return n.Transpose(x, perm=[0, 2, 3, 1])


def conv(n, x, channels=8, filters=8):
    return n.Conv(x, n.weights(filters, channels, 3, 3), n.weights(filters), pads=[1] * 4)


def batch_norm(n, x, channels):
    gain, bias, mean, variance = (n.weights(channels) for _ in range(4))
    return n.BatchNormalization(x, gain, bias, mean, np.abs(variance) + 0.5)


class Attention(PassTest):
    def test_exported_forms(self):
        for form in FORMS:
            for sizes in [(12, 9, 8), ("length", "length", 8), (1, "length", 8)]:
                with self.subTest(form=form.__name__, sizes=sizes):
                    n = Net(length=[11, 2]) if "length" in sizes else Net()
                    self.check(n, form(n, *sizes), attention=1, matmul=0, softmax=0, copy=0)

    def test_operator(self):
        for attributes in [{}, {"is_causal": 1}, {"softcap": 4.0, "scale": 0.3}]:
            with self.subTest(attributes):
                n = Net(opset=23)
                operands = n.input(2, 9, 32), n.input(2, 9, 16), n.input(2, 9, 16)
                y = n.Attention(*operands, q_num_heads=4, kv_num_heads=2, **attributes)
                self.check(n, y, attention=1, matmul=0, softmax=0, copy=0)

    def test_weights_that_are_also_an_output(self):
        n = Net()
        weights = n.Softmax(products(n, 5, 7, 4))
        self.check(n, mixed(n, weights, 7, 4), weights, attention=0)

    def test_softmax_over_the_queries(self):
        n = Net()
        self.check(n, mixed(n, n.Softmax(products(n, 7, 7, 4), axis=2), 7, 4), attention=0)


def mean(n, x, axis=-1):
    return n.ReduceMean(x, [axis])


def centred(n, x, axis=-1):
    return n.Sub(x, mean(n, x, axis))


def variance(n, x, axis=-1):
    return n.Add(mean(n, n.Pow(x, 2.0), axis), 0.01)


class Rows(PassTest):
    def test_normalizations(self):
        ways_to_divide = [
            lambda n, x: n.Div(x, n.Sqrt(variance(n, x))),
            lambda n, x: n.Mul(x, n.Reciprocal(n.Sqrt(variance(n, x)))),
            lambda n, x: n.Mul(n.Pow(variance(n, x), -0.5), x),
            lambda n, x: n.Div(n.Mul(n.weights(12), x), n.Pow(variance(n, x), 0.5)),
            lambda n, x: n.Div(x, n.Sqrt(mean(n, n.Mul(x, x)))),
        ]
        for k, divide in enumerate(ways_to_divide):
            for centres in [True, False]:
                with self.subTest(way=k, centres=centres):
                    n = Net(rows=[5, 1])
                    x = n.input(2, "rows", 12)
                    y = n.Add(divide(n, centred(n, x) if centres else x), n.weights(12))
                    self.check(n, y, normalize=1, reduce=0, map=0)

    def test_normalization_of_channels(self):
        n = Net()
        x = centred(n, conv(n, image(n)), 1)
        y = n.Mul(n.Div(x, n.Sqrt(variance(n, x, 1))), n.weights(8, 1, 1))
        self.check(n, pixels(n, y), normalize=1, reduce=0, map=0, copy=0)

    def test_statistics_along_different_axes(self):
        n = Net()
        x = centred(n, n.input(6, 6), 0)
        self.check(n, n.Div(x, n.Sqrt(variance(n, x, 1))), normalize=1, reduce=1)

    def test_statistic_repeated_along_another_axis(self):
        n = Net()
        x = n.input(6, 6)
        self.check(n, n.Div(x, n.Transpose(n.Sqrt(variance(n, x)))), normalize=0)

    def test_statistic_of_another_tensor(self):
        n = Net()
        self.check(n, n.Div(n.input(6, 6), n.Sqrt(variance(n, n.input(6, 6)))), normalize=0)

    def test_softmax(self):
        n = Net()
        x = n.input(5, 12)
        powers = n.Exp(n.Sub(x, n.ReduceMax(x, [1])))
        self.check(n, n.Div(powers, n.ReduceSum(powers, [1])), softmax=1, reduce=0, map=0)


class Fusion(PassTest):
    def test_activations_join_the_layer_before(self):
        activations = [
            lambda n, x: n.Mul(n.Mul(x, n.Add(n.Erf(n.Div(x, 2**0.5)), 1.0)), 0.5),
            lambda n, x: n.Mul(x, n.Tanh(n.Add(x, n.Mul(n.Pow(x, 3.0), 0.044715)))),
            lambda n, x: n.Mul(x, n.Sigmoid(x)),
            lambda n, x: n.Div(n.Mul(x, n.Clip(n.Add(x, 3.0), 0.0, 6.0)), 6.0),
            lambda n, x: n.Mul(x, n.Tanh(n.Softplus(x))),
        ]
        for k, activation in enumerate(activations):
            with self.subTest(k):
                n = Net()
                x = n.Add(n.MatMul(n.input(2, 5, 8), n.weights(8, 12)), n.weights(12))
                self.check(n, n.Add(activation(n, x), n.input(2, 5, 12)), map=0)

    def test_padding_and_batch_norm_join_a_convolution(self):
        n = Net()
        x = n.Conv(n.Pad(image(n), [0, 0, 2, 1, 0, 0, 0, 1]), n.weights(8, 8, 3, 3))
        self.check(n, pixels(n, n.PRelu(batch_norm(n, x, 8), n.weights(8, 1, 1))), pad=0, map=0)

    def test_division_stays_exact_where_rounding_would_show(self):
        n = Net()
        x = n.input(400, make=lambda normal: np.arange(normal.size, dtype="f4"))
        self.check(n, n.Floor(n.Div(x, 41.0)), n.Floor(n.Div(x, 8.0)))
        self.assertEqual(n.source(TARGET).count("ox_vf_div(ox_vf_load("), 1)

    def test_checks_of_constants_go(self):
        n = Net()
        indices = n.rng.integers(-70, 70, (80, 2))
        self.check(n, n.GatherND(n.input(70, 70), indices), check=0)


def squeeze_and_excite(n, x):
    gate = n.HardSigmoid(n.Conv(n.GlobalAveragePool(x), n.weights(8, 8, 1, 1)))
    return n.Mul(gate, x)


def shuffled(n, x):
    x = n.Transpose(n.Reshape(x, [0, 2, 4, 6, 10]), perm=[0, 2, 1, 3, 4])
    return n.Reshape(x, [0, 8, 6, 10])


def shuffle_unit(n, x):
    kept, changed = n.Split(shuffled(n, x), axis=1, num_outputs=2, outputs=2)
    return n.Concat(kept, conv(n, changed, 4, 4), axis=1)


def enlarged(n, x, mode="nearest"):
    return n.Resize(x, "", [1, 1, 2.0, 2], mode=mode)


def group_norm(n, x):
    """As PyTorch exports it."""
    groups = n.InstanceNormalization(n.Reshape(x, [0, 2, -1]), np.ones(2), np.zeros(2))
    return n.Mul(n.Reshape(groups, n.Shape(x)), n.weights(8, 1, 1))


def transposed_conv(n, x):
    y = n.ConvTranspose(x, n.weights(8, 8, 2, 2), strides=[2, 2])
    return n.Relu(batch_norm(n, y, 8))


def pixel_shuffle(n, x):
    y = n.DepthToSpace(conv(n, x, 8, 32), blocksize=2, mode="CRD")
    return n.PRelu(y, n.weights(8, 1, 1))


class Layout(PassTest):
    def check_between_convolutions(self, block, **counts):
        n = Net()
        self.check(n, pixels(n, conv(n, block(n, conv(n, image(n))))), **counts)

    def test_channels_stay_last(self):
        blocks = [
            squeeze_and_excite,
            lambda n, x: n.InstanceNormalization(x, n.weights(8), n.weights(8)),
            lambda n, x: n.Concat(conv(n, x, 8, 3), conv(n, x, 8, 5), axis=1),
            lambda n, x: enlarged(n, x, "linear"),
            lambda n, x: n.Add(enlarged(n, x), image(n, 8, 12, 20)),
            lambda n, x: n.Concat(enlarged(n, conv(n, x, 8, 4)), image(n, 4, 12, 20), axis=1),
            lambda n, x: n.Concat(
                n.Tanh(enlarged(n, conv(n, x, 8, 5))), image(n, 3, 12, 20), axis=1
            ),
            lambda n, x: n.Pad(x, [0, 0, 1, 2, 0, 0, 2, 1], 0.5),
            lambda n, x: n.Pad(x, [0, 0, 1, 1, 0, 0, 1, 1], mode="reflect"),
            lambda n, x: n.Softmax(x, axis=1),
            lambda n, x: n.Gather(x, [3, 0, 1, 7, 5, 5, 2, 4], axis=1),
        ]
        for k, block in enumerate(blocks):
            with self.subTest(k):
                self.check_between_convolutions(block, copy=0)

    def test_rearranging_takes_one_copy(self):
        for block in [shuffled, shuffle_unit, enlarged, transposed_conv, pixel_shuffle]:
            with self.subTest(block.__name__):
                self.check_between_convolutions(block, copy=1, gather=0, map=0)

    def test_group_norm_copies_only_its_statistics(self):
        self.check_between_convolutions(group_norm, transpose=0, reduce=4, copy=2)

    def test_a_cache_keeps_its_layout(self):
        n = Net()
        step = n.Transpose(n.Relu(n.input(1, 2, 4, 8)), perm=[0, 2, 1, 3])
        self.check(n, n.Concat(n.input(1, 4, 5, 8), step, axis=2), copy=0)

    def test_gathers_of_evenly_spaced_indices(self):
        windows = np.arange(0, 60, 3)[:, None] + np.arange(8)
        for indices, gathers in [
            (windows, 0),
            (windows[::-1], 0),
            (np.repeat(np.arange(40), 3), 0),
            (np.repeat(np.arange(40), 3)[:-1], 1),
            (np.append(np.arange(69), 0), 1),
            (windows - 1, 1),
        ]:
            n = Net()
            self.check(n, n.Gather(n.input(2, 70, 3), indices, axis=1), gather=gathers)


class Slices(PassTest):
    def test_causal_convolution(self):
        for length in [20, "length"]:
            n = Net(length=[20, 7]) if length == "length" else Net()
            x = n.Transpose(n.input(2, length, 8), perm=[0, 2, 1])
            y = n.Conv(x, n.weights(8, 8, 3), pads=[4, 4], dilations=[2])
            y = n.Elu(n.Add(n.Slice(y, [0], [-4], [2]), x))
            self.check(n, n.Transpose(y, perm=[0, 2, 1]), map=0, copy=0)

    def test_crop_beyond_the_padding(self):
        n = Net()
        self.check(n, pixels(n, n.Slice(conv(n, image(n)), [2, 1], [END, -1], [2, 3])), copy=1)

    def test_only_the_class_token_is_computed(self):
        n = Net()
        x = n.LayerNormalization(n.input(2, 17, 8), n.weights(8))
        hidden = n.Softmax(n.MatMul(x, n.weights(8, 24)))
        n.output(n.Gather(n.Add(x, n.MatMul(hidden, n.weights(24, 8))), 0, axis=1))
        self.check(n)
        self.assertIn("float32[2, 24]", n.source(TARGET))
        self.assertNotIn("float32[34, ", n.source(TARGET))

    def test_readers_of_different_slices(self):
        n = Net()
        y = n.MatMul(n.input(9, 8), n.weights(8, 8))
        self.check(n, n.Slice(y, [1], [4], [0]), n.Slice(y, [2], [5], [0]), dense=1)


def fourier_basis(length, sign=1):
    """Windowed cosines and then sines, a filter to a row."""
    spectra = np.fft.rfft(np.diag(np.hanning(length) + 0.1), axis=0)
    return np.vstack([spectra.real, sign * spectra.imag]) / 8


class WrittenOutTransforms(PassTest):
    def test_products_and_convolutions(self):
        n = Net(length=[300, 64])
        basis = fourier_basis(64)
        self.check(
            n,
            n.MatMul(n.input(2, 3, 64), basis.T),
            n.MatMul(fourier_basis(48, -1), n.input(48, "length")),
            n.Conv(n.input(2, 1, "length"), basis[:, None], strides=[24]),
            n.Conv(n.input(1, 1, 99), basis[:, None], n.weights(66), strides=[7], pads=[30, 5]),
            n.Conv(n.input(1, 1, 1, 99), basis[:, None, None], strides=[1, 16]),
            fourier=5,
        )

    def test_lookalikes(self):
        n = Net()
        basis, tuned = fourier_basis(64), fourier_basis(64)
        tuned[40, 30] += 1e-4
        self.check(
            n,
            n.MatMul(n.input(3, 64), tuned.T),
            n.Conv(n.input(1, 1, 200), basis[:, None], dilations=[2]),
            n.Conv(n.input(1, 1, 70, 2), basis[:, None, :, None]),
            n.Conv(n.input(1, 2, 70), basis[:, None], group=2),
            fourier=0,
        )

    def test_phases_keep_the_product(self):
        n = Net()
        self.check(n, n.Atan(n.MatMul(n.input(3, 64), fourier_basis(64).T)), fourier=0)


class GrowingConcats(PassTest):
    def test_only_the_last_is_made(self):
        n = Net()
        y = n.input(4, 2)
        for width in 3, 1, 2:
            y = n.Concat(n.input(4, width), y, n.input(4, 1), axis=1)
        self.check(n, n.Concat(y, n.input(2, 11), axis=0), concat=2)
