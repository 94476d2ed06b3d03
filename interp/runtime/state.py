"""What lasts from one run to the next."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from interp.errors import ExecutionError
from interp.ir import Array, Tensor
from interp.ir.tensor import describe_type
from interp.ops.handles import TableKey
from interp.ops.resources import PrivateState


class State:
    """Variable tensors, and the resources that operators keep. Signatures can share one."""

    def __init__(self) -> None:
        self.resources: dict[Hashable, Any] = {}
        self._variables: dict[Tensor, Array] = {}
        self._private: dict[Tensor, PrivateState] = {}
        """By owner. Their arrays are among the resources, and like variables never move."""

    def variable(self, tensor: Tensor) -> Array:
        """The variable's memory, which stays at one address for as long as the state lives."""
        if isinstance(tensor, PrivateState):
            return self._private_memory(tensor)
        if tensor not in self._variables:
            self._variables[tensor] = np.full(tensor.shape, _initial_value(tensor), tensor.dtype)
        return self._variables[tensor]

    def reset(self, keep_tables: bool = False) -> None:
        for key in list(self.resources):
            if isinstance(key, Tensor) and key in self._private:
                self.resources[key][...] = self._private[key].initial()
            elif not (keep_tables and isinstance(key, TableKey)):
                del self.resources[key]
        for tensor in self._variables:
            self.reset_variable(tensor)

    def reset_variable(self, tensor: Tensor) -> None:
        self.variable(tensor)[...] = _initial_value(tensor)

    def _private_memory(self, tensor: PrivateState) -> Array:
        memory: Array = self.resources.setdefault(tensor.owner, tensor.initial())
        if (memory.shape, memory.dtype) != tensor.type:
            needed, found = (describe_type(each.dtype, each.shape) for each in (tensor, memory))
            raise ExecutionError(f"{tensor.name}: expected a state of {needed}, found {found}")
        self._private[tensor.owner] = tensor
        return memory


def _initial_value(tensor: Tensor) -> Array | int:
    if tensor.data is not None:
        return tensor.data
    # As in LiteRT, only int8 starts at its zero point.
    return tensor.quantization.zero_point if tensor.quantization and tensor.dtype == np.int8 else 0
