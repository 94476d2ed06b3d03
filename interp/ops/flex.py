"""The Flex operators, TensorFlow's own, that are a formula or a builtin under another name.

A converter leaves one where the builtin lacks a type or a rank, so the formulas take any.
"""

from dataclasses import replace
from operator import eq, ge, gt, le, lt, ne, neg
from typing import Any

import numpy as np

from cker import activations, arithmetic
from interp.ir import Tensor
from interp.ir.graph import CUSTOM_PREFIX
from interp.ops.elementwise import FLOATS, INTEGERS, mapped, matching_inputs
from interp.ops.movement import one_integer
from interp.ops.node import Node
from interp.ops.plan import Deferred, Formula, Plan
from interp.ops.registry import find_operator, operator

_PREFIX = f"{CUSTOM_PREFIX}Flex"
_REALS = (*FLOATS, *INTEGERS)
_COMPLEX = (np.complex64, np.complex128)


def _numpy(names: str = "", **renamed: str) -> dict[str, Formula]:
    spelled = {name: name.lower() for name in names.split()} | renamed
    return {name: Formula.of(arithmetic.call, name=own) for name, own in spelled.items()}


def _python(**operations: Any) -> dict[str, Formula]:
    return {name: Formula.of(arithmetic.apply, operation=f) for name, f in operations.items()}


_OF_A_FLOAT = {
    **_numpy("Exp Expm1 Log Log1p Sqrt Sin Cos Tan Sinh Cosh Tanh Floor Ceil", Round="rint"),
    **_numpy("Asin Acos Atan Asinh Acosh Atanh Rint"),
    "Rsqrt": Formula(arithmetic.rsqrt),
    "Reciprocal": Formula(arithmetic.reciprocal),
    "Sigmoid": Formula(activations.logistic),
    "Erf": Formula(activations.erf),
    "Elu": Formula(activations.elu),
    "Selu": Formula(activations.selu),
    "Softplus": Formula(activations.softplus),
    "Softsign": Formula(activations.softsign),
}
_OF_A_REAL = {
    **_numpy("Abs Sign"),
    **_python(Neg=neg),
    "Square": Formula(arithmetic.square),
    "Relu": Formula.of(arithmetic.clamped, clamp=(0, np.inf)),
    "Relu6": Formula.of(arithmetic.clamped, clamp=(0, 6)),
}
_OF_TWO_FLOATS = {**_numpy("Atan2", Pow="power"), "RealDiv": Formula(arithmetic.divide)}
_OF_TWO_REALS = {
    **_numpy("Maximum Minimum"),
    "SquaredDifference": Formula(arithmetic.squared_difference),
}
_OF_TWO_NUMBERS = {
    **dict.fromkeys(("Add", "AddV2", "BiasAdd"), Formula(arithmetic.add)),
    "Sub": Formula(arithmetic.subtract),
    "Mul": Formula(arithmetic.multiply),
}
_TESTS = _numpy("IsNan IsInf IsFinite")
_COMPARISONS = _python(Equal=eq, NotEqual=ne, Less=lt, LessEqual=le, Greater=gt, GreaterEqual=ge)
_FORMULAS = {
    **_OF_A_FLOAT, **_OF_A_REAL, **_OF_TWO_FLOATS, **_OF_TWO_REALS, **_OF_TWO_NUMBERS,
    **_TESTS, **_COMPARISONS,
}  # fmt: skip

