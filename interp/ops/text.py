"""Operators that turn text into features."""

import math
from functools import partial

import numpy as np

from cker import text
from interp.ir import Array, TensorType
from interp.ir.tensor import STRING
from interp.limits import current_limits
from interp.ops.node import Node
from interp.ops.plan import Arrays, Context, Deferred, Plan, Traced
from interp.ops.registry import operator

_LONGEST_GRAM = 64  # words
_BYTES_PER_GRAM = 64


@operator(
    "SKIP_GRAM",
    inputs=("input",),
    types=(STRING,),
    options={"ngram_size": 0, "max_skip_size": 0, "include_all_ngrams": False},
)
def prepare_skip_gram(node: Node) -> Deferred:
    """Only the first string is read."""
    node.expect_dtype(node.output, STRING)
    size, max_skip = node.options["ngram_size"], node.options["max_skip_size"]
    if not (1 <= size <= _LONGEST_GRAM and max_skip >= 0):
        raise node.error(f"cannot make grams of {size} words that skip {max_skip}")
    if node.input("input").size == 0:
        raise node.mismatch(node.input("input"), "a sentence", "an empty tensor")
    shorter_too = node.options["include_all_ngrams"]
    limits, patterns = current_limits(), (max_skip + 1) ** (size - 1)

    def run(_: Context, inputs: Arrays) -> list[Array]:
        words = inputs[0].item(0).split()
        if len(words) * patterns * _BYTES_PER_GRAM > limits.memory_bytes:
            # A short sentence has fewer ways to pick words than there are patterns of skips.
            picks = sum(math.comb(len(words), length + 1) for length in range(size))
            grams = min(len(words) * patterns, picks)
            limits.check("memory_bytes", grams * _BYTES_PER_GRAM, "the output of SKIP_GRAM")
        return [text.skip_grams(words, size, max_skip, shorter_too)]

    return Deferred(run)


@operator(
    "LSH_PROJECTION",
    inputs=("seeds", "input", "weights?"),
    types=(np.float32,),
    options={"type": "UNKNOWN"},
)
def prepare_lsh_projection(node: Node) -> Plan:
    seeds, items, weights = node.input("seeds"), node.input("input"), node.optional("weights")
    functions, bits = node.expect_rank(seeds, 2)
    if bits > 32:
        raise node.mismatch(seeds, "at most 32 bits", bits)
    if items.rank == 0 or items.size == 0:
        raise node.mismatch(items, "one item or more", f"shape {items.shape}")
    if weights is not None:
        node.expect_dtype(weights, np.float32)
        node.expect_shape(weights, items.shape[:1])
    if node.options["type"] not in ("DENSE", "SPARSE"):
        raise node.unsupported(f"the type {node.options['type']!r} is not supported")
    dense = node.options["type"] == "DENSE"
    signs = TensorType((seeds.size if dense else functions,), np.dtype(np.int32))
    return Traced((signs,), partial(text.project, dense=dense))
