"""Loops and branches that run as generated code, and those that must not."""

import numpy as np
import pytest

import interp
from interp import Builder
from interp.ir import Operation
from interp.runtime.code import CODE
from tests.conformance.declared import declared
from tests.conformance.harness import assert_conforms, assert_gives, is_native, random_array
from tests.conformance.test_control_flow import X, choice, countdown, doubled, subgraph, unary

COUNTER = ((), np.int32)


def loop(builder, body, starts, limit, test="LESS"):
    """The first two values are a counter and its limit, which `body` does not return."""
    inputs = [builder.constant(np.int32(0)), limit, *starts]
    types = [COUNTER, COUNTER, *(((None,) * x.rank, x.dtype) for x in starts)]
    options = {
        "cond_subgraph_index": subgraph(lambda b, i, n, *_: [b.op(test, i, n)], *types),
        "body_subgraph_index": subgraph(
            lambda b, i, n, *rest: [b.op("ADD", i, 1), n, *body(b, i, *rest)], *types
        ),
    }
    outputs = [declared(x.shape, x.dtype) for x in inputs]
    return builder.append(Operation("WHILE", inputs, outputs, options))


def counted(body, turns, count=1, test="LESS"):
    builder = Builder()
    starts = [builder.input(f"x{number}", X.shape) for number in range(count)]
    return builder.module(*loop(builder, body, starts, builder.constant(np.int32(turns)), test))


def indices(builder, first, rest):
    head = builder.op("RESHAPE", first, [1])
    return builder.op("CONCATENATION", head, builder.constant(np.int32([rest])), axis=0)


def spliced(builder, i, rows, row, skipped=1):
    before = builder.op("SLICE", rows, [0, 0], indices(builder, i, -1))
    after = builder.op("SLICE", rows, indices(builder, builder.op("ADD", i, skipped), 0), [-1, -1])
    return appended(builder, "CONCATENATION", before, row, after, axis=0)


def updated(builder, i, rows, row):
    return appended(builder, "DYNAMIC_UPDATE_SLICE", rows, row, indices(builder, i, 0))


def appended(builder, kind, *inputs, **options):
    """The shapes within a body are placeholders, which need not fit."""
    return builder.append(Operation(kind, list(inputs), [declared((1, 1))], options))[0]


def running_maximum(write, shortfall=0):
    """Over a sequence of any length, as converters export a recurrent layer."""

    def body(builder, i, sequence, state, rows):
        row = builder.op("GATHER", sequence, builder.op("RESHAPE", i, [1]))
        state = builder.op("MAXIMUM", state, row)
        return sequence, state, write(builder, i, rows, state)

    builder = Builder()
    x = builder.input("x", (None, 5))
    length = builder.op("SUB", builder.op("GATHER", builder.op("SHAPE", x), 0), shortfall)
    starts = [x, builder.constant(np.zeros((1, 5), np.float32)), builder.op("NEG", x)]
    return builder.module(*loop(builder, body, starts, length)[-2:])


def sequences(*lengths):
    rng = np.random.default_rng(0)
    return [[random_array(rng, (length, 5), np.float32)] for length in lengths]


@pytest.mark.parametrize("write", [spliced, updated])
def test_a_loop_fills_a_list(write):
    module = running_maximum(write)
    assert is_native(module)
    assert_conforms(module, *sequences(7, 1, 40))


def test_a_splice_that_shortens_its_list_is_no_update():
    module = running_maximum(lambda *operands: spliced(*operands, skipped=2), shortfall=5)
    assert_conforms(module, *sequences(7))


def test_another_length_compiles_nothing():
    model = interp.load(running_maximum(spliced))
    model.run(*sequences(20)[0])
    compiled = CODE.compiled
    for [x] in sequences(21, 3000):
        rows = model.run(x)["output_1"]
        np.testing.assert_array_equal(rows, np.maximum.accumulate(x.clip(0)))
    assert CODE.compiled == compiled


def test_an_index_beyond_the_sequence_is_an_error():
    model = interp.load(running_maximum(updated, shortfall=-1))
    with pytest.raises(interp.ExecutionError, match="out of range"):
        model.run(*sequences(4)[0])


@pytest.mark.parametrize("test", ["LESS", "LESS_EQUAL", "NOT_EQUAL", "GREATER"])
def test_values_change_places_at_once(test):
    module = counted(lambda b, i, x, y, z: [y, x, b.op("ADD", x, z)], 3, count=3, test=test)
    assert is_native(module)
    feed, swaps = [X, 10 * X, 100 * X], {"LESS_EQUAL": 4, "GREATER": 0}.get(test, 3)
    x, y, z = feed
    for _ in range(swaps):
        x, y, z = y, x, x + z
    assert_gives(module, [feed], [[np.array(swaps, np.int32), np.array(3, np.int32), x, y, z]])


def test_a_growing_loop_is_left_to_python():
    module = counted(lambda builder, i, x: [doubled(builder, x)], 3)
    assert not is_native(module)
    assert_conforms(module, [X])


def test_a_loop_goes_on_after_its_pauses():
    module = countdown(1, lambda builder, x: builder.op("ADD", x, 1.0))
    assert is_native(module)
    model = interp.load(module)
    for count in (0, 1, 3_000_000):
        remaining, y = model.run(count, X).values()
        assert (remaining, y.tolist()) == (0, (X + count).tolist())


def test_a_timeout_stops_an_endless_loop():
    module = countdown(0, lambda builder, x: builder.op("NEG", x))
    assert is_native(module)
    with pytest.raises(interp.TimeLimitError):
        interp.load(module, timeout=0.05).run(1, X)


def test_a_heavy_body_is_shared_among_threads():
    builder, weights = Builder(), np.roll(np.eye(256, dtype=np.float32), 1, axis=0)
    x = builder.input("x", (128, 256))

    def body(builder, i, x):
        return [appended(builder, "FULLY_CONNECTED", x, builder.constant(weights))]

    module = builder.module(loop(builder, body, [x], builder.constant(np.int32(3)))[-1])
    assert is_native(module)
    values = random_array(np.random.default_rng(0), x.shape, np.float32)
    [y] = interp.load(module, threads=2).run(values).values()
    np.testing.assert_array_equal(y, np.roll(values, 3, axis=1))


@pytest.mark.parametrize("other", [unary("SQUARE"), subgraph(lambda b, x: [x], (X.shape, X.dtype))])
def test_branches_of_one_shape(other):
    module = choice("IF", bool, then_subgraph_index=unary("NEG"), else_subgraph_index=other)
    assert is_native(module)
    assert_conforms(module, *([np.array([flag]), X] for flag in (True, False, True)))
