"""Keep weights at half their width where fetching them takes longer than multiplying by them."""

from dataclasses import replace

import numpy as np

from interp.codegen.emit.types import FLOAT16, INT8
from interp.codegen.kernels.layers.contraction import Contraction
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.tile import Halving
from interp.codegen.lowering.layers.parts import Part
from interp.codegen.lowering.site import Site
from interp.ir import Array

_MOST_PIXELS = 64  # with more, widening a weight for each tile costs more than the bytes save
_WIDENING_FEATURES = frozenset({"f16c", "neon"})


def with_halved_weights(site: Site, part: Part, kernel: Contraction, rows: int) -> Contraction:
    """The same kernel, unless halving pays for that many rows and loses no bit."""
    target, size = site.target, part.weights.size * kernel.product.weight.itemsize
    is_far = size > (target.level1_bytes if site.has_cold_weights else target.level2_bytes)
    pays = is_far and rows * kernel.output.columns <= _MOST_PIXELS
    halve = {Product.FLOATS: _as_float16, Product.PAIRS: _as_bytes}.get(kernel.product)
    if not (pays and halve and target.features & _WIDENING_FEATURES):
        return kernel
    halving = site.packed(("halving", part.channels), lambda: halve(part.weights))
    return replace(kernel, halving=halving)


@np.errstate(all="ignore")
def _as_float16(weights: Array) -> Halving | None:
    # The first channel rules out most layers, at no cost.
    fits = all((some.astype(FLOAT16) == some).all() for some in (weights[0], weights))
    return Halving(FLOAT16) if fits else None


def _as_bytes(weights: Array) -> Halving | None:
    least, most = int(weights.min(initial=0)), int(weights.max(initial=0))  # zeros pad a run
    offset = min(least + 128, 0) + max(most - 127, 0)
    return Halving(INT8, offset) if most - least < 256 else None
