"""Lower recurrent operators: one contraction feeds all the time steps, and one launch runs them."""

import functools
import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, NamedTuple

from cker.recurrent import Dense, GruCell, IntegerSvdfCell, SvdfCell
from cker.strided import View
from interp.codegen.kernels.svdf import WeighMemory
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.map import map_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.repeat import repeated
from interp.codegen.lowering.site import Site, constant, constant_data, temporary
from interp.codegen.lowering.strided import Strided
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tracer import Tracer
from interp.ir import Tensor
from interp.ops.recurrent.basic_lstm import BasicLstm
from interp.ops.recurrent.gru import Gru
from interp.ops.recurrent.plan import Cell, Recurrence, Sweep


class _State(Term):
    """A state, which takes the value that a cell assigns it at the end of the step."""

    def __init__(self, tracer: Tracer, tensor: Tensor, batch: int) -> None:
        super().__init__((batch, tensor.size // batch), tensor.dtype)
        self.stored = Term.of(tensor, View.dense(self.shape)).stored
        self._tracer = tracer
        self._next: Term | None = None

    def __setitem__(self, everything: EllipsisType, value: Term) -> None:
        self._tracer.tensor(value)
        self._next = value

    def commit(self) -> None:
        if self._next is not None:
            self._tracer.write(self._next, self)


class _Turn(NamedTuple):
    """The launches of one time step, which serve every length of sequence."""

    fed: Tensor
    launches: list[Launch]
    result: Tensor


@lowers(Recurrence)
def lower_recurrence(site: Site, plan: Recurrence) -> list[Launch]:
    launches = []
    for sweep, direction in zip(plan.sweeps, (1, -1)):
        launches += _sweep(site, sweep, direction, plan.time_major)
    return launches


@lowers(Gru)
def lower_gru(site: Site, plan: Gru) -> list[Launch]:
    (x, *constants, start), output = site.operation.inputs, site.output
    assert x and start
    layer, cell = plan.layers(*(tensor and constant_data(tensor) for tensor in constants))
    tracer, state = Tracer(site, like=x), temporary(output.shape[1:], output.dtype)
    fed = tracer.tensor(tracer.dense("feed", layer, Term.of(x)))
    tracer.write(Term.of(start, View.dense(start.shape[-2:])), Term.of(state))
    turn = _trace_turn(site, 1, cell, temporary(fed.shape[1:], fed.dtype), [state])
    results = Strided(output, View.dense(output.shape).broadcast_to((x.shape[0], *state.shape)))
    return tracer.launches + _over_time(site, turn, Strided(fed, View.dense(fed.shape)), results)


@lowers(BasicLstm)
def lower_basic_lstm(site: Site, plan: BasicLstm) -> list[Launch]:
    tracer, (x, hidden, _, _, cell) = Tracer(site, like=site.output), site.operation.operands
    layer = functools.partial(tracer.dense, "gates", plan.layer)
    results = plan.results(layer, Term.of(x), Term.of(hidden), Term.of(cell), tracer)
    for result, output in zip(results, site.operation.outputs):
        tracer.write(result, Term.of(output))
    for state, output in zip((hidden, cell), site.operation.outputs):
        if state.is_variable:
            tracer.write(Term.of(output), Term.of(state))
    return tracer.launches


def _sweep(site: Site, sweep: Sweep, direction: int, time_major: bool) -> list[Launch]:
    tracer, output = Tracer(site, like=site.input(0)), site.operation.outputs[min(direction, 0)]
    feeds = (
        tracer.dense((direction, number), layer, Term.of(site.input(position)))
        for number, (position, layer) in enumerate(sweep.feeds)
    )
    fed = tracer.tensor(functools.reduce(operator.add, feeds))
    read, written = (_by_time(tensor, time_major, direction) for tensor in (fed, output))
    first = 0 if direction > 0 else output.shape[-1] - sweep.units
    results = Strided(output, written.take(2, range(first, first + sweep.units)))
    sums, states = temporary(read.shape[1:], fed.dtype), list(map(site.input, sweep.states))
    turn = site.packed(
        ("turn", direction), lambda: _trace_turn(site, direction, sweep.cell, sums, states)
    )
    return tracer.launches + _over_time(site, turn, Strided(fed, read), results)


def _by_time(sequence: Tensor, time_major: bool, direction: int) -> View:
    if sequence.rank == 2:
        return View.dense((1, *sequence.shape))
    view = View.dense(sequence.shape).transpose((0, 1, 2) if time_major else (1, 0, 2))
    return view.take(0, range(view.shape[0])[::direction])


def _over_time(site: Site, turn: _Turn, fed: Strided, results: Strided) -> list[Launch]:
    """Both views are [time, batch, size], in the order of the steps."""
    read, written = (
        Strided(tensor, View(view.shape[1:], view.strides[1:], view.offset))
        for tensor, view in (fed, results)
    )
    body, names = list(turn.launches), {}
    if _starts_densely(read.view):
        names[turn.fed] = fed.tensor
    else:
        body.insert(0, map_launch(site.target, [read], _whole(turn.fed)))
    if _starts_densely(written.view):
        names[turn.result] = results.tensor
    else:
        body.append(map_launch(site.target, [_whole(turn.result)], written))
    strides = {tensor: view.strides[0] for tensor, view in (fed, results)}
    return repeated([launch.renamed(names) for launch in body], fed.view.shape[0], strides)


def _starts_densely(view: View) -> bool:
    batch, size = view.shape
    return not view.offset and (batch == 1 or view.strides[0] == size)


def _whole(tensor: Tensor) -> Strided:
    return Strided(tensor, View.dense(tensor.shape))


def _trace_turn(
    site: Site, direction: int, cell: Cell | GruCell, fed: Tensor, tensors: Sequence[Tensor]
) -> _Turn:
    tracer = Tracer(site)
    states = [_State(tracer, tensor, fed.shape[0]) for tensor in tensors]
    if isinstance(cell, SvdfCell | IntegerSvdfCell):
        y = cell.finish(_weighed(tracer, cell, Term.of(fed), *tensors), tracer)
    else:
        layers: dict[str, Any] = {
            name: functools.partial(tracer.dense, (direction, name), part)
            for name, part in cell._asdict().items()
            if isinstance(part, Dense)
        }
        y = cell._replace(**layers).step(Term.of(fed), *states, xp=tracer)
    result = tracer.tensor(y.astype(site.output.dtype))
    for state in states:
        state.commit()
    return _Turn(fed, tracer.launches, result)


def _weighed(tracer: Tracer, cell: SvdfCell | IntegerSvdfCell, fed: Term, memory: Tensor) -> Term:
    (batch, filters), units = fed.shape, len(cell.time_weights)
    newest = tracer.tensor(cell.newest(fed).astype(memory.dtype))
    sums = temporary((batch, units), cell.time_weights.dtype)
    weights = constant(cell.time_weights.astype(memory.dtype))
    kernel = WeighMemory(memory.dtype, sums.dtype, filters // units, memory.size // newest.size)
    cycles = newest.size * 4 + memory.size / tracer.target.lanes
    arguments = (At(newest), At(memory), weights, At(sums), units)
    tracer.launches.append(Launch(kernel, arguments, batch, cycles))
    return Term.of(sums)
