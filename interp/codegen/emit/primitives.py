"""The few operations that need a CPU's own instructions to be fast. Each has a plain-IR form."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import batched

import numpy as np

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.types import INT8, INT16, INT32, INT64, UINT8
from interp.codegen.emit.value import Value, concatenate, split
from interp.codegen.target import Target
from interp.ir import DType

type Combine = Callable[[Value, Value], Value]

_ROUND_TOWARDS_ZERO = 0b11 << 13  # in x86's MXCSR register


def broadcast(x: Value, lanes: int) -> Value:
    """`splat`, of a value that has just been loaded and is about to be multiplied."""
    if x.lanes > 1 or "neon" not in x.function.target.features:
        return x.splat(lanes)
    # NEON multiplies by one lane for nothing, but LLVM prefers a slower load that fills them all.
    # An empty piece of assembly hides the load from it.
    vector = x.in_first_lane(lanes)
    hidden = x.function.builder.call('asm "", "=w,0"', vector.type, [vector])
    return x.like(hidden, lanes=lanes).shuffle([0] * lanes)


def high_products(x: Value, factors: Value, next_factors: Value) -> Value:
    """The top 32 bits of each int32 product. `next_factors` is `factors` moved down one lane."""
    if "avx2" not in x.function.target.features:
        return ((x.astype(INT64) * factors.astype(INT64)) >> 32).astype(INT32)
    # x86 multiplies only the even lanes to 64 bits, so the odd ones take a second turn.
    lanes = range(x.lanes)
    even = _even_lanes(x) * _even_lanes(factors)
    odd = _even_lanes(x.shuffle(lane | 1 for lane in lanes)) * _even_lanes(next_factors)
    picks = [lane + 1 if lane % 2 == 0 else x.lanes + lane for lane in lanes]
    return even.view(INT32).shuffle(picks, odd.view(INT32))


def saturate(parts: Sequence[Value], dtype: DType, addend: int = 0) -> Value:
    """Join int32 vectors, add a value of the 8-bit `dtype`, and narrow to that with saturation."""
    function = parts[0].function
    lanes = function.target.lanes
    if "avx2" not in function.target.features or any(part.lanes != lanes for part in parts):
        limits = np.iinfo(dtype)
        clipped = xp.clip(concatenate(parts), limits.min - addend, limits.max - addend)
        return (clipped + addend).astype(dtype)
    if len(parts) > 4:
        return concatenate([saturate(group, dtype, addend) for group in batched(parts, 4)])
    if addend == -128:
        return (saturate(parts, UINT8) ^ 0x80).view(dtype)

    def pack(name: str, a: Value, b: Value, result: DType) -> Value:
        name = f"avx512.{name}.512" if lanes == 16 else f"avx2.{name}"
        return function.call(f"llvm.x86.{name}", [a, b], result, 2 * a.lanes)

    halves = [pack("packssdw", pair[0], pair[-1], INT16) for pair in batched(parts, 2)]
    if addend:
        halves = [half.intrinsic("sadd.sat", half.constant(addend)) for half in halves]
    packed = pack("packsswb" if dtype == INT8 else "packuswb", halves[0], halves[-1], dtype)
    # Packing works within each 16 bytes, which leaves the parts interleaved in fours.
    order = [4 * block + part for part in range(4) for block in range(lanes // 4)]
    return packed.view(INT32).shuffle(order).view(dtype)[: lanes * len(parts)]


def can_truncate(target: Target) -> bool:
    return "fma" in target.features


@contextlib.contextmanager
def truncating_floats(function: Function) -> Iterator[None]:
    """Within this, float arithmetic rounds towards zero. There is no plain-IR form."""
    saved, changed = function.slot(INT32), function.slot(INT32)
    function.call("llvm.x86.sse.stmxcsr", [saved])
    changed.store(saved.load() | _ROUND_TOWARDS_ZERO)
    function.call("llvm.x86.sse.ldmxcsr", [changed])
    yield
    function.call("llvm.x86.sse.ldmxcsr", [saved])


def interleave(rows: Sequence[Value]) -> Value:
    """The first element of each row, then the second of each, and so on, for 1, 2 or 4 rows."""
    if len(rows) == 1:
        return rows[0]
    count, dtype, target = rows[0].lanes, rows[0].dtype, rows[0].function.target
    if target.is_microcontroller and len(rows) * dtype.itemsize == 4:
        # These shuffle one lane at a time, while a load widens for nothing.
        words = (row.view(f"u{dtype.itemsize}").astype(INT32) for row in rows)
        shifted = (word << (8 * dtype.itemsize * place) for place, word in enumerate(words))
        return functools.reduce(operator.or_, shifted).view(dtype)
    order = [lane + side * count for lane in range(count) for side in (0, 1)]
    pairs = [a.shuffle(order, b) for a, b in zip(rows[::2], rows[1::2])]
    if len(pairs) == 1:
        return pairs[0]
    return interleave([pair.view(f"u{2 * dtype.itemsize}") for pair in pairs]).view(dtype)


def transposed(rows: Sequence[Value]) -> list[Value]:
    """Interleaving the two halves of 2 ** n rows, n times over, transposes them."""
    half, lanes = len(rows) // 2, rows[0].lanes
    for _ in range(half.bit_length()):
        pairs = zip(rows[:half], rows[half:])
        rows = [part for pair in pairs for part in split(interleave(pair), lanes)]
    return [column for row in rows for column in split(row, len(rows))]


def combine_neighbours(a: Value, b: Value, combine: Combine = operator.add) -> Value:
    """Combine each even lane with the next, through `a` and then through `b`."""
    even, odd = (a.shuffle(range(first, 2 * a.lanes, 2), b) for first in (0, 1))
    return combine(even, odd)


def combine_lanes(x: Value, combine: Combine = operator.add) -> Value:
    """Reduce a power of two of lanes to a scalar, always in the same order."""
    while x.lanes > 1:
        x = combine(*split(x, x.lanes // 2))
    return x


def _even_lanes(x: Value) -> Value:
    """Sign-extended to int64, in the form that LLVM folds into the multiplication."""
    return (x.view(INT64) << 32) >> 32
