import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import interp
from interp.ir import Quantization, Tensor
from tests.conformance.declared import declared, single
from tests.conformance.harness import random_array, random_quantization, rngs
from tests.conformance.recurrent import (
    assert_runs_conform,
    floats,
    quantized,
    sequence_shape,
    state,
    weights,
)

BATCH, FEATURES = 2, 5
forms = pytest.mark.parametrize("form", ["float", "symmetric", "asymmetric"])
variants = st.fixed_dictionaries(
    {
        "cells": st.sampled_from([3, 8, 17]),
        **dict.fromkeys(("coupled", "peephole", "projection", "norm"), st.booleans()),
    }
)
clips = st.fixed_dictionaries(
    dict.fromkeys(("cell_clip", "proj_clip"), st.sampled_from([0.0, 0.3]))
)
# Each example compiles a whole cell for each target.
fewer_examples = settings(max_examples=settings().max_examples // 3)
PLAIN = {"cells": 3, "coupled": False, "peephole": False, "projection": False, "norm": False}


def each_gate(variant, make, count=4, is_present=True):
    first = 1 if variant["coupled"] else 0
    return [make() if is_present and gate >= first else None for gate in range(count)]


def units_of(variant):
    return 4 if variant["projection"] else variant["cells"]


def weight_operands(variant, matrix, peephole, bias):
    cells, units = variant["cells"], units_of(variant)
    return [
        *each_gate(variant, lambda: matrix(cells, FEATURES)),
        *each_gate(variant, lambda: matrix(cells, units)),
        *each_gate(variant, lambda: peephole(cells), 3, variant["peephole"]),
        *each_gate(variant, lambda: bias(cells)),
        *([matrix(units, cells), bias(units)] if variant["projection"] else [None, None]),
    ]


def float_operands(rng, form, variant):
    """The weights, and the states."""

    def matrix(*shape):
        return weights(rng, form, *shape)

    states = [state(BATCH, units_of(variant)), state(BATCH, variant["cells"])]
    return weight_operands(variant, matrix, matrix, lambda size: floats(rng, size)), states


def layout(time_major):
    """The operator, its input's shape and its options. None stands for a single step."""
    if time_major is None:
        return "LSTM", (BATCH, FEATURES), {}
    shape = sequence_shape(time_major, BATCH, FEATURES)
    return "UNIDIRECTIONAL_SEQUENCE_LSTM", shape, {"time_major": time_major}


def float_lstm(rng, form, variant, time_major, **options):
    kind, shape, layout_options = layout(time_major)
    matrices, states = float_operands(rng, form, variant)
    norms = each_gate(variant, lambda: floats(rng, variant["cells"]), 4, variant["norm"])
    options |= layout_options | {"asymmetric_quantize_inputs": form == "asymmetric"}
    return single(kind, [declared(shape), *matrices, *states, *norms], [declared(())], **options)


@forms
@fewer_examples
@given(
    rngs, variants, st.sampled_from([None, False, True]), clips, st.sampled_from(["TANH", "RELU6"])
)
def test_float_and_hybrid(form, rng, variant, time_major, limits, activation):
    options = {**limits, "fused_activation_function": activation}
    assert_runs_conform(rng, float_lstm(rng, form, variant, time_major, **options))


@given(rngs, st.sampled_from(["float", "symmetric"]))
def test_diagonal_recurrent_weights(rng, form):
    options = {"diagonal_recurrent_tensors": True, "fused_activation_function": "TANH"}
    module = float_lstm(rng, form, PLAIN, False, **options)
    module.main.operations[0].inputs[5:9] = [Tensor.constant("", floats(rng, 3)) for _ in range(4)]
    assert_runs_conform(rng, module)


@forms
@fewer_examples
@given(rngs, variants, st.booleans(), st.booleans(), st.sampled_from([None, "stacked", "apart"]))
def test_bidirectional(form, rng, variant, time_major, merge, auxiliary):
    merge &= time_major  # otherwise LiteRT looks for the second sample's state in the wrong place
    shape = sequence_shape(time_major, BATCH, FEATURES)
    (forward, forward_states), (backward, backward_states) = (
        float_operands(rng, form, variant) for _ in range(2)
    )
    auxiliary_weights = [
        matrix
        for _ in range(2)
        for matrix in each_gate(
            variant,
            lambda: weights(rng, form, variant["cells"], FEATURES),
            4,
            auxiliary == "stacked",
        )
    ]
    inputs = [declared(shape), *forward, *backward, *forward_states, *backward_states]
    module = single(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        [*inputs, auxiliary and declared(shape), *auxiliary_weights],
        [declared(()) for _ in range(1 if merge else 2)],
        fused_activation_function="TANH",
        time_major=time_major,
        merge_outputs=merge,
        asymmetric_quantize_inputs=form == "asymmetric",
    )
    assert_runs_conform(rng, module)


def integer_lstm(rng, variant, time_major, cell_exponent=-11, **options):
    kind, shape, layout_options = layout(time_major)
    cells, output = variant["cells"], random_quantization(rng, np.int8, 1)
    matrices = weight_operands(
        variant,
        lambda *shape: quantized(rng, shape, np.int8, 1),
        lambda size: quantized(rng, size, np.int16, 1),
        lambda size: random_array(rng, size, np.int32) // 8,
    )
    inputs = [
        declared(shape, np.int8, random_quantization(rng, np.int8)),
        *matrices,
        state(BATCH, units_of(variant), np.int8, output),
        state(BATCH, cells, np.int16, Quantization.of(2.0**cell_exponent)),
        *each_gate(variant, lambda: quantized(rng, cells, np.int16, 2), 4, variant["norm"]),
    ]
    inner = [declared((0,), np.int16, random_quantization(rng, np.int16, 8)) for _ in range(4)]
    hidden = random_quantization(rng, np.int8, 1) if variant["projection"] else output
    inner.append(declared((0,), np.int8, hidden))
    options |= layout_options | {"fused_activation_function": "TANH"}
    return single(kind, inputs, [declared((), np.int8, output)], inner, **options)


@pytest.mark.parametrize("time_major", [None, False, True])
@fewer_examples
@given(rngs, variants, st.integers(-15, -9), clips)
def test_integer(time_major, rng, variant, cell_exponent, limits):
    if variant["peephole"] and variant["projection"]:  # LiteRT takes the two sizes to be equal
        variant = {**variant, "cells": units_of(variant)}
    assert_runs_conform(rng, integer_lstm(rng, variant, time_major, cell_exponent, **limits))


@given(rngs, st.booleans(), st.sampled_from([1, 4, 9]))
def test_basic_kernel(rng, is_float, units):
    def typed(size, dtype, scale, zero_point=0):
        if is_float:
            return declared((BATCH, size))
        return declared((BATCH, size), dtype, Quantization.of(scale, zero_point))

    def data(size):
        return typed(size, np.uint8, 2**-7, 128)

    def cell():
        return typed(units, np.int16, 2**-11)

    shape = (4 * units, FEATURES + units)
    matrix, bias = floats(rng, *shape), floats(rng, 4 * units)
    if not is_float:
        matrix = Tensor.constant("", random_array(rng, shape, np.uint8), Quantization.of(0.01, 120))
        bias = Tensor.constant("", (bias * 9999).astype(np.int32), Quantization.of(0.01 / 128))
    outputs = [data(units), cell(), data(shape[1]), typed(shape[0], np.int16, 2**-12)]
    inputs = [data(FEATURES), data(units), matrix, bias, cell()]
    options = {"kernel_type": "BASIC", "fused_activation_function": "TANH"}
    assert_runs_conform(rng, single("LSTM", inputs, outputs, **options))


@pytest.mark.parametrize(
    ("position", "operand", "message"),
    [
        (2, None, "input_to_forget operand is missing"),
        (6, Tensor.constant("", np.zeros((3, 2), np.float32)), r"expected shape \(3, 3\)"),
        (13, Tensor.constant("", np.zeros(3, np.int32)), "expected float32"),
        (18, Tensor.constant("", np.zeros((BATCH, 3), np.float32)), "expected a variable"),
        (19, state(1, 3), r"expected shape \(2, 3\)"),
    ],
)
def test_a_bad_operand_is_named(position, operand, message):
    module = float_lstm(np.random.default_rng(0), "float", PLAIN, False)
    module.main.operations[0].inputs[position] = operand
    with pytest.raises(interp.ModelError, match=message):
        interp.load(module)


def test_the_cell_scale_must_be_a_power_of_two():
    with pytest.raises(interp.ModelError, match="power of two"):
        interp.load(integer_lstm(np.random.default_rng(0), PLAIN, False, cell_exponent=-10.5))


def test_an_empty_sequence():
    module = float_lstm(np.random.default_rng(0), "symmetric", PLAIN, False)
    module.main.inputs[0].dynamic_axes = frozenset({1})
    [y] = interp.load(module).run(np.zeros((BATCH, 0, FEATURES), np.float32)).values()
    assert y.shape == (BATCH, 0, 3)
