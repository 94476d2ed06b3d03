"""Images: all that one run from fresh state needs, in a form that the disk cache can keep.

Importing the readers, the operators and LLVM takes far longer than a small model does. An image
needs none of them, so this file must not import them either.
"""

import ctypes
import itertools
import json
import mmap
import operator
import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from interp.errors import ExecutionError
from interp.ir import Array, Quantization, TensorType
from interp.ir.dtypes import dtype_named
from interp.ir.tensor import dtype_name
from interp.limits import Limits, current_limits
from interp.runtime import cache
from interp.runtime.arena import allocate
from interp.runtime.job import Job
from interp.runtime.ports import Port

MOST_BYTES = 32 << 20  # of a file, or of constants; beyond this, imports no longer count

_CPU_FIELDS = ("vendor_id", "cpu family", "model", "flags")


class Region(NamedTuple):
    type: TensorType
    initial: bytes | None = None

    def allocate(self) -> Array:
        shape, dtype = self.type
        memory = allocate(int(np.prod(shape)) * dtype.itemsize)
        if self.initial is not None:
            memory[...] = np.frombuffer(self.initial, np.uint8)
        return np.ndarray(shape, dtype, memory)


class Image(NamedTuple):
    """For one entry point, and inputs of one set of shapes."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    regions: list[Region]
    """The arena, the inputs, the outputs, and then the constants and variables."""
    code: bytes
    jobs: list[Job]
    """Their addresses count from the start of `code`."""
    remarks: Any = None
    """Anything in a form for JSON that its user wants kept with it."""

    @classmethod
    def stored(cls, key: str) -> Image | None:
        content = cache.read(key)
        if content is None:
            return None
        header_size = int.from_bytes(content[:8])
        header, blobs = json.loads(bytes(content[8:][:header_size])), content[8 + header_size :]
        sizes = itertools.pairwise(itertools.accumulate(header["sizes"], initial=0))
        code, *initials = (bytes(blobs[start:end]) for start, end in sizes)
        regions = [
            Region(TensorType(tuple(shape), dtype_named(dtype)), initial or None)
            for (shape, dtype), initial in zip(header["regions"], initials)
        ]
        jobs = [
            Job(np.array(table, np.int64), words, run, serve, helpers, dict(faults))
            for table, words, run, serve, helpers, faults in header["jobs"]
        ]
        inputs, outputs = (tuple(map(_port_from, ports)) for ports in header["ports"])
        return cls(inputs, outputs, regions, code, jobs, header["remarks"])

    def store(self, key: str) -> None:
        """As the size of a JSON header, that header, the code, and each region's first contents."""
        blobs = [self.code, *(region.initial or b"" for region in self.regions)]
        header = {
            "ports": [list(map(_plain_port, ports)) for ports in (self.inputs, self.outputs)],
            "regions": [(shape, dtype_name(dtype)) for (shape, dtype), _ in self.regions],
            "jobs": [
                (job.table.tolist(), *job[1:-1], list(job.faults.items())) for job in self.jobs
            ],
            "remarks": self.remarks,
            "sizes": list(map(len, blobs)),
        }
        text = json.dumps(header, default=operator.index).encode()
        cache.write(key, b"".join([len(text).to_bytes(8), text, *blobs]))

    def suits(self, inputs: Sequence[Array]) -> bool:
        regions = self.regions[1:]
        return all((x.shape, x.dtype) == region.type for x, region in zip(inputs, regions))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        regions = [region.allocate() for region in self.regions]
        for array, own in zip(inputs, regions[1:]):
            own[...] = array
        addresses = np.array([region.ctypes.data for region in regions], np.uintp)
        code = _executable(self.code)
        for job in self.jobs:
            job.moved(code.ctypes.data).bind(addresses, code)()
        return regions[1 + len(inputs) :][: len(self.outputs)]


def image_key(path: Path, settings: str) -> str | None:
    """For the file's present bytes on this CPU. None where there can be no image."""
    is_supported = (sys.platform, platform.machine(), sys.maxsize) == ("linux", "x86_64", 2**63 - 1)
    # A pipe can be read only once, and a model in another format may refer to other files.
    try:
        if not (is_supported and path.suffix in (".tflite", ".circle") and path.is_file()):
            return None
        # An image checks no limit.
        if path.stat().st_size > MOST_BYTES or current_limits() != Limits():
            return None
        context = (settings, os.environ.get("INTERP_TARGET"), np.__version__, _describe_cpu())
        tuned_tiles = cache.read(cache.key_of("tiles")) or b""
        return cache.key_of("image", repr(context).encode(), tuned_tiles, path.read_bytes())
    except OSError:
        return None


def _plain_port(port: Port) -> list[Any]:
    found = port.quantization
    quantization = found and (found.scales.tolist(), found.zero_points.tolist(), found.axis)
    return [port.name, port.shape, dtype_name(port.dtype), quantization, port.shape_signature]


def _port_from(plain: list[Any]) -> Port:
    name, shape, dtype, quantization, signature = plain
    found = Quantization.of(*quantization) if quantization else None
    return Port(name, tuple(shape), dtype_named(dtype), found, tuple(signature))


def _describe_cpu() -> object:
    """What the system says, and what numpy has found, which differs under an emulator."""
    with Path("/proc/cpuinfo").open() as file:
        first_core = list(iter(lambda: file.readline().strip(), ""))
    lines = [line for line in first_core if line.startswith(_CPU_FIELDS)]
    return lines, np.show_config("dicts").get("SIMD Extensions")


def _executable(code: bytes) -> Array:
    """A copy in memory that is never writable and executable at once."""
    mapping = mmap.mmap(-1, len(code), mmap.MAP_PRIVATE)
    mapping.write(code)
    memory = np.frombuffer(mapping, np.uint8)
    start, size = ctypes.c_void_p(memory.ctypes.data), ctypes.c_size_t(memory.size)
    if ctypes.CDLL(None).mprotect(start, size, mmap.PROT_READ | mmap.PROT_EXEC):
        raise ExecutionError('cannot load generated code; backend="reference" needs none')
    return memory
