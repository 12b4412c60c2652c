"""Recipes for convolutions, pools and resizing."""

import math

import numpy as np

from .graph import is_fixed, least


def image(g, operator, kinds="f"):
    def new_shape(rank):
        side = {3: 24, 4: 12, 5: 5}[rank]
        channels = g.choice(1, 2, 3, 4, 6, 8, 12, 16, 19, 32)
        return [g.choice(1, 1, g.size(2)), channels, *(g.size(side, 2) for _ in range(rank - 2))]

    return g.operand(operator, (3, 4, 4, 4, 5), kinds, new_shape)


def window(g, x, dilates=True):
    """Attributes for a window that fits x."""
    rank = x.rank - 2
    if g.chance(0.5):  # the usual layers, which have kernels of their own
        size = g.choice(1, 3, 3, 5)
        pads = [size // 2] * 2 * rank
        return {"kernel_shape": [size] * rank, "pads": pads, "strides": [g.choice(1, 1, 2)] * rank}
    sizes = [g.integer(1, min(least(n), 4)) for n in x.shape[2:]]
    given = {"kernel_shape": sizes, "strides": g.maybe(g.integers(1, 3, rank))}
    if g.chance(0.3):  # ONNX Runtime has no dilation for these, and no stride past the window
        given["strides"] = [g.integer(1, k) for k in sizes]
        return given | {"auto_pad": g.choice("SAME_UPPER", "SAME_LOWER", "VALID")}
    if dilates:
        pairs = zip(x.shape[2:], sizes, strict=True)
        given["dilations"] = [
            g.integer(1, min((least(n) - 1) // max(k - 1, 1), 3) or 1) for n, k in pairs
        ]
    return given | {"pads": g.maybe([g.integer(0, k - 1) for k in sizes * 2])}


def grouping(g, x):
    """The groups, and the channels and filters of each."""
    channels = x.shape[1]
    g.require(is_fixed(channels) and channels)
    groups = g.choice(1, 1, channels, g.choice(*(n for n in (1, 2, 3, 4) if channels % n == 0)))
    filters = g.choice(1, 2, 3, 4, 8, 13, 16, 24, channels) if groups == 1 else g.choice(1, 1, 2, 5)
    return groups, channels // groups, filters


def convolve(g, x, attributes, groups, depth, filters):
    shape = [groups * filters, depth, *attributes["kernel_shape"]]
    weights = g.weights(shape, x.dtype, max(max(math.prod(shape[1:]), 1) ** -0.5, 0.1))
    bias = g.maybe(g.weights(shape[:1], x.dtype))
    return g.add("Conv", x, weights, bias, group=groups, **attributes)


def conv(g):
    x = image(g, "Conv")
    convolve(g, x, window(g, x), *grouping(g, x))


def residual_block(g):
    """Convolutions that keep the image's shape, with their input added or joined at the end."""
    y = x = image(g, "Conv")
    g.require(is_fixed(x.shape[1]))
    for left in reversed(range(g.integer(1, 3))):
        size, rank, channels = g.choice(1, 3, 3), x.rank - 2, y.shape[1]
        attributes = {"kernel_shape": [size] * rank, "pads": [size // 2] * 2 * rank}
        filters = g.choice(4, 8, 16, 2 * channels) if left else x.shape[1]
        is_depthwise = (left or channels == filters) and g.chance(0.4)
        split = (channels, 1, 1) if is_depthwise else (1, channels, filters)
        y = convolve(g, y, attributes, *split)
        y = g.add(g.choice("Relu", "Relu", "Identity", "HardSigmoid", "LeakyRelu"), y)
    g.add(g.choice("Add", "Add", "Mul", "Concat"), *g.random.sample([x, y], 2), axis=1)


def conv_transpose(g):
    x = image(g, "ConvTranspose")
    rank, (groups, _, filters) = x.rank - 2, grouping(g, x)
    sizes, strides = g.integers(1, 4, rank), g.integers(1, 3, rank)
    attributes = {"strides": strides, "dilations": g.maybe(g.integers(1, 3, rank))}
    attributes["output_padding"] = g.maybe([g.integer(0, s - 1) for s in strides])
    if g.chance(0.6):
        attributes["pads"] = g.maybe([g.integer(0, k - 1) for k in sizes * 2])
    else:
        sizes = [max(pair) for pair in zip(sizes, strides, strict=True)]
        attributes["auto_pad"] = g.choice("SAME_UPPER", "SAME_LOWER", "VALID", None)
        if all(map(is_fixed, x.shape)) and attributes["auto_pad"] != "VALID":
            wanted = [
                n * s - g.integer(0, s - 1) for n, s in zip(x.shape[2:], strides, strict=True)
            ]
            attributes["output_shape"] = g.maybe(wanted)
    weights = g.weights([x.shape[1], min(filters, 8), *sizes], x.dtype, 0.3)
    bias = g.maybe(g.weights([groups * weights.shape[1]], x.dtype))
    g.add("ConvTranspose", x, weights, bias, group=groups, **attributes)


def pool(g):
    operator = g.choice("MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool")
    x = image(g, operator, "fiu")
    attributes = window(g, x, dilates=g.chance(0.4))
    if "auto_pad" not in attributes:
        attributes["ceil_mode"] = g.maybe(1)
    # Before opset 19, ONNX Runtime also counts what ceil_mode adds past the padding.
    counts = g.maybe(1) if g.opset >= 19 or not attributes.get("ceil_mode") else None
    g.add(operator, x, count_include_pad=counts, p=g.choice(None, 1, 3), **attributes)


def pool_with_indices(g):
    x = image(g, "MaxPool", "fi")  # ONNX Runtime finds no index for a uint8 maximum of 0
    g.require(g.opset >= 8 and not g.in_loop)
    attributes, order = window(g, x), g.maybe(1)
    g.add("MaxPool", x, outputs=2, storage_order=order, **attributes)
    if not order and "auto_pad" not in attributes:
        pooled = g.steps[-1].results
        g.add("MaxUnpool", *pooled, output_shape=g.add("Shape", x), **attributes)


def global_pool(g):
    operator = g.choice("GlobalAveragePool", "GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
    x = image(g, operator)
    y = g.add(operator, x, p=g.choice(None, 1, 3))
    if g.chance(0.3):
        g.add("Mul", x, g.add("Sigmoid", y))


def col2im(g):
    space = g.integers(3, 7, g.integer(1, 3))
    block, dilations = g.integers(1, 2, len(space)), g.integers(1, 2, len(space))
    strides, pads = g.integers(1, 3, len(space)), g.integers(0, 2, 2 * len(space))
    padded = np.array(space) + np.reshape(pads, (2, -1)).sum(0)
    blocks = int(np.prod((padded - (np.array(block) - 1) * dilations - 1) // strides + 1))
    x = g.data([g.size(2), g.integer(1, 3) * math.prod(block), blocks], "float32")
    attributes = {"strides": strides, "pads": pads, "dilations": dilations}
    attributes["by_reference"] = len(space) != 2  # ONNX Runtime misplaces the pads of the others
    g.add("Col2Im", x, image_shape=space, block_shape=block, **attributes)


TO_THE_CORNERS = ["align_corners", "tf_crop_and_resize"]
MAPPINGS = ["half_pixel", "pytorch_half_pixel", "asymmetric", *TO_THE_CORNERS]
ROUNDINGS = [None, "round_prefer_ceil", "floor", "ceil"]


def gives_whole_lengths(x, scales):
    return not any(
        (np.array(n) * s % 1).any() for n, s in zip(x.shape[2:], scales[2:], strict=False)
    )


def departs_from_onnx(g, x, settings):
    """Whether ONNX Runtime would: it does not crop an axis that keeps its size."""
    if settings["coordinate_transformation_mode"] != "tf_crop_and_resize":
        return False
    # onnx.reference is slow, finds coordinates in double, and does not round the output's length.
    g.require(gives_whole_lengths(x, settings["scales"]))
    g.require(x.arrays[0].size < 100 and x.dtype == np.float32)
    return True


def resize(g):
    x = image(g, "Resize" if g.opset >= 10 else "Upsample")
    mode, rank = g.choice("nearest", "linear", *["cubic"] * (g.opset >= 11)), x.rank - 2
    mapping = g.choice(*MAPPINGS, *["half_pixel_symmetric"] * (g.opset >= 19))
    scales = np.float32([1, 1, *(g.choice(0.5, 0.75, 1, 1.5, 2, 2, 2.5, 3) for _ in range(rank))])
    if g.opset < 11:
        g.add("Resize" if g.opset == 10 else "Upsample", x, scales=scales, mode=mode)
        return
    settings = {"mode": mode, "coordinate_transformation_mode": mapping, "roi": np.float32([])}
    if g.chance(0.5) or not all(map(is_fixed, x.shape[:2])):
        settings["scales"] = scales
    else:
        settings |= {"scales": np.float32([]), "sizes": x.shape[:2] + g.integers(1, 13, rank)}
        if g.opset >= 18 and mapping not in TO_THE_CORNERS and g.chance(0.5):
            policy = g.choice("stretch", "not_larger", "not_smaller")
            g.require(policy != "not_smaller" or all(map(is_fixed, x.shape)))  # or it has no bound
            settings |= {"axes": list(range(2, x.rank)), "keep_aspect_ratio_policy": policy}
            settings["sizes"] = settings["sizes"][2:]
    if mapping == "tf_crop_and_resize":
        starts, ends = g.rng.uniform(-0.2, 0.4, rank), g.rng.uniform(0.6, 1.2, rank)
        settings["roi"] = np.float32([0, 0, *starts, 1, 1, *ends])
        settings["extrapolation_value"] = g.maybe(2.0)
    if mode == "nearest":
        settings["nearest_mode"] = g.choice(*ROUNDINGS)
        if mapping == "half_pixel_symmetric":  # both oracles miss ties where its offset is rounded
            g.require("sizes" not in settings and gives_whole_lengths(x, scales))
    else:
        settings["antialias"] = g.choice(0, 0, 1)
    if mode == "cubic":
        settings |= {"cubic_coeff_a": g.maybe(-0.5), "exclude_outside": g.maybe(1)}
    g.add("Resize", x, by_reference=departs_from_onnx(g, x, settings), **settings)


RECIPES = {
    conv: 6,
    residual_block: 3,
    conv_transpose: 1.5,
    pool: 4,
    pool_with_indices: 0.5,
    global_pool: 1.5,
    col2im: 0.2,
    resize: 2,
}
