"""Work that is mostly zeros or constant indices: sparse matrices, one-hot rows and scatters."""

import numpy as np
from harness import STRICT_CC, ModelTest, arena_bytes
from nets import Net, check_run

M4 = "--target=cortex-m4"


def bands(depth, filters):
    """Overlapping triangles, and a last filter that is empty."""
    centres = np.linspace(2, depth - 3, filters)
    matrix = np.maximum(1 - np.abs(np.arange(depth)[:, None] - centres) / 3, 0)
    matrix[:, -1] = 0
    return matrix


class SparseMatrices(ModelTest):
    def test_either_side_any_layout(self):
        n = Net(frames=[5, 1])
        scattered = n.weights(96, 40) * (self.rng.random((96, 40)) < 0.03)
        n.output(n.Relu(n.Add(n.MatMul(n.input(1, 96), bands(96, 40)), n.weights(40))), "bias")
        n.output(n.MatMul(n.input(2, "frames", 96), scattered), "scattered")
        x = n.Transpose(n.input(2, 96, 3), perm=[0, 2, 1])
        n.output(n.Add(n.MatMul(x, bands(96, 40)), n.input(2, 3, 40)), "transposed")
        left = n.MatMul(bands(96, 40).T, n.input(2, 96, "frames"))
        n.output(n.Tanh(left), "left")
        n.output(n.Gemm(scattered, n.input(96, 3), n.weights(3), transA=1), "left with bias")
        self.assertEqual(n.kernels(M4)["sparse"], 5)
        check_run(n, [M4, "--cc", STRICT_CC])

    def test_skipped_zeros_still_spread_infinities_and_nans(self):
        def spoil(x):
            x[0, 10], x[1, 50], x[2, 95] = np.inf, np.nan, -np.inf
            return x.astype("f4")

        n = Net()
        n.output(n.MatMul(n.input(4, 96, make=spoil), bands(96, 40)))
        self.assertEqual(n.kernels(M4)["sparse"], 1)
        check_run(n, [M4])

    def test_a_dense_matrix_stays_dense(self):
        n = Net()
        n.output(n.MatMul(n.input(1, 96), np.triu(n.weights(96, 96))))
        self.assertEqual(n.kernels(M4)["sparse"], 0)


def indices(n, *shape):
    """Some are negative, and some select nothing."""
    return n.input(*shape, make=lambda normal: (normal * 40).astype("i8"))


class OneHot(ModelTest):
    def test_product_is_a_lookup(self):
        n = Net(length=[30, 1])
        hot = n.OneHot(indices(n, 2, "length"), np.int64(50), np.float32([0, 1]))
        n.output(n.Add(n.MatMul(hot, n.weights(50, 6)), n.weights(6)), "OneHot")
        hot = n.Cast(n.Equal(np.arange(50), indices(n, 40, 1)), to=1)
        codes = self.rng.integers(-100, 100, (50, 6), np.int8)
        n.output(n.MatMul(hot, n.DequantizeLinear(codes, 0.1)), "Equal")
        self.assertEqual(n.kernels(M4)["gather"], 2)
        check_run(n)

    def test_lookalikes_are_multiplied(self):
        n = Net()
        i, w = indices(n, 40, 1), n.weights(50, 6)
        infinite = np.where(np.eye(50, 6), np.inf, w)
        n.output(n.MatMul(n.OneHot(i, np.int64(50), np.float32([0.5, 1])), w), "off")
        n.output(n.MatMul(n.OneHot(i, np.int64(50), np.float32([0, 2])), w), "on")
        n.output(n.MatMul(n.Cast(n.Equal(i, np.arange(50) // 2), to=1), w), "repeats")
        n.output(n.MatMul(n.Cast(n.Equal(i, np.arange(50)), to=1), infinite), "infinite")
        hot = n.OneHot(indices(n, 50), np.int64(50), np.float32([0, 1]), axis=0)
        n.output(n.MatMul(hot, w), "other axis")
        check_run(n)


def slice_indices(n, *ranges):
    """As PyTorch writes them."""
    shape = np.array([*map(len, ranges), 1])
    grids = np.meshgrid(*ranges, indexing="ij", sparse=True)
    return n.Concat(*(n.Expand(grid[..., None], shape) for grid in grids), axis=-1)


class Scatters(ModelTest):
    def test_assignment_to_a_slice_needs_no_ram_and_few_indices(self):
        n = Net()
        at = slice_indices(n, range(16), range(6, 16), range(33))
        n.output(n.ScatterND(n.input(16, 16, 33), at, n.input(16, 10, 33)))
        self.assertEqual(arena_bytes(n.model()), 0)
        self.assertLess(len(n.source()), 10_000)
        check_run(n)

    def test_runs_of_any_length_and_place(self):
        n = Net()
        for last in range(12), range(4, 12), range(1, 9), range(0, 12, 2), range(-6, 0):
            at = slice_indices(n, [4, 1, 4, 2], range(5), last)
            y = n.ScatterND(n.input(6, 5, 12), at, n.input(4, 5, len(last)), reduction="add")
            n.output(y, str(last))
        check_run(n)

    def test_assignments_that_replace_a_whole_cache(self):
        for rows, scatters in ([2, 0, 1], 0), ([0, 2], 2), ([1, 0, 1], 3):
            with self.subTest(rows):
                n = Net()
                cache = n.input(3, 4, 20)
                for row in rows:
                    new = n.Cos(n.Gather(cache, np.int64([row])))
                    cache = n.ScatterND(cache, np.int64([[row]]), new)
                n.output(cache)
                self.assertEqual(n.kernels()["scatter"], scatters)
                check_run(n)
