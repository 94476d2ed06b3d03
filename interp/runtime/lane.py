"""Lanes: what one call of `Model.run` has to itself while it runs."""

import functools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from interp.errors import Error, InputError
from interp.ir import Array, Shape
from interp.runtime.batching import TRIAL_SIZES, pieces, separates_samples
from interp.runtime.deadline import check_deadline
from interp.runtime.executor import Executor
from interp.runtime.inputs import encoded, gather_inputs, split_batch
from interp.runtime.instance import Instance
from interp.runtime.ports import EntryPoint, Port
from interp.runtime.relay import Leg

_STEADY_SIZES = 3  # so many batch sizes in turn are each worth a program of their own


class Lane:
    """An executor, and the instance that it used last, which the next call most likely fits."""

    def __init__(self, executor: Executor, entry: EntryPoint, stateful: bool) -> None:
        self._executor = executor
        self._entry = entry
        self._stateful = stateful
        self._names = [port.name for port in entry.outputs]
        self._has_dynamic_batch = not stateful and all(
            t.dynamic_axes == {0} for t in entry.graph.inputs
        )
        self._recent_batches: deque[int] = deque(maxlen=2 * _STEADY_SIZES)
        self._pieces: dict[int, Instance] = {}
        self._instance: Instance | Leg | None = None
        self._is_direct = False
        self._run: Callable[[], Sequence[Array] | None]
        self._input_count = -1
        self._inputs: list[tuple[int, Array, Any, tuple[int, ...]]] = []
        self._strings: list[tuple[int, Array, Port]] = []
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
            if self._is_direct:
                own[...] = array
        for position, own, port in self._strings:
            if (array := encoded(inputs[position], port)) is not inputs[position]:
                inputs = [*inputs[:position], array, *inputs[position + 1 :]]
                own[...] = array
        if not self._is_direct:
            return dict(zip(self._names, instance.compute(inputs)))
        outputs, results = {}, self._run()  # only a leg returns any
        for name, own in self._outputs if results is None else zip(self._names, results):
            outputs[name] = own.copy()
        return outputs

    def _convert_and_run(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Array]:
        executor, graph, ports = self._executor, self._entry.graph, self._entry.inputs
        arrays = gather_inputs(ports, inputs, named)
        samples = split_batch(ports, arrays, self._stateful)
        if samples is None and self._is_better_in_pieces(arrays):
            return self._run_in_pieces(arrays)
        shapes = [array.shape for array in (samples[0] if samples else arrays)]
        executor.engine.program(self._entry, shapes)  # which blames shapes that do not suit
        self._expect(executor.runner(graph, shapes))
        if samples is None:
            return dict(zip(self._names, executor.call(graph, arrays)))
        results = [executor.call(graph, sample) for sample in samples]
        return dict(zip(self._names, map(_joined, zip(*results))))

    def _is_better_in_pieces(self, arrays: Sequence[Array]) -> bool:
        """Whether the batch's size keeps changing, and pieces give the same bits."""
        sizes = {array.shape[:1] for array in arrays}
        if not self._has_dynamic_batch or len(sizes) != 1 or sizes == {(0,)}:
            return False
        [(batch,)] = sizes
        is_unfamiliar = batch not in self._recent_batches
        self._recent_batches.append(batch)
        is_unsteady = len(set(self._recent_batches)) > _STEADY_SIZES
        return is_unfamiliar and is_unsteady and self._is_separable

    def _run_in_pieces(self, arrays: Sequence[Array]) -> dict[str, Array]:
        batch = len(arrays[0])
        results = [np.empty((batch, *o.shape[1:]), o.dtype) for o in self._piece(1).outputs]
        for size, starts in pieces(batch):
            instance = self._piece(size)
            for start in starts:
                check_deadline()
                for own, array in zip(instance.inputs, arrays):
                    own[...] = array[start : start + size]
                instance.run()
                for own, result in zip(instance.outputs, results):
                    result[start : start + size] = own
        return dict(zip(self._names, results))

    def _piece(self, size: int) -> Instance:
        if size not in self._pieces:
            program = self._executor.engine.program(self._entry, self._shapes(size))
            self._pieces[size] = self._executor.new_instance(program)
        return self._pieces[size]

    def _shapes(self, batch: int) -> list[Shape]:
        return [(batch, *port.shape[1:]) for port in self._entry.inputs]

    @functools.cached_property
    def _is_separable(self) -> bool:
        engine = self._executor.engine
        try:
            trials = [engine.blueprint(self._entry, self._shapes(batch)) for batch in TRIAL_SIZES]
        except Error:
            return False
        return engine.backend.name == "native" and separates_samples(*trials)

    def _expect(self, instance: Instance | Leg) -> None:
        if instance is not self._instance:
            self._instance = None
            self._is_direct = isinstance(instance, Leg) or instance.is_small
            self._run = instance.finish if isinstance(instance, Leg) else instance.run
            self._input_count = len(instance.inputs)
            self._inputs = [(i, own, own.dtype, own.shape) for i, own in enumerate(instance.inputs)]
            ports = enumerate(self._entry.inputs)
            self._strings = [(i, instance.inputs[i], p) for i, p in ports if p.dtype.hasobject]
            self._outputs = list(zip(self._names, instance.outputs))
            self._instance = instance


def _joined(parts: Sequence[Array]) -> Array:
    try:
        return np.concatenate([np.atleast_1d(part) for part in parts])
    except ValueError:
        raise InputError("the samples' outputs differ in shape; run one at a time") from None
