"""Plan a deferred operation, for operands that stay where they are."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from interp.ir import Array, Operation, Tensor
from interp.limits import applying
from interp.ops.node import NeedsData
from interp.ops.plan import Alias, Arrays, Copy, Deferred
from interp.ops.planning import Step, evaluate, typed_outputs
from interp.ops.registry import operator_of
from interp.runtime.planner import lone_program
from interp.runtime.recent import RecentValues

if TYPE_CHECKING:
    from interp.runtime.executor import Executor

type Invocation = Callable[[], Sequence[Array]]
"""Runs an operation. The next call may overwrite the results."""

_PLANS_KEPT = 8
# Lowering a copy takes about as long as so many runs of it on cker.
_RUNS_BEFORE_LOWERING = 50


class Preparer:
    """`prepare` is shown only the values that it asks for, so its plan holds while those do."""

    def __init__(
        self, executor: Executor, source: Operation, operation: Operation, operands: Arrays
    ) -> None:
        """The `operation` is the `source` with twins for inputs, which `operands` hold."""
        self._executor, self._source, self._operation = executor, source, operation
        self._operands = operands
        self._asked: dict[Tensor, Array] = {}
        self._recent = RecentValues[Invocation](_PLANS_KEPT)
        self._key: object = None
        self._invoke: Invocation

    def invocation(self) -> Invocation:
        try:
            return self._prepare()
        except NeedsData:
            return self._invoke_for_present_values

    def _invoke_for_present_values(self) -> Sequence[Array]:
        key = (*map(np.ndarray.tobytes, self._asked.values()),)
        if key != self._key:
            try:
                self._key, self._invoke = key, self._recent.get(key, self._prepare)
            except NeedsData as need:
                [tensor] = need.args
                self._asked[tensor] = self._operands[self._operation.inputs.index(tensor)]
                return self._invoke_for_present_values()
        return self._invoke()

    def _prepare(self) -> Invocation:
        known = {t: replace(t, data=x.copy(), is_variable=False) for t, x in self._asked.items()}
        inputs = [tensor and known.get(tensor, tensor) for tensor in self._operation.inputs]
        operation = replace(self._operation, inputs=inputs)
        with applying(self._executor.engine.limits):
            plan = operator_of(operation).prepare(operation)
            if isinstance(plan, Deferred):
                return self._deferred(operation, plan)
            outputs = [replace(t, is_variable=False) for t in typed_outputs(operation, plan)]
        step = Step.of(replace(operation, outputs=outputs), plan, self._source)
        lowered = _LoweredOnceItLasts if isinstance(plan, Copy | Alias) else _lowered
        return lowered(self._executor, step, self._operands)

    def _deferred(self, operation: Operation, plan: Deferred) -> Invocation:
        executor, run = self._executor, plan.run
        if plan.prelude is None:
            return functools.partial(run, executor, self._operands)
        outputs = [Tensor(operation.label, dtype, shape) for shape, dtype in plan.prelude.outputs]
        step = Step.of(replace(operation, outputs=outputs), plan.prelude, self._source)
        prelude = _lowered(executor, step, self._operands)
        return lambda: run(executor, prelude())


def _lowered(executor: Executor, step: Step, operands: Arrays) -> Invocation:
    with applying(executor.engine.limits):
        instance = executor.new_instance(lone_program(step, executor.engine.backend))
    for slot, tensor in enumerate(instance.program.inputs):
        instance.bind(slot, operands[step.operation.inputs.index(tensor)])

    def invoke() -> Sequence[Array]:
        instance.run()
        return instance.outputs

    return invoke


@dataclass
class _LoweredOnceItLasts:
    """A slice may have other bounds in each turn of a loop. Both backends copy the same bits."""

    executor: Executor
    step: Step
    operands: Arrays
    runs: int = 0
    lowered: Invocation | None = None

    def __call__(self) -> Sequence[Array]:
        if self.lowered:
            return self.lowered()
        self.runs += 1
        if self.runs >= _RUNS_BEFORE_LOWERING:
            self.lowered = _lowered(self.executor, self.step, self.operands)
        with applying(self.executor.engine.limits):
            return evaluate(self.step.operation, self.step.plan, self.operands)
