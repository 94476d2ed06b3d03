import numpy as np
import pytest

import interp
from interp import InputError, Quantization
from interp.tools.predict import predict
from tests.runtime.small_models import identity
from tests.tools.samples import received, with_metadata, written

HALVES = {"dtype": np.int8, "quantization": Quantization.of(0.5)}


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1.25\n3,1000.5\n",
        "\ufeff0.5,-1.25\r\n3,1000.5\r\n,\r\n\r\n",
        "Readings for 2024,\n\nx1,x2\n0.5, -1.25,\n3, 1.0005E+3",
        "sep=;\nx;y\n0,5;-1,25\n3;1.000,5\n;\n",
        "0,5\t\u22121,25\n3\t1\u00a0000,5",
        '"0,5","-1,25"\n3,"1000,5"',
        '0.5,-1.25,3,"1,000.5"',
        "# by numpy\n5e-01 -1.25\n  3   1000.5",
        "0,5\n-1,25\n3\n1000,5",
        "0.5,-1.25,3,\n1000.5",
        "name,x,y\nfirst,0.5,-1.25\nsecond,3,1000.5",
        "0,1\n0.5,-1.25\n3,1000.5",
    ],
)
def test_ways_to_write_the_same_numbers(tmp_path, text):
    array = received(written(tmp_path, "x.csv", text), (1, 2, 2))
    assert array.tolist() == [[[0.5, -1.25], [3, 1000.5]]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,x\n3,4", "line 1: 'x' is not a number"),
        ("x1,x2\n#DIV/0!,n/a\n3,4", "line 2: '#DIV/0!' is not a number"),
        (",2\n3,4", "line 1: a cell is empty"),
        ("1,2,3", "takes 2 value.*found 3"),
        ("1,234;2", "two ways.*--decimal"),
        ("0,5\n1,5", "two ways"),
        ("0,1\n2.5,3", "may be a header"),
        ("x2,x1,x3\n1,2,3", "columns .'x2', 'x1', 'x3'. are numbered out of order"),
        ("x1,x2\n1,2\n3", "line 3: a cell is empty"),
        ("a,b\n", "no numbers"),
        ("1,2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        received(written(tmp_path, "x.csv", text), (1, 2))


@pytest.mark.parametrize(
    "text",
    [
        "width,leaf length\n1,2.5",
        "Leaves\n\nLeaf_Length;id;WIDTH;kind\ncm;;cm;kind\n2,5;n/a;1;oak",
        "leaf-length width\n2.5 1",
    ],
)
def test_columns_are_found_by_name(tmp_path, text):
    path = written(tmp_path, "x.csv", text)
    assert received(path, (1, 2), columns="width,leaf length").tolist() == [[1, 2.5]]
    with pytest.raises(InputError):
        received(path, (1, 2), columns=["width", "height"])


def test_columns_need_a_header_that_has_each_once(tmp_path):
    for text, cause in (
        ("1,2", "no header"),
        ("a,c\n1,2", "no columns named 'b'"),
        ("a,b,b\n1,2,3", "2 columns named 'b'"),
    ):
        with pytest.raises(InputError, match=cause):
            received(written(tmp_path, "x.csv", text), (1, 2), columns="a,b")


@pytest.mark.parametrize("text", ["b,a\n2.5,1", "1,2.5"])
def test_the_metadata_may_name_the_columns(tmp_path, text):
    notes = {"files": [{"name": "features.txt", "type": 2}]}
    module = with_metadata(identity((1, 2), np.float32), inputs=[notes])
    module.attachments["features.txt"] = b"a\nb"
    prediction = predict(
        interp.load(module, "reference"), written(tmp_path, "x.csv", text), decimal="."
    )
    assert [array.tolist() for array in prediction.outputs.values()] == [[[1, 2.5]]]


def test_the_decimal_mark_settles_it(tmp_path):
    path = written(tmp_path, "x.csv", "0,5\n1,5")
    assert received(path, (1, 2), decimal=",").tolist() == [[0.5, 1.5]]
    assert received(path, (1, 2), decimal=".").tolist() == [[0, 5], [1, 5]]


def test_real_or_stored_values(tmp_path):
    def read(text, **options):
        return received(written(tmp_path, "x.txt", text), (2,), **HALVES | options).tolist()

    assert read("1.5 2") == [3, 4]
    assert read("100 2", quantization=Quantization.of(0.01)) == [100, 2]
    assert read("1 2", holds="int8") == [1, 2]
    assert read("1 2", holds="float32") == [2, 4]
    assert read("1 2", holds="uint8") == [-127, -126]
    with pytest.raises(InputError, match="--dtype int8 or --dtype float32"):
        read("1 2")
    with pytest.raises(InputError, match="whole numbers"):
        read("1.5 2", dtype=np.int32, quantization=None)


def test_raw_bytes(tmp_path):
    floats = written(tmp_path, "x.bin", np.float32([1, 2]).tobytes())
    assert received(floats, (1, 2)).tolist() == [[1, 2]]
    assert received(floats, (1,), stream=True).tolist() == [[1], [2]]
    with pytest.raises(InputError, match="takes 3 value"):
        received(floats, (1, 3))


def test_raw_pixels_are_not_mistaken_for_int8(tmp_path):
    pixels = np.arange(120, 136, dtype=np.uint8).reshape(1, 2, 8, 1)
    path = written(tmp_path, "x.bin", (pixels + np.uint8(2)).tobytes())
    with pytest.raises(InputError, match="--dtype uint8"):
        received(path, pixels.shape, np.int8)
    assert received(path, pixels.shape, range=(0, 255)).max() == 137
    stored = written(tmp_path, "y.bin", (pixels ^ np.uint8(128)).tobytes())
    assert received(stored, pixels.shape, np.int8).max() == 7


def test_scaling_without_pixels_is_not_ignored():
    with pytest.raises(InputError, match="no input holds any"):
        received(np.float32([1, 2]), (2,), range=(0, 1))
