import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import interp
from tests.conformance.declared import declared, single
from tests.conformance.harness import assert_conforms, assert_gives, random_inputs, rngs
from tests.conformance.single import few_examples


@given(
    rngs,
    st.sampled_from([(1, 8), (3, 5), (2, 4, 20), (2, 1, 1, 16)]),
    st.sampled_from([(1, 8), (4, 4), (2, 16), (8, 2)]),
)
def test_rfft2d(rng, shape, lengths):
    module = single("RFFT2D", [declared(shape), np.int32(lengths)], [declared((), np.complex64)])
    assert_conforms(module, random_inputs(rng, module))


@few_examples
@given(rngs, st.sampled_from([3, 16, 50]), st.integers(2, 20), st.integers(1, 24), st.booleans())
def test_spectrogram(rng, length, window, stride, squared):
    options = {"window_size": min(window, length), "stride": stride, "magnitude_squared": squared}
    module = single("CUSTOM:AudioSpectrogram", [declared((length, 2))], [declared(())], **options)
    assert_conforms(module, random_inputs(rng, module))


def test_too_few_samples_give_no_frames():
    module = single(
        "CUSTOM:AudioSpectrogram", [declared((3, 1))], [declared(())], window_size=8, stride=2
    )
    [frames] = interp.load(module).run(np.ones((3, 1), np.float32)).values()
    assert frames.shape == (1, 0, 5)


def mfcc(bins, channels=20, low=20, high=4000):
    return single(
        "CUSTOM:Mfcc",
        [declared((2, 3, bins)), declared((1,), np.int32)],
        [declared(())],
        lower_frequency_limit=low,
        upper_frequency_limit=high,
        filterbank_channel_count=channels,
        dct_coefficient_count=min(channels, 13),
    )


@given(
    rngs,
    st.sampled_from([17, 129, 257]),
    st.sampled_from([1, 10, 40]),
    st.sampled_from([0, 20, 300]),
    st.sampled_from([8000, 16000, 22050]),
)
def test_mfcc(rng, bins, channels, low, rate):
    power = rng.random((2, 3, bins), np.float32)
    assert_conforms(mfcc(bins, channels, low, 3950), [power, np.int32([rate])])


def test_mfcc_needs_a_sample_rate_that_carries_its_bands():
    with pytest.raises(interp.Error, match="cannot carry 4000 Hz"):
        interp.load(mfcc(17)).run(np.ones((2, 3, 17), np.float32), [4000])


def test_hadamard_rotation():
    x = np.random.default_rng(0).random((3, 16), np.float32)
    rows = np.arange(8)
    matrix = (-1.0) ** np.bitwise_count(rows[:, None] & rows) / np.sqrt(8)
    expected = (x.reshape(-1, 8) @ matrix).reshape(x.shape).astype(np.float32)
    kind = "CUSTOM:aeq.hadamard_rotation"
    module = single(kind, [declared(x.shape)], [declared(x.shape)], hadamard_size=8)
    assert_gives(module, [[x]], [[expected]])


@pytest.mark.parametrize("lengths", [(1, 1), (3, 5), (2, 6), (1, 2048)])
def test_rfft2d_of_other_lengths(lengths):
    x = np.random.default_rng(0).random((2, 2, 5), np.float32)
    module = single("RFFT2D", [declared(x.shape), np.int32(lengths)], [declared((), np.complex64)])
    assert_gives(module, [[x]], [[np.fft.rfft2(x, lengths).astype(np.complex64)]])
