"""An LSTM's operands, which come one for each gate."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from interp.ir import Array, Tensor
from interp.ops.node import Node
from interp.ops.recurrent.operands import state_position, unit_count, values_of

GATES = ("input", "forget", "cell", "output")


def gate_roles(pattern: str, gates: Sequence[str] = GATES) -> list[str]:
    return [pattern.format(gate) for gate in gates]


class Gates:
    """The operands of one direction, whose roles start with `prefix`."""

    def __init__(self, node: Node, prefix: str = "") -> None:
        self.node = node
        self.prefix = prefix
        # A coupled cell has no input gate.
        self.names = GATES if self.optional("input_to_input") else GATES[1:]
        self.cells = unit_count(node, node.input(f"{prefix}input_to_output"))
        self.projection = self.optional("projection")
        self.units = unit_count(node, self.projection) if self.projection else self.cells
        self.has_peephole = bool(self.optional("cell_to_output"))
        # The bidirectional operator has no such operands.
        self.has_norm = not prefix and bool(self.optional("forget_norm"))

    def optional(self, role: str) -> Tensor | None:
        return self.node.optional(self.prefix + role)

    def each(self, pattern: str) -> list[Tensor]:
        return [self.node.input(role) for role in gate_roles(self.prefix + pattern, self.names)]

    def peepholes(self) -> list[Tensor | None]:
        return [
            self.node.input(f"{self.prefix}cell_to_{gate}")
            if self.has_peephole and gate != "cell"
            else None
            for gate in self.names
        ]

    def vectors(self, pattern: str, dtype: npt.DTypeLike) -> Array:
        """As [gate, cell]."""
        return np.stack([values_of(self.node, t, (self.cells,), dtype) for t in self.each(pattern)])

    def states(self, hidden_type: npt.DTypeLike, cell_type: npt.DTypeLike) -> tuple[int, int]:
        return (
            state_position(self.node, f"{self.prefix}hidden_state", self.units, hidden_type),
            state_position(self.node, f"{self.prefix}cell_state", self.cells, cell_type),
        )

    def clip(self, option: str) -> float:
        """0 for none."""
        limit = float(self.node.options[option])
        if not limit >= 0:
            raise self.node.error(f"{option}: expected at least 0, found {limit}")
        return limit
