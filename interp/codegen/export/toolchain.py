"""Run LLVM for another machine, and measure what comes out."""

import functools
import re
from typing import Any, NamedTuple

from llvmlite import binding

from interp.codegen.emit.assembly import Assembly
from interp.codegen.target import Target

# Built-in words leave constants to fold, and branches that are never taken.
_PASSES = (
    "sroa",
    "sccp",
    "simplify_cfg",
    "new_gvn",
    "instruction_combine",
    "simplify_cfg",
    "new_gvn",
    "instruction_combine",
    "simplify_cfg",
    "aggressive_dce",
)
# Arm's build attribute 28 says how floats are passed: in their own registers, or not at all.
_HARD_FLOAT_ABI, _ANY_FLOAT_ABI = bytes([28, 1]), bytes([28, 3])
_LOADED_SECTIONS = (b".text", b".rodata", b".ARM.exidx")
_HELPER_STACK = 96  # bytes; for `memcpy`, `memset` and the compiler's own routines


class ObjectFile(NamedTuple):
    content: bytes
    flash_bytes: int | None = None
    """Code and constants. Like the stack, it is measured for microcontrollers alone."""
    stack_bytes: int | None = None


def compile_module(module: Assembly, target: Target) -> ObjectFile:
    machine = _machine(target)
    header = f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"'
    parsed = binding.parse_assembly(f"{header}\n{module}", binding.create_context())
    parsed.verify()
    _simplify(parsed, machine)
    if not target.is_microcontroller:
        return ObjectFile(machine.emit_object(parsed))
    assembly, content = machine.emit_assembly(parsed.clone()), machine.emit_object(parsed)
    sections = {
        s.name() or b"": s.data() for s in binding.ObjectFileRef.from_data(content).sections()
    }
    # No float crosses the interface, so the object may link with programs of either convention.
    attributes = sections[b".ARM.attributes"]
    content = content.replace(attributes, attributes.replace(_HARD_FLOAT_ABI, _ANY_FLOAT_ABI))
    flash = sum(len(data) for name, data in sections.items() if name.startswith(_LOADED_SECTIONS))
    return ObjectFile(content, flash, _stack_bytes(assembly))


@functools.cache
def _machine(target: Target) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    # Android keeps this register for itself.
    features = target.features | ({"reserve-x18"} if "neon" in target.features else set())
    enabled = ",".join(f"+{feature}" for feature in sorted(features))
    relocations = "pic" if target.pointer_bytes == 8 else "static"
    return binding.Target.from_triple(target.triple).create_target_machine(
        target.cpu, enabled, opt=2, reloc=relocations, codemodel="default"
    )


def _simplify(parsed: Any, machine: Any) -> None:
    passes = binding.create_new_module_pass_manager()
    for name in _PASSES:
        getattr(passes, f"add_{name}_pass")()
    passes.run(parsed, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))


def _stack_bytes(assembly: str) -> int:
    """`run` calls kernels, and they call nothing but helpers. Unwind directives give each frame."""
    frames = {"entry": 0, "kernel": 0}
    for name, body in re.findall(r"^(\S+):\n\s+\.fnstart(.*?)\.fnend", assembly, re.M | re.S):
        size = sum(map(int, re.findall(r"\.pad\s+#(\d+)", body)))
        for directive, registers in re.findall(r"\.(v?save)\s+\{(.*)\}", body):
            size += (registers.count(",") + 1) * (8 if directive == "vsave" else 4)
        # A frame that wants more than the stack's own alignment clears the pointer's low bits.
        size += sum(
            1 << int(bits) for bits in re.findall(r"bfc\s+r4, #0, #(\d+)\n\s+mov\s+sp", body)
        )
        kind = "kernel" if ".kernel" in name else "entry"
        frames[kind] = max(frames[kind], size)
    return sum(frames.values()) + _HELPER_STACK
