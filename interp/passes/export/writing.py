"""Spell the operations that a file format lacks with those that it has."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from interp.ir import Graph, Operation, Shape, Tensor
from interp.ops.registry import operator_of
from interp.passes.draft import Draft
from interp.passes.editor import Editor
from interp.passes.matching import Match, rule
from interp.passes.rewriter import Rewriter
from interp.passes.rules.arithmetic import is_safe_shift
from interp.passes.rules.common import (
    NORMALIZATIONS,
    activation_of,
    is_expressible,
    merged_size,
    option,
    reshape,
    values,
)
from interp.passes.rules.composites import composite_of


@rule("y = SWISH(x, beta=%beta)", needs_shapes=False)
def decompose_swish(m: Match) -> Tensor:
    _check(m.root)
    argument = m.x if m.beta == 1 else m.op("MUL", m.x, float(m.beta))
    return m.op("MUL", m.x, m.op("LOGISTIC", argument))


@rule("y = INSTANCE_NORM(x, gamma?, beta?, ...) | RMS_NORM(x, gamma?, ...)")
def complete_circle_operands(m: Match) -> Tensor | None:
    """Circle's builtins take a vector for each parameter, and none may be left out."""
    is_instance = m.root.kind == "INSTANCE_NORM"
    axis = 1 if is_instance and m.x.rank == 3 else m.x.rank - 1
    count, given = m.x.shape_signature[axis], [m.gamma, m.beta][: 1 + is_instance]
    if _is_circle_builtin(m.root) or count < 1 or any(m.root.inputs[len(given) + 1 :]):
        return None
    vectors = []
    for parameter, neutral in zip(given, (1.0, 0.0)):
        parameter = parameter or m.constant(neutral)
        if parameter.is_constant and parameter.size == 1:
            parameter = m.constant(np.full(count, values(parameter).item()))
        along = parameter.rank == 1 or parameter.shape[axis - m.x.rank :][:1] == (count,)
        if parameter.dynamic_axes or parameter.size != count or not along:
            return None
        vectors.append(reshape(m, parameter, (count,)))
    return m.rebuild(m.y, m.x, *vectors)


def spares_circle_builtins(name: str, operations: Sequence[Operation]) -> bool:
    """A veto, for files that can hold these operations as they are."""
    spelled_out = name in ("decompose_normalizations", "wrap_normalizations")
    return spelled_out and _is_circle_builtin(operations[0])


def decompose_normalizations(rewriter: Rewriter) -> None:
    _offer_each(rewriter, _decomposed)


def wrap_normalizations(rewriter: Rewriter) -> None:
    """Make each a STABLEHLO_COMPOSITE, which we read back whole and LiteRT runs decomposed."""
    _offer_each(rewriter, _wrapped)


def _offer_each(rewriter: Rewriter, build: Callable[[Draft], list[Tensor]]) -> None:
    for operation in rewriter.editor.graph.operations:
        if operation.kind in NORMALIZATIONS.split("|") and rewriter.allows([operation]):
            rewriter.offer(Draft([operation], operation.outputs, rewriter.editor), build)


def _check(operation: Operation) -> None:
    """Where only a run can tell the shapes, nothing has looked at its options or ranks yet."""
    operator_of(operation).prepare(operation)


def _is_circle_builtin(norm: Operation) -> bool:
    count = {"INSTANCE_NORM": 3, "RMS_NORM": 2}.get(norm.kind)
    present = len(norm.operands) == count and all(norm.inputs[:count])
    return present and all(parameter.rank == 1 for parameter in norm.operands[1:])


def _wrapped(draft: Draft) -> list[Tensor]:
    [norm] = draft.operations
    _check(norm)
    inputs = [tensor and replace(tensor, data=None) for tensor in norm.inputs]
    inner = replace(norm, inputs=inputs, outputs=[replace(tensor) for tensor in norm.outputs])
    graph = Graph(norm.kind.lower(), inner.operands, list(inner.outputs), [inner])
    Rewriter(Editor(graph)).sweep(decompose_normalizations)
    composite = composite_of(replace(norm, outputs=[replace(t) for t in norm.outputs]), graph)
    draft.new_operations.append(composite)
    return composite.outputs


def _decomposed(draft: Draft) -> list[Tensor]:
    [norm] = draft.operations
    _check(norm)
    if norm.kind == "BATCH_NORM":
        return _batch_norm(draft, norm)
    x, (gamma, beta) = norm.operands[0], [*norm.inputs, None, None][1:3]
    channels = x.rank - 1
    if norm.kind == "GROUP_NORM":
        channels = option(norm, "axis") % x.rank
        y = _group_standardized(draft, x, channels)
    elif norm.kind == "INSTANCE_NORM":
        channels, axes = (3, (1, 2)) if x.rank == 4 else (1, (2,))
        y = _standardized(draft, x, axes)
    elif norm.kind == "LAYER_NORM":
        y = _standardized(draft, x, tuple(range(option(norm, "axis") % x.rank, x.rank)))
    else:
        power = draft.op("MEAN", draft.op("SQUARE", x), [channels], keep_dims=True)
        y = draft.op("MUL", x, _inverse_deviation(draft, power))
    gamma, beta = (_along(draft, channels, t) if t and t.rank == 1 else t for t in (gamma, beta))
    y = _scaled_and_shifted(draft, y, gamma, beta)
    activation = activation_of(norm)
    if activation == "TANH":
        return [draft.op("TANH", y)]
    if activation != "NONE":  # so this is an INSTANCE_NORM, whose last step is a MUL or an ADD
        draft.new_operations[-1].options["fused_activation_function"] = activation
    return [y]


