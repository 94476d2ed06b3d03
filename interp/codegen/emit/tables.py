"""Look up a vector of indices in a table, with shuffles where the table is small enough."""

import functools
import operator

from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import BOOL, UINT8
from interp.codegen.emit.value import Value, concatenate, split, where

TABLE_SIZE = 256
"""The entries of a table that a byte indexes."""

_PERMUTES = {1: "qi", 2: "hi", 4: "d"}  # AVX-512's, by the size of an entry
_PERMUTED_BYTES = range(128, 1024 + 1)


def look_up(table: Pointer, entries: int, index: Value) -> Value:
    """`entries` is a power of two, and an index wraps around."""
    target, size = index.function.target, table.dtype.itemsize
    is_bytes = entries == TABLE_SIZE and size == 1 and table.dtype != BOOL
    can_permute = ("avx512vbmi" if size == 1 else "avx512bw") in target.features
    if is_bytes and index.lanes >= 4 and target.features & {"avx2", "neon"}:
        shuffled = _permuted if can_permute else _shuffled_bytes
    elif can_permute and size in (2, 4) and entries * size in _PERMUTED_BYTES and index.lanes >= 8:
        shuffled = _permuted
    else:
        index = index.astype("u4") & (entries - 1)
        return table.gather([index[lane : lane + 1] for lane in range(index.lanes)])
    lanes, words = target.vector_bytes // size, table.view(f"u{size}")
    parts = split(index.astype(words.dtype), lanes)
    found = [shuffled(words, entries, part.splat(lanes))[: part.lanes] for part in parts]
    return concatenate(found).view(table.dtype)


def _permuted(table: Pointer, entries: int, index: Value) -> Value:
    """One instruction reads two registers, and the index's higher bits choose among such pairs."""
    lanes, half = index.lanes, entries // 2
    if half > lanes:
        low, high = (_permuted(table + start, half, index) for start in (0, half))
        return where((index & half) != 0, high, low)
    name = f"llvm.x86.avx512.vpermi2var.{_PERMUTES[table.dtype.itemsize]}.512"
    operands = [table.load(lanes), index, (table + lanes).load(lanes)]
    return index.function.call(name, operands, table.dtype, lanes)


def _shuffled_bytes(table: Pointer, entries: int, index: Value) -> Value:
    function, width = index.function, index.lanes
    if "neon" in function.target.features:
        result = index
        # Each instruction reads four registers, and skips the lanes whose index lies beyond them.
        for start in range(0, entries, 64):
            rows = [(table + start + offset).load(16) for offset in range(0, 64, 16)]
            operands = [result, *rows, index ^ start]
            result = function.call("llvm.aarch64.neon.tbx4.v16i8", operands, UINT8, width)
        return result
    name = "llvm.x86.avx512.pshuf.b.512" if width == 64 else "llvm.x86.avx2.pshuf.b"
    # A byte shuffle reads a row of 16 entries, or gives 0 where the index's top bit is set.
    # Saturation sets that bit for every index outside the row.
    found = []
    for start in range(0, entries, 16):
        within = (index ^ start).intrinsic("uadd.sat", index.constant(0x70))
        found.append(
            function.call(name, [(table + start).load(16).splat(width), within], UINT8, width)
        )
    return functools.reduce(operator.or_, found)
