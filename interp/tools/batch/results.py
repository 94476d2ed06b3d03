"""The forms of a results file. Each is a header and then one record for each sample."""

import csv
import io
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from interp.errors import InputError, SetupError
from interp.ir import Array, DType
from interp.ir.description import jsonable
from interp.runtime.ports import Port
from interp.tools.answers import Meaning
from interp.tools.predict import Prediction
from interp.tools.sheets import as_text
from interp.tools.values import real_values

_MOST_COLUMNS = 16_384  # that a spreadsheet opens


@dataclass
class Form(ABC):
    outputs: Sequence[Port]
    meanings: Sequence[Meaning]
    has_truth: bool

    def header(self, count: int) -> bytes:
        return b""

    @abstractmethod
    def record(self, name: str, truth: str, prediction: Prediction) -> bytes: ...

    def gap(self) -> bytes:
        """What stands for a sample that is skipped."""
        return b""

    @property
    def _unexplained(self) -> list[Port]:
        explained = {port.name for meaning in self.meanings for port in meaning.ports}
        return [port for port in self.outputs if port.name not in explained]


class JsonLines(Form):
    def record(self, name: str, truth: str, prediction: Prediction) -> bytes:
        record: dict[str, Any] = {"sample": name, **({"truth": truth} if self.has_truth else {})}
        record["answers"] = [answer.describe() for answer in prediction.answers]
        record["outputs"] = {
            port.name: real_values(prediction.outputs[port.name], port)
            for port in self._unexplained
        }
        return json.dumps(jsonable(record), allow_nan=False).encode() + b"\n"


class Csv(Form):
    """A row has a group of columns for each item that an answer can hold, and then other values."""

    def header(self, count: int) -> bytes:
        if sum(math.prod(port.shape) for port in self._unexplained) > _MOST_COLUMNS:
            raise SetupError("the outputs have too many values for a table; use .npy or .jsonl")
        columns = ["sample", *["truth"] * self.has_truth]
        for meaning in self.meanings:
            prefix = f"{meaning.ports[0].name}_" if len(self.meanings) > 1 else ""
            ranks = range(1, meaning.top + 1)
            columns += [f"{prefix}{name}_{rank}" for rank in ranks for name in meaning.item._fields]
        for port in self._unexplained:
            columns += [f"{port.name}_{index}" for index in range(math.prod(port.shape))]
        return _row(columns)

    def record(self, name: str, truth: str, prediction: Prediction) -> bytes:
        if len(prediction.answers) != len(self.meanings):
            raise InputError("it holds several samples, which do not fit a row; use .jsonl")
        cells: list[Any] = [name, *[truth] * self.has_truth]
        for answer in prediction.answers:
            values = [value for item in answer.items for value in item]
            width = answer.meaning.top * len(answer.meaning.item._fields)
            cells += values + [""] * (width - len(values))
        for port in self._unexplained:
            cells += _of_fixed_shape(prediction, port).ravel().tolist()
        return _row(cells)


class Npy(Form):
    """The one output's real values. Row `i` is sample `i`, so a skipped one leaves a gap."""

    def header(self, count: int) -> bytes:
        if len(self.outputs) != 1 or self.outputs[0].dtype.hasobject:
            raise SetupError("a .npy file holds one output, of numbers; use .jsonl")
        stream, descr = io.BytesIO(), np.lib.format.dtype_to_descr(self._dtype)
        fields = {"descr": descr, "fortran_order": False, "shape": (count, *self._shape)}
        np.lib.format.write_array_header_1_0(stream, fields)
        return stream.getvalue()

    def record(self, name: str, truth: str, prediction: Prediction) -> bytes:
        return _of_fixed_shape(prediction, self.outputs[0]).astype(self._dtype).tobytes()

    def gap(self) -> bytes:
        filler = np.nan if self._dtype.kind in "fc" else -1
        return np.full(self._shape, filler).astype(self._dtype).tobytes()

    @property
    def _shape(self) -> tuple[int, ...]:
        shape = self.outputs[0].shape
        return shape[1:] if shape[:1] == (1,) else shape

    @property
    def _dtype(self) -> DType:
        [port] = self.outputs
        is_plain = port.dtype.kind in "biufc" and not port.quantization
        return port.dtype if is_plain else np.dtype(np.float32)


FORMS: dict[str, type[Form]] = {".csv": Csv, ".jsonl": JsonLines, ".npy": Npy}


def _of_fixed_shape(prediction: Prediction, port: Port) -> Array:
    """The scores of a long clip's frames are averaged, as in its answer."""
    values = real_values(prediction.outputs[port.name], port)
    if prediction.frames > 1 and prediction.answers:
        values = values.mean(axis=0)
    if values.shape != port.shape:
        raise InputError(f"output {port.name!r} has the shape {values.shape}; use .jsonl")
    return values


def _row(cells: Iterable[Any]) -> bytes:
    stream = io.StringIO()
    csv.writer(stream).writerow(map(_cell, cells))
    return stream.getvalue().encode(errors="backslashreplace")


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.9g}"  # enough to give the same float32 back
    return as_text(jsonable(value)) if isinstance(value, str | bytes) else value
