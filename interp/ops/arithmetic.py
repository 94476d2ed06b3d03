"""Binary arithmetic, with broadcasting."""

import numpy as np

from cker import arithmetic, division, quantized_arithmetic
from cker.affine import Affine
from cker.quantized_activations import exponent_of
from cker.quantized_arithmetic import Sources
from interp.ops.activation import FUSED_ACTIVATION, UNBOUNDED, activation_range
from interp.ops.elementwise import (
    BYTES,
    NARROW_FLOATS,
    QUANTIZED,
    SIGNED,
    guarded,
    is_quantized,
    mapped,
    matching_inputs,
    symmetric_if_int16,
)
from interp.ops.node import Node
from interp.ops.plan import Formula, Plan
from interp.ops.registry import operator

_OPERANDS = ("x", "y")
_REAL = (*NARROW_FLOATS, *SIGNED, np.uint8)
_CHEAP_EXPONENTS = (0.5, 1, 2, 3, 4)


@operator(
    "ADD",
    "SUB",
    inputs=_OPERANDS,
    types=_REAL,
    options={**FUSED_ACTIVATION, "pot_scale_int16": True},
)
def prepare_add(node: Node) -> Plan:
    x, _ = matching_inputs(node, *_OPERANDS)
    subtract = node.kind == "SUB"
    if not is_quantized(x):
        function = arithmetic.subtract if subtract else arithmetic.add
        return mapped(node, function, clamp=activation_range(node))
    sources, target = _sources(node), _target(node)
    if shifts := _power_of_two_shifts(node, sources, target):
        function_of_shifts = quantized_arithmetic.add_shifted
        return mapped(node, function_of_shifts, shifts=shifts, target=target, subtract=subtract)
    return mapped(node, quantized_arithmetic.add, sources=sources, target=target, subtract=subtract)


@operator(
    "MUL", inputs=_OPERANDS, types=(*_REAL, np.uint32, np.complex64), options=FUSED_ACTIVATION
)
def prepare_mul(node: Node) -> Plan:
    x, _ = matching_inputs(node, *_OPERANDS)
    if x.dtype == np.int16 and node.output.dtype in BYTES:
        return _narrowing_product(node)
    if is_quantized(x):
        sources, target = _sources(node), _target(node)
        return mapped(node, quantized_arithmetic.multiply, sources=sources, target=target)
    clamp = activation_range(node)
    if x.dtype.kind == "c" and clamp != UNBOUNDED:
        raise node.error("a complex product cannot have an activation")
    return mapped(node, arithmetic.multiply, clamp=clamp)


@operator(
    "DIV",
    inputs=_OPERANDS,
    types=(*NARROW_FLOATS, np.int32, *QUANTIZED),
    options=FUSED_ACTIVATION,
)
def prepare_div(node: Node) -> Plan:
    x, _ = matching_inputs(node, *_OPERANDS)
    if is_quantized(x):
        sources, target = _sources(node), _target(node)
        formula = Formula.of(quantized_arithmetic.divide, sources=sources, target=target)
        return _guarded_division(node, formula, sources[1].zero_point)
    if x.dtype.kind == "i":
        return _guarded_division(
            node, Formula.of(division.divide_integers, clamp=activation_range(node))
        )
    return mapped(node, arithmetic.divide, clamp=activation_range(node))


@operator("SQUARED_DIFFERENCE", inputs=_OPERANDS, types=(*NARROW_FLOATS, np.int32, np.int8))
def prepare_squared_difference(node: Node) -> Plan:
    x, _ = matching_inputs(node, *_OPERANDS)
    if not is_quantized(x):
        return mapped(node, arithmetic.squared_difference)
    sources, target = _sources(node), symmetric_if_int16(node, node.output)
    return mapped(node, quantized_arithmetic.squared_difference, sources=sources, target=target)


@operator("POW", inputs=_OPERANDS, types=(*NARROW_FLOATS, np.int32))
def prepare_pow(node: Node) -> Plan:
    x, y = matching_inputs(node, *_OPERANDS)
    if x.dtype.kind == "i":
        fault = "an integer cannot be raised to a negative power"
        return guarded(node, Formula.of(arithmetic.call, name="power"), lambda n: n >= 0, fault)
    if y.is_constant and y.size == 1 and (exponent := node.value(y).item()) in _CHEAP_EXPONENTS:
        return mapped(node, arithmetic.constant_power, exponent=exponent)
    return mapped(node, arithmetic.call, name="power")


@operator("FLOOR_DIV", inputs=_OPERANDS, types=(np.float32, *SIGNED))
def prepare_floor_div(node: Node) -> Plan:
    x, _ = matching_inputs(node, *_OPERANDS)
    if x.dtype.kind == "i":
        return _guarded_division(node, Formula(division.floor_divide))
    return mapped(node, division.floor_divide)


@operator("FLOOR_MOD", inputs=_OPERANDS, types=(np.float32, *SIGNED))
def prepare_floor_mod(node: Node) -> Plan:
    x, _ = matching_inputs(node, *_OPERANDS)
    if x.dtype.kind == "i":
        return _guarded_division(node, Formula(division.floor_mod_integers))
    return mapped(node, arithmetic.call, name="remainder")


@operator("MAXIMUM", "MINIMUM", inputs=_OPERANDS, types=_REAL)
def prepare_extremum(node: Node) -> Plan:
    """Quantised operands are compared as they are stored."""
    matching_inputs(node, *_OPERANDS)
    return mapped(node, arithmetic.call, name=node.kind.lower())


@operator("ATAN2", inputs=("y", "x"), types=(*NARROW_FLOATS, np.float64))
def prepare_atan2(node: Node) -> Plan:
    matching_inputs(node, "y", "x")
    return mapped(node, arithmetic.call, name="atan2")


@operator("ADD_N", inputs=("first", "others*"), types=(np.float32, np.int32))
def prepare_add_n(node: Node) -> Plan:
    first = node.input("first")
    for other in node.variadic("others"):
        node.expect_dtype(other, first.dtype)
        node.expect_shape(other, first.shape)
    return mapped(node, arithmetic.add_all)


def _guarded_division(node: Node, formula: Formula, zero: int = 0) -> Plan:
    return guarded(node, formula, lambda divisor: divisor != zero, "division by zero")


def _sources(node: Node) -> Sources:
    return symmetric_if_int16(node, node.input("x")), symmetric_if_int16(node, node.input("y"))


def _target(node: Node) -> Affine:
    return symmetric_if_int16(node, node.output)._replace(clamp=activation_range(node))


def _power_of_two_shifts(node: Node, sources: Sources, target: Affine) -> tuple[int, ...] | None:
    """How far each int16 operand is shifted down, if a shift is all that the scales call for."""
    if target.dtype != np.int16 or not node.options["pot_scale_int16"]:
        return None
    first, second, result = (exponent_of(stored.scale) for stored in (*sources, target))
    if first is None or second is None or result is None:
        return None
    shifts = result - first, result - second
    return shifts if min(shifts) == 0 and max(shifts) < 32 else None


def _narrowing_product(node: Node) -> Plan:
    """The product of two Q15 numbers in Q7, whatever the tensors' scales say."""
    return mapped(node, quantized_arithmetic.multiply_q15, node.output.dtype, target=_target(node))
