"""Lower a `cker` function by running it on terms, so that it alone states the arithmetic.

Elementwise work gathers into chains. A map is launched only where a value has to be in memory.
"""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Literal

import numpy as np

from cker.recurrent import Dense
from cker.reduction import Combination
from cker.strided import View
from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.chain import Chain, Link
from interp.codegen.kernels.expect import ExpectAll
from interp.codegen.kernels.folds import Total
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.chains import can_emit
from interp.codegen.lowering.gather import gather_launch
from interp.codegen.lowering.map import map_launch
from interp.codegen.lowering.reduce import fold_launches
from interp.codegen.lowering.registry import find_lowering
from interp.codegen.lowering.site import Dataflow, Packings, Site, constant, temporary
from interp.codegen.lowering.strided import Strided
from interp.codegen.lowering.terms import Key, Term, as_term, record
from interp.ir import Array, DType, Operation, Shape, Tensor, TensorType
from interp.ops.gather import Gather
from interp.ops.linear import FullyConnected
from interp.ops.plan import Formula, Plan
from interp.ops.planning import Step


class Tracer:
    """The array namespace of terms. It collects the launches that compute them."""

    def __init__(self, site: Site, like: Tensor | None = None) -> None:
        """Temporary tensors are dynamic if `like` is."""
        self.launches: list[Launch] = []
        self.target = site.target
        self._site = site
        self._like = like
        self._temporaries: set[Tensor] = set()
        self._delivered: dict[Tensor, Tensor] = {}

    def __getattr__(self, name: str) -> Callable[..., Term]:
        """Any of numpy's elementwise functions."""
        return functools.partial(record, name)

    def take(
        self,
        table: Array | Term,
        index: Array | Term,
        axis: Literal[0] | None = None,
        mode: Literal["raise", "wrap"] = "raise",
    ) -> Term:
        """Rows of a term along `axis`, where a negative index is an error, or else elements of a
        constant vector, where an index wraps only if the vector's length is a power of two.
        """
        index = as_term(index)
        if isinstance(table, np.ndarray):
            padded = np.resize(table, 1 << (len(table) - 1).bit_length())
            return Term(index.shape, table.dtype, padded, [index])
        data, indices, row = self.tensor(table), self.tensor(index), table.shape[1:]
        rows = self.temporary((*index.shape, *row), table.dtype)
        plan = Gather((rows.type,), 1, 1, table.shape[:1], math.prod(row), indices.size)
        self.launches.append(gather_launch(self.target, plan, data, indices, rows))
        return Term.of(rows)

    def expect(self, holds: Term, message: str) -> None:
        """As `cker.types.expect`."""
        values = self.tensor(holds)
        kernel = ExpectAll(message, row_lanes(values.size, self.target.vector_bytes))
        self.launches.append(
            Launch(kernel, (At(values), values.size), 1, values.size / kernel.lanes)
        )

    def full(self, shape: Shape, value: Term | Array) -> Buffer:
        filled = Buffer(self, self.temporary(shape, value.dtype))
        filled[...] = as_term(value)
        return filled

    def zeros(self, shape: Shape, dtype: DType) -> Buffer:
        return self.full(shape, np.zeros((), dtype))

    def transpose(self, x: Term, axes: Sequence[int]) -> Term:
        tensor, view = x.stored or (self.tensor(x), View.dense(x.shape))
        return Term.of(tensor, view.transpose(axes))

    def reshape(self, x: Term, shape: Shape) -> Term:
        tensor = self.tensor(x)
        rest = tensor.size // abs(math.prod(shape))
        return Term.of(tensor, View.dense([rest if n < 0 else n for n in shape]))

    def sum(self, x: Term, axis: Literal[-1], keepdims: Literal[True]) -> Term:
        return self._reduced("add", x, np.zeros(0, x.dtype).sum().dtype)

    def max(self, x: Term, axis: Literal[-1], keepdims: Literal[True]) -> Term:
        return self._reduced("maximum", x, x.dtype)

    def concatenate(self, parts: Sequence[Term | Array], axis: Literal[-1]) -> Term:
        shape = (*parts[0].shape[:-1], sum(part.shape[-1] for part in parts))
        joined, start = Term.of(self.temporary(shape, parts[0].dtype)), 0
        for part in parts:
            if part.shape[-1]:
                self.write(as_term(part), joined[..., start : start + part.shape[-1]])
            start += part.shape[-1]
        return joined

    def dense(self, name: Hashable, layer: Dense, x: Term) -> Term:
        """As `layer(x)`."""
        output = TensorType((*x.shape[:-1], len(layer.weights)), layer.dtype)
        plan = FullyConnected(
            (output,), arithmetic=layer.arithmetic, depth=x.shape[-1], constant_weights=True
        )
        return self.layer(name, plan, self.tensor(x), layer.weights, layer.bias)

    def layer(self, name: Hashable, plan: Plan, x: Tensor, *constants: Array | None) -> Term:
        """Lower a plan whose other inputs are constant. The name sets it apart within the site."""
        source, packings = self._site.packed(("layer", name), lambda: _unplanned(constants))
        y, lowering = self.temporary(*plan.outputs[0]), find_lowering(type(plan))
        assert lowering
        step = Step(Operation(source.kind, [x, *source.inputs], [y]), plan, source)
        self.launches += lowering(Site(Dataflow([step], [y]), 0, self.target, packings), plan)
        return Term.of(y)

    def deliver(self, term: Term, output: Tensor) -> None:
        """As `write`, in any shape. The output may stand in for a temporary that holds the term."""
        is_whole = math.prod(term.shape) == output.size
        holder = self.tensor(term) if term.stored and term.dtype == output.dtype else None
        if is_whole and holder and holder in self._temporaries and not output.is_variable:
            self._temporaries.remove(holder)
            self._delivered[holder] = output
        else:
            self.write(term, Term.of(output, View.dense(term.shape) if is_whole else None))

    def finish(self) -> list[Launch]:
        """The launches, once every output is delivered."""
        return [launch.renamed(self._delivered) for launch in self.launches]

    def temporary(self, shape: Shape, dtype: DType) -> Tensor:
        tensor = temporary(shape, dtype, self._like)
        if self._like and self._like.rank == len(shape):
            tensor.dynamic_axes = self._like.dynamic_axes
        self._temporaries.add(tensor)
        return tensor

    def tensor(self, term: Term) -> Tensor:
        """A dense tensor that holds the term's value, and nothing else."""
        if term.stored:
            tensor, view = term.stored
            if view == View.dense(view.shape) and view.size == tensor.size:
                return tensor
        tensor = self.temporary(term.shape, term.dtype)
        self.write(term, Term.of(tensor))
        term.stored = Strided(tensor, View.dense(term.shape))
        return tensor

    def write(self, term: Term, destination: Term) -> None:
        """Compute a term into memory that it does not read."""
        assert destination.stored
        sources, computed = self._ordered(term.astype(destination.dtype))
        positions = {id(each): position for position, each in enumerate([*sources, *computed])}
        links, tables = [], []
        for each in computed:
            operands = tuple(positions[id(operand)] for operand in each.operands)
            if isinstance(each.function, np.ndarray):
                links.append(Link(None, operands, each.dtype, len(each.function)))
                tables.append(each.function.view(np.uint8))
            else:
                links.append(Link(self._emittable(each), operands, each.dtype))
        stored = (source.stored for source in sources if source.stored)
        views = [Strided(tensor, view.broadcast_to(destination.shape)) for tensor, view in stored]
        joined = [constant(np.concatenate(tables))] if tables else []
        chain = Chain(tuple(links))
        self.launches.append(map_launch(self.target, views, destination.stored, chain, joined))

    def _ordered(self, result: Term) -> tuple[list[Term], list[Term]]:
        """The terms in memory that `result` follows from, and the others, each after its own."""
        seen: dict[int, Term] = {}

        def visit(term: Term) -> None:
            if id(term) not in seen:
                # What is broadcast is computed once, and not for each element that it meets.
                if not term.stored and term.shape != result.shape:
                    self.tensor(term)
                for operand in () if term.stored else term.operands:
                    visit(operand)
                seen[id(term)] = term

        visit(result)
        terms = seen.values()
        return [term for term in terms if term.stored], [term for term in terms if not term.stored]

    def _emittable(self, term: Term) -> Formula:
        assert isinstance(term.function, Formula)
        if not can_emit(term.function, tuple(x.dtype for x in term.operands), self.target):
            raise NotNative(term.function)
        return term.function

    def _reduced(self, combination: Combination, x: Term, dtype: DType) -> Term:
        y = self.temporary((*x.shape[:-1], 1), dtype)
        source, axes = self.tensor(x.astype(dtype)), (len(x.shape) - 1,)
        fold = Total(combination, (dtype,), (dtype,), None, 0)
        self.launches += fold_launches(self.target, fold, source, x.shape, axes, [At(y)])
        return Term.of(y)


class Buffer(Term):
    """A term in memory. Every assignment to it must come before it is read."""

    def __init__(self, tracer: Tracer, tensor: Tensor) -> None:
        super().__init__(tensor.shape, tensor.dtype)
        self.stored = Term.of(tensor).stored
        self._tracer = tracer

    def __setitem__(self, key: Key | tuple[Key, ...], value: Term) -> None:
        self._tracer.write(value, self[key])


def _unplanned(constants: Sequence[Array | None]) -> tuple[Operation, Packings]:
    """The constants as the inputs of an operation, and a place for their packed forms."""
    inputs = [None if array is None else Tensor.constant("", array) for array in constants]
    return Operation("layer", inputs, []), {}
