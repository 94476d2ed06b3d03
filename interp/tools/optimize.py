"""Optimise a model and make a file of it."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import NamedTuple

from interp.api import Source, read
from interp.formats import write_circle, write_tflite
from interp.formats.dialect import circle as circle_dialect
from interp.formats.dialect import tflite as tflite_dialect
from interp.ir import Module
from interp.ir.graph import CUSTOM_PREFIX
from interp.ops.checking import check_module
from interp.passes import PassResult, Report, run_passes
from interp.passes.export import compressing_pass, spares_circle_builtins, writing_passes
from interp.passes.stages import LOWERING, OPTIMIZING


class Optimized(NamedTuple):
    content: bytes
    report: Report
    own_operators: Counter[str]
    """Operations that the format lacks and no builtins can spell. Only `interp` runs them."""


def optimize_model(
    source: Source,
    *,
    circle: bool = False,
    composites: bool = False,
    lower: bool = False,
    skip: Collection[str] = (),
    after_each: Callable[[Module, PassResult], None] | None = None,
) -> Optimized:
    """The optimised model as a `.tflite` file, with its signatures, metadata and attached files.

    Args:
        circle: Make a `.circle` file instead.
        composites: Write each normalisation as a STABLEHLO_COMPOSITE around its decomposition.
        lower: Also decompose what simple targets lack.
        skip: Names of passes or rules to leave out.
        after_each: Sees the module after each pass.
    """
    module = read(source)
    check_module(module)
    passes = [
        *OPTIMIZING,
        *writing_passes(circle, composites),
        *(LOWERING if lower else ()),
        compressing_pass(module),
    ]
    veto = spares_circle_builtins if circle else None
    report = run_passes(module, passes, skip=skip, veto=veto, after_each=after_each)
    _mark_axes_as_the_file_did(module)
    builtins = (circle_dialect() if circle else tflite_dialect()).operator_codes
    kinds = (operation.kind for graph in module.graphs for operation in graph.operations)
    own = Counter(k for k in kinds if k not in builtins and not k.startswith(CUSTOM_PREFIX))
    return Optimized((write_circle if circle else write_tflite)(module), report, own)


def _mark_axes_as_the_file_did(module: Module) -> None:
    for tensor in (tensor for graph in module.graphs for tensor in graph.tensors()):
        if tensor.guessed_axes is not None:
            tensor.dynamic_axes = tensor.guessed_axes
