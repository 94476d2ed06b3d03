"""Settle at load what resource handles stand for, so that a run need not return to Python.

No other runtime knows the results, so this is for loading only.
"""

from interp.ir import Module
from interp.ops.registry import is_stateful
from interp.passes.calls import entry_graphs, update_graphs
from interp.passes.resources.tables import freeze_tables
from interp.passes.resources.uses import replace_operations
from interp.passes.resources.variables import promote_variables


def settle_resources(module: Module) -> None:
    """Rewrite a checked module in place."""
    entries = entry_graphs(module)
    freeze_tables(module)
    promote_variables(module)
    idle = (
        call
        for graph in module.graphs
        for call in graph.operations
        if call.kind == "CALL_ONCE"
        and not any(is_stateful(inner) for each in call.subgraphs() for inner in each.operations)
    )
    replace_operations(module, dict.fromkeys(idle))
    update_graphs(module, entries)
