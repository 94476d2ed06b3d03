"""What lasts from one run to the next."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from interp.ir import Array, Tensor
from interp.ops.resources import Table


class State:
    """Variable tensors, and the resources that operators keep. Signatures can share one."""

    def __init__(self) -> None:
        self.resources: dict[Hashable, Any] = {}
        self._variables: dict[Tensor, Array] = {}

    def variable(self, tensor: Tensor) -> Array:
        """The variable's memory, which stays at one address for as long as the state lives."""
        if tensor not in self._variables:
            self._variables[tensor] = np.full(tensor.shape, _initial_value(tensor), tensor.dtype)
        return self._variables[tensor]

    def reset(self, keep_tables: bool = False) -> None:
        for key in list(self.resources):
            if not (keep_tables and isinstance(key, Table)):
                del self.resources[key]
        for tensor in self._variables:
            self.reset_variable(tensor)

    def reset_variable(self, tensor: Tensor) -> None:
        self.variable(tensor)[...] = _initial_value(tensor)


def _initial_value(tensor: Tensor) -> Array | int:
    if tensor.data is not None:
        return tensor.data
    # As in LiteRT, only int8 starts at its zero point.
    return tensor.quantization.zero_point if tensor.quantization and tensor.dtype == np.int8 else 0
