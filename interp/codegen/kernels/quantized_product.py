"""Multiply down the columns of a matrix, one row after another."""

from dataclasses import dataclass

from cker.reduction import QuantizedProduct
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.kernels.kernel import Arguments, Kernel


@dataclass(frozen=True)
class MultiplyRows(Kernel):
    """It is one task, and a block is `lanes` columns. Arguments: input, output and columns."""

    product: QuantizedProduct
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        product, lanes = self.product, self.lanes
        x, y = arguments.pointer(product.source.dtype), arguments.pointer(product.target.dtype)
        columns = arguments.size()
        with function.loop(*arguments.blocks) as block:
            column = xp.minimum(block.index * lanes, columns - lanes)
            first = product.start((x + column).load(lanes))
            with function.loop(1, columns.constant(product.factors), carried=[first]) as row:
                factor = (x + (columns * row.index + column)).load(lanes)
                row.carried = [product.step(row.carried[0], factor)]
            (y + column).store(product.finish(row.carried[0], xp))
