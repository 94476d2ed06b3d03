"""TensorFlow's fused batch normalisation, which a converter leaves in when it is training."""

import math
from dataclasses import dataclass

import numpy as np

from cker.normalization import running_average
from interp.ir import TensorType
from interp.ops.custom_options import real_option
from interp.ops.elementwise import matching_inputs
from interp.ops.node import Node
from interp.ops.normalization import Grouping, Normalize, Parameter, channel_shape
from interp.ops.plan import Arrays, Plan
from interp.ops.registry import operator

_ROLES = ("input", "scale", "shift", "mean", "variance")
_CHANNEL_AXES = {"NHWC": 3, "NCHW": 1, "NDHWC": 4, "NCDHW": 1}


@dataclass(frozen=True, eq=False)
class FusedBatchNorm(Plan):
    """Outputs y, the new running mean and variance, those that y used, and an unused scalar."""

    normalize: Normalize
    momentum: float
    variance_gain: float
    """Bessel's correction, which the running variance has and the one that y uses does not."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        statistics = self.normalize.statistics(inputs)
        self.normalize.apply(statistics, inputs, outputs[0])
        mean, variance = (values.ravel() for values in statistics)
        running = [mean, variance * self.variance_gain]
        if self.momentum:
            running = [running_average(*pair, self.momentum) for pair in zip(inputs[3:], running)]
        for output, values in zip(outputs[1:], [*running, mean, variance, 0]):
            output[...] = values


@operator(
    *(f"CUSTOM:FlexFusedBatchNorm{version}" for version in ("", "V2", "V3")),
    inputs=_ROLES,
    outputs=(5, 6),
    types=(np.float32,),
    options={
        "epsilon": 1e-4,
        "exponential_avg_factor": 1.0,
        "data_format": "NHWC",
        "is_training": True,
    },
)
def prepare_fused_batch_norm(node: Node) -> Plan:
    x, *vectors = matching_inputs(node, *_ROLES)
    layout, training = str(node.options["data_format"]), bool(node.options["is_training"])
    if layout not in _CHANNEL_AXES:
        raise node.unsupported(f"the data format {layout!r} is not supported")
    axis, shape = _CHANNEL_AXES[layout], node.expect_rank(x, len(layout))
    momentum = 1 - real_option(node, "exponential_avg_factor") if training else 0
    # The old statistics may be empty where nothing reads them.
    for vector in vectors[:2] if training and not momentum else vectors:
        node.expect_shape(vector, (shape[axis],))
    scale, shift, mean, variance = (Parameter(i, channel_shape(x, axis)) for i in range(1, 5))
    grouping = Grouping(1, math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
    normalize = Normalize(
        (x.type,),
        grouping=grouping,
        statistics_shape=scale.shape,
        epsilon=real_option(node, "epsilon", low=0),
        gamma=scale,
        beta=shift,
        stored=None if training else (mean, variance),
    )
    count = grouping.positions * grouping.members
    outputs = (x.type, *[vectors[0].type] * 4, TensorType((), x.dtype))[: len(node.outputs)]
    return FusedBatchNorm(
        outputs, normalize, momentum, count / max(count - 1, 1) if training else 1
    )
