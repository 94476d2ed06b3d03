"""`load`, and the `Model` that it returns."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from interp import passes
from interp.errors import InputError
from interp.formats import foreign_dialect, read_model, write_tflite
from interp.ir import Array, Module, Shape
from interp.ir.cloning import clone_module
from interp.limits import Limits, applying, current_limits, out_of_memory
from interp.locks import Lock
from interp.ops.checking import check_module
from interp.ops.registry import is_stateful
from interp.runtime import snapshot
from interp.runtime.backend import Backend, ReferenceBackend
from interp.runtime.deadline import with_timeout
from interp.runtime.engine import Engine
from interp.runtime.executor import Executor
from interp.runtime.inputs import dequantized
from interp.runtime.lane import Lane
from interp.runtime.observing.summary import Summary, summarize
from interp.runtime.ports import EntryPoint
from interp.runtime.session import Session
from interp.runtime.settings import BACKENDS, PRECISIONS, usable_cpus
from interp.runtime.state import State

if TYPE_CHECKING:
    from interp.runtime.image import Image
    from interp.runtime.observing.timing import Timer
    from interp.runtime.observing.tracing import Layer, Trace

type Source = str | os.PathLike[str] | bytes | bytearray | memoryview | Module


def load(
    source: Source,
    backend: str = "native",
    threads: int | None = None,
    optimize: bool = True,
    dequantize: bool = False,
    precision: str = "float32",
    limits: Limits | None = None,
    timeout: float | None = None,
) -> Model:
    """Read and check a model. Code is generated at the first run, or by `Session.prepare`.

    Args:
        source: A path, a file's bytes, or a `Module`, which the model then owns. A file is
            TFLite, Circle, an nnpackage, ONNX or PyTorch's `.pt2`.
        backend: `native` generates machine code; `reference` uses numpy alone.
        threads: How many threads one run may use. By default, the CPUs that the process may use.
        optimize: Whether to run the optimisation passes.
        dequantize: Whether `run` turns quantised outputs into float32.
        precision: `bfloat16` lets float layers round their operands, on a CPU where that is faster.
        limits: What the model may ask for, if not the defaults and what INTERP_LIMITS sets.
        timeout: The seconds after which a run raises `TimeLimitError`, between two operations.
    """
    limits = limits or current_limits()
    timeout = limits.timeout if timeout is None else timeout
    if timeout is not None and not timeout > 0:
        raise InputError(f"timeout must be positive, not {timeout}")
    with applying(limits._replace(timeout=timeout)):
        module = read(source)
        engine = make_engine(module, backend, threads, optimize, precision)
    return Model(engine, dequantize)


def from_torch(
    module: Any, example_inputs: Sequence[Any], dynamic_shapes: Any = None, **settings: Any
) -> Model:
    """Load a PyTorch module through `torch.export.export`, whose arguments the first three are.

    `settings` are those of `load`.
    """
    from interp.importers import export_torch

    return load(export_torch(module, example_inputs, dynamic_shapes), **settings)


def read(source: Source) -> Module:
    """The module in a file of any format that `load` takes."""
    if isinstance(source, Module):
        return source
    if dialect := foreign_dialect(source):
        from interp.importers import import_file  # a .tflite must not pay for importing this

        return import_file(source, dialect)
    return read_model(source)


def make_engine(
    module: Module, backend: str, threads: int | None, optimize: bool, precision: str = "float32"
) -> Engine:
    """Check the module, optimise it in place, and pair it with a backend."""
    chosen = _make_backend(backend, threads, precision)
    check_module(module)
    originals = dict(zip(module.graphs, clone_module(module).graphs)) if optimize else None
    if optimize:
        passes.optimize_to_run(module)
    return Engine(module, chosen, originals)


def _make_backend(name: str, threads: int | None, precision: str) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"there is no backend {name!r}; the backends are {list(BACKENDS)}")
    if precision not in PRECISIONS:
        raise InputError(f"there is no precision {precision!r}; choose from {list(PRECISIONS)}")
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    if name == "reference":
        return ReferenceBackend()
    from interp.runtime.native import NativeBackend  # the reference backend needs no llvmlite

    return NativeBackend(threads or usable_cpus(), precision=precision)


class Runner:
    """One entry point of a model. `run` is safe from any thread."""

    def __init__(
        self,
        engine: Engine,
        entry: EntryPoint,
        dequantize: bool,
        shared: tuple[State, Lock] | None,
    ) -> None:
        self.module = engine.module
        self.graph = entry.graph
        self.precision = engine.backend.precision
        self.inputs = entry.inputs
        self.outputs = entry.outputs
        self._engine = engine
        self._entry = entry
        self._dequantize = dequantize
        # Calls on a model with state take turns.
        self._state = shared[0] if shared else State()
        self._turn = shared[1] if shared else None
        self._idle_lanes: list[Callable[..., dict[str, Array]]] = []

    def run(self, /, *inputs: Any, **named: Any) -> dict[str, Array]:
        """Run on inputs given in the graph's order or by name, and return fresh arrays by name."""
        try:
            run_lane = self._idle_lanes.pop()
        except IndexError:
            lane = Lane(Executor(self._engine, self._state), self._entry, self._turn is not None)
            run_lane = with_timeout(lane.run, self._engine.limits.timeout)
        try:
            if self._turn is None:
                outputs = run_lane(inputs, named)
            else:
                outputs = self._turn.holding(run_lane, inputs, named)
        except MemoryError as error:
            raise out_of_memory(error) from None
        finally:
            self._idle_lanes.append(run_lane)
        if self._dequantize:
            return dict(zip(outputs, map(dequantized, outputs.values(), self.outputs)))
        return outputs

    def session(self, arena: Any = None) -> Session:
        """A session with fresh state, which uses the writable buffer `arena` if it is given."""
        return Session(self._engine, self._entry, arena)

    def summary(self) -> Summary:
        """The operations after passes, where each runs, and the arena's size."""
        return summarize(self._engine, self._entry.graph)

    def image(self, shapes: Sequence[Shape]) -> Image | None:
        """What `interp run` keeps in the cache for inputs of these shapes, on Linux and x86-64."""
        from interp.runtime.imaging import make_image

        return make_image(self._engine, self._entry, shapes)

    def timer(self) -> Timer:
        """What `interp.tools.profile` times the operations with."""
        from interp.runtime.observing.timing import Timer

        return Timer(self._engine, self._entry, stateful=self._turn is not None)

    def trace(self, /, *inputs: Any, **named: Any) -> Trace:
        """Every tensor that the file's graph takes or computes, by name, even if `run` fuses it.

        It starts from the present state, and leaves that as it is.
        """
        from interp.runtime.observing.tracing import Trace

        runner, layers = self._exposed

        def traced() -> Trace:
            if self._turn:
                state = snapshot.get_state(Executor(self._engine, self._state))
                snapshot.set_state(Executor(runner._engine, runner._state), state)
            return Trace(runner.run(*inputs, **named), layers)

        return self._in_turn(traced)

    def _in_turn[*Given, Result](self, work: Callable[[*Given], Result], *given: *Given) -> Result:
        return self._turn.holding(work, *given) if self._turn else work(*given)

    @functools.cached_property
    def _exposed(self) -> tuple[Runner, list[Layer]]:
        from interp.runtime.observing.tracing import expose

        with applying(self._engine.limits):
            engine, entry, layers = expose(self._engine, self._entry)
        shared = (State(), Lock()) if self._turn else None
        return Runner(engine, entry, self._dequantize, shared), layers


