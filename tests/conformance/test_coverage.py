"""Every builtin operator that LiteRT runs is one of ours."""

import flatbuffers
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from interp.ops.registry import operators

BUILTINS = {
    name: code
    for name, code in vars(schema.BuiltinOperator).items()
    if name.isupper() and name != "CUSTOM"
}


def resolves(code, resolver):
    """LiteRT looks up each operator code of a file, even one that no operation uses."""
    model, builder = schema.ModelT(), flatbuffers.Builder()
    operator_code, graph = schema.OperatorCodeT(), schema.SubGraphT()
    operator_code.builtinCode, operator_code.deprecatedBuiltinCode = code, min(code, 127)
    graph.tensors = graph.operators = graph.inputs = graph.outputs = []
    model.version, model.buffers = 3, [schema.BufferT()]
    model.operatorCodes, model.subgraphs = [operator_code], [graph]
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    try:
        Interpreter(model_content=bytes(builder.Output()), experimental_op_resolver_type=resolver)
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("resolver", [OpResolverType.BUILTIN_REF, OpResolverType.BUILTIN])
def test_every_builtin_of_litert_is_registered(resolver):
    theirs = {name for name, code in BUILTINS.items() if resolves(code, resolver)}
    assert "ADD" in theirs
    assert "STABLEHLO_SORT" not in theirs
    assert sorted(theirs - operators().keys()) == []
