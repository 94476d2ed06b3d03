"""The text that goes with an exported object: its header, an example, and a loader for the web."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from interp.ir import DType, Quantization
from interp.runtime.ports import Port
from interp.tools.export.layout import Layout, Slot

_FLOAT_TYPES = {"float32": "float", "float64": "double"}


def wasm_link_command(name: str) -> str:
    return f"wasm-ld --no-entry --export={name}_init --export={name}_run {name}.o -o {name}.wasm"


@dataclass(frozen=True)
class Sources:
    name: str
    """A C identifier."""
    device: str
    layout: Layout
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    stack_bytes: int | None

    def files(self) -> dict[str, str]:
        files = {f"{self.name}.h": self._header(), "example.c": self._example()}
        if self.device == "wasm32":
            files[f"{self.name}.mjs"] = self._loader()
        if self.device.startswith("cortex-m"):
            files["startup.c"] = self._fill("startup.c")
        return files

    def _header(self) -> str:
        sizes = {
            "ARENA_SIZE": max(1, self.layout.arena_bytes),  # C has no empty arrays
            "ARENA_ALIGNMENT": self.layout.contents.alignment,
            "STACK_SIZE": self.stack_bytes,
            "INPUT_COUNT": len(self.inputs),
            "OUTPUT_COUNT": len(self.outputs),
        }
        ports = [_declarations(*port) for side in ("input", "output") for port in self._ports(side)]
        return self._fill("model.h", sizes=_defines(self.name, sizes), ports="\n\n".join(ports))

    def _example(self) -> str:
        reads, writes = [], []
        for symbol, *_ in self._ports("input"):
            reads.append(f"expected += {symbol.upper()}_SIZE;")
            reads.append(f"received += fread({symbol}(arena), 1, {symbol.upper()}_SIZE, stdin);")
        for symbol, *_ in self._ports("output"):
            writes.append(f"fwrite({symbol}(arena), 1, {symbol.upper()}_SIZE, stdout);")
        read, write = ("\n".join(" " * 8 + line for line in lines) for lines in (reads, writes))
        return self._fill("example.c", reads=read, writes=write)

    def _loader(self) -> str:
        inputs, outputs = (
            _javascript([_description(name, slot) for _, name, slot in self._ports(side)])
            for side in ("input", "output")
        )
        link, size = wasm_link_command(self.name), self.layout.arena_bytes
        return self._fill("model.mjs", inputs=inputs, outputs=outputs, link=link, arena_size=size)

    def _ports(self, side: str) -> Iterator[tuple[str, str, Slot]]:
        """For each, its symbol, its name in the model, and its place."""
        ports, slots = self.inputs, self.layout.inputs
        if side == "output":
            ports, slots = self.outputs, self.layout.outputs
        for number, (port, slot) in enumerate(zip(ports, slots, strict=True)):
            yield f"{self.name}_{side}_{number}", port.name, slot

    def _fill(self, file: str, **fields: object) -> str:
        source = resources.files(__package__) / "templates" / f"{file}.template"
        template = Template(source.read_text())
        return template.substitute(
            fields, name=self.name, NAME=self.name.upper(), device=self.device
        )


def _declarations(symbol: str, name: str, slot: Slot) -> str:
    tensor, pointer = slot.tensor, f"{_c_type(slot.tensor.dtype)} *"
    facts = {
        "NAME": _c_string(name),
        "RANK": tensor.rank,
        "SHAPE": _c_value(list(tensor.shape)) if tensor.rank else None,
        "SIZE": tensor.nbytes,
    }
    for key, value in _quantization(tensor.quantization).items():
        facts[re.sub("(?=[A-Z])", "_", key).upper()] = _c_value(value)
    return (
        f"/* {tensor.dtype.name}{list(tensor.shape)} */\n{_defines(symbol, facts)}\n"
        f"static inline {pointer}{symbol}(void *arena) {{\n"
        f"    return ({pointer})((char *)arena + {slot.offset});\n}}"
    )


def _description(name: str, slot: Slot) -> dict[str, Any]:
    tensor = slot.tensor
    facts = {"name": name, "dtype": tensor.dtype.name, "shape": tensor.shape}
    return (
        facts | {"offset": slot.offset, "size": tensor.nbytes} | _quantization(tensor.quantization)
    )


def _quantization(quantization: Quantization | None) -> dict[str, Any]:
    if not quantization or not np.isfinite(quantization.scales).all():
        return {}
    if quantization.per_tensor:
        return {"scale": quantization.scale, "zeroPoint": quantization.zero_point}
    return {
        "scales": quantization.scales.ravel().tolist(),
        "zeroPoints": quantization.zero_points.ravel().tolist(),
        "axis": quantization.axis,
    }


def _defines(prefix: str, values: Mapping[str, object]) -> str:
    known = ((key, value) for key, value in values.items() if value is not None)
    return "\n".join(f"#define {prefix.upper()}_{key} {value}" for key, value in known)


def _c_type(dtype: DType) -> str:
    if dtype.kind in "iu":
        return f"{dtype.name}_t"
    return "uint8_t" if dtype.kind == "b" else _FLOAT_TYPES.get(dtype.name, "void")


def _c_value(value: float | list[Any]) -> str:
    if isinstance(value, list):
        return f"{{{', '.join(map(_c_value, value))}}}"
    if isinstance(value, float):
        return f"{value!r}f"
    return f"({value})" if value < 0 else str(value)


def _c_string(text: str) -> str:
    """An octal escape ends after three digits, so it cannot swallow the character that follows."""
    plain = re.sub(rb"[^\w ./:;-]", lambda m: b"\\%03o" % m[0][0], text.encode(errors="replace"))
    return f'"{plain.decode()}"'


def _javascript(descriptions: Sequence[dict[str, Any]]) -> str:
    """It is ASCII, and safe even within a page's script element."""
    lines = (json.dumps(description).replace("<", r"\u003c") for description in descriptions)
    return "[\n" + "".join(f"  {line},\n" for line in lines) + "]"
