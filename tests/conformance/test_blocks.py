import numpy as np

from tests.conformance.single import (
    EDGE_SIZES,
    conforms,
    dtypes,
    random_operand,
    refused,
    seeded,
    zeros,
)


@dtypes("float32 int8 uint8 int32 int64")
@seeded
def test_space_and_depth(dtype, rng):
    batch, rows, columns, block, depth = rng.integers(1, 4, 5).tolist()
    image = random_operand(rng, (batch, rows * block, columns * block, depth), dtype)
    conforms("SPACE_TO_DEPTH", image, block_size=block)
    stacked = random_operand(rng, (batch, rows, columns, depth * block * block), dtype)
    conforms("DEPTH_TO_SPACE", stacked, block_size=block)


@dtypes("float32 int8 uint8 int16 int32 int64")
@seeded
def test_space_and_batch(dtype, rng):
    rank, batch, depth = rng.integers(1, 3), rng.integers(1, 3), rng.choice(EDGE_SIZES)
    block, space, before = (rng.integers(low, 6, rank, np.int32) for low in (1, 1, 0))
    after = -(space + before) % block + block * rng.integers(0, 2, rank, np.int32)
    margins = np.stack([before, after], axis=1)
    image = random_operand(rng, (batch, *space.tolist(), depth), dtype)
    conforms("SPACE_TO_BATCH_ND", image, block, margins)
    counts = ((before + space + after) // block).tolist()
    batched = random_operand(rng, (batch * block.prod(), *counts, depth), dtype)
    conforms("BATCH_TO_SPACE_ND", batched, block, margins)


def test_refusals():
    image, none = zeros(1, 4, 4, 3), [[0, 0], [0, 0]]
    refused("do not divide", "SPACE_TO_DEPTH", image, block_size=3)
    refused("do not divide", "SPACE_TO_DEPTH", image, block_size=0)
    refused("do not divide", "DEPTH_TO_SPACE", image, block_size=2)
    refused("do not divide", "SPACE_TO_BATCH_ND", image, [3, 1], none)
    refused("positive sizes", "SPACE_TO_BATCH_ND", image, [0, 1], none)
    refused("do not suit", "BATCH_TO_SPACE_ND", image, [2, 1], none)
    refused("do not suit", "BATCH_TO_SPACE_ND", image, [1, 1], [[3, 3], [0, 0]])
