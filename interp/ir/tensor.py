"""Tensors: the values that flow between operations."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

type Array = npt.NDArray[Any]
type DType = np.dtype[Any]
type Shape = tuple[int, ...]

STRING = np.dtype(object)  # each element is a `bytes`
RESOURCE = np.dtype([("resource", np.int32)])  # a handle to a variable or a hash table
VARIANT = np.dtype([("variant", np.int32)])
OWN_DTYPE_NAMES: dict[DType, str] = {STRING: "string", RESOURCE: "resource", VARIANT: "variant"}


class TensorType(NamedTuple):
    shape: Shape
    dtype: DType


@dataclass(frozen=True, eq=False)
class Quantization:
    """real = scale * (stored - zero_point), for the whole tensor or for each index along `axis`.

    With a `block_size`, `axis` is cut into blocks of that many elements, and both arrays have
    the tensor's shape with `axis` counted in blocks.
    """

    scales: npt.NDArray[np.float32]
    zero_points: npt.NDArray[np.int64]
    axis: int = 0
    block_size: int = 0

    @classmethod
    def of(cls, scale: npt.ArrayLike, zero_point: npt.ArrayLike = 0, axis: int = 0) -> Quantization:
        scales = np.array(scale, np.float32, ndmin=1)
        return cls(scales, np.broadcast_to(zero_point, scales.shape).astype(np.int64), axis)

    @property
    def per_tensor(self) -> bool:
        return self.scales.size == 1

    @property
    def scale(self) -> float:
        """The first scale, widened to float64."""
        return float(self.scales.flat[0])

    @property
    def zero_point(self) -> int:
        return int(self.zero_points.flat[0])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Quantization)
            and np.array_equal(self.scales, other.scales)
            and np.array_equal(self.zero_points, other.zero_points)
            and (self.per_tensor or (self.axis, self.block_size) == (other.axis, other.block_size))
        )

    def __hash__(self) -> int:
        return hash(self.scales.tobytes())


@dataclass(eq=False, slots=True)
class Tensor:
    """A value with an identity: tensors compare and hash as objects, and names may repeat."""

    name: str
    dtype: DType
    shape: Shape
    """Always concrete. On a dynamic axis it holds a placeholder, or the size being planned for."""
    quantization: Quantization | None = None
    data: Array | None = None
    """A constant's value, dense and of this shape and dtype. It is never written to."""
    dynamic_axes: frozenset[int] = frozenset()
    is_variable: bool = False
    """State: operations update it in place, and it lasts from one run to the next."""
    bits: int | None = None
    """4 or 2 for a type that files pack into bytes. In memory each element takes a whole byte."""
    index: int | None = None
    """The tensor's number in the file that it came from."""
    guessed_axes: frozenset[int] | None = None
    """Where only a run can tell the shape, so that every axis is dynamic: those the file marked."""

    @classmethod
    def constant(
        cls, name: str, value: npt.ArrayLike, quantization: Quantization | None = None
    ) -> Tensor:
        data = np.asarray(value, order="C")
        return cls(name, data.dtype, data.shape, quantization, data)

    def twin(self, shape: Shape) -> Tensor:
        """A computed tensor like this one, of that shape."""
        return Tensor(
            self.name,
            self.dtype,
            shape,
            self.quantization,
            dynamic_axes=self.dynamic_axes,
            bits=self.bits,
            index=self.index,
            guessed_axes=self.guessed_axes,
        )

    @property
    def is_constant(self) -> bool:
        return self.data is not None and not self.is_variable

    @property
    def shape_is_known(self) -> bool:
        """If not, even the rank is the file's guess."""
        return self.guessed_axes is None

    @property
    def type(self) -> TensorType:
        return TensorType(self.shape, self.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def shape_signature(self) -> Shape:
        """The shape with -1 on each dynamic axis."""
        return tuple(-1 if axis in self.dynamic_axes else n for axis, n in enumerate(self.shape))

    def __repr__(self) -> str:
        return f"Tensor({self.name!r}, {describe_type(self.dtype, self.shape_signature)})"


def dtype_name(dtype: DType) -> str:
    return OWN_DTYPE_NAMES.get(dtype) or dtype.name


def describe_type(dtype: DType, shape: Shape) -> str:
    """For example `int8[?, 96, 96, 3]`, where the first size is -1."""
    return f"{dtype_name(dtype)}[{', '.join('?' if n < 0 else str(n) for n in shape)}]"
