"""Run the default stage, with our rules and any that the user has registered."""

import importlib
import pkgutil
from typing import Any

from interp.ir import Module
from interp.passes import rules
from interp.passes.manager import Report, run_passes
from interp.passes.matching import Rule
from interp.passes.stages import OPTIMIZING, PASSES

# Importing a file is what adds its rules to their passes.
for _file in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}."):
    importlib.import_module(_file.name)

_HANDLE_MAKERS = ("VAR_HANDLE", "HASHTABLE")
_registered = PASSES["registered"].rules


def optimize(module: Module, **settings: Any) -> Report:
    """Run the default pipeline in place on a checked module. `settings` are `run_passes`'s."""
    return run_passes(module, OPTIMIZING, **settings)


def optimize_to_run(module: Module) -> None:
    """As `optimize`, with the rewrites whose results only this runtime knows."""
    if any(op.kind in _HANDLE_MAKERS for graph in module.graphs for op in graph.operations):
        from interp.passes.resources import settle_resources  # few models need its imports

        # Shapes and first values show only once composites are inlined and constants folded.
        run_passes(module, [PASSES["inline"], PASSES["constants"]])
        settle_resources(module)
    optimize(module)


def register(rule: Rule) -> Rule:
    """Have every later `optimize`, and so `interp.load`, apply the rule ahead of our own."""
    rule.pattern  # noqa: B018 (parsed now, so that a fault is reported where the rule is written)
    _registered[:] = [*(other for other in _registered if other.name != rule.name), rule]
    return rule


def unregister(rule: Rule) -> None:
    _registered.remove(rule)
