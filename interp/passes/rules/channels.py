"""Drop the channels that training has left dead, which their only reader multiplies by zero."""

from dataclasses import replace

import numpy as np

from interp.ir import Array, Operation, Tensor
from interp.ir.paging import page_out
from interp.passes.editor import Editor, origins_of
from interp.passes.rewriter import Rewriter
from interp.passes.rules.common import values
from interp.passes.stages import runs_in

# Fewer channels than fill a vector take no less time, so some dead ones stay.
_CHANNEL_MULTIPLE = 16
_CHANNELWISE = {
    "AVERAGE_POOL_2D",
    "MAX_POOL_2D",
    "HARD_SWISH",
    "LEAKY_RELU",
    "RELU",
    "RELU6",
    "SWISH",
}
_WEIGHTS_OUTPUT_AXIS = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3}


@runs_in("channels")
def drop_dead_channels(rewriter: Rewriter) -> None:
    """Between two convolutions, and through whatever treats each channel on its own.

    It goes backwards, since dropping a layer's outputs may leave more of its inputs unused.
    """
    editor = rewriter.editor
    current: dict[Operation, Operation] = {}
    for original in reversed(editor.graph.operations):
        reader = current.get(original, original)
        if reader.kind != "CONV_2D" or not _is_plain_layer(reader):
            continue
        kept = _channels_to_keep(reader.operands[1])
        page_out(reader.operands)
        chain = _chain_into(reader, editor) if not kept.all() else []
        if chain and rewriter.allows([*chain, reader]):
            for operation in chain:
                result = operation.outputs[0]
                result.shape = (*result.shape[:-1], int(kept.sum()))
                current[operation] = _swap(operation, _fewer_outputs(operation, kept), editor)
            x, weights = reader.operands[:2]
            _swap(reader, [x, _sliced(weights, 3, kept), *reader.inputs[2:]], editor)
            rewriter.count_change()


def _is_plain_layer(operation: Operation) -> bool:
    """With constant operands, no groups or multiplier, and no input range that it measures."""
    x, weights, *_ = operation.operands
    return (
        all(tensor.is_constant for tensor in operation.operands[1:])
        and x.shape[-1:] == weights.shape[-1:]
        and x.rank - 1 not in x.dynamic_axes
        and (x.dtype.kind == "f") == (weights.dtype.kind == "f")
    )


def _channels_to_keep(weights: Tensor) -> Array:
    quantization = weights.quantization if weights.dtype.kind != "f" else None
    zero = quantization.zero_point if quantization else 0
    kept: Array = (values(weights) != zero).any(axis=(0, 1, 2))
    spare = -kept.sum() % _CHANNEL_MULTIPLE if kept.any() else _CHANNEL_MULTIPLE
    kept[np.flatnonzero(~kept)[:spare]] = True
    return kept


def _chain_into(reader: Operation, editor: Editor) -> list[Operation]:
    """The operations back to a convolution, if nothing else sees their channels."""
    chain, x = [], reader.operands[0]
    while len(editor.readers(x)) == 1 and x not in editor.outputs and x in editor.producers:
        producer = editor.producers[x]
        has_weights = producer.kind in _WEIGHTS_OUTPUT_AXIS and _is_plain_layer(producer)
        if not (has_weights or producer.kind in _CHANNELWISE) or not editor.knows_shapes(producer):
            break
        chain.append(producer)
        if producer.kind == "CONV_2D":
            return chain
        x = producer.operands[0]
    return []


def _fewer_outputs(operation: Operation, kept: Array) -> list[Tensor | None]:
    if operation.kind in _CHANNELWISE:
        return operation.inputs
    x, weights, *bias = operation.operands
    axis = _WEIGHTS_OUTPUT_AXIS[operation.kind]
    flat = (replace(b, shape=(b.size,), data=values(b).ravel()) for b in bias)
    return [x, _sliced(weights, axis, kept), *(_sliced(b, 0, kept) for b in flat)]


def _sliced(constant: Tensor, axis: int, kept: Array) -> Tensor:
    data, quantization = values(constant).compress(kept, axis), constant.quantization
    if quantization and not quantization.per_tensor and quantization.axis == axis:
        scales, zero_points = quantization.scales[kept], quantization.zero_points[kept]
        quantization = replace(quantization, scales=scales, zero_points=zero_points)
    return replace(constant, shape=data.shape, data=data, quantization=quantization, index=None)


def _swap(operation: Operation, inputs: list[Tensor | None], editor: Editor) -> Operation:
    narrower = replace(operation, inputs=inputs, origins=origins_of([operation]))
    position = editor.positions[operation]
    editor.remove(operation)
    editor.insert([narrower], position)
    return narrower
