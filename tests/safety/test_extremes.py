"""Valid models whose options are absurd agree with the reference backend, or are refused."""

import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.limits import applying
from tests.conformance.harness import assert_same, random_array, random_inputs
from tests.conformance.layers import add_input, add_layer
from tests.safety.guards import guarding
from tests.safety.isolation import assert_each_ends_well
from tests.safety.seeds import seeds

LIMITS = interp.Limits(memory_bytes=32 << 20, work=10**8)


def vast(rng):
    return int(rng.choice([17, 100, 300, 1000, 5000, 70_000, 2**24, 2**31 - 1]))


def some_vast(rng, *usual):
    """The usual sizes, with one or two of them replaced."""
    chosen = rng.choice(len(usual), rng.integers(1, 3))
    return [vast(rng) if position in chosen else n for position, n in enumerate(usual)]


def window(builder, rng, arithmetic):
    sizes = some_vast(rng, 3, 3, 1, 1, 1, 1, 5, 5, 4)
    *taps, stride_h, stride_w, gap_h, gap_w, height, width, channels = sizes
    x = add_input(builder, rng, (1, height, width, channels), arithmetic)
    options = {"stride_h": stride_h, "stride_w": stride_w}
    kind = str(rng.choice(["CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "AVERAGE_POOL_2D"]))
    if "POOL" in kind or taps[0] * taps[1] * channels > 10**6:
        kind = kind if "POOL" in kind else "MAX_POOL_2D"
        return builder.op(kind, x, filter_height=taps[0], filter_width=taps[1], **options)
    options |= {"dilation_h_factor": gap_h, "dilation_w_factor": gap_w}
    return add_layer(builder, rng, kind, x, (1, *taps, channels), arithmetic, **options)


def padding(builder, rng, arithmetic):
    top, left, right = some_vast(rng, 1, 1, 1)
    mirrors = rng.random() < 0.5
    size = (top + 1, max(left, right) + 1) if mirrors else (3, 3)
    x = add_input(builder, rng, (1, *size, 2), arithmetic)
    amounts = [[0, 0], [top, 0], [left, right], [0, 0]]
    padded = builder.op("MIRROR_PAD" if mirrors else "PAD", x, amounts)
    kind = str(rng.choice(["CONV_2D", "DEPTHWISE_CONV_2D"]))
    return add_layer(builder, rng, kind, padded, (1, 2, 2, 2), arithmetic, padding="VALID")


def transposed(builder, rng, arithmetic):
    *taps, stride_h, stride_w = some_vast(rng, 2, 2, 2, 2)
    x = add_input(builder, rng, (1, 1, 2, 2), "float32")
    weights = np.ones((2, min(taps[0], 300), min(taps[1], 300), 2), np.float32)
    shape = [1, stride_h, min(2 * stride_w, 2**31 - 1), 2]
    return builder.op("TRANSPOSE_CONV", shape, weights, x, stride_h=stride_h, stride_w=stride_w)


def resize(builder, rng, arithmetic):
    *size, height, width, channels = some_vast(rng, 2, 3, 2, 3, 3)
    x = add_input(builder, rng, (1, height, width, channels), arithmetic)
    return builder.op(str(rng.choice(["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])), x, size)


def long_axes(builder, rng, arithmetic):
    x = add_input(builder, rng, some_vast(rng, 1, 2, 3), arithmetic)
    kind, *operands = [
        ("MEAN", [int(rng.integers(3))]),
        ("TRANSPOSE", rng.permutation(3).tolist()),
        ("TILE", some_vast(rng, 1, 1, 1)),
        ("CONCATENATION", *[x] * 300),
        ("ADD_N", *[x] * 300),
        ("L2_NORMALIZATION",),
    ][rng.integers(6)]
    return builder.op(kind, x, *operands)


def rows(builder, rng, arithmetic):
    x = add_input(builder, rng, some_vast(rng, 1, 1, 2, 3), "float32")
    kind, operands, options = [
        ("CUMSUM", [int(rng.integers(4))], {}),
        ("LOG_SOFTMAX", [], {}),
        ("SOFTMAX", [], {"beta": 1.0}),
        ("ARG_MAX", [int(rng.integers(4))], {"dtype": np.int32}),
        ("LOCAL_RESPONSE_NORMALIZATION", [], {"radius": vast(rng), "bias": 1.0, "beta": 0.5}),
        ("RFFT2D", [[1 << vast(rng).bit_length() - 1, 4][:: rng.choice([1, -1])]], {}),
    ][rng.integers(6)]
    return builder.op(kind, x, *operands, **options)


def indexed(builder, rng, arithmetic):
    count, height, width = some_vast(rng, 3, 4, 2)
    x = add_input(builder, rng, (count, width), "float32")
    ids = builder.op("FLOOR_MOD", builder.input("ids", (count,), np.int32), height)
    make = [
        lambda: builder.multi_op("TOPK_V2", 2, x, min(width, height))[1],
        lambda: builder.op("UNSORTED_SEGMENT_SUM", x, ids, height),
        lambda: builder.op("UNSORTED_SEGMENT_MAX", x, ids, height),
        lambda: builder.op(
            "SCATTER_ND", builder.op("RESHAPE", ids, [-1, 1]), x, [height, width], dtype=x.dtype
        ),
        lambda: builder.op("ONE_HOT", ids, height, 1.0, 0.0, dtype=x.dtype, axis=-1),
        lambda: builder.op("MATRIX_DIAG", x),
    ]
    return make[rng.integers(len(make))]()


def volume(builder, rng, arithmetic):
    stride, gap, *size, channels = some_vast(rng, 1, 1, 3, 3, 3, 2)
    x = add_input(builder, rng, (1, *size, channels), "float32")
    weights = random_array(rng, (2, 2, 2, min(channels, 70_000), 2), np.float32)
    axis = rng.choice(["d", "h", "w"])
    options = {f"stride_{each}": 1 for each in "dhw"} | {f"stride_{axis}": stride}
    return builder.op("CONV_3D", x, weights, **options, **{f"dilation_{axis}_factor": gap})


def compare(case):
    make, seed = case
    rng, builder = np.random.default_rng(seed), interp.Builder()
    try:
        with applying(LIMITS):
            module = builder.module(make(builder, rng, str(rng.choice(["float32", "int8"]))))
        content, feed = write_tflite(module), random_inputs(rng, module)
        [expected] = interp.load(content, "reference", limits=LIMITS).run(*feed).values()
        with guarding():
            [got] = interp.load(content, threads=1, limits=LIMITS).run(*feed).values()
    except interp.ModelError as error:
        assert "kernel_accesses" not in str(error), "such a kernel should be left to cker"
        return "refused"
    assert_same(got, expected, tolerance=1e-3)  # these sums are far longer than any real one
    return "agreed"


@pytest.mark.parametrize(
    "make", [window, padding, transposed, resize, long_axes, rows, indexed, volume]
)
def test_absurd_sizes(make):
    cases = [(make, seed) for seed in seeds("INTERP_EXTREMES", 6)]
    assert assert_each_ends_well(compare, cases)["agreed"]
