"""The tiles that tuning has measured to be faster than the cost model's choice."""

import json
from typing import NamedTuple

from interp.codegen.jit import describe_compiler
from interp.codegen.target import Target
from interp.ir import Operation
from interp.ir.keys import workload_key
from interp.runtime import cache


class TileRanks(NamedTuple):
    """For each workload, the place of its tile in the cost model's order."""

    ranks: dict[str, int]
    default: int = 0

    @classmethod
    def stored(cls, target: Target) -> TileRanks:
        return cls(_by_compiler().get(describe_compiler(target), {}))

    def store(self, target: Target) -> None:
        ranks = _by_compiler() | {describe_compiler(target): self.ranks}
        cache.write(cache.key_of("tiles"), json.dumps(ranks).encode())

    def of(self, operation: Operation) -> int:
        return self.ranks.get(workload_of(operation), self.default) if self.ranks else self.default


def workload_of(operation: Operation) -> str:
    return repr(workload_key(operation))


def _by_compiler() -> dict[str, dict[str, int]]:
    """All are in one entry, so that an image's key can cover them without importing LLVM."""
    return dict(json.loads(bytes(cache.read(cache.key_of("tiles")) or b"{}")))
