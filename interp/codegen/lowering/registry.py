"""Which function lowers each kind of plan."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from interp.codegen import lowering
from interp.codegen.launch import Launch
from interp.codegen.lowering.site import Site
from interp.ops.plan import Plan

Lowering: TypeAlias = Callable[[Site, Any], list[Launch]]
"""Given a site and its plan, which has no empty operand. It may raise `NotNative`."""

Decorated = TypeVar("Decorated", bound=Lowering)

_LOWERINGS: dict[type[Plan], Lowering] = {}


def lowers(*kinds: type[Plan]) -> Callable[[Decorated], Decorated]:
    def register(function: Decorated) -> Decorated:
        _LOWERINGS.update(dict.fromkeys(kinds, function))
        return function

    return register


@functools.cache
def lowerings() -> Mapping[type[Plan], Lowering]:
    """Importing a file of this package is what registers its lowerings."""
    for module in pkgutil.iter_modules(lowering.__path__, f"{lowering.__name__}."):
        importlib.import_module(module.name)
    return _LOWERINGS
