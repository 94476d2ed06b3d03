"""Small PyTorch modules that use every supported layer, and the files that they become."""

import io

import torch
from torch import nn
from torch.nn import functional as F

IMAGE, LINE, VOLUME, SEQUENCE = (2, 4, 9, 12), (2, 4, 11), (2, 4, 5, 6, 7), (2, 5, 8)


class Apply(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def randomized(module):
    torch.manual_seed(0)
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 2) if "running_var" in name else tensor.normal_(std=0.4)
    return module.eval()


def truth(module, x):
    with torch.no_grad():
        return [y.numpy() for y in torch.utils._pytree.tree_leaves(module(torch.tensor(x)))]


def saved(program):
    stream = io.BytesIO()
    torch.export.save(program, stream)
    return stream.getvalue()


def as_pt2(module, x, **settings):
    return saved(torch.export.export(module, (torch.tensor(x),), **settings))


def as_onnx(module, x, **settings):
    stream = io.BytesIO()
    torch.onnx.export(module, torch.tensor(x), stream, dynamo=False, input_names=["x"], **settings)
    return stream.getvalue()


def each(*layers):
    return Apply(lambda x, *layers: [layer(x) for layer in layers], *layers)


CASES = {
    "convolutions": (
        IMAGE,
        each(
            nn.Conv2d(4, 6, 3, 2, 1, groups=2),
            nn.Conv2d(4, 8, (3, 2), padding="same", groups=4, bias=False),
            nn.Conv2d(4, 3, 3, padding=2, dilation=2, padding_mode="replicate"),
            nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2),
            nn.ConvTranspose2d(4, 2, 4, 2, 1),
            nn.ConvTranspose2d(4, 2, 2, 3, 0, 2, dilation=2),
        ),
    ),
    "pools": (
        IMAGE,
        each(
            nn.MaxPool2d(3, 2, 1, ceil_mode=True),
            nn.MaxPool2d(2, dilation=2),
            nn.AvgPool2d(3, 2, 1, ceil_mode=True),
            nn.AvgPool2d(3, 1, 1, count_include_pad=False),
            nn.AvgPool2d(4, 3, 1, count_include_pad=False),
        ),
    ),
    "lines": (
        LINE,
        each(
            nn.Conv1d(4, 3, 3, 2, 1),
            nn.ConvTranspose1d(4, 3, 3, 2),
            nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 3, 2), dim=2),
            nn.MaxPool1d(2),
            nn.AvgPool1d(3, 2, 1),
            nn.InstanceNorm1d(4, affine=True),
            nn.BatchNorm1d(4),
        ),
    ),
    "volumes": (
        VOLUME,
        each(
            nn.Conv3d(4, 2, 3, padding=1, groups=2),
            nn.ConvTranspose3d(4, 2, 2, 2),
            nn.MaxPool3d(2),
            nn.InstanceNorm3d(4, affine=True),
        ),
    ),
    "resizes": (
        IMAGE,
        each(
            nn.Upsample(scale_factor=2),
            nn.Upsample(size=(13, 7)),
            nn.Upsample(scale_factor=1.5, mode="bilinear"),
            nn.Upsample(size=(20, 5), mode="bilinear", align_corners=True),
            nn.Upsample(scale_factor=2, mode="bicubic"),
            nn.PixelShuffle(2),
            Apply(lambda x: F.grid_sample(x, x[..., :2], align_corners=False)),
        ),
    ),
    "norms": (
        IMAGE,
        each(
            nn.BatchNorm2d(4, eps=0.1),
            nn.InstanceNorm2d(4, affine=True),
            nn.GroupNorm(2, 4),
            nn.AdaptiveAvgPool2d(1),
        ),
    ),
    "activations": (
        IMAGE,
        each(
            *(nn.ReLU6(), nn.SiLU(), nn.GELU(), nn.GELU("tanh"), nn.Hardswish(), nn.Hardsigmoid()),
            *(nn.ELU(0.5), nn.SELU(), nn.Softplus(), nn.Mish(), nn.PReLU(4), nn.LeakyReLU(0.2)),
            *(nn.Softmax(1), nn.LogSoftmax(2), Apply(torch.erf)),
        ),
    ),
    "movement": (
        IMAGE,
        Apply(
            lambda x: [
                torch.cat(x.chunk(2, 1)[::-1], 3)[:, :, 1::2, -5:].flatten(1),
                x.permute(0, 2, 3, 1)[:, 2].unsqueeze(1).expand(-1, 3, -1, -1).flip(2).roll(2, 3),
                F.pad(x, (1, -2, 3, 0), value=2.5).repeat(1, 2, 1, 1),
                torch.stack([x.amax((2, 3)), x.sum(-1).mean(-1), x.var((2, 3))], -1),
                *x.topk(2, 1),
                *x.max(2),
                x.gather(1, x.argmin(1, keepdim=True)),
                torch.where(x > 0, x.fmod(0.3), x % 0.3).masked_fill(x < -1, 7).cumsum(2),
                torch.einsum("nchw,ndhw->ncd", x, x) * torch.arange(4),
                x[:, torch.tensor([3, 0]), torch.tensor([8, 2])],
            ]
        ),
    ),
    "recurrent": (
        SEQUENCE,
        each(
            nn.LSTM(8, 3, 2, batch_first=True, bidirectional=True),
            nn.GRU(8, 3, batch_first=True),
            nn.RNN(8, 3, batch_first=True, bias=False, nonlinearity="relu"),
        ),
    ),
    "encoder": (SEQUENCE, each(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True))),
    "attention": (
        SEQUENCE,
        Apply(lambda x: F.scaled_dot_product_attention(x, x * 2, x + 1, is_causal=True)),
    ),
}
