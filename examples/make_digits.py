"""Train a small convolutional digit classifier, quantise it to int8, and write digits.tflite.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and
C. Kaynak, from the UCI Machine Learning Repository (CC BY 4.0). digit.npy is one of its images,
scaled to [0, 1], that training does not see.

    pip install scikit-learn && python examples/make_digits.py
"""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import interp
from interp import Builder, Quantization
from interp.formats import write_tflite

CHANNELS, CLASSES = 16, 10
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


def quantized_layer(builder, x, weights, bias):
    """int8 weights with a scale for each output channel, and the int32 bias that goes with them."""
    scales = np.abs(weights).reshape(len(weights), -1).max(axis=1) / 127
    return (
        builder.constant(np.round(weights.T / scales).T.astype(np.int8), Quantization.of(scales)),
        builder.constant(
            np.round(bias / (scales * x.quantization.scale)).astype(np.int32),
            Quantization.of(scales * x.quantization.scale),
        ),
    )


def build(weights, calibration_images):
    _, activations, _, logits = forward(weights, calibration_images)
    builder = Builder()
    x = builder.input("image", (1, 8, 8, 1), np.int8, covering(calibration_images))
    x = builder.op(
        "CONV_2D",
        x,
        *quantized_layer(builder, x, weights["filter"][..., None], weights["filter_bias"]),
        quantization=covering(activations),
        padding="VALID",
        fused_activation_function="RELU",
    )
    x = builder.op("MAX_POOL_2D", x, filter_height=2, filter_width=2, stride_h=2, stride_w=2)
    dense = quantized_layer(builder, x, weights["dense"], weights["dense_bias"])
    x = builder.op("FULLY_CONNECTED", x, *dense, quantization=covering(logits))
    x = builder.op("SOFTMAX", x, quantization=Quantization.of(1 / 256, -128), beta=1.0)
    x.name = "probabilities"
    module = builder.module(x)
    module.description = "Classifies an 8x8 digit, with ink as 1 and paper as 0"
    return module


def main():
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype(np.float32)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, digits.target, random_state=0
    )
    content = write_tflite(build(train(train_images, train_labels), train_images))
    (FOLDER / "digits.tflite").write_bytes(content)
    np.save(FOLDER / "digit.npy", test_images[:1])

    answers = interp.load(content).run(test_images)["probabilities"].argmax(axis=1)
    print(f"{np.sum(answers == test_labels)} of {len(answers)} held-out digits are right")
    print(f"digit.npy is a {test_labels[0]}")


if __name__ == "__main__":
    main()
