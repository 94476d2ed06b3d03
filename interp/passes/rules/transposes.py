"""Cancel the TRANSPOSEs that converters put around operators that want another layout."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from interp.ir import Operation, Tensor
from interp.passes.draft import Draft
from interp.passes.editor import same_storage
from interp.passes.matching import Match, rule
from interp.passes.rewriter import Rewriter
from interp.passes.rules.common import integers, is_expressible, padded_to, reshape, values
from interp.passes.rules.permutations import (
    Permutation,
    Permuted,
    arranged,
    data_positions,
    inverse,
    moves_elements,
    permute,
)
from interp.passes.stages import runs_in


def transpose(draft: Draft, x: Tensor, order: Permutation) -> Tensor:
    """`x` with its axes in this order, made with as little as will do."""
    x = reshape(draft, x, padded_to(len(order), x.shape_signature))
    producer = draft.editor.producers.get(x)
    if producer and (earlier := _permutation_of(producer)):
        x, order = producer.operands[0], arranged(earlier, order)
    signature = arranged(x.shape_signature, order)
    if order == tuple(range(len(order))):
        return x
    if is_expressible(signature) and not moves_elements(order, signature):
        return reshape(draft, x, signature)
    return draft.op("TRANSPOSE", x, order)


@runs_in("simplify", "layout", "clean_up")
@rule("y = TRANSPOSE(TRANSPOSE(x, *), *)", shared=True)
def merge_transposes(m: Match) -> Tensor | None:
    outer, inner = map(_permutation_of, m.operations)
    return transpose(m, m.root.operands[0], outer) if outer and inner else None


@runs_in("simplify", "layout", "clean_up")
@rule("y = TRANSPOSE(x, *)")
def transpose_to_reshape(m: Match) -> Tensor | None:
    """Moving axes of size 1 moves no element."""
    order, signature = _permutation_of(m.root), m.y.shape_signature
    if not order or moves_elements(order, signature) or not is_expressible(signature):
        return None
    return transpose(m, m.x, order)


@runs_in("layout")
@rule("""
    padded = PAD|MIRROR_PAD(x, amounts: const, ...)
    y = TRANSPOSE(padded, *)
