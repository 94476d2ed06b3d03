"""The machine code that this process has loaded, shared by every model that needs it."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable

from interp.codegen.jit import Code, Definition, compile_object, load_object
from interp.codegen.target import Target


class CodeStore:
    """A function stays loaded while some program holds its `Code`."""

    def __init__(self) -> None:
        self.compiled = 0
        """How many functions have been compiled so far."""
        self._loaded: weakref.WeakValueDictionary[tuple[Definition, Target], Code]
        self._loaded = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, definitions: Iterable[Definition], target: Target) -> dict[Definition, Code]:
        """Compile whichever are new, together."""
        with self._lock:
            found = {each: self._loaded.get((each, target)) for each in definitions}
            missing = [definition for definition, code in found.items() if code is None]
            if missing:
                codes = load_object(compile_object(missing, target), len(missing))
                self.compiled += len(missing)
                for definition, code in zip(missing, codes):
                    found[definition] = self._loaded[definition, target] = code
        return {definition: code for definition, code in found.items() if code}


CODE = CodeStore()
