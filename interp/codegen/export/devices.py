"""The machines that a model can be exported for."""

from dataclasses import replace

from interp.codegen.target import TARGETS

_LINUX_ON_ARM = "aarch64-unknown-linux-gnu"

DEVICES = {
    name: replace(TARGETS[target], triple=triple)
    for name, target, triple in (
        ("x86_64", "avx2", "x86_64-unknown-linux-gnu"),
        ("aarch64", "neon", _LINUX_ON_ARM),
        ("aarch64-dotprod", "neon-dotprod", _LINUX_ON_ARM),
        ("aarch64-i8mm", "neon-i8mm", _LINUX_ON_ARM),
        ("cortex-m4", "dsp", "thumbv7em-unknown-none-eabihf"),
        ("cortex-m55", "helium", "thumbv8.1m.main-unknown-none-eabihf"),
        ("wasm32", "simd128", "wasm32-unknown-unknown"),
    )
}
