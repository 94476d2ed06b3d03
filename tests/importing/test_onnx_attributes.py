"""Random attributes, on static and dynamic axes, against ONNX Runtime."""

import json

import numpy as np
import pytest
from hypothesis import assume, given, note, settings
from hypothesis import strategies as st

import interp
from tests.importing.checks import assert_close, normal, onnx_model

onnxruntime = pytest.importorskip("onnxruntime", reason="needs the test-heavy extra")
pytestmark = pytest.mark.heavy

MANY = settings(max_examples=4 * settings().max_examples)


def compare(draw, kind, shape, operands, attributes, outputs=("y",)):
    """`operands` follow x. Each is a constant, or None where it is left out."""
    weights = {f"c{i}": value for i, value in enumerate(operands) if value is not None}
    inputs = ", ".join(["x", *(f"c{i}" * (f"c{i}" in weights) for i in range(len(operands)))])
    listed = ", ".join(f"{name} = {json.dumps(value)}" for name, value in attributes.items())
    sizes = ", ".join(draw(st.sampled_from([str(n), f"n{i}"])) for i, n in enumerate(shape))
    text = f"""g (float[{sizes}] x) => ({", ".join(f"float[] {name}" for name in outputs)}) {{
        {", ".join(outputs)} = {kind} {f"<{listed}>" * bool(listed)} ({inputs}) }}"""
    note(text)
    content, x = onnx_model(text, 19, **weights), normal(*shape)
    expected = onnxruntime.InferenceSession(content).run(None, {"x": x})
    assert_close(interp.load(content, backend="reference").run(x), expected, 2e-5)


def integers(draw, count, low, high):
    return draw(st.lists(st.integers(low, high), min_size=count, max_size=count))


def window(draw, dilates=True):
    """An input's spatial sizes, and the attributes of a window that fits them."""
    count = draw(st.integers(1, 3))
    size, strides = integers(draw, count, 1, 3), integers(draw, count, 1, 3)
    attributes = {"kernel_shape": size, "strides": strides}
    if draw(st.booleans()) and all(step <= n for step, n in zip(strides, size)):
        attributes["auto_pad"] = draw(st.sampled_from(["SAME_UPPER", "SAME_LOWER", "VALID"]))
    else:
        attributes["pads"] = [draw(st.integers(0, n - 1)) for n in size * 2]
        attributes["dilations"] = integers(draw, count, 1, 1 + dilates)
    return integers(draw, count, 5, 9), attributes


@MANY
@given(st.data(), st.sampled_from([1, 2, 4]), st.booleans())
def test_convolutions(data, groups, transposed):
    sizes, attributes = window(data.draw)
    weights = normal(4, 4 // groups, *attributes["kernel_shape"])
    if transposed and "pads" in attributes:
        extra = [data.draw(st.integers(0, step - 1)) for step in attributes["strides"]]
        attributes["output_padding"] = extra
    kind, operands = "ConvTranspose" if transposed else "Conv", [weights, normal(4)]
    compare(data.draw, kind, (2, 4, *sizes), operands, attributes | {"group": groups})


@MANY
@given(st.data(), st.sampled_from(["MaxPool", "AveragePool"]), st.booleans(), st.booleans())
def test_pools(data, kind, rounds_up, counts_margins):
    sizes, attributes = window(data.draw, dilates=not (rounds_up and counts_margins))
    attributes["ceil_mode"] = int(rounds_up and "pads" in attributes)
    if kind == "AveragePool":
        attributes["count_include_pad"] = int(counts_margins)
    compare(data.draw, kind, (2, 3, *sizes), [], attributes)


@MANY
@given(
    st.data(),
    st.sampled_from(["nearest", "linear", "cubic"]),
    st.sampled_from(["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]),
    st.sampled_from(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
)
def test_resizes(data, mode, transformation, rounding):
    sizes = integers(data.draw, 2, 2, 9)
    if data.draw(st.booleans()):
        operands = [None, None, np.int64([2, 3, *integers(data.draw, 2, 1, 12)])]
    else:
        scales = [data.draw(st.sampled_from([0.5, 0.75, 1.5, 2, 3, 4])) for _ in sizes]
        operands = [None, np.float32([1, 1, *scales])]
    note((sizes, operands))
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation}
    compare(data.draw, "Resize", (2, 3, *sizes), operands, attributes | {"nearest_mode": rounding})


@MANY
@given(st.data())
def test_slices(data):
    bounds = st.integers(-8, 8) | st.sampled_from([-(2**63), 2**63 - 1])
    start, end, step = data.draw(bounds), data.draw(bounds), data.draw(st.integers(-3, 3))
    assume(step > 0 or (step < 0 and end < 2**63 - 1))  # ONNX Runtime takes that for the start
    operands = [np.int64([n]) for n in (start, end, data.draw(st.integers(-2, 1)), step)]
    compare(data.draw, "Slice", (4, 5), operands, {})


@MANY
@given(
    st.data(),
    st.sampled_from([("RNN", 1), ("GRU", 3), ("LSTM", 4)]),
    st.sampled_from(["forward", "reverse", "bidirectional"]),
)
def test_recurrent_layers(data, cell, direction):
    (kind, gates), sides = cell, 1 + (direction == "bidirectional")
    operands = [normal(sides, 3 * gates, 4), normal(sides, 3 * gates, 3), normal(sides, 6 * gates)]
    operands += [np.int32(integers(data.draw, 2, 1, 5)), normal(sides, 2, 3)]
    attributes = {"hidden_size": 3, "direction": direction}
    if kind == "LSTM":
        operands += [normal(sides, 2, 3) * 2, normal(sides, 9)]
    if kind == "GRU":
        attributes["linear_before_reset"] = data.draw(st.integers(0, 1))
    if data.draw(st.booleans()):
        attributes["clip"] = 0.7
    compare(data.draw, kind, (5, 2, 4), operands, attributes, outputs=("y", "h"))
