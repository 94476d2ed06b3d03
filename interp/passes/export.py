"""The stages that follow the default pipeline when a model is to be written to a file."""

from __future__ import annotations

from interp.ir import Module
from interp.passes.manager import Pass
from interp.passes.pipeline import AFFINE_RULES, LAYOUT_RULES
from interp.passes.rewriter import Rewriter
from interp.passes.rules import activations, cleanup, folding, lowering, writing

LOWERING = (
    Pass(
        "decompose",
        [
            lowering.broadcast_to_tile,
            lowering.reduction_to_pool,
            lowering.minimum_to_maximum,
            lowering.subtract_to_add,
            lowering.divide_to_multiply,
            lowering.negate_to_multiply,
            lowering.blocks_to_transpose,
        ],
    ),
    Pass("fold_decomposed", sweeps=[cleanup.fold_constants]),
    Pass("merge_affine_chains", AFFINE_RULES),
    Pass("fold_scales", [folding.fold_scale_into_layer, lowering.fold_scale_into_dequantize]),
    Pass("fold_shifts", [folding.fold_shift_into_layer, activations.fuse_activation]),
    Pass("fold_fused", sweeps=[cleanup.fold_constants]),
    Pass(
        "restrict",
        [
            lowering.split_grouped_convolution,
            lowering.flatten_fully_connected,
            lowering.tile_each_axis,
            lowering.strided_slice_to_slice,
            lowering.gather_with_vector,
        ],
    ),
    Pass("clean_up", LAYOUT_RULES, sweeps=[cleanup.fold_constants, cleanup.merge_duplicates]),
)
"""For other runtimes, which have few operators or take few forms of each."""


def writing_passes(circle: bool, composites: bool) -> list[Pass]:
    """These leave only a format's own operators. Circle also needs `spares_circle_builtins`."""
    spell = writing.wrap_normalizations if composites else writing.decompose_normalizations
    return [
        *([Pass("circle", [writing.complete_circle_operands])] if circle else []),
        Pass("spell_out", [writing.decompose_swish], sweeps=[spell]),
    ]


def compressing_pass(module: Module) -> Pass:
    """Made before the module is optimised. Run afterwards, it keeps the file small."""
    widenings = {
        graph: [operation for operation in graph.operations if operation.kind == "DEQUANTIZE"]
        for graph in module.graphs
    }

    def restore_narrow_weights(rewriter: Rewriter) -> None:
        """Put back the DEQUANTIZE of each constant that no rule has changed."""
        editor = rewriter.editor
        for operation in widenings.get(editor.graph, ()):
            [narrow], [wide] = operation.operands, operation.outputs
            if narrow.is_constant and wide.is_constant and editor.readers(wide):
                wide.data = None
                first_reader = min(editor.positions[reader] for reader in editor.readers(wide))
                editor.insert([operation], before=first_reader)
                rewriter.counts["restore_narrow_weights"] += 1

    return Pass("compress", sweeps=[restore_narrow_weights])
