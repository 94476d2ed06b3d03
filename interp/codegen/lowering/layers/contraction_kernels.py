"""Choose the kernel for a part: its algorithm, its tile, its staging and its bands."""

from dataclasses import replace
from typing import NamedTuple

from interp.codegen.emit.types import FLOAT32, INT32
from interp.codegen.kernels.layers.contraction import Contraction, depth_of
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.staging import Stager
from interp.codegen.kernels.layers.wide_tiles import is_wide
from interp.codegen.lowering.layers.epilogue import Ending
from interp.codegen.lowering.layers.halving import with_halved_weights
from interp.codegen.lowering.layers.parts import Part
from interp.codegen.lowering.layers.tiling import Workload, choose_tile, runner_up, streaming_cycles
from interp.codegen.lowering.layers.winograd import winograd_options
from interp.codegen.lowering.site import Site
from interp.codegen.target import Target
from interp.ir import DType

# A dynamic number of rows gets tiles for the least that it can be, and others for many.
_MANY_ROWS = 48
_PIXELS_FOR_COLD_WEIGHTS = 64  # in a band, for each of which they come from memory again
_LEAST_PREFETCHED_BYTES = 64 << 10
_MICROCONTROLLER_STAGING_BYTES = 256


class Choice(NamedTuple):
    kernel: Contraction
    cycles: float
    """For one image."""
    spares: tuple[Contraction, ...]


def choose_kernel(site: Site, part: Part, dtype: DType, ending: Ending) -> Choice:
    """For a source of `dtype`."""
    rows, least = part.output.rows, part.least_rows
    if least is None:
        options = [_direct(site, part, dtype, ending, rows)]
    else:
        layouts = (part.source.pixels, part.output.pixels, part.channels)
        key = (least, layouts, ending.epilogue(len(part.channels)), site.tile_rank)
        options = [*site.packed(key, lambda: _for_any_rows(site, part, dtype, ending, least))]
    options[0] = (with_halved_weights(site, part, options[0][0], least or rows), options[0][1])
    spares = tuple(kernel for kernel, _ in options) if len(options) > 1 else ()
    options += winograd_options(options[0][0], rows, site.target, site.tile_rank)
    usable = (
        (k, cycles * -(-rows // k.strip_rows)) for k, cycles in options if k.strip_rows <= rows
    )
    return Choice(*min(usable, key=lambda option: option[1]), spares)


def _for_any_rows(
    site: Site, part: Part, dtype: DType, ending: Ending, least: int
) -> list[tuple[Contraction, float]]:
    """For a multiple of `least` rows."""
    if least >= _MANY_ROWS // 8:
        return [_direct(site, part, dtype, ending, least)]
    # With the same fold, a row's float sums are the same however many rows come with it.
    many = _direct(site, part, dtype, ending, _MANY_ROWS)
    fold = many[0].tile.fold if ending.summing.product.word == FLOAT32 else None
    return [_direct(site, part, dtype, ending, least, fold), many]


def _direct(
    site: Site, part: Part, dtype: DType, ending: Ending, rows: int, fold: int | None = None
) -> tuple[Contraction, float]:
    """The kernel for an output of that many rows, and the cycles that one of its strips takes."""
    target, summing, output = site.target, ending.summing, part.output.pixels
    product, epilogue = summing.product, ending.epilogue(len(part.channels))
    stager = _stager(part, dtype, product)
    work = Workload(
        product,
        depth_of(part.window, stager.staged if stager else part.source.pixels),
        rows,
        output.columns,
        output.channels,
        epilogue.cost,
        joins_pixels=output.has_dense_rows and not part.sample_rows,
        fold=1 if summing.correction or product is Product.BFLOATS else fold,
    )
    best, cycles = choose_tile(work, target)
    # Integer words may reach past a run, which is safe only within the staging buffer.
    if not stager and product.word == INT32 and work.depth.run % (best.fold * product.group):
        stager = Stager(product, dtype, part.source.pixels, 0, 0, has_row_padding=False)
    kernel = Contraction(
        product=product,
        source=part.source.pixels,
        stager=stager,
        window=part.window,
        output=output,
        tile=runner_up(work, target, site.tile_rank),
        lanes=target.lanes,
        band_strips=1,
        epilogue=epilogue,
        sample_rows=part.sample_rows,
        is_corrected=bool(summing.correction),
        is_wide=is_wide(product, best.fold, target),
    )
    strips = _band_strips(kernel, target)
    if part.least_rows is None:
        strips = min(strips, 1 << (-(-rows // kernel.strip_rows) - 1).bit_length())
    weight_bytes = part.weights.size * product.weight.itemsize
    cycles += streaming_cycles(weight_bytes, target)
    kernel = replace(kernel, band_strips=strips)
    # Without a second tile there is no time to fetch in.
    has_turns = min(kernel.panels, kernel.tiles_per_panel) > 1 and not target.is_microcontroller
    prefetches = has_turns and site.has_cold_weights and weight_bytes >= _LEAST_PREFETCHED_BYTES
    return replace(kernel, prefetches=prefetches), cycles / -(-rows // kernel.strip_rows)


def _stager(part: Part, dtype: DType, product: Product) -> Stager | None:
    window, source, output = part.window, part.source, part.output
    (top, left), sizes = window.padding, (output.rows, output.pixels.columns)
    height, width = ((n - 1) * s + k for n, s, k in zip(sizes, window.stride, window.extent))
    right = max(0, width - left - source.pixels.columns)
    has_row_padding = top > 0 or height > source.rows
    stager = Stager(product, dtype, source.pixels, left, right, has_row_padding, part.mirror)
    return stager if stager.is_padded or dtype != product.operand else None


def _band_strips(kernel: Contraction, target: Target) -> int:
    """A band stays in the first cache if the weights can too. If not, it spreads their cost."""
    weight_bytes = kernel.panels * kernel.panel_words * 4
    fits = weight_bytes <= target.level1_bytes
    budget = target.level1_bytes // 2 if fits else target.level2_bytes // 4
    # Neighbouring bands both stage the rows that their windows share.
    shared_rows = 2 * (kernel.window.extent[0] - 1)
    if target.is_microcontroller and kernel.stager:
        budget, shared_rows = _MICROCONTROLLER_STAGING_BYTES, 0
    row_bytes = kernel.operands.row_stride * kernel.product.operand.itemsize
    rows = (budget // row_bytes - kernel.window.extent[0]) // kernel.window.stride[0] + 1
    if weight_bytes > target.level2_bytes and not target.is_microcontroller:
        rows = max(rows, -(-_PIXELS_FOR_COLD_WEIGHTS // kernel.output.columns))
    return max(1, max(rows, shared_rows) // kernel.tile.rows)