""")
def transpose_before_padding(m: Match) -> Tensor | None:
    """There is less to move, and the padding comes next to the convolution that can absorb it."""
    order = _permutation_of(m.root)
    if not order:
        return None
    return m.rebuild(m.padded, transpose(m, m.x, order), values(m.amounts)[list(order)])


@runs_in("layout")
def sink_transposes(rewriter: Rewriter) -> None:
    """Carry each TRANSPOSE down past all that can work on the stored tensor instead.

    Sinking one step at a time cannot tell whether it will pay. So whole regions are planned first,
    and a region is rewritten only if fewer elements are transposed afterwards.
    """
    operations = rewriter.editor.graph.operations
    if not any(operation.kind == "TRANSPOSE" for operation in operations):
        return
    regions = _Regions(rewriter)
    for operation in operations:
        regions.add(operation)
    for operation, permutation, permuted in regions.profitable_members():
        if operation in rewriter.editor.positions:
            draft = Draft([operation], operation.outputs, rewriter.editor)
            rewriter.offer(draft, partial(_on_stored_tensors, permutation, permuted))


class _Regions:
    """Connected operations that could work on stored tensors, and what each region would save."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._editor = rewriter.editor
        self._permutations: dict[Tensor, Permutation] = {}
        # The permutation of each member's data, and its new form. A TRANSPOSE has none: it goes.
        self._members: dict[Operation, tuple[Permutation, Permuted | None]] = {}
        self._parents: dict[Operation, Operation] = {}
        # The tensors that would be transposed for a reader, to what order, and on whose account.
        self._costs: dict[tuple[Tensor, Permutation | None], Operation] = {}

    def add(self, operation: Operation) -> None:
        arriving = [x for x in operation.operands if x in self._permutations]
        if not (arriving or operation.kind == "TRANSPOSE"):
            return
        is_free = self._editor.knows_shapes(operation) and self._rewriter.allows([operation])
        output = self._plan(operation, arriving) if is_free else None
        if output is None:
            self._restore(arriving)
            return
        self._parents[operation] = operation
        for tensor in arriving:
            self._parents[self._region(self._editor.producers[tensor])] = operation
        if output != tuple(sorted(output)):
            self._permutations.update(dict.fromkeys(operation.outputs, output))

    def profitable_members(self) -> list[tuple[Operation, Permutation, Permuted | None]]:
        self._restore(self._editor.outputs & self._permutations.keys())
        savings: Counter[Operation] = Counter()
        for operation, (permutation, permuted) in self._members.items():
            output = operation.outputs[0]
            if permuted is None and moves_elements(permutation, output.shape_signature):
                savings[self._region(operation)] += output.size
        for (tensor, _), payer in self._costs.items():
            savings[self._region(payer)] -= tensor.size
        members = self._members.items()
        return [(member, *how) for member, how in members if savings[self._region(member)] > 0]

    def _plan(self, operation: Operation, arriving: list[Tensor]) -> Permutation | None:
        """Make it a member if it can be one, and return the permutation of its outputs."""
        if own := _permutation_of(operation):
            self._members[operation] = own, None
            return arranged(self._permutations[arriving[0]], own) if arriving else own
        data = [x for i in data_positions(operation) if (x := operation.inputs[i])]
        if not arriving or not set(arriving) <= set(data):
            return None
        leader = max(arriving, key=lambda x: (self._is_moved(x), x.rank, x.size))
        wanted = self._permutations[leader]
        costs = {(x, wanted): operation for x in data if self._differs(x, wanted)}
        permuted = permute(operation, wanted)
        # Where only unit axes have moved, nothing is left to save, so nothing may be spent.
        if permuted is None or (costs and not self._is_moved(leader)):
            return None
        self._members[operation] = wanted, permuted
        self._costs.update(costs.items())
        return permuted.output

    def _restore(self, tensors: Iterable[Tensor]) -> None:
        """Count the cost of giving these to a reader in the order that the model has."""
        for tensor in filter(self._is_moved, tensors):
            self._costs[tensor, None] = self._editor.producers[tensor]

    def _is_moved(self, x: Tensor) -> bool:
        return moves_elements(self._permutations[x], x.shape_signature)

    def _differs(self, x: Tensor, wanted: Permutation) -> bool:
        """Whether `x` is not at hand stored as `wanted` says."""
        found = self._permutations.get(x, tuple(range(x.rank)))
        found = (*range(len(wanted) - x.rank), *(axis + len(wanted) - x.rank for axis in found))
        order, signature = inverse(wanted), padded_to(len(wanted), x.shape_signature)
        return not x.is_constant and moves_elements(
            arranged(found, order), arranged(signature, order)
        )

    def _region(self, operation: Operation) -> Operation:
        """The member that stands for its region, as in union-find."""
        parents = self._parents
        while parents[operation] is not operation:
            parents[operation] = parents[parents[operation]]
            operation = parents[operation]
        return operation


def _on_stored_tensors(
    permutation: Permutation, permuted: Permuted | None, draft: Draft
) -> list[Tensor] | None:
    [operation] = draft.operations
    if permuted is None:
        source = draft.editor.producers.get(operation.operands[0])
        follows_another = source and _permutation_of(source)
        return [transpose(draft, operation.operands[0], permutation)] if follows_another else None
    inputs = {**dict(enumerate(operation.inputs)), **permuted.settings}
    for position in data_positions(operation):
        x = operation.operands[position]
        if x.rank > 0:
            inputs[position] = transpose(draft, x, inverse(permutation))
    if permuted.kind:
        outputs = [draft.op(permuted.kind, *inputs.values(), like=operation.outputs[0])]
    else:
        outputs = draft.copy(operation, *inputs.values(), **permuted.options)
    return [transpose(draft, output, permuted.output) for output in outputs]


def _permutation_of(operation: Operation) -> Permutation | None:
    """None unless it is a TRANSPOSE by a constant that leaves the quantisation alone."""
    if operation.kind != "TRANSPOSE":
        return None
    (x, order), [y] = operation.operands, operation.outputs
    per_tensor = x.quantization is None or x.quantization.per_tensor
    if not (order.is_constant and per_tensor and same_storage(x, y) and x.shape_is_known):
        return None
    return tuple(axis % x.rank for axis in integers(order))
