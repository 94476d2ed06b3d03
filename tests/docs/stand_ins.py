"""Small files for the names that stand for a reader's own in the documentation."""

import contextlib

import numpy as np
import soundfile
from PIL import Image

from interp import Builder
from interp.ir import Operation
from tests.conformance.declared import declared, single
from tests.importing.checks import normal, onnx_model
from tests.runtime.small_models import affine, running_total
from tests.tools.samples import saved, written

DETECTOR_OPTIONS = {
    "max_detections": 1,
    "max_classes_per_detection": 1,
    "num_classes": 2,
    "nms_score_threshold": 0.0,
    "nms_iou_threshold": 0.5,
    **{f"{axis}_scale": 10.0 for axis in "yxhw"},
}


def write_stand_ins(folder):
    with contextlib.chdir(folder):
        saved(detector(), "detector.tflite")
        Image.new("RGB", (64, 48), "orange").save("photo.jpg")
        saved(affine((1, 400)), "keywords.tflite")
        soundfile.write("speech.wav", np.zeros(1000), 8000)
        saved(affine((1, 2)), "flowers.tflite")
        written(".", "flowers.csv", "width,length\n3.5,5.1\n2.9,6.2\n")
        saved(encoder(), "encoder.tflite")
        np.save("ids.npy", np.arange(12).reshape(3, 4))
        np.save("mask.npy", np.ones((3, 4), int))
        saved(running_total(), "streaming.tflite")
        saved(single("CUSTOM:Sinh", [declared((2,))], [declared((2,))]), "sinh.tflite")
        write_network()


def detector():
    builder = Builder()
    colour = builder.op("MEAN", builder.input("image", (1, 8, 8, 3)), [1, 2])
    scores = builder.op("RESHAPE", colour, [1, 1, 3])
    boxes, anchors = map(builder.constant, (np.zeros((1, 1, 4), "f"), np.full((1, 4), 0.5, "f")))
    outputs = [declared(()) for _ in range(4)]
    kind = "CUSTOM:TFLite_Detection_PostProcess"
    operation = Operation(kind, [boxes, scores, anchors], outputs, DETECTOR_OPTIONS)
    return builder.module(*builder.append(operation))


def encoder():
    builder = Builder()
    ids, mask = (builder.input(name, (None, None), np.int32) for name in ("ids", "mask"))
    return builder.module(builder.op("GATHER", normal(12, 2), builder.op("MUL", ids, mask)))


def write_network():
    """A BatchNorm that leaves its input as it is."""
    text = """g (float[n, 3, 2, 2] x) => (float[] y) {
        y = BatchNormalization <epsilon = 0.0> (x, one, zero, zero, one)
    }"""
    written(".", "network.onnx", onnx_model(text, one=np.ones(3, "f"), zero=np.zeros(3, "f")))
    for name, count in ("x", 1), ("y", 1), ("samples", 8):
        np.save(name, normal(count, 3, 2, 2))
