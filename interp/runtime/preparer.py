"""Plan a deferred operation, for operands that stay where they are."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from interp.ir import Array, Operation, Tensor
from interp.limits import applying
from interp.ops.node import NeedsData
from interp.ops.plan import Arrays, Copy, Deferred, Plan
from interp.ops.planning import Step, evaluate, typed_outputs
from interp.ops.registry import operator_of
from interp.runtime.program import RecentValues, lone_program

if TYPE_CHECKING:
    from interp.runtime.executor import Executor

Invocation: TypeAlias = Callable[[], Sequence[Array]]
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
        operation = replace(operation, outputs=outputs)
        if isinstance(plan, Copy):
            return self._lowered_if_it_lasts(operation, plan)
        return self._lowered(operation, plan)

    def _deferred(self, operation: Operation, plan: Deferred) -> Invocation:
        executor, run = self._executor, plan.run
        if plan.prelude is None:
            return functools.partial(run, executor, self._operands)
        outputs = [Tensor(operation.label, dtype, shape) for shape, dtype in plan.prelude.outputs]
        prelude = self._lowered(replace(operation, outputs=outputs), plan.prelude)
        return lambda: run(executor, prelude())

    def _lowered(self, operation: Operation, plan: Plan) -> Invocation:
        engine, step = self._executor.engine, Step.of(operation, plan, self._source)
        with applying(engine.limits):
            instance = self._executor.new_instance(lone_program(step, engine.backend))
        for slot, tensor in enumerate(instance.program.inputs):
            instance.bind(slot, self._operands[operation.inputs.index(tensor)])

        def invoke() -> Sequence[Array]:
            instance.run()
            return instance.outputs

        return invoke

    def _lowered_if_it_lasts(self, operation: Operation, plan: Copy) -> Invocation:
        """A slice may start elsewhere in each turn of a loop. Both backends copy the same bits."""
        runs_left = _RUNS_BEFORE_LOWERING
        lowered = functools.cache(lambda: self._lowered(operation, plan))

        def invoke() -> Sequence[Array]:
            nonlocal runs_left
            if runs_left:
                runs_left -= 1
                with applying(self._executor.engine.limits):
                    return evaluate(operation, plan, self._operands)
            self._invoke = lowered()
            return self._invoke()

        return invoke
