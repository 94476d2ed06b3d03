"""Whole graphs: fusion, folded padding, depth-first bands and threads must change no result."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import interp
from interp.codegen.kernels.layers.winograd import Winograd
from interp.codegen.kernels.slide import Slide
from interp.codegen.lowering.layers.tiling import TILE_RANKS
from interp.codegen.target import choose_target, with_bfloat16
from interp.formats import read_model, write_tflite
from interp.ops.checking import check_module
from interp.runtime.code import CODE
from interp.runtime.engine import Engine
from interp.runtime.native import NativeBackend
from interp.runtime.tile_ranks import TileRanks
from tests.conformance.harness import (
    assert_conforms,
    assert_same,
    random_array,
    random_inputs,
    random_quantization,
    run_litert,
)
from tests.conformance.layers import add_input, add_layer
from tests.conformance.single import seeded

arithmetics = pytest.mark.parametrize("arithmetic", ["float32", "int8", "uint8"])


def random_network(rng, arithmetic, shape, depth):
    builder = interp.Builder()
    made = [add_input(builder, rng, shape, arithmetic)]

    def layer(kind, x, weights_shape, **options):
        return add_layer(builder, rng, kind, x, weights_shape, arithmetic, **options)

    def rescaled(kind, *operands):
        return builder.op(kind, *operands, quantization=random_quantization(rng, made[0].dtype))

    for choice in rng.integers(0, 8, depth):
        x, stride = made[-1], int(rng.choice([1, 1, 1, 2]))
        channels, strides = x.shape[-1], {"stride_h": stride, "stride_w": stride}
        outputs = int(rng.choice([channels, 8, 24, 64]))
        if choice == 0:
            made.append(layer("CONV_2D", x, (outputs, 3, 3, channels), **strides))
        elif choice == 1:
            made.append(layer("CONV_2D", x, (outputs, 1, 1, channels), **strides))
        elif choice == 2:
            made.append(layer("DEPTHWISE_CONV_2D", x, (1, 3, 3, channels), **strides))
        elif choice == 3:
            made.append(builder.op("MAX_POOL_2D", x, filter_height=3, filter_width=2, **strides))
        elif choice == 4:
            earlier = next(tensor for tensor in made if tensor.shape == x.shape)
            made.append(rescaled("ADD", x, earlier))
        elif choice == 5:
            gains = random_array(rng, (channels,), x.dtype)
            scaled = rescaled("MUL", x, builder.constant(gains, random_quantization(rng, x.dtype)))
            made.append(rescaled("MUL", scaled, rescaled("LEAKY_RELU", scaled)))
        else:
            mirrors = choice == 6 and min(x.shape[1:3]) > 2
            kind, options = ("MIRROR_PAD", {"mode": "REFLECT"}) if mirrors else ("PAD", {})
            padded = builder.op(kind, x, [[0, 0], [2, 1], [1, 2], [0, 0]], **options)
            made.append(layer("CONV_2D", padded, (outputs, 3, 3, channels), padding="VALID"))
    return builder.module(made[-1], made[rng.integers(1, len(made))])


def load_with_cache_of(content, cache_bytes, threads):
    module = read_model(content)
    check_module(module)
    backend = NativeBackend(threads, replace(choose_target(), level2_bytes=cache_bytes))
    return interp.Model(Engine(module, backend))


def calls_of(model):
    graph = model.module.main
    program = model._engine.planners[graph].blueprint([tensor.shape for tensor in graph.inputs])
    return [c for stage in program.stages for phase in stage.phases for p in phase for c in p]


@arithmetics
@seeded
def test_fused_graphs_on_every_target(arithmetic, rng):
    module = random_network(rng, arithmetic, (2, 9, 7, 8), depth=5)
    assert_conforms(module, random_inputs(rng, module))


@arithmetics
@seeded
def test_bands_and_threads_change_no_bit(arithmetic, rng):
    module = random_network(rng, arithmetic, (int(rng.integers(1, 3)), 75, 40, 16), depth=6)
    content, feed = write_tflite(module), random_inputs(rng, module)
    [expected] = run_litert(content, feed)
    alone = list(load_with_cache_of(content, 1 << 16, threads=1).run(*feed).values())
    for got, wanted in zip(alone, expected, strict=True):
        assert_same(got, wanted)
    for threads in (2, 5):
        shared = load_with_cache_of(content, 1 << 16, threads).run(*feed).values()
        for got, wanted in zip(shared, alone, strict=True):
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("shape", [(1, 20, 20, 3), (2, 7, 49, 5), (401, 3), (3, 100)])
def test_a_chain_over_few_channels(shape):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x, other = (builder.input(name, shape, np.float32) for name in "xy")
    mean, gain = random_array(rng, shape[-1:], np.float32), builder.input("gain", shape[-1:], "f4")
    y = builder.op("MUL", builder.op("SUB", x, mean), gain)
    module = builder.module(builder.op("ADD", builder.op("MAXIMUM", y, np.float32(0.5)), other))
    assert_conforms(module, random_inputs(rng, module))


def test_hybrid_layers_quantise_their_common_input_once():
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (5, 40), "hybrid")
    gate, up = (add_layer(builder, rng, "FULLY_CONNECTED", x, (24, 40), "hybrid") for _ in range(2))
    # The first layer takes the product into its epilogue, and so runs second.
    module = builder.module(builder.op("MUL", builder.op("TANH", gate), up))
    assert_conforms(module, random_inputs(rng, module))
    assert len(calls_of(interp.load(module, threads=1))) == 3


@pytest.mark.parametrize("size", [1, 3])
def test_layers_that_prefetch_their_weights(size):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (1, 9, 10, 520 // size**2), "float32")
    y = add_layer(builder, rng, "CONV_2D", x, (1100, size, size, x.shape[-1]), "float32")
    module = builder.module(y)
    assert_conforms(module, random_inputs(rng, module))
    assert any(call.launch.kernel.prefetches for call in calls_of(interp.load(module, threads=1)))


@pytest.mark.parametrize("shape", [(1, 64, 64, 16), (2, 75, 81, 19)])
def test_threads_share_the_quantising_of_a_large_image(shape):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, shape, "hybrid")
    module = builder.module(add_layer(builder, rng, "CONV_2D", x, (4, 1, 1, shape[-1]), "hybrid"))
    content, [image] = write_tflite(module), random_inputs(rng, module)
    image[:, -1, -1, -1], image[:, 40, 0, 0] = 7, -5
    assert_conforms(module, [image])
    alone, shared = (interp.load(content, threads=threads) for threads in (1, 3))
    np.testing.assert_equal(shared.run(image), alone.run(image))
    image[0, 33, 3, 3] = np.nan
    assert np.isnan(*shared.run(image).values())[0].all()


def test_a_wide_inner_tensor_is_never_whole():
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (1, 128, 128, 8), "float32")
    wide = add_layer(builder, rng, "CONV_2D", x, (96, 1, 1, 8), "float32")
    filtered = add_layer(builder, rng, "DEPTHWISE_CONV_2D", wide, (1, 3, 3, 96), "float32")
    module = builder.module(add_layer(builder, rng, "CONV_2D", filtered, (8, 1, 1, 96), "float32"))
    assert_conforms(module, random_inputs(rng, module))
    model = interp.load(module, threads=1)
    assert model.summary().arena_bytes < wide.nbytes / 4
    assert any(isinstance(call.launch.kernel, Slide) for call in calls_of(model))


def test_padding_and_a_residual_cost_no_launch():
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (1, 6, 6, 8), "int8")
    padded = builder.op("PAD", x, [[0, 0], [1, 1], [1, 1], [0, 0]])
    y = add_layer(builder, rng, "CONV_2D", padded, (8, 3, 3, 8), "int8", padding="VALID")
    model = interp.load(builder.module(builder.op("RELU", builder.op("ADD", x, y))), threads=1)
    assert len(calls_of(model)) == 1


@pytest.mark.parametrize("arithmetic", ["float32", "int8", "hybrid"])
def test_another_batch_size_compiles_nothing(arithmetic):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (None, 4, 4, 2), arithmetic)
    y = add_layer(builder, rng, "CONV_2D", x, (3, 3, 3, 2), arithmetic, stride_h=2, stride_w=2)
    batch = builder.op("STRIDED_SLICE", builder.op("SHAPE", y), [0], [1], [1], shrink_axis_mask=1)
    rows = builder.op("RESHAPE", y, builder.op("PACK", batch, -1, values_count=2))
    scores = add_layer(
        builder, rng, "FULLY_CONNECTED", builder.op("RELU", rows), (5, 12), arithmetic
    )
    model = interp.load(builder.module(builder.op("CONCATENATION", scores, scores, axis=1)))
    model.run(random_array(rng, (1, 4, 4, 2), x.dtype))
    compiled = CODE.compiled
    for size in (3, 2, 100, 5000):
        [got] = model.run(random_array(rng, (size, 4, 4, 2), x.dtype)).values()
        assert (got.shape, CODE.compiled) == ((size, 10), compiled)


@arithmetics
def test_no_tile_changes_a_bit(arithmetic):
    rng = np.random.default_rng(5)
    module = random_network(rng, arithmetic, (1, 14, 12, 24), depth=6)
    content, feed, results = write_tflite(module), random_inputs(rng, module), []
    for rank in (0, 2, TILE_RANKS - 1):
        model = interp.load(content)
        model._engine.backend.tile_ranks = TileRanks({}, default=rank)
        results.append(model.run(*feed))
    np.testing.assert_equal(results[1:], results[:1] * 2)


@pytest.mark.parametrize("target", ["avx512-vbmi", "portable"])
def test_bfloat16_rounds_the_operands_and_nothing_else(target, monkeypatch):
    monkeypatch.setenv("INTERP_TARGET", target)
    rng, builder = np.random.default_rng(0), interp.Builder()
    x, weights = (rng.normal(size=(rows, 46)).astype(np.float32) for rows in (9, 20))
    x[1, 3] = np.nan
    module = builder.module(
        builder.op("FULLY_CONNECTED", builder.input("x", x.shape), weights, None)
    )
    rounding = replace(with_bfloat16(choose_target()), rounds_to_bfloat16=True)
    [got] = interp.Model(Engine(module, NativeBackend(1, rounding))).run(x).values()
    x, weights = (array.astype(ml_dtypes.bfloat16).astype(np.float32) for array in (x, weights))
    assert_same(got, x @ weights.T)


@pytest.mark.parametrize(("rows", "taps"), [(6, 3), (13, 3), (15, 3), (7, 5)])
def test_winograd_strips_that_overlap_may_run_in_any_order(rows, taps):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (1, rows, 64, 32), "float32")
    module = builder.module(add_layer(builder, rng, "CONV_2D", x, (32, taps, taps, 32), "float32"))
    content, feed = write_tflite(module), random_inputs(rng, module)
    forwards, backwards = (interp.load(content, threads=1) for _ in range(2))
    [call] = calls_of(backwards)
    assert isinstance(call.launch.kernel, Winograd)
    [stretch] = backwards._engine.planners[backwards.module.main].blueprint([x.shape]).stages
    stretch.phases = [[[call._replace(tasks=range(n, n + 1)) for n in reversed(call.tasks)]]]
    np.testing.assert_equal(backwards.run(*feed), forwards.run(*feed))
