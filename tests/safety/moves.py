"""The ways in which a random graph grows. Each adds operations that read `x`, or is refused."""

import numpy as np

from interp import Quantization
from tests.conformance.layers import activation_option, add_layer, window_options
from tests.safety.growth import CHANNELS

MOVES = {}


def move(weight):
    return lambda function: MOVES.setdefault(function, weight) and function


def _activation(g):
    return activation_option(g.rng) if g.chance(0.4) else {}


def _window(g, dilated=True):
    stride = g.pick(1, 1, 1, 2)
    plain = {"stride_h": stride, "stride_w": stride, **_activation(g)}
    return window_options(g.rng, dilated) if g.chance(0.3) else plain


def _taps(g):
    return g.pick((3, 3), (3, 3), (3, 3), (5, 5), (2, 2), (1 + g.below(5), 1 + g.below(7)))


def _arithmetic(g, x):
    g.require(x.dtype == np.float32 or x.quantization)
    if x.dtype == np.float32 and g.chance(0.2):
        g.require_exact(x)
        return "hybrid"
    return x.dtype.name


def _layer(g, kind, x, shape, **options):
    y = add_layer(g, g.rng, kind, x, shape, _arithmetic(g, x), g.chance(0.8), **options)
    weights = g.graph().operations[-1].inputs[1]
    if g.chance(0.15):
        pruned = g.pick(shape, (shape[0],) + (1,) * (len(shape) - 1), shape[-1:])
        weights.data[np.broadcast_to(g.rng.random(pruned) < g.pick(0.5, 0.9), shape)] = 0
    return y


def _outputs(g, x):
    return g.pick(x.shape[-1], g.pick(*CHANNELS))


