"""`Interpreter` and `SignatureRunner`, with LiteRT's arguments, results and exception types."""

import enum
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray

from interp.errors import ExecutionError, InputError, UnsupportedError
from interp.formats import read_model
from interp.ir import Array, Tensor
from interp.litert.details import Details, operation_details, tensor_details
from interp.litert.engines import Engines
from interp.litert.subgraph import Subgraph
from interp.runtime.ports import Port

_NO_DELEGATES = "interp runs on the CPU and takes no delegate; leave experimental_delegates out"
_NOT_SET_BEFORE = (np.empty(0), None, None)


class OpResolverType(enum.Enum):
    """Every choice gives the reference kernels' answers."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: Mapping[str, Any] | None = None) -> NoReturn:
    """Raise the ValueError on which scripts fall back to the CPU."""
    raise UnsupportedError(f"cannot load {library!r}: {_NO_DELEGATES}")


class Interpreter:
    """Runs a model through tensor indices. Use one for each thread."""

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Any] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: enum.Enum = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        backend: str = "native",
    ) -> None:
        source = model_path or model_content
        if not source or (model_path and model_content):
            raise InputError("give either model_path or model_content")
        if experimental_delegates:
            raise UnsupportedError(_NO_DELEGATES)
        # By name, so that LiteRT's own enum will do.
        if getattr(experimental_op_resolver_type, "name", None) not in OpResolverType.__members__:
            raise InputError(f"{experimental_op_resolver_type!r} is not an OpResolverType")
        if not (num_threads is None or (isinstance(num_threads, int) and num_threads >= 1)):
            raise InputError(f"num_threads must be an int of at least 1, not {num_threads!r}")
        module = read_model(source)
        engines = Engines(module, backend, num_threads or 1, experimental_preserve_all_tensors)
        self._subgraphs = [Subgraph(engines, number) for number in range(len(module.graphs))]
        self._main = self._subgraphs[0]
        self._inputs, self._outputs = self._main.numeric_inputs, self._main.outputs
        self._signatures = {signature.key: signature for signature in module.signatures}
        self._views: set[int] = set()  # the ids of the living arrays that `tensor` gave
        self.experimental_compress_quantization_zero_points = (
            experimental_compress_quantization_zero_points
        )

    def allocate_tensors(self) -> None:
        """Check, optimise and compile the model for the inputs' present shapes."""
        self._check_no_views()
        self._main.allocate()

    def resize_tensor_input(self, input_index: int, tensor_size: Any, strict: bool = False) -> None:
        """With `strict`, only the axes that the model marks dynamic may change."""
        self._check_no_views()
        sizes = np.array(tensor_size, np.int32)
        if sizes.ndim != 1 or (sizes < 0).any():
            raise InputError(f"expected a list of sizes, found {tensor_size!r}")
        tensor = next((t for t in self._main.graph.inputs if t.index == input_index), None)
        if tensor is None:
            raise ExecutionError(f"tensor {input_index} is not an input")
        shape, signature = tuple(sizes.tolist()), tensor.shape_signature
        if strict and not Port.of(tensor).admits(shape):
            raise ExecutionError(f"a strict resize cannot take the shape {signature} to {shape}")
        self._main.resize(tensor, shape)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copy `value`, which has the tensor's very type and shape, to an input or a variable."""
        # A small model takes less time than Python does, so these three methods make few calls.
        buffer, dtype, shape = self._inputs.get(tensor_index, _NOT_SET_BEFORE)
        if type(value) is ndarray and value.dtype is dtype and value.shape == shape:
            buffer[...] = value
        else:
            self._main.write(self._main.tensor(tensor_index), value)

    def invoke(self) -> None:
        if self._views:
            self._check_no_views()
        main = self._main
        if session := main.steady_session:
            session.run()
        else:
            main.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy of the tensor's value."""
        array = None if subgraph_index else self._outputs.get(tensor_index)
        if array is None:
            subgraph = self._subgraph(subgraph_index)
            array = subgraph.memory(subgraph.tensor(tensor_index))
        return array.copy() if array.ndim else _copy_of(array)

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives a view of the tensor. Drop each view before the next `invoke`."""

        def view() -> Array:
            memory = self._main.memory(self._main.tensor(tensor_index), to_write=True)
            # Slices of this kind of view keep it alive, and so are noticed too.
            array = np.lib.stride_tricks.as_strided(memory)
            self._views.add(id(array))
            weakref.finalize(array, self._views.remove, id(array))
            return array

        return view

    def reset_all_variables(self) -> None:
        """Reset the main graph's variable tensors. Resource variables keep their values."""
        self._main.reset_variables()

    def num_subgraphs(self) -> int:
        return len(self._subgraphs)

    def get_input_details(self) -> list[Details]:
        return [self._details(self._main, tensor) for tensor in self._main.graph.inputs]

    def get_output_details(self) -> list[Details]:
        return [self._details(self._main, tensor) for tensor in self._main.graph.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        subgraph = self._subgraph(subgraph_index)
        subgraph.plan_inner_shapes()
        return [self._details(subgraph, tensor) for tensor in subgraph.graph.file_tensors]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": sorted(signature.inputs), "outputs": sorted(signature.outputs)}
            for key, signature in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has just one signature."""
        if signature_key is None and len(self._signatures) == 1:
            [signature_key] = self._signatures
        return SignatureRunner(self, signature_key)

    def _get_ops_details(self) -> list[Details]:
        """Private in LiteRT, but many scripts call it."""
        return list(map(operation_details, self._main.graph.operations))

    def _subgraph(self, number: int) -> Subgraph:
        if not 0 <= number < len(self._subgraphs):
            raise InputError(f"there is no subgraph {number}; the model has {len(self._subgraphs)}")
        return self._subgraphs[number]

    def _details(self, subgraph: Subgraph, tensor: Tensor) -> Details:
        compress = self.experimental_compress_quantization_zero_points
        return tensor_details(tensor, subgraph.shape(tensor), compress)

    def _check_no_views(self) -> None:
        if self._views:
            raise ExecutionError("an array from tensor() is still held; keep only the function")


class SignatureRunner:
    """Runs one signature on inputs given by name, resizing them as need be."""

    def __init__(self, interpreter: Interpreter, signature_key: str | None) -> None:
        signatures = interpreter._signatures
        if signature_key is None or signature_key not in signatures:
            raise InputError(
                f"expected one of the signatures {list(signatures)}: {signature_key!r}"
            )
        signature = signatures[signature_key]
        graph = signature.graph
        self._interpreter = interpreter
        self._subgraph = next(each for each in interpreter._subgraphs if each.graph is graph)
        self._inputs = {name: graph.inputs[n] for name, n in sorted(signature.inputs.items())}
        self._outputs = {name: graph.outputs[n] for name, n in sorted(signature.outputs.items())}

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        if inputs.keys() != self._inputs.keys():
            raise InputError(f"expected the inputs {list(self._inputs)}, found {list(inputs)}")
        subgraph = self._subgraph
        for name, value in inputs.items():
            subgraph.resize(self._inputs[name], tuple(np.shape(value)))
        subgraph.allocate()
        for name, value in inputs.items():
            subgraph.write(self._inputs[name], value)
        subgraph.invoke()
        return {name: _copy_of(subgraph.outputs[t.index]) for name, t in self._outputs.items()}

    def get_input_details(self) -> dict[str, Details]:
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details(self._outputs)

    def _details(self, tensors: Mapping[str, Tensor]) -> dict[str, Details]:
        return {name: self._interpreter._details(self._subgraph, t) for name, t in tensors.items()}


def _copy_of(array: Array) -> Any:
    """LiteRT gives a number of rank 0 as a numpy scalar."""
    return array.copy() if array.ndim or array.dtype.hasobject else array[()]
