"""TFLite Micro's operators that buffer a stream from one run to the next."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from cker.audio_frontend import overlap_add, shift_in
from interp.errors import OutputNotReadyError
from interp.ir import Array, Shape, Tensor, TensorType
from interp.ops.audio_frontend import last_size
from interp.ops.custom_options import integer_option
from interp.ops.node import Node
from interp.ops.plan import Computed, Plan
from interp.ops.registry import operator
from interp.ops.resources import zero_state

# Without a `cycles_max`, TFLite Micro takes buffers of these lengths to have a stride of 1, not 2.
_UNSTRIDED_LENGTHS = (5, 13, 25)
_FLAG = TensorType((), np.dtype(np.bool))


@operator("CUSTOM:SignalDelay", inputs=("input",), types=("int16",), stateful=True)
def prepare_delay(node: Node) -> Plan:
    x, delay = node.input("input"), integer_option(node, "delay_length")
    length = last_size(node, x)
    return Computed(
        (x.type,),
        lambda samples, history: shift_in(history, samples)[..., :length],
        state=zero_state(node, (*x.shape[:-1], delay), x.dtype),
    )


@operator("CUSTOM:SignalOverlapAdd", inputs=("frames",), types=("int16", "float32"), stateful=True)
def prepare_overlap_add(node: Node) -> Plan:
    frames = node.input("frames")
    if frames.rank < 2:
        raise node.mismatch(frames, "rank 2 or more", f"shape {frames.shape}")
    *outer, count, size = frames.shape
    step = integer_option(node, "frame_step", 1, size)
    return Computed(
        (TensorType((*outer, count * step), frames.dtype),),
        partial(overlap_add, step=step),
        state=zero_state(node, (*outer, size), frames.dtype),
    )


@operator(
    "CUSTOM:SignalFramer",
    inputs=("input",),
    outputs=2,
    options={"prefill": False},
    types=("int16",),
    stateful=True,
)
def prepare_framer(node: Node) -> Plan:
    x, size = node.input("input"), integer_option(node, "frame_size", 1)
    step, length = integer_option(node, "frame_step", 1, size), last_size(node, x)
    if length % step:
        raise node.mismatch(x, f"a multiple of {step} samples", length)
    # Without prefilling, the first frame starts at the first sample and waits for whole steps.
    prefilled = bool(node.options["prefill"])
    kept = size - step if prefilled else (size - 1) // step * step
    node.expect_room_for_tables(length // step * size)
    positions = np.arange(0, length, step)[:, None] + np.arange(size)

    def frame(samples: Array, state: Array) -> Sequence[Array]:
        is_valid = prefilled | (state["seen"] >= kept)
        state["seen"] += length
        return shift_in(state["buffer"], samples)[..., positions], is_valid

    frames = TensorType((*x.shape[:-1], *positions.shape), x.dtype)
    return Computed((frames, _FLAG), frame, state=_counted_buffer(node, (*x.shape[:-1], kept)))


@operator("CUSTOM:SignalStacker", inputs=("input",), outputs=2, types=("int16",), stateful=True)
def prepare_stacker(node: Node) -> Plan:
    channels = integer_option(node, "num_channels")
    node.expect_shape(node.input("input"), (channels,))
    left, right = (integer_option(node, f"stacker_{side}_context") for side in ("left", "right"))
    rows = left + 1 + right
    step = integer_option(node, "stacker_step", 1, rows)

    def push(row: Array, state: Array) -> Sequence[Array]:
        stack, seen = state["buffer"], state["seen"]
        # The first row also stands in for the context to its left.
        shift_in(stack, row if seen else np.tile(row, left + 1))
        is_valid = np.array(seen >= right and (seen - right) % step == 0)
        seen += 1
        return stack, is_valid

    stacked = TensorType((rows * channels,), np.dtype(np.int16))
    return Computed((stacked, _FLAG), push, state=_counted_buffer(node, stacked.shape))


@operator(
    "CUSTOM:CIRCULAR_BUFFER",
    inputs=("input",),
    options={"cycles_max": 0},
    types=("int8",),
    stateful=True,
)
def prepare_circular_buffer(node: Node) -> Plan:
    _, length, width, channels = node.expect_rank(node.output, 4)
    node.expect_shape(node.output, (1, max(length, 1), width, channels))
    node.expect_shape(node.input("input"), (1, 1, width, channels))
    node.expect_dtype(node.output, np.int8)
    stride = integer_option(node, "cycles_max") or (1 if length in _UNSTRIDED_LENGTHS else 2)

    def push(row: Array, state: Array) -> Array:
        rows, seen = state["buffer"], state["seen"]
        shift_in(rows, row.reshape(-1))
        seen += 1
        if seen % stride:
            raise OutputNotReadyError(f"{node.operation.label}: one run in {stride} gives output")
        return rows.reshape(node.output.shape)

    return Computed((node.output.type,), push, state=_counted_buffer(node, (node.output.size,)))


def _counted_buffer(node: Node, shape: Shape) -> Tensor:
    """A buffer of the input's dtype, and a count of what it has been given."""
    node.expect_room_for_tables(math.prod(shape))
    record = np.dtype([("buffer", node.input("input").dtype, shape), ("seen", np.int64)])
    return zero_state(node, (), record)
