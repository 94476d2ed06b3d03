"""Resize, and its forerunner Upsample."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from interp.ir import Operation
from interp.passes.importing.blocks import resizing
from interp.passes.importing.blocks.choices import maximum, minimum, where
from interp.passes.importing.blocks.formulas import ceil, floor
from interp.passes.importing.blocks.movement import iota
from interp.passes.importing.blocks.resizing import Axis, Interpolation, PixelRule
from interp.passes.importing.blocks.sizes import as_size, entries, real
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Size, Value

type Transformation = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
]
type Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]

_LINEAR_RULES = {
    "asymmetric": resizing.ASYMMETRIC,
    "align_corners": resizing.ALIGNED,
    "half_pixel": resizing.HALF_PIXEL,
    "half_pixel_symmetric": resizing.HALF_PIXEL,
    "pytorch_half_pixel": resizing.HALF_PIXEL,
}
_REPEATING = {("asymmetric", "floor"), ("half_pixel", "round_prefer_floor")}


@converts("onnx::Resize", "onnx::Upsample")
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    mode: Interpolation,
    coordinate_transformation_mode: Transformation = "asymmetric",
    nearest_mode: Rounding = "floor",
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    antialias: Literal[0] = 0,
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    node: Operation,
) -> Value:
    """`roi` and `extrapolation_value` concern only the cropping mode, which is refused."""
    scales = roi if node.version < 11 else scales
    named = [x.axis(axis) for axis in axes or range(x.rank)]
    olds = [x.sizes[axis] for axis in named]
    targets = _targets(olds, scales, sizes, keep_aspect_ratio_policy)
    sampled = {}
    for axis, old, (new, scale, fits) in zip(named, olds, targets, strict=True):
        if new == old and fits and coordinate_transformation_mode != "tf_half_pixel_for_nn":
            continue
        points = _points(old, new, scale, coordinate_transformation_mode)
        if mode != "nearest":
            rule = _linear_rule(new, scale, coordinate_transformation_mode) if fits else None
            sampled[axis] = Axis(new, points, rule)
            continue
        # Before opset 11, shrinking rounds up.
        up = where(scale < 1, ceil(points), floor(points))
        repeats = (coordinate_transformation_mode, nearest_mode) in _REPEATING
        repeats = repeats and scale.is_constant and resizing.doubles_exactly(scale.data().item())
        indices = up if node.version < 11 else _rounded(points, nearest_mode)
        sampled[axis] = Axis(new, indices, resizing.ASYMMETRIC if repeats else None)
    return resizing.resize(x, sampled, mode, cubic_coeff_a, bool(exclude_outside))


def _targets(
    olds: Sequence[Size], scales: Value | None, sizes: Value | None, policy: str
) -> list[tuple[Size, Value, bool]]:
    """Each axis's new size and scale, and whether the scale is surely the ratio of the sizes."""
    if sizes is None or sizes.signature == (0,):
        if scales is None:
            raise ValueError("it has neither scales nor sizes")
        return [_scaled(old, scales.entry(i), 0.0) for i, old in enumerate(olds)]
    news = entries(sizes)
    ratios = [real(new) / real(old) for new, old in zip(news, olds, strict=True)]
    if policy == "stretch":
        return [(new, ratio, True) for new, ratio in zip(news, ratios)]
    for ratio in ratios[1:]:
        ratios[0] = (
            minimum(ratios[0], ratio) if policy == "not_larger" else maximum(ratios[0], ratio)
        )
    return [_scaled(old, ratios[0], 0.5) for old in olds]


def _scaled(old: Size, scale: Value, rounding: float) -> tuple[Size, Value, bool]:
    if scale.is_constant and scale.data().item().is_integer():
        factor = int(scale.data().item())
        return old if factor == 1 else old * factor, scale, True
    exact = real(old) * scale
    new = as_size(floor(exact + rounding))
    return new, scale, exact.is_constant and exact.data().item() == new


def _points(old: Size, new: Size, scale: Value, mode: Transformation) -> Value:
    outputs = iota(new).cast(np.float32)
    if mode == "align_corners":
        return outputs * real(old - 1) / real(maximum(new - 1, 1))
    if mode in ("asymmetric", "tf_half_pixel_for_nn"):
        return (outputs if mode == "asymmetric" else outputs + 0.5) / scale
    points = (outputs + 0.5) / scale - 0.5
    if mode == "half_pixel_symmetric":
        return points + real(old) / 2 * (1 - real(new) / (real(old) * scale))
    return where(real(new) > 1, points, 0) if mode == "pytorch_half_pixel" else points


def _linear_rule(new: Size, scale: Value, mode: Transformation) -> PixelRule | None:
    """PyTorch's half pixels differ where there is one output, unless there is one input too."""
    enlarges = scale.is_constant and scale.data() >= 1
    if mode == "pytorch_half_pixel" and not (enlarges or (isinstance(new, int) and new > 1)):
        return None
    return _LINEAR_RULES.get(mode)


def _rounded(points: Value, mode: Rounding) -> Value:
    if mode.startswith("round"):
        return ceil(points - 0.5) if mode == "round_prefer_floor" else floor(points + 0.5)
    return floor(points) if mode == "floor" else ceil(points)
