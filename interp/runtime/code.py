"""The machine code that this process has loaded, shared by every model that needs it."""

import io
import pickle
import weakref
from collections.abc import Iterable, Sequence

from interp.codegen.calling import Code
from interp.codegen.jit import Definition, compile_object, describe_compiler, load_object
from interp.codegen.target import Target
from interp.locks import Lock
from interp.runtime import cache
from interp.runtime.progress import showing_progress


class CodeStore:
    """A function stays loaded while some program holds its `Code`."""

    def __init__(self) -> None:
        self.compiled = 0
        """How many functions have been compiled, or read from the disk cache, so far."""
        self._loaded: weakref.WeakValueDictionary[tuple[Definition, Target], Code]
        self._loaded = weakref.WeakValueDictionary()
        self._lock = Lock()
        # A child that is born while another thread is within LLVM could never compile.
        self._lock.delay_forks()

    def get(self, definitions: Iterable[Definition], target: Target) -> dict[Definition, Code]:
        """Compile whichever are new, together."""
        return self._lock.holding(self._get, definitions, target)

    def _get(self, definitions: Iterable[Definition], target: Target) -> dict[Definition, Code]:
        found = {each: self._loaded.get((each, target)) for each in definitions}
        missing = [definition for definition, code in found.items() if code is None]
        if missing:
            codes = load_object(object_for(missing, target), len(missing))
            self.compiled += len(missing)
            for definition, code in zip(missing, codes):
                found[definition] = self._loaded[definition, target] = code
        return {definition: code for definition, code in found.items() if code}


def object_for(definitions: Sequence[Definition], target: Target) -> bytes:
    key = cache.key_of("code", describe_compiler(target).encode(), _serialized(definitions))
    if (stored := cache.read(key)) is not None:
        return bytes(stored)
    with showing_progress("Compiling"):
        content = compile_object(definitions, target)
    cache.write(key, content)
    return content


def _serialized(definitions: Sequence[Definition]) -> bytes:
    """Every field of every definition, with functions by name. It is only ever hashed."""
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream)
    pickler.fast = True  # without its memo, the bytes do not depend on which objects are shared
    pickler.dump(definitions)
    return stream.getvalue()


CODE = CodeStore()
