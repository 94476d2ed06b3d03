"""Plan a deferred operation when it is invoked, unless its last plan still holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from interp.ir import Array, Operation
from interp.ops.node import NeedsData
from interp.ops.plan import Deferred, Plan
from interp.ops.planning import typed_outputs
from interp.ops.registry import operator_of


class Preparer:
    """`prepare` is shown only the values that it asks for, so its plan holds while those do."""

    def __init__(self) -> None:
        self._asked: list[int] = []
        self._key: object = None
        self._prepared: tuple[Operation, Plan | Deferred] | None = None

    def prepared(
        self, source: Operation, arrays: Sequence[Array | None]
    ) -> tuple[Operation, Plan | Deferred]:
        if self._prepared is None or self._key != self._key_of(arrays):
            self._prepared = self._prepare(source, arrays)
            self._key = self._key_of(arrays)
        return self._prepared

    def _key_of(self, arrays: Sequence[Array | None]) -> object:
        return [
            (array.shape, position in self._asked and _contents(array))
            for position, array in enumerate(arrays)
            if array is not None
        ]

    def _prepare(
        self, source: Operation, arrays: Sequence[Array | None]
    ) -> tuple[Operation, Plan | Deferred]:
        inputs = list(source.inputs)
        for position, (tensor, array) in enumerate(zip(source.inputs, arrays)):
            if tensor and array is not None and not tensor.is_constant:
                data = array.copy() if position in self._asked else None
                inputs[position] = replace(
                    tensor,
                    shape=array.shape,
                    data=data,
                    is_variable=tensor.is_variable and data is None,
                )
        operation = replace(source, inputs=inputs)
        try:
            plan = operator_of(operation).prepare(operation)
        except NeedsData as need:
            self._prepared = None
            self._asked.append(inputs.index(need.args[0]))
            return self._prepare(source, arrays)
        if not isinstance(plan, Deferred):
            typed_outputs(operation, plan)
        return operation, plan


def _contents(array: Array) -> object:
    return array.tolist() if array.dtype.hasobject else array.tobytes()
