import numpy as np
import pytest

from tests.conformance.harness import random_array
from tests.conformance.layers import activation_option
from tests.conformance.single import conforms, random_operand, refused, seeded, zeros


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("dilated_axes", [1, 3])
@seeded
def test_volume_convolution(transposed, padding, dilated_axes, rng):
    taps, stride, dilation = rng.integers(1, 4, (3, 3))
    dilation[dilated_axes:] = 1
    extent, (narrow, wide) = (taps - 1) * dilation + 1, rng.integers(1, 6, 2).tolist()
    cells = extent + rng.integers(0, 4, 3)
    options = {"padding": padding, **activation_option(rng)}
    for axis, step, gap in zip("dhw", stride.tolist(), dilation.tolist()):
        options |= {f"stride_{axis}": step, f"dilation_{axis}_factor": gap}
    shape, weights = [2, *cells.tolist(), wide], random_array(rng, (*taps, wide, narrow), "float32")
    if transposed:
        positions = (cells - (extent if padding == "VALID" else 1)) // stride + 1
        x = random_operand(rng, (2, *positions, narrow), "float32")
        bias = random_array(rng, wide, "float32")
        conforms("CONV_3D_TRANSPOSE", shape, weights, x, bias, **options)
    else:
        x, bias = random_operand(rng, shape, "float32"), random_array(rng, narrow, "float32")
        conforms("CONV_3D", x, weights, bias, **options)


def test_refusals():
    x, weights = zeros(1, 2, 2, 2, 3), np.zeros((1, 1, 1, 4, 3), np.float32)
    refused("weights .* expected shape", "CONV_3D", x, weights)
    refused("input .* expected shape", "CONV_3D_TRANSPOSE", [1, 5, 2, 2, 4], weights, x)
    refused("an image with 4 channels", "CONV_3D_TRANSPOSE", [1, 2, 2, 2, 3], weights, x)
