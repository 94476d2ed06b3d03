"""Whatever reads untrusted bytes or text, with sound samples from which to start damaging."""

import contextlib
import json
from collections.abc import Callable
from typing import NamedTuple

import interp
from interp.formats import write_circle, write_tflite
from interp.formats.archive import append_zip
from interp.formats.nnpackage import MANIFEST
from interp.ir.parser import parse_module
from interp.ir.text import format_module
from interp.passes.pattern import parse_pattern
from interp.passes.stages import OPTIMIZING
from tests.formats.archives import program, pt2_of
from tests.importing.test_onnx_models import small_network
from tests.ir.samples import chain, everything
from tests.safety.samples import endless_loop

LIMITS = interp.Limits(memory_bytes=16 << 20, unpacked_bytes=16 << 20, work=10**8)


class Target(NamedTuple):
    read: Callable
    samples: Callable


def _modules():
    return [chain(), everything(), endless_loop()]


def _files():
    package = {MANIFEST: json.dumps({"models": ["m"]}).encode(), "m": write_tflite(chain())}
    return [*map(write_tflite, _modules()), write_circle(chain()), append_zip(b"", package)]


def _load(source):
    interp.load(source, "reference", limits=LIMITS)


TARGETS = {
    "model": Target(_load, _files),
    "onnx": Target(_load, lambda: [small_network("n, 3, 8, 8")]),
    # The zip's checksums would stop any change to the whole file from reaching the reader.
    "pt2": Target(lambda data: _load(pt2_of(data)), lambda: [json.dumps(program()).encode()]),
    "text": Target(
        lambda data: _load(parse_module(data.decode(errors="replace"))),
        lambda: [format_module(module, complete=True).encode() for module in _modules()],
    ),
    "pattern": Target(
        lambda data: parse_pattern(data.decode(errors="replace")),
        lambda: [rule.text.encode() for each in OPTIMIZING for rule in each.rules],
    ),
}


def attempt(name, data):
    with contextlib.suppress(interp.Error):
        TARGETS[name].read(data)
