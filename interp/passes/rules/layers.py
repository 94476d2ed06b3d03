"""Convolutions and matrix products in the forms that run best."""

import math

import numpy as np

from interp.ir import Tensor
from interp.ops.registry import operators
from interp.passes.editor import same_storage
from interp.passes.matching import Match, rule
from interp.passes.rules.common import activation_of, integers, values
from interp.passes.stages import runs_in


@runs_in("layers")
@rule("""
    batched = SPACE_TO_BATCH_ND(x, block: const, padding: const)
    convolved = CONV_2D|DEPTHWISE_CONV_2D(batched, weights, bias?, padding=VALID, activation=*)
    y = BATCH_TO_SPACE_ND(convolved, same_block: const, crops: const)
""")
def recover_dilated_convolution(m: Match) -> Tensor | None:
    """A hybrid convolution is left alone: it quantises each of the small images by itself."""
    block, margins = integers(m.block), values(m.padding) - values(m.crops)
    if (
        block != integers(m.same_block)
        or m.weights.dtype.kind != m.x.dtype.kind
        or margins.min() < 0
    ):
        return None
    if not (same_storage(m.x, m.batched) and same_storage(m.convolved, m.y)):
        return None
    spans = [(taps - 1) * step for taps, step in zip(m.weights.shape[1:3], block)]
    is_same = margins.tolist() == [[span // 2, span - span // 2] for span in spans]
    x = m.x
    if margins.any() and not is_same:
        x = m.op("PAD", x, np.pad(margins, ((1, 1), (0, 0))))
    dilation = {"dilation_h_factor": block[0], "dilation_w_factor": block[1]}
    padding = "SAME" if is_same else "VALID"
    return m.rebuild(m.convolved, x, m.weights, m.bias, padding=padding, **dilation)


@runs_in("layers")
@rule("y = CONV_2D(x, weights: const, bias?, ...)", dtype="float32")
def grouped_to_depthwise(m: Match) -> Tensor | None:
    """With a group for each input channel, a convolution is depthwise."""
    if m.weights.dtype != np.float32 or m.weights.shape[3] != 1 or m.x.shape_signature[3] < 2:
        return None
    weights = values(m.weights).transpose(3, 1, 2, 0)
    known = operators()["DEPTHWISE_CONV_2D"].defaults
    options = {name: value for name, value in m.root.options.items() if name in known}
    options["depth_multiplier"] = m.y.shape[3] // m.x.shape[3]
    return m.op("DEPTHWISE_CONV_2D", m.x, weights, m.bias, **options)


@runs_in("simplify")
@rule("y = PADV2(x, amounts: const, 0)", dtype="float32")
def pad_with_zeros(m: Match) -> Tensor:
    """A convolution can absorb a plain PAD."""
    return m.op("PAD", m.x, m.amounts)


@runs_in("layers")
@rule("y = BATCH_MATMUL(x, matrix: const, adj_x=False, adj_y=%transposed, ...)", dtype="float32")
def matmul_to_fully_connected(m: Match) -> Tensor | None:
    """Integer and hybrid products round differently in the two operators."""
    shape = m.matrix.shape
    is_one_matrix = math.prod(shape[:-2]) == 1 and m.matrix.rank <= m.x.rank and m.matrix.size
    if m.matrix.dtype != np.float32 or not is_one_matrix:
        return None
    matrix = values(m.matrix).reshape(shape[-2:])
    weights = matrix if m.transposed else matrix.T
    activation = activation_of(m.root)
    return m.op("FULLY_CONNECTED", m.x, weights, None, keep_num_dims=True, activation=activation)


@runs_in("layers")
@rule(
    """
    y = BATCH_MATMUL(TRANSPOSE(left, order: const), right, adj_x=%adj_x, ...)
      | BATCH_MATMUL(left, TRANSPOSE(right, order: const), adj_y=%adj_y, ...)
    """,
    dtype="float32",
    priority=20,
)
def fold_transpose_into_matmul(m: Match) -> Tensor | None:
    rank = m.order.size
    if integers(m.order) != (*range(rank - 2), rank - 1, rank - 2) or m.right.dtype != np.float32:
        return None
    flag = {"adj_x": not m.adj_x} if m.adj_y is None else {"adj_y": not m.adj_y}
    return m.rebuild(m.y, m.left, m.right, **flag)
