"""A PyTorch module to the archive that `pt2_reader` reads."""

import io
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch

from interp.errors import ModelError


def export_archive(
    module: Any, example_inputs: Sequence[Any], dynamic_shapes: Any, kept: Collection[str]
) -> bytes:
    """Operators whose kinds are not among `kept` are decomposed, and none is left in place."""
    given = example_inputs if isinstance(example_inputs, tuple | list) else [example_inputs]
    examples = tuple(torch.tensor(x) if isinstance(x, np.ndarray) else x for x in given)
    try:
        program = torch.export.export(module, examples, dynamic_shapes=dynamic_shapes)
    except Exception as error:  # whatever the module's own code raises
        raise ModelError(f"torch.export cannot trace the module: {error}") from error
    table = torch.export.default_decompositions().materialize()
    unknown = {op: rule for op, rule in table.items() if op.name().partition(".")[0] not in kept}
    stream = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about its own calls
        torch.export.save(program.run_decompositions(unknown), stream)
    return stream.getvalue()
