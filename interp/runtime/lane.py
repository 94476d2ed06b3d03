"""Lanes: what one call of `Model.run` has to itself while it runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from interp.errors import InputError
from interp.ir import Array
from interp.runtime.executor import Executor
from interp.runtime.inputs import gather_inputs, split_batch
from interp.runtime.instance import Instance
from interp.runtime.ports import EntryPoint
from interp.runtime.session import first_program


class Lane:
    """An executor, and the instance that it used last, which the next call most likely fits."""

    def __init__(self, executor: Executor, entry: EntryPoint, stateful: bool) -> None:
        self._executor = executor
        self._entry = entry
        self._stateful = stateful
        self._names = [port.name for port in entry.outputs]
        self._instance: Instance | None = None
        self._input_count = -1
        self._inputs: list[tuple[int, Array, Any, tuple[int, ...]]] = []
        self._outputs: list[tuple[str, Array]] = []

    def run(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Array]:
        # A small model takes less time than Python does, so this path makes few calls.
        instance = self._instance
        if named or len(inputs) != self._input_count or instance is None:
            return self._convert_and_run(inputs, named)
        for position, own, dtype, shape in self._inputs:
            array = inputs[position]
            if type(array) is not ndarray or array.dtype != dtype or array.shape != shape:
                return self._convert_and_run(inputs, named)
            if instance.is_small:
                own[...] = array
        if not instance.is_small:
            return dict(zip(self._names, instance.compute(inputs)))
        instance.run()
        outputs = {}
        for name, own in self._outputs:
            outputs[name] = own.copy()
        return outputs

    def _convert_and_run(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Array]:
        executor, graph, ports = self._executor, self._entry.graph, self._entry.inputs
        arrays = gather_inputs(ports, inputs, named)
        samples = split_batch(ports, arrays, self._stateful)
        shapes = [array.shape for array in (samples[0] if samples else arrays)]
        program = first_program(executor.engine, self._entry, shapes)
        if program.deferred is None and not any(port.dtype.hasobject for port in ports):
            self._expect(executor.instance(graph, program))
        if samples is None:
            return dict(zip(self._names, executor.call(graph, arrays)))
        results = [executor.call(graph, sample) for sample in samples]
        return dict(zip(self._names, map(_joined, zip(*results))))

    def _expect(self, instance: Instance) -> None:
        if instance is not self._instance:
            self._instance = None
            self._input_count = len(instance.inputs)
            self._inputs = [(i, own, own.dtype, own.shape) for i, own in enumerate(instance.inputs)]
            self._outputs = list(zip(self._names, instance.outputs))
            self._instance = instance


def _joined(parts: Sequence[Array]) -> Array:
    try:
        return np.concatenate([np.atleast_1d(part) for part in parts])
    except ValueError:
        raise InputError("the samples' outputs differ in shape; run one at a time") from None
