import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import interp
from interp.formats import write_circle
from interp.ir import Quantization
from tests.conformance.declared import declared, single
from tests.conformance.harness import (
    assert_gives,
    is_native,
    random_array,
    random_inputs,
    random_quantization,
    rngs,
)
from tests.conformance.micro import assert_conforms_to_micro
from tests.conformance.recurrent import (
    assert_runs_conform,
    floats,
    quantized,
    sequence_shape,
    state,
    weights,
)

BATCH, FEATURES = 2, 5
forms = st.sampled_from(["float", "symmetric", "asymmetric"])
activations = st.sampled_from(["NONE", "RELU", "RELU6", "RELU_N1_TO_1", "TANH"])
sizes = st.sampled_from([1, 4, 17])


def options_for(form, activation):
    return {
        "fused_activation_function": activation,
        "asymmetric_quantize_inputs": form == "asymmetric",
    }


def rnn_operands(rng, form, units):
    matrices = [weights(rng, form, units, size) for size in (FEATURES, units)]
    return [*matrices, floats(rng, units), state(BATCH, units)]


@given(rngs, forms, activations, sizes)
def test_rnn(rng, form, activation, units):
    inputs = [declared((BATCH, FEATURES)), *rnn_operands(rng, form, units)]
    assert_runs_conform(rng, single("RNN", inputs, [declared(())], **options_for(form, activation)))


@given(rngs, forms, activations, sizes, st.booleans())
def test_sequence_rnn(rng, form, activation, units, time_major):
    x = declared(sequence_shape(time_major, BATCH, FEATURES))
    options = options_for(form, activation) | {"time_major": time_major}
    inputs = [x, *rnn_operands(rng, form, units)]
    assert_runs_conform(
        rng, single("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [declared(())], **options)
    )


# LiteRT repeats a hybrid time-major sweep once for each step, and its batch-major backward sweep
# never reads an input of its own.
@pytest.mark.parametrize(
    ("form", "time_major", "auxiliary"),
    [
        *(("float", True, auxiliary) for auxiliary in (None, "stacked", "apart")),
        *(("float", False, auxiliary) for auxiliary in (None, "stacked")),
        ("symmetric", False, None),
        ("asymmetric", False, "stacked"),
    ],
)
@pytest.mark.parametrize("merge", [False, True])
def test_bidirectional_rnn(form, time_major, auxiliary, merge):
    rng = np.random.default_rng(0)
    shape = sequence_shape(time_major, BATCH, FEATURES)
    extra = [weights(rng, form, n, FEATURES) if auxiliary == "stacked" else None for n in (3, 4)]
    sweeps = [*rnn_operands(rng, form, 3), *rnn_operands(rng, form, 4)]
    module = single(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        [declared(shape), *sweeps, auxiliary and declared(shape), *extra],
        [declared(()) for _ in range(1 if merge else 2)],
        time_major=time_major,
        merge_outputs=merge,
        **options_for(form, "TANH"),
    )
    assert_runs_conform(rng, module)


memory_lengths = st.sampled_from([1, 2, 3, 4, 8, 17, 35])


@given(rngs, forms, activations, st.integers(1, 3), memory_lengths, st.booleans())
def test_svdf(rng, form, activation, rank, memory, has_bias):
    matrices = [weights(rng, form, 9 * rank, size) for size in (FEATURES, memory)]
    bias, history = floats(rng, 9) if has_bias else None, state(BATCH, 9 * rank * memory)
    inputs = [declared((BATCH, FEATURES)), *matrices, bias, history]
    module = single("SVDF", inputs, [declared(())], rank=rank, **options_for(form, activation))
    assert_runs_conform(rng, module, 5)


def integer_svdf(rng, dtype, rank, memory):
    inputs = [
        declared((BATCH, FEATURES), np.int8, random_quantization(rng, np.int8)),
        quantized(rng, (3 * rank, FEATURES), np.int8, 0.5),
        quantized(rng, (3 * rank, memory), dtype, 0.5),
        random_array(rng, 3, np.int32) // 16,
        state(BATCH, 3 * rank * memory, dtype, random_quantization(rng, dtype, 4)),
    ]
    output = declared((BATCH, 3), np.int8, random_quantization(rng, np.int8))
    return single("SVDF", inputs, [output], rank=rank, fused_activation_function="RELU")


@given(rngs, st.integers(1, 3), memory_lengths)
def test_svdf_with_int16_state(rng, rank, memory):
    assert_runs_conform(rng, integer_svdf(rng, np.int16, rank, memory), 5)


@given(rngs, st.integers(1, 3), memory_lengths)
def test_svdf_with_int8_state(rng, rank, memory):
    module = integer_svdf(rng, np.int8, rank, memory)
    _, _, time_weights, bias, history = module.main.operations[0].inputs
    bias.quantization = Quantization.of(
        history.quantization.scale * time_weights.quantization.scale
    )
    assert_conforms_to_micro(module, *(random_inputs(rng, module) for _ in range(5)))


@pytest.mark.parametrize("rank", [0, -1, 2])
def test_the_rank_must_divide_the_filters(rank):
    module = integer_svdf(np.random.default_rng(0), np.int16, 1, 2)
    module.main.operations[0].options["rank"] = rank
    with pytest.raises(interp.ModelError, match="divide the 3 filters"):
        interp.load(module)


@given(rngs, st.booleans())
def test_gru(rng, every_step):
    x, start = floats(rng, 4, 1, FEATURES), floats(rng, 1, 3)
    w, b, u, c = (
        floats(rng, 3, 3, FEATURES),
        floats(rng, 3, 3),
        floats(rng, 3, 3, 3),
        floats(rng, 3, 3),
    )
    h, states = start[0].astype(np.float64), []
    for [row] in x:
        update, reset = (1 / (1 + np.exp(-(w[g] @ row + b[g] + u[g] @ h + c[g]))) for g in (0, 1))
        h = update * h + (1 - update) * np.tanh(w[2] @ row + b[2] + reset * (u[2] @ h + c[2]))
        states.append([h])
    inputs = [declared(x.shape), w.reshape(9, -1), b.ravel(), u.reshape(9, -1), c.ravel(), start]
    module = single("GRU", inputs, [declared(())], return_sequences=every_step)
    assert is_native(module)
    assert_gives(write_circle(module), [[x]], [[np.float32(states if every_step else states[-1:])]])


def test_rope_turns_each_pair():
    rng = np.random.default_rng(0)
    x, angles = floats(rng, 1, 2, 3, 4), floats(rng, 1, 1, 3, 2)
    turned = (x[..., :2] + 1j * x[..., 2:]) * np.exp(1j * angles)
    tables = [np.tile(function(angles), 2) for function in (np.sin, np.cos)]
    module = single("ROPE", [declared(x.shape), *tables], [declared(())], mode="GPT_NEOX")
    assert is_native(module)
    assert_gives(write_circle(module), [[x]], [[np.concatenate([turned.real, turned.imag], -1)]])
