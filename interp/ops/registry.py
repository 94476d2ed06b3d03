"""The registry, which maps each kind of operation to its operator."""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from interp import ops
from interp.errors import UnsupportedError
from interp.ir import DType, Operation
from interp.ops.index import FILES
from interp.ops.node import Node
from interp.ops.plan import Deferred, Plan


@dataclass(frozen=True)
class Operator:
    kind: str
    roles: tuple[str, ...]
    required_inputs: int
    variadic: bool
    output_counts: tuple[int, ...] | None
    defaults: Mapping[str, Any]
    types: tuple[DType | str, ...]
    typed_role: str | None
    stateful: bool
    make_plan: Callable[[Node], Plan | Deferred]

    def check(self, operation: Operation) -> Node:
        """Check what needs no shapes: the operand counts and the main operand's dtype."""
        node = Node(operation, self.roles, self.defaults)
        inputs, outputs = len(operation.inputs), len(operation.outputs)
        if inputs < self.required_inputs or (inputs > len(self.roles) and not self.variadic):
            raise node.error(f"expected the inputs ({', '.join(self.roles)}), found {inputs}")
        if self.output_counts is not None and outputs not in self.output_counts:
            expected = " or ".join(map(str, self.output_counts))
            raise node.error(f"expected {expected} output(s), found {outputs}")
        if self.typed_role:
            node.expect_dtype(node.input(self.typed_role), *self.types)
        return node

    def prepare(self, operation: Operation) -> Plan | Deferred:
        """Check the operands, and decide everything that does not depend on their values."""
        with np.errstate(all="ignore"):
            return self.make_plan(self.check(operation))


_OPERATORS: dict[str, Operator] = {}


def operator[Prepare: Callable[[Node], Plan | Deferred]](
    *kinds: str,
    inputs: Sequence[str],
    outputs: int | tuple[int, ...] | None = 1,
    options: Mapping[str, Any] | None = None,
    types: Sequence[npt.DTypeLike] = (),
    typed_role: str | None = None,
    stateful: bool = False,
) -> Callable[[Prepare], Prepare]:
    """Register the decorated function as the `prepare` of `kinds`.

    Args:
        inputs: The operands' roles. `bias?` may be left out; a last `values*` takes any number.
        outputs: How many outputs are allowed; None for any number.
        options: The default of each option that `prepare` reads.
        types: The dtypes allowed for `typed_role`, by default the first input. Empty allows all.
            One that numpy lacks, such as "bfloat16", is given by name.
        stateful: It has effects or is random, so it must never be folded, merged or pruned.
            An operation with a variable operand counts as stateful in any case.
    """
    roles = tuple(role.rstrip("?*") for role in inputs)
    required = max((i + 1 for i, role in enumerate(inputs) if role[-1] not in "?*"), default=0)

    def register(prepare: Prepare) -> Prepare:
        for kind in kinds:
            _OPERATORS[kind] = Operator(
                kind=kind,
                roles=roles,
                required_inputs=required,
                variadic=any(role.endswith("*") for role in inputs),
                output_counts=(outputs,) if isinstance(outputs, int) else outputs,
                defaults=options or {},
                types=tuple(t if isinstance(t, str) else np.dtype(t) for t in types),
                typed_role=(typed_role or roles[0]) if types else None,
                stateful=stateful,
                make_plan=prepare,
            )
        return prepare

    return register


@functools.cache
def operators() -> Mapping[str, Operator]:
    """Every operator by kind. Importing a family's file is what registers it."""
    import pkgutil

    for module in pkgutil.walk_packages(ops.__path__, f"{ops.__name__}."):
        importlib.import_module(module.name)
    return _OPERATORS


def find_operator(kind: str) -> Operator | None:
    """It imports only the one family, if the index knows which."""
    if kind not in _OPERATORS and kind in FILES:
        importlib.import_module(FILES[kind])
    return _OPERATORS.get(kind) or operators().get(kind)


def is_operator(kind: str) -> bool:
    return kind in FILES or find_operator(kind) is not None


def operator_of(operation: Operation) -> Operator:
    found = find_operator(operation.kind)
    if found is None:
        raise UnsupportedError(f"{operation.label}: this operator is not supported")
    return found


def is_stateful(operation: Operation) -> bool:
    """Whether it, or a subgraph that it calls, reads or changes more than its operands."""
    return (
        operator_of(operation).stateful
        or any(tensor.is_variable for tensor in (*operation.operands, *operation.outputs))
        or any(is_stateful(inner) for graph in operation.subgraphs() for inner in graph.operations)
    )