# These take the same operands as the builtin, and name their attributes as it names its options.
_BUILTINS = {
    "All": "REDUCE_ALL",
    "Any": "REDUCE_ANY",
    "BatchMatMulV2": "BATCH_MATMUL",
    "BatchToSpaceND": "BATCH_TO_SPACE_ND",
    "BroadcastTo": "BROADCAST_TO",
    "Cast": "CAST",
    "Cumsum": "CUMSUM",
    "DepthToSpace": "DEPTH_TO_SPACE",
    "ExpandDims": "EXPAND_DIMS",
    "Fill": "FILL",
    "GatherNd": "GATHER_ND",
    "Identity": "DENSIFY",
    "Max": "REDUCE_MAX",
    "Mean": "MEAN",
    "Min": "REDUCE_MIN",
    "MirrorPad": "MIRROR_PAD",
    "Pack": "PACK",
    "Pad": "PAD",
    "PadV2": "PADV2",
    "Prod": "REDUCE_PROD",
    "Range": "RANGE",
    "Reshape": "RESHAPE",
    "ReverseV2": "REVERSE_V2",
    "ScatterNd": "SCATTER_ND",
    "SelectV2": "SELECT_V2",
    "Slice": "SLICE",
    "SpaceToBatchND": "SPACE_TO_BATCH_ND",
    "SpaceToDepth": "SPACE_TO_DEPTH",
    "Split": "SPLIT",
    "SplitV": "SPLIT_V",
    "Squeeze": "SQUEEZE",
    "StridedSlice": "STRIDED_SLICE",
    "Sum": "SUM",
    "Tile": "TILE",
    "Transpose": "TRANSPOSE",
    "Unpack": "UNPACK",
}
_BUILTINS_WITH_AN_AXIS_OPERAND = {"ConcatV2": "CONCATENATION", "GatherV2": "GATHER"}


def _kinds(*tables: dict[str, Any]) -> list[str]:
    return [_PREFIX + name for table in tables for name in table]


@operator(*_kinds(_OF_A_FLOAT, _TESTS), inputs=("x",), types=FLOATS)
@operator(*_kinds(_OF_A_REAL), inputs=("x",), types=_REALS)
@operator(*_kinds(_OF_TWO_FLOATS), inputs=("x", "y"), types=FLOATS)
@operator(*_kinds(_OF_TWO_REALS, _COMPARISONS), inputs=("x", "y"), types=_REALS)
@operator(*_kinds(_OF_TWO_NUMBERS), inputs=("x", "y"), types=(*_REALS, *_COMPLEX))
def prepare_formula(node: Node) -> Plan:
    name = node.kind.removeprefix(_PREFIX)
    matching_inputs(node, *("x", "y")[: len(node.inputs)])
    _expect_channels_last(node)
    function, parameters = _FORMULAS[name]
    result = np.bool if name in _TESTS or name in _COMPARISONS else None
    return mapped(node, function, result, **dict(parameters))


@operator(*_kinds(_BUILTINS), inputs=("operands*",), outputs=None)
def prepare_builtin(node: Node) -> Plan | Deferred:
    return _as_builtin(node, _BUILTINS[node.kind.removeprefix(_PREFIX)], node.variadic("operands"))


@operator(*_kinds(_BUILTINS_WITH_AN_AXIS_OPERAND), inputs=("operands", "operands*"))
def prepare_builtin_with_axis(node: Node) -> Plan | Deferred:
    *operands, axis = node.variadic("operands")
    kind = _BUILTINS_WITH_AN_AXIS_OPERAND[node.kind.removeprefix(_PREFIX)]
    return _as_builtin(node, kind, operands, axis=one_integer(node, axis))


@operator("CUSTOM:BatchMatMulV2", inputs=("x", "y"))
def prepare_circle_matmul(node: Node) -> Plan | Deferred:
    """Circle files keep TensorFlow's name for it, without the prefix."""
    return _as_builtin(node, "BATCH_MATMUL", [node.input("x"), node.input("y")])


def _as_builtin(node: Node, kind: str, inputs: list[Tensor], **given: Any) -> Plan | Deferred:
    _expect_channels_last(node)
    builtin = find_operator(kind)
    assert builtin
    options = {
        name: _attribute(node, name, default)
        for name, default in builtin.defaults.items()
        if default is not None
    }
    operation = replace(node.operation, kind=kind, inputs=[*inputs], options=options | given)
    return builtin.prepare(operation)


def _attribute(node: Node, name: str, default: Any) -> Any:
    """No schema vouches for an attribute's type."""
    value = node.options.get(name, default)
    if type(value) is not type(default):
        raise node.error(f"{name}: expected {type(default).__name__}, found {value!r}")
    return value


def _expect_channels_last(node: Node) -> None:
    if (layout := node.options.get("data_format", "NHWC")) != "NHWC":
        raise node.unsupported(f"the data format {layout!r} is not supported")
