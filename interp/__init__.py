"""A bit-exact TFLite and Circle runtime that generates its own machine code."""

from typing import TYPE_CHECKING

from interp.lazy import lazy_names

if TYPE_CHECKING:
    from interp.api import Model, Runner, from_torch, load
    from interp.errors import (
        Error,
        ExecutionError,
        InputError,
        LimitError,
        ModelError,
        OutputNotReadyError,
        TimeLimitError,
        UnsupportedError,
    )
    from interp.ir import Quantization
    from interp.limits import Limits
    from interp.ops.builder import Builder
    from interp.ops.custom import custom_operator
    from interp.runtime.session import Session
else:
    __getattr__, __dir__ = lazy_names(
        __name__, ["errors", "limits", "ir", "api", "ops.builder", "ops.custom"]
    )

__all__ = [
    "Builder",
    "Error",
    "ExecutionError",
    "InputError",
    "LimitError",
    "Limits",
    "Model",
    "ModelError",
    "OutputNotReadyError",
    "Quantization",
    "Runner",
    "Session",
    "TimeLimitError",
    "UnsupportedError",
    "custom_operator",
    "from_torch",
    "load",
]
