from interp.ir.parser import parse_module


def test_json(cli):
    document = cli("inspect model.tflite --json --backend reference")
    operations = [(operation["type"], operation["backend"]) for operation in document["operations"]]
    assert operations == [("SUB", "reference"), ("ADD", "reference")]
    assert document["inputs"][0]["shape_signature"] == [-1, 2]
    assert document["signatures"] == ["both", "renamed"]
    assert isinstance(document["arena_bytes"], int)


def test_the_report_escapes_text_from_the_model(cli):
    printed = cli("inspect model.tflite --signature renamed")
    assert all(part in printed for part in ("SUB", "arena", r"\x1b[2J", r"\x1b]0;title\x07"))
    assert "\x07" not in printed


def test_the_text_form(cli):
    module = parse_module(cli("inspect model.tflite --ir"))
    assert [operation.kind for operation in module.main.operations] == ["SUB", "ADD"]
