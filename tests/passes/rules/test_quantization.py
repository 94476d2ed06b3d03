import numpy as np
import pytest

from interp.ir import Quantization
from interp.passes.rules import quantization
from tests.passes.nets import (
    COARSE,
    FINE,
    assert_declines,
    assert_fires,
    build,
    cases,
    kinds,
    rewritten,
    run,
)

MARGINS = [[0, 0], [1, 2], [2, 1], [0, 0]]


def quantized(n, x, target=COARSE, dtype=np.int8):
    return n.QUANTIZE(x, dtype=dtype, quantization=target)


@cases(
    pad=lambda n: n.PAD(n.x(None, 3, 3, 2), MARGINS),
    mirror=lambda n: n.MIRROR_PAD(n.x(1, 3, 3, 2), MARGINS, mode="SYMMETRIC"),
    resize=lambda n: n.RESIZE_NEAREST_NEIGHBOR(n.x(1, 3, 3, 2), [5, 6], half_pixel_centers=True),
    transpose=lambda n: n.TRANSPOSE(n.x(2, 3), [1, 0]),
    reshape=lambda n: n.EXPAND_DIMS(n.x(2, 3), 0),
)
def test_quantize_before_copy(make):
    module = assert_fires(quantization.quantize_before_copy, lambda n: quantized(n, make(n)))
    assert kinds(module)[0] == "QUANTIZE"


@cases(
    shrinks=lambda n: quantized(n, n.RESIZE_NEAREST_NEIGHBOR(n.x(1, 4, 4, 1), [2, 2])),
    per_axis=lambda n: quantized(n, n.TRANSPOSE(n.x(2, 2), [1, 0]), Quantization.of([0.1, 0.2])),
    integers=lambda n: quantized(n, n.PAD(n.x(1, 3, 3, 2, dtype=np.int8), MARGINS), FINE),
    read_elsewhere=lambda n: (padded := n.PAD(n.x(1, 3, 3, 2), MARGINS), quantized(n, padded)),
)
def test_quantize_before_copy_declines(make):
    assert_declines(quantization.quantize_before_copy, make)


def round_trip(n, source, target, dtype=np.int8, size=8):
    x = n.input("x", (size,), dtype, source)
    return n.REVERSE_V2(quantized(n, n.DEQUANTIZE(x), target, dtype), [0])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("scale", [1e-30, 0.0123, 1 / 3, 5e33])
def test_drop_round_trip(dtype, scale):
    stored = Quantization.of(scale, 3)
    every_value = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)

    def make(n):
        return round_trip(n, stored, stored, dtype, every_value.size)

    assert_fires(quantization.drop_round_trip, make, "REVERSE_V2")
    [unchanged] = run(build(make), [every_value]).values()
    np.testing.assert_array_equal(unchanged[::-1], every_value)


@cases(
    other_scale=lambda n: round_trip(n, COARSE, FINE),
    overflows=lambda n: round_trip(n, Quantization.of(1e37), Quantization.of(1e37)),
)
def test_drop_round_trip_declines(make):
    assert_declines(quantization.drop_round_trip, make)


def test_copies_in_float_between_integers_become_copies_of_integers():
    def make(n):
        larger = n.RESIZE_NEAREST_NEIGHBOR(n.DEQUANTIZE(n.x(1, 3, 3, 2, dtype=np.int8)), [6, 6])
        return quantized(n, n.MIRROR_PAD(larger, MARGINS))

    assert kinds(rewritten(make)[0]) == ["RESIZE_NEAREST_NEIGHBOR", "MIRROR_PAD"]
