"""Fuse the steps that follow a sum of products into its epilogue, and pack the constants."""

from collections.abc import Sequence

import numpy as np

from interp.codegen.kernels.layers.epilogue import Epilogue, Extra, Spread
from interp.codegen.launch import At, Sweep
from interp.codegen.lowering.chains import is_link, plan_chain
from interp.codegen.lowering.layers.finish import Summing
from interp.codegen.lowering.linear_sum import linear_sum
from interp.codegen.lowering.site import Site, constant, constant_data
from interp.ir import Array, Shape, Tensor
from interp.ops.planning import Step


class Ending:
    """All that happens to a site's sums: their finish, and then `steps`, which end in `output`."""

    def __init__(
        self,
        site: Site,
        summing: Summing,
        output: Tensor,
        steps: Sequence[Step] = (),
        samples: Tensor | None = None,
    ) -> None:
        self.summing = summing
        self.output = output
        self._site = site
        self._samples = samples
        self._chain, (_, *self._extras), self._tables = plan_chain(steps, [site.output])
        formulas = {link.formula.function for link in self._chain.links if link.formula}
        if summing.truncating and formulas <= {linear_sum}:
            finish, sections = summing.truncating
            self.summing = summing._replace(finish=finish, sections=sections)

    @classmethod
    def fusing(cls, site: Site, summing: Summing, samples: Tensor | None) -> Ending:
        """Take over all the steps after the site that an epilogue can run."""
        steps = site.fuse(lambda step: _fits_epilogue(step, site))
        return cls(site, summing, (steps or [site.step])[-1].operation.outputs[0], steps, samples)

    def epilogue(self, cell_channels: int) -> Epilogue:
        """For a kernel whose pixels have that many channels."""
        lanes = self._site.target.lanes
        length = -(-(cell_channels + lanes) // lanes) * lanes
        shape = self._site.output.shape
        extras = tuple(Extra(t.dtype, _spread(t, shape) or Spread.SCALAR) for t in self._extras)
        is_shared = self._site.target.is_microcontroller and all(
            (values == values.flat[0]).all() for values in self.summing.sections
        )
        shared_length = 2 * lanes if is_shared else None
        return Epilogue(self.summing.finish, length, self._chain, extras, shared_length)

    def sweeps(self, made: Sweep) -> list[Sweep]:
        """Those of the further inputs that are read in step with the output."""
        return [made._replace(tensor=t) for t in self._extras if t.shape == self.output.shape]

    def arguments(self, epilogue: Epilogue, channels: range, offset: int = 0) -> list[At]:
        """For a kernel that makes these channels, from this element of the output on."""
        packed = self._site.packed

        def table(values: Array, length: int = epilogue.table_length) -> Array:
            return np.resize(values.take(channels, mode="wrap"), length)

        def sections() -> At:
            pairs = zip(self.summing.sections, epilogue.finish.sections)
            tables = [table(values, epilogue.section_length).astype(t) for values, t in pairs]
            return constant(np.concatenate([each.view(np.uint8) for each in tables]))

        arguments = [At(self.output, offset)]
        if epilogue.finish.sections:
            arguments.append(packed((epilogue.finish, channels, epilogue.section_length), sections))
        if self._samples:
            arguments.append(At(self._samples))
        for tensor, (_, spread) in zip(self._extras, epilogue.extras):
            if spread is Spread.CHANNELS:
                arguments.append(constant(table(constant_data(tensor))))
            else:
                arguments.append(At(tensor, offset if spread is Spread.ELEMENTS else 0))
        return [*arguments, *self._tables]


def _fits_epilogue(step: Step, site: Site) -> bool:
    shape = site.output.shape
    return (
        is_link(step, site.target)
        and step.operation.outputs[0].shape == shape
        and all(_spread(tensor, shape) for tensor in step.operation.operands)
    )


def _spread(tensor: Tensor, shape: Shape) -> Spread | None:
    if tensor.is_constant and tensor.size > 1 and tensor.size == tensor.shape[-1] == shape[-1]:
        return Spread.CHANNELS
    if tensor.shape == shape:
        return Spread.ELEMENTS
    return Spread.SCALAR if tensor.size == 1 else None
