"""PyTorch's in-place operators, such as `relu_`, where nothing can tell that they are in place."""

from collections import Counter

from interp.errors import UnsupportedError
from interp.ir import Graph, Tensor
from interp.passes.importing.registry import may_give_view
from interp.passes.importing.translator import reads


def remove_mutation(graph: Graph) -> None:
    """Give each the kind of its pure twin, unless the old value's memory is read afterwards."""
    owners: dict[Tensor, Tensor] = {}  # whose memory each view shares
    last_reads = {tensor: i for i, node in enumerate(graph.operations) for tensor in reads(node)}
    last_reads |= dict.fromkeys(graph.outputs, len(graph.operations))
    needed_until: dict[Tensor, int] = {}  # for the memory of each result so far
    refused: Counter[str] = Counter()
    for position, node in enumerate(graph.operations):
        in_place = node.kind.endswith("_") and not node.kind.endswith("__")
        if node.operands and (in_place or may_give_view(node.kind)):
            owner = owners.get(node.operands[0], node.operands[0])
            owners.update(dict.fromkeys(node.outputs, owner))
            if in_place and needed_until.get(owner, len(graph.operations)) > position:
                refused[ascii(node.kind)[1:-1]] += 1
        if in_place:
            node.kind = node.kind.removesuffix("_")
        for tensor in node.outputs:
            owner = owners.get(tensor, tensor)
            if owner is tensor or owner in needed_until:
                needed_until[owner] = max(needed_until.get(owner, 0), last_reads.get(tensor, 0))
    if refused:
        names = ", ".join(f"{kind} ({count}x)" for kind, count in sorted(refused.items()))
        raise UnsupportedError(
            f"cannot import {names}: what they change is visible elsewhere;"
            " call run_decompositions() on the program before saving it"
        )
