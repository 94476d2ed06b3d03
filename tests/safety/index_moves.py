"""The moves whose addresses come from data."""

import numpy as np

from tests.safety.growth import CHANNELS


def _indices(g, shape, bound):
    """Constant or computed, and each below `bound`, which may differ along the last axis."""
    dtype = g.pick(np.int32, np.int32, np.int64)
    bound = np.asarray(bound, dtype)
    if g.chance(0.3):
        return g.constant(g.rng.integers(bound, size=shape, dtype=dtype))
    indices = g.op("FLOOR_MOD", g.fresh(shape, dtype), bound)
    g.tensors.remove(indices)
    return indices


def _least_shape(g, x):
    return np.min([x.shape, *g.shapes_of(x)], axis=0).astype(int).tolist()


def gather(g, x):
    g.require(x.rank)
    axis, shape = g.below(x.rank), g.pick((), (g.pick(*CHANNELS),), (2, 3))
    g.op("GATHER", x, _indices(g, shape, _least_shape(g, x)[axis]), axis=axis)


def gather_nd(g, x):
    g.require(x.rank)
    bounds = _least_shape(g, x)[: 1 + g.below(x.rank)]
    g.op("GATHER_ND", x, _indices(g, (g.pick(*CHANNELS), len(bounds)), bounds))


def scatter_nd(g, x):
    g.require(x.rank)
    outer = 1 + g.below(x.rank)
    bounds = [1 + g.below(9) for _ in range(g.pick(1, 2))]
    indices = _indices(g, (*x.shape[:outer], len(bounds)), bounds)
    shape = np.array([*bounds, *x.shape[outer:]], indices.dtype)
    g.op("SCATTER_ND", indices, x, shape, dtype=x.dtype, quantization=x.quantization)


def segments(g, x):
    g.require(x.rank)
    count = 1 + g.below(6)
    ids = _indices(g, x.shape[: 1 + g.below(x.rank)], count)
    kind = f"UNSORTED_SEGMENT_{g.pick('SUM', 'SUM', 'MAX', 'MIN')}"
    results = g.op(kind, x, ids, count)
    if not kind.endswith("SUM"):  # an empty segment holds the type's extreme, which would swamp all
        g.tensors.remove(results)
        g.op("MAXIMUM", g.op("MINIMUM", results, x.dtype.type(2)), x.dtype.type(-2))


def top_k(g, x):
    g.require_exact(x)
    g.require(x.rank)
    g.multi_op("TOPK_V2", 2, x, 1 + g.below(_least_shape(g, x)[-1]))


def one_hot(g, x):
    g.require(x.rank and x.dtype == np.float32)
    depth = x.shape[-1]
    mask = g.op(
        "ONE_HOT", _indices(g, x.shape[:-1], depth + 1), depth, 1.0, 0.5, dtype="f4", axis=-1
    )
    g.op("MUL", x, mask)


def reverse_sequences(g, x):
    g.require(x.rank >= 2)
    batch_dim, seq_dim = g.rng.permutation(x.rank)[:2].tolist()
    lengths = _indices(g, (x.shape[batch_dim],), _least_shape(g, x)[seq_dim] + 1)
    g.op("REVERSE_SEQUENCE", x, lengths, batch_dim=batch_dim, seq_dim=seq_dim)


def overwrite(g, x):
    g.require(x.rank)
    patch = g.fresh([1 + g.below(n) for n in _least_shape(g, x)], x.dtype, x.quantization)
    corner = g.pick(g.fresh, g.weights)((x.rank,), np.int32)
    g.op("DYNAMIC_UPDATE_SLICE", x, patch, corner)


INDEX_MOVES = dict.fromkeys(
    [gather, gather_nd, scatter_nd, segments, top_k, one_hot, reverse_sequences, overwrite], 0.7
)
