"""Memory and instruction counts of exported models, as the tables of docs/devices.md.

    python -m benchmarks.devices MODEL...

It needs the tools that the device tests need. Counts come from QEMU's log of the blocks it runs.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from interp.formats import read_model
from interp.tools.export import export_model
from tests.devices.boards import BOARDS, call, link, raw, write_files


def count_instructions(log):
    """Those from the start of `model_run` until it is back in `main`."""
    sizes, block, total, is_running = {}, None, 0, False
    for line in log:
        if line.startswith("Trace"):
            fields, _, symbol = line.rstrip().partition("] ")
            is_running = symbol == "model_run" or (is_running and symbol != "main")
            total += sizes[int(fields.split("/")[1], 16)] if is_running else 0
        elif line.startswith("IN:"):
            block = None
        elif line.startswith("0x") and not is_continuation(line):
            if block is None:
                block = int(line.partition(":")[0], 16)
                sizes[block] = 0
            sizes[block] += 1
    return total


def is_continuation(line):
    """The bytes of a long x86 instruction go on over a second line, which has no mnemonic."""
    return all(len(word) == 2 and word.strip("0123456789abcdef") == "" for word in line.split()[1:])


def instructions(export, device, feed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(export, folder)
        *emulator, program = link(device, folder)
        qemu, *options = emulator or ["qemu-x86_64", "-cpu", "max"]
        call([qemu, "-d", "in_asm,exec,nochain", "-D", "log", *options, program], folder, feed)
        with (folder / "log").open() as log:
            return count_instructions(log)


def row(path, device):
    export, rng = export_model(path, device), np.random.default_rng(0)
    inputs = [
        rng.integers(-128, 128, t.shape).astype(t.dtype) for t in read_model(path).main.inputs
    ]
    count = None if device == "wasm32" else instructions(export, device, raw([inputs]))
    flash = export.flash_bytes or len(export.files["model.o"])
    cells = [f"{n:,}" if n else "" for n in (export.macs, export.ram_bytes, flash, count)]
    ratio = f"{count / export.macs:.2f}" if count else ""
    return f"| {' | '.join([path.stem, device, *cells, ratio])} |"


if __name__ == "__main__":
    print("| Model | Target | MACs | RAM | Flash | Instructions | For each MAC |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for model in sys.argv[1:]:
        for target in BOARDS:
            print(row(Path(model), target), flush=True)
