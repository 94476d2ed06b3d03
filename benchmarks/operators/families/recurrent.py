"""Recurrent layers."""

from collections.abc import Iterator

import numpy as np

from benchmarks.operators.case import Case, Fed, Fixed, Size, Variable, single
from interp.ir import Array, Module, Operation, Quantization, Tensor
from interp.ops.builder import Builder

TANH = {"fused_activation_function": "TANH"}


def matrix(dtype: str, *shape: int) -> Fixed:
    if dtype == "float32":
        return Fixed(shape, span=(-0.1, 0.1))
    return Fixed(shape, dtype, (-127, 127), Quantization.of(0.001))


def lstm_weights(dtype: str, units: int, features: int, bias: str = "float32") -> list[Fed | None]:
    """Four gates, with no peephole or projection."""
    matrices = [matrix(dtype, units, features)] * 4 + [matrix(dtype, units, units)] * 4
    return [*matrices, None, None, None, *[Fixed((units,), bias)] * 4, None, None]


def cases(size: Size) -> Iterator[Case]:
    steps, features, units = size((5, 12, 20), (49, 80, 250))
    step, sequence = Fed((1, features)), Fed((1, steps, features))
    state, bias, major = Variable((1, units)), Fixed((units,)), {"time_major": False}
    for form, dtype in {"": "float32", "hybrid": "int8"}.items():
        # A hybrid layer rounds its state at each step, which lets a last bit grow.
        options = {**TANH, "form": form, "comparable": not form}
        lstm = [*lstm_weights(dtype, units, features), state, state]
        yield single("LSTM", step, *lstm, **options)
        yield single("UNIDIRECTIONAL_SEQUENCE_LSTM", sequence, *lstm, **major, **options)
        both = [*lstm[:-2] * 2, *[state] * 4, *[None] * 9]
        yield single("BIDIRECTIONAL_SEQUENCE_LSTM", sequence, *both, outputs=2, **major, **options)
        rnn = [matrix(dtype, units, features), matrix(dtype, units, units), bias, state]
        yield single("RNN", step, *rnn, **options)
        yield single("UNIDIRECTIONAL_SEQUENCE_RNN", sequence, *rnn, **options)
        both = [*rnn * 2, None, None, None]
        yield single("BIDIRECTIONAL_SEQUENCE_RNN", sequence, *both, outputs=2, **options)
        svdf = [matrix(dtype, 2 * units, features), matrix(dtype, 2 * units, steps), bias]
        yield single("SVDF", step, *svdf, Variable((1, 2 * units * steps)), rank=2, form=form)
    gru = [matrix("float32", 3 * units, features), None, matrix("float32", 3 * units, units), None]
    yield single("GRU", Fed((steps, 1, features)), *gru, Fixed((1, units)))
    yield integer_lstm(steps, features, units)
    svdf = [
        matrix("int8", units, features),
        matrix("int16", units, steps),
        Fixed((units,), "int32"),
    ]
    memory, relu = Variable((1, units * steps), "int16"), {"fused_activation_function": "RELU"}
    yield single("SVDF", Fed((1, features), "int8"), *svdf, memory, rank=1, **relu)


def integer_lstm(steps: int, features: int, units: int) -> Case:
    """Its inner results have scales of their own, which `single` has no place for."""
    kind, hidden = "UNIDIRECTIONAL_SEQUENCE_LSTM", Quantization.of(1 / 128)
    operands = [
        Fed((1, steps, features), "int8"),
        *lstm_weights("int8", units, features, "int32"),
        Variable((1, units), "int8", quantization=hidden),
        Variable((1, units), "int16", quantization=Quantization.of(2**-11)),
        *[None] * 4,
    ]

    def build(rng: np.random.Generator) -> tuple[Module, list[Array]]:
        builder, feed = Builder(), list[Array]()
        inputs = [x and x.tensor(builder, rng, feed) for x in operands]
        output, *inner = (Tensor(f"y{i}", np.dtype(np.int8), (0,), hidden) for i in range(6))
        operation = Operation(kind, inputs, [output], TANH, intermediates=inner)
        return builder.module(*builder.append(operation)), feed

    return Case(f"{kind} int8", build)
