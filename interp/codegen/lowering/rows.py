"""Lower softmax and the other functions of a row."""

from interp.codegen.kernels.kernel import Kernel
from interp.codegen.kernels.row_map import RowMap, ShortRowMap
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.kernels.softmax import FloatSoftmax
from interp.codegen.launch import At, Launch, Sweep
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, static_size
from interp.ops.rows import MapRows
from interp.ops.softmax import Softmax

_CYCLES_PER_ROW = 30
_CYCLES_PER_VECTOR = 20
_LONGEST_SHORT_ROW = 4


@lowers(Softmax)
def lower_softmax(site: Site, plan: Softmax) -> list[Launch]:
    return [_launch(site, FloatSoftmax(plan.beta, _lanes(site)), 8)]


@lowers(MapRows)
def lower_map_rows(site: Site, plan: MapRows) -> list[Launch]:
    x, y, table, lanes = site.input(0), site.output, constant(plan.table), site.target.lanes
    length = x.shape[-1]
    if length > _LONGEST_SHORT_ROW or static_size(x) < lanes * length:
        kernel = RowMap(plan.function, x.dtype, y.dtype, _lanes(site), lanes)
        return [_launch(site, kernel, _CYCLES_PER_VECTOR, table)]
    rows, across = x.size // length, ShortRowMap(plan.function, x.dtype, y.dtype, lanes, length)
    tasks, cycles_per_task = -(-rows // lanes), _CYCLES_PER_ROW + _CYCLES_PER_VECTOR * length
    return [Launch(across, (At(x), At(y), rows, table), tasks, tasks * cycles_per_task)]


def _lanes(site: Site) -> int:
    return row_lanes(site.output.shape[-1], site.target.lanes)


def _launch(site: Site, kernel: Kernel, cycles_per_vector: int, *tables: At) -> Launch:
    x, y = site.input(0), site.output
    length = x.shape[-1]
    rows = x.size // length
    cycles = rows * (_CYCLES_PER_ROW + cycles_per_vector * length / _lanes(site))
    sweeps = tuple(Sweep.over_rows(tensor, x.size, length, rows, 1) for tensor in (y, x))
    return Launch(kernel, (At(x), At(y), length, *tables), rows, cycles, sweeps=sweeps)
