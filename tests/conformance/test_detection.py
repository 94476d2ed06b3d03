import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import interp
from interp.formats import write_tflite
from interp.ir import Quantization, Tensor
from tests.conformance.declared import declared, single
from tests.conformance.harness import assert_conforms, assert_gives, random_inputs, rngs, run_litert


def suppression(count, limit, sigma=None, overlap=0.4):
    inputs = [declared((count, 4)), declared((count,)), limit, np.float32(overlap), np.float32(0.2)]
    indices, total = declared((1,), np.int32), declared((), np.int32)
    if sigma is None:
        return single("NON_MAX_SUPPRESSION_V4", inputs, [indices, total])
    outputs = [indices, declared((1,)), total]
    return single("NON_MAX_SUPPRESSION_V5", [*inputs, np.float32(sigma)], outputs)


@given(
    rngs,
    st.sampled_from([0, 1, 9, 80]),
    st.sampled_from([1, 5, 100]),
    st.sampled_from([None, 0.0, 0.3]),
    st.booleans(),
)
def test_non_max_suppression(rng, count, limit, sigma, with_ties):
    boxes, scores = rng.random((count, 4), np.float32), rng.random(count, np.float32)
    scores = scores.round(1) if with_ties else scores
    assert_conforms(suppression(count, np.int32(limit), sigma), [boxes, scores])


@given(rngs)
def test_the_limit_may_be_computed(rng):
    boxes, scores = rng.random((9, 4), np.float32), rng.random(9, np.float32)
    feeds = ([boxes, scores, np.array(limit, np.int32)] for limit in (2, 12))
    assert_conforms(suppression(9, declared((), np.int32)), *feeds)


def test_a_box_without_area_is_selected_once():
    boxes, scores = np.float32([[0, 0, 0, 0], [0, 0, 1, 1]]), np.float32([0.9, 0.5])
    indices, count = interp.load(suppression(2, np.int32(3))).run(boxes, scores).values()
    assert (indices.tolist(), count) == ([0, 1, 0], 2)


def detector(rng, dtype, count=120, background=1, **options):
    def scaled(scale, zero_point=0):
        return Quantization.of(scale, zero_point) if dtype == np.uint8 else None

    anchors = rng.integers(20, 255, (count, 4), np.uint8)
    inputs = [
        declared((1, count, 4), dtype, scaled(0.02, 128)),
        declared((1, count, 3 + background), dtype, scaled(1 / 256)),
        Tensor.constant("", anchors if scaled(1) else anchors / np.float32(256), scaled(1 / 256)),
    ]
    options = {
        "max_classes_per_detection": 1,
        "num_classes": 3,
        **{f"{axis}_scale": scale for axis, scale in zip("yxhw", (10.0, 9.0, 5.0, 4.0))},
        **options,
    }
    outputs = [declared(()) for _ in range(4)]
    return single("CUSTOM:TFLite_Detection_PostProcess", inputs, outputs, **options)


@given(
    rngs,
    st.sampled_from([np.float32, np.uint8]),
    st.fixed_dictionaries(
        {
            "background": st.integers(0, 1),
            "use_regular_nms": st.booleans(),
            "max_detections": st.sampled_from([1, 10, 70]),
            "detections_per_class": st.sampled_from([2, 100]),
            "max_classes_per_detection": st.integers(1, 2),
            "nms_score_threshold": st.sampled_from([0.0, 0.75, 3.0]),
            "nms_iou_threshold": st.sampled_from([0.125, 0.625]),
        }
    ),
)
def test_detection_postprocess(rng, dtype, options):
    if dtype == np.uint8:  # LiteRT ranks a box's equal classes in no fixed order
        options = {**options, "max_classes_per_detection": 1}
    module = detector(rng, dtype, **options)
    content, feed = write_tflite(module), random_inputs(rng, module)
    [expected] = run_litert(content, feed)
    slots_per_box = 1 if options["use_regular_nms"] else options["max_classes_per_detection"]
    for output in expected[:3]:  # LiteRT leaves the unused slots unwritten
        output[0, int(expected[3][0]) * slots_per_box :] = 0
    assert_gives(content, [feed], [expected])


def test_the_classes_must_fit_the_scores():
    module = detector(np.random.default_rng(0), np.float32, background=2)
    with pytest.raises(interp.ModelError, match=r"scores .*expected shape"):
        interp.load(module)


def test_the_comparisons_count_as_work():
    with pytest.raises(interp.LimitError, match="its work"):
        interp.load(suppression(1000, np.int32(100)), limits=interp.Limits(work=99_999))
