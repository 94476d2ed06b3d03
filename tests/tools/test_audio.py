import sys

import numpy as np
import pytest
import soundfile

from interp import InputError
from tests.tools.samples import received, written

AT_8_KHZ = {"content": {"properties": ("Audio", {"sample_rate": 8000, "channels": 1})}}


def tone(rate, seconds=0.1):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


@pytest.fixture
def ramp(tmp_path):
    soundfile.write(tmp_path / "ramp.wav", np.arange(1, 10, dtype=np.int16), 8000)
    return tmp_path / "ramp.wav"


def test_stereo_at_another_rate(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.outer(tone(44100), [1.5, 0.5]), 44100)
    samples = received(tmp_path / "a.flac", (800,), notes=AT_8_KHZ)
    np.testing.assert_allclose(samples[50:-50], tone(8000)[50:-50], atol=1e-3)


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ((1, 11), {}, [[*range(1, 10), 0, 0]]),
        ((4,), {}, [[1, 2, 3, 4], [5, 6, 7, 8]]),
        ((4,), {"stream": True}, [[1, 2, 3, 4], [5, 6, 7, 8], [9, 0, 0, 0]]),
        ((6,), {"hop": 3}, [[1, 2, 3, 4, 5, 6], [4, 5, 6, 7, 8, 9]]),
        ((None,), {}, list(range(1, 10))),
        ((1, None, 1), {}, [[[n] for n in range(1, 10)]]),
    ],
)
def test_frames(ramp, shape, options, expected):
    assert received(ramp, shape, np.int16, sample_rate=8000, **options).tolist() == expected


def test_refusals(ramp, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="give --sample-rate"):
        received(ramp, (9,))
    with pytest.raises(InputError, match="no waveform"):
        received(ramp, (1, 49, 10, 1), sample_rate=8000)
    with pytest.raises(InputError, match=r"bad\.wav: cannot read the sound"):
        received(written(tmp_path, "bad.wav", "RIFF"), (9,), sample_rate=8000)
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(InputError, match=r"interp\[audio\]"):
        received(ramp, (9,), sample_rate=8000)
