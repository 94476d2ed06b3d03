"""Functions of one, two or three numbers, and changes of type."""

from collections.abc import Iterator

import numpy as np

from benchmarks.operators.case import QUANTIZATIONS, Case, Fed, Fixed, Size, pairs, single
from interp.ir import Quantization, Shape

UNARY = {
    "ABS": "float32 int8 int16 int32",
    "CEIL COS FLOOR ROUND SIN SQUARE": "float32",
    "ELU HARD_SWISH GELU RELU6": "float32 int8",
    "EXP RELU": "float32 int8 int16",
    "LOGICAL_NOT": "bool",
    "NEG SIGN": "float32 int32",
    "RELU_0_TO_1 RELU_N1_TO_1 SWISH": "float32",
}
BINARY = {
    "ADD MUL": "float32 int8 uint8 int16 int32 int64",
    "SUB": "float32 int8 int16 int32",
    "ATAN2 STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM": "float32",
    "BITWISE_XOR STABLEHLO_AND": "int32",
    "EQUAL LESS MAXIMUM SQUARED_DIFFERENCE": "float32 int8 int32",
    "GREATER GREATER_EQUAL LESS_EQUAL MINIMUM NOT_EQUAL": "float32",
    "LOGICAL_AND LOGICAL_OR": "bool",
}
DIVISIONS = {"DIV": "float32 int8 uint8 int32", "FLOOR_DIV FLOOR_MOD": "float32 int32 int64"}
CASTS = {
    "float32": "int32 uint8 int64 bool float16 complex64",
    "int32": "float32 int64 float16",
    "int64": "float32 int32",
    "bool complex64 float16 float64 uint8": "float32",
}
# The output scales that LiteRT insists on.
SQUASHED = {
    ("LOGISTIC", "float32"): None,
    ("LOGISTIC", "int8"): Quantization.of(1 / 256, -128),
    ("LOGISTIC", "int16"): Quantization.of(1 / 32768),
    ("TANH", "float32"): None,
    ("TANH", "int8"): Quantization.of(1 / 128),
    ("TANH", "int16"): Quantization.of(1 / 32768),
}


def cases(size: Size) -> Iterator[Case]:
    shape = size((1, 7, 7, 20), (1, 75, 75, 96))
    for family in (unary, binary, broadcasts, conversions):
        yield from family(shape)


def unary(shape: Shape) -> Iterator[Case]:
    for kind, dtype in pairs(UNARY):
        yield single(kind, Fed(shape, dtype))
    for (kind, dtype), quantization in SQUASHED.items():
        yield single(kind, Fed(shape, dtype), quantization=quantization)
    for kind, dtype in pairs({"LOG RSQRT SQRT": "float32 int8 int16"}):
        yield single(kind, Fed(shape, dtype, (1, 127)))
    for dtype in ("float32", "int8", "int16"):
        yield single("LEAKY_RELU", Fed(shape, dtype), alpha=0.2)
    yield single("GELU", Fed(shape), approximate=True, form="tanh")


def binary(shape: Shape) -> Iterator[Case]:
    for kind, dtype in pairs(BINARY):
        yield single(kind, Fed(shape, dtype), Fed(shape, dtype))
    for kind, dtype in pairs(DIVISIONS):
        # LiteRT's quantised DIV shifts too far for a small dividend.
        yield single(
            kind, Fed(shape, dtype), Fed(shape, dtype, (1, 100)), comparable="8" not in dtype
        )
    for kind in ("RIGHT_SHIFT", "STABLEHLO_SHIFT_LEFT"):
        yield single(kind, Fed(shape, "int32"), Fed(shape, "int32", (0, 15)))
    for kind, dtype in pairs({"SELECT SELECT_V2": "float32 int8"}):
        yield single(
            kind,
            Fed(shape, "bool"),
            Fed(shape, dtype),
            Fed(shape, dtype),
            dtype=dtype,
            quantization=QUANTIZATIONS.get(dtype),
            form=f"of {dtype}",
        )
    yield single("POW", Fed(shape, span=(0.1, 4)), Fed(shape))
    yield single("POW", Fed(shape, "int32", (-9, 9)), Fed(shape, "int32", (0, 6)))
    yield single("MUL", Fed(shape, "complex64"), Fed(shape, "complex64"))
    yield single("ADD_N", *[Fed(shape)] * 4)


def broadcasts(shape: Shape) -> Iterator[Case]:
    others = {"by a scalar": (), "by channel": shape[-1:], "by pixel": (*shape[:-1], 1)}
    for kind, dtype in pairs({"ADD MUL": "float32 int8"}):
        for form, other in others.items():
            yield single(kind, Fed(shape, dtype), Fed(other, dtype), form=form)
    for dtype in ("float32", "int8"):
        image = Fed((*shape[:2], shape[2] * shape[3] // 3, 3), dtype)
        yield single("SUB", image, Fixed((3,), dtype), form="of 3 channels")
        yield single("PRELU", Fed(shape, dtype), Fixed((1, 1, shape[-1]), dtype))
    for kind in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        yield single(kind, Fed(shape, "int32"), 7, form="by a constant")
    for exponent in (2.0, 2.2):
        yield single("POW", Fed(shape, span=(0.1, 4)), exponent, form=f"to the {exponent:g}")
    yield single(
        "SELECT_V2", Fed(shape[-1:], "bool"), Fed(shape), 0.0, dtype="float32", form="mask"
    )


def conversions(shape: Shape) -> Iterator[Case]:
    for source, target in pairs(CASTS):
        x = Fed(shape, source, (0, 100), quantization=False)
        yield single("CAST", x, dtype=target, form=f"to {target}")
    for source, target in pairs({"float32": "int8 uint8 int16", "int16 uint8": "int8"}):
        stored = {"dtype": target, "quantization": QUANTIZATIONS[target]}
        yield single("QUANTIZE", Fed(shape, source), **stored, form=f"to {target}")
    yield single(
        "QUANTIZE", Fed(shape, "int8"), quantization=Quantization.of(0.05, 9), form="to int8"
    )
    for dtype in ("int8", "uint8", "int16", "float16"):
        yield single("DEQUANTIZE", Fed(shape, dtype))
    by_channel = Quantization.of(np.linspace(0.01, 0.04, shape[-1]), axis=3)
    yield single("QUANTIZE", Fed(shape), dtype="int8", quantization=by_channel, form="by channel")
    yield single("DEQUANTIZE", Fed(shape, "int8", quantization=by_channel), form="by channel")
    yield single("FAKE_QUANT", Fed(shape), min=-1.0, max=1.5, num_bits=8)
    for kind in ("REAL", "IMAG", "COMPLEX_ABS"):
        yield single(kind, Fed(shape, "complex64"))
