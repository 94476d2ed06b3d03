"""Train a small convolutional digit classifier, and write it with some inputs to try it on.

    pip install scikit-learn onnx && python examples/make_digits.py

digits.tflite is quantised to int8; digits_float.tflite and digits.onnx are not. The data is
scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak,
from the UCI Machine Learning Repository (CC BY 4.0). digit.npy, digit.png and samples/ hold images
of it that training does not see.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import interp
from interp import Builder, Quantization
from interp.formats import write_tflite

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
CHANNELS, CLASSES = 16, len(NAMES)
EPOCHS, BATCH, LEARNING_RATE, MOMENTUM = 40, 32, 0.03, 0.9
FOLDER = Path(__file__).parent


def forward(weights, images):
    """A 3x3 convolution with ReLU, 2x2 max pooling and a dense layer, with their inner results."""
    patches = sliding_window_view(images[..., 0], (3, 3), axis=(1, 2))
    convolved = np.einsum("nhwij,cij->nhwc", patches, weights["filter"]) + weights["filter_bias"]
    windows = np.maximum(convolved, 0).reshape(-1, 3, 2, 3, 2, CHANNELS)
    pooled = windows.max(axis=(2, 4), keepdims=True)
    logits = pooled.reshape(len(images), -1) @ weights["dense"].T + weights["dense_bias"]
    return patches, windows, pooled, logits


def gradients(weights, images, labels):
    """Of the mean cross-entropy."""
    patches, windows, pooled, logits = forward(weights, images)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    by_logit = (odds / odds.sum(axis=1, keepdims=True) - np.eye(CLASSES)[labels]) / len(images)
    by_pooled = (by_logit @ weights["dense"]).reshape(pooled.shape)
    by_convolved = (by_pooled * (windows == pooled) * (windows > 0)).reshape(-1, 6, 6, CHANNELS)
    return {
        "filter": np.einsum("nhwij,nhwc->cij", patches, by_convolved),
        "filter_bias": by_convolved.sum(axis=(0, 1, 2)),
        "dense": by_logit.T @ pooled.reshape(len(images), -1),
        "dense_bias": by_logit.sum(axis=0),
    }


def train(images, labels):
    rng = np.random.default_rng(0)
    weights = {
        "filter": rng.normal(0, 0.4, (CHANNELS, 3, 3)),
        "filter_bias": np.zeros(CHANNELS),
        "dense": rng.normal(0, 0.1, (CLASSES, 9 * CHANNELS)),
        "dense_bias": np.zeros(CLASSES),
    }
    velocity = dict.fromkeys(weights, 0)
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(images)), len(images) // BATCH):
            for name, gradient in gradients(weights, images[batch], labels[batch]).items():
                velocity[name] = MOMENTUM * velocity[name] - LEARNING_RATE * gradient
                weights[name] += velocity[name]
    return weights


def covering(values):
    """The int8 quantisation whose range is that of `values`, which includes zero."""
    scale = (values.max() - values.min()) / 255
    return Quantization.of(scale, round(-128 - values.min() / scale))


def layer_constants(builder, x, weights, bias):
    """For a quantised `x`, int8 weights with a scale for each output channel, and an int32 bias."""
    if not x.quantization:
        return weights.astype(np.float32), bias.astype(np.float32)
    scales = np.abs(weights).reshape(len(weights), -1).max(axis=1) / 127
    return (
        builder.constant(np.round(weights.T / scales).T.astype(np.int8), Quantization.of(scales)),
        builder.constant(
            np.round(bias / (scales * x.quantization.scale)).astype(np.int32),
            Quantization.of(scales * x.quantization.scale),
        ),
    )


def build(weights, calibration_images=None):
    """In int8 if there are images to take the ranges from, and otherwise in float32."""
    builder, dtype, ranges = Builder(), np.float32, [None] * 4
    if calibration_images is not None:
        _, activations, _, logits = forward(weights, calibration_images)
        ranges = [covering(values) for values in (calibration_images, activations, logits)]
        dtype, ranges = np.int8, [*ranges, Quantization.of(1 / 256, -128)]
    x = builder.input("image", (1, 8, 8, 1), dtype, ranges[0])
    x = builder.op(
        "CONV_2D",
        x,
        *layer_constants(builder, x, weights["filter"][..., None], weights["filter_bias"]),
        quantization=ranges[1],
        padding="VALID",
        fused_activation_function="RELU",
    )
    x = builder.op("MAX_POOL_2D", x, filter_height=2, filter_width=2, stride_h=2, stride_w=2)
    dense = layer_constants(builder, x, weights["dense"], weights["dense_bias"])
    x = builder.op("FULLY_CONNECTED", x, *dense, quantization=ranges[2])
    x = builder.op("SOFTMAX", x, quantization=ranges[3], beta=1.0)
    x.name = "probabilities"
    module = builder.module(x)
    module.description = "Classifies an 8x8 digit, with ink as 1 and paper as 0"
    return module


def build_onnx(weights):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 17]>
        digits (float[batch, 1, 8, 8] image) => (float[batch, 10] probabilities) {
            convolved = Conv (image, filter, filter_bias)
            active = Relu (convolved)
            pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (active)
            features = Flatten (pooled)
            logits = Gemm <transB = 1> (features, dense, dense_bias)
            probabilities = Softmax (logits)
        }
    """)
    dense = weights["dense"].reshape(CLASSES, -1, CHANNELS).mT.reshape(CLASSES, -1)
    channels_first = weights | {"filter": weights["filter"][:, None], "dense": dense}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(values.astype(np.float32), name)
        for name, values in channels_first.items()
    )
    return model


def save_image(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.rint(255 * image[..., 0]).astype(np.uint8)).save(path)


def save_inputs(images, labels):
    """The first image on its own, and the first of each digit in a folder of its name."""
    np.save(FOLDER / "digit.npy", images[:1])
    save_image(images[0], FOLDER / "digit.png")
    for digit, name in enumerate(NAMES):
        save_image(images[labels == digit][0], FOLDER / "samples" / name / "first.png")
    (FOLDER / "labels.txt").write_text("".join(f"{name}\n" for name in NAMES))


def main():
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype(np.float32)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, digits.target, random_state=0
    )
    weights = train(train_images, train_labels)
    content = write_tflite(build(weights, train_images))
    (FOLDER / "digits.tflite").write_bytes(content)
    (FOLDER / "digits_float.tflite").write_bytes(write_tflite(build(weights)))
    onnx.save(build_onnx(weights), FOLDER / "digits.onnx")
    save_inputs(test_images, test_labels)

    answers = interp.load(content).run(test_images)["probabilities"].argmax(axis=1)
    print(f"{np.sum(answers == test_labels)} of {len(answers)} held-out digits are right")
    print(f"digit.npy is a {test_labels[0]}")


if __name__ == "__main__":
    main()
