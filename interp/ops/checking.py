"""The check of a whole model at load, which also finds each tensor's shape and dynamic axes."""

import contextlib
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from interp.errors import Error, LimitError, ModelError, UnsupportedError
from interp.ir import DType, Graph, Module, Operation, Shape, Tensor
from interp.limits import check_memory, current_limits
from interp.ops.custom import load_installed
from interp.ops.node import NeedsData
from interp.ops.plan import Plan
from interp.ops.planning import Bindings, bind_inputs, plan_operation
from interp.ops.registry import find_operator, operator_of

# What a dynamic axis grows by in the probe: more than any stride or block could hide.
_PROBE_GROWTH = 256


def check_module(module: Module) -> None:
    """Refuse what cannot run, naming every unsupported operator at once."""
    kinds = Counter(operation.kind for graph in module.graphs for operation in graph.operations)
    load_installed(kinds)
    missing = [
        f"{ascii(kind)[1:-1]} ({n}x)" for kind, n in kinds.items() if not find_operator(kind)
    ]
    if missing:
        raise UnsupportedError(f"unsupported operators: {', '.join(sorted(missing))}")
    entries = {module.main, *(signature.graph for signature in module.signatures)}
    for graph in module.graphs:
        infer_shapes(graph, inputs_are_sure=graph in entries)


def infer_shapes(graph: Graph, inputs_are_sure: bool = True) -> None:
    """Check each operation, and correct the shape and dynamic axes of its outputs in place.

    A called subgraph gets its inputs' shapes from its caller, so those are not sure.
    """
    inference = ShapeInference(inputs_are_sure)
    for tensor in graph.inputs:
        inference.add_input(tensor)
    for operation in graph.operations:
        inference.add(operation)


def _check_sizes(tensors: list[Tensor], role: str, operation: Operation | None = None) -> None:
    """Even an empty tensor must not be vast along its other axes, since plans have tables."""
    limit = current_limits().memory_bytes
    for tensor in tensors:
        if (size := math.prod(filter(None, tensor.shape)) * tensor.dtype.itemsize) > limit:
            place = f"{operation.label}: " if operation else ""
            check_memory(
                size, f"{place}the bytes of {role} {tensor.name!r} of shape {tensor.shape}"
            )


