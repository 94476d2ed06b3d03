"""Lower the parts of a sum of products, whose weights are constant, to launches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cker.summation import Arithmetic
from cker.window import Window
from interp.codegen.emit.types import INT32
from interp.codegen.kernels.layers.contraction import Contraction
from interp.codegen.kernels.layers.finish import Clamped
from interp.codegen.launch import POINT, Argument, At, Launch, Sweep
from interp.codegen.lowering.layers.contraction_kernels import choose_kernel
from interp.codegen.lowering.layers.epilogue import Ending
from interp.codegen.lowering.layers.finish import Summing
from interp.codegen.lowering.layers.operands import Source, source_of
from interp.codegen.lowering.layers.panels import pack
from interp.codegen.lowering.layers.parts import Images, Part
from interp.codegen.lowering.layers.sparse import sparse_launch
from interp.codegen.lowering.site import Site, temporary
from interp.ir import Tensor
from interp.ops.activation import UNBOUNDED


def part_launches(
    site: Site,
    arithmetic: Arithmetic,
    x: Tensor,
    sample: int,
    summing: Summing,
    parts: Sequence[Part],
) -> list[Launch]:
    """A hybrid quantises each `sample` elements of `x` on their own."""
    source = source_of(site, x, arithmetic, summing.product, sample)
    ending = Ending.fusing(site, summing, source.samples)
    launches = list(source.launches)
    for part in parts:
        corrections = None
        if summing.correction:
            corrections = temporary(
                (part.output.batch, part.output.rows, part.output.pixels.columns, 1), INT32
            )
            launches.append(_correction_launch(site, part, source, summing, corrections))
        launches.append(_launch(site, part, source, ending, corrections))
    return launches


def _correction_launch(
    site: Site, part: Part, source: Source, summing: Summing, output: Tensor
) -> Launch:
    """The part's window again, with one output channel whose weights all are the correction."""
    weights = np.full((1, *part.weights.shape[1:]), summing.correction)
    plain = Summing(summing.product, weights, np.zeros(1, INT32), Clamped(INT32, UNBOUNDED))
    part = replace(part, output=Images.dense(*output.shape), weights=weights, channels=range(1))
    return _launch(site, part, source, Ending(site, plain, output))


def _launch(
    site: Site, part: Part, source: Source, ending: Ending, corrections: Tensor | None = None
) -> Launch:
    summing, images, rows = ending.summing, part.output.batch, part.output.rows
    kernel, cycles, spares = choose_kernel(site, part, source.tensor.dtype, ending)
    if part.is_matrix and len(part.channels) == len(summing.weights):
        least, strips = part.least_rows or rows, -(-rows // kernel.strip_rows)
        cycles_per_row = cycles / (strips * kernel.strip_rows if part.least_rows else rows)
        if sparse := sparse_launch(site, source.tensor, ending, rows, least, cycles_per_row):
            return sparse
    initial = summing.initial[part.channels.start : part.channels.stop]
    words = (kernel.product, kernel.halving, kernel.panel_words)
    layout = (words, kernel.depth.runs, kernel.tile[2:])
    arguments: tuple[Argument, ...] = (
        At(source.tensor, part.source.offset),
        part.source.rows,
        part.source.stride,
        source.zero + summing.product.offset(source.tensor.dtype),
        *site.packed((part.channels, layout), lambda: pack(kernel, part.weights, initial)),
        rows,
        part.output.stride,
        *([At(corrections)] if corrections else []),
        *ending.arguments(kernel.epilogue, part.channels, part.output.offset),
    )
    tasks = images * -(-rows // kernel.strip_rows)
    sweeps = _sweeps(part, kernel, source.tensor, ending, corrections)
    return Launch(kernel, arguments, tasks, images * cycles, kernel.panels, spares, sweeps)


def _sweeps(
    part: Part, kernel: Contraction, x: Tensor, ending: Ending, corrections: Tensor | None
) -> tuple[Sweep, ...]:
    output = part.output
    is_whole = output.pixels.is_dense and output.batch * output.stride == ending.output.size
    # A mirrored border reads rows from beyond those that its window spans.
    if not is_whole or part.mirror is not None:
        return ()

    def sweep(tensor: Tensor, images: Images, window: Window = POINT) -> Sweep:
        row_size = images.pixels.row_stride
        return Sweep.over_rows(
            tensor, images.stride, row_size, output.rows, kernel.strip_rows, window
        )

    made = sweep(ending.output, output)
    corrected = [sweep(corrections, Images.dense(*corrections.shape))] if corrections else []
    return (made, sweep(x, part.source, part.window), *ending.sweeps(made), *corrected)
