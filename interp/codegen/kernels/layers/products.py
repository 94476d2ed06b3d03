"""The ways to multiply and accumulate. Each works on 32-bit words that hold `group` operands."""

import enum

from cker.casts import bfloat16_bits
from interp.codegen.emit import xp
from interp.codegen.emit.dots import (
    dot_bfloats,
    dot_capped_quads,
    dot_pairs,
    dot_quads,
    dot_signed_quads,
)
from interp.codegen.emit.types import FLOAT32, INT8, INT16, INT32, UINT8, UINT16
from interp.codegen.emit.value import Value, multiply_add
from interp.codegen.target import Target
from interp.ir import DType


class Product(enum.Enum):
    FLOATS = (FLOAT32, FLOAT32, FLOAT32)
    BFLOATS = (UINT16, UINT16, FLOAT32)
    PAIRS = (INT16, INT16, INT32)
    QUADS = (UINT8, INT8, INT32)
    CAPPED_QUADS = (UINT8, INT8, INT32, 2)
    """For x86 without VNNI, and weights so small that a sum of two products fits int16."""
    SIGNED_QUADS = (INT8, INT8, INT32)
    SINGLES = (INT32, INT8, INT32)
    """For depthwise layers on a CPU whose loads widen bytes for nothing."""

    def __init__(
        self, operand: DType, weight: DType, word: DType, multiplications: int = 1
    ) -> None:
        self.operand = operand
        self.weight = weight
        self.word = word
        self.multiplications = multiplications
        """How many instructions of `accumulate` need a multiplier."""
        self.group: int = word.itemsize // operand.itemsize
        self.weight_word = word if weight.itemsize == operand.itemsize else weight
        """What holds the weights of one lane."""

    @classmethod
    def of_bytes(cls, target: Target) -> Product:
        return cls.SIGNED_QUADS if target.signs_bytes else cls.QUADS

    def accumulate(self, total: Value, x: Value, weights: Value) -> Value:
        if self is Product.FLOATS:
            return multiply_add(x, weights, total)
        if self is Product.BFLOATS:
            return dot_bfloats(total, x, weights)
        if self is Product.SINGLES:
            return total + x.astype(INT32) * weights.astype(INT32)
        if self is Product.PAIRS:
            return dot_pairs(total, x, weights)
        if self is Product.CAPPED_QUADS:
            return dot_capped_quads(total, x, weights)
        return (dot_quads if self is Product.QUADS else dot_signed_quads)(total, x, weights)

    def offset(self, stored: DType) -> int:
        """What `to_operand` adds to a value of this type."""
        if {stored, self.operand} != {INT8, UINT8}:
            return 0
        return 128 if stored == INT8 else -128

    def to_operand(self, x: Value) -> Value:
        if self is Product.BFLOATS:
            rounded: Value = bfloat16_bits(x, xp)
            return rounded
        return (x ^ x.constant(0x80) if self.offset(x.dtype) else x).astype(self.operand)
