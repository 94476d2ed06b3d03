"""Lower lookups in quantised tables: gather the stored rows and their scales, and then convert."""

import numpy as np

from cker.affine import dequantize
from cker.types import Array
from interp.codegen.emit.types import NotNative
from interp.codegen.launch import Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tracer import Tracer
from interp.ir import Tensor
from interp.ops.gather import DequantizedRows


@lowers(DequantizedRows)
def lower_dequantized_rows(site: Site, plan: DequantizedRows) -> list[Launch]:
    (ids, table), output = site.operation.operands, site.output
    tracer, source = Tracer(site, like=output), plan.source
    shape, blocks = source.scale.shape, source.scale.shape[-1]
    has_blocks = table.rank == 2 and shape[0] == table.shape[0] and table.shape[1] % blocks == 0
    block_size = table.quantization.block_size if table.quantization else 0
    if source.scale.size != shape[0] and not (has_blocks and blocks * block_size == table.shape[1]):
        raise NotNative("scales along another axis")
    if shape[0] not in (1, table.shape[0]):
        raise NotNative("blocks of rows")

    def gathered(values: Term) -> Term:
        rows = tracer.reshape(values, (table.shape[0], blocks, -1))
        return tracer.take(rows, Term.of(ids), axis=0)

    def of_each_block(name: str, values: Array) -> Term | np.generic:
        if (values == values.flat[0]).all():
            return values.reshape(-1)[0]  # type: ignore[no-any-return]
        return gathered(Term.of(site.packed(name, lambda: Tensor.constant(name, values))))

    scale, zero = of_each_block("scales", source.scale), of_each_block("zeros", source.zero_point)
    stored = gathered(Term.of(table)).view(plan.stored)
    real = dequantize(stored, source=source._replace(scale=scale, zero_point=zero))
    tracer.write(real, tracer.reshape(Term.of(output), real.shape))
    return tracer.launches
