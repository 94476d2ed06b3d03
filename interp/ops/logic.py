"""Comparisons, logical and bitwise operators, and selection."""

from operator import and_, eq, ge, gt, invert, le, lt, ne, or_, xor

import numpy as np

from cker import arithmetic, quantized_arithmetic
from cker.broadcasting import select_rows
from interp.ir.tensor import STRING
from interp.ops.elementwise import (
    BYTES,
    FLOATS,
    INTEGERS,
    affine,
    mapped,
    matching_inputs,
)
from interp.ops.node import Node
from interp.ops.plan import Plan, Traced
from interp.ops.registry import operator

_OPERANDS = ("x", "y")
_EQUALITIES = {"EQUAL": eq, "NOT_EQUAL": ne}
_ORDERINGS = {"LESS": lt, "LESS_EQUAL": le, "GREATER": gt, "GREATER_EQUAL": ge}
_BITWISE = {"LOGICAL_AND": and_, "LOGICAL_OR": or_, "BITWISE_XOR": xor, "STABLEHLO_AND": and_}
_SHIFTS = {"RIGHT_SHIFT": arithmetic.shift_right, "STABLEHLO_SHIFT_LEFT": arithmetic.shift_left}


@operator(*_EQUALITIES, inputs=_OPERANDS, types=(*FLOATS, *INTEGERS, np.bool, STRING))
@operator(*_ORDERINGS, inputs=_OPERANDS, types=(*FLOATS, *INTEGERS))
def prepare_comparison(node: Node) -> Plan:
    x, y = matching_inputs(node, *_OPERANDS)
    operation = (_EQUALITIES | _ORDERINGS)[node.kind]
    # The reference orders int16 values as they are stored.
    rescaled = x.dtype in BYTES or (x.dtype == np.int16 and node.kind in _EQUALITIES)
    if rescaled and (x.quantization or y.quantization):
        sources = affine(node, x), affine(node, y)
        return mapped(
            node, quantized_arithmetic.compare, np.bool, sources=sources, operation=operation
        )
    return mapped(node, arithmetic.apply, np.bool, operation=operation)


@operator("LOGICAL_AND", "LOGICAL_OR", inputs=_OPERANDS, types=(np.bool,))
@operator("BITWISE_XOR", "STABLEHLO_AND", inputs=_OPERANDS, types=(*INTEGERS, np.bool))
def prepare_bitwise(node: Node) -> Plan:
    matching_inputs(node, *_OPERANDS)
    return mapped(node, arithmetic.apply, operation=_BITWISE[node.kind])


@operator("LOGICAL_NOT", inputs=("input",), types=(np.bool,))
def prepare_not(node: Node) -> Plan:
    return mapped(node, arithmetic.apply, operation=invert)


@operator(*_SHIFTS, inputs=("input", "bits"), types=INTEGERS)
def prepare_shift(node: Node) -> Plan:
    matching_inputs(node, "input", "bits")
    return mapped(node, _SHIFTS[node.kind])


@operator("SELECT", "SELECT_V2", inputs=("condition", *_OPERANDS))
def prepare_select(node: Node) -> Plan:
    """SELECT does not broadcast, but a vector of conditions picks along its first axis."""
    condition, (x, y) = node.input("condition"), matching_inputs(node, *_OPERANDS)
    node.expect_dtype(condition, np.bool)
    if node.kind == "SELECT" and not condition.size == x.size == y.size == 1:
        node.expect_shape(y, x.shape)
        node.expect_shape(condition, x.shape, x.shape[:1], ())
        if 0 < condition.rank < x.rank:
            return Traced((x.type,), select_rows)
    return mapped(node, arithmetic.call, x.dtype, name="where")
