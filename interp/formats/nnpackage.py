"""An nnpackage: a folder or zip whose manifest names the model inside it."""

import json
import posixpath
from pathlib import Path

from interp.errors import ModelError, UnsupportedError
from interp.formats.archive import read_zip, require_inside
from interp.limits import Allowance

MANIFEST = "metadata/MANIFEST"


def model_in_folder(folder: Path) -> bytes:
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"not a model: a folder without the {MANIFEST} of an nnpackage")
    name = _default_model((folder / MANIFEST).read_bytes())
    if not (folder / name).is_file():
        raise _missing(name)
    return (folder / name).read_bytes()


def model_in_zip(content: bytes) -> bytes:
    files = read_zip(content, Allowance(len(content)))
    # The package may be at the zip's root, or in a folder of its own.
    manifest = min((n for n in files if f"/{n}".endswith(f"/{MANIFEST}")), key=len, default=None)
    if manifest is None:
        raise ModelError(
            f"not a model: a zip without the {MANIFEST} of an nnpackage. "
            "If it holds a .tflite file, as a MediaPipe .task does, unzip it first"
        )
    name = manifest.removesuffix(MANIFEST) + _default_model(files[manifest])
    if name not in files:
        raise _missing(name)
    return files[name]


def _default_model(manifest: bytes) -> str:
    try:
        fields = json.loads(manifest)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{MANIFEST} is not JSON: {error}") from None
    match fields:
        case {"model-connect": [_, *_]}:
            raise UnsupportedError("an nnpackage that connects several models is not supported")
        case {"models": [str(name), *_]}:
            require_inside(name)
            return posixpath.normpath(name)
    raise ModelError(f"{MANIFEST} lists no models")


def _missing(name: str) -> ModelError:
    return ModelError(f"{MANIFEST} names {name!r}, which is not in the package")
