"""Chains: elementwise operations that run one after another in registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from interp.codegen.emit import xp
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.tables import TABLE_SIZE, look_up
from interp.codegen.emit.value import Value
from interp.ir import DType
from interp.ops.plan import Formula


class Link(NamedTuple):
    formula: Formula | None
    """None looks its operand up in the chain's next table."""
    operands: tuple[int, ...]
    """Positions among the chain's inputs, which the results of earlier links follow."""
    dtype: DType
    entries: int = TABLE_SIZE
    """The length of its table, which is a power of two. An index wraps around."""


@dataclass(frozen=True)
class Chain:
    links: tuple[Link, ...] = ()

    @property
    def has_tables(self) -> bool:
        return any(link.formula is None for link in self.links)

    def apply(self, inputs: Sequence[Value], tables: Pointer | None) -> Value:
        """The last link's result, or the first input if there are no links."""
        values = list(inputs)
        for formula, positions, dtype, entries in self.links:
            operands = [values[position] for position in positions]
            if formula:
                values.append(formula(*operands, xp=xp).astype(dtype))
            else:
                assert tables
                values.append(look_up(tables.view(dtype), entries, *operands))
                tables += entries * dtype.itemsize
        return values[-1 if self.links else 0]
