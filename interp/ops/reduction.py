"""Operators that combine the elements along some axes into one."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from cker import reduction
from cker.affine import multiplier_of
from cker.reduction import Combination
from interp.ir import Array, DType, Shape, Tensor, TensorType
from interp.ops.elementwise import INDICES, QUANTIZED, symmetric_if_int16
from interp.ops.node import Node
from interp.ops.plan import Arrays, Formula, Plan
from interp.ops.registry import operator

_OPERANDS = ("input", "axes")
_OPTIONS = {"keep_dims": False}
_NUMBERS = (np.float32, *INDICES, *QUANTIZED)
_INT32, _INT64, _FLOAT64 = map(np.dtype, ("int32", "int64", "float64"))


@dataclass(frozen=True, eq=False)
class Reduce(Plan):
    """Combine the first input's elements along `axes`, in the type `accumulator`."""

    axes: Shape
    combination: Combination
    accumulator: DType
    finish: Formula | None = None
    """Given a total and the terms. Its result, or else the total, is cast to the output's type."""
    terms: tuple[int, ...] = ()
    """Numbers that follow from the axes' sizes. They are apart, so that one kernel serves all."""

    @property
    def typed_terms(self) -> Array:
        return np.array(self.terms).astype(self.accumulator)

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        totals = reduction.reduce(inputs[0], self.axes, self.combination, self.accumulator)
        results = self.finish(totals, *self.typed_terms) if self.finish else totals
        outputs[0][...] = results.reshape(outputs[0].shape)


@dataclass(frozen=True, eq=False)
class FindExtreme(Plan):
    """The first position along `axis` of the largest or the smallest value that is not NaN."""

    axis: int
    largest: bool

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = reduction.position_of_extreme(inputs[0], self.axis, self.largest)


@dataclass(frozen=True, eq=False)
class MultiplyInOrder(Plan):
    axes: Shape
    product: reduction.QuantizedProduct

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        first, *others = reduction.reduced_axes_first(inputs[0], self.axes)
        totals = functools.reduce(self.product.step, others, self.product.start(first))
        outputs[0][...] = self.product.finish(totals).reshape(outputs[0].shape)


@dataclass(frozen=True, eq=False)
class CumulativeSum(Plan):
    shape: Shape
    """The input as three axes, of which the middle one is summed along."""
    accumulator: DType
    exclusive: bool
    reverse: bool

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        x, y = inputs[0].reshape(self.shape), outputs[0].reshape(self.shape)
        y[...] = reduction.cumulative_sum(x, self.accumulator, self.exclusive, self.reverse)


@operator("SUM", inputs=_OPERANDS, options=_OPTIONS, types=(*_NUMBERS, np.bool_))
def total(node: Node) -> Reduce:
    x = node.input("input")
    if x.dtype in QUANTIZED:
        return _quantized_sum(node, averages=False)
    if x.dtype == np.bool_:
        return Reduce(*_reduction(node), "maximum", x.dtype)
    return Reduce(*_reduction(node), "add", _sum_dtype(x))


@operator("MEAN", inputs=_OPERANDS, options=_OPTIONS, types=_NUMBERS)
def mean(node: Node) -> Reduce:
    x = node.input("input")
    if x.dtype in QUANTIZED:
        return _quantized_sum(node, averages=True)
    outputs, axes = _reduction(node)
    count = _count(node, axes)
    if x.dtype == np.float32:
        return Reduce(outputs, axes, "add", _FLOAT64, Formula(reduction.average), (count,))
    return Reduce(outputs, axes, "add", _INT64, Formula(reduction.truncated_average), (count or 1,))


