import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import interp
from tests.conformance.declared import declared, single
from tests.conformance.harness import assert_conforms, rngs
from tests.conformance.single import few_examples

seeds = st.fixed_dictionaries({"seed": st.integers(1, 2**31 - 1), "seed2": st.integers(-9, 9)})


@few_examples
@given(
    st.sampled_from(["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"]),
    st.sampled_from([(2,), (3, 2), (4, 25)]),
    seeds,
)
def test_a_seed_gives_the_same_stream(kind, shape, options):
    assert_conforms(single(kind, [np.int32(shape)], [declared(shape)], **options), [], [], [])


@few_examples
@given(rngs, st.sampled_from([np.int32, np.int64]), st.integers(1, 9), seeds)
def test_multinomial(rng, dtype, samples, options):
    logits = rng.normal(size=(3, 6)).astype(np.float32)
    logits[0, :2] = -np.inf, np.nan
    inputs, output = [declared(logits.shape), np.int32(samples)], declared((3, samples), dtype)
    assert_conforms(single("MULTINOMIAL", inputs, [output], **options), [logits], [logits])


def test_without_a_seed_each_model_has_its_own_stream():
    first, second = (
        interp.load(single("RANDOM_UNIFORM", [np.int32([9])], [declared((9,))])).run().popitem()[1]
        for _ in range(2)
    )
    assert not np.array_equal(first, second)


@few_examples
@given(rngs, st.sampled_from([np.int32, np.uint64]), st.sampled_from([(1,), (3, 3), (8,)]))
@pytest.mark.parametrize(("algorithm", "size"), [("DEFAULT", 2), ("PHILOX", 3), ("THREEFRY", 2)])
def test_bit_generator(algorithm, size, rng, dtype, shape):
    state, following = (declared((size,), np.uint64) for _ in range(2))
    outputs = [following, declared(shape, dtype)]
    module = single("STABLEHLO_RNG_BIT_GENERATOR", [state], outputs, algorithm=algorithm)
    about_to_wrap = np.full(size, 2**64 - 1, np.uint64)
    assert_conforms(module, [rng.integers(0, 2**64, size, np.uint64)], [about_to_wrap])


def test_without_a_seed_nothing_keeps_the_stream():
    model = interp.load(single("RANDOM_UNIFORM", [np.int32([9])], [declared((9,))]))
    first = model.run().popitem()[1]
    model.reset()
    assert not np.array_equal(first, model.run().popitem()[1])
    assert model.image([]) is None
