"""NumPy's .npy and .npz files. Nothing is pickled or unpickled."""

import io

import numpy as np

from interp.errors import InputError
from interp.ir import Array

NUMPY_MAGICS = (np.lib.format.MAGIC_PREFIX, b"PK\x03\x04")


def read_arrays(content: bytes) -> dict[str, Array]:
    """The one array of a .npy file is named as numpy names the first of a .npz file."""
    if not content.startswith(NUMPY_MAGICS):
        raise InputError("not a .npy or .npz file; make one with numpy.save")
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        return {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # numpy lets through whatever zipfile, zlib and tokenize raise
        raise InputError(f"cannot read its arrays: {error}") from None


def array_for(name: str, arrays: dict[str, Array]) -> Array:
    """The array of that name, or the only one."""
    if name not in arrays and len(arrays) != 1:
        raise InputError(f"it has no array {name!r}; its arrays are {list(arrays)}")
    return arrays[name if name in arrays else next(iter(arrays))]


def write_npy(array: Array) -> bytes:
    if array.dtype.hasobject:
        array = array.astype(bytes)
    elif array.dtype.type.__module__ == "ml_dtypes":
        array = array.astype(np.float32)  # the format has no name for bfloat16 and its kin
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()
