"""A model's inputs and outputs as the commands show them."""

from typing import Any

from interp.ir.description import describe_quantization
from interp.ir.tensor import dtype_name
from interp.runtime.ports import Port


def describe_port(port: Port) -> dict[str, Any]:
    return {
        "name": port.name,
        "dtype": dtype_name(port.dtype),
        "shape": port.shape,
        "shape_signature": port.shape_signature,
        "quantization": describe_quantization(port.quantization),
    }


def quantization_note(port: Port) -> str:
    quantization = port.quantization
    if quantization is None:
        return ""
    if not quantization.per_tensor:
        return f"{quantization.scales.size} scales along axis {quantization.axis}"
    return f"scale {quantization.scale:.6g}, zero point {quantization.zero_point}"
