"""The plan of an operation that was lowered while it was planned."""

from dataclasses import dataclass

from interp.codegen.launch import Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.ops.plan import Arrays, Plan


@dataclass(frozen=True, eq=False)
class Launched(Plan):
    launches: list[Launch]
    products: int

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        raise AssertionError("only the native backend makes this plan, and always takes it")

    @property
    def macs(self) -> int:
        return self.products


@lowers(Launched)
def lower_launched(site: Site, plan: Launched) -> list[Launch]:
    return plan.launches
