"""Turn hash tables that are filled from constants into those constants, which are not state.

HASHTABLE_IMPORT(HASHTABLE(), keys, values)
y = HASHTABLE_FIND(HASHTABLE(), x, default)   ->   y = FIND_IN_CONSTANTS(x, default, keys, values)
"""

import numpy as np

from interp.ir import Module, Operation, Tensor
from interp.ops.checking import check_module
from interp.ops.handles import TableKey
from interp.passes.resources.uses import replace_operations, resources

_ACCESSES = ("HASHTABLE_IMPORT", "HASHTABLE_FIND", "HASHTABLE_SIZE")


def freeze_tables(module: Module) -> None:
    changes: dict[Operation, Operation | None] = {}
    for table in resources(module, "HASHTABLE", TableKey.of, _ACCESSES):
        filling, later = table.first.operation, [use.operation for use in table.later]
        entries = filling.operands[1:]
        if filling.kind != "HASHTABLE_IMPORT" or not all(t.is_constant for t in entries):
            continue
        searches = [access for access in later if access.kind == "HASHTABLE_FIND"]
        if all(a.dtype == b.dtype for op in searches for a, b in zip(op.operands[1:], entries)):
            changes |= dict.fromkeys([*table.handles, filling])
            changes |= {access: _frozen(access, *entries) for access in later}
    if changes:
        replace_operations(module, changes)
        check_module(module)


def _frozen(access: Operation, keys: Tensor, values: Tensor) -> Operation | None:
    if access.kind == "HASHTABLE_IMPORT":
        return None  # the first one stands
    if access.kind == "HASHTABLE_FIND":
        inputs = [*access.inputs[1:], keys, values]
        return Operation("FIND_IN_CONSTANTS", inputs, access.outputs, origins=(access,))
    assert keys.data is not None
    size = Tensor.constant("size", np.array([len({*keys.data.flat})], np.int64))
    return Operation("RESHAPE", [size], access.outputs, {"new_shape": (1,)}, origins=(access,))
