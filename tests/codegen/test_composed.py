"""Index-driven operators are generated code, and not only right."""

import numpy as np
import pytest

import interp
from tests.conformance.harness import is_native
from tests.conformance.single import build, fed, zeros
from tests.conformance.test_detection import detector, suppression

IDS = fed([[1], [0]], np.int32)
RNG = np.random.default_rng(0)
MODULES = {
    "scatter": lambda: build("SCATTER_ND", IDS, zeros(2, 3), [4, 3])[0],
    "segments": lambda: build("UNSORTED_SEGMENT_MAX", zeros(2, 1, 3), IDS, 4)[0],
    "reversal": lambda: build("REVERSE_SEQUENCE", zeros(1, 3), fed([2]), seq_dim=1)[0],
    "top k": lambda: build("TOPK_V2", zeros(2, 9), 3, outputs=2)[0],
    "buckets": lambda: build("BUCKETIZE", zeros(9), boundaries=(0.0, 1.0))[0],
    "suppression": lambda: suppression(9, np.int32(3), sigma=0.5),
    "detection by class": lambda: detector(
        RNG,
        np.uint8,
        use_regular_nms=True,
        max_detections=5,
        nms_score_threshold=0.5,
        nms_iou_threshold=0.5,
    ),
    "normal": lambda: build("RANDOM_STANDARD_NORMAL", [5], outputs=["float32"], seed=1)[0],
    "multinomial": lambda: build("MULTINOMIAL", zeros(2, 3), 4, outputs=["int32"], seed=1)[0],
    "fft": lambda: build("RFFT2D", zeros(3, 7), [4, 8])[0],
}


@pytest.mark.parametrize("name", MODULES)
def test_it_is_native(name):
    assert is_native(MODULES[name]())


def test_threads_change_no_bit():
    x = fed(RNG.random((64, 1, 512), np.float32))
    for kind, operand, outputs in (("RFFT2D", [1, 512], 1), ("TOPK_V2", 40, 2)):
        alone, shared = (
            interp.load(build(kind, x, operand, outputs=outputs)[0], threads=threads).run(x.value)
            for threads in (1, 3)
        )
        np.testing.assert_equal(alone, shared)
