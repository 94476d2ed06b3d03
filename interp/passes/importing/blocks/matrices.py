"""Matrix products."""

import functools
import string

from interp.errors import ModelError, UnsupportedError
from interp.passes.importing.blocks.movement import expand, reshape
from interp.passes.importing.blocks.reductions import reduce
from interp.passes.importing.blocks.sizes import product
from interp.passes.importing.value import Value, op

_Term = tuple[Value, str]


def dense(x: Value, weights: Value, bias: Value | None = None) -> Value:
    """The weights are (outputs, inputs), and the bias is a vector."""
    if x.rank == 1:
        return dense(x.unsqueeze(0), weights, bias).squeeze(0)
    signature = (*x.signature[:-1], weights.signature[0])
    if weights.twins or 0 in weights.signature or not _is_stored(weights):
        y = op("BATCH_MATMUL", x, weights, adj_y=True, signature=signature)
        return y if bias is None else y + bias
    return op("FULLY_CONNECTED", x, weights, bias, keep_num_dims=x.rank > 2, signature=signature)


def matmul(a: Value, b: Value) -> Value:
    """As in numpy."""
    if b.rank == 1:
        return dense(a, b.unsqueeze(0)).squeeze(-1)
    if b.rank == 2:
        return dense(a, b.transpose(1, 0))
    if a.rank == 1:
        return matmul(a.unsqueeze(0), b).squeeze(-2)
    return op("BATCH_MATMUL", a, b)


def einsum(equation: str, operands: list[Value]) -> Value:
    labels, result = _parse(equation, [operand.rank for operand in operands])
    if any(len(set(each)) < len(each) for each in labels):
        raise UnsupportedError("a diagonal is not supported")
    terms = list(zip(operands, labels))

    def joined(left: _Term, position: int) -> _Term:
        return _contract(left, terms[position], result + "".join(labels[position + 1 :]))

    x, found = _summed(functools.reduce(joined, range(1, len(terms)), terms[0]), result)
    return x.transpose(*map(found.index, result))


def _is_stored(weights: Value) -> bool:
    """Whether they are constant, or are dequantised from constants."""
    if weights.kind not in ("TRANSPOSE", "DEQUANTIZE"):
        return weights.is_constant
    return _is_stored(weights.operands[0])


def _parse(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """Each operand's labels and the result's, with digits for the axes of an ellipsis."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    widths = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    ellipsis = string.digits[: max(widths)]
    labels = [term.replace("...", ellipsis[len(ellipsis) - n :]) for term, n in zip(terms, widths)]
    if list(map(len, labels)) != ranks:
        raise ModelError(f"the equation {equation!r} does not suit operands of the ranks {ranks}")
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    return labels, result.replace("...", ellipsis)


def _summed(term: _Term, wanted: str) -> _Term:
    x, labels = term
    axes = [axis for axis, label in enumerate(labels) if label not in wanted]
    return reduce("SUM", x, axes, keep=False), "".join(c for c in labels if c in wanted)


def _contract(left: _Term, right: _Term, wanted: str) -> _Term:
    (a, a_labels), (b, b_labels) = (
        _summed(left, wanted + right[1]),
        _summed(right, wanted + left[1]),
    )
    batch = [c for c in a_labels if c in b_labels and c in wanted]
    depth = [c for c in a_labels if c in b_labels and c not in wanted]
    rows = [c for c in a_labels if c not in b_labels]
    columns = [c for c in b_labels if c not in a_labels]
    a = a.transpose(*map(a_labels.index, batch + rows + depth))
    b = b.transpose(*map(b_labels.index, batch + columns + depth))
    first, count = len(batch), len(depth)
    if count:  # an axis that is summed over broadcasts too
        a, b = expand(a, b.sizes[-count:]), expand(b, a.sizes[-count:])
    free = [x.sizes[first : x.rank - count] for x in (a, b)]
    matrices = [
        reshape(x, [*x.sizes[:first], product(sizes), product(x.sizes[x.rank - count :])])
        for x, sizes in zip((a, b), free)
    ]
    y = op("BATCH_MATMUL", *matrices, adj_y=True)
    return reshape(y, [*y.sizes[:first], *free[0], *free[1]]), "".join(batch + rows + columns)
