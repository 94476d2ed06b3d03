"""WHILE loops whose number of turns follows from constants and shapes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from interp.ir import Array, Graph, Operation, Tensor
from interp.ops.planning import Bindings, Step, plan_stretch

MOST_TURNS = 1 << 16
_TESTS = {"LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"}
_TESTS |= {"LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT"}
# If their inputs change evenly from turn to turn, so do their outputs.
_EVEN = {"ADD", "SUB", "RESHAPE", "EXPAND_DIMS", "CONCATENATION", "PACK"}


class CountedLoop(NamedTuple):
    turns: int
    operations: list[Operation]
    """Those of the body, with an update of a slice for each splice of a row into a list."""
    splices: list[Operation]

    def plan(self, bindings: Bindings) -> list[Step] | None:
        """The steps of any turn. None if they cannot be planned ahead of it."""
        steps, count = plan_stretch(self.operations, bindings)
        if count < len(self.operations):
            return None
        # Only a new row that has the others' shape leaves the list's as it was.
        pairs = ([bindings.get(t, t).shape for t in each.operands[:2]] for each in self.splices)
        return steps if all(row == (1, *rows[1:]) for rows, row in pairs) else None


class _Counter(NamedTuple):
    start: Tensor
    step: int

    def at(self, turns: Array | int) -> Tensor:
        """Its value in one turn, or a vector of its values in several."""
        assert self.start.data is not None
        values = self.start.data + self.step * np.asarray(turns, np.int64)
        return Tensor.constant("counter", values.astype(self.start.dtype))


def counted_loop(operation: Operation) -> CountedLoop | None:
    """For a checked WHILE whose inputs are twins. None unless it ends within `MOST_TURNS`."""
    body, condition = (operation.options[f"{part}_subgraph_index"] for part in ("body", "cond"))
    counters, fixed = {}, {}
    for position, start in enumerate(operation.operands):
        if body.outputs[position] is body.inputs[position]:
            fixed[position] = start
        elif start.is_constant and (step := _step(body, position)):
            counters[position] = _Counter(start, step)

    def bindings(graph: Graph, turns: Array | int) -> Bindings:
        known = fixed | {position: counter.at(turns) for position, counter in counters.items()}
        return {graph.inputs[position]: twin for position, twin in known.items()}

    if any(counter.start.size != 1 for counter in counters.values()):
        return None
    turns = _turns(condition, bindings(condition, 0), bindings(condition, np.arange(MOST_TURNS)))
    if not turns:
        return None
    ends = [_indices(body, bindings(body, turn)) for turn in (0, turns - 1)]
    shapes = dict(zip(body.inputs, operation.operands))
    return CountedLoop(turns, *_without_splices(body, shapes, ends))


def _step(body: Graph, position: int) -> int:
    """What each turn adds to a small integer, or 0 if that is not how it changes."""
    counter, maker = body.inputs[position], body.producers().get(body.outputs[position])
    if not maker or maker.kind not in ("ADD", "SUB") or counter.dtype not in (np.int32, np.int64):
        return 0
    first, second = maker.operands
    if maker.kind == "ADD" and second is counter:
        first, second = second, first
    if first is not counter or second.data is None or second.size != 1 or not _is_plain(maker):
        return 0
    step = int(second.data.item()) * (1 if maker.kind == "ADD" else -1)
    return step if abs(step) * MOST_TURNS < 1 << 30 else 0


def _is_plain(operation: Operation) -> bool:
    return operation.options.get("fused_activation_function", "NONE") == "NONE" and not any(
        tensor.is_variable for tensor in operation.operands
    )


def _turns(condition: Graph, first: Bindings, every: Bindings) -> int:
    """The condition is planned for all turns at once, and so folds to a vector. 0 if it cannot."""
    if any(operation.kind not in _TESTS for operation in condition.operations):
        return 0
    verdicts = []
    for bindings in (first, every):
        if _folded(condition.operations, bindings) != len(condition.operations):
            return 0
        verdicts.append(bindings.get(condition.outputs[0], condition.outputs[0]).data)
    if verdicts[0] is None or verdicts[1] is None or verdicts[0].size != 1:
        return 0
    return int(verdicts[1].argmin())


def _folded(operations: Sequence[Operation], bindings: Bindings) -> int:
    """Fold those whose inputs are all known, and count them."""
    count = 0
    for operation in operations:
        if all(bindings.get(tensor, tensor).is_constant for tensor in operation.operands):
            count += plan_stretch([operation], bindings) == ([], 1)
    return count


def _indices(body: Graph, bindings: Bindings) -> dict[Tensor, list[int]]:
    """The body's small integer tensors that change evenly, with their values in one turn."""
    operations = [
        operation
        for operation in body.operations
        if operation.kind in _EVEN and _is_plain(operation)
        if operation.outputs[0].dtype in (np.int32, np.int64)
    ]
    _folded(operations, bindings)
    twins = {tensor: bindings.get(tensor, tensor) for tensor in body.tensors()}
    return {
        tensor: twin.data.tolist()
        for tensor, twin in twins.items()
        if twin.data is not None and twin.is_constant and twin.rank == 1 and twin.dtype.kind == "i"
    }


def _without_splices(
    body: Graph, given: Bindings, ends: Sequence[Mapping[Tensor, list[int]]]
) -> tuple[list[Operation], list[Operation]]:
    """Converters fill row i of a list by joining the rows before it, the new one, and the rest.

    That is an update of a slice, whose shapes are the same in every turn.
    """
    producers, operations = body.producers(), list(body.operations)
    splices = []
    for position, join in enumerate(operations):
        if join.kind != "CONCATENATION" or len(join.operands) != 3 or join.options.get("axis"):
            continue
        before, row, after = join.operands
        head, tail = producers.get(before), producers.get(after)
        if not (head and tail and head.kind == tail.kind == "SLICE" and _is_plain(join)):
            continue
        rows = head.operands[0]
        bounds = [*head.operands[1:], *tail.operands[1:]]
        if rows is not tail.operands[0] or rows not in given or rows.quantization:
            continue
        if all(_skips_a_row(given[rows], [end.get(t) for t in bounds]) for end in ends):
            inputs: list[Tensor | None] = [rows, row, head.operands[2]]
            operations[position] = replace(join, kind="DYNAMIC_UPDATE_SLICE", inputs=inputs)
            splices.append(operations[position])
    return _needed(operations, body.outputs), splices


def _skips_a_row(rows: Tensor, bounds: Sequence[list[int] | None]) -> bool:
    """Given the start and the size of the slice before the row, and of the one after it."""
    row, zeros, rest = (bounds[1] or [-1])[0], [0] * (rows.rank - 1), [-1] * (rows.rank - 1)
    expected = [[0, *zeros], [row, *rest], [row + 1, *zeros], [-1, *rest]]
    return rows.rank > 0 and 0 <= row < rows.shape[0] and bounds == expected


def _needed(operations: Sequence[Operation], outputs: Collection[Tensor]) -> list[Operation]:
    """Without the slices that nothing reads."""
    read = {*outputs, *(tensor for operation in operations for tensor in operation.operands)}
    return [op for op in operations if op.kind != "SLICE" or op.outputs[0] in read]
