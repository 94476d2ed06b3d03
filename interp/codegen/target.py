"""What kernels need to know about a CPU, and the choice of a target for this one."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass, replace

from interp.errors import InputError


@dataclass(frozen=True)
class Target:
    name: str
    vector_bytes: int
    registers: int
    dots_bytes: bool = False
    """Whether one instruction adds four byte products to each 32-bit lane."""
    features: frozenset[str] = frozenset()
    """LLVM's names for the extensions that primitives may use. Without them they are plain IR."""
    cpu: str = ""
    """The CPU that LLVM compiles for; empty for this one, with all its extensions."""

    # Cache sizes that suit most cores. They steer blocking alone, and never a result.
    level1_bytes: int = 32 << 10
    level2_bytes: int = 512 << 10

    @property
    def lanes(self) -> int:
        """How many 32-bit values a vector holds."""
        return self.vector_bytes // 4


_AVX2 = frozenset({"avx2", "fma", "f16c", "bmi2"})
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl"}
_VNNI = _AVX512 | {"avx512vnni"}

# Best first. Each `cpu` is the oldest that has the features.
TARGETS = {
    target.name: target
    for target in (
        Target("avx512-vbmi", 64, 32, True, _VNNI | {"avx512vbmi"}, "icelake-server"),
        Target("avx512-vnni", 64, 32, True, _VNNI, "cascadelake"),
        Target("avx512", 64, 32, False, _AVX512, "skylake-avx512"),
        Target("avx2-vnni", 32, 16, True, _AVX2 | {"avxvnni"}, "alderlake"),
        Target("avx2", 32, 16, False, _AVX2, "haswell"),
        Target("portable", 16, 16),
    )
}


@functools.cache
def host_features() -> frozenset[str]:
    from llvmlite import binding

    return frozenset(name for name, has in binding.get_host_cpu_features().items() if has)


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
