"""Which extensions this machine's CPU has, under LLVM's names."""

import ctypes
import functools
import platform
import sys

_AT_HWCAP, _AT_HWCAP2 = 16, 26
_LINUX_BITS = {"dotprod": (_AT_HWCAP, 20), "i8mm": (_AT_HWCAP2, 13)}
_APPLE_KEYS = {"dotprod": b"hw.optional.arm.FEAT_DotProd", "i8mm": b"hw.optional.arm.FEAT_I8MM"}
_WINDOWS_NUMBERS = {"dotprod": 43, "i8mm": 66}


@functools.cache
def host_features() -> frozenset[str]:
    if platform.machine().lower() in ("aarch64", "arm64") and sys.maxsize > 1 << 32:
        # LLVM reports neither of these extensions, and on macOS none at all.
        return frozenset({"neon", *filter(_has_arm_extension, _LINUX_BITS)})
    from llvmlite import binding

    return frozenset(name for name, has in binding.get_host_cpu_features().items() if has)


def _has_arm_extension(name: str) -> bool:
    """Ask the system, which answers for all of a chip's cores."""
    if sys.platform == "darwin":
        answer, size = ctypes.c_int(0), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
        query = ctypes.CDLL(None).sysctlbyname
        query(_APPLE_KEYS[name], ctypes.byref(answer), ctypes.byref(size), None, ctypes.c_size_t(0))
        return bool(answer.value)
    if sys.platform == "win32":
        return bool(ctypes.windll.kernel32.IsProcessorFeaturePresent(_WINDOWS_NUMBERS[name]))
    if sys.platform in ("linux", "android"):
        entry, bit = _LINUX_BITS[name]
        return bool(ctypes.CDLL(None).getauxval(ctypes.c_ulong(entry)) >> bit & 1)
    return False
