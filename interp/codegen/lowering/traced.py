"""Lower a kernel by tracing it, with a kernel in place of each of `cker.primitives`."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal

import numpy as np

from cker.detection import Suppression
from cker.fft import Complex, Transform
from cker.reduction import Combination
from cker.strided import View
from cker.types import Namespace, Operand
from interp.codegen.emit.types import BOOL, FLOAT32, INT32, INT64, NotNative, unsigned_like
from interp.codegen.emit.value import Value, where
from interp.codegen.kernels.cumulative_sum import RunningSum
from interp.codegen.kernels.detection import SelectBoxes
from interp.codegen.kernels.fft import ComplexFft
from interp.codegen.kernels.folds import ordered_bits
from interp.codegen.kernels.kernel import Kernel
from interp.codegen.kernels.reduce import COMBINE
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.kernels.scatter import ScatterRows
from interp.codegen.kernels.search import Bisect, Largest
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.map import copy_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.codegen.lowering.terms import Term, as_term
from interp.codegen.lowering.tracer import Tracer
from interp.codegen.lowering.update_slice import slice_launch
from interp.ir import Array, DType, Shape, Tensor
from interp.ops.plan import Formula, Traced, WideLookup

_LONGEST_FFT = 1 << 16  # the twiddles of each stage take as much memory as a row
_MOST_OPERANDS = 64  # each has code of its own
_LOGICAL: dict[Combination, Combination] = {"add": "maximum", "multiply": "minimum"}


@lowers(Traced)
def lower_traced(site: Site, plan: Traced) -> list[Launch]:
    operation, composer = site.operation, Composer(site, like=site.output)
    if any(tensor.dtype.kind not in "biufc" for tensor in operation.operands):
        raise NotNative("anything but numbers")
    results = plan.results([t and Term.of(t) for t in operation.inputs], xp=composer)
    # The next state follows from the present one, so it cannot be written in place.
    following = composer.tensor(results.pop()) if plan.state else None
    for output, result in zip(operation.outputs, results, strict=True):
        composer.deliver(as_term(result), output)
    if plan.state and following:
        composer.launches.append(copy_launch(site.target, following, plan.state))
    return composer.finish()


@lowers(WideLookup)
def lower_wide_lookup(site: Site, plan: WideLookup) -> list[Launch]:
    tracer, table = Tracer(site, like=site.output), site.packed("table", lambda: plan.table)
    tracer.write(tracer.take(table, Term.of(site.input(0)), mode="wrap"), Term.of(site.output))
    return tracer.launches


class Composer(Tracer):
    """A tracer with the primitives too. For an array, they take a term or a constant."""

    def tensor(self, term: Term | Array) -> Tensor:
        if not math.prod(term.shape):
            raise NotNative("an empty array")
        return super().tensor(as_term(term))

    def write(self, term: Term | Array, destination: Term) -> None:
        if not math.prod(destination.shape):
            raise NotNative("an empty array")
        super().write(as_term(term), destination)

    def broadcast_to(self, x: Term | Array, shape: Shape) -> Term:
        if x.shape == shape:
            return as_term(x)
        return self.strided(x, View.dense(x.shape).broadcast_to(shape))

    def fused(
        self, function: Callable[..., Any], *operands: Term | Array, **parameters: Hashable
    ) -> Term | list[Term]:
        if len(operands) > _MOST_OPERANDS:
            raise NotNative("too many operands")
        formula, terms = Formula.of(function, **parameters), list(map(as_term, operands))
        shape = np.broadcast_shapes(*(x.shape for x in terms))
        sample = formula(*(np.ones(1, x.dtype) for x in terms))
        if not isinstance(sample, list):
            return Term(shape, sample.dtype, formula, terms)
        return [
            Term(shape, each.dtype, Formula.of(_one_result, formula=formula, position=n), terms)
            for n, each in enumerate(sample)
        ]

    def strided(self, x: Term | Array, view: View) -> Term:
        tensor = self.tensor(x)
        assert view.fits(tensor.size)
        return Term.of(tensor, view)

    def pick(self, table: Term | Array, positions: Term | Array) -> Term:
        return self.take(as_term(table), positions, axis=0)

    def slice_at(self, x: Term, starts: Term, shape: Shape) -> Term:
        whole, part = self.tensor(x), self._room(shape, x.dtype)
        tensors = whole, self.tensor(part), self.tensor(starts)
        assert whole.shape == x.shape
        self.launches.append(slice_launch(self.target, *tensors, reads=True))
        return part

    def scatter(
        self,
        base: Term | Array,
        positions: Term | Array,
        rows: Term,
        combination: Combination | None,
    ) -> Term:
        (height, width), count, dtype = base.shape, rows.shape[0], rows.dtype
        if combination and dtype.kind == "f" and dtype.itemsize < 4:
            raise NotNative(dtype)
        if combination and dtype == BOOL:
            combination = _LOGICAL.get(combination, combination)
        stored = dtype if combination else unsigned_like(dtype)
        kernel = ScatterRows(stored, positions.dtype, width, combination and COMBINE[combination])
        result = self.full(base.shape, base)
        cycles = count * (4 + width / self.target.lanes)
        self._launch(kernel, [result, height, positions, count, rows], 1, cycles)
        return result

    def count_up_to(self, rising: Term | Array, values: Term) -> Term:
        (rows, length), count = rising.shape, values.shape[1]
        counts, cycles = self._room(values.shape, INT64), rows * count * 4 * length.bit_length()
        arguments = [rising, length, values, count, counts]
        self._launch(Bisect(values.dtype), arguments, rows, cycles, count)
        return counts

    def largest(self, x: Term, count: int) -> Term:
        rows, length = x.shape
        if x.dtype == np.float64 or length >= 1 << 31:
            raise NotNative("more than 32 bits of rank or of position")
        if x.dtype.kind == "f":
            x = Term(x.shape, INT32, Formula.of(_rank), [x.astype(FLOAT32)])
        values, positions = (self._room((rows, count), dtype) for dtype in (x.dtype, INT32))
        cycles = rows * (length + 10 * count * length.bit_length())
        self._launch(Largest(x.dtype), [x, length, values, positions, count], rows, cycles)
        return positions

    def select_boxes(
        self, suppression: Suppression, scores: Term, corners: Sequence[Term], limit: int
    ) -> Term:
        rows, count = scores.shape
        kernel = SelectBoxes(suppression, row_lanes(count, self.target.lanes))
        selected = self.full((rows, limit), np.array(-1, INT32))
        arguments = [count, limit, scores, self._room(scores.shape, INT32), *corners, selected]
        self._launch(kernel, arguments, rows, rows * limit * count * 8 / kernel.lanes)
        return selected

    def complex_fft(self, transform: Transform, z: Complex) -> Complex:
        *outer, length = shape = z.real.shape
        if length == 1:
            return z
        if length.bit_count() > 1 or length > _LONGEST_FFT:
            raise NotNative("a length that is left to numpy's FFT")
        kernel, rows = ComplexFft(transform, length), math.prod(outer)
        result = Complex(*(self._room(shape, transform.wide) for _ in range(2)))
        cycles = rows * length * length.bit_length() * 4 / self.target.lanes
        self._launch(kernel, [*z, *result, kernel.twiddles()], rows, cycles)
        return result

    def cumsum(self, x: Term, axis: Literal[-1]) -> Term:
        *outer, length = x.shape
        sums, kernel = self._room(x.shape, x.dtype), RunningSum(x.dtype, x.dtype, False, 1)
        self._launch(kernel, [x, sums, length, 1, 1], math.prod(outer), 4 * math.prod(x.shape))
        return sums

    def _room(self, shape: Shape, dtype: DType) -> Term:
        return Term.of(self.temporary(shape, dtype))

    def _launch(
        self, kernel: Kernel, operands: Sequence[Any], tasks: int, cycles: float, blocks: int = 1
    ) -> None:
        if any(not isinstance(x, int) and x.dtype.kind == "c" for x in operands):
            raise NotNative("complex numbers")
        arguments = tuple(x if isinstance(x, int) else At(self.tensor(x)) for x in operands)
        self.launches.append(Launch(kernel, arguments, tasks, cycles, blocks))


def _one_result(*operands: Operand, formula: Formula, position: int, xp: Namespace) -> Operand:
    """LLVM drops the code of the others."""
    return formula(*operands, xp=xp)[position]


def _rank(x: Value, xp: Namespace) -> Value:
    return where(xp.isnan(x), np.iinfo(INT32).min, ordered_bits(x))
