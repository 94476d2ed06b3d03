"""Lower the searches that find a number of results that depends on data."""

from interp.codegen.emit.types import FLOAT16, INT32, NotNative
from interp.codegen.kernels.search import FindDistinct, FindNonzero
from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.map import fill_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, temporary
from interp.ops.search import Distinct, Nonzero


@lowers(Distinct)
def lower_distinct(site: Site, plan: Distinct) -> list[Launch]:
    x, outputs = site.input(0), site.operation.outputs
    if x.dtype == FLOAT16 or x.size >= 1 << 31:
        raise NotNative("half precision, or places beyond 32 bits")
    # The table is never more than half full, nor larger than the dtype's values can fill.
    bits = min((x.size - 1).bit_length(), 8 * x.dtype.itemsize) + 1
    table = temporary((1 << bits,), INT32, like=x)
    arguments: tuple[Argument, ...] = (At(x), x.size, At(table), bits, *map(At, outputs))
    find = Launch(FindDistinct(x.dtype, outputs[1].dtype), arguments, 1, 10 * x.size)
    return [fill_launch(site.target, table, -1), find]


@lowers(Nonzero)
def lower_nonzero(site: Site, plan: Nonzero) -> list[Launch]:
    x = site.input(0)
    if x.dtype == FLOAT16:
        raise NotNative(x.dtype)
    arguments: tuple[Argument, ...] = (At(x), *map(At, site.operation.outputs), *x.shape)
    return [Launch(FindNonzero(x.dtype, x.rank), arguments, 1, x.size * (1 + x.rank))]
