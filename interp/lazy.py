"""Lets a package offer names whose files are imported only when one is asked for."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from typing import Any


def lazy_names(
    package: str, files: Sequence[str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`. What its `__all__` names is in `files`."""
    namespace = vars(sys.modules[package])

    def find(name: str) -> Any:
        if name in namespace["__all__"]:
            modules = (importlib.import_module(f"{package}.{file}") for file in files)
            namespace[name] = next(getattr(each, name) for each in modules if hasattr(each, name))
            return namespace[name]
        if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted({*namespace, *namespace["__all__"]})
