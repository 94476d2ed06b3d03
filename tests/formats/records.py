"""Files that our writer would never make, by editing the records of one that it did."""

from interp.formats import flatbuffer, write_tflite
from interp.formats.dialect import tflite


def records_of(module):
    return flatbuffer.decode(write_tflite(module), tflite())


def file_of(model):
    return flatbuffer.encode(model, tflite())


def tensor_record(model, index=0):
    return model["subgraphs"][0]["tensors"][index]


def operator_record(model, index=0):
    return model["subgraphs"][0]["operators"][index]


def model_files(models):
    folders = models / "real", models / "small", models.parent / "cases"
    return sorted(p for f in folders for p in f.iterdir() if p.suffix in (".tflite", ".circle"))
