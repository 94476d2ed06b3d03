"""If and Loop."""

import numpy as np

from interp.errors import UnsupportedError
from interp.passes.importing.blocks.movement import concatenate, full, reshape
from interp.passes.importing.graphs import Body, branch, repeat
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Value, as_value


@converts("onnx::If", widens="nothing")
def conditional(condition: Value, *, then_branch: Body, else_branch: Body) -> list[Value]:
    return branch(condition, then_branch, else_branch)


@converts("onnx::Loop", widens="nothing")
def loop(limit: Value | None, condition: Value | None, *state: Value, body: Body) -> list[Value]:
    if limit is None and condition is None:
        raise UnsupportedError("it never ends")
    zero, start = as_value(0, np.int64), as_value(True) if condition is None else condition
    # A trial of the body gives the types of the values that the loop collects.
    samples = body(zero, start, *state)[1 + len(state) :]
    empty = [full([0, *each.sizes], 0, each.dtype) for each in samples]

    def goes_on(count: Value, wanted: Value, *_: Value) -> Value:
        return wanted if limit is None else wanted & (count < reshape(limit, []))

    def step(count: Value, wanted: Value, *values: Value) -> list[Value]:
        again, *results = body(count, wanted, *values[: len(state)])
        pairs = zip(values[len(state) :], results[len(state) :])
        collected = [concatenate([earlier, new.unsqueeze(0)], 0) for earlier, new in pairs]
        wanted = wanted if condition is None else reshape(again, [])
        return [count + 1, wanted, *results[: len(state)], *collected]

    return repeat(goes_on, step, [zero, reshape(start, []), *state, *empty])[2:]
