"""Float arithmetic with constants, in fewer or plainer steps."""

import numpy as np

from interp.ir import Array, Tensor
from interp.passes.matching import Match, rule
from interp.passes.rules.common import axes_of, padded_to, reshape, values
from interp.passes.stages import runs_in

# A term of this size is rounded to within 1e-5, so results of about 1 keep their accuracy when
# it cancels against another. A larger one is left for the model to subtract where it chose to.
LARGEST_FOLDED_SHIFT = 128.0

_POWERS = {2.0: "SQUARE", 0.5: "SQRT", -0.5: "RSQRT"}


def fits_float32(exact: Array) -> bool:
    """Whether rounding to float32 neither overflows nor drops digits below the normal range."""
    limits, sizes = np.finfo(np.float32), np.abs(exact)
    largest = sizes.max(initial=0)
    return bool(largest <= limits.max and not 0 < largest < limits.tiny / limits.eps)


def is_safe_shift(shift: Array) -> bool:
    return bool(np.abs(shift).max(initial=0) <= LARGEST_FOLDED_SHIFT)


@runs_in("simplify")
@rule("y = POW(x, %exponent)", dtype="float32")
def name_power(m: Match) -> Tensor | None:
    kind = _POWERS.get(m.exponent)
    return m.op(kind, m.x) if kind and m.x.rank == m.y.rank else None


@runs_in("simplify")
@rule(
    """
    total = SUM(x, axes: const, keep_dims=%keep_dims)
    y = MUL(total, %factor) | DIV(total, %count)
    """,
    dtype="float32",
)
def sum_to_mean(m: Match) -> Tensor | None:
    sizes = [m.x.shape_signature[axis] for axis in axes_of(m.axes, m.x.rank or 1) if m.x.rank]
    count = np.prod(sizes, dtype=np.float64)
    if min(sizes, default=0) <= 0 or m.total.rank != m.y.rank:
        return None
    is_mean = m.count == count or (m.factor and np.isclose(m.factor * count, 1, rtol=2e-7, atol=0))
    return m.op("MEAN", m.x, m.axes, keep_dims=m.keep_dims) if is_mean else None


@runs_in("fuse", "merge_affine_chains")
@rule("y = ADD|SUB|MUL|DIV(x, k: const)", dtype="float32", priority=0)
def drop_neutral(m: Match) -> Tensor | None:
    """x + 0 and x * 1, unless they repeat elements. They may add unit axes, as a mask does."""
    neutral = 0 if m.root.kind in ("ADD", "SUB") else 1
    if not (values(m.k) == neutral).all():
        return None
    if m.x.dynamic_axes:
        return m.x if _fits_within(m.k, m.x) else None
    return reshape(m, m.x, m.y.shape) if m.x.size == m.y.size else None


@runs_in("fuse", "merge_affine_chains")
@rule("y = MUL(MUL(x, a: const), b: const, activation=*)", dtype="float32")
def merge_scales(m: Match) -> Tensor | None:
    product = _combined(m, np.multiply)
    return None if product is None else m.rebuild(m.y, m.x, product)


@runs_in("fuse", "merge_affine_chains")
@rule("y = ADD(ADD(x, a: const), b: const, activation=*)", dtype="float32")
def merge_shifts(m: Match) -> Tensor | None:
    total = _combined(m, np.add)
    return m.rebuild(m.y, m.x, total) if total is not None and is_safe_shift(total) else None


@runs_in("fuse", "merge_affine_chains")
@rule(
    """
    scaled = MUL(x, scale: const)
    y = MUL(ADD(scaled, a: const), b: const, activation=%activation)
    """,
    dtype="float32",
)
def merge_affine(m: Match) -> Tensor | None:
    """(x * s + a) * b = x * s * b + a * b, whose two scales then merge."""
    shift = _combined(m, np.multiply)
    if shift is None or not is_safe_shift(shift) or not _fits_within(m.b, m.scaled):
        return None
    return m.op("ADD", m.op("MUL", m.scaled, m.b), shift, activation=m.activation)


def _combined(m: Match, combine: np.ufunc) -> Array | None:
    """The constants `a` and `b` as one, if that is no larger than they are and is accurate."""
    if not (_fits_within(m.a, m.b) or _fits_within(m.b, m.a)):
        return None
    with np.errstate(invalid="ignore"):
        exact: Array = combine(values(m.a), values(m.b), dtype=np.float64)
    return exact if fits_float32(exact) else None


def _fits_within(constant: Tensor, x: Tensor) -> bool:
    sizes = zip(padded_to(x.rank, constant.shape), x.shape_signature)
    return constant.rank <= x.rank and all(n in (1, whole) for n, whole in sizes)
