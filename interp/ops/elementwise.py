"""What the elementwise families share: broadcasting, quantised operands and the usual plans."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import zip_longest

import numpy as np
import numpy.typing as npt

from cker.affine import Affine
from cker.casts import in_float32
from cker.types import Namespace, Operand, expect
from interp.ir import Array, Shape, Tensor, TensorType
from interp.ops.node import Node
from interp.ops.plan import Elementwise, Formula, Lookup, Plan, Traced

BYTES = (np.int8, np.uint8)
QUANTIZED = (*BYTES, np.int16)
SIGNED = (np.int8, np.int16, np.int32, np.int64)
INTEGERS = (*SIGNED, np.uint8, np.uint16, np.uint32, np.uint64)
INDICES = (np.int32, np.int64)
HALVES = (np.float16, "bfloat16")  # by name, as ml_dtypes is slow to import
NARROW_FLOATS = (np.float32, *HALVES)
FLOATS = (*NARROW_FLOATS, np.float64)


def broadcast_shape(node: Node, *shapes: Shape) -> Shape:
    result = []
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        stretched = set(sizes) - {1}
        if len(stretched) > 1:
            raise node.error(f"the shapes {' and '.join(map(str, shapes))} do not broadcast")
        result.append(max(stretched, default=1))
    return tuple(reversed(result))


def matching_inputs(node: Node, *roles: str) -> list[Tensor]:
    """The operands in these roles, which must be of one dtype."""
    tensors = [node.input(role) for role in roles]
    for tensor in tensors:
        node.expect_dtype(tensor, tensors[0].dtype)
    return tensors


def is_quantized(tensor: Tensor) -> bool:
    """Whether an operator that also takes plain int16 treats this tensor as quantised."""
    return tensor.dtype in BYTES or (tensor.dtype == np.int16 and tensor.quantization is not None)


def integer_range(tensor: Tensor) -> tuple[int, int]:
    """The values that an integer tensor can hold. A packed type has fewer than its dtype."""
    count = 1 << (tensor.bits or 8 * tensor.dtype.itemsize)
    return (-count // 2, count // 2 - 1) if tensor.dtype.kind == "i" else (0, count - 1)


def affine(node: Node, tensor: Tensor) -> Affine:
    quantization = node.quantization(tensor)
    return Affine(quantization.scale, quantization.zero_point, tensor.dtype, integer_range(tensor))


def symmetric_if_int16(node: Node, tensor: Tensor) -> Affine:
    """As `affine`, for int16 arithmetic, which leaves no room for a zero point."""
    found = affine(node, tensor)
    if tensor.dtype == np.int16 and found.zero_point:
        raise node.mismatch(tensor, "a zero point of 0", found.zero_point)
    return found


def broadcast_output(node: Node, dtype: npt.DTypeLike | None = None) -> tuple[TensorType]:
    """The inputs' common shape, with the first input's dtype unless another is given."""
    operands = node.operation.operands
    shape = broadcast_shape(node, *(tensor.shape for tensor in operands))
    return (TensorType(shape, operands[0].dtype if dtype is None else np.dtype(dtype)),)


def mapped(
    node: Node,
    function: Callable[..., Operand],
    result: npt.DTypeLike | None = None,
    /,
    **parameters: Hashable,
) -> Plan:
    """Apply a formula to the inputs. Of a single 8-bit input, it is tabulated."""
    operands, formula = node.operation.operands, Formula.of(function, **parameters)
    if len(operands) == 1 and operands[0].dtype in BYTES:
        return tabulated(node, partial(function, **parameters), result)
    outputs = broadcast_output(node, result)
    if operands[0].dtype in HALVES:
        formula = Formula.of(in_float32, formula=formula, dtype=outputs[0].dtype)
    return Elementwise(outputs, formula)


def guarded(
    node: Node,
    formula: Formula | Callable[..., Operand],
    is_valid: Callable[[Operand], Operand],
    fault: str,
) -> Plan:
    """Apply a formula, or fail with `fault` unless all of the last input is valid.

    A constant is checked now, which leaves a `Formula` free to fuse.
    """
    outputs, last = broadcast_output(node), node.operation.operands[-1]
    if isinstance(formula, Formula) and last.is_constant and is_valid(node.value(last)).all():
        return Elementwise(outputs, formula)

    def kernel(*operands: Operand, xp: Namespace = np) -> Operand:
        expect(is_valid(operands[-1]), fault, xp)
        return formula(*operands, xp=xp)

    return Traced(outputs, kernel)


def tabulated(
    node: Node, function: Callable[..., Operand], result: npt.DTypeLike | None = None
) -> Plan:
    """Look up a function of one 8-bit input."""
    return Lookup(broadcast_output(node, result), function(every_byte(node)))


def every_byte(node: Node) -> Array:
    """The values of the first input's 8-bit type, in the order of a table's entries."""
    return np.arange(256, dtype=np.uint8).view(node.operation.operands[0].dtype)
