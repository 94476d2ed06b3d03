import math
from dataclasses import replace

import numpy as np
import pytest

import interp
from interp import Builder, Quantization
from interp.formats import read_model
from interp.tools.diff import diff
from interp.tools.media.options import Reading
from tests.runtime.small_models import floats, identity
from tests.tools.samples import saved


def compare(first, second, *samples, **options):
    return diff(
        interp.load(first, "reference"), interp.load(second, "reference"), samples, **options
    )


def compare_resnets(models, change=lambda graph: None):
    real, quantized = (
        read_model(models / f"real/mlperf_resnet8_{n}.tflite") for n in ("f32", "int8")
    )
    change(quantized.main)
    samples = ([path] for path in sorted(models.glob("inputs/cifar10_*.bin")))
    return compare(real, quantized, *samples, reading=Reading(range=(0, 255)))


def strip_names(graph):
    for tensor in graph.tensors():
        tensor.name = ""


def rescale(factor, *tensors):
    for tensor in tensors:
        tensor.quantization = replace(
            tensor.quantization, scales=tensor.quantization.scales * factor
        )


@pytest.mark.parametrize("change", [lambda graph: None, strip_names])
def test_lines_up_a_float_and_a_quantised_resnet(models, change):
    result = compare_resnets(models, change)
    assert all(each.operation == each.other_operation for each in result.layers)
    assert sum("CONV_2D" in each.operation for each in result.layers) == 9
    assert (result.first_wrong, result.first_saturated, result.unmatched) == (None, None, ([], []))


@pytest.mark.parametrize("layer", [1, 5, 9])
def test_finds_a_spoilt_weight_scale(models, layer):
    result = compare_resnets(
        models, lambda graph: rescale(1.5, *graph.operations[layer].inputs[1:])
    )
    assert result.first_wrong.operation == f"CONV_2D #{layer}"


def test_finds_a_spoilt_output_scale_by_its_saturation(models):
    wrong = compare_resnets(
        models, lambda graph: rescale(0.1, *graph.operations[5].outputs)
    ).first_wrong
    assert wrong.operation == "CONV_2D #5"
    assert wrong.saturation > 0.1


def test_a_scale_that_only_its_reader_suffers_from_is_traced_back(models):
    result = compare_resnets(models, lambda graph: rescale(2, *graph.operations[1].outputs))
    assert result.first_wrong.operation == "CONV_2D #2"
    assert "(from CONV_2D #1) or of its weights is 2 times" in result.first_wrong.note


def test_a_scale_that_is_slightly_off_is_found_by_its_bias(models):
    result = compare_resnets(models, lambda graph: rescale(1.03, *graph.operations[8].outputs))
    assert result.first_wrong.operation == "CONV_2D #9"
    assert result.first_wrong.snr > result.min_snr


@pytest.mark.parametrize("layer", [2, 6, 9])
def test_a_narrow_range_that_does_little_harm_is_still_named(models, layer):
    result = compare_resnets(models, lambda graph: rescale(0.5, *graph.operations[layer].outputs))
    assert result.first_saturated.operation == f"CONV_2D #{layer}"


@pytest.mark.parametrize(("bias", "is_wrong"), [(0, False), (1, True)])
def test_a_bias_of_zeros_may_have_any_scale(bias, is_wrong):
    def layer(bias_scale):
        builder, unit = Builder(), Quantization.of(1)
        x = builder.input("x", (1, 1), np.int8, unit)
        weights = builder.constant(np.int8([[1]]), unit)
        offset = builder.constant(np.int32([bias]), Quantization.of(bias_scale))
        return builder.module(builder.op("FULLY_CONNECTED", x, weights, offset))

    assert bool(compare(layer(1), layer(1.015)).first_wrong) == is_wrong
    assert not compare(layer(1.015), layer(1.015)).first_wrong


def test_a_tensor_of_many_pieces_counts_whole():
    x = np.full(100_001, 2, np.float32)
    x[-1] = 130
    [layer] = compare(
        identity(x.shape, x.dtype), identity(x.shape, np.int8, Quantization.of(1)), [x]
    ).layers
    assert (layer.count, layer.noise, layer.signal) == (x.size, 9, 400_000 + 130**2)


def test_measures():
    result = compare(
        identity((4,), np.float32),
        identity((4,), np.int8, Quantization.of(1)),
        [floats(0.25, 1, 2, 130)],
    )
    [layer] = result.layers
    assert (layer.max_error, layer.saturation) == (3, 0.25)
    assert layer.rms_error == pytest.approx(math.sqrt(9.0625 / 4))
    assert layer.snr == pytest.approx(10 * math.log10(16905.0625 / 9.0625))


def test_stored_values_are_dequantised_for_the_other_model():
    quantized = identity((2,), np.int8, Quantization.of(0.5, 1))
    assert not compare(identity((2,), np.float32), quantized, [np.int8([3, 5])]).first_different


def siblings(factors, with_detour):
    builder = Builder()
    x = builder.input("x", (2,))
    if with_detour:
        x = builder.op("NEG", builder.op("NEG", x))
    products = {factor: builder.op("MUL", x, factor) for factor in factors}
    module = builder.module(builder.op("SUB", products[2.0], products[3.0]))
    strip_names(module.main)
    return module


def test_structure_sees_past_extra_layers_and_another_order():
    result = compare(siblings([2.0, 3.0], False), siblings([3.0, 2.0], True))
    assert [each.other_operation for each in result.layers] == [
        "input",
        "MUL #3",
        "MUL #2",
        "SUB #4",
    ]
    assert not result.first_different
    assert list(map(len, result.unmatched)) == [0, 2]


def test_a_nan_on_one_side_is_wrong():
    def root_of(kind):
        builder = Builder()
        return builder.module(builder.op("SQRT", builder.op(kind, builder.input("x", (2,)))))

    assert not compare(root_of("NEG"), root_of("NEG"), [floats(1, -1)]).first_different
    wrong = compare(root_of("ABS"), root_of("NEG"), [floats(1, -1)]).first_wrong
    assert (wrong.operation, wrong.snr) == ("SQRT #1", -math.inf)


def test_the_command(cli):
    line = "diff model.tflite model.tflite a.npy b=b.npy --other-backend reference --json"
    document = cli(line)
    assert [each["snr"] for each in document["layers"]] == ["Infinity"] * 4
    assert document["first_wrong"] is None
    for name, factor in ("one", 1.0), ("two", 2.0):
        builder = Builder()
        saved(
            builder.module(builder.op("MUL", builder.input("x", (1, 2)), factor)), f"{name}.tflite"
        )
    assert "first wrong      MUL #0, at 0.0 dB" in cli("diff one.tflite two.tflite a.npy b.npy")
    assert "input(s)" in cli("diff one.tflite model.tflite", status=1)
