import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as litert_schema
from ai_edge_litert.interpreter import Interpreter
from circle_schema.v0_10 import circle as circle_schema

from interp.errors import ModelError
from interp.formats import read_model, write_circle, write_tflite, writer
from interp.ir import Graph, Module, Operation, Signature, Tensor
from interp.ir.dtypes import dtype_named
from interp.ir.text import format_module
from tests.conformance.harness import run_litert
from tests.formats.records import model_files, records_of
from tests.ir.samples import HOSTILE, chain, everything, holding, single, tensor

both_formats = pytest.mark.parametrize("write", [write_tflite, write_circle])


def round_trip(operation_module, write=write_tflite):
    return read_model(write(operation_module)).main.operations[0]


@both_formats
def test_nothing_is_lost(write):
    original = everything()
    module = read_model(write(original))
    for graph, expected in zip(module.graphs, original.graphs, strict=True):
        for operation, given in zip(graph.operations, expected.operations, strict=True):
            operation.index = given.index
            operation.options = {name: operation.options[name] for name in given.options}
    assert format_module(module, complete=True) == format_module(original, complete=True)


@both_formats
@pytest.mark.parametrize(
    "name", ["bool", "uint16", "int64", "float16", "bfloat16", "float64", "complex128"]
)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 1)])
def test_constants_are_aligned_and_read_only(write, name, shape):
    value = np.ones(shape, dtype_named(name))
    data = read_model(write(holding(Tensor.constant("k", value)))).main.outputs[0].data
    assert (data.dtype, data.shape, data.tobytes()) == (value.dtype, shape, value.tobytes())
    assert data.flags.aligned
    assert not (data.size and data.flags.writeable)


@pytest.mark.parametrize(
    ("values", "bits", "packed"),
    [
        (np.int8([1, -8, -1]), 4, b"\x81\x0f"),
        (np.uint8([15, 8]), 4, b"\x8f"),
        (np.int8([1, -2, -1, 0, 1]), 2, b"\x39\x01"),
    ],
)
def test_narrow_integers_are_packed_lowest_bits_first(values, bits, packed):
    module = holding(tensor("k", values.shape, values.dtype, data=values, bits=bits))
    assert records_of(module)["buffers"][1]["data"].tobytes() == packed
    [constant] = read_model(write_tflite(module)).main.outputs
    assert (constant.bits, constant.data.tolist()) == (bits, values.tolist())


def test_what_a_format_cannot_hold_is_refused():
    with pytest.raises(ModelError, match="tensor 'k': its values do not fit 4 bits"):
        write_tflite(holding(tensor("k", dtype="int8", data=np.int8([8, 0]), bits=4)))
    with pytest.raises(ModelError, match="Circle has no type INT2"):
        write_circle(holding(tensor("k", dtype="int8", data=np.int8([1, 0]), bits=2)))


@both_formats
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("CONV_2D", {"padding": "VALID", "dilation_h_factor": 2, "stride_w": 3}),
        ("SUB", {"pot_scale_int16": False, "fused_activation_function": "RELU6"}),
        ("ARG_MAX", {"output_type": np.dtype(np.int64)}),
        ("SQUEEZE", {"squeeze_dims": ()}),
        ("BATCH_MATMUL", {"adj_x": True, "adj_y": False}),
        ("VAR_HANDLE", {"container": "", "shared_name": HOSTILE}),
        (
            "STABLEHLO_DOT_GENERAL",
            {"precision_config": ("HIGH",), "lhs_batching_dimensions": (2**40,)},
        ),
    ],
)
def test_builtin_options(write, kind, options):
    assert b"interp." not in write(single(kind, **options))
    assert round_trip(single(kind, **options), write).options.items() >= options.items()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("INSTANCE_NORM", {"epsilon": 1e-5}),
        ("BATCH_NORM", {"momentum": 0.9, "training": True, "axes": (1, -2)}),
        ("ADD", {"fused_activation_function": "GELU"}),
        ("ADD", {"extra": np.int32(1)}),
        ("CUSTOM:Mine", {"sizes": (1, 2), "nested": {"on": True}, "blob": b"\x00", "name": "é"}),
    ],
)
def test_what_has_no_table_becomes_a_custom_operator(kind, options):
    [code] = records_of(single(kind, **options))["operator_codes"]
    assert code["custom_code"] == ("Mine" if kind == "CUSTOM:Mine" else f"interp.{kind}")
    operation = round_trip(single(kind, **options))
    assert (operation.kind, operation.options) == (kind, options)


def test_circle_bindings_read_our_circle():
    model = circle_schema.Model.ModelT.InitFromPackedBuf(
        write_circle(single("RMS_NORM", epsilon=0.5))
    )
    assert (
        model.operatorCodes[0].builtinCode == circle_schema.BuiltinOperator.BuiltinOperator.RMS_NORM
    )
    assert model.subgraphs[0].operators[0].builtinOptions.epsilon == 0.5


def test_litert_sees_signatures_dynamic_axes_metadata_and_attachments():
    module = chain()
    module.main.inputs[0].dynamic_axes = frozenset({0})
    module.signatures = [Signature("serve", module.main, {"a": 0}, {"b": 0})]
    module.metadata, module.attachments = {"note": b"text"}, {"labels.txt": b"cat"}
    content = write_tflite(module)
    oracle = Interpreter(model_content=content)
    assert oracle.get_input_details()[0]["shape_signature"].tolist() == [-1]
    assert oracle.get_signature_runner("serve")(a=np.float32([1, 1]))["b"].tolist() == [6, 12]
    model = litert_schema.ModelT.InitFromPackedBuf(content)
    assert bytes(model.buffers[model.metadata[0].buffer].data) == b"text"
    assert zipfile.ZipFile(io.BytesIO(content)).read("labels.txt") == b"cat"


def test_data_past_the_flatbuffer(monkeypatch):
    monkeypatch.setattr(writer, "MAX_INLINE_BYTES", 0)
    content = write_tflite(chain())
    assert content.endswith(np.float32([2, 3]).tobytes())
    assert run_litert(content, [np.float32([1, 1])])[0][0].tolist() == [6, 12]
    assert read_model(content).main.operations[0].inputs[1].data.tolist() == [2, 3]
    with pytest.raises(ModelError, match=r"tensor 1 'k': .* truncated"):
        read_model(content[:-1])


def test_litert_runs_a_densify_of_dense_data():
    k, y = Tensor.constant("k", np.float32([[0, 1], [2, 0]])), tensor("y", (2, 2))
    content = write_tflite(Module([Graph("main", [], [y], [Operation("DENSIFY", [k], [y])])]))
    assert run_litert(content, [])[0][0].tolist() == k.data.tolist()


def test_outside_models_keep_their_answers_in_litert(models):
    compared = 0
    for path in model_files(models):
        module = read_model(path)
        content = write_tflite(read_model(write_circle(module)))
        assert content == write_tflite(module), path.name
        if path.suffix != ".tflite" or path.stat().st_size > 20_000:
            continue
        feed = [
            np.full(x.shape, b"1" if x.dtype == object else 1, x.dtype) for x in module.main.inputs
        ]
        try:
            expected = run_litert(path.read_bytes(), feed)
        except RuntimeError, ValueError:
            continue
        np.testing.assert_equal(run_litert(content, feed), expected, path.name)
        compared += 1
    assert compared > 100
