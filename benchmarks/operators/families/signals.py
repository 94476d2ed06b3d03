"""Detection, random numbers, Fourier transforms, speech features and text."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.operators.case import Case, Fed, Fixed, Size, declared, model_case, single
from interp.ir import Array, Quantization, Shape, Tensor
from interp.ops.builder import Builder

SEEDS = {"seed": 3, "seed2": 4}
WORDS = np.array([f"word{number}".encode() for number in range(1000)], object)


def cases(size: Size) -> Iterator[Case]:
    for family in (detection, random_numbers, spectra, text):
        yield from family(size)


def words(count: int) -> Fed:
    return Fed((count,), object, values=lambda rng: rng.choice(WORDS, count))


def detection(size: Size) -> Iterator[Case]:
    count, limit, classes = size((12, 3, 2), (2000, 100, 90))

    def corners(rng: np.random.Generator) -> Array:
        starts = rng.random((count, 2))
        return np.hstack([starts, starts + rng.uniform(0.05, 0.3, (count, 2))])

    operands = Fed((count, 4), values=corners), Fed((count,), span=(0, 1)), limit, 0.5, 0.1
    yield single("NON_MAX_SUPPRESSION_V4", *operands, outputs=("int32", "int32"))
    yield single("NON_MAX_SUPPRESSION_V5", *operands, 0.5, outputs=("int32", "float32", "int32"))
    for dtype in ("float32", "uint8"):
        unit = Quantization.of(1 / 256) if dtype == "uint8" else False
        scores = Fed((1, count, classes + 1), dtype, (0, 255 if unit else 1), unit)
        anchors = Fixed((count, 4), dtype, (20, 100) if unit else (0.1, 0.4), unit)
        for form, by_class in (("by box", False), ("by class", True)):
            yield single(
                "CUSTOM:TFLite_Detection_PostProcess",
                *(Fed((1, count, 4), dtype), scores, anchors),
                form=form,
                outputs=("float32",) * 4,
                use_regular_nms=by_class,
                max_detections=min(limit, 10),
                max_classes_per_detection=1,
                num_classes=classes,
                nms_score_threshold=0.25,
                nms_iou_threshold=0.5,
                **{f"{axis}_scale": scale for axis, scale in zip("yxhw", (10.0, 10.0, 5.0, 5.0))},
            )


def random_numbers(size: Size) -> Iterator[Case]:
    """The answers are those of the first run, which the seeds decide."""
    shape = size((4, 8), (400, 500))
    for kind in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        yield single(kind, shape, outputs=("float32",), **SEEDS)
    yield single("RANDOM_UNIFORM", shape, form="unseeded", outputs=("float32",), comparable=False)
    logits, samples = size(((1, 10), 2), ((16, 5000), 100))
    yield single("MULTINOMIAL", Fed(logits), samples, outputs=("int32",), **SEEDS)
    for algorithm in ("PHILOX", "THREEFRY"):
        bits = partial(random_bits, shape=shape, algorithm=algorithm)
        yield model_case(f"STABLEHLO_RNG_BIT_GENERATOR {algorithm}", bits, Fed((2,), "uint64"))


def random_bits(builder: Builder, state: Tensor, shape: Shape, algorithm: str) -> list[Tensor]:
    like = [state, np.empty(shape, np.uint32)]
    return declared(builder, "STABLEHLO_RNG_BIT_GENERATOR", [state], like, algorithm=algorithm)


def spectra(size: Size) -> Iterator[Case]:
    frames, length = size((2, 16), (96, 512))
    yield single("RFFT2D", Fed((frames, 1, length)), [1, length], form="rows")
    side = size(8, 256)
    yield single("RFFT2D", Fed((side, side)), [side, side], form="square")
    samples, window, stride = size((32, 12, 8), (16000, 480, 160))
    options = {"window_size": window, "stride": stride, "magnitude_squared": True}
    yield single("CUSTOM:AudioSpectrogram", Fed((samples, 1)), **options)
    yield single(
        "CUSTOM:Mfcc",
        *(Fed((1, frames, length // 2 + 1), span=(0, 4)), [16000]),
        lower_frequency_limit=20,
        upper_frequency_limit=4000,
        filterbank_channel_count=size(2, 40),
        dct_coefficient_count=size(2, 13),
    )
    yield single("CUSTOM:aeq.hadamard_rotation", Fed((frames, 4 * length)), hadamard_size=length)


def text(size: Size) -> Iterator[Case]:
    count = size(5, 2000)
    sentence = Fed((1,), object, values=lambda rng: [b" ".join(rng.choice(WORDS, count))])
    yield single("SKIP_GRAM", sentence, ngram_size=2, max_skip_size=1, include_all_ngrams=True)
    operands = Fixed(size((2, 2), (16, 8))), Fed((count,), "int32"), Fed((count,))
    yield single("LSH_PROJECTION", *operands, type="DENSE", dtype="int32")
    yield single("GATHER", words(count), Fed((count,), "int32", (0, count - 1)))
    yield single("EQUAL", words(count), words(count))
    yield single("RESHAPE", words(count), [1, count])
