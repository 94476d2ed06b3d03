"""Typed pointers. No load or store touches a byte beyond the elements that it is asked for."""

from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from interp.codegen.emit.assembly import POINTER, Operand
from interp.codegen.emit.types import (
    BOOL,
    INT32,
    INT64,
    UINT8,
    llvm_constant,
    llvm_type,
    llvm_vector,
    overload_suffix,
)
from interp.codegen.emit.value import Index, Value, concatenate
from interp.ir import DType

if TYPE_CHECKING:
    from interp.codegen.emit.function import Function


class Pointer:
    """Adding to it counts in elements. Constant steps add up here, and cost no instruction."""

    __slots__ = ("_alignment", "_base", "_offset", "dtype", "function")

    def __init__(
        self, function: Function, base: Operand, dtype: DType, offset: int = 0, alignment: int = 1
    ) -> None:
        self.function = function
        self.dtype = dtype
        self._base = base
        self._offset = offset
        self._alignment = min(alignment, dtype.itemsize)

    def __add__(self, elements: Index) -> Pointer:
        if isinstance(elements, Value):
            base = self._step(elements.astype(self.function.index_dtype).llvm, self._stored_dtype)
            return Pointer(self.function, base, self.dtype, self._offset, self._alignment)
        offset = self._offset + int(elements) * self.dtype.itemsize
        return Pointer(self.function, self._base, self.dtype, offset, self._alignment)

    @property
    def llvm(self) -> Operand:
        return self._step(llvm_constant(self._offset, INT64), UINT8) if self._offset else self._base

    def like(self, llvm: Operand) -> Pointer:
        return Pointer(self.function, llvm, self.dtype, 0, self._alignment)

    def view(self, dtype: npt.DTypeLike) -> Pointer:
        return Pointer(self.function, self._base, np.dtype(dtype), self._offset, self._alignment)

    def aligned(self) -> Pointer:
        """With a promise that it is a multiple of its element's size. Small CPUs gain by that."""
        return Pointer(self.function, self._base, self.dtype, self._offset, self.dtype.itemsize)

    def otherwise(self, condition: Value, other: Pointer) -> Pointer:
        """This pointer where `condition` holds, else `other`."""
        chosen = self.function.builder.apply(
            "select", POINTER, condition.llvm, self.llvm, other.llvm
        )
        return Pointer(self.function, chosen, self.dtype, 0, min(self._alignment, other._alignment))

    def load(self, count: int = 1, lanes: int | None = None) -> Value:
        """Load `count` elements. Any further `lanes` are zero."""
        self.function.count_access()
        lanes, dtype = lanes or count, self._stored_dtype
        if lanes == count and self._moves_as_words(count):
            return self.view(INT32).load(count * dtype.itemsize // 4).view(dtype).astype(self.dtype)
        zeros = self.function.constant(0, dtype, lanes)
        if self._needs_mask(count, lanes):
            name = f"llvm.masked.load.{overload_suffix(dtype, lanes)}.p0"
            value = self.function.call(name, [self, *self._mask(count, lanes), zeros], dtype, lanes)
        else:
            type = llvm_type(dtype, count)
            loaded = self.function.builder.emit(
                f"load {type}, {self.llvm}, align {self._alignment}", type
            )
            value = zeros.like(loaded, lanes=count)
            if lanes > count:
                value = concatenate([value, self.function.constant(0, dtype, lanes - count)])
        return value.astype(self.dtype)

    def store(self, value: Value, count: int | None = None) -> None:
        """Store the first `count` lanes, by default all."""
        self.function.count_access()
        assert value.dtype == self.dtype, (value.dtype, self.dtype)
        count, value = count or value.lanes, value.astype(self._stored_dtype)
        if self._moves_as_words(count):
            self.view(INT32).store(value[:count].view(INT32))
        elif self._needs_mask(count, value.lanes):
            name = f"llvm.masked.store.{overload_suffix(value.dtype, value.lanes)}.p0"
            self.function.call(name, [value, self, *self._mask(count, value.lanes)])
        else:
            stored = value[:count].llvm
            self.function.builder.emit(f"store {stored}, {self.llvm}, align {self._alignment}")

    def prefetch(self) -> None:
        """Ask for its line to be brought to the second cache. Any address will do."""
        reads, second_cache, data = (self.function.constant(n, INT32) for n in (0, 2, 1))
        self.function.call("llvm.prefetch.p0", [self, reads, second_cache, data])

    def gather(self, offsets: list[Index]) -> Value:
        """Load one element from each of these offsets."""
        elements = [(self + offset).load() for offset in offsets]
        vector = elements[0].splat(len(elements))
        for lane, element in enumerate(elements[1:], 1):
            position = self.function.constant(lane, INT32)
            vector = vector.apply("insertelement", vector, element, position)
        return vector

    def follow(self, dtype: npt.DTypeLike) -> Pointer:
        """The pointer that is stored here."""
        loaded = self.function.builder.emit(f"load ptr, {self.llvm}", POINTER)
        return Pointer(self.function, loaded, np.dtype(dtype))

    @property
    def _stored_dtype(self) -> DType:
        return UINT8 if self.dtype == BOOL else self.dtype

    def _step(self, count: Operand, dtype: DType) -> Operand:
        step = f"getelementptr {llvm_type(dtype)}, {self._base}, {count}"
        return self.function.builder.emit(step, POINTER)

    def _moves_as_words(self, count: int) -> bool:
        """Without vector registers, LLVM would copy narrow elements one at a time."""
        size = self.dtype.itemsize
        return self.function.target.lanes == 1 and size < 4 and count * size % 4 == 0

    def _needs_mask(self, count: int, lanes: int) -> bool:
        """Without cheap masks, LLVM makes an odd length out of a few shorter accesses."""
        has_masks = "avx512bw" in self.function.target.features
        return has_masks and count.bit_count() > 1 and lanes.bit_count() == 1

    def _mask(self, count: int, lanes: int) -> list[Value]:
        """A masked access's operands: its alignment, and the lanes that take part."""
        taken = llvm_vector(tuple(lane < count for lane in range(lanes)), BOOL)
        return [self.function.constant(1, INT32), Value(self.function, taken, BOOL, lanes)]
