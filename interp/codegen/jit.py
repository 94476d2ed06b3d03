"""Compile functions to machine code, and load it into this process."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol

import llvmlite
from llvmlite import binding

from interp.codegen.calling import Code
from interp.codegen.emit.assembly import Assembly
from interp.codegen.host import host_features
from interp.codegen.target import Target
from interp.errors import ExecutionError
from interp.locks import Lock


class Definition(Protocol):
    """A hashable description of a function."""

    def define(self, module: Assembly, name: str, target: Target) -> None: ...


_library_numbers = itertools.count()
_compiling = Lock()
_loading = Lock()

# A linker keeps some kilobytes for every library that it has ever had.
_LIBRARIES_PER_LINKER = 16
# Options that differ from LLVM's defaults. The first two passes take a quarter of the time to
# compile, and do nothing for loops that are already arranged. The third regroups sums into trees,
# which need more registers than a tile leaves.
_OPTIONS = {"disable-lsr": True, "disable-post-ra": True, "x86-machine-combiner": False}


def function_name(number: int) -> str:
    return f"f{number}"


def compile_object(definitions: Iterable[Definition], target: Target) -> bytes:
    """An object file, in which each function has the `function_name` of its position.

    The IR is already vectorised and unrolled, so only LLVM's code generator runs on it.
    """
    module = Assembly()
    for number, definition in enumerate(definitions):
        definition.define(module, function_name(number), target)
    parsed = binding.parse_assembly(str(module), binding.create_context())
    machine = _machine(target.cpu, target.features)
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
    parsed.verify()
    return _compiling.holding(_emit, machine, parsed)


def _emit(machine: Any, module: Any) -> bytes:
    try:
        _set_options(ours=True)
        return bytes(machine.emit_object(module))
    finally:
        _set_options(ours=False)


def describe_compiler(target: Target) -> str:
    """All that machine code depends on, other than the definitions."""
    host = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    plain_target = replace(target, features=frozenset()), sorted(target.features)
    return repr((llvmlite.__version__, binding.get_process_triple(), host, plain_target))


def _set_options(ours: bool) -> None:
    """LLVM's options belong to the process, which may have other users of it."""
    for name, value in _OPTIONS.items():
        binding.set_option("interp", f"-{name}={int(value == ours)}")


def load_object(content: bytes, count: int) -> list[Code]:
    builder = binding.JITLibraryBuilder().add_object_img(content).add_current_process()
    names = [function_name(number) for number in range(count)]
    for name in names:
        builder.export_symbol(name)
    try:
        library = _loading.holding(_link, builder)
    except RuntimeError as error:
        raise ExecutionError(
            f'cannot load generated code ({error}); backend="reference" needs none'
        ) from None
    return [Code(library[name], library) for name in names]


def _link(builder: Any) -> Any:
    number = next(_library_numbers)
    return builder.link(_linker(number // _LIBRARIES_PER_LINKER), f"interp{number}")


@functools.cache
def _machine(cpu: str, features: frozenset[str]) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    # On AArch64, LLVM does not find all the extensions that the target has.
    flags = [f"+{feature}" for feature in sorted(features)]
    if not cpu:
        cpu = binding.get_host_cpu_name()
        flags.insert(0, binding.get_host_cpu_features().flatten())
    enabled = ",".join(filter(None, flags))
    llvm_target = binding.Target.from_triple(binding.get_process_triple())
    return llvm_target.create_target_machine(cpu, enabled, opt=2, reloc="pic", codemodel="small")


@functools.lru_cache(1)
def _linker(generation: int) -> Any:
    """An earlier generation's linker lives for as long as any of its libraries."""
    # The default linker may put code and constants farther apart than AArch64 can reach.
    is_arm = "neon" in host_features()
    return binding.create_lljit_compiler(_machine("", frozenset()), use_jit_link=is_arm)
