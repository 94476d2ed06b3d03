"""Make the image of a program that is native from end to end."""

from collections.abc import Sequence

import numpy as np

from interp.codegen import elf
from interp.codegen.jit import function_name
from interp.ir import Shape, Tensor, TensorType
from interp.runtime.code import object_for
from interp.runtime.engine import Engine
from interp.runtime.image import MOST_BYTES, Image, Region
from interp.runtime.native import NativeBackend, NativeStretch
from interp.runtime.ports import EntryPoint
from interp.runtime.state import State


def make_image(engine: Engine, entry: EntryPoint, shapes: Sequence[Shape]) -> Image | None:
    """None if a run needs numpy, a library's function, large constants or a split of the batch."""
    if not all(port.admits(shape) for port, shape in zip(entry.inputs, shapes)):
        return None
    backend, blueprint = engine.backend, engine.blueprint(entry, shapes)
    stretches = [stage for stage in blueprint.stages if isinstance(stage, NativeStretch)]
    placement = blueprint.placement
    if (
        not isinstance(backend, NativeBackend)
        or blueprint.deferred
        or not 0 < len(stretches) == len(blueprint.stages)
        or any(tensor.dtype.hasobject for tensor in placement.owners)
        or sum(tensor.nbytes for tensor in placement.owners if tensor.is_constant) > MOST_BYTES
    ):
        return None
    definitions = list(dict.fromkeys(each for stretch in stretches for each in stretch.needs()))
    linked = elf.link(object_for(definitions, backend.target))
    if linked is None:
        return None
    code, symbols = linked
    offsets = {each: symbols[function_name(number)] for number, each in enumerate(definitions)}
    arena = Region(TensorType((placement.arena_size,), np.dtype(np.uint8)))
    regions = [arena, *map(_region, placement.owners)]
    jobs = [stretch.job(placement, offsets) for stretch in stretches]
    return Image(entry.inputs, entry.outputs, regions, code, jobs)


def _region(tensor: Tensor) -> Region:
    initial = State().variable(tensor) if tensor.is_variable else tensor.data
    return Region(tensor.type, None if initial is None else initial.tobytes())
