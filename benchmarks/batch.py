"""Time `interp batch` against a plain Pillow and LiteRT loop on the same cores.

    python benchmarks/batch.py mobilenet_v2_100_224_uint8.tflite photo.jpg

The model is a classifier of uint8 RGB images. The JPEGs are random crops of the photo, of a size
that is usual in ImageNet. Each figure is for a whole process, from an empty code cache.
"""

import argparse
import csv
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import measure

SIZE = (500, 375)
DISTINCT_CROPS = 200


def make_jpegs(photo, folder, count):
    rng, image = np.random.default_rng(0), Image.open(photo).convert("RGB")
    folder.mkdir()
    for number in range(count):
        path = folder / f"{number:05}.jpg"
        if number < DISTINCT_CROPS:
            box = rng.uniform([0, 0, 0.7, 0.7], [0.3, 0.3, 1, 1]) * np.tile(image.size, 2)
            image.resize(SIZE, box=tuple(box)).save(path, quality=90)
        else:
            path.write_bytes((folder / f"{number % DISTINCT_CROPS:05}.jpg").read_bytes())


def classify_with_litert(model, paths):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    [given], [scores] = interpreter.get_input_details(), interpreter.get_output_details()
    size, rows = tuple(given["shape"][2:0:-1]), []
    for path in paths:
        image = Image.open(path).convert("RGB").resize(size, Image.Resampling.BILINEAR)
        interpreter.set_tensor(given["index"], np.asarray(image)[None])
        interpreter.invoke()
        rows.append([path.name, *np.argsort(interpreter.get_tensor(scores["index"])[0])[:-6:-1]])
    return rows


def plain_loop(model, folder, output):
    paths, cores = sorted(Path(folder).iterdir()), len(os.sched_getaffinity(0))
    shares = [(model, share) for share in np.array_split(paths, cores)]
    with multiprocessing.Pool(cores) as pool, Path(output).open("w", newline="") as stream:
        for rows in pool.starmap(classify_with_litert, shares):
            csv.writer(stream).writerows(rows)


def report(name, count, arguments, cache):
    wall, cpu, peak, _ = measure(arguments, cache)
    print(f"{name:<14}{count:>8}{wall:>9.1f}{cpu:>9.1f}{peak:>10.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("photo")
    parser.add_argument("--counts", type=int, nargs="+", default=[1000, 10_000])
    arguments = parser.parse_args()
    print(f"{'':<14}{'JPEGs':>8}{'wall s':>9}{'CPU s':>9}{'peak MiB':>10}")
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as scratch:
            folder, output, cache = (Path(scratch, name) for name in ("jpegs", "out.csv", "cache"))
            make_jpegs(arguments.photo, folder, count)
            ours = ["-m", "interp", "batch", arguments.model, folder, "-o", output]
            report("interp batch", count, ours, cache)
            report("LiteRT loop", count, [__file__, "loop", arguments.model, folder, output], cache)


if __name__ == "__main__":
    plain_loop(*sys.argv[2:]) if sys.argv[1:2] == ["loop"] else main()
