"""A bit-exact TFLite and Circle runtime that generates its own machine code."""

from interp.api import Model, Runner, load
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
    "load",
]
