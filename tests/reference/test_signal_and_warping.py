"""Fourier transforms, mel filters, and sampling images at positions that are data."""

import numpy as np
from harness import run_reference
from library_operators import Const, Open, OperatorTest, combinations
from nets import Net, check_on_helium, check_run
from onnx import TensorProto


def parts(z, dtype="f4"):
    return [np.stack([z.real, z.imag], -1).astype(dtype)]


def as_complex(x):
    return x[..., 0].astype("f8") + (1j * x[..., 1] if x.shape[-1] == 2 else 0)


class SignalTest(OperatorTest):
    def test_lengths(self):
        for length in (12, 1, 2, 7, 16, 45, 97, 400):
            real, both = self.floats(2, length, 1), self.floats(2, length, 2)
            self.check("DFT", real, onesided=1, oracle=parts(np.fft.rfft(as_complex(real))))
            self.check("DFT", real, oracle=parts(np.fft.fft(as_complex(real))))
            self.check("DFT", both, inverse=1, oracle=parts(np.fft.ifft(as_complex(both))))

    def test_every_radix_with_and_without_vectors(self):
        n = Net()
        for length in (4, 30, 64, 154, 400, 512):
            n.output(n.DFT(n.input(2, length, 1), onesided=1), f"real {length}")
            n.output(n.DFT(n.input(1, length, 2), inverse=1), f"inverse {length}")

        def oracle(_, feeds):
            signals = enumerate(map(as_complex, feeds.values()))
            spectra = [np.fft.ifft(x) if k % 2 else np.fft.rfft(x) for k, x in signals]
            return [np.stack([y.real, y.imag], -1).astype("f4") for y in spectra]

        for target in ("cortex-m4", "x86-avx2"):
            check_run(n, [f"--target={target}"], oracle, atol=1e-4)
        check_on_helium(n, "gcc", oracle, atol=1e-4)

    def test_more_passes_than_are_written_out(self):
        x = self.floats(1, 4 * 3**10, 1)
        self.check("DFT", x, onesided=1, oracle=parts(np.fft.rfft(as_complex(x))), atol=1e-2)

    def test_axes_and_padding(self):
        x = self.floats(2, 6, 5, 2)
        for axis, length in ((1, 4), (2, 8), (-3, 9)):
            self.check("DFT", x, Const(np.int64(length)), Const(np.int64(axis)))
            self.check("DFT", x, Const(np.int64(length)), axis=axis, opset=17)
        self.check("DFT", x, opset=17)
        self.refuses("real and imaginary", "DFT", x, axis=3, opset=17)
        self.refuses("last axis has size 3", "DFT", self.floats(1, 4, 3))

    def test_run_time_length_in_double(self):
        x = self.floats(2, 96, 1, dtype="f8")
        wanted = parts(np.fft.rfft(as_complex(x)), "f8")
        self.check("DFT", Open(x, (1,)), onesided=1, oracle=wanted, rtol=1e-12, atol=1e-13)

    def test_inverse_of_half_a_spectrum(self):
        x = self.floats(2, 6, 2)
        for length in (None, 11, 6, 16):
            wanted = [np.fft.irfft(as_complex(x), length)[..., None].astype("f4")]
            given = length and Const(np.int64(length))
            self.check("DFT", x, given, inverse=1, onesided=1, oracle=wanted)

    def test_short_time_transform(self):
        for components, length, step in ((1, 16, 4), (1, 15, 7), (2, 10, 10)):
            x, window = self.floats(2, 50, components), self.floats(length)
            frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), length, 1)[:, ::step]
            transform = np.fft.rfft if components == 1 else np.fft.fft
            start, half = (Open(x, (1,)), Const(np.int64(step))), {"onesided": 2 - components}
            self.check("STFT", *start, window, oracle=parts(transform(frames * window)), **half)
            self.check(
                "STFT",
                *start,
                None,
                Const(np.int64(length)),
                oracle=parts(transform(frames)),
                **half,
            )
        self.refuses("must fit", "STFT", x, Const(np.int64(1)), self.floats(51))

    def test_windows(self):
        for op in ("HannWindow", "HammingWindow", "BlackmanWindow"):
            for settings in combinations(periodic=[0, 1], output_datatype=[1, TensorProto.DOUBLE]):
                self.check(op, Const(np.int32(9)), **settings)

    def test_mel_filters(self):
        for bins, length, rate, low, high in ((40, 512, 16000, 20, 7600), (10, 64, 8000, 0, 4000)):
            inputs = *np.int64([bins, length, rate]), *np.float32([low, high])
            self.check("MelWeightMatrix", *map(Const, inputs))


