"""The smallest case of each fault that mutants or random graphs have shown."""

import functools
import itertools

import numpy as np
import pytest

import interp
from interp import Builder, Quantization
from interp.formats import write_tflite
from interp.formats.flexbuffer import decode_map, encode_map
from interp.ir import Operation
from tests.conformance.declared import declared
from tests.conformance.harness import assert_gives, assert_same, every_backend, random_inputs
from tests.conformance.layers import add_layer
from tests.conformance.single import build, fed
from tests.importing.checks import onnx_model


def assert_small_kernels_suffice(module, feed):
    content, limits = write_tflite(module), interp.Limits(kernel_accesses=600)
    got = interp.load(content, optimize=False, limits=limits).run(*feed)
    for name, expected in interp.load(content, "reference").run(*feed).items():
        assert_same(got[name], expected)


def test_a_variable_may_hold_a_size():
    builder = Builder()
    size = builder.variable((1,), np.int32)
    builder.append(
        Operation("RESHAPE", [builder.input("n", (1,), "i4"), builder.constant([1])], [size])
    )
    content = write_tflite(builder.module(builder.op("BROADCAST_TO", [7], size)))
    assert_gives(content, [[np.int32([n])] for n in (2, 3)], [[np.int32([7] * n)] for n in (2, 3)])


def test_a_scale_that_overflows_gives_no_warning():
    x = fed([1, 200], np.uint8, Quantization.of(0.5, 3))
    module, feed = build("CONCATENATION", x, x, quantization=Quantization.of(1e-40))
    assert_gives(
        write_tflite(module), [feed], [interp.load(module, "reference").run(*feed).values()]
    )


def test_a_wide_mirrored_border_makes_no_vast_kernel():
    rng, builder = np.random.default_rng(0), Builder()
    x = builder.input("x", (1, 1, 6001, 2))
    padded = builder.op("MIRROR_PAD", x, [[0, 0], [0, 0], [6000, 0], [0, 0]])
    y = add_layer(builder, rng, "CONV_2D", padded, (1, 1, 2, 2), "float32", padding="VALID")
    module = builder.module(y)
    assert_small_kernels_suffice(module, random_inputs(rng, module))


@pytest.mark.parametrize("as_one_operation", [False, True])
def test_a_long_sum_makes_no_vast_kernel(as_one_operation):
    builder, terms = Builder(), [np.full(4, n, np.int32) for n in range(300)]
    total = builder.input("x", (4,), np.int32)
    if as_one_operation:
        total = builder.op("ADD_N", total, *terms)
    else:
        total = functools.reduce(functools.partial(builder.op, "ADD"), terms, total)
    assert_small_kernels_suffice(builder.module(total), terms[:1])


def test_a_long_loop_body_makes_no_vast_kernel():
    condition, body, main = Builder(), Builder(), Builder()
    (n, _), (m, x) = ((b.input("", (), "i4"), b.input("", (4,))) for b in (condition, body))
    for _ in range(301):
        x = body.op("REVERSE_V2", x, [0])
    graphs = {
        "cond_subgraph_index": condition.graph(condition.op("LESS", n, 3)),
        "body_subgraph_index": body.graph(body.op("ADD", m, 1), x),
    }
    operands, results = (
        [main.constant(0), main.input("x", (4,))],
        [declared((), "i4"), declared((4,))],
    )
    module = main.module(*main.append(Operation("WHILE", operands, results, graphs)))
    assert_small_kernels_suffice(module, [np.float32([1, 2, 3, 4])])


def test_a_result_whose_size_depends_on_data_cannot_overrun_a_variable():
    builder = Builder()
    positions = builder.variable((1, 1), np.int64)
    builder.append(Operation("WHERE", [builder.input("x", (9,), bool)], [positions]))
    for _, model in every_backend(write_tflite(builder.module(positions))):
        assert [y.tolist() for y in model.run(np.arange(9) == 4).values()] == [[[4]]]
        with pytest.raises(interp.ModelError, match=r"cannot hold int64\[9, 1\]"):
            model.run(np.ones(9, bool))


def test_an_onnx_list_of_countless_axes_is_refused():
    text = "g (float[2] x, int64[65536] axes) => (float[] y) { y = ReduceMin (x, axes) }"
    with pytest.raises(interp.UnsupportedError, match="a list of more than"):
        interp.load(onnx_model(text, opset=18))


def test_an_onnx_group_count_must_divide_the_channels():
    text = "g (float[1, 4, 2, 2] x) => (float[] y) { y = ConvTranspose <group = 900000> (x, w) }"
    with pytest.raises(interp.ModelError, match="equal groups"):
        interp.load(onnx_model(text, w=np.ones((4, 1, 1, 1), np.float32)))


