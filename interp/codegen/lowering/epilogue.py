"""Fuse the steps that follow a sum of products into its epilogue, and pack the constants."""

from __future__ import annotations

import numpy as np

from interp.codegen.kernels.epilogue import Epilogue, Extra, Spread
from interp.codegen.launch import At
from interp.codegen.lowering.chains import is_link, plan_chain
from interp.codegen.lowering.finish import Summing
from interp.codegen.lowering.site import Site, constant, constant_data
from interp.ir import Array, Tensor
from interp.ops.planning import Step


class Ending:
    """All that happens to a site's sums. Making one takes over the steps that it can fuse."""

    def __init__(self, site: Site, summing: Summing, samples: Tensor | None = None) -> None:
        self._site = site
        self._summing = summing
        self._samples = samples
        steps = site.fuse(self._accepts)
        self.output = steps[-1].operation.outputs[0] if steps else site.output
        self._chain, (_, *self._extras), self._tables = plan_chain(steps, [site.output])

    def epilogue(self, cell_channels: int) -> Epilogue:
        """For a kernel whose pixels have that many channels."""
        lanes = self._site.target.lanes
        length = -(-(cell_channels + lanes) // lanes) * lanes
        extras = tuple(Extra(tensor.dtype, self._spread(tensor)) for tensor in self._extras)
        return Epilogue(self._summing.finish, length, self._chain, extras)

    def arguments(self, epilogue: Epilogue, channels: range, offset: int = 0) -> list[At]:
        """For a kernel that makes these channels, from this element of the output on."""
        packed = self._site.packed

        def table(values: Array) -> Array:
            return np.resize(
                values.reshape(-1)[channels.start : channels.stop], epilogue.table_length
            )

        def sections() -> At:
            pairs = zip(self._summing.sections, epilogue.finish.sections)
            return constant(np.concatenate([table(a).astype(t).view(np.uint8) for a, t in pairs]))

        arguments = [At(self.output, offset)]
        if epilogue.finish.sections:
            arguments.append(packed(("sections", channels, epilogue.table_length), sections))
        if self._samples:
            arguments.append(At(self._samples))
        for tensor, (_, spread) in zip(self._extras, epilogue.extras):
            if spread is Spread.CHANNELS:
                arguments.append(constant(table(constant_data(tensor))))
            else:
                arguments.append(At(tensor, offset if spread is Spread.ELEMENTS else 0))
        return [*arguments, *self._tables]

    def _accepts(self, step: Step) -> bool:
        shape = self._site.output.shape
        return (
            is_link(step, self._site.target)
            and step.operation.outputs[0].shape == shape
            and all(
                tensor.size == 1
                or tensor.shape == shape
                or (tensor.is_constant and tensor.size == tensor.shape[-1] == shape[-1])
                for tensor in step.operation.operands
            )
        )

    def _spread(self, tensor: Tensor) -> Spread:
        shape = self._site.output.shape
        if tensor.size == 1 and not tensor.dynamic_axes:
            return Spread.SCALAR
        if tensor.is_constant and tensor.size == tensor.shape[-1] == shape[-1]:
            return Spread.CHANNELS
        return Spread.ELEMENTS if tensor.shape == shape else Spread.SCALAR