class ShapeInference:
    """Runs `prepare` with the placeholder sizes, and again with every dynamic axis grown.

    An axis whose size differs between the two is dynamic. So each operator has one shape rule,
    over plain integers.
    """

    def __init__(self, inputs_are_sure: bool = True) -> None:
        self._placeholder: Bindings = {}
        self._grown: Bindings = {}
        self._unknown: set[Tensor] = set()
        # A batch of 1 suits any model. A placeholder for a height or a length may not.
        self._placeholders_fit = inputs_are_sure

    def add_input(self, tensor: Tensor) -> None:
        _check_sizes([tensor], "input")
        if tensor.dynamic_axes:
            self._placeholders_fit &= tensor.dynamic_axes == {0}
            shape = _grown_along(tensor.dynamic_axes, tensor.shape)
            self._grown[tensor] = replace(tensor, shape=shape)

    def add(self, operation: Operation) -> None:
        _check_sizes(operation.operands, "operand", operation)
        # Old files leave some quantised outputs at the schema's default type, and LiteRT runs them.
        if any(tensor.quantization and tensor.dtype == np.float32 for tensor in operation.outputs):
            for tensor, dtype in zip(operation.outputs, self.planned_dtypes(operation)):
                tensor.dtype = dtype
        if self._unknown.isdisjoint(operation.operands) and self._plan(operation):
            _check_sizes(operation.outputs, "output", operation)
            if not self._grown.keys().isdisjoint(operation.operands):
                self._probe(operation)
                self._probe_clamps(operation)
            return
        operator_of(operation).check(operation)
        for tensor in operation.outputs:
            if not tensor.is_variable:
                self._unknown.add(tensor)
                if tensor.shape_is_known:
                    tensor.guessed_axes = tensor.dynamic_axes
                tensor.dynamic_axes = frozenset(range(tensor.rank))

    def bindings_for(self, operation: Operation) -> Bindings:
        """What is known of the operands at the placeholder sizes."""
        return {tensor: self._placeholder.get(tensor, tensor) for tensor in operation.operands}

    def planned_dtypes(self, operation: Operation) -> list[DType]:
        """The outputs' dtypes. A fault gives none: adding the operation finds it again."""
        with contextlib.suppress(NeedsData, ModelError):
            plan = operator_of(operation).prepare(
                bind_inputs(operation, self.bindings_for(operation))
            )
            if isinstance(plan, Plan):
                return [dtype for _, dtype in plan.outputs]
        return []

    def _plan(self, operation: Operation) -> bool:
        try:
            if plan_operation(operation, self._placeholder) is None:
                return False
        except ModelError as error:
            if self._placeholders_fit or isinstance(error, UnsupportedError | LimitError):
                raise
            return False
        for tensor in operation.outputs:
            twin = self._placeholder[tensor]
            marked = tensor.dynamic_axes if tensor.guessed_axes is None else tensor.guessed_axes
            declared = marked if tensor.rank == twin.rank else frozenset()
            tensor.shape, tensor.guessed_axes = twin.shape, None
            trusted = declared if self._follows_dynamic_input(operation) else frozenset()
            tensor.dynamic_axes = twin.dynamic_axes = trusted
        return True

    def _follows_dynamic_input(self, operation: Operation) -> bool:
        return any(tensor in self._grown or tensor.dynamic_axes for tensor in operation.operands)

    def _probe(self, operation: Operation) -> None:
        for tensor in operation.outputs:
            self._grown.pop(tensor, None)
        plain = self.bindings_for(operation)
        grown = {tensor: self._grown[tensor] for tensor in plain if tensor in self._grown}
        if self._mark_changes(operation, plain | grown):
            return
        # It may need sizes that divide evenly, or work with one size only on some of the axes.
        axes = frozenset().union(*(tensor.dynamic_axes for tensor in plain))
        if not self._mark_changes(operation, _multiplied(plain, axes)) and len(axes) > 1:
            for axis in sorted(axes, reverse=True):
                self._mark_changes(operation, _multiplied(plain, frozenset({axis})))

    def _probe_clamps(self, operation: Operation) -> None:
        """A slice such as `[:2]` hides any growth, and still follows an axis that shrinks."""
        given = max(len(tensor.dynamic_axes) for tensor in operation.operands)
        if all(len(tensor.dynamic_axes) >= given for tensor in operation.outputs):
            return
        bindings = self.bindings_for(operation)
        for tensor in bindings:
            if bindings[tensor].data is None:  # with 1 on each dynamic axis
                bindings[tensor] = replace(tensor, shape=tuple(map(abs, tensor.shape_signature)))
        with contextlib.suppress(Error):
            plan_operation(operation, bindings)
        for tensor in operation.outputs:
            shrunk, grown = bindings.get(tensor), self._grown.get(tensor)
            if shrunk and grown and grown.data is None:
                sizes = enumerate(zip(shrunk.shape, tensor.shape, grown.shape))
                hidden = {axis for axis, (small, n, large) in sizes if small != n == large}
                tensor.dynamic_axes |= hidden
                grown.shape = _grown_along(hidden, grown.shape)  # so that what follows changes too

    def _mark_changes(self, operation: Operation, bindings: Bindings) -> bool:
        """Plan with these operands, and mark the axes that change. False if they do not fit."""
        try:
            plan_operation(operation, bindings)
        except LimitError:
            raise
        except Error:
            return False
        for tensor in operation.outputs:
            grown = bindings.get(tensor)
            if grown is not None and grown.rank == tensor.rank:
                if grown.data is None and (earlier := self._grown.get(tensor)):
                    grown.shape = tuple(map(max, grown.shape, earlier.shape))
                self._grown[tensor] = grown
                sizes = enumerate(zip(tensor.shape, grown.shape))
                tensor.dynamic_axes |= {axis for axis, (small, large) in sizes if small != large}
        return True


def _grown_along(axes: Collection[int], shape: Shape) -> Shape:
    return tuple(n + _PROBE_GROWTH * (axis in axes) for axis, n in enumerate(shape))


def _multiplied(bindings: Bindings, axes: frozenset[int]) -> Bindings:
    """With a multiple of the size on whichever of `axes` are dynamic."""
    multiplied = dict(bindings)
    for tensor, twin in bindings.items():
        if twin.data is None and (chosen := axes & tensor.dynamic_axes):
            shape = (n + n * _PROBE_GROWTH * (axis in chosen) for axis, n in enumerate(twin.shape))
            multiplied[tensor] = replace(twin, shape=tuple(shape))
    return multiplied
