"""Upsampling, and sampling at a grid of points."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import Operation
from interp.passes.importing.blocks import formulas, resizing
from interp.passes.importing.blocks.choices import maximum
from interp.passes.importing.blocks.movement import iota
from interp.passes.importing.blocks.resizing import Axis, Interpolation
from interp.passes.importing.blocks.sampling import grid_sample
from interp.passes.importing.blocks.sizes import as_size, real
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Size, Value

_INTERPOLATIONS: dict[str, Interpolation] = {
    **{f"aten::upsample_nearest{count}d": "nearest" for count in (1, 2, 3)},
    **{f"aten::upsample_{name}d": "linear" for name in ("linear1", "bilinear2", "trilinear3")},
    "aten::upsample_bicubic2d": "cubic",
}


@converts(*_INTERPOLATIONS)
def upsample(
    x: Value,
    output_size: Sequence[Size] | None,
    *,
    align_corners: bool = False,
    scale_factors: Sequence[float] | None = None,
    node: Operation,
) -> Value:
    interpolation, axes = _INTERPOLATIONS[node.kind], {}
    for axis, old in enumerate(x.sizes[2:], 2):
        if output_size:
            axes[axis] = _sampled(
                old, as_size(output_size[axis - 2]), None, interpolation, align_corners
            )
        elif scale_factors:
            scale = scale_factors[axis - 2]
            if not (isinstance(old, int) or scale.is_integer() or math.frexp(scale)[0] == 0.5):
                raise UnsupportedError(f"a dynamic axis cannot be scaled by {scale}; give the size")
            new = int(old * scale) if isinstance(old, int) else as_size(real(old) * scale)
            axes[axis] = _sampled(old, new, scale, interpolation, align_corners)
    return resizing.resize(x, axes, interpolation)


@converts("aten::grid_sampler", "aten::grid_sampler_2d", "aten::grid_sampler_3d")
def sample_grid(
    x: Value,
    grid: Value,
    interpolation_mode: Literal[0, 1],
    padding_mode: Literal[0, 1],
    align_corners: bool,
) -> Value:
    return grid_sample(x, grid, interpolation_mode == 1, padding_mode == 1, align_corners)


def _sampled(
    old: Size, new: Size, scale: float | None, interpolation: Interpolation, aligned: bool
) -> Axis:
    outputs = iota(new).cast(np.float32)
    step = real(old) / real(new) if scale is None else real(1 / scale)
    fits = scale is None or scale.is_integer() or (isinstance(old, int) and old * scale == new)
    if new == old and interpolation == "linear":  # PyTorch then copies, whatever the scale
        return Axis(new, outputs, resizing.ALIGNED if aligned else resizing.HALF_PIXEL)
    if interpolation == "nearest":
        is_plain = scale is None or resizing.doubles_exactly(scale)
        return Axis(new, formulas.floor(outputs * step), resizing.ASYMMETRIC if is_plain else None)
    if aligned:
        return Axis(new, outputs * (real(old - 1) / real(maximum(new - 1, 1))), resizing.ALIGNED)
    return Axis(new, (outputs + 0.5) * step - 0.5, resizing.HALF_PIXEL if fits else None)
