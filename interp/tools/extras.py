"""The libraries that only some tools need."""

import importlib
from typing import Any

from interp.errors import SetupError


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(f"{error}; install interp with its extra, as interp[{extra}]") from None
