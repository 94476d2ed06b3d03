"""The tiles that tuning has measured to be faster than the cost model's choice."""

from __future__ import annotations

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
        return cls(json.loads(bytes(cache.read(_cache_key(target)) or b"{}")))

    def store(self, target: Target) -> None:
        cache.write(_cache_key(target), json.dumps(self.ranks).encode())

    def of(self, operation: Operation) -> int:
        return self.ranks.get(workload_of(operation), self.default) if self.ranks else self.default


def workload_of(operation: Operation) -> str:
    return repr(workload_key(operation))


def _cache_key(target: Target) -> str:
    return cache.key_of("tiles", describe_compiler(target).encode())