class Model(Runner):
    """A loaded model. As a runner, it stands for its main graph."""

    def __init__(self, engine: Engine, dequantize: bool = False) -> None:
        module = engine.module
        stateful = any(is_stateful(op) for graph in module.graphs for op in graph.operations)
        shared = (State(), Lock()) if stateful else None
        default = next((s for s in module.signatures if s.graph is module.main), None)
        super().__init__(engine, EntryPoint.of(module.main, default), dequantize, shared)
        self._runners = {
            s.key: Runner(engine, EntryPoint.of(s.graph, s), dequantize, shared)
            for s in module.signatures
        }

    @property
    def signatures(self) -> list[str]:
        return list(self._runners)

    def signature(self, key: str | None) -> Runner:
        """The entry point of that name, or for None the main graph. All share the model's state."""
        if key is None:
            return self
        if key not in self._runners:
            raise InputError(f"there is no signature {key!r}; the signatures are {self.signatures}")
        return self._runners[key]

    def reset(self) -> None:
        """Put the state back as it was before the first run."""
        if self._turn:
            self._turn.holding(self._state.reset)

    def get_state(self) -> dict[str, Array]:
        """A copy of the state, by name."""
        return self._in_turn(snapshot.get_state, Executor(self._engine, self._state))

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Restore what `get_state` gave. Anything that is left out starts afresh."""
        self._in_turn(snapshot.set_state, Executor(self._engine, self._state), state)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled model is its file, so it starts from fresh state and suits its new CPU."""
        backend = self._engine.backend
        content = write_tflite(self.module)
        return load, (
            content,
            backend.name,
            backend.threads,
            False,
            self._dequantize,
            backend.precision,
            self._engine.limits,
        )
