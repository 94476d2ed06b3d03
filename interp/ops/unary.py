"""Activations and the other functions of one number, and PRELU."""

import math
import operator as python_operator
from collections.abc import Callable
from functools import partial
from typing import TypedDict

import numpy as np

from cker import activations, arithmetic, quantized_activations, sampling
from cker.affine import Affine, requantize
from cker.types import Operand
from interp.ops.activation import ACTIVATION_BOUNDS, stored_range
from interp.ops.elementwise import (
    BYTES,
    NARROW_FLOATS,
    QUANTIZED,
    SIGNED,
    broadcast_output,
    every_byte,
    guarded,
    is_quantized,
    mapped,
    symmetric_if_int16,
    tabulated,
)
from interp.ops.node import Node
from interp.ops.plan import Plan, WideLookup
from interp.ops.registry import operator

_INPUT = ("input",)
_RELU_BOUNDS = {**ACTIVATION_BOUNDS, "RELU_0_TO_1": (0.0, 1.0)}
_NUMPY_NAMES = {"CEIL": "ceil", "FLOOR": "floor", "ROUND": "rint", "SIN": "sin", "COS": "cos"}


class _Storage(TypedDict):
    source: Affine
    target: Affine


@operator(
    "RELU",
    "RELU6",
    "RELU_N1_TO_1",
    "RELU_0_TO_1",
    inputs=_INPUT,
    types=(*NARROW_FLOATS, *QUANTIZED),
)
def prepare_relu(node: Node) -> Plan:
    bounds = _RELU_BOUNDS[node.kind]
    if _is_float(node):
        return mapped(node, arithmetic.clamped, clamp=bounds)
    storage = _storage(node)
    storage["target"] = storage["target"]._replace(clamp=stored_range(node, node.output, bounds))
    return mapped(node, requantize, **storage)


@operator("LEAKY_RELU", inputs=_INPUT, types=(*NARROW_FLOATS, *QUANTIZED), options={"alpha": 0.0})
def prepare_leaky_relu(node: Node) -> Plan:
    alpha = float(np.float32(node.options["alpha"]))
    if not math.isfinite(alpha):
        raise node.error(f"expected a finite alpha, found {alpha}")
    if _is_float(node):
        return mapped(node, activations.leaky_relu, alpha=alpha)
    return mapped(node, quantized_activations.leaky_relu, alpha=alpha, **_storage(node))


@operator("PRELU", inputs=("input", "alpha"), types=(*NARROW_FLOATS, *QUANTIZED))
def prepare_prelu(node: Node) -> Plan:
    x, alpha = node.input("input"), node.input("alpha")
    node.expect_dtype(alpha, *((np.int8, np.int16) if x.dtype == np.int16 else (x.dtype,)))
    if _is_float(node):
        return mapped(node, activations.prelu)
    source, slope, target = (symmetric_if_int16(node, tensor) for tensor in (x, alpha, node.output))
    return mapped(node, quantized_activations.prelu, sources=(source, slope), target=target)


@operator("HARD_SWISH", inputs=_INPUT, types=(*NARROW_FLOATS, *BYTES))
def prepare_hard_swish(node: Node) -> Plan:
    if _is_float(node):
        return mapped(node, activations.hard_swish)
    return tabulated(node, partial(quantized_activations.hard_swish, **_storage(node)))


@operator("LOGISTIC", inputs=_INPUT, types=(*NARROW_FLOATS, *QUANTIZED))
def prepare_logistic(node: Node) -> Plan:
    if _is_float(node):
        return mapped(node, activations.logistic)
    return _squashed(node, sampling.logistic, quantized_activations.logistic_int16)


@operator("TANH", inputs=_INPUT, types=(*NARROW_FLOATS, *QUANTIZED))
def prepare_tanh(node: Node) -> Plan:
    if _is_float(node):
        return mapped(node, arithmetic.call, name="tanh")
    return _squashed(node, sampling.tanh, quantized_activations.tanh_int16)


@operator("ELU", inputs=_INPUT, types=(*NARROW_FLOATS, np.int8))
def prepare_elu(node: Node) -> Plan:
    return mapped(node, activations.elu) if _is_float(node) else _sampled(node, sampling.elu)


@operator("GELU", inputs=_INPUT, types=(*NARROW_FLOATS, *QUANTIZED), options={"approximate": False})
def prepare_gelu(node: Node) -> Plan:
    approximate = node.options["approximate"]
    if not _is_float(node):
        return _sampled(node, sampling.gelu_tanh if approximate else sampling.gelu)
    return mapped(node, activations.gelu_tanh if approximate else activations.gelu)