@operator("REDUCE_PROD", inputs=_OPERANDS, options=_OPTIONS, types=(*_NUMBERS, np.bool_))
def product(node: Node) -> Plan:
    x = node.input("input")
    outputs, axes = _reduction(node)
    if x.dtype not in QUANTIZED or x.quantization is None or 0 in outputs[0].shape:
        return Reduce(outputs, axes, "multiply", x.dtype)
    if not x.size:
        raise node.mismatch(x, "at least one quantised factor", f"shape {x.shape}")
    node.expect_dtype(node.output, x.dtype)
    source, target = symmetric_if_int16(node, x), symmetric_if_int16(node, node.output)
    formulas = reduction.QuantizedProduct(source, target, _count(node, axes))
    return MultiplyInOrder(outputs, axes, formulas)


@operator("REDUCE_MAX", "REDUCE_MIN", inputs=_OPERANDS, options=_OPTIONS, types=(*_NUMBERS, bool))
@operator("REDUCE_ANY", "REDUCE_ALL", inputs=_OPERANDS, options=_OPTIONS, types=(bool,))
def extreme(node: Node) -> Reduce:
    x = node.input("input")
    if x.dtype in QUANTIZED and x.quantization != node.output.quantization:
        raise node.mismatch(node.output, "the input's scale and zero point", "others")
    largest = node.kind in ("REDUCE_MAX", "REDUCE_ANY")
    return Reduce(*_reduction(node), "maximum" if largest else "minimum", x.dtype)


@operator(
    "ARG_MAX",
    "ARG_MIN",
    inputs=("input", "axis"),
    options={"output_type": _INT64},
    types=(*_NUMBERS, np.bool_),
)
def position_of_extreme(node: Node) -> FindExtreme:
    x, dtype = node.input("input"), node.options["output_type"]
    if dtype not in INDICES:
        raise node.error(f"expected an output type of int32 or int64, found {dtype}")
    axis = _single_axis(node)
    if not x.shape[axis]:
        raise node.mismatch(x, f"at least one element along axis {axis}", f"shape {x.shape}")
    output = TensorType(x.shape[:axis] + x.shape[axis + 1 :], np.dtype(dtype))
    return FindExtreme((output,), axis, node.kind == "ARG_MAX")


@operator(
    "CUMSUM",
    inputs=("input", "axis"),
    options={"exclusive": False, "reverse": False},
    types=(np.float32, *INDICES),
)
def cumulative_sum(node: Node) -> CumulativeSum:
    x, axis = node.input("input"), _single_axis(node)
    shape = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    flags = bool(node.options["exclusive"]), bool(node.options["reverse"])
    return CumulativeSum((x.type,), shape, _sum_dtype(x), *flags)


def _sum_dtype(x: Tensor) -> DType:
    return _FLOAT64 if x.dtype == np.float32 else x.dtype


def _single_axis(node: Node) -> int:
    given = node.input("axis")
    if given.size != 1:
        raise node.mismatch(given, "one axis", f"shape {given.shape}")
    return node.axis(node.integers(given)[0], node.input("input").rank)


def _reduction(node: Node) -> tuple[tuple[TensorType], Shape]:
    """The output's type, and the sorted axes. A scalar is its own reduction, whatever the axes."""
    x, given = node.input("input"), node.integers(node.input("axes"))
    axes = sorted({node.axis(axis, x.rank) for axis in given if x.rank})
    keeps = node.options["keep_dims"]
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keeps or i not in axes)
    return (TensorType(shape, x.dtype),), tuple(axes)


def _count(node: Node, axes: Shape) -> int:
    return math.prod(node.input("input").shape[axis] for axis in axes)


def _quantized_sum(node: Node, averages: bool) -> Reduce:
    x = node.input("input")
    node.expect_dtype(node.output, x.dtype)
    source, target = symmetric_if_int16(node, x), symmetric_if_int16(node, node.output)
    outputs, axes = _reduction(node)
    count, ratio = _count(node, axes), source.scale / target.scale
    multiplier = reduction.mean_multiplier(ratio, count or 1) if averages else multiplier_of(ratio)
    finish = Formula.of(reduction.rescale_total, target=target)
    return Reduce(outputs, axes, "add", _INT32, finish, (source.zero_point * count, *multiplier))
