"""Lower normalisations: one pass over x for its statistics, and a map that applies them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cker.arithmetic import add, multiply
from cker.normalization import inverse_deviation, standardize
from cker.strided import View
from interp.codegen.emit.types import FLOAT32, FLOAT64
from interp.codegen.kernels.folds import Statistics
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.chains import is_link, plan_chain
from interp.codegen.lowering.map import map_launch
from interp.codegen.lowering.reduce import fold_launches
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, temporary
from interp.codegen.lowering.strided import Strided
from interp.ir import Operation, Shape, Tensor
from interp.ops.normalization import Normalize, Parameter
from interp.ops.plan import Elementwise, Formula
from interp.ops.planning import Step

# A row of this many elements outweighs the map's work between rows.
_LONG_ROW = 256


class _Call(NamedTuple):
    formula: Formula
    operands: Sequence[_Term]


type _Term = Strided | _Call


@lowers(Normalize)
def lower_normalize(site: Site, plan: Normalize) -> list[Launch]:
    x = site.input(0)
    shape = site.output.shape
    tail = site.fuse(lambda s: is_link(s, site.target) and s.operation.outputs[0].shape == shape)
    maps = _Maps(site, plan)
    centre, gain, offset = maps.stored_terms(*plan.stored) if plan.stored else maps.measured_terms()
    gamma, beta = (each and maps.parameter(each) for each in (plan.gamma, plan.beta))
    if maps.pixels > 1:
        folded = centre, _affine(gain, gamma, None), _affine(offset, gamma, beta)
        (centre, gain, offset), gamma, beta = map(maps.table, folded), None, None
    y = _affine(_Call(Formula(standardize), [maps.whole(x), centre, gain, offset]), gamma, beta)
    if plan.activation:
        y = _Call(plan.activation, [y])
    output = tail[-1].operation.outputs[0] if tail else site.output
    maps.evaluate(y, maps.whole(output), tail)
    return maps.launches


class _Maps:
    """Collects launches. Views have x's axes, and before the last one an axis of `pixels`.

    With few channels, the terms are tabulated for several pixels, which makes the rows long.
    """

    def __init__(self, site: Site, plan: Normalize) -> None:
        self.launches: list[Launch] = []
        self._site, self._plan, self._x = site, plan, site.input(0)
        shape, rank = self._x.shape, self._x.rank
        self._statistics_shape = (1,) * (rank - len(plan.statistics_shape)) + plan.statistics_shape
        if site.output.shape != shape:  # the parameters have more samples than x
            self._statistics_shape = site.output.shape[:1] + self._statistics_shape[1:]
        self.pixels = 1
        if plan.grouping.positions > 1 and self._statistics_shape[-2:] == (1, shape[-1]):
            most = row_lanes(_LONG_ROW // shape[-1] + 1, _LONG_ROW)
            self.pixels = 1 if rank - 2 in self._x.dynamic_axes else math.gcd(shape[-2], most)

    def whole(self, tensor: Tensor) -> Strided:
        return self._broadcast(tensor, tensor.shape)

    def parameter(self, parameter: Parameter) -> Strided:
        return self._broadcast(self._site.input(parameter.position), parameter.shape)

    def stored_terms(self, mean: Parameter, variance: Parameter) -> Sequence[_Term]:
        formula = Formula.of(inverse_deviation, epsilon=self._plan.epsilon)
        gain: _Term = _Call(formula, [self.parameter(variance)])
        zero = self.whole(constant(np.zeros(1, FLOAT32)).tensor)
        return self.parameter(mean), gain if self.pixels > 1 else self.table(gain), zero

    def measured_terms(self) -> Sequence[_Term]:
        plan, target = self._plan, self._site.target
        count, size = plan.grouping.samples * plan.grouping.groups, math.prod(plan.statistics_shape)
        fold = Statistics("add", (FLOAT32,), (FLOAT64,) * 3, plan.centred, plan.epsilon)
        terms = self._temporary((3, count))
        planes = [At(terms, plane * count) for plane in range(3)]
        self.launches += fold_launches(target, fold, self._x, plan.grouping, (1, 3), planes)
        if size > count:
            spread = View.dense((3 * count, size // count))
            source = Strided(terms, spread._replace(strides=(1, 0)))
            terms = self._temporary((3, size))
            self.launches.append(map_launch(target, [source], Strided(terms, spread)))
        return [self._broadcast(terms, plan.statistics_shape, plane * size) for plane in range(3)]

    def table(self, term: _Term) -> Strided:
        """Evaluate a term that varies no more than the statistics do."""
        *outer, channels = self._statistics_shape
        view = View.dense((*outer, self.pixels, channels))
        table = self._temporary(view.shape)
        self.evaluate(term, Strided(table, view))
        return Strided(table, view.broadcast_to(self.whole(self._x).view.shape))

    def evaluate(self, term: _Term, output: Strided, tail: Sequence[Step] = ()) -> None:
        """The `tail` reads the term's value as the site's output."""
        steps: list[Step] = []
        sources: dict[Tensor, Strided] = {}

        def add_steps(term: _Term, result: Tensor) -> Tensor:
            if isinstance(term, Strided):
                sources[result] = term
            else:
                operands = [add_steps(operand, temporary((), FLOAT32)) for operand in term.operands]
                operation = Operation("", [*operands], [result])
                steps.append(Step(operation, Elementwise((), term.formula), operation))
            return result

        add_steps(term, self._site.output)
        chain, inputs, tables = plan_chain([*steps, *tail], list(sources))
        found = (sources.get(tensor) or self.whole(tensor) for tensor in inputs)
        read = [Strided(tensor, view._replace(shape=output.view.shape)) for tensor, view in found]
        self.launches.append(map_launch(self._site.target, read, output, chain, tables))

    def _broadcast(self, tensor: Tensor, shape: Shape, offset: int = 0) -> Strided:
        spread = View.dense(shape).broadcast_to(self._site.output.shape)
        (*outer, channels), (*strides, step), _ = spread
        pixel_stride = strides[-1] if strides else 0
        if self.pixels > 1:
            outer[-1], strides[-1] = outer[-1] // self.pixels, pixel_stride * self.pixels
        view = View((*outer, self.pixels, channels), (*strides, pixel_stride, step), offset)
        return Strided(tensor, view)

    def _temporary(self, shape: Shape) -> Tensor:
        return temporary(shape, FLOAT32, like=self._x)


def _affine(term: _Term, gamma: Strided | None, beta: Strided | None) -> _Term:
    if gamma:
        term = _Call(Formula(multiply), [term, gamma])
    return _Call(Formula(add), [term, beta]) if beta else term
