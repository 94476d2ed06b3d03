"""Operations that leave every element where it is."""

from interp.ir import Tensor
from interp.passes.editor import origins_of, same_storage
from interp.passes.matching import Match, rule
from interp.passes.rules.common import (
    RESHAPES,
    UNARY,
    is_expressible,
    reshape,
    values,
    varies_only_along,
)
from interp.passes.stages import runs_in


def as_reshape(m: Match) -> Tensor | None:
    """`x` in the shape of `y`, if their stored values mean the same and a constant can say so."""
    signature = m.y.shape_signature
    is_possible = same_storage(m.x, m.y) and is_expressible(signature)
    return reshape(m, m.x, signature) if is_possible else None


@runs_in("simplify", "layout", "normalization", "fuse", "clean_up")
@rule(f"y = {RESHAPES}(x, ...)", priority=0)
def drop_idle_reshape(m: Match) -> Tensor | None:
    return as_reshape(m) if m.x.shape_signature == m.y.shape_signature else None


@runs_in("simplify", "layout", "normalization", "fuse", "clean_up")
@rule(f"y = {RESHAPES}({RESHAPES}(x, ...), ...)", shared=True)
def merge_reshapes(m: Match) -> Tensor | None:
    return as_reshape(m)


@runs_in("simplify", "layout", "clean_up")
@rule("y = RESHAPE(x, shape, ...)")
def fix_reshape_target(m: Match) -> Tensor | None:
    """A shape that is computed only to carry one dynamic size is a constant with a -1."""
    return None if m.shape.is_constant else as_reshape(m)


@runs_in("tidy")
@rule(f"""
    flat = {RESHAPES}(x, ...)
    y = FULLY_CONNECTED(flat, weights, bias?, keep_num_dims=False, ...)
""")
def drop_flatten(m: Match) -> Tensor | None:
    """FULLY_CONNECTED cuts its input into the same rows whatever its shape."""
    keeps_rows = same_storage(m.x, m.flat) and m.x.rank > 0 and m.x.size > 0
    return m.rebuild(m.y, m.x, m.weights, m.bias) if keeps_rows else None


@runs_in("fuse")
@rule(
    f"""
    reshaped = {RESHAPES}(x, ...)
    y = {UNARY}(reshaped, ...) | ADD|SUB|MUL|DIV(reshaped, k: const, ...)
    """,
    dtype="float32",
    priority=20,
)
def sink_reshape(m: Match) -> Tensor | None:
    """Bring a bias, a scale or an activation next to the layer that can absorb it."""
    if m.x not in m.editor.producers or not is_expressible(m.y.shape_signature):
        return None
    if m.x.shape_signature[-1:] != m.reshaped.shape_signature[-1:]:
        return None
    if m.k and not varies_only_along(-1, m.k, m.reshaped):
        return None
    others = [values(m.k).reshape(-1)] if m.k else []
    y = reshape(m, m.rebuild(m.y, m.x, *others), m.y.shape_signature)
    for new, old in zip(m.new_operations, m.operations):  # the two only change places
        new.origins = origins_of([old])
    return y
