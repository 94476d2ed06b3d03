"""Decompositions for targets that have few operators. Ours run the originals faster."""

import math

import numpy as np

from interp.ir import Quantization, Tensor
from interp.passes.editor import same_storage
from interp.passes.matching import Match, rule
from interp.passes.rules.common import axes_of, integers, padded_to, reshape, values
from interp.passes.stages import runs_in


def _is_static(m: Match) -> bool:
    return not (m.x.dynamic_axes or m.y.dynamic_axes) and m.x.size > 0 and m.y.size > 0


def _is_static_copy(m: Match) -> bool:
    return _is_static(m) and same_storage(m.x, m.y)


@runs_in("decompose")
@rule("y = BROADCAST_TO(x, *)", guard=_is_static_copy)
def broadcast_to_tile(m: Match) -> Tensor:
    shape = padded_to(m.y.rank, m.x.shape)
    multiples = np.array(m.y.shape, np.int32) // np.array(shape, np.int32)
    return m.op("TILE", reshape(m, m.x, shape), multiples)


@runs_in("decompose")
@rule("y = MEAN|SUM|REDUCE_MAX(x, axes: const, keep_dims=*)", guard=_is_static, dtype="float32")
def reduction_to_pool(m: Match) -> Tensor | None:
    """Adjacent axes become the height and width of one VALID window."""
    axes, shape = axes_of(m.axes, m.x.rank) if m.x.rank else (), m.x.shape
    if not axes or axes != tuple(range(axes[0], axes[-1] + 1)):
        return None
    height, width = math.prod(shape[axes[0] : axes[-1]]), shape[axes[-1]]
    outer, inner = math.prod(shape[: axes[0]]), math.prod(shape[axes[-1] + 1 :])
    pooled = m.op(
        "MAX_POOL_2D" if m.root.kind == "REDUCE_MAX" else "AVERAGE_POOL_2D",
        reshape(m, m.x, (outer, height, width, inner)),
        padding="VALID",
        filter_height=height,
        filter_width=width,
        stride_h=1,
        stride_w=1,
    )
    if m.root.kind == "SUM":
        pooled = m.op("MUL", pooled, float(height * width))
    return reshape(m, pooled, m.y.shape)


@runs_in("decompose")
@rule("y = MINIMUM(a, b)", dtype="float32")
def minimum_to_maximum(m: Match) -> Tensor:
    return m.op("NEG", m.op("MAXIMUM", m.op("NEG", m.a), m.op("NEG", m.b)))


@runs_in("decompose")
@rule("y = SUB(a, b, activation=%activation)", dtype="float32")
def subtract_to_add(m: Match) -> Tensor:
    return m.op("ADD", m.a, m.op("NEG", m.b), activation=m.activation)


@runs_in("decompose")
@rule("y = DIV(a, b, activation=%activation)", dtype="float32")
def divide_to_multiply(m: Match) -> Tensor:
    """This rounds twice where DIV rounds once."""
    return m.op("MUL", m.a, m.op("POW", m.b, -1.0), activation=m.activation)


@runs_in("decompose")
@rule("y = NEG(x)", dtype="float32")
def negate_to_multiply(m: Match) -> Tensor:
    return m.op("MUL", m.x, -1.0)


