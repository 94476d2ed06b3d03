"""One graph of an interpreter: its tensors by the file's indices, over a session."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from interp.errors import Error, ExecutionError, InputError, ModelError
from interp.ir import Array, DType, Shape, Tensor
from interp.ir.tensor import describe_type
from interp.litert.engines import Engines
from interp.ops.planning import Bindings, plan_stretch
from interp.runtime.executor import Executor
from interp.runtime.inputs import encoded
from interp.runtime.ports import EntryPoint, Port
from interp.runtime.session import Session


class Subgraph:
    def __init__(self, engines: Engines, number: int) -> None:
        self.graph = engines.module.graphs[number]
        self.numeric_inputs: dict[int | None, tuple[Array, DType, Shape]] = {}
        """The buffers of those that have been given a value, with their types."""
        self.steady_session: Session | None = None
        """The session, while `invoke` has nothing to do but run it."""
        self._given: set[int | None] = set()
        self.outputs: dict[int | None, Array] = {}
        """The last run's results."""
        self._engines, self._number = engines, number
        self._input_shapes = {tensor: tensor.shape for tensor in self.graph.inputs}
        self._buffers: dict[int | None, Array] = {}
        self._planned_shapes: dict[Tensor, Shape] = {}
        self._executor: Executor | None = None
        self._session: Session | None = None
        self._results_move = False

    def tensor(self, index: int) -> Tensor:
        count = len(self.graph.file_tensors)
        if not 0 <= index < count:
            raise InputError(f"there is no tensor {index}; the graph has {count}")
        return self.graph.file_tensors[index]

    def shape(self, tensor: Tensor) -> Shape:
        if tensor.index in self.outputs:
            return self.outputs[tensor.index].shape
        return self._input_shapes.get(tensor, self._planned_shapes.get(tensor, tensor.shape))

    def resize(self, tensor: Tensor, shape: Shape) -> None:
        if shape != self._input_shapes[tensor]:
            self._input_shapes[tensor], self._session = shape, None
            self.steady_session = None
            self._buffers.pop(tensor.index, None)
            self.numeric_inputs.pop(tensor.index, None)
            self._given.discard(tensor.index)

    def allocate(self) -> None:
        if self._session is not None:
            return
        try:
            self._session = self._open_session()
        except Error as error:
            raise ExecutionError(str(error)) from error
        self.reset_variables()

    def plan_inner_shapes(self) -> None:
        """The engine's graph is optimised, so the file's own has to be planned to tell them."""
        bindings: Bindings = {t: replace(t, shape=s) for t, s in self._input_shapes.items()}
        if self._session is not None:
            with contextlib.suppress(Error):
                plan_stretch(self.graph.operations, bindings)
            self._planned_shapes |= {tensor: twin.shape for tensor, twin in bindings.items()}

    def invoke(self) -> None:
        session = self._session
        if session is None:
            raise ExecutionError("the tensors are not allocated: call allocate_tensors() first")
        if self._executor is not self._engines.executor:  # another graph's resize replaced it
            session = self._session = self._open_session()
        if len(self._given) < len(self._buffers):
            self._check_inputs_are_set()
        try:
            session.run()
        except (InputError, ModelError) as error:
            raise ExecutionError(str(error)) from error
        if self._results_move or not self.outputs:
            indices = self._engines.output_indices(self._number)
            self.outputs.update((index, session.output(n)) for n, index in enumerate(indices))
        is_alone = all(each.graph is self.graph for each in self._engines.module.signatures)
        self.steady_session = session if is_alone and not self._results_move else None

    def reset_variables(self) -> None:
        """Only the file's variable tensors: LiteRT leaves resource variables alone."""
        if executor := self._engines.executor:
            for tensor in self._engines.graphs[self._number].file_tensors:
                if tensor.is_variable:
                    executor.state.reset_variable(tensor)

    def write(self, tensor: Tensor, value: Any) -> None:
        array = np.asarray(value)
        if tensor.dtype.hasobject and array.dtype.kind in "OSU":
            array = encoded(array, Port.of(tensor))
        if (array.dtype.newbyteorder("="), array.shape) != (tensor.dtype, self.shape(tensor)):
            expected = describe_type(tensor.dtype, self.shape(tensor))
            found = describe_type(array.dtype, array.shape)
            raise InputError(f"cannot set {_label(tensor)}: expected {expected}, found {found}")
        if not (tensor in self._input_shapes or tensor.is_variable):
            raise InputError(f"cannot set {_label(tensor)}: it is neither an input nor a variable")
        self.memory(tensor, to_write=True)[...] = array

    def memory(self, tensor: Tensor, to_write: bool = False) -> Array:
        """The tensor's own array, not a copy."""
        index, executor = tensor.index, self._engines.executor
        if tensor.is_constant:
            return np.asarray(tensor.data)
        if self._session is None or executor is None:
            raise InputError(f"{_label(tensor)} is not allocated: call allocate_tensors() first")
        if index in self._buffers:
            buffer = self._buffers[index]
            if to_write:
                self._given.add(index)
                if not buffer.dtype.hasobject:
                    self.numeric_inputs[index] = (buffer, buffer.dtype, buffer.shape)
            return buffer
        if tensor.is_variable and index is not None:
            return executor.state.variable(self._engines.graphs[self._number].file_tensors[index])
        if index in self.outputs:
            return self.outputs[index]
        if index in self._engines.output_indices(self._number):
            raise InputError(f"{_label(tensor)} has no value yet: call invoke() first")
        raise InputError(f"{_label(tensor)} is not kept: pass experimental_preserve_all_tensors")

    def _open_session(self) -> Session:
        shapes = [self._input_shapes[tensor] for tensor in self.graph.inputs]
        executor = self._engines.admit(self._number, shapes)
        entry = EntryPoint.of(self._engines.graphs[self._number])
        session = Session(executor.engine, entry, state=executor.state)
        for position, (tensor, shape) in enumerate(zip(self.graph.inputs, shapes)):
            if tensor.index not in self._buffers:
                self._buffers[tensor.index] = _zeros(shape, tensor)
            session.set_input(position, self._buffers[tensor.index])
        session.prepare()
        program = executor.engine.program(entry, shapes)
        self._executor, self._results_move = executor, program.deferred is not None
        self._planned_shapes = {
            tensor: program.bindings.get(copy, copy).shape
            for tensor, copy in zip(self.graph.outputs, entry.graph.outputs)
        }
        self.outputs.clear()
        return session

    def _check_inputs_are_set(self) -> None:
        needed = {*self.graph.readers(), *self.graph.outputs}
        for tensor in self.graph.inputs:
            buffer = self._buffers[tensor.index]
            if tensor.index not in self._given and buffer.size and tensor in needed:
                raise ExecutionError(f"{_label(tensor)} is not set: call set_tensor() first")
        self._given.update(self._buffers)


def _zeros(shape: Shape, tensor: Tensor) -> Array:
    return np.full(shape, b"", object) if tensor.dtype.hasobject else np.zeros(shape, tensor.dtype)


def _label(tensor: Tensor) -> str:
    return f"tensor {tensor.index} ({tensor.name!r})"
