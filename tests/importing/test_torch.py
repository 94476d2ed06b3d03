"""PyTorch modules by every route: `from_torch`, a `.pt2` file, and PyTorch's ONNX export."""

import io
import json
import zipfile

import numpy as np
import pytest

import interp
from interp.tools.convert import convert_model
from tests.importing.checks import assert_close, in_stock_litert, kinds, normal

pytest.importorskip("torch", reason="needs the test-heavy extra")
import torch
from torch import nn
from torch.nn import functional as F

from tests.importing.torch_modules import (
    CASES,
    IMAGE,
    SEQUENCE,
    Apply,
    as_onnx,
    as_pt2,
    each,
    randomized,
    saved,
    truth,
)

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("route", ["module", "pt2", "onnx"])
@pytest.mark.parametrize("name", CASES)
def test_layers(name, route):
    x, module = normal(*CASES[name][0]), randomized(CASES[name][1])
    expected = truth(module, x)
    if route == "module":
        return assert_close(interp.from_torch(module, [x], backend="reference").run(x), expected)
    content = as_pt2(module, x) if route == "pt2" else as_onnx(module, x)
    assert_close(interp.load(content).run(x), expected)
    return assert_close(in_stock_litert(convert_model(content).content, x), expected)


@pytest.mark.parametrize("route", ["pt2", "onnx"])
@pytest.mark.parametrize("name", ["convolutions", "pools", "norms", "attention"])
def test_dynamic_axes(name, route):
    shape, module = CASES[name][0], randomized(CASES[name][1])
    axes = [0, 1] if shape == SEQUENCE else [0, *range(2, len(shape))]
    if route == "pt2":
        dynamic = [dict.fromkeys(axes, torch.export.Dim.DYNAMIC)]
        content = as_pt2(module, normal(*shape), dynamic_shapes=dynamic)
    else:
        content = as_onnx(module, normal(*shape), dynamic_axes={"x": axes})
    model = interp.load(content, backend="reference")
    for growth in (0, 1, 6):
        x = normal(*(n + growth * (axis in axes) for axis, n in enumerate(shape)))
        assert_close(model.run(x), truth(module, x))


@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize(
    ("layer", "kind"),
    [
        (nn.BatchNorm2d(4, eps=0.1), "BATCH_NORM"),
        (nn.BatchNorm2d(4, track_running_stats=False), "BATCH_NORM"),
        (nn.InstanceNorm2d(4, track_running_stats=True), "BATCH_NORM"),
        (nn.LayerNorm((9, 12)), "LAYER_NORM"),
        (nn.GroupNorm(2, 4), "GROUP_NORM"),
        (nn.RMSNorm(12), "RMS_NORM"),
    ],
)
def test_each_spelling_becomes_one_operation(layer, kind, decomposed):
    x, module = normal(*IMAGE), randomized(layer)
    program = torch.export.export(module, (torch.tensor(x),))
    model = interp.load(saved(program.run_decompositions() if decomposed else program))
    assert kinds(model)[kind] == 1
    assert_close(model.run(x), truth(module, x))


def test_training_mode_updates_statistics_as_pytorch_does():
    module = randomized(nn.Sequential(nn.BatchNorm2d(4, momentum=0.3))).train()
    model = interp.from_torch(module, [normal(2, 4, 2, 2)])
    for x in (normal(2, 4, 2, 2), normal(2, 4, 2, 2) * 3 + 1):
        assert_close(model.run(x), truth(module, x))
    state = model.get_state()
    for name, buffer in module.named_buffers():
        assert_close([state[name]], [buffer.numpy()])
    with pytest.raises(interp.UnsupportedError, match="run_decompositions"):
        interp.load(as_pt2(module, x))


def test_a_computed_size_still_gives_a_builtin_resize():
    module = Apply(lambda x: F.interpolate(x[:, :, ::2], x.shape[2:], mode="bilinear"))
    model = interp.load(as_onnx(module, normal(*IMAGE), dynamic_axes={"x": [0, 2, 3]}))
    assert kinds(model)["RESIZE_BILINEAR"] == 1
    assert_close(model.run(normal(3, 4, 7, 5)), truth(module, normal(3, 4, 7, 5)))


def test_adaptive_pools_of_uneven_cells():
    x, module = normal(*IMAGE), each(nn.AdaptiveAvgPool2d((4, 7)), nn.AdaptiveAvgPool2d((11, 3)))
    assert_close(interp.load(as_pt2(module, x)).run(x), truth(module, x))


def test_changes_in_place_are_refused_where_a_view_would_show_them():
    def hidden(x):
        return (x * 2).relu_().add_(x)

    def visible(x):
        y = x * 2
        y[0].relu_()
        y[:, 1::2] = 5
        y[torch.tensor([1, 0]), torch.tensor([-1, 0])] += x[0, 0]
        return y

    x = normal(2, 3)
    assert_close(interp.load(as_pt2(Apply(hidden), x)).run(x), truth(Apply(hidden), x))
    with pytest.raises(interp.UnsupportedError, match="relu_"):
        interp.load(as_pt2(Apply(visible), x))
    assert_close(interp.from_torch(Apply(visible), [x]).run(x), truth(Apply(visible), x))


def test_everything_unsupported_is_listed_at_once():
    with pytest.raises(interp.UnsupportedError, match=r"aten::digamma.*aten::lgamma"):
        interp.from_torch(Apply(lambda x: x.lgamma().digamma()), [normal(3)])


def test_pickles_are_never_opened():
    def rewritten(change):
        stream = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w") as new:
            for name in old.namelist():
                new.writestr(name, change(name, old.read(name)))
        return stream.getvalue()

    def weight_with(**fields):
        def change(name, data):
            if not name.endswith("weights_config.json"):
                return data
            document = json.loads(data)
            document["config"]["weight"] |= fields
            return json.dumps(document)

        return rewritten(change)

    x, module = normal(2, 3), randomized(nn.Linear(3, 2))
    content = as_pt2(module, x)
    without_samples = rewritten(lambda name, data: b"no pickle" if name.endswith(".pt") else data)
    assert_close(interp.load(without_samples).run(x), truth(module, x))
    with pytest.raises(interp.UnsupportedError, match="pickled"):
        interp.load(weight_with(use_pickle=True))
    with pytest.raises(interp.ModelError, match="not a valid exported program"):
        interp.load(weight_with(path_name="weight_1"))  # the bias, which is too short


@pytest.mark.parametrize("route", ["pt2", "onnx"])
def test_recalibration_matches_update_bn(route):
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 4, 3)]
    module = randomized(nn.Sequential(*layers, nn.BatchNorm2d(4)))
    x, samples = normal(1, 3, 6, 6), normal(12, 3, 6, 6) * 3 + 2
    content = as_pt2(module, x) if route == "pt2" else as_onnx(module, x, do_constant_folding=False)
    converted = convert_model(content, calibration={"arr_0": samples}, batch_size=4).content
    before = truth(module, x)
    torch.optim.swa_utils.update_bn(torch.tensor(samples).split(4), module)
    assert np.abs(truth(module, x)[0] - before[0]).max() > 0.1
    assert_close(interp.load(converted).run(x), truth(module, x))
