"""How the time to load and to compile grows with the operations and with the weights."""

import os
import time

import numpy as np

import interp
from interp.formats import write_tflite


def residual_blocks(operations: int, width: int) -> bytes:
    """Each block is four operations, and has weights of its own."""
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = builder.input("x", (1, width))
    for _ in range(operations // 4):
        weights = rng.standard_normal((width, width), np.float32)
        y = builder.op("FULLY_CONNECTED", x, weights, None)
        x = builder.op("SOFTMAX", builder.op("ADD", x, builder.op("TANH", y)))
    return write_tflite(builder.module(x))


def main() -> None:
    os.environ["INTERP_CACHE_MB"] = "0"
    interp.load(residual_blocks(4, 3)).session().prepare()  # imports are not what is measured
    print("| Operations | File (MB) | Load (CPU s) | Plan and compile (CPU s) |\n|--:|--:|--:|--:|")
    for operations, width in [(1000, 16), (10_000, 16), (16, 1024), (16, 3240)]:
        content, start = residual_blocks(operations, width), time.process_time()
        model, loaded = interp.load(content, threads=1), time.process_time()
        model.session().prepare()
        seconds = f"{loaded - start:.2f} | {time.process_time() - loaded:.2f}"
        print(f"| {operations:,} | {len(content) / 1e6:.1f} | {seconds} |")


if __name__ == "__main__":
    main()
