"""Whole networks against their sources, in interp and, once converted, in stock LiteRT."""

import numpy as np
import pytest

import interp
from interp.tools.convert import convert_model
from tests.importing.checks import assert_close, in_stock_litert, kinds

pytest.importorskip("torch", reason="needs the test-heavy extra")
import torch
from torch import nn

from tests.importing.torch_modules import Apply, as_onnx, as_pt2, truth

transformers = pytest.importorskip("transformers", reason="needs the test-heavy extra")
onnxruntime = pytest.importorskip("onnxruntime", reason="needs the test-heavy extra")
pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]

TOLERANCE = 1e-4


def downloaded(fetch, *names):
    try:
        return fetch(*names)
    except OSError as error:
        return pytest.skip(f"cannot download {names[0]}: {error}")


def resnet50():
    load = transformers.AutoModelForImageClassification.from_pretrained
    return Apply(lambda x, net: net(x).logits, downloaded(load, "microsoft/resnet-50")), 224


def style():
    """The usual fast style transfer network, untrained."""

    def layer(inputs, outputs, size=3, stride=1):
        convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, padding_mode="reflect")
        norm = nn.InstanceNorm2d(outputs, affine=True)
        nn.init.uniform_(norm.weight, 0.5, 1.5)
        nn.init.normal_(norm.bias, std=0.3)
        return nn.Sequential(convolution, norm, nn.ReLU())

    def residual():
        return Apply(lambda x, a, b: x + b(a(x)), layer(64, 64), layer(64, 64)[:2])

    torch.manual_seed(0)
    down = layer(3, 16, 9), layer(16, 32, stride=2), layer(32, 64, stride=2)
    up = nn.Upsample(scale_factor=2), layer(64, 32), nn.Upsample(scale_factor=2), layer(32, 16)
    return nn.Sequential(*down, *(residual() for _ in range(5)), *up, layer(16, 3, 9)[0]), 256


@pytest.mark.parametrize("route", ["torch", "onnx"])
@pytest.mark.parametrize("network", [resnet50, style])
def test_image_networks(network, route):
    module, side = network()
    x = np.random.default_rng(0).random((1, 3, side, side), np.float32)
    expected = truth(module.eval(), x)
    if route == "torch":
        content, model = as_pt2(module, x), interp.from_torch(module, [x])
    else:
        content = as_onnx(module, x, do_constant_folding=False)  # which keeps the BatchNorms
        model = interp.load(content)
    assert_close(model.run(x), expected, TOLERANCE)
    converted = convert_model(content).content
    assert_close(in_stock_litert(converted, x), expected, TOLERANCE)
    if network is resnet50:
        found = kinds(converted)
        assert found["TRANSPOSE"] <= 1
        assert (found["BATCH_NORM"], found["MUL"], found["ADD"]) == (0, 0, 16)


def test_minilm_at_several_sizes():
    from huggingface_hub import hf_hub_download

    path = downloaded(hf_hub_download, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    source, model = onnxruntime.InferenceSession(path), interp.load(path)
    converted, generator = convert_model(path).content, np.random.default_rng(0)
    for shape in ((1, 128), (3, 17), (1, 1), (1, 512)):
        mask = np.arange(shape[1]) <= generator.integers(shape[1], size=(shape[0], 1))
        feed = generator.integers(30000, size=shape), mask.astype(int), np.zeros(shape, int)
        expected = source.run(None, {port.name: x for port, x in zip(model.inputs, feed)})
        assert_close(model.run(*feed), expected, TOLERANCE)
        assert_close(in_stock_litert(converted, *feed), expected, TOLERANCE)
