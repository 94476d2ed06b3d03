"""New tensors: ranges, and those that are filled with one value."""

from collections.abc import Sequence

from interp.ir import DType, Operation
from interp.passes.importing.aten.promotion import Number, promoted, working_type
from interp.passes.importing.blocks import movement
from interp.passes.importing.blocks.sizes import entries
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Size, Value

_FILLS = {"zeros": 0, "ones": 1, "empty": 0}


@converts("aten::arange")
def arange(
    start: Number = 0,
    end: Number | None = None,
    step: Number = 1,
    *,
    dtype: DType | None = None,
    node: Operation,
) -> Value:
    start, end = (0, start) if end is None else (start, end)
    return movement.arange(*promoted(start, end, step)).cast(working_type(node))


@converts(
    *(f"aten::{form}" for x in (*_FILLS, "full") for form in (x, f"new_{x}", f"{x}_like")),
    "aten::scalar_tensor",
    widens="nothing",
)
def filled(
    like: Value | None = None,
    *,
    size: Sequence[Size] = (),
    fill_value: Number | None = None,
    s: Number | None = None,
    dtype: DType | None = None,
    node: Operation,
) -> Value:
    name = node.kind.removeprefix("aten::").removeprefix("new_").removesuffix("_like")
    given = [like, s] if name == "scalar_tensor" else [fill_value, _FILLS.get(name)]
    sizes = like.sizes if like is not None and node.kind.endswith("_like") else entries(size)
    value = next(each for each in given if each is not None)
    return movement.full(sizes, value, node.outputs[0].dtype)
