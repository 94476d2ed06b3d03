"""Models of a single operation, written as a call: `conforms("ADD", fed(x), constant)`."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings

import interp
from interp.formats import write_tflite
from interp.ir import Operation, Quantization, Tensor
from interp.ir.dtypes import dtype_named
from interp.ops.builder import Builder
from tests.conformance.harness import (
    assert_conforms,
    assert_gives,
    every_backend,
    random_array,
    random_quantization,
    rngs,
)

EDGE_SIZES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65]

few_examples = settings(max_examples=settings.default.max_examples // 5)


class Fed(NamedTuple):
    """An operand that is an input of the model. Any other is a constant."""

    value: np.ndarray
    quantization: Quantization | None = None


def fed(value, dtype=None, quantization=None):
    return Fed(np.asarray(value, dtype), quantization)


def seeded(test):
    """Run a test that has many parameters with a few generators each."""
    return few_examples(given(rng=rngs)(test))


def cases(table):
    """Parametrise by `kind` and `dtype`, from space-separated kinds and their dtypes."""
    pairs = [(k, d) for kinds, names in table.items() for k in kinds.split() for d in names.split()]
    return pytest.mark.parametrize(("kind", "dtype"), pairs)


def dtypes(names):
    return pytest.mark.parametrize("dtype", names.split())


def random_shape(rng, rank=None):
    """Small, but for a last axis near a vector's width."""
    rank = rng.integers(1, 5) if rank is None else rank
    return (*rng.integers(1, 4, max(rank - 1, 0)).tolist(), int(rng.choice(EDGE_SIZES)))[:rank]


def random_operand(rng, shape, dtype):
    """Quantised if it is of 8 bits or int16. The dtype may be "string"."""
    if dtype == "string":
        words = np.array([b"", b"a", b"bc", b"def"], object)
        return Fed(words[rng.integers(0, 4, shape), ...])
    dtype = dtype_named(dtype)
    return Fed(random_array(rng, shape, dtype), random_quantization(rng, dtype))


def plain_operand(rng, shape, dtype):
    return Fed(random_operand(rng, shape, dtype).value)


def broadcast_shapes(rng, count=2):
    """Shapes that broadcast together: some axes are 1, and some leading ones are absent."""
    full = np.array(random_shape(rng))
    shapes = [np.where(rng.random(len(full)) < 0.3, 1, full).tolist() for _ in range(count)]
    return [tuple(shape[rng.choice([0, 0, 1, len(full)]) :]) for shape in shapes]


def build(kind, *operands, outputs=1, **options):
    """The module and its feed. `outputs` is a count, or else a dtype for each."""
    builder, inputs, feed = Builder(), [], []
    for operand in operands:
        if isinstance(operand, Fed):
            value, quantization = operand
            operand = builder.input(f"x{len(feed)}", value.shape, value.dtype, quantization)
            feed.append(value)
        inputs.append(operand)
    if isinstance(outputs, int):
        return builder.module(*builder.multi_op(kind, outputs, *inputs, **options)), feed
    inputs = [x if isinstance(x, Tensor) else builder.constant(x) for x in inputs]
    results = [Tensor(f"y{i}", np.dtype(dtype), ()) for i, dtype in enumerate(outputs)]
    return builder.module(*builder.append(Operation(kind, inputs, results, options))), feed


def conforms(kind, *operands, **options):
    assert_conforms(*build(kind, *operands, **options))


def gives(expected, kind, *operands, **options):
    """Check the one output against the definition, where LiteRT is no guide."""
    module, feed = build(kind, *operands, dtype=expected.dtype, **options)
    assert_gives(write_tflite(module), [feed], [[expected]])


def refused(message, kind, *operands, **options):
    with pytest.raises(interp.ModelError, match=message):
        build(kind, *operands, **options)


def fails_to_run(message, kind, *operands, **options):
    module, feed = build(kind, *operands, **options)
    for _, model in every_backend(write_tflite(module)):
        with pytest.raises(interp.Error, match=message):
            model.run(*feed)


def zeros(*shape, dtype=np.float32, quantization=None):
    return Fed(np.zeros(shape, dtype), quantization)
