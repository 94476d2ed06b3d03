"""TFLite Micro's operators that buffer a stream from one run to the next."""

from collections.abc import Sequence

import numpy as np

from cker.audio_frontend import overlap_add, shift_in
from interp.errors import OutputNotReadyError
from interp.ir import Array
from interp.ops.audio_frontend import last_size
from interp.ops.custom_options import integer_option
from interp.ops.node import Node
from interp.ops.plan import Arrays, Context, Deferred
from interp.ops.registry import operator
from interp.ops.resources import private_state

# Without a `cycles_max`, TFLite Micro takes buffers of these lengths to have a stride of 1, not 2.
_UNSTRIDED_LENGTHS = (5, 13, 25)


@operator("CUSTOM:SignalDelay", inputs=("input",), types=("int16",), stateful=True)
def prepare_delay(node: Node) -> Deferred:
    x, delay = node.input("input"), integer_option(node, "delay_length")
    length = last_size(node, x)
    node.expect_dtype(node.output, x.dtype)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        history = private_state(context, node, np.zeros((*x.shape[:-1], delay), x.dtype))
        return [shift_in(history, inputs[0])[..., :length].copy()]

    return Deferred(run)


@operator("CUSTOM:SignalOverlapAdd", inputs=("frames",), types=("int16", "float32"), stateful=True)
def prepare_overlap_add(node: Node) -> Deferred:
    frames = node.input("frames")
    if frames.rank < 2:
        raise node.mismatch(frames, "rank 2 or more", f"shape {frames.shape}")
    *outer, _, size = frames.shape
    step = integer_option(node, "frame_step", 1, size)
    node.expect_dtype(node.output, frames.dtype)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        pending = private_state(context, node, np.zeros((*outer, size), frames.dtype))
        return [overlap_add(inputs[0], pending, step=step)]

    return Deferred(run)


@operator(
    "CUSTOM:SignalFramer",
    inputs=("input",),
    outputs=2,
    options={"prefill": False},
    types=("int16",),
    stateful=True,
)
def prepare_framer(node: Node) -> Deferred:
    x, size = node.input("input"), integer_option(node, "frame_size", 1)
    step, length = integer_option(node, "frame_step", 1, size), last_size(node, x)
    if length % step:
        raise node.mismatch(x, f"a multiple of {step} samples", length)
    _check_value_and_flag(node)
    # Without prefilling, the first frame starts at the first sample and waits for whole steps.
    prefilled = bool(node.options["prefill"])
    kept = size - step if prefilled else (size - 1) // step * step
    positions = np.arange(0, length, step)[:, None] + np.arange(size)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        history, seen = _counted_buffer(context, node, (*x.shape[:-1], kept))
        frames = shift_in(history, inputs[0])[..., positions]
        is_valid = np.array(prefilled or seen >= kept)
        seen += length
        return np.ascontiguousarray(frames), is_valid

    return Deferred(run)


@operator("CUSTOM:SignalStacker", inputs=("input",), outputs=2, types=("int16",), stateful=True)
def prepare_stacker(node: Node) -> Deferred:
    channels = integer_option(node, "num_channels")
    node.expect_shape(node.input("input"), (channels,))
    _check_value_and_flag(node)
    left, right = (integer_option(node, f"stacker_{side}_context") for side in ("left", "right"))
    rows = left + 1 + right
    step = integer_option(node, "stacker_step", 1, rows)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        stack, seen = _counted_buffer(context, node, (rows * channels,))
        # The first row also stands in for the context to its left.
        shift_in(stack, inputs[0] if seen else np.tile(inputs[0], left + 1))
        is_valid = np.array(seen >= right and (seen - right) % step == 0)
        seen += 1
        return stack.copy(), is_valid

    return Deferred(run)


@operator(
    "CUSTOM:CIRCULAR_BUFFER",
    inputs=("input",),
    options={"cycles_max": 0},
    types=("int8",),
    stateful=True,
)
def prepare_circular_buffer(node: Node) -> Deferred:
    _, length, width, channels = node.expect_rank(node.output, 4)
    node.expect_shape(node.output, (1, max(length, 1), width, channels))
    node.expect_shape(node.input("input"), (1, 1, width, channels))
    node.expect_dtype(node.output, np.int8)
    stride = integer_option(node, "cycles_max") or (1 if length in _UNSTRIDED_LENGTHS else 2)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        rows, seen = _counted_buffer(context, node, (node.output.size,))
        shift_in(rows, inputs[0].reshape(-1))
        seen += 1
        if seen % stride:
            raise OutputNotReadyError(f"{node.operation.label}: one run in {stride} gives output")
        return [rows.reshape(node.output.shape).copy()]

    return Deferred(run)


def _counted_buffer(context: Context, node: Node, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Views of the node's state: a buffer, and a count of what it has been given."""
    record = np.dtype([("buffer", node.output.dtype, shape), ("seen", np.int64)])
    state = private_state(context, node, np.zeros((), record))
    return state["buffer"], state["seen"]


def _check_value_and_flag(node: Node) -> None:
    node.expect_dtype(node.outputs[0], np.int16)
    node.expect_dtype(node.outputs[1], np.bool_)
