"""What kernels need to know about a CPU, and the choice of a target for this one."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from interp.codegen.host import host_features
from interp.errors import InputError


@dataclass(frozen=True)
class Target:
    name: str
    vector_bytes: int
    registers: int
    dots_bytes: bool = False
    """Whether to multiply bytes, four to each 32-bit lane, and not to widen them first."""
    features: frozenset[str] = frozenset()
    """LLVM's names for the extensions that primitives may use. Without them they are plain IR."""
    cpu: str = ""
    """The CPU that LLVM compiles for; empty for this one, with all its extensions."""
    triple: str = ""
    """The system that LLVM compiles for; empty for this process."""

    signs_bytes: bool = False
    """Whether both sides of a byte product are signed, and not only the weights."""
    dot_pixels: int = 1
    dot_words: int = 1
    """The widest byte product sums so many words, for each of so many pixels and each channel."""
    rounds_to_bfloat16: bool = False
    """Whether float layers may multiply in bfloat16, which the user has to ask for."""
    is_microcontroller: bool = False
    """It has no cache, issues one instruction at a time, and is short of RAM and flash."""

    # Cache sizes that suit most cores. They steer blocking alone, and never a result.
    level1_bytes: int = 32 << 10
    level2_bytes: int = 512 << 10

    @property
    def lanes(self) -> int:
        """How many 32-bit values a vector holds."""
        return self.vector_bytes // 4

    @property
    def pointer_bytes(self) -> int:
        return 4 if self.triple.startswith(("thumb", "wasm32")) else 8


_AVX2 = frozenset({"avx2", "fma", "f16c", "bmi2"})
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl"}
_VNNI = _AVX512 | {"avx512vnni"}
_DOT = frozenset({"neon", "dotprod"})


def _signing(name: str, registers: int, features: Iterable[str], cpu: str, **more: Any) -> Target:
    """A CPU that multiplies signed bytes, in vectors of 16 unless `more` says otherwise."""
    target = Target(name, 16, registers, True, frozenset(features), cpu, signs_bytes=True)
    return replace(target, **more)


# Best first. Each `cpu` is the oldest that has the features.
TARGETS = {
    target.name: target
    for target in (
        Target("avx512-vbmi", 64, 32, True, _VNNI | {"avx512vbmi"}, "icelake-server"),
        Target("avx512-vnni", 64, 32, True, _VNNI, "cascadelake"),
        Target("avx512", 64, 32, False, _AVX512, "skylake-avx512"),
        Target("avx2-vnni", 32, 16, True, _AVX2 | {"avxvnni"}, "alderlake"),
        Target("avx2", 32, 16, False, _AVX2, "haswell"),
        _signing("neon-i8mm", 32, _DOT | {"i8mm"}, "generic", dot_pixels=2, dot_words=2),
        _signing("neon-dotprod", 32, _DOT, "generic"),
        # These leave out the registers that a product takes while it widens its operands.
        _signing("neon", 26, {"neon"}, "generic"),
        _signing("simd128", 12, {"simd128", "bulk-memory"}, "generic"),
        _signing("helium", 8, {"mve"}, "cortex-m55", dot_words=4, is_microcontroller=True),
        _signing("dsp", 7, {"dsp"}, "cortex-m4", vector_bytes=4, is_microcontroller=True),
        Target("portable", 16, 16),
    )
}


def choose_target() -> Target:
    """The best target for this CPU, or the one that `INTERP_TARGET` names.

    A named target that this CPU lacks keeps its tiling and runs as plain IR, so that any machine
    can test it.
    """
    name = os.environ.get("INTERP_TARGET")
    if not name:
        return replace(next(t for t in TARGETS.values() if t.features <= host_features()), cpu="")
    if name not in TARGETS:
        raise InputError(f"INTERP_TARGET is {name!r}; the targets are {list(TARGETS)}")
    target = TARGETS[name]
    if target.features <= host_features():
        return target
    return replace(target, features=frozenset(), cpu="")


def with_bfloat16(target: Target) -> Target:
    """The target with bfloat16 products, if they are faster than float32 here, as AMD's are."""
    from llvmlite import binding

    is_faster = "avx512bf16" in host_features() and binding.get_host_cpu_name().startswith("znver")
    if not (is_faster and "avx512f" in target.features):
        return target
    return replace(target, rounds_to_bfloat16=True, features=target.features | {"avx512bf16"})
