"""The cases. Each file here has a function `cases(size)`, which yields them."""

import importlib
import pkgutil

from benchmarks.operators.case import SIZES, Case


def all_cases() -> dict[str, Case]:
    """Every case at both sizes, by a name such as `ADD int8 broadcast, large`."""
    found: dict[str, Case] = {}
    for file in pkgutil.iter_modules(__path__, f"{__name__}."):
        for size_name, size in SIZES.items():
            for case in importlib.import_module(file.name).cases(size):
                name = f"{case.name}, {size_name}"
                if found.setdefault(name, case) is not case:
                    raise ValueError(f"two cases are named {name!r}")
    return found
