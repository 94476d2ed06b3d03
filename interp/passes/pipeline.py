"""The passes of each stage, in order. `docs/passes.md` says what each rule does, and why there."""

from __future__ import annotations

from typing import Any

from interp.ir import Module
from interp.passes.manager import Pass, Report, run_passes
from interp.passes.matching import Rule
from interp.passes.rules import (
    activations,
    arithmetic,
    channels,
    cleanup,
    composites,
    folding,
    layers,
    norm_parameters,
    normalization,
    reshapes,
    transposes,
)
from interp.passes.variables import promote_variables

_registered: list[Rule] = []

LAYOUT_RULES = (
    reshapes.drop_idle_reshape,
    reshapes.merge_reshapes,
    reshapes.fix_reshape_target,
    reshapes.drop_idle_copy,
    transposes.merge_transposes,
    transposes.transpose_to_reshape,
)
AFFINE_RULES = (
    arithmetic.drop_neutral,
    arithmetic.merge_scales,
    arithmetic.merge_shifts,
    arithmetic.merge_affine,
)

OPTIMIZING = (
    Pass("inline", sweeps=[composites.inline_composites]),
    Pass("constants", sweeps=[cleanup.fold_constants]),
    Pass("prune", sweeps=[cleanup.remove_dead_code, cleanup.merge_duplicates]),
    Pass("registered", _registered),
    Pass(
        "simplify",
        [*LAYOUT_RULES, arithmetic.name_power, arithmetic.sum_to_mean, layers.pad_with_zeros],
    ),
    Pass(
        "activations",
        [
            activations.recover_hard_swish,
            activations.recover_gelu,
            activations.recover_swish,
            activations.recover_leaky_relu,
            activations.recover_relu,
        ],
    ),
    Pass(
        "layout",
        [*LAYOUT_RULES, transposes.transpose_before_padding],
        sweeps=[transposes.sink_transposes],
    ),
    Pass(
        "normalization",
        [
            normalization.recover_normalization,
            normalization.recover_rms_norm,
            normalization.recover_l2_normalization,
            norm_parameters.fold_into_normalization,
            norm_parameters.fuse_normalization_activation,
            norm_parameters.recover_channels_first_norm,
            norm_parameters.normalize_before_reshape,
            reshapes.drop_idle_reshape,
            reshapes.merge_reshapes,
        ],
        sweeps=[cleanup.merge_duplicates],
    ),
    Pass(
        "layers",
        [
            layers.recover_dilated_convolution,
            layers.grouped_to_depthwise,
            layers.matmul_to_fully_connected,
            layers.fold_transpose_into_matmul,
        ],
    ),
    Pass(
        "fuse",
        [
            folding.fold_batch_norm_into_layer,
            folding.fold_shift_into_layer,
            folding.fold_scale_into_layer,
            activations.fuse_activation,
            reshapes.sink_reshape,
            reshapes.drop_idle_reshape,
            reshapes.merge_reshapes,
            *AFFINE_RULES,
        ],
    ),
    Pass("batch_norm", [normalization.recover_batch_norm, norm_parameters.fold_into_normalization]),
    Pass("channels", sweeps=[channels.drop_dead_channels]),
    Pass("tidy", [reshapes.drop_flatten], sweeps=[cleanup.merge_duplicates]),
)


def optimize(module: Module, **settings: Any) -> Report:
    """Run the default pipeline in place on a checked module. `settings` are `run_passes`'s."""
    return run_passes(module, OPTIMIZING, **settings)


def optimize_to_run(module: Module) -> None:
    """As `optimize`, with the rewrites whose results only this runtime knows."""
    if any(op.kind == "CALL_ONCE" for graph in module.graphs for op in graph.operations):
        # Shapes and first values show only once composites are inlined and constants folded.
        run_passes(module, [each for each in OPTIMIZING if each.name in ("inline", "constants")])
        promote_variables(module)
    optimize(module)


def register(rule: Rule) -> Rule:
    """Have every later `optimize`, and so `interp.load`, apply the rule ahead of our own."""
    rule.pattern  # noqa: B018 (parsed now, so that a fault is reported where the rule is written)
    _registered[:] = [*(other for other in _registered if other.name != rule.name), rule]
    return rule


def unregister(rule: Rule) -> None:
    _registered.remove(rule)
