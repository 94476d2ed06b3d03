"""Lower convolutions of volumes to those of images.

Each output frame is an image's convolution, whose channels are the frames under its taps.
"""

from typing import Any

import numpy as np

from cker.strided import View
from cker.window import Window
from interp.codegen.emit.types import NotNative
from interp.codegen.launch import Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tracer import Tracer
from interp.ir import Tensor, TensorType
from interp.ops.linear import Contraction, Convolution, TransposedConvolution
from interp.ops.plan import MOST_TRACED_TURNS
from interp.ops.volume_convolution import VolumeConvolution


@lowers(VolumeConvolution)
def lower_volume_convolution(site: Site, plan: VolumeConvolution) -> list[Launch]:
    if plan.window.size[0] > MOST_TRACED_TURNS or (
        plan.transposed and plan.window.dilation[1:] != (1, 1)
    ):
        raise NotNative(plan.window)

    position, tracer = 2 if plan.transposed else 0, Tracer(site, like=site.output)
    inputs = enumerate(site.operation.inputs)
    _, weights, bias = plan.operands(
        [None if i == position else t and constant_data(t) for i, t in inputs]
    )
    filters = np.moveaxis(weights, 1, 3).reshape(len(weights), *weights.shape[2:4], -1)
    images = _stacked_frames(tracer, plan, site.input(position))
    results = tracer.layer("frames", _of_images(plan, images), images, filters, bias)
    tracer.deliver(results, site.output)
    return tracer.finish()


def _stacked_frames(tracer: Tracer, plan: VolumeConvolution, x: Tensor) -> Tensor:
    """An image for each output frame. Where a tap meets no frame, its channels are zero."""
    (batch, given, *size, channels), made = x.shape, plan.outputs[0].shape[1]
    taps = plan.window.size[0]
    images = tracer.tensor(tracer.zeros((batch * made, *size, taps * channels), x.dtype))
    stacks = Term.of(images, View.dense((batch, made, *size, taps, channels)))
    order = -1 if plan.transposed else 1
    for offset, *frames in plan.window.axis_taps(0, *(given, made)[::order]):
        written, read = frames[::order]
        tracer.write(Term.of(x)[:, read], stacks[:, written, ..., offset, :])
    return images


def _of_images(plan: VolumeConvolution, images: Tensor) -> Contraction:
    outputs = (TensorType((images.shape[0], *plan.outputs[0].shape[2:]), images.dtype),)
    window = Window(*(field[1:] for field in plan.window))
    fields: dict[str, Any] = {
        "arithmetic": plan.arithmetic,
        "depth": plan.depth,
        "constant_weights": True,
    }
    if plan.transposed:
        return TransposedConvolution(outputs, window, images.shape[1:3], (0, 1, 2), **fields)
    return Convolution(outputs, window, 1, **fields)
