"""An operation as `prepare` sees it: operands by role, options with defaults, and checks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from interp.errors import ModelError, UnsupportedError
from interp.ir import Array, Operation, Quantization, Shape, Tensor
from interp.ir.tensor import dtype_name
from interp.limits import check_memory

_BYTES_TO_TABULATE = 64  # for each entry: a few arrays of 64-bit values


class NeedsData(Exception):
    """The plan depends on values that a run computes, so planning has to wait for that run."""


class Node:
    """Its inputs have their true shapes. Of an output, only dtype and quantisation are known."""

    def __init__(
        self, operation: Operation, roles: Sequence[str], defaults: Mapping[str, Any]
    ) -> None:
        self.operation = operation
        self.kind = operation.kind
        self.inputs = operation.inputs
        self.outputs = operation.outputs
        self.options = {**defaults, **operation.options}
        self._roles = roles

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def optional(self, role: str) -> Tensor | None:
        position = self._roles.index(role)
        return self.inputs[position] if position < len(self.inputs) else None

    def input(self, role: str) -> Tensor:
        tensor = self.optional(role)
        if tensor is None:
            raise self.error(f"the {role} operand is missing")
        return tensor

    def variadic(self, role: str) -> list[Tensor]:
        """The operands of the last role, which takes any number."""
        tensors = self.inputs[self._roles.index(role) :]
        if None in tensors:
            raise self.error(f"one of the {role} operands is missing")
        return [tensor for tensor in tensors if tensor is not None]

    def value(self, tensor: Tensor) -> Array:
        """The data of an operand on which the plan depends."""
        if tensor.data is None or tensor.is_variable:
            raise NeedsData(tensor)
        return tensor.data

    def integers(self, tensor: Tensor) -> Shape:
        """The flattened values of an operand that holds sizes, axes or positions."""
        if tensor.dtype.kind not in "iu":
            raise self.mismatch(tensor, "integers", dtype_name(tensor.dtype))
        return tuple(self.value(tensor).reshape(-1).tolist())

    def axis(self, axis: int, rank: int) -> int:
        """A checked axis, counted from the front."""
        if not -rank <= axis < rank:
            raise self.error(f"axis {axis} is out of range for rank {rank}")
        return axis % rank

    def quantization(self, tensor: Tensor, per_axis: bool = False) -> Quantization:
        """The tensor's checked quantisation, which has one scale unless `per_axis` allows more."""
        found = tensor.quantization
        if found is None:
            raise self.mismatch(tensor, "a scale and zero point", "none")
        if not (per_axis or found.per_tensor):
            raise self.mismatch(tensor, "one scale", found.scales.size)
        # A channel of zero weights may have a scale of zero. Nothing divides by it.
        lowest, highest = float(found.scales.min()), float(found.scales.max())
        if not ((lowest >= 0 if per_axis else lowest > 0) and math.isfinite(highest)):
            raise self.mismatch(tensor, "a positive scale", highest if lowest > 0 else lowest)
        if tensor.dtype.kind in "iu":
            limits = np.iinfo(tensor.dtype)
            if found.zero_points.min() < limits.min or found.zero_points.max() > limits.max:
                raise self.mismatch(tensor, f"a zero point within {tensor.dtype}", found.zero_point)
        return found

    def expect_rank(self, tensor: Tensor, *ranks: int) -> Shape:
        if tensor.rank not in ranks:
            expected = " or ".join(map(str, ranks))
            raise self.mismatch(tensor, f"rank {expected}", f"shape {tensor.shape}")
        return tensor.shape

    def expect_shape(self, tensor: Tensor, *shapes: Shape) -> None:
        if tensor.shape not in shapes:
            raise self.mismatch(tensor, f"shape {' or '.join(map(str, shapes))}", tensor.shape)

    def expect_dtype(self, tensor: Tensor, *dtypes: npt.DTypeLike) -> None:
        if tensor.dtype not in dtypes:
            expected = " or ".join(
                t if isinstance(t, str) else dtype_name(np.dtype(t)) for t in dtypes
            )
            found = dtype_name(tensor.dtype)
            raise self.unsupported(f"{self.describe(tensor)}: expected {expected}, found {found}")

    def expect_room_for_tables(self, entries: int) -> None:
        """Before a plan computes something for each of so many channels or positions."""
        check_memory(entries * _BYTES_TO_TABULATE, f"{self.operation.label}: its tables")

    def describe(self, tensor: Tensor) -> str:
        role = "output"
        if tensor in self.inputs:
            role = self._roles[min(self.inputs.index(tensor), len(self._roles) - 1)]
        return f"{role} {tensor.name!r}"

    def mismatch(self, tensor: Tensor, expected: object, found: object) -> ModelError:
        return self.error(f"{self.describe(tensor)}: expected {expected}, found {found}")

    def error(self, message: str) -> ModelError:
        return ModelError(f"{self.operation.label}: {message}")

    def unsupported(self, message: str) -> UnsupportedError:
        return UnsupportedError(f"{self.operation.label}: {message}")
