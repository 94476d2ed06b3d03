"""Which function lowers each kind of plan."""

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import Any

from interp.codegen import lowering
from interp.codegen.launch import Launch
from interp.codegen.lowering.index import FILES
from interp.codegen.lowering.site import Site
from interp.ops.plan import Computed, Plan

type Lowering = Callable[[Site, Any], list[Launch]]
"""Given a site and its plan, which has no empty operand. It may raise `NotNative`."""


_LOWERINGS: dict[type[Plan], Lowering] = {}


def lowers[Decorated: Lowering](*kinds: type[Plan]) -> Callable[[Decorated], Decorated]:
    def register(function: Decorated) -> Decorated:
        _LOWERINGS.update(dict.fromkeys(kinds, function))
        return function

    return register


@functools.cache
def lowerings() -> Mapping[type[Plan], Lowering]:
    """Importing a file of this package is what registers its lowerings."""
    import pkgutil

    for module in pkgutil.walk_packages(lowering.__path__, f"{lowering.__name__}."):
        importlib.import_module(module.name)
    return _LOWERINGS


def find_lowering(kind: type[Plan]) -> Lowering | None:
    """It imports only the one file, if the index knows which."""
    if kind is Computed:  # it has none by definition, and a search would import every file
        return None
    if kind not in _LOWERINGS and kind.__name__ in FILES:
        importlib.import_module(FILES[kind.__name__])
    return _LOWERINGS.get(kind) or lowerings().get(kind)
