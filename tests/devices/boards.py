"""Link exported models with Debian's cross tools, and run them under QEMU or Node."""

import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from interp.tools.export import export_model
from interp.tools.export.sources import wasm_link_command

HERE = Path(__file__).parent
STRICT_C = ["-O1", "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"]


class Board(NamedTuple):
    compiler: list[str]
    emulator: list[str]
    """The program's path follows."""


def _linux(compiler, emulator):
    return Board([compiler, "-static"], emulator.split())


def bare_metal(cpu, machine, floats="hard"):
    flags = f"-mcpu={cpu} -mfloat-abi={floats} --specs=rdimon.specs"
    addresses = "-Wl,--section-start=.vectors=0,-Ttext-segment=0x21000000"
    quiet = "-display none -monitor none -serial none -nic none"
    return Board(
        ["arm-none-eabi-gcc", *flags.split(), addresses, "startup.c"],
        f"qemu-system-arm -M {machine} {quiet} -semihosting -kernel".split(),
    )


# Each emulated CPU is one that lacks the extensions of the next target.
BOARDS = {
    "x86_64": _linux(
        "x86_64-linux-gnu-gcc", "" if platform.machine() == "x86_64" else "qemu-x86_64"
    ),
    "aarch64": _linux("aarch64-linux-gnu-gcc", "qemu-aarch64 -cpu cortex-a53"),
    "aarch64-dotprod": _linux("aarch64-linux-gnu-gcc", "qemu-aarch64 -cpu cortex-a76"),
    "aarch64-i8mm": _linux("aarch64-linux-gnu-gcc", "qemu-aarch64 -cpu max"),
    "cortex-m4": bare_metal("cortex-m4", "mps2-an386"),
    "cortex-m55": bare_metal("cortex-m55", "mps3-an547"),
    "wasm32": Board(["wasm-ld"], ["node", str(HERE / "run.mjs")]),
}
MICROCONTROLLERS = ["cortex-m4", "cortex-m55"]


def require_tools(device):
    for tool in (*BOARDS[device].compiler[:1], *BOARDS[device].emulator[:1]):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def call(command, folder=None, data=b""):
    done = subprocess.run(command, cwd=folder, input=data, capture_output=True, timeout=120)
    assert done.returncode == 0, (command, done.returncode, done.stderr.decode())
    return done.stdout


def write_files(export, folder):
    for name, content in export.files.items():
        (folder / name).write_bytes(content)


def link(device, folder, sources=("example.c", "model.o"), flags=()):
    """Returns the command that runs the program. No maths library takes part."""
    require_tools(device)
    compiler, emulator = BOARDS[device]
    if device == "wasm32":
        call(wasm_link_command("model").split(), folder)
        return [*emulator, str(folder)]
    call([*compiler, *STRICT_C, *flags, *map(str, sources), "-o", "program"], folder)
    return [*emulator, str(folder / "program")]


def raw(calls):
    """The bytes of each array of each call."""
    return b"".join(np.ascontiguousarray(array).tobytes() for arrays in calls for array in arrays)


def run_exported(source, device, feeds, like, **options):
    """The outputs of successive runs, which must have the types and shapes of those in `like`."""
    require_tools(device)
    export = export_model(source, device, **options)
    with tempfile.TemporaryDirectory() as name:
        write_files(export, Path(name))
        output = call(link(device, Path(name)), data=raw(feeds))
    assert len(output) == len(raw(like))
    starts = iter(np.cumsum([0, *(array.nbytes for arrays in like for array in arrays)]))
    return [[np.ndarray(a.shape, a.dtype, output, next(starts)) for a in arrays] for arrays in like]
