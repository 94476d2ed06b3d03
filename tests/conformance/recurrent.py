"""Random operands for the recurrent operators, in each of their number formats."""

import numpy as np

from interp.ir import Quantization, Tensor
from tests.conformance.declared import declared
from tests.conformance.harness import assert_conforms, is_native, random_array, random_inputs


def quantized(rng, shape, dtype, magnitude):
    """A symmetric constant whose real values reach about `magnitude`."""
    values = np.maximum(random_array(rng, shape, dtype), -np.iinfo(dtype).max)
    scale = magnitude * rng.uniform(0.5, 1) / np.iinfo(dtype).max
    return Tensor.constant("", values, Quantization.of(scale))


def weights(rng, form, *shape):
    """`form` is "float", or else one of the hybrid forms, "symmetric" and "asymmetric"."""
    return floats(rng, *shape) if form == "float" else quantized(rng, shape, np.int8, 0.5)


def floats(rng, *shape):
    return rng.uniform(-0.5, 0.5, shape).astype(np.float32)


def state(batch, size, dtype=np.float32, quantization=None):
    return declared((batch, size), dtype, quantization, is_variable=True)


def sequence_shape(time_major, batch, size, steps=3):
    return (steps, batch, size) if time_major else (batch, steps, size)


def assert_runs_conform(rng, module, runs=3):
    assert is_native(module)
    assert_conforms(module, *(random_inputs(rng, module) for _ in range(runs)))
