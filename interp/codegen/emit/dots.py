"""Dot products of narrow numbers, in each CPU's own instructions. Each has a plain-IR form.

Operands are int32 words that hold two or four values.
"""

import functools
import operator

from interp.codegen.emit.types import FLOAT32, INT8, INT16, INT32, UINT8
from interp.codegen.emit.value import Value, concatenate, multiply_add, split

_VNNI = frozenset({"avx512vnni", "avxvnni"})


def dot_bfloats(total: Value, a: Value, b: Value) -> Value:
    """Add to each float32 lane the products of the two bfloat16 values in that lane of each."""
    a, b = a.view(INT32), b.view(INT32)
    if "avx512bf16" in total.function.target.features:
        name = f"llvm.x86.avx512bf16.dpbf16ps.{32 * total.lanes}"
        return total.function.call(name, [total, a, b], FLOAT32, total.lanes)
    for halves in ((a & -(1 << 16), b & -(1 << 16)), (a << 16, b << 16)):
        total = multiply_add(halves[0].view(FLOAT32), halves[1].view(FLOAT32), total)
    return total


def dot_pairs(total: Value, a: Value, b: Value) -> Value:
    """Add to each int32 lane the products of the two int16 values in that lane of each operand."""
    function, features = total.function, total.function.target.features
    if features & _VNNI:
        return _vnni("vpdpwssd", total, a, b)
    if "dsp" in features:
        return function.call("llvm.arm.smlad", [a, b, total], INT32)
    a, b = a.view(INT16), b.view(INT16)
    if "avx2" in features:
        name = "avx512.pmaddw.d.512" if total.lanes == 16 else "avx2.pmadd.wd"
        return total + function.call(f"llvm.x86.{name}", [a, b], INT32, total.lanes)
    if "simd128" in features:
        return total + function.call("llvm.wasm.dot", [a, b], INT32, total.lanes)
    if "mve" in features:
        return total + _helium_products(a, b, odd=False) + _helium_products(a, b, odd=True)
    return total + _summed_products(a, b, 2)


def dot_quads(total: Value, unsigned: Value, signed: Value) -> Value:
    """Add to each int32 lane the products of the four bytes in that lane of each operand."""
    if total.function.target.features & _VNNI:
        return _vnni("vpdpbusd", total, unsigned, signed)
    return total + _summed_products(unsigned.view(UINT8), signed.view(INT8), 4)


def dot_capped_quads(total: Value, unsigned: Value, signed: Value) -> Value:
    """As `dot_quads`, for x86 alone, where each two neighbouring products add up within int16."""
    function, lanes = total.function, total.lanes
    name = "avx512.pmaddubs.w.512" if lanes == 16 else "avx2.pmadd.ub.sw"
    operands = [unsigned.view(UINT8), signed.view(INT8)]
    pairs = function.call(f"llvm.x86.{name}", operands, INT16, 2 * lanes)
    return dot_pairs(total, pairs, pairs.constant(1))


def dot_signed_quads(total: Value, a: Value, b: Value) -> Value:
    """As `dot_quads`, for two signed operands."""
    features = total.function.target.features
    if "dotprod" in features:
        return _neon_of_bytes("sdot", total, b, a)  # only the last operand can be a single lane
    if "neon" in features:
        for halves in zip(_front_and_back_pairs(a), _front_and_back_pairs(b)):
            products = halves[0].astype(INT16) * halves[1].astype(INT16)
            name = "llvm.aarch64.neon.saddlp.v4i32.v8i16"
            total += total.function.call(name, [products], INT32, total.lanes)
        return total
    if features & {"dsp", "mve", "simd128"}:
        # A tile widens each operand once, since LLVM merges the repeats.
        for halves in zip(_even_and_odd_bytes(a), _even_and_odd_bytes(b)):
            total = dot_pairs(total, *halves)
        return total
    return total + _summed_products(a.view(INT8), b.view(INT8), 4)


def dot_across(total: Value, a: Value, b: Value) -> Value:
    """Add to a scalar the products of all the signed bytes of two vectors."""
    function, a, b = total.function, a.view(INT8), b.view(INT8)
    if "mve" in function.target.features:
        plain = [total.constant(0)] * 3  # signed, adding, and without an exchange of lanes
        return function.call("llvm.arm.mve.vmldava.v16i8", [*plain, total, a, b], INT32)
    return total + _summed_products(a, b, a.lanes)


def dot_matrices(total: Value, a: Value, b: Value) -> Value:
    """Each operand is two rows of eight signed bytes. Lane `2 * i + j` gains `a[i] @ b[j]`."""
    if "i8mm" in total.function.target.features:
        return _neon_of_bytes("smmla", total, a, b)
    first, second = (concatenate([row, row]) for row in split(a.view(INT8), 8))
    return total + _summed_products(concatenate([first, second]), b.view(INT8).splat(32), 8)


def _summed_products(a: Value, b: Value, group: int) -> Value:
    products = a.astype(INT32) * b.astype(INT32)
    return functools.reduce(operator.add, (products[first::group] for first in range(group)))


def _vnni(instruction: str, total: Value, a: Value, b: Value) -> Value:
    name = f"llvm.x86.avx512.{instruction}.{32 * total.lanes}"
    return total.function.call(name, [total, a, b], INT32, total.lanes)


def _neon_of_bytes(instruction: str, total: Value, a: Value, b: Value) -> Value:
    name = f"llvm.aarch64.neon.{instruction}.v4i32.v16i8"
    return total.function.call(name, [total, a.view(INT8), b.view(INT8)], INT32, total.lanes)


def _helium_products(a: Value, b: Value, odd: bool) -> Value:
    is_unsigned, is_top = (a.function.constant(flag, INT32) for flag in (False, odd))
    return a.function.call("llvm.arm.mve.vmull.v4i32.v8i16", [a, b, is_unsigned, is_top], INT32, 4)


def _front_and_back_pairs(words: Value) -> list[Value]:
    """The first two bytes of each word, and the last two."""
    pairs = words.view(INT16)
    order = [*range(0, pairs.lanes, 2), *range(1, pairs.lanes, 2)]
    return split(pairs.shuffle(order).view(INT8), 2 * words.lanes)


def _even_and_odd_bytes(words: Value) -> list[Value]:
    """Each as pairs of int16."""
    if "dsp" in words.function.target.features:
        rotated = words.intrinsic("fshr", words, words.constant(8))
        return [words.function.call("llvm.arm.sxtb16", [x], INT32) for x in (words, rotated)]
    pairs = words.view(INT16)
    return [(x >> 8).view(INT32) for x in (pairs << 8, pairs)]