class WarpingTest(OperatorTest):
    def test_grid_sample(self):
        choices = {"padding_mode": ["zeros", "border", "reflection"], "align_corners": [0, 1]}
        for settings in combinations(mode=["linear", "nearest", "cubic"], **choices):
            self.check(
                "GridSample",
                Open(self.floats(2, 3, 5, 4), (0, 2)),
                Open(self.floats(2, 3, 6, 2)),
                **settings,
            )
        for settings in combinations(mode=["linear", "nearest"], **choices):
            self.check(
                "GridSample", self.floats(1, 2, 3, 1, 4), self.floats(1, 2, 3, 2, 3), **settings
            )
        self.check(
            "GridSample", self.floats(1, 1, 4, 4), self.floats(1, 3, 3, 2), mode="bicubic", opset=16
        )
        self.check("GridSample", self.floats(1, 2, 5), self.floats(1, 7, 1), oracle=run_reference)

    def test_a_wild_grid_reads_zeros(self):
        grid = np.float32([1e30, 0, -3e9, 5e9]).reshape(1, 1, 2, 2)
        self.check(
            "GridSample", self.floats(1, 1, 3, 3), grid, oracle=[np.zeros((1, 1, 1, 2), "f4")]
        )

    def test_affine_grid(self):
        for aligned in (0, 1):
            for size in ([2, 1, 3, 5], [2, 3, 2, 4, 3]):
                theta = self.floats(2, len(size) - 2, len(size) - 1)
                self.check("AffineGrid", theta, Const(np.int64(size)), align_corners=aligned)
        self.refuses("3 elements", "AffineGrid", theta, Const(np.int64([2, 1, 3])))

    def test_deformable_convolution(self):
        for group, offset_group in ((1, 1), (2, 1), (1, 2), (2, 4)):
            settings = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 0], "opset": 22}
            x, weights = self.floats(2, 4, 5, 6), Const(self.floats(6, 4 // group, 3, 2))
            offsets, mask = (self.floats(2, offset_group * n, 3, 4) for n in (12, 6))
            inputs = x, weights, offsets, self.floats(6), mask
            self.check("DeformConv", *inputs, group=group, offset_group=offset_group, **settings)

    def regions(self):
        corners = self.rng.uniform(-3, 12, (5, 2))
        return np.hstack([corners, corners + self.rng.uniform(0, 9, (5, 2))]).astype("f4")

    def test_roi_align(self):
        x, images = self.floats(2, 3, 6, 7), np.int64([0, 1, 1, 0, 1])
        size = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
        for settings in combinations(
            mode=["avg", "max"],
            sampling_ratio=[0, 2],
            coordinate_transformation_mode=["half_pixel", "output_half_pixel"],
        ):
            self.check("RoiAlign", x, Open(self.regions()), Open(images), **size, **settings)
        self.check("RoiAlign", x, self.regions(), images, opset=10, **size)
        self.refuses("index", "RoiAlign", x, self.regions(), images + 1)

    def test_max_roi_pool(self):
        x = self.floats(2, 3, 9, 8)
        for scale in (1.0, 0.5):
            regions = np.hstack([np.float32([[0], [1], [1], [0], [1]]), self.regions()])
            self.check("MaxRoiPool", x, Open(regions), pooled_shape=[2, 3], spatial_scale=scale)
        self.refuses("index", "MaxRoiPool", x, regions + 1, pooled_shape=[2, 3])