def _batch_norm(draft: Draft, norm: Operation) -> list[Tensor]:
    x = norm.operands[0]
    axis = option(norm, "axis") % x.rank
    given = [tensor and _along(draft, axis, tensor) for tensor in [*norm.inputs, *[None] * 4][1:5]]
    mean, variance, scale, shift = given
    running = []
    if mean and variance and not option(norm, "training"):
        inverse = _inverse_deviation(draft, variance)
        y = _with_stored_statistics(draft, mean, _scaled_and_shifted(draft, inverse, scale), shift)
    else:
        centred, *batch = _moments(draft, x, tuple(i for i in range(x.rank) if i != axis))
        inverse = _inverse_deviation(draft, batch[1])
        y = _scaled_and_shifted(draft, draft.op("MUL", centred, inverse), scale, shift)
        momentum = float(option(norm, "momentum"))
        for old, new in zip((mean, variance), batch) if len(norm.outputs) > 2 else ():
            kept, added = draft.op("MUL", old, momentum), draft.op("MUL", new, 1 - momentum)
            running.append(draft.op("ADD", kept, added))
    statistics = [*running, inverse][: len(norm.outputs) - 1]
    return [y, *(reshape(draft, each, (x.shape[axis],)) for each in statistics)]


def _with_stored_statistics(
    draft: Draft, mean: Tensor, scale: Tensor, shift: Tensor | None
) -> Tensor:
    """x * scale + (shift - mean * scale), unless that would lose a large mean's digits."""
    x = draft.operations[0].operands[0]
    if mean.is_constant and scale.is_constant:
        offset = draft.op("MUL", mean, scale)
        if is_safe_shift(values(offset)):
            return _scaled_and_shifted(draft, x, scale, draft.op("SUB", shift or 0.0, offset))
    return _scaled_and_shifted(draft, draft.op("SUB", x, mean), scale, shift)


def _group_standardized(draft: Draft, x: Tensor, channels: int) -> Tensor:
    groups, signature = option(draft.operations[0], "groups"), x.shape_signature
    members = x.shape[channels] // groups
    positions = merged_size([n for axis, n in enumerate(signature) if axis not in (0, channels)])
    rest, axes = (
        ((groups, members, positions), (2, 3))
        if channels == 1
        else ((positions, groups, members), (1, 3))
    )
    if is_expressible(signature):
        grouped = reshape(draft, x, (signature[0], *rest))
        return reshape(draft, _standardized(draft, grouped, axes), signature)
    shape = draft.op("SHAPE", x, like=draft.constant(0), out_type=np.dtype(np.int32))
    target = draft.op("CONCATENATION", draft.op("SLICE", shape, [0], [1]), rest, axis=0)
    return draft.op("RESHAPE", _standardized(draft, draft.op("RESHAPE", x, target), axes), shape)


def _moments(draft: Draft, x: Tensor, axes: Shape) -> tuple[Tensor, Tensor, Tensor]:
    """The centred values, the mean and the variance."""
    mean_of = partial(draft.op, "MEAN", keep_dims=True)
    mean = mean_of(x, np.array(axes, np.int32))
    centred = draft.op("SUB", x, mean)
    return centred, mean, mean_of(draft.op("SQUARE", centred), np.array(axes, np.int32))


def _standardized(draft: Draft, x: Tensor, axes: Shape) -> Tensor:
    centred, _, variance = _moments(draft, x, axes)
    return draft.op("MUL", centred, _inverse_deviation(draft, variance))


def _inverse_deviation(draft: Draft, variance: Tensor) -> Tensor:
    epsilon = float(option(draft.operations[0], "epsilon"))
    return draft.op("RSQRT", draft.op("ADD", variance, epsilon))


def _scaled_and_shifted(
    draft: Draft, y: Tensor, scale: Tensor | None, shift: Tensor | None = None
) -> Tensor:
    y = draft.op("MUL", y, scale) if scale else y
    return draft.op("ADD", y, shift) if shift else y


def _along(draft: Draft, axis: int, vector: Tensor) -> Tensor:
    """The vector in the shape that broadcasts along one axis of the normalised tensor."""
    later_axes = draft.outputs[0].rank - 1 - axis
    return reshape(draft, vector, (merged_size(vector.shape_signature), *[1] * later_axes))