@runs_in("decompose")
@rule("y = DEPTH_TO_SPACE|SPACE_TO_DEPTH(x, block_size=%block)", guard=_is_static_copy)
def blocks_to_transpose(m: Match) -> Tensor:
    """Either swaps the column of a block with the row within it. Depth is in DCR order."""
    deep = m.x if m.root.kind == "DEPTH_TO_SPACE" else m.y
    batch, rows, columns, depth = deep.shape
    swapped = (columns, m.block) if deep is m.x else (m.block, columns)
    blocks = reshape(m, m.x, (batch * rows, *swapped, depth // m.block))
    return reshape(m, m.op("TRANSPOSE", blocks, (0, 2, 1, 3)), m.y.shape)


@runs_in("restrict")
@rule("y = CONV_2D(x, weights: const, bias?: const, ...)", dtype="float32")
def split_grouped_convolution(m: Match) -> Tensor | None:
    groups = m.x.shape_signature[3] // m.weights.shape[3]
    if groups < 2 or m.weights.dtype != np.float32:
        return None
    parts = m.multi_op("SPLIT", [m.x] * groups, 3, m.x, num_splits=groups)
    biases = np.split(values(m.bias) if m.bias else np.zeros(m.y.shape[3]), groups)
    operands = zip(parts, np.split(values(m.weights), groups), biases)
    return m.op("CONCATENATION", *(m.rebuild(m.y, *each) for each in operands), axis=3)


@runs_in("fold_scales")
@rule("y = MUL(DEQUANTIZE(x), %k)", dtype="float32")
def fold_scale_into_dequantize(m: Match) -> Tensor | None:
    """The integers stay as they are. A RESHAPE gives them their new scale."""
    old, signature = m.x.quantization, m.x.shape_signature
    if m.x.dtype.kind not in "iu" or not old.per_tensor or m.x.rank != m.y.rank:
        return None
    limits = np.finfo(np.float32)
    if not float(limits.tiny) <= old.scale * m.k <= float(limits.max) or signature.count(-1) > 1:
        return None
    scaled = Tensor("", m.x.dtype, (), Quantization.of(old.scale * m.k, old.zero_point))
    relabelled = m.op("RESHAPE", m.x, np.array(signature, np.int32), like=scaled)
    return m.op("DEQUANTIZE", relabelled, like=m.y)


@runs_in("restrict")
@rule("y = FULLY_CONNECTED(x, weights, bias?, keep_num_dims=True, ...)")
def flatten_fully_connected(m: Match) -> Tensor | None:
    if m.x.rank <= 2 or len(m.y.dynamic_axes) > 1 or not m.x.size:
        return None
    rows = reshape(m, m.x, (-1, m.x.shape[-1]))
    product = m.rebuild(m.y, rows, m.weights, m.bias, keep_num_dims=False)
    return reshape(m, product, m.y.shape_signature)


@runs_in("restrict")
@rule("y = TILE(x, multiples: const)", guard=lambda m: same_storage(m.x, m.y))
def tile_each_axis(m: Match) -> Tensor | None:
    repeated = [(axis, count) for axis, count in enumerate(integers(m.multiples)) if count != 1]
    if len(repeated) < 2:
        return None
    x: Tensor = m.x
    for axis, count in repeated:
        x = m.op("TILE", x, [count if i == axis else 1 for i in range(x.rank)])
    return x


@runs_in("restrict")
@rule(
    "y = STRIDED_SLICE(x, begin: const, *, strides: const,"
    " begin_mask=%open, end_mask=*, shrink_axis_mask=%shrunk)",
    guard=_is_static_copy,
)
def strided_slice_to_slice(m: Match) -> Tensor | None:
    if set(integers(m.strides)) != {1}:
        return None
    given = [0 if m.open >> axis & 1 else at for axis, at in enumerate(integers(m.begin))]
    begin = [slice(at, None).indices(n)[0] for at, n in zip(given + [0] * m.x.rank, m.x.shape)]
    kept = iter(m.y.shape)
    size = [1 if m.shrunk >> axis & 1 else next(kept) for axis in range(m.x.rank)]
    return reshape(m, m.op("SLICE", m.x, begin, size), m.y.shape)


@runs_in("restrict")
@rule("y = GATHER(x, index, axis=%axis)", guard=_is_static_copy)
def gather_with_vector(m: Match) -> Tensor | None:
    if m.index.rank > 0:
        return None
    return reshape(m, m.rebuild(m.y, m.x, reshape(m, m.index, (1,))), m.y.shape)
