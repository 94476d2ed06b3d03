import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as litert_schema
from flatbuffers import flexbuffers

from interp.errors import ModelError
from interp.formats import flexbuffer, read_model, write_tflite
from interp.ir import Quantization, Tensor
from tests.formats.records import file_of, operator_record, records_of, tensor_record
from tests.ir.samples import chain, holding, single


def test_constants_are_views_of_bytes_but_not_of_a_buffer_that_can_change():
    content = write_tflite(chain())
    for source, shared in (content, True), (bytearray(content), False):
        data = read_model(source).main.operations[0].inputs[1].data
        assert np.shares_memory(data, np.frombuffer(source, np.uint8)) == shared


def test_misaligned_data_is_copied():
    model = records_of(holding(Tensor.constant("k", np.float32([1.5]))))
    model["buffers"][1] = {"offset": 1001, "size": 4}
    content = file_of(model).ljust(1001) + np.float32(1.5).tobytes()
    data = read_model(content).main.outputs[0].data
    assert (data.flags.aligned, data.tolist()) == (True, [1.5])


@pytest.mark.parametrize(
    ("old", "new", "kind"), [(18, 0, "MUL"), (127, 128, "CUMSUM"), (127, 999, "BUILTIN_999")]
)
def test_operator_codes(old, new, kind):
    model = records_of(single("ABS"))
    model["operator_codes"] = [{"deprecated_builtin_code": old, "builtin_code": new}]
    assert read_model(file_of(model)).main.operations[0].kind == kind


def test_an_absent_field_takes_its_default_but_an_absent_table_clears_flags():
    model = records_of(single("ADD"))
    assert read_model(file_of(model)).main.operations[0].options["pot_scale_int16"] is True
    operator_record(model)["builtin_options"] = None
    assert read_model(file_of(model)).main.operations[0].options["pot_scale_int16"] is False


def test_buffer_zero_is_never_data():
    model = records_of(chain())
    model["buffers"][0] = model["buffers"][1]
    assert read_model(file_of(model)).main.outputs[0].data is None


def test_a_vector_is_quantised_along_its_only_axis():
    model = records_of(holding(Tensor.constant("bias", np.int32([1, 2]), Quantization.of([1, 2]))))
    tensor_record(model)["quantization"]["quantized_dimension"] = 3
    assert read_model(file_of(model)).main.outputs[0].quantization.axis == 0


def test_custom_options_past_the_flatbuffer():
    model, data = records_of(single("CUSTOM:Mine")), flexbuffer.encode_map({"n": 1})
    operator_record(model).update(
        large_custom_options_offset=1000, large_custom_options_size=len(data)
    )
    [operation] = read_model(file_of(model).ljust(1000) + data).main.operations
    assert (operation.custom_data, operation.options) == (data, {"n": 1})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"buffer": 9}, "refers to buffer 9, but there are 2"),
        ({"shape": [3]}, r"float32 of shape \(3,\) takes 12 bytes, but its buffer has 8"),
        ({"shape": [-2]}, "no tensor can have the shape"),
        ({"shape": [0, 2**30, 2**30, 2**30]}, "no tensor can have the shape"),
        ({"shape": [1] * 70}, "its rank of 70"),
        ({"type": "STRING"}, "its buffer does not hold 2 strings"),
        ({"quantization": {"scale": [1, 1], "zero_point": [0] * 3}}, "it has 2 scales, but 3"),
        ({"external_buffer": 1}, "weights in a separate file"),
    ],
)
def test_a_bad_tensor(fields, message):
    model = records_of(chain())
    tensor_record(model, 1).update(fields)
    with pytest.raises(ModelError, match=f"subgraph 0: tensor 1 'k': {message}"):
        read_model(file_of(model))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"inputs": [-2]}, "MUL #1: refers to tensor -2"),
        ({"outputs": [4]}, "MUL #1: refers to tensor 4"),
        ({"opcode_index": 2}, "operator #1: refers to operator code 2"),
        ({"outputs": [2]}, "MUL #1 writes 't', which ADD #0 writes too"),
    ],
)
def test_a_bad_operator(fields, message):
    model = records_of(chain())
    operator_record(model, 1).update(fields)
    with pytest.raises(ModelError, match=message):
        read_model(file_of(model))


@pytest.mark.parametrize(
    ("name", "value"),
    [("stride_w", "1"), ("stride_w", 2**40), ("padding", {}), ("quantized_bias_type", 1)],
)
def test_a_custom_stand_in_cannot_give_a_builtin_option_another_type(name, value):
    with pytest.raises(ModelError, match=f"CONV_2D #0: its option {name} cannot be"):
        read_model(write_tflite(single("CUSTOM:interp.CONV_2D", **{name: value})))


def test_every_truncation_is_refused():
    content = write_tflite(chain())
    for length in range(len(content.rstrip(b"\0"))):
        with pytest.raises(ModelError, match=r"truncated|empty"):
            read_model(content[:length])


def test_offsets_that_multiply_a_small_file_are_refused():
    builder = flatbuffers.Builder()

    def repeated(table):
        builder.StartVector(4, 1000, 4)
        for _ in range(1000):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()

    tensors = repeated(litert_schema.TensorT().Pack(builder))
    litert_schema.SubGraphStart(builder)
    litert_schema.SubGraphAddTensors(builder, tensors)
    subgraphs = repeated(litert_schema.SubGraphEnd(builder))
    litert_schema.ModelStart(builder)
    litert_schema.ModelAddSubgraphs(builder, subgraphs)
    builder.Finish(litert_schema.ModelEnd(builder), b"TFL3")
    with pytest.raises(ModelError, match=r"subgraphs\[\d+\].tensors\[\d+\]: .* over and over"):
        read_model(builder.Output())


def test_a_flexbuffer_that_multiplies_is_left_undecoded():
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.Int("a", 0)
        for key in "bcdefghijkl":
            previous = builder.LastValue
            with builder.Vector(key):
                for _ in range(20):
                    builder.ReuseValue(previous)
    assert flexbuffer.decode_map(bytes(builder.Finish())) is None