@operator("EXP", inputs=_INPUT, types=(*NARROW_FLOATS, np.int8, np.int16))
def prepare_exp(node: Node) -> Plan:
    if _is_float(node):
        return mapped(node, arithmetic.call, name="exp")
    return _sampled(node, sampling.exp)


@operator("LOG", inputs=_INPUT, types=(*NARROW_FLOATS, np.int8, np.int16))
def prepare_log(node: Node) -> Plan:
    if _is_float(node):
        return mapped(node, arithmetic.call, name="log")
    target = _storage(node)["target"]
    lowest = (target.clamp[0] - target.zero_point) * target.scale
    return _sampled(node, partial(sampling.log_or, otherwise=lowest))


@operator("SQRT", inputs=_INPUT, types=(*NARROW_FLOATS, np.int8, np.int16))
def prepare_sqrt(node: Node) -> Plan:
    if _is_float(node):
        return mapped(node, arithmetic.call, name="sqrt")
    return _root(node, partial(quantized_activations.sqrt, **_storage(node)))


@operator("RSQRT", inputs=_INPUT, types=(*NARROW_FLOATS, np.int8, np.int16))
def prepare_rsqrt(node: Node) -> Plan:
    if _is_float(node):
        return mapped(node, arithmetic.rsqrt)
    storage = _storage(node)
    if node.output.dtype == np.int8:
        return _root(node, partial(quantized_activations.rsqrt, **storage))
    function = partial(sampling.rsqrt_or, otherwise=32767 * storage["target"].scale)
    table = sampling.sample_int16(function, **storage)
    return _root(node, partial(sampling.interpolate_int16, table=table))


@operator("ABS", inputs=_INPUT, types=(*NARROW_FLOATS, *SIGNED))
def prepare_abs(node: Node) -> Plan:
    if is_quantized(node.input("input")):
        return mapped(node, quantized_activations.absolute, **_storage(node))
    return mapped(node, arithmetic.call, name="abs")


@operator("NEG", inputs=_INPUT, types=(*NARROW_FLOATS, *SIGNED))
def prepare_neg(node: Node) -> Plan:
    """A quantised operand is negated as it is stored."""
    return mapped(node, arithmetic.apply, operation=python_operator.neg)


@operator("SQUARE", inputs=_INPUT, types=NARROW_FLOATS)
def prepare_square(node: Node) -> Plan:
    return mapped(node, arithmetic.square)


@operator("SIGN", inputs=_INPUT, types=(*NARROW_FLOATS, np.float64, np.int32))
def prepare_sign(node: Node) -> Plan:
    return mapped(node, arithmetic.call, name="sign")


@operator(*_NUMPY_NAMES, inputs=_INPUT, types=NARROW_FLOATS)
def prepare_float_function(node: Node) -> Plan:
    return mapped(node, arithmetic.call, name=_NUMPY_NAMES[node.kind])


def _is_float(node: Node) -> bool:
    return node.input("input").dtype.kind not in "iu"


def _storage(node: Node) -> _Storage:
    x = node.input("input")
    node.expect_dtype(node.output, x.dtype)
    return {"source": symmetric_if_int16(node, x), "target": symmetric_if_int16(node, node.output)}


def _sampled(node: Node, function: sampling.Function) -> Plan:
    storage = _storage(node)
    if node.output.dtype in BYTES:
        return tabulated(node, partial(sampling.evaluate, function=function, **storage))
    table = sampling.sample_int16(function, **storage)
    return WideLookup(broadcast_output(node), partial(sampling.interpolate_int16, table=table))


def _squashed(node: Node, function: sampling.Function, for_int16: Callable[..., Operand]) -> Plan:
    """LOGISTIC and TANH have int16 kernels of their own, with a fixed output scale."""
    if node.input("input").dtype in BYTES:
        return _sampled(node, function)
    storage = _storage(node)
    if quantized_activations.exponent_of(storage["target"].scale) != -15:
        raise node.mismatch(node.output, "a scale of 1/32768", storage["target"].scale)
    return WideLookup(broadcast_output(node), partial(for_int16, scale=storage["source"].scale))


def _root(node: Node, kernel: Callable[..., Operand]) -> Plan:
    """A negative input is an error, so a bare table serves only if none can be stored."""
    source = _storage(node)["source"]
    if source.zero_point == source.clamp[0]:
        return tabulated(node, kernel)
    if source.dtype in BYTES:
        kernel = partial(sampling.look_up, table=kernel(every_byte(node)))
    fault = "a quantised root of a negative number"
    return guarded(node, kernel, lambda x: x >= source.zero_point, fault)