@move(8)
def convolution(g, x):
    g.require(x.rank == 4 and x.shape[-1] <= 160)
    groups = g.pick(1, 1, 1, 1, 1, 2, x.shape[-1])
    outputs = -(-_outputs(g, x) // groups) * groups
    g.require(x.shape[-1] % groups == 0)
    taps = g.pick((1, 1), _taps(g))
    return _layer(g, "CONV_2D", x, (outputs, *taps, x.shape[-1] // groups), **_window(g))


@move(1)
def square_convolution(g, x):
    """Of the kind that Winograd's method takes."""
    g.require(x.rank == 4 and x.shape[-1] <= 160)
    shape = (g.pick(8, 16, 17, 24, 32), *g.pick((3, 3), (3, 3), (5, 5)), x.shape[-1])
    _layer(g, "CONV_2D", x, shape, padding=g.pick("SAME", "SAME", "VALID"), **_activation(g))


@move(5)
def depthwise(g, x):
    g.require(x.rank == 4)
    shape = (1, *_taps(g), x.shape[-1] * g.pick(1, 1, 1, 1, 2, 3))
    return _layer(g, "DEPTHWISE_CONV_2D", x, shape, **_window(g))


@move(1.5)
def transposed_convolution(g, x):
    g.require(x.rank == 4 and x.shape[-1] <= 160 and x.dtype != np.int32)
    taps, strides = _taps(g), (g.pick(1, 2, 2, 3), g.pick(1, 2, 2, 3))
    padding, outputs = g.pick("SAME", "VALID"), _outputs(g, x)
    ends = taps if padding == "VALID" else strides
    size = [(n - 1) * stride + end for n, stride, end in zip(x.shape[1:3], strides, ends)]
    shape = (outputs, *taps, x.shape[-1])
    zero_point = 128 * (x.dtype == np.uint8)
    scale = x.quantization and Quantization.of(1 / 128 / np.sqrt(x.shape[-1]), zero_point)
    weights = g.weights(shape, np.int8 if x.dtype == np.int16 else x.dtype, scale)
    options = {"stride_h": strides[0], "stride_w": strides[1], "padding": padding}
    operands = [x.shape[0], *size, outputs], weights, x
    g.op("TRANSPOSE_CONV", *operands, quantization=g.scale_for(x.dtype), **options)


@move(2)
def fully_connected(g, x):
    g.require(x.rank and x.shape[-1] <= 3000)
    options = {"keep_num_dims": g.chance(0.7), "asymmetric_quantize_inputs": g.chance(0.5)}
    _layer(g, "FULLY_CONNECTED", x, (_outputs(g, x) % 200 + 1, x.shape[-1]), **options)


@move(1.5)
def matrix_product(g, x):
    g.require(x.rank >= 2 and max(x.shape[-2:]) <= 200)
    adj_x, adj_y = g.chance(0.3), g.chance(0.5)
    shape = (x.shape[-2 if adj_x else -1], g.pick(*CHANNELS))[:: -1 if adj_y else 1]
    other = g.pick(g.weights, g.fresh)(g.pick((), x.shape[:-2]) + shape, x.dtype)
    if adj_x != adj_y and g.chance(0.5):
        other = x
    g.rescaled("BATCH_MATMUL", x, other, adj_x=adj_x, adj_y=adj_y)


@move(2)
def pool(g, x):
    g.require(x.rank == 4)
    height, width = g.pick(_taps(g), _taps(g), x.shape[1:3])
    kind, options = g.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), _window(g, dilated=False)
    g.op(kind, x, filter_height=height, filter_width=width, **options)


@move(1.5)
def resize(g, x):
    g.require(x.rank == 4)
    size = g.pick([2 * n for n in x.shape[1:3]], [1 + g.below(24), 1 + g.below(24)])
    options = g.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    g.op(g.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), x, size, **options)


@move(8)
def binary(g, x):
    operands = g.rng.permutation([x, g.partner(x)])
    kind = g.pick("ADD", "ADD", "ADD", "SUB", "MUL", "MUL", "SQUARED_DIFFERENCE", "PRELU")
    fused = _activation(g) if kind in ("ADD", "SUB", "MUL") else {}
    g.rescaled(kind, *operands, **fused)


@move(1)
def extreme(g, x):
    g.op(g.pick("MAXIMUM", "MINIMUM"), x, g.partner(x, same_scale=True))


@move(4)
def unary(g, x):
    kind = g.pick("RELU", "RELU6", "RELU_N1_TO_1", "HARD_SWISH", "ABS", "NEG", "ELU", "GELU", "")
    if kind:
        g.pick(g.op, g.rescaled)(kind, x)
    else:
        g.rescaled("LEAKY_RELU", x, alpha=g.pick(0.1, 0.2, -0.5, 1.5))


def _fraction_scale(x, signed=False):
    """The scale that is fixed for results in [0, 1], or in [-1, 1]."""
    if x.quantization is None:
        return None
    if x.dtype == np.int16:
        return Quantization.of(2**-15)
    return Quantization.of((1 + signed) / 256, np.iinfo(x.dtype).min + 128 * signed)


@move(2)
def gate(g, x):
    kind = g.pick("LOGISTIC", "LOGISTIC", "TANH", "SOFTMAX")
    source = g.op("MEAN", x, [1, 2], keep_dims=True) if x.rank == 4 and g.chance(0.3) else x
    gains = g.op(kind, source, quantization=_fraction_scale(x, signed=kind == "TANH"))
    if g.chance(0.6):
        g.rescaled("MUL", x, gains)


@move(2)
def reduction(g, x):
    g.require(x.rank)
    axes = g.rng.permutation(x.rank)[: g.pick(1, 1, 2)].tolist()
    kind = g.pick("MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
    add = g.op if kind.startswith("REDUCE") else g.rescaled
    reduced = add(kind, x, axes, keep_dims=g.chance(0.7))
    if reduced.rank == x.rank and g.chance(0.6):
        g.rescaled("SUB", x, reduced)


@move(1.5)
def spelled_out_normalization(g, x):
    g.require(x.dtype == np.float32 and x.rank >= 2)
    axes = g.pick([-1], [-1], list(range(1, x.rank)), [1, 2][: x.rank - 1])
    centred = g.op("SUB", x, g.op("MEAN", x, axes, keep_dims=True)) if g.chance(0.8) else x
    variance = g.op("MEAN", g.op("MUL", centred, centred), axes, keep_dims=True)
    normal = g.op("MUL", centred, g.op("RSQRT", g.op("ADD", variance, 0.1)))
    g.op("ADD", g.op("MUL", normal, g.partner(x)), g.partner(x))


@move(2)
def affine_after_layer(g, x):
    y = g.pick(convolution, depthwise)(g, x)
    for _ in range(g.pick(1, 2, 3)):
        shape = g.pick((), y.shape[-1:], y.shape[-1:], (y.shape[2], 1))
        operands = g.rng.permutation([y, g.weights(shape, y.dtype)])
        y = g.rescaled(g.pick("MUL", "ADD", "SUB"), *operands, **_activation(g))


@move(2)
def convert(g, x):
    if x.dtype == np.float32:
        g.require_exact(x)
    dtype = np.dtype(g.pick("float32", "int8", "int8", "uint8", "int16"))
    if dtype == np.float32:
        g.op("DEQUANTIZE" if x.quantization else "CAST", x, dtype=dtype)
    else:
        g.op("QUANTIZE", x, dtype=dtype, quantization=g.scale_for(dtype))


@move(1)
def select(g, x):
    other = g.partner(x, same_scale=True)
    g.require_exact(x)
    g.require_exact(other)
    condition = g.op(g.pick("LESS", "GREATER_EQUAL", "EQUAL"), x, other)
    g.op("SELECT_V2", condition, x, other, dtype=x.dtype, quantization=x.quantization)
    g.tensors.remove(condition)


@move(0.5)
def search(g, x):
    g.require_exact(x)
    g.require(x.rank)
    axis = g.below(x.rank)
    positions = g.op(g.pick("ARG_MAX", "ARG_MIN"), x, axis, dtype=np.int32)
    longest = max(shape[axis] for shape in [x.shape, *g.shapes_of(x)])
    g.op("GATHER", g.weights((longest, g.pick(1, 3, 16)), np.float32), positions, dtype="f4")


@move(3)
def pad(g, x):
    g.require(x.rank)
    axes = range(1, x.rank - 1) if g.chance(0.7) else range(x.rank)
    amounts = [[g.below(3), g.below(3)] if axis in axes else [0, 0] for axis in range(x.rank)]
    if g.chance(0.3):
        padded = g.op("MIRROR_PAD", x, amounts, mode=g.pick("REFLECT", "SYMMETRIC"))
    else:
        padded = g.op("PAD", x, amounts)
    if g.chance(0.7):
        g.pick(convolution, depthwise, pool)(g, padded)


@move(2)
def reshape(g, x):
    g.require(x.rank)
    last, cut = x.shape[-1], g.below(x.rank)
    factor = g.pick(*(n for n in range(1, min(last, 17) + 1) if last % n == 0))
    merged = (*x.shape[:cut], int(np.prod(x.shape[cut : cut + 2])), *x.shape[cut + 2 :])
    split = (*x.shape[:-1], factor, last // factor)
    shape = g.pick(merged, split, (1, 1, 1, *merged)[-4:], x.shape[::-1], x.shape)
    g.require(len(shape) <= 5)
    y = g.op("RESHAPE", x, [-1, *shape[1:]])
    if g.chance(0.4):
        g.pick(unary, binary, transpose)(g, y)
        g.op("RESHAPE", g.tensors[-1], [-1, *x.shape[1:]])


@move(2)
def transpose(g, x):
    g.require(x.rank >= 2)
    order = g.pick(g.rng.permutation(x.rank).tolist(), [0, x.rank - 1, *range(1, x.rank - 1)])
    y = g.op("TRANSPOSE", x, order)
    if g.chance(0.6):
        for _ in range(g.pick(1, 2)):
            g.pick(unary, binary, reduction, join, pad, split, strided_slice)(g, y)
            y = g.tensors[-1]
        g.op("TRANSPOSE", y, np.argsort(order).tolist())


@move(2)
def join(g, x):
    g.require(x.rank)
    axis = g.pick(x.rank - 1, g.below(x.rank))

    def others(tensor):
        return tensor.rank, tensor.shape[:axis], tensor.shape[axis + 1 :], tensor.dtype

    fitting = [t for t in g.tensors if others(t) == others(x) and t.quantization == x.quantization]
    parts = [x, *(g.pick(x, *fitting) for _ in range(g.pick(1, 1, 2)))]
    g.op("CONCATENATION", *g.rng.permutation(parts), axis=axis)


@move(1)
def split(g, x):
    g.require(x.rank)
    g.multi_op("SPLIT", g.pick(1, 2, 2, 3), g.pick(-1, g.below(x.rank)), x)


@move(1.5)
def strided_slice(g, x):
    g.require(x.rank)
    strides = [g.pick(1, 1, 1, 1, 2, -1) for _ in x.shape]
    begin = [g.below(n) for n in x.shape]
    masks = {"begin_mask": g.below(32) | g.below(32), "end_mask": g.below(32) | g.below(32)}
    g.op("STRIDED_SLICE", x, begin, [g.below(n + 1) for n in x.shape], strides, **masks)


@move(2)
def rearrange(g, x):
    g.require(x.rank)
    axis = g.below(x.rank)
    shortest = min(shape[axis] for shape in [x.shape, *g.shapes_of(x)])
    kind, operands, options = g.pick(
        ("GATHER", [g.rng.integers(shortest, size=g.pick(1, 5), dtype="i4")], {"axis": axis}),
        ("TILE", [[g.pick(1, 1, 2) for _ in x.shape]], {}),
        ("REVERSE_V2", [[axis]], {}),
        ("PACK", [x], {"axis": axis, "values_count": 2}),
        ("SPACE_TO_DEPTH", [], {"block_size": 2}),
        ("DEPTH_TO_SPACE", [], {"block_size": 2}),
        ("CUMSUM", [axis], {}),
    )
    g.op(kind, x, *operands, **options)


IMAGE_MOVES = {square_convolution: 6, convolution: 2, depthwise: 2, binary: 2, pad: 1}
IMAGE_MOVES |= dict.fromkeys([unary, pool, resize, join, spelled_out_normalization], 0.5)
