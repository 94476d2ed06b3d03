"""Check truth values that come from data."""

from dataclasses import dataclass

from interp.codegen.emit.function import Function
from interp.codegen.emit.types import BOOL
from interp.codegen.kernels.kernel import Arguments, Kernel


@dataclass(frozen=True)
class ExpectAll(Kernel):
    """It is one task. Arguments: the truth values, and their count, which is at least `lanes`."""

    fault: str
    lanes: int

    @property
    def faults(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.fault,)

    def emit(self, function: Function, arguments: Arguments) -> None:
        values, count = arguments.pointer(BOOL), arguments.size()
        with function.covering(count, self.lanes) as start:
            function.fail_if((~(values + start).load(self.lanes)).any())