def test_the_channels_of_onnx_groups_may_be_dynamic():
    text = "g (float[1, n, 2, 2] x) => (float[] y) { y = ConvTranspose <group = 2> (x, w) }"
    model = interp.load(onnx_model(text, w=np.ones((4, 1, 1, 1), np.float32)), "reference")
    [y] = model.run(np.ones((1, 4, 2, 2), np.float32)).values()
    np.testing.assert_array_equal(y, np.full((1, 2, 2, 2), 2))


def test_an_onnx_function_may_not_call_itself():
    text = """g (float[2] x) => (float[2] y) { y = own.f (x) }
        <domain: "own", opset_import: ["own": 1]> f (x) => (y) { y = own.f (x) }"""
    with pytest.raises(interp.ModelError, match="recursive"):
        interp.load(onnx_model(text))


def test_options_with_any_byte_changed_are_a_map_or_nothing():
    sound = encode_map({"name": "value"})
    for position, byte in itertools.product(range(len(sound)), range(256)):
        damaged = sound[:position] + bytes([byte]) + sound[position + 1 :]
        assert isinstance(decode_map(damaged), dict | None)


def test_an_axis_that_must_divide_evenly_stays_dynamic():
    builder = Builder()
    x = builder.input("x", (3, 2))
    third = builder.op("RESHAPE", builder.multi_op("SPLIT", 3, 0, x)[0], [-1, 2, 1])
    x.dynamic_axes = frozenset({0})
    model = interp.load(builder.module(builder.op("TRANSPOSE", third, [0, 2, 1])))
    assert model.outputs[0].shape_signature == (-1, 1, 2)
    assert [y.shape for y in model.run(np.ones((6, 2))).values()] == [(2, 1, 2)]


def test_an_axis_stays_dynamic_beside_one_that_takes_a_single_size():
    builder = Builder()
    x = builder.input("x", (None, None, 2))
    y = builder.op("CONCATENATION", x, np.ones((1, 3, 2), np.float32), axis=1)
    assert interp.load(builder.module(y)).outputs[0].shape_signature == (1, -1, 2)


@pytest.mark.parametrize("channels", [3, 300])
def test_one_image_takes_several_styles(channels):
    rng, builder = np.random.default_rng(0), Builder()
    x = builder.input("x", (None, 4, 6, channels))
    gamma, beta = (builder.input(name, (None, 1, 1, channels)) for name in "gb")
    styled = builder.op("ADD", builder.op("MUL", builder.op("INSTANCE_NORM", x), gamma), beta)
    content = write_tflite(builder.module(builder.op("RELU", styled)))
    plain = interp.load(content, "reference", optimize=False)
    for backend in ("native", "reference"):
        model = interp.load(content, backend)
        assert [operation.kind for operation in model.graph.operations] == ["INSTANCE_NORM"]
        for batches in [(1, 3, 3), (1, 1, 2), (1, 2, 1), (2, 1, 2)]:
            shapes = [(n, *port.shape[1:]) for n, port in zip(batches, model.inputs)]
            feed = [rng.standard_normal(shape, np.float32) for shape in shapes]
            assert_same(*model.run(*feed).values(), *plain.run(*feed).values())


def test_a_slice_that_clamps_an_axis_leaves_it_dynamic():
    builder = Builder()
    x = builder.input("x", (3, 5, 1))
    first_two = builder.op("STRIDED_SLICE", x, [0, 0, 0], [2, 5, 1], [1, 1, 1])
    x.dynamic_axes = frozenset({0})
    y = builder.op("TRANSPOSE", builder.op("TANH", first_two), [0, 2, 1])
    model = interp.load(builder.module(y))
    assert model.outputs[0].shape_signature == (-1, 1, 5)
    assert [y.shape for y in model.run(np.ones((1, 5, 1))).values()] == [(1, 1, 5)]


@pytest.mark.parametrize("kind", ["CONV_2D", "FULLY_CONNECTED"])
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_a_hybrid_layer_hides_no_infinity(kind, value):
    rng, builder = np.random.default_rng(0), Builder()
    x, shape = builder.input("x", (1, 1, 1, 8)), (20, 1, 1, 8) if kind == "CONV_2D" else (20, 8)
    y = add_layer(builder, rng, kind, x, shape, "hybrid", fused_activation_function="RELU6")
    feed = np.float32([value, 1, 2, 3, -4, 5, 6, 7]).reshape(x.shape)
    for name, model in every_backend(write_tflite(builder.module(y))):
        assert np.isnan(*model.run(feed).values()).all(), name
