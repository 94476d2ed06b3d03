import itertools
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from interp.runtime import arena
from interp.runtime.arena import ALIGNMENT, Lifetime, allocate, plan_arena

lifetimes = st.builds(
    lambda size, first, length: Lifetime(size, first, first + length),
    st.integers(0, 1000),
    st.integers(0, 12),
    st.integers(0, 4),
)


@given(st.lists(lifetimes, min_size=10, max_size=40), st.sampled_from([0, 3, 64]))
def test_buffers_that_are_alive_together_never_overlap(buffers, crowd):
    with mock.patch.object(arena, "_CROWD", crowd):
        offsets, size = plan_arena(buffers)
    placed = [(offset, buffer) for offset, buffer in zip(offsets, buffers) if buffer.size]
    for (start, a), (other_start, b) in itertools.combinations(placed, 2):
        if a.first <= b.last and b.first <= a.last:
            assert start + a.size <= other_start or other_start + b.size <= start
    assert all(offset % ALIGNMENT == 0 and offset + b.size <= size for offset, b in placed)


def test_a_chain_needs_room_for_two_buffers():
    _, size = plan_arena([Lifetime(640, step, step + 1) for step in range(100)])
    assert size == 2 * 640


def test_one_crowd_reuses_the_memory_of_another():
    buffers = [Lifetime(640, step, step + 4999) for step in range(20_000)]
    assert plan_arena(buffers)[1] == 5000 * 640


def test_a_small_buffer_fills_a_gap():
    buffers = [Lifetime(256, 0, 0), Lifetime(192, 0, 2), Lifetime(64, 1, 2)]
    assert plan_arena(buffers) == ([0, 256, 0], 448)


def test_a_result_may_overlap_the_input_that_it_leads():
    buffers = [Lifetime(800, 0, 1), Lifetime(400, 1, 2), Lifetime(800, 2, 3)]
    assert plan_arena(buffers, 8, {(1, 0): 20, (2, 1): 500}) == ([528, 504, 0], 1328)


def test_memory_is_aligned():
    assert all(allocate(size).ctypes.data % ALIGNMENT == 0 for size in range(1, 50))
