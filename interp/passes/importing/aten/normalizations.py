"""The normalisations. PyTorch's momentum is 1 minus ours, and its running variance is unbiased."""

from collections.abc import Sequence

import numpy as np

from interp.errors import UnsupportedError
from interp.passes.importing.blocks import norms, reductions
from interp.passes.importing.blocks.sizes import product, real
from interp.passes.importing.registry import converts, converts_pattern
from interp.passes.importing.value import Size, Value

_GIVEN = "x, scale?, shift?, mean, variance"
_OPTIONAL = "x, scale?, shift?, mean?, variance?"
_NUMBERS = "momentum=*, eps=%epsilon"

converts_pattern(
    f"y = aten::batch_norm({_GIVEN}, training=False, {_NUMBERS}, cudnn_enabled=*)",
    f"y, _, _ = aten::_native_batch_norm_legit_no_training({_GIVEN}, {_NUMBERS})",
    f"y, _, _ = aten::_native_batch_norm_legit({_GIVEN}, training=False, {_NUMBERS})",
)(norms.batch_norm)


@converts_pattern(
    f"y = aten::batch_norm({_OPTIONAL}, training=True, {_NUMBERS}, cudnn_enabled=*)",
    f"y, _, _ = aten::_native_batch_norm_legit({_OPTIONAL}, training=True, {_NUMBERS})",
)
def batch_norm_by_batch(
    x: Value, scale: Value | None, shift: Value | None, mean: Value | None, epsilon: float
) -> Value:
    if mean is not None:
        raise UnsupportedError(
            "in training mode it updates its statistics in place;"
            " call eval() on the module, or run_decompositions() on the program"
        )
    return norms.batch_norm(x, None, None, scale, shift, epsilon)


@converts_pattern(
    "y, _, _, new_mean, new_variance = aten::_native_batch_norm_legit_functional("
    f"{_GIVEN}, training=True, momentum=%momentum, eps=%epsilon)"
)
def train_batch_norm(
    x: Value,
    scale: Value | None,
    shift: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: float,
) -> list[Value | None]:
    count = real(product([x.sizes[0], *x.sizes[2:]]))
    unbiasing = count / (count - 1)
    biased = variance / unbiasing
    y, mean, biased = norms.train_batch_norm(x, mean, biased, scale, shift, epsilon, 1 - momentum)
    return [y, None, None, mean, biased * unbiasing]


@converts_pattern(
    f"y = aten::instance_norm({_OPTIONAL},"
    f" use_input_stats=%own_statistics, {_NUMBERS}, cudnn_enabled=*)"
)
def instance_norm(
    x: Value,
    scale: Value | None,
    shift: Value | None,
    mean: Value | None,
    variance: Value | None,
    own_statistics: bool,
    epsilon: float,
) -> Value:
    if not own_statistics:
        return norms.batch_norm(x, mean, variance, scale, shift, epsilon)
    if mean is not None:
        raise UnsupportedError("updating running statistics is not supported; call eval()")
    return norms.instance_norm(x, scale, shift, epsilon)


@converts("aten::layer_norm", "aten::native_layer_norm")
def layer_norm(
    x: Value,
    normalized_shape: Sequence[Size],
    weight: Value | None = None,
    bias: Value | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> list[Value]:
    return norms.layer_norm(x, -len(normalized_shape), weight, bias, eps)


@converts("aten::rms_norm")
def rms_norm(
    x: Value,
    normalized_shape: Sequence[Size],
    weight: Value | None = None,
    eps: float | None = None,
) -> Value:
    epsilon = float(np.finfo(np.float32).eps) if eps is None else eps
    return norms.rms_norm(x, -len(normalized_shape), weight, epsilon)


@converts("aten::_weight_norm")
def weight_norm(v: Value, g: Value, dim: int = 0) -> Value:
    """A `dim` of -1 stands for none, not for the last."""
    return v * (g / reductions.norm(v, 2, [axis for axis in range(v.rank) if axis != dim]))


@converts("aten::group_norm")
def group_norm(
    x: Value,
    num_groups: int,
    weight: Value | None = None,
    bias: Value | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Value:
    return norms.group_norm(x, num_groups, weight, bias, eps)


@converts_pattern(
    "y, _, _ = aten::native_group_norm(x, scale?, shift?, group=%groups, eps=%epsilon, ...)"
)
def native_group_norm(
    x: Value, groups: int, scale: Value | None, shift: Value | None, epsilon: float
) -> Value:
    return norms.group_norm(x, groups, scale, shift, epsilon)
