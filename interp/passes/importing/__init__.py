"""Turn ONNX and PyTorch graphs into our own operations. `docs/importing.md` is the guide."""

from dataclasses import replace

from interp.ir import Module
from interp.limits import applying, current_limits
from interp.ops.checking import check_module
from interp.passes.calls import reachable
from interp.passes.importing.channels import pin_channels
from interp.passes.importing.layout import move_channels_last
from interp.passes.importing.mutation import remove_mutation
from interp.passes.importing.registry import known_kinds
from interp.passes.importing.translator import translate

__all__ = ["known_kinds", "move_channels_last", "translate_module"]


def translate_module(foreign: Module, dialect: str) -> Module:
    """A checked module of our operations, node for node. `move_channels_last` comes next."""
    known_kinds(dialect)  # imports the conversions
    prepare = remove_mutation if dialect == "aten" else pin_channels
    prepare(foreign.main)
    with applying(current_limits()):  # each import has a budget of its own
        graph = translate(foreign.main)
    signatures = [replace(signature, graph=graph) for signature in foreign.signatures]
    module = Module(list(reachable([graph])), signatures, foreign.description)
    check_module(module)
    return module
