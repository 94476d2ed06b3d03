import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import interp
from interp.formats import write_tflite
from interp.ir import Quantization
from tests.conformance.declared import declared, single
from tests.conformance.harness import random_array, random_inputs, rngs
from tests.conformance.micro import assert_conforms_to_micro, micro_interpreter, run_micro
from tests.conformance.single import few_examples

TYPE_CODES = {"float32": 0, "int32": 2, "int16": 7}


def spread(rng, size, dtype):
    """Unsigned values of every bit length."""
    limits = np.iinfo(dtype)
    values = rng.integers(0, limits.max, size, dtype, endpoint=True)
    return values >> rng.integers(0, limits.bits + 1, size).astype(dtype)


def assert_streams(rng, module, runs=6):
    assert_conforms_to_micro(module, *(random_inputs(rng, module) for _ in range(runs)))


@few_examples
@given(rngs, st.integers(0, 16))
def test_window(rng, shift):
    x, weights = declared((2, 9), np.int16), random_array(rng, 9, np.int16)
    module = single("CUSTOM:SignalWindow", [x, weights], [declared((2, 9), np.int16)], shift=shift)
    assert_streams(rng, module, 1)


def test_auto_scale():
    outputs = [declared((3,), np.int16), declared((), np.int32)]
    module = single("CUSTOM:SignalFftAutoScale", [declared((3,), np.int16)], outputs)
    peaks = [0, 1, -1, 255, -256, 16383, 16384, -16384, 32767, -32768]
    assert_conforms_to_micro(module, *([np.int16([peak // 3, 0, peak])] for peak in peaks))


@pytest.mark.parametrize("dtype", TYPE_CODES)
@pytest.mark.parametrize("length", [4, 8, 16, 64, 512])
@pytest.mark.parametrize("kind", ["Rfft", "Irfft"])
def test_fft(kind, length, dtype):
    sizes = (length - 1, length + 2) if kind == "Rfft" else (length + 2, length)
    x, y = (declared((3, size), dtype) for size in sizes)
    module = single(f"CUSTOM:Signal{kind}", [x], [y], T=TYPE_CODES[dtype], fft_length=length)
    samples = random_array(np.random.default_rng(length), x.shape, dtype)
    assert_conforms_to_micro(module, [samples * 2**15 if dtype == "int32" else samples])


def test_energy_is_zero_outside_its_range():
    pairs = np.int16([1, 2, -32768, -32768, 3, -4, 5, 6])
    x, y = declared((8,), np.int16), declared((4,), np.uint32)
    module = single("CUSTOM:SignalEnergy", [x], [y], start_index=1, end_index=3)
    [energies] = interp.load(module).run(pairs).values()
    assert energies.tolist() == [0, 2**31, 25, 0]


def filter_bank(rng, last_start):
    weights = [rng.integers(0, 4096, 12, np.int16) for _ in range(2)]
    bands = np.int16([[0, 2, 2, last_start], [0, 4, 4, 8], [3, 0, 4, 4]])
    inputs = [declared((10,), np.uint32), *weights, *bands]
    return single("CUSTOM:SignalFilterBank", inputs, [declared((3,), np.uint64)], num_channels=3)


@few_examples
@given(rngs)
def test_filter_bank(rng):
    assert_conforms_to_micro(filter_bank(rng, 6), [spread(rng, 10, np.uint32)])


def test_filter_bank_stays_within_its_input():
    with pytest.raises(interp.ModelError, match="reaches outside"):
        interp.load(filter_bank(np.random.default_rng(0), 7))


@few_examples
@given(rngs, st.sampled_from([0, 0, 3]))
def test_square_root(rng, bits):
    roots = spread(rng, 50, np.uint32).astype(np.uint64)
    edges = [roots * roots + roots + np.uint64(extra) for extra in (0, 1)]
    x = np.concatenate([spread(rng, 50, np.uint64), *edges, np.uint64([2**32 - 1, 2**64 - 1])])
    inputs = [declared(x.shape, np.uint64), np.int32(bits)]
    module = single("CUSTOM:SignalFilterBankSquareRoot", inputs, [declared(x.shape, np.uint32)])
    assert_conforms_to_micro(module, [x])


@few_examples
@given(rngs, st.booleans())
def test_spectral_subtraction(rng, clamping):
    x, *outputs = (declared((9,), np.uint32) for _ in range(3))
    module = single(
        "CUSTOM:SignalFilterBankSpectralSubtraction",
        [x],
        outputs,
        num_channels=9,
        smoothing=409,
        one_minus_smoothing=15975,
        alternate_smoothing=983,
        alternate_one_minus_smoothing=15401,
        clamping=clamping,
        min_signal_remaining=819,
        smoothing_bits=10,
        spectral_subtraction_bits=14,
    )
    assert_conforms_to_micro(module, *([spread(rng, 9, np.uint32)] for _ in range(4)))


@few_examples
@given(rngs)
def test_pcan(rng):
    signal, noise, output = (declared((200,), np.uint32) for _ in range(3))
    table = rng.integers(-3000, 9000, 125, np.int16)
    module = single("CUSTOM:SignalPCAN", [signal, noise, table], [output], snr_shift=6)
    assert_conforms_to_micro(module, [spread(rng, 200, np.uint32) for _ in range(2)])


@few_examples
@given(rngs, st.sampled_from([1, 64, 1600, 4000]), st.integers(0, 3))
def test_logarithm(rng, scale, bits):
    x, y = declared((2000,), np.uint32), declared((2000,), np.int16)
    options = {"output_scale": scale, "input_correction_bits": bits}
    module = single("CUSTOM:SignalFilterBankLog", [x], [y], **options)
    assert_conforms_to_micro(module, [spread(rng, 2000, np.uint32)])


@given(rngs, st.integers(0, 9))
def test_delay(rng, delay):
    x, y = (declared((2, 4), np.int16) for _ in range(2))
    assert_streams(rng, single("CUSTOM:SignalDelay", [x], [y], delay_length=delay))


@given(rngs, st.sampled_from(["int16", "float32"]), st.integers(1, 5))
def test_overlap_add(rng, dtype, step):
    x, y = declared((2, 3, 5), dtype), declared((2, 3 * step), dtype)
    module = single("CUSTOM:SignalOverlapAdd", [x], [y], T=TYPE_CODES[dtype], frame_step=step)
    assert_streams(rng, module)


def assert_same_when_valid(rng, module):
    """TFLite Micro leaves the values unwritten when its flag says that they are not valid."""
    content, feeds = write_tflite(module), [random_inputs(rng, module) for _ in range(10)]
    model, results = interp.load(content), run_micro(content, 2, *feeds)
    assert any(is_valid for _, is_valid in results)
    for feed, (expected, is_valid) in zip(feeds, results):
        values, flag = model.run(*feed).values()
        assert flag == is_valid
        assert not is_valid or np.array_equal(values, expected)


@given(rngs, st.integers(3, 8), st.integers(1, 3), st.integers(1, 2), st.booleans())
def test_framer(rng, size, step, frames, prefill):
    x = declared((2, frames * step), np.int16)
    outputs = [declared((2, frames, size), np.int16), declared((), bool)]
    options = {"frame_size": size, "frame_step": step, "prefill": prefill}
    assert_same_when_valid(rng, single("CUSTOM:SignalFramer", [x], outputs, **options))


@given(rngs, st.integers(0, 2), st.integers(0, 2), st.integers(1, 3))
def test_stacker(rng, left, right, step):
    rows = left + 1 + right
    module = single(
        "CUSTOM:SignalStacker",
        [declared((3,), np.int16)],
        [declared((3 * rows,), np.int16), declared((), bool)],
        num_channels=3,
        stacker_left_context=left,
        stacker_right_context=right,
        stacker_step=min(step, rows),
    )
    assert_same_when_valid(rng, module)


@pytest.mark.parametrize(
    ("length", "options"), [(3, {"cycles_max": 1}), (3, {"cycles_max": 3}), (4, {}), (5, {})]
)
def test_circular_buffer(length, options):
    x, y = (declared((1, n, 2, 3), np.int8, Quantization.of(1)) for n in (1, length))
    content = write_tflite(single("CUSTOM:CIRCULAR_BUFFER", [x], [y], **options))
    model, oracle, rng = interp.load(content), micro_interpreter(content), np.random.default_rng(0)
    compared = 0
    for run in range(12):
        row = random_array(rng, x.shape, np.int8)
        oracle.set_input(row, 0)
        if oracle.invoke():  # a status other than 0 means that the run stopped early
            with pytest.raises(interp.OutputNotReadyError):
                model.run(row)
            continue
        [rows] = model.run(row).values()
        if run >= length:  # until then, TFLite Micro's buffer is partly uninitialised
            np.testing.assert_array_equal(rows, oracle.get_output(0))
            compared += 1
    assert compared


@pytest.mark.parametrize("options", [{}, {"shift": "12"}, {"shift": 32}, {"shift": np.nan}])
def test_a_bad_option_is_named(options):
    x, weights, y = (declared((4,), np.int16) for _ in range(3))
    with pytest.raises(interp.ModelError, match="option shift"):
        interp.load(single("CUSTOM:SignalWindow", [x, weights], [y], **options))
