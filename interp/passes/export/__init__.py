"""The stages that follow the default pipeline when a model is to be written to a file."""

from interp.ir import Module
from interp.passes.export import lowering, writing
from interp.passes.export.writing import spares_circle_builtins
from interp.passes.manager import Pass
from interp.passes.rewriter import Rewriter

# Importing `lowering` is what adds its rules to the passes of that stage.
__all__ = ["compressing_pass", "lowering", "spares_circle_builtins", "writing_passes"]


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
                rewriter.count_change()

    return Pass("compress", sweeps=[restore_narrow_weights])
