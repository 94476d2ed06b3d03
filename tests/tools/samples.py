"""Models that hand back what they are given, so that a test can see how a file was read."""

from pathlib import Path

import numpy as np

import interp
from interp.formats import write_tflite
from interp.formats.flatbuffer import encode
from interp.formats.metadata import METADATA, METADATA_KEY
from interp.tools.predict import predict
from tests.runtime.small_models import identity


def received(path, shape, dtype=np.float32, quantization=None, notes=None, holds=None, **reading):
    """What an input of that type is given for the file. `holds` is the file's own type."""
    module = with_metadata(identity(shape, dtype, quantization), inputs=[notes or {}])
    prediction = predict(interp.load(module, "reference"), path, dtype=holds, **reading)
    [array] = prediction.outputs.values()
    return array


def with_metadata(module, **sides):
    module.metadata[METADATA_KEY] = encode({"graphs": [sides]}, METADATA)
    return module


def normalized(mean, std):
    return {"steps": [{"options": ("Normalization", {"mean": mean, "std": std})}]}


def written(folder, name, content):
    path = Path(folder, name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def saved(module, name):
    return written(".", name, write_tflite(module))
