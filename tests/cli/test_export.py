from pathlib import Path

import numpy as np
import pytest

from interp.formats import write_tflite
from tests.conformance.single import build, fed


def test_it_writes_a_library_and_prints_what_a_microcontroller_needs(cli):
    facts = cli("export model.tflite --target cortex-m4 -o a/b --name pair --json")
    assert sorted(facts["files"]) == ["example.c", "pair.h", "pair.o", "startup.c"]
    assert facts["ram_bytes"] == facts["arena_bytes"] + facts["stack_bytes"]
    assert f"#define PAIR_ARENA_SIZE {facts['arena_bytes']}\n" in Path("a/b/pair.h").read_text()
    text = cli("export model.tflite --target cortex-m4 -o a/b --name pair")
    assert f"{facts['ram_bytes']} bytes" in text and f"{facts['flash_bytes']:,} bytes" in text


def test_for_the_web_it_says_how_to_link(cli):
    assert "wasm-ld" in cli("export model.tflite --target wasm32 -o out --signature renamed")
    assert '"name": "x=y"' in Path("out/model.mjs").read_text()


def test_max_ram_counts_the_arena_and_the_stack(cli):
    line = "export model.tflite --target cortex-m4 -o"
    needed = cli(f"{line} first --json")["ram_bytes"]
    assert "arena alone" in cli(f"{line} out --max-ram 8", status=1)
    assert f"needs {needed} bytes" in cli(f"{line} out --max-ram {needed - 1}", status=1)
    assert not Path("out").exists()
    cli(f"{line} out --max-ram {needed}")


@pytest.mark.parametrize(
    ("kind", "operands", "dtype"),
    [("WHERE", [fed([True, False])], np.int64), ("EQUAL", [fed([b"a"], object)] * 2, bool)],
)
def test_an_operator_without_a_native_form_is_named(cli, kind, operands, dtype):
    Path("other.tflite").write_bytes(write_tflite(build(kind, *operands, dtype=dtype)[0]))
    assert f"no native form of {kind} #0" in cli("export other.tflite --target aarch64 -o out", 1)


@pytest.mark.parametrize("name", ["../up", "2fast", "a-b", "'a\n'", "''"])
def test_the_name_must_be_an_identifier(cli, name):
    assert "C identifier" in cli(f"export model.tflite --target x86_64 -o out --name {name}", 1)
