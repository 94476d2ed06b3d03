"""LiteRT runs no Flex operator without TensorFlow, so these are checked against definitions."""

import math

import numpy as np
import pytest
from flatbuffers import flexbuffers

import interp
from interp.formats import write_tflite
from tests.conformance.harness import assert_gives
from tests.conformance.single import build, dtypes, fed, gives, refused, zeros

X = np.arange(24.0).reshape(2, 3, 4)
OF_ONE_NUMBER = {
    **{
        name: getattr(math, name.lower())
        for name in ("Erf", "Expm1", "Log1p", "Tan", "Asin", "Atanh")
    },
    "Softplus": lambda x: math.log(1 + math.exp(x)),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Selu": lambda x: 1.050701 * (x if x > 0 else 1.673263 * math.expm1(x)),
    "Reciprocal": lambda x: 1 / x,
    "Relu6": lambda x: max(x, 0),
}


def sized(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload


def node_data(name, **attributes):
    """A Flex operator's data, from the encoded `AttrValue` of each attribute."""
    entries = (sized(1, key.encode()) + sized(2, value) for key, value in attributes.items())
    node = sized(2, name.encode()) + b"".join(sized(5, entry) for entry in entries)
    # The builder takes text only, so the node's bytes go in over a placeholder.
    return bytes(flexbuffers.Dumps([name, "?" * len(node)])).replace(b"?" * len(node), node)


def flex_file(name, *operands, options, data, **output):
    module, feed = build(f"CUSTOM:Flex{name}", *operands, **options, **output)
    module.main.operations[0].custom_data = data
    return write_tflite(module), feed


@dtypes("float32 float64")
@pytest.mark.parametrize("name", OF_ONE_NUMBER)
def test_functions_of_one_number(name, dtype):
    x = np.linspace(-0.9, 0.9, 18).astype(dtype)
    gives(np.array([*map(OF_ONE_NUMBER[name], x.tolist())], dtype), f"CUSTOM:Flex{name}", fed(x))


@pytest.mark.parametrize("magnitude", [1e-6, 0.5, 6])
def test_erf_is_accurate_at_any_magnitude(magnitude):
    x = np.linspace(-magnitude, magnitude, 65, dtype=np.float32)
    gives(np.float32([*map(math.erf, x.tolist())]), "CUSTOM:FlexErf", fed(x))


@dtypes("float64 uint8 complex64")
def test_arithmetic_is_never_quantised(dtype):
    x, y = X.astype(dtype), X[0, 1].astype(dtype)
    gives(x + y, "CUSTOM:FlexAddV2", fed(x), fed(y))
    gives(x * y, "CUSTOM:FlexMul", fed(x), y)


def test_truth_values():
    gives(np.array([True, False]), "CUSTOM:FlexIsNan", fed([np.nan, 1]))
    gives(X < 5, "CUSTOM:FlexLess", fed(X), np.float64(5))


def test_builtins_under_other_names():
    gives(X.transpose(2, 0, 1), "CUSTOM:FlexTranspose", fed(X), [2, 0, 1])
    gives(np.concatenate([X, X], 1), "CUSTOM:FlexConcatV2", fed(X), fed(X), 1)
    gives(X[:, :, [3, 0]], "CUSTOM:FlexGatherV2", fed(X), [3, 0], -1)
    gives(X, "CUSTOM:FlexIdentity", fed(X))


@pytest.mark.parametrize("name", ["Sum", "Mean", "Max", "Min", "Prod", "Any", "All"])
def test_reductions(name):
    x = X.astype(bool if name in ("Any", "All") else np.float32)
    expected = getattr(np, name.lower())(x, axis=1, keepdims=True)
    gives(expected, f"CUSTOM:Flex{name}", fed(x), [1], keep_dims=True)


def test_batch_matmul_and_cumsum():
    x = X.astype(np.float32)
    gives(x @ x.mT, "CUSTOM:FlexBatchMatMulV2", fed(x), fed(x), adj_y=True)
    gives(x.cumsum(1) - x, "CUSTOM:FlexCumsum", fed(x), 1, exclusive=True)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(("training", "factor"), [(True, 1.0), (True, 0.25), (False, 1.0)])
def test_fused_batch_norm(layout, training, factor):
    rng = np.random.default_rng(0)
    x, (scale, shift, *old) = rng.random((2, 3, 4, 5), "f"), rng.random((4, 5), "f")
    mean, variance = (x.mean((0, 1, 2)), x.var((0, 1, 2))) if training else old
    y = (x - mean) / np.sqrt(variance + 0.125) * scale + shift
    new = mean, x.var((0, 1, 2), ddof=1) if training else variance
    running = [(1 - factor) * before + factor * after for before, after in zip(old, new)]
    given = [np.float32([])] * 2 if training and factor == 1 else old
    x, y = (np.moveaxis(each, 3, layout.index("C")) for each in (x, y))
    options = {"data_format": layout, "is_training": training, "exponential_avg_factor": factor}
    kind = "CUSTOM:FlexFusedBatchNormV3"
    module, feed = build(kind, fed(x), scale, shift, *given, outputs=6, epsilon=0.125, **options)
    assert_gives(write_tflite(module), [feed], [[y, *running, mean, variance, np.float32(0)]])


@pytest.mark.parametrize(
    ("name", "operands", "options", "attributes", "expected"),
    [
        (
            "Pack",
            [X],
            {"axis": -1},
            {"axis": b"\x18" + b"\xff" * 9 + b"\x01", "T": b"\x30\x02"},
            np.stack([X, X], -1),
        ),
        (
            "MirrorPad",
            [[[1, 0], [0, 0], [0, 0]]],
            {},
            {"mode": sized(2, b"SYMMETRIC")},
            X[[0, 0, 1]],
        ),
    ],
)
def test_attributes_come_from_the_node(name, operands, options, attributes, expected):
    content, feed = flex_file(
        name, fed(X), *operands, options=options, data=node_data(name, **attributes)
    )
    assert_gives(content, [feed], [[expected]])


def test_a_list_attribute():
    data = node_data("Squeeze", squeeze_dims=sized(1, sized(3, b"\x00\x02")))
    content, feed = flex_file("Squeeze", zeros(1, 1, 1, 2), options={}, data=data)
    assert_gives(content, [feed], [[np.zeros((1, 2), np.float32)]])


def test_a_damaged_node_is_refused_or_read():
    data, refusals = node_data("Pack", axis=b"\x18\x01", T=b"\x30\x01"), 0
    for at in range(len(data)):
        damaged = data[:at] + bytes([data[at] ^ 0x8A]) + data[at + 1 :]
        try:
            interp.load(
                flex_file("Pack", zeros(2), options={}, data=damaged)[0], backend="reference"
            )
        except interp.ModelError:
            refusals += 1
    assert refusals


def test_a_converted_model(models):
    model = interp.load(models / "small" / "litert_multi_add_flex.tflite", backend="reference")
    feed = [np.ones(port.shape, port.dtype) for port in model.inputs]
    assert all((output == 3).all() for output in model.run(*feed).values())


def test_refusals():
    refused("FlexSvd.*not supported", "CUSTOM:FlexSvd", zeros(2, 2))
    refused("NCHW", "CUSTOM:FlexBiasAdd", zeros(1, 2, 2, 2), zeros(2), data_format="NCHW")
    refused("axis: expected int", "CUSTOM:FlexPack", zeros(2), axis="first")
    operands = zeros(1, 1, 1, 2), *[zeros(3)] * 4
    refused("scale.*expected shape", "CUSTOM:FlexFusedBatchNormV3", *operands, outputs=6)
    refused("found int32", "CUSTOM:FlexErf", zeros(2, dtype=np.int32))
