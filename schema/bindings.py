"""Recover a FlatBuffers schema from the Python bindings that flatc made of it."""

import ast
import inspect
import re
from types import ModuleType

# Bindings hold an enum as a plain integer, so its type is found from the field's name.
ENUM_FIELDS = {
    "algorithm": "RngAlgorithm",
    "combiner": "CombinerType",
    "compare_type": "StablehloComparisonType",
    "comparison_direction": "StablehloComparisonDirection",
    "compression_type": "CompressionType",
    "format": "DimensionType",
    "fused_activation_function": "ActivationFunctionType",
    "idx_out_type": "TensorType",
    "in_data_type": "TensorType",
    "kernel_type": "LSTMKernelType",
    "key_dtype": "TensorType",
    "LSHProjectionOptions.type": "LSHProjectionType",
    "MirrorPadOptions.mode": "MirrorPadMode",
    "out_data_type": "TensorType",
    "out_type": "TensorType",
    "output_type": "TensorType",
    "padding": "Padding",
    "precision_config": "StablehloPrecisionConfig",
    "quantized_bias_type": "TensorType",
    "reduce_function": "ReduceWindowFunction",
    "RoPEOptions.mode": "RoPEMode",
    "Tensor.type": "TensorType",
    "value_dtype": "TensorType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
}


class Bindings:
    """The tables, enums and unions that can be reached from `Model`."""

    def __init__(self, package: ModuleType) -> None:
        self._package = package
        self.tables: dict[str, tuple[tuple[object, ...], ...]] = {}
        self.enums: dict[str, dict[int, str]] = {}
        self.unions: dict[str, dict[int, str]] = {}
        self._add_table("Model")

    def members(self, enum: str) -> dict[int, str]:
        items = vars(self._class(enum)).items()
        return {value: name for name, value in items if not name.startswith("_")}

    def _module(self, name: str) -> ModuleType:
        """Some packages have a module for each class, and others one module for all."""
        found = getattr(self._package, name)
        return found if isinstance(found, ModuleType) else self._package

    def _class(self, name: str) -> type:
        return getattr(self._module(name), name)

    def _add_table(self, table: str) -> str:
        if table not in self.tables:
            adders = {
                name.removeprefix(f"{table}Add"): inspect.getsource(function)
                for name, function in vars(self._module(table)).items()
                if name.startswith(f"{table}Add")
            }
            self.tables[table] = tuple(
                self._field(table, accessor, adder)
                for accessor, adder in adders.items()
                # A union's tag is implied: it takes the slot before the union's own.
                if not (accessor.endswith("Type") and accessor.removesuffix("Type") in adders)
            )
        return table

    def _field(self, table: str, accessor: str, adder: str) -> tuple[object, ...]:
        [(stored, slot, default_text)] = re.findall(r"Prepend(\w+)Slot\((\d+), .*, (\S+)\)", adder)
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", accessor).lower()
        if stored == "UOffsetTRelative":
            kind, element = self._referenced_type(table, accessor)
            default = None
        else:
            kind, element = "scalar", stored.lower()
            default = ast.literal_eval(default_text)
            default = bool(default) if element == "bool" else default
        enum = ENUM_FIELDS.get(f"{table}.{name}", ENUM_FIELDS.get(name))
        # No enum is 64 bits wide. StableHLO's `padding` is a vector of sizes.
        if enum is None or "int" not in element or element == "int64":
            return int(slot), name, kind, element, default
        self.enums[enum] = self.members(enum)
        return int(slot), name, kind, element, self.enums[enum].get(default), enum

    def _referenced_type(self, table: str, accessor: str) -> tuple[str, str]:
        source = inspect.getsource(getattr(self._class(table), accessor))
        if "_tab.String(" in source:
            return "string", ""
        if "_tab.Union(" in source:
            unpack = inspect.getsource(getattr(self._module(table), f"{table}T")._UnPack)
            [union] = re.findall(rf"(\w+)Creator\(.*\.{accessor}\(\)\)", unpack)
            members = self.members(union).items()
            self.unions[union] = {tag: self._add_table(name) for tag, name in members if tag}
            return "union", union
        if inner := re.search(r"obj = (\w+)\(\)", source):
            return "tables" if "_tab.Vector(" in source else "table", self._add_table(inner[1])
        [element] = re.findall(r"(\w+)Flags, a \+", source)
        return "vector", element.lower()
