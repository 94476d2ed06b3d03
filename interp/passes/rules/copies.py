"""Slices, pads, joins and resizes that need not be made."""

from interp.ir import Operation, Tensor
from interp.passes.editor import same_storage
from interp.passes.matching import Match, rule
from interp.passes.rules.common import integers, option, values
from interp.passes.rules.reshapes import as_reshape
from interp.passes.stages import runs_in


def _is_static(m: Match) -> bool:
    return not (m.x.dynamic_axes or m.y.dynamic_axes)


@runs_in("simplify", "layout", "clean_up")
@rule(
    """
    y = SLICE|PAD|PADV2|MIRROR_PAD|TILE|BROADCAST_TO|UNPACK(x, ...) | CONCATENATION|PACK(x, axis=*)
      | STRIDED_SLICE(x, *, *, strides: const, ...) | SPLIT(*, x, ...)
    """,
    guard=_is_static,
)
def drop_idle_copy(m: Match) -> Tensor | None:
    """A slice of everything, a pad of nothing, a join of one, a split into one."""
    reverses = m.strides and (values(m.strides) < 0).any()
    return as_reshape(m) if m.x.size == m.y.size and not reverses else None


@runs_in("simplify")
@rule("""
    y = RESIZE_BILINEAR|RESIZE_NEAREST_NEIGHBOR(x, size: const, align_corners=*)
      | RESIZE_BILINEAR|RESIZE_NEAREST_NEIGHBOR(x, size: const, half_pixel_centers=True)
""")
def drop_idle_resize(m: Match) -> Tensor | None:
    """With both options at once, even a resize to the same size shifts the image."""
    return as_reshape(m) if m.x.shape_signature[1:3] == integers(m.size) else None


@runs_in("simplify")
@rule(
    """
    part = SLICE(x, *, *) | STRIDED_SLICE(x, *, *, *, begin_mask=*, end_mask=*)
    y = SLICE(part, *, *) | STRIDED_SLICE(part, *, *, *, begin_mask=*, end_mask=*)
    """,
    guard=_is_static,
    shared=True,
)
def merge_slices(m: Match) -> Tensor | None:
    """PyTorch slices one axis at a time."""
    settings = [tensor for operation in m.operations for tensor in operation.operands[1:]]
    if not all(tensor.is_constant for tensor in settings) or not m.y.size:
        return None
    if not (same_storage(m.x, m.part) and same_storage(m.x, m.y)):
        return None
    first, second = _slices(m.producer(m.part)), _slices(m.root)
    kept = [range(n)[a][b] for n, a, b in zip(m.x.shape, first, second)]
    if not kept or any(each.step < 0 for each in kept):
        return None
    bounds = [(each[0], each[-1] + 1, each.step if len(each) > 1 else 1) for each in kept]
    return m.op("STRIDED_SLICE", m.x, *zip(*bounds))


def _slices(operation: Operation) -> list[slice]:
    """A Python slice for each axis of its input."""
    x, *settings = operation.operands
    entries = zip(*map(integers, settings))
    if operation.kind == "SLICE":
        return [slice(begin, None if size < 0 else begin + size) for begin, size in entries]
    no_begin, no_end = option(operation, "begin_mask"), option(operation, "end_mask")
    given = [
        slice(None if no_begin >> axis & 1 else begin, None if no_end >> axis & 1 else end, step)
        for axis, (begin, end, step) in enumerate(entries)
    ]
    return given + [slice(None)] * (x.rank - len(given))
